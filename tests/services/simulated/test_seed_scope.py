"""What a seed takes besides the URLs under it: its twins, the other seeds' sites, and what it lists or leads to."""

import logging

import pytest

from hostwise_core.topics import Topic
from hostwise_schemas.documents import Document
from support.fake_web import FakeWeb, Reply, page, redirect

A, B, WWW = "http://a.test/", "http://b.test/", "http://www.a.test/"
FAST = {"politeness.delay": 0, "politeness.connections": 2}


def start(sim, *lines, shared, **keys):
    """As `hostwise submit` does with a list."""
    job = sim.control.create(sim.control.spec_of({"id": "job"} | keys)).id
    if shared:
        sim.control.share_scope(job, map(sim.control.read_seed, lines))
    sim.add_seeds(job, *lines)
    sim.control.seal(job)


def crawl_list(sim, *lines, shared=True, **keys):
    start(sim, *lines, shared=shared, **keys)
    return sim.finish()


def metadata(sim):
    sent = (message for number in sim.partitions for _, message in sim.logs[Topic.DOCUMENTS, number])
    return {each.url: each.metadata for each in sent if isinstance(each, Document)}


def linked_sites():
    site = {A: page(f"{B}in/report", f"{B}out", "https://www.b.test/in/twin"), f"{B}in/": page("report", takes=9)}
    return FakeWeb(site, {"a.test": page(), "b.test": page("/in/deeper", f"{A}back"), "www.b.test": page()})


@pytest.mark.parametrize("order", range(4))
def test_a_link_into_another_seeds_site_belongs_to_that_seed(simulate, order):
    sim = simulate(web := linked_sites(), FAST, seed=order)
    crawl_list(sim, f"{A}\tteam=a", f"{B}in/\tteam=b")
    of_b = [f"{B}in/", f"{B}in/deeper", f"{B}in/report", "https://www.b.test/in/twin"]
    assert sorted(web.pages()) == [A, f"{A}back", *of_b]
    assert metadata(sim) == {url: {"team": "b" if url in of_b else "a"} for url in web.pages()}


def test_seeds_of_a_job_file_or_the_topic_keep_a_scope_each(simulate):
    crawl_list(simulate(listed := linked_sites(), FAST), A, f"{B}in/", shared=False)
    simulate(in_file := linked_sites(), FAST).crawl(A, f"{B}in/")
    assert sorted(listed.pages()) == sorted(in_file.pages()) == [A, f"{B}in/", f"{B}in/deeper", f"{B}in/report"]


@pytest.mark.parametrize("others", [0, 20])
def test_the_nearest_of_nested_seeds_owns_a_link(simulate, others):
    sim = simulate(FakeWeb({A: page(f"{B}x/1", f"{B}y/1", f"{B}z"), "b.test": page()}), FAST)
    crawl_list(sim, A, B, f"{B}x/", f"{B}y/2/", *(f"{B}y/0/{number}/" for number in range(others)))
    assert [sim.records()[B + path].routes[0].seed for path in ("x/1", "y/1", "z")] == [f"{B}x/", B, B]


def test_a_shared_scope_outlives_control_and_goes_with_its_job(simulate):
    sim = simulate(web := linked_sites(), FAST)
    start(sim, A, f"{B}in/", shared=True)
    sim.restart_control(keep_store=False)
    sim.finish()
    assert web.hits(f"{A}back")
    sim.control.delete("job")
    sim.run(until=lambda: not sim.control.registry.jobs)
    assert not any(dict(sim.logs[Topic.JOBS, 0]).values())


@pytest.mark.parametrize(("seed", "twin"), [(A, WWW), (WWW, A), (A, "https://a.test/")])
def test_only_a_job_file_tells_a_site_from_its_twins(simulate, seed, twin):
    site = {seed: page(f"{twin}bins", "http://shop.a.test/")}
    crawl_list(simulate(listed := FakeWeb(site)), seed, shared=False)
    simulate(in_file := FakeWeb(site)).crawl(seed)
    assert (listed.pages(), in_file.pages()) == ([seed, f"{twin}bins"], [seed])


def test_a_seed_that_loses_its_slash_keeps_to_its_folder(simulate):
    web = FakeWeb({f"{A}art/": redirect("/art"), f"{A}art": page("/art/prints", "/art?page=2", "/articles/1")})
    simulate(web).crawl(f"{A}art/")
    assert sorted(web.pages()) == [f"{A}art", f"{A}art/", f"{A}art/prints", f"{A}art?page=2"]


def test_a_seed_that_loses_its_slash_and_changes_its_case_keeps_to_its_folder(simulate):
    web = FakeWeb({f"{A}art/": redirect("/Art"), f"{A}Art": page("/Art/prints", "/Articles/1")})
    simulate(web).crawl(f"{A}art/")
    assert sorted(web.pages()) == [f"{A}Art", f"{A}Art/prints", f"{A}art/"]


def test_a_folder_with_the_name_of_a_file_does_not_widen_when_it_loses_its_slash(simulate):
    web = FakeWeb({f"{A}d3.js.html/": redirect("/d3.js.html"), f"{A}d3.js.html": page("/d3.js.html/a", "/other")})
    simulate(web).crawl(f"{A}d3.js.html/")
    assert sorted(web.pages()) == [f"{A}d3.js.html", f"{A}d3.js.html/", f"{A}d3.js.html/a"]


def test_a_widening_is_logged(simulate, caplog):
    caplog.set_level(logging.INFO)
    simulate(FakeWeb({A: redirect(f"{B}new/")})).crawl(A)
    assert f"URLs that start with {B}new/ are added" in caplog.text


def xml(text):
    return Reply(200, text, {"content-type": "application/xml"})


def sitemap(*urls):
    return xml(f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>")


@pytest.mark.parametrize(
    "listing",
    [
        xml(f"<rss><channel><item><link>{B}one</link></item><item><link>{B}private</link></item></channel></rss>"),
        sitemap(f"{B}one", f"{B}private"),
        xml(f"<sitemapindex><sitemap><loc>{A}map</loc></sitemap></sitemapindex>"),
    ],
)
def test_a_seed_that_is_a_listing_yields_its_entries_and_no_more(simulate, listing):
    site = {f"{A}list/": listing, f"{A}map": sitemap(f"{B}one", f"{B}private"), f"{B}one": page("/two")}
    sim = simulate(web := FakeWeb(site))
    sim.crawl(f"{A}list/", scope={"blocks": [{"substring": "private"}]})
    assert web.pages(B) == [f"{B}one"]
    assert "is an entry of" in sim.explain(f"{B}one").text


@pytest.mark.parametrize(("wait", "followed"), [(0, True), (10, False)])
def test_an_instant_refresh_is_a_redirect(simulate, wait, followed):
    moved = page(text=f'<meta http-equiv=refresh content="{wait};url=/elsewhere">')
    simulate(web := FakeWeb({f"{A}kb/": page("moved"), f"{A}kb/moved": moved})).crawl(f"{A}kb/")
    assert bool(web.hits(f"{A}elsewhere")) is followed


def test_a_frame_met_deep_and_then_directly_keeps_its_image(simulate):
    frames = {f"{B}outer": page(embeds=["/inner"]), f"{B}inner": page(embeds=["/image"])}
    site = {A: page("/1", "/2"), f"{A}1": page(embeds=[f"{B}outer"]), f"{A}2": page(embeds=[f"{B}inner"], takes=30)}
    simulate(web := FakeWeb(frames, site), FAST).crawl(A)
    assert web.hits(f"{B}image")


@pytest.mark.parametrize(
    ("robots", "keys", "asked"),
    [
        ("", {"sitemaps": "guess"}, ["listed", "sitemap.xml"]),
        ("", {"sitemaps": "guess", "ignore_robots": True}, ["listed", "sitemap.xml"]),
        ("Sitemap: /named", {"sitemaps": "guess"}, ["named"]),
        ("", {}, []),
    ],
)
def test_a_sitemap_is_guessed_only_on_request_and_where_none_is_named(simulate, robots, keys, asked):
    site = {f"{A}robots.txt": Reply(200, robots), f"{A}sitemap.xml": sitemap(f"{A}listed"), "a.test": page("/a")}
    simulate(web := FakeWeb(site)).crawl(A, **keys)
    assert sorted(web.pages()) == [A + path for path in ("", "a", *asked)]


@pytest.mark.parametrize(("transfer", "passed_on"), [([], {"team": "press", "n": "1"}), (["n"], {"n": "1"})])
@pytest.mark.parametrize("standing", [False, True])
def test_a_seeds_first_metadata_reaches_its_documents(simulate, transfer, passed_on, standing):
    web = FakeWeb({A: page("/1"), f"{A}1": redirect("/2"), f"{A}2": page()})
    sim = simulate(web, {"metadata.transfer": transfer})
    sim.control.create(sim.control.spec_of({"id": "job"}), standing=standing)
    sim.add_seeds("job", f"{A}\tteam=press\tn=1\thttp.accept=text/html", f"{A}\tteam=sport")
    sim.run(until=lambda: len(metadata(sim)) == 2)
    assert metadata(sim) == {A: {"team": "press", "n": "1", "http.accept": "text/html"}, f"{A}2": passed_on}


def pages_with_a_link_to_b(count):
    """A chain of pages that all have it, as in a template."""
    pages = {f"{A}{n}": page(f"/{n + 1}", B, text=f"word{'s' * n}") for n in range(count)}
    return FakeWeb(pages, {"a.test": page(), "b.test": page()})


def test_a_templates_link_is_rejected_once(simulate):
    sim = simulate(web := pages_with_a_link_to_b(5), FAST)
    sim.crawl({"url": f"{A}0", "scope": {"accepts": [{"domain": "a.test"}]}})
    assert B not in web.pages() and f"{A}5" in web.pages()
    assert sim.control.progress.total("job").counts["links/out_of_scope"] == 1


def test_a_templates_link_is_judged_on_each_page_if_a_rule_asks_for_the_page(simulate):
    accepts = [{"domain": "a.test"}, {"domain": "b.test", "parent_url_regex": ".*/4"}]
    simulate(web := pages_with_a_link_to_b(5), FAST).crawl({"url": f"{A}0", "scope": {"accepts": accepts}})
    assert B in web.pages()
