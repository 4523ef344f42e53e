"""A small site from seed to closed files."""

import pytest

from devtools.web import Reply, Web, page

SITE = {
    "/robots.txt": Reply("User-agent: *\nDisallow: /docs/private", type="text/plain"),
    "/docs/": page("a", "moved", "private", "/elsewhere", extra='<img src="/logo.png">'),
    "/docs/a": Reply("<title>A page</title><p>Some text"),
    "/docs/moved": Reply(status=301, headers=[("Location", "/docs/a")]),
    "/logo.png": Reply(b"\x89PNG\r\n\x1a\n", type="image/png"),
}


@pytest.mark.slow
def test_a_run_of_urls_that_drop_the_connection_costs_only_those(crawler):
    bad = {f"/bad{number}": Reply(raw=b"") for number in range(7)}
    it = crawler({"retry.delay": 0.02})
    with Web({"/": page(*bad, "/good"), "/good": page()} | bad) as web:
        it.crawl(web.origins[0])
    assert it.urls()[f"{web.origins[0]}/good"]["status"] == "FETCHED"


def test_a_site_is_captured_once_within_its_scope_and_rules(crawler):
    it = crawler()
    with Web(SITE) as web:
        origin = web.origins[0]
        it.crawl(f"{origin}/docs/")
    assert sorted(web.targets()) == sorted(SITE)
    assert it.archived() == {origin + target for target in SITE}
    assert it.documents()[f"{origin}/docs/a"]["title"] == "A page"
    assert {url.removeprefix(origin): (row["status"], row["reason"]) for url, row in it.urls().items()} == {
        "/docs/": ("FETCHED", "ok"),
        "/docs/a": ("FETCHED", "ok"),
        "/docs/moved": ("REDIRECTION", "redirect"),
        "/docs/private": ("ERROR", "robots_denied"),
        "/logo.png": ("FETCHED", "ok"),
    }
    assert it.explain(f"{origin}/elsewhere")["reason"] == "out_of_scope"
    assert not list(it.out.rglob("*.open"))
