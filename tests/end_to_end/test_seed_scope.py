"""A list's shared scope, a seed's credentials at its twin, and a trap that is cut and lifted."""

import pytest

from devtools.crawlers import Embedded
from devtools.web import Reply, Web, page

pytestmark = pytest.mark.slow


def test_listed_seeds_share_their_scope(crawler):
    def site(request):
        return (
            page(f"{web.origins[1]}/report") if (request.address, request.target) == (web.addresses[0], "/") else page()
        )

    it = crawler()
    with Web(site, hosts=2) as web:
        it.crawl(*web.origins)
    assert "/report" in web.targets(1)


@pytest.mark.parametrize("redirects", [True, False])
def test_basic_auth_follows_only_the_seeds_own_redirect_to_www(tmp_path, redirects):
    def site(request):
        www = f"http://www.town.test:{web.port}/"
        if request.headers["Host"].startswith("www.") or request.target != "/":
            return page("/inside")
        return Reply("", status=302, headers={"Location": www}) if redirects else page(extra=f"<img src={www}inside>")

    with Web(site) as web:
        names = {"*": None, "town.test": web.addresses[0], "www.town.test": web.addresses[0]}
        with Embedded(tmp_path, {"dns.hosts": names}) as it:
            it.crawl(job={"seeds": [{"url": f"http://town.test:{web.port}/", "basic_auth": "me:s3cret"}]})
    assert [bool(each.headers["Authorization"]) for each in web.log if each.target == "/inside"] == [redirects]


def test_the_summary_names_a_cut_and_the_same_crawl_goes_past_it(tmp_path):
    def site(request):
        number = int(request.target.partition("=")[2] or 1)
        return page(f"/?page={number + 1}") if number < 80 else page()

    with Web(site) as web, Embedded(tmp_path, {}) as it:
        assert "1 no_new_content" in (summary := it.crawl(web.origins[0]).said)
        assert "--set defaults.max_stale_pages=200" in summary
        it.crawl(web.origins[0], "--set", "defaults.max_stale_pages=200")
    assert len(web.targets()) == len(set(web.targets())) + 1 == 82  # robots.txt is read in each run
