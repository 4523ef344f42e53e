import json
import random
import subprocess

import pytest

from devtools.programs import require
from hostwise_archiver.sinks.cdxj import Place, index_line, url_key
from hostwise_archiver.sinks.request_bodies import lookup_of
from hostwise_archiver.sorting import sorted_lines
from hostwise_core.urls import normalize
from support.archives import fetched

KEYS = {
    "https://www.example.org/A/?b&a": "org,example)/a?a&b",
    "http://user@www2.example.org:8080/?": "org,example:8080)/",
    "http://127.0.0.1:81/a//b/%2e%2e/%7Ex%20y": "1,0,0,127:81)/a/~x%20y",
    "http://example.org./%C3%A9?q=%2541&q-1=2": "org,example)/%c3%a9?q=a&q-1=2",
    f"http://example.org/p?PHPSESSID={'a' * 32}&x=1": "org,example)/p?x=1",
    f"http://example.org/(S({'a' * 24}))/p.aspx": "org,example)/p.aspx",
    "http://[::1]:81/": "::1:81)/",
}


@pytest.mark.parametrize(("url", "key"), KEYS.items())
def test_keys(url, key):
    assert url_key(url) == key


def test_a_post_has_a_key_of_its_own():
    post = fetched(request="POST / HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\n\r\nq=a+b")
    line = index_line(post, post.capture.url, "2023-11-14T22:13:20Z", "sha1:A", Place("stem", 0, 1), None)
    assert line.startswith(b"test,site)/?__wb_method=post&q=a%20b 20231114221320 {")
    assert line.endswith(b'"method": "POST", "requestBody": "q=a+b"}\n')


@pytest.mark.parametrize(("in_type", "in_part"), [("; a*", ""), ("", "; a*")])
def test_a_malformed_multipart_body_still_gets_a_key(in_type, in_part):
    body = f"--B\r\nContent-Disposition: form-data{in_part}\r\n\r\nv\r\n--B--\r\n".encode()
    lookup = lookup_of("http://a.test/", "POST", f"multipart/form-data; boundary=B{in_type}", body)
    assert lookup.url.startswith("http://a.test/?__wb_method=POST&")


@pytest.mark.programs
def test_bodies_give_the_keys_that_pywb_looks_up():
    nested = {"a": [1, 2.0, 2.5, None, True], "b": {"a": "é &#=", "": "x"}, "c": [{"a": []}]}
    parts = '--B\r\nContent-Disposition: form-data; name="q"\r\n\r\na é\r\n--B--\r\n'
    form, texts = "application/x-www-form-urlencoded", (json.dumps(nested), "[1]", "not JSON?>", "", "q=" + "é" * 5000)
    cases = [
        ("POST", kind, text) for kind in ("application/json", "text/plain;charset=UTF-8", "", form) for text in texts
    ]
    cases += [("POST", form, "b=%23x&a=1"), ("POST", form, "a=x%0D%0Ay+%26z+"), ("PUT", form, "a=1")]
    cases += [("OPTIONS", "", ""), ("DELETE", form, "a=1"), ("POST", "multipart/form-data; boundary=B", parts)]
    script = """import io, json, sys
from pywb.utils.canonicalize import canonicalize
from pywb.warcserver.inputrequest import MethodQueryCanonicalizer as Query
queries = (Query(m, kind, len(text.encode()), io.BytesIO(text.encode())) for m, kind, text in json.load(sys.stdin))
print(json.dumps([canonicalize(query.append_query("http://a.test/?z")) for query in queries]))"""
    python = require("wayback").resolve().with_name("python3")
    theirs = json.loads(subprocess.check_output([python, "-c", script], input=json.dumps(cases), text=True))
    ours = [url_key(lookup_of("http://a.test/?z", method, kind, text.encode()).url) for method, kind, text in cases]
    assert ours == theirs


@pytest.mark.programs
def test_keys_are_those_that_pywb_looks_up():
    chance = random.Random(1)
    pieces = [*"/////??&&==aB.;+~é |[", "..", "%2F", "%2e", "%25", "%23", "%26", "%3f", "%ff", "%", "sid=" + "0" * 32]
    hosts = ["http://example.org/", "https://www1.a.example.org:444/", "http://10.0.0.1/", "http://bücher.example/"]
    urls = [*KEYS, *(normalize(chance.choice(hosts) + "".join(chance.choices(pieces, k=7))) for _ in range(3000))]
    script = "import json, sys; from pywb.utils.canonicalize import canonicalize as key; "
    script += "print(json.dumps([key(url) for url in json.load(sys.stdin)]))"
    python = require("wayback").resolve().with_name("python3")
    theirs = json.loads(subprocess.check_output([python, "-c", script], input=json.dumps(urls), text=True))
    assert [(url, url_key(url), key) for url, key in zip(urls, theirs, strict=True) if url_key(url) != key] == []


@pytest.mark.parametrize("run_size", [20, 1000, 1 << 20])
def test_sorting_in_runs(tmp_path, run_size):
    lines = [b"%d\n" % number for number in random.Random(1).choices(range(5000), k=1000)]
    assert list(sorted_lines(lines, tmp_path, run_size)) == sorted(lines)
    assert not list(tmp_path.iterdir())
