"""Links and images that are found in embeds and sitemaps."""

from support.fake_web import FakeWeb, Reply, page

A = "http://a.test/"


def test_an_embedded_svgs_links_are_followed_within_scope(simulate):
    plan = Reply(body='<svg><a href="/in/room"/><a href="/out"/></svg>', headers={"content-type": "image/svg+xml"})
    simulate(web := FakeWeb({f"{A}in/": page(embeds=["/plan.svg"]), f"{A}plan.svg": plan})).crawl(f"{A}in/")
    assert web.hits(f"{A}in/room") and not web.hits(f"{A}out")


def test_a_sitemaps_images_are_taken_for_the_entries_in_scope(simulate):
    entries = "".join(
        f"<url><loc>{A}{name}/page</loc><image:image><image:loc>http://cdn.test/{name}</image:loc></image:image></url>"
        for name in ("in", "out")
    )
    site = {
        f"{A}robots.txt": Reply(body=f"Sitemap: {A}map.xml", headers={"content-type": "text/plain"}),
        f"{A}map.xml": Reply(body=f"<urlset>{entries}</urlset>", headers={"content-type": "text/xml"}),
        f"{A}in/": page(),
    }
    simulate(web := FakeWeb(site)).crawl(f"{A}in/")
    assert web.hits("http://cdn.test/in") and not web.hits("http://cdn.test/out")
