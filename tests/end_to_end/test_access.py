"""Cookies, basic auth and proxies in whole crawls."""

from base64 import b64encode

import pytest

from devtools.crawlers import Cluster, Embedded
from devtools.web import Reply, Web, page, reserve_port
from support.access import PROXY_PASSWORD, certified, tinyproxy
from support.leaks import places_holding

pytestmark = pytest.mark.slow


def test_cookies_and_basic_auth_go_only_to_their_own_hosts(crawler, tmp_path):
    def site(request):
        if request.target == "/":
            return page("/next", "/away", extra=f"<img src={web.origins[3]}/image>")
        return Reply(status=302, headers={"Location": f"{web.origins[3]}/"}) if request.target == "/away" else None

    def sent(host, header):
        return {request.headers[header] for request in web.log if request.address == web.addresses[host]}

    it, token = crawler(), b64encode(b"me:basic-s3cret").decode()
    with Web(site, hosts=4) as web:
        lines = (f"{web.addresses[1]}\tFALSE\t/\tFALSE\t0\tfile\tfile-s3cret", "other.test\tTRUE\t/\tFALSE\t0\tno\tno")
        (tmp_path / "cookies.txt").write_text("# Netscape HTTP Cookie File\n" + "\n".join(lines))
        own = {"cookies": {"given": "given-s3cret"}}, {"cookies": "cookies.txt"}, {"basic_auth": "me:basic-s3cret"}
        seeds = [{"url": f"{origin}/"} | keys for origin, keys in zip(web.origins, own, strict=False)]
        it.crawl(job={"id": "access", "seeds": seeds})
    assert [sent(host, "Cookie") for host in range(4)] == [{"given=given-s3cret"}, {"file=file-s3cret"}, {None}, {None}]
    assert [sent(host, "Authorization") for host in range(4)] == [{None}, {None}, {f"Basic {token}"}, {None}]
    assert {"/", "/image"} <= set(web.targets(3))
    assert places_holding("s3cret", it, "access") == places_holding(token, it, "access") == []


@pytest.mark.programs
def test_everything_goes_through_the_proxy_and_nothing_without_it(crawler, tmp_path):
    tls, trust = certified(tmp_path, "127.1.0.1")
    site = {"/": page("/a"), "/a": page()}
    with Web(site) as plain, Web(site, tls=tls) as secure:
        with tinyproxy(tmp_path) as proxy:
            it = crawler(trust | {"proxy.url": proxy, "retry.max_attempts": 1})
            it.crawl(plain.origins[0], secure.origins[0], job={"id": "proxied"})
        assert len(it.documents()) == 4
        assert all("tinyproxy" in request.headers["Via"] for request in plain.log)
        assert f"CONNECT 127.1.0.1:{secure.port}" in (tmp_path / "proxy.log").read_text()
        assert not any(request.headers["Proxy-Authorization"] for request in plain.log + secure.log)
        assert places_holding(PROXY_PASSWORD, it, "proxied") == []

        later = {"id": "proxied" if isinstance(it, Embedded) else "later"}
        it.start(f"{plain.origins[0]}/later", job=later).wait(90)
        assert it.urls()[f"{plain.origins[0]}/later"]["status"] == "ERROR"
        assert plain.targets() == ["/robots.txt", "/", "/a"]


@pytest.mark.parametrize("setting", [{"proxy.url": "gopher://user:s3cret@127.0.0.1:1"}, {"proxy.file": "missing.txt"}])
def test_a_bad_proxy_setting_stops_a_crawl_and_a_fetcher(setting, tmp_path):
    with Web({}) as web, Embedded(tmp_path, setting) as it:
        said = it.crawl(web.origins[0], status=2).said
    said += Cluster(tmp_path, f"127.0.0.1:{reserve_port()}", setting).run("run", "fetcher", status=2).stderr
    assert said.count("proxy") >= 2 and "s3cret" not in said and "Traceback" not in said
    assert web.log == []
