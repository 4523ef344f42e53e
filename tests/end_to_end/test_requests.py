"""What whole crawls send and store, and how they count it."""

import re
import shutil
import threading
from urllib.request import ProxyHandler, build_opener

import pytest
import trustme

from devtools.crawlers import Embedded, until
from devtools.nginx import nginx
from devtools.programs import require
from devtools.web import Reply, Web, page, reserve_port
from support.archives import serving
from support.leaks import places_holding, shared_files

pytestmark = pytest.mark.slow


def test_embeds_name_their_page_and_a_renewed_session_is_kept_nowhere(crawler):
    renewal = {"Set-Cookie": "session=renewed-s3cret; HttpOnly"}
    it, site = crawler(), {"/moved.png": Reply(status=302, headers={"Location": "/here.png"})}
    with Web(site, hosts=2) as web:
        images = f"<img src=/moved.png><img src={web.origins[1]}/other.png>"
        site["/start"] = Reply(page("/next", extra=images).body, headers=renewal)
        site["/robots.txt"] = Reply("", headers=renewal)
        credentials = {"cookies": {"session": "given-s3cret"}, "basic_auth": "the-member:basic-s3cret"}
        it.crawl(job={"id": "member", "seeds": [f"{web.origins[0]}/start"]} | credentials)
    referers = {request.target: request.headers["Referer"] for request in web.log}
    assert referers["/moved.png"] == referers["/here.png"] == f"{web.origins[0]}/start"
    assert (referers["/other.png"], referers["/start"]) == (f"{web.origins[0]}/", None)
    assert next(r for r in web.log if r.target == "/here.png").headers["Cookie"] == "session=renewed-s3cret"
    assert places_holding("s3cret", it, "member") == places_holding("the-member", it, "member") == []
    for name, data in shared_files(it, "member").items():
        assert b"/start" in data and not re.search(b"s3cret|the-member|dGhlLW1lbWJlc", data), name
    assert {record.fields["WARC-Protocol"] for record in it.records() if record.url} == {"http/1.1"}


@pytest.mark.programs
def test_a_site_that_takes_only_http2_is_crawled_and_replays_in_pywb(crawler, tmp_path):
    authority, root = trustme.CA(), tmp_path / "site"
    root.mkdir()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(root / "site.pem")
    (root / "index.html").write_text(page(*(f"/{number}.html" for number in range(10))).body)
    for number in range(10):
        (root / f"{number}.html").write_text(f"<p>Page {number}")
    server = f"ssl_certificate site.pem; ssl_certificate_key site.pem; root {root}; keepalive_requests 3;"
    it = crawler({"http.ca_file": str(tmp_path / "ca.pem"), "retry.max_attempts": 1})
    with nginx(root, "ssl http2", server + 'if ($server_protocol != "HTTP/2.0") { return 505; }') as port:
        it.crawl(seed := f"https://127.0.0.1:{port}/")
    assert len(it.documents()) == 11
    assert {record.fields["WARC-Protocol"] for record in it.records() if record.url} == {"h2"}

    shutil.copytree(it.out / "warc", tmp_path / "collections/crawl/archive")
    shutil.copytree(it.out / "index", tmp_path / "collections/crawl/indexes")
    port = reserve_port()
    with serving([require("wayback"), "--bind", "127.0.0.1", "--port", str(port)], port, tmp_path):
        reply = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/crawl/id_/{seed}7.html", timeout=60)
        assert reply.read() == b"<p>Page 7"


def test_a_download_shows_in_the_jobs_bytes_before_it_ends(crawler):
    seen = threading.Event()

    def body():
        yield bytes(2_000_000)
        while not seen.wait(0.5):
            yield b"0"

    it = crawler({"http.max_stream_time": -1})
    with Web({"/": Reply(body(), type="application/zip")}) as web:
        process = it.start(job={"id": "large", "seeds": [f"{web.origins[0]}/"]})
        try:
            if isinstance(it, Embedded):
                until(lambda: "2.0 MB" in process.said, "the progress line has the bytes")
            else:
                until(lambda: web.targets()[-1:] == ["/"], "the download begins")
                until(lambda: it.show("large")["counts"]["totals"].get("bytes", 0) >= 2_000_000, "the job has them")
        finally:
            seen.set()
        process.finish()
