"""Delays, retries and robots directives, as the web server's own log shows them."""

import pytest

from devtools.web import Reply, Web, page
from support.sites import in_turn, least_gap, pages_asked, per_host, reasons, requests_to, robots, tree

pytestmark = pytest.mark.slow

DIRECTIVES = {
    "/robots.txt": robots("User-agent: *\nDisallow: /private"),
    "/": page("/private", "/header", "/meta", extra='<a rel="nofollow" href="/past-rel">Anchor</a>'),
    "/header": Reply(page("/past-header").body, headers={"X-Robots-Tag": "noindex, nofollow"}),
    "/meta": page("/past-meta", extra='<meta name="robots" content="none">'),
}


def test_delays_retries_and_directives_are_obeyed(crawler):
    slowed = {"/robots.txt": robots("User-agent: *\nCrawl-delay: 0.6"), "/": page("/a", "/b")}
    too_slow = {"/robots.txt": robots("User-agent: *\nCrawl-delay: 3600")}
    failing = {
        "/": page("/flaky", "/broken", "/missing"),
        "/flaky": in_turn(Reply(status=503), page()),
        "/broken": Reply(status=500),
    }
    limiting = {"/": in_turn(Reply(status=429, headers={"Retry-After": "2"}), page())}
    it = crawler({"politeness.delay": 0.25})
    with Web(per_host(tree(7), slowed, too_slow, failing, limiting, DIRECTIVES), hosts=6) as web:
        it.crawl(*(f"{origin}/" for origin in web.origins))
    rows = it.urls()

    assert len(requests_to(web, 0)) == 8
    assert all(least_gap(requests_to(web, host)) >= 0.25 for host in (0, 3, 5))
    assert len(requests_to(web, 1)) == 4
    assert least_gap(requests_to(web, 1)) >= 0.6
    assert web.targets(2) == ["/robots.txt"]
    assert reasons(rows, web.origins[2]) == {"/": "ERROR/crawl_delay_too_long"}

    for target, reason, attempts in (
        ("/flaky", "FETCHED/ok", 2),
        ("/broken", "ERROR/http_server_error", 3),
        ("/missing", "ERROR/http_client_error", 1),
    ):
        assert (reasons(rows, web.origins[3])[target], web.targets(3).count(target)) == (reason, attempts)
    assert rows[f"{web.origins[3]}/broken"]["attempts"] == 3
    assert least_gap(requests_to(web, 4, "/")) >= 2
    assert reasons(rows, web.origins[4]) == {"/": "FETCHED/ok"}

    origin = web.origins[5]
    assert sorted(pages_asked(web, 5)) == ["/", "/header", "/meta"]
    assert [url for url in it.documents() if url.startswith(origin)] == [f"{origin}/"]
    assert {f"{origin}/header", f"{origin}/meta"} <= it.archived()
    assert it.explain(f"{origin}/past-rel")["reason"] == "nofollow"


def test_lenient_nofollow_follows_the_links_and_keeps_noindex(crawler):
    it = crawler({"robots.nofollow": "lenient"})
    with Web(DIRECTIVES) as web:
        it.crawl(origin := web.origins[0])
    assert sorted(pages_asked(web)) == ["/", "/header", "/meta", "/past-header", "/past-meta", "/past-rel"]
    assert list(documents := it.documents()) == [f"{origin}/"]
    assert "Anchor" not in [link["text"] for link in documents[f"{origin}/"]["outlinks"]]


def test_each_kind_of_directive_can_be_switched_off(crawler):
    it = crawler({"robots.obey_file": False, "robots.obey_header": False, "robots.obey_meta": False})
    with Web(DIRECTIVES) as web:
        it.crawl(origin := web.origins[0])
    assert {"/private", "/past-header", "/past-meta"} <= set(web.targets())
    assert "/robots.txt" not in web.targets()
    assert set(it.documents()) == {f"{origin}/", f"{origin}/header", f"{origin}/meta"}
