import json
from pathlib import Path

import pytest
import urlcanon
from hypothesis import given, settings
from hypothesis import strategies as st

from hostwise_core.scope.canonical import canonical, is_under, ssurt_without_query

ROWS = [json.loads(line) for line in (Path(__file__).parent / "data/canonical.jsonl").read_text("utf-8").splitlines()]
ORIGINS = [
    "https://example.org", "http://a.b-c.example:8080", "http://example.org:80", "https://example.org:80",
    "http://192.0.2.1", "http://0.0.0.0", "http://192.0.2.01", "http://[2001:db8::1]:81", "http://u:p@example.org",
    "http://example.org.", "http://my_site.Example.org", "http://xn--bcher-kva.example", "http://x", "ftp://x.example",
]  # fmt: skip
PIECES = [*"//??&&==.#\\ +~é\t\"'[@aZ1", "..", "%20", "%2F", "%2e", "%25", "%3D", "%26", "%C3%A9", "%c3", "%", "%7F"]


def test_known_forms():
    found = [(forms.url, forms.ssurt, forms.surt) for forms in (canonical(row["url"]) for row in ROWS)]
    assert found == [(row["semantic"], row["ssurt"], row["surt"]) for row in ROWS]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.sampled_from(ORIGINS), st.lists(st.sampled_from(PIECES), max_size=8))
def test_the_fast_path_agrees_with_urlcanon(origin, pieces):
    url = f"{origin}/{''.join(pieces)}"
    slow = urlcanon.semantic(url)
    assert canonical(url) == tuple(form.decode() for form in (bytes(slow), slow.host, slow.ssurt(), slow.surt()))
    assert ssurt_without_query(url) == slow.ssurt().decode().partition("?")[0]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(ORIGINS), st.lists(st.sampled_from(PIECES), max_size=4))
def test_a_url_is_under_the_prefixes_of_its_ssurt_and_no_others(origin, pieces):
    url = f"{origin}/{''.join(pieces)}"
    ssurt = f"{ssurt_without_query(url)}?"
    for prefix in (*(ssurt[:end] for end in range(len(ssurt) + 1)), *(canonical(f"{o}/a").ssurt for o in ORIGINS)):
        assert is_under(url, ("test,other,//http:/", prefix)) == ssurt.startswith(prefix)


@pytest.mark.parametrize(
    "text", ["", "http://", "http://[::/", "http://\ud800/\udfff", "http://1.2.3.999999999999/", "\0"]
)
def test_any_text_has_a_form(text):
    assert isinstance(canonical(text).ssurt, str)
