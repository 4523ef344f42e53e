"""Traps, endless replies and addresses that must not be reached. Each is cut, counted and explained."""

import gzip
import shutil
import ssl
import time
from ipaddress import IPv4Address
from itertools import repeat

import pytest
import trustme

from devtools.web import Reply, Web, page
from support.sites import moved, pages_asked, per_host, reasons, requests_to, robots

pytestmark = pytest.mark.slow

LONG = "/" + "x" * 9000
LIMITS = {
    "parser.max_links": 20,
    "parser.max_size": "2MB",
    "http.max_body_size": "3MB",
}


def trickle():
    while True:
        yield b"<p>drip"
        time.sleep(0.1)


def traps(request):
    if request.target.startswith("/deep/"):
        return page("again/")
    if request.target.startswith("/chain/"):
        return moved(f"/chain/{int(request.target[7:]) + 1}")
    start = page(LONG, "/deep/", "/chain/0", "/self", "/cart?PHPSESSID=a1", "/cart;jsessionid=b2")
    return {"/": start, "/self": moved("/self"), "/cart": page("/cart?PHPSESSID=c3")}.get(request.target)


def test_traps_and_limits_are_counted_and_explained(crawler):
    bomb = gzip.compress(b'<a href="/early">link</a>' + b" " * 100_000_000 + b'<a href="/late">link</a>')
    limited = {
        "/crowded": (page(*(f"/crowded/{number}" for number in range(50))), "FETCHED/too_many_links"),
        "/": (Reply(bomb, headers={"Content-Encoding": "gzip"}), "FETCHED/too_large_to_parse"),
        "/endless": (Reply(repeat(b"x" * 65_536), type="application/zip"), "FETCHED/body_too_large"),
        "/headers": (Reply(headers={"X-Long": "x" * 300_000}), "ERROR/headers_too_large"),
    }
    it = crawler(LIMITS)
    with Web(per_host(traps, *({target: reply} for target, (reply, _) in limited.items())), hosts=5) as web:
        origin, seeds = web.origins[0], [each + target for each, target in zip(web.origins[1:], limited, strict=True)]
        it.crawl(job={"id": "hazards", "seeds": [origin, *seeds]})
    rows, counts = it.urls(), it.show("hazards")["counts"]

    for seed, (_, reason) in zip(seeds, limited.values(), strict=True):
        assert f"{rows[seed]['status']}/{rows[seed]['reason']}" == reason
        assert counts["reasons"][reason] == 1
    assert "too_large_to_parse" in it.explain(seeds[1])["text"]
    assert len(pages_asked(web, 1)) == 1 + 20
    assert pages_asked(web, 2) == ["/", "/early"]
    cut = {record.url: record.fields.get("WARC-Truncated") for record in it.records() if record.type == "response"}
    assert [cut[seed] for seed in seeds[:3]] == [None, None, "length"]

    asked = pages_asked(web)
    assert [target for target in asked if target.startswith("/cart")] == ["/cart"]
    assert reasons(rows, origin)["/self"].endswith("/redirect_loop")
    deepest = max((target for target in asked if target.startswith("/deep/")), key=len)
    assert it.explain(f"{origin}{deepest}again/")["reason"] == "no_new_content"
    assert counts["set_aside"] == {"no_new_content": 1}
    for target, reason in (
        (LONG, "url_too_long"),
        ("/chain/21", "too_many_redirects"),
        ("/cart?PHPSESSID=a1", "session_id"),
    ):
        assert target not in asked
        assert it.explain(origin + target)["reason"] == reason
        assert counts["links_not_followed"][reason] >= 1


def test_a_reply_that_trickles_is_cut_and_counted(crawler):
    """In a crawl of its own, since on a busy machine any reply could reach so short a limit."""
    it = crawler({"http.max_download_time": 3, "retry.max_attempts": 10})
    with Web({"/trickle": lambda _: Reply(trickle())}) as web:
        it.crawl(job={"id": "slow", "seeds": [seed := f"{web.origins[0]}/trickle"]})
    assert reasons(it.urls(), web.origins[0]) == {"/trickle": "FETCHED/download_too_slow"}
    assert it.show("slow")["counts"]["reasons"]["FETCHED/download_too_slow"] == 1
    cut = {record.url: record.fields.get("WARC-Truncated") for record in it.records() if record.type == "response"}
    assert cut[seed] == "time"


def test_only_allowed_addresses_and_trusted_certificates_are_used(crawler, tmp_path):
    ours, stranger = trustme.CA(), trustme.CA()
    ours.cert_pem.write_to_path(tmp_path / "ca.pem")

    def secure(authority):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("secure.test").configure_cert(context)
        return Web({"/": page()}, tls=context)

    site = {}
    with Web(site, hosts=2) as web, secure(ours) as trusted, secure(stranger) as untrusted:
        (allowed, closed), (origin, inside) = web.addresses, web.origins
        refused = [f"{inside}/literal", f"{inside}/number", f"http://inside.test:{web.port}/name", f"{inside}/embed"]
        as_number = f"http://{int(IPv4Address(closed))}:{web.port}/number"
        site["/"] = page(refused[0], as_number, refused[2], "/out", extra=f'<img src="{inside}/embed">')
        site["/out"] = moved(f"{inside}/redirect")
        names = {"*": None, "inside.test": closed, "secure.test": allowed, "misnamed.test": allowed}
        it = crawler({"http.allow_networks": [allowed], "dns.hosts": names, "http.ca_file": str(tmp_path / "ca.pem")})
        good = f"https://secure.test:{trusted.port}/"
        bad = [f"https://misnamed.test:{trusted.port}/", f"https://secure.test:{untrusted.port}/"]
        it.crawl(job={"seeds": [{"url": origin, "scope": {"max_hops_off": 1}}, good, *bad]})
    rows = it.urls()

    assert web.targets(1) == []
    assert {rows[url]["reason"] for url in (*refused, f"{inside}/redirect")} == {"address_refused"}
    assert "http.allow_networks" in it.explain(refused[0])["text"]
    assert (trusted.targets(), untrusted.targets()) == (["/robots.txt", "/"], [])
    assert rows[good]["status"] == "FETCHED"
    assert all(rows[url]["status"] == "ERROR" and "certificate" in rows[url]["message"] for url in bad)


def test_cookies_stay_with_their_site(crawler):
    setting = {"/": Reply(page("/next").body, headers={"Set-Cookie": "visit=1; Path=/"}), "/next": page()}
    it = crawler()
    with Web(per_host(setting, {"/": page("/next")}), hosts=2) as web:
        it.crawl(job={"seeds": [{"url": web.origins[0], "cookies": {"given": "2"}}, web.origins[1]]})
    assert requests_to(web, 0, "/")[0].headers["Cookie"] == "given=2"
    assert sorted(requests_to(web, 0, "/next")[0].headers["Cookie"].split("; ")) == ["given=2", "visit=1"]
    assert [request.headers["Cookie"] for request in requests_to(web, 1)] == [None] * 3


def test_a_job_fails_only_if_no_host_gives_any_reply(crawler):
    it = crawler()
    assert "no seed" in it.crawl(job={"id": "silent", "seeds": ["http://nowhere.test/"]}, status=1).said.lower()
    shutil.rmtree(it.out / "state", ignore_errors=True)  # a folder holds one job
    with Web({"/robots.txt": robots("User-agent: *\nDisallow: /")}) as web:
        it.crawl(web.origins[0])
    assert web.targets() == ["/robots.txt"]
