"""What single settings do to a crawl."""

import pytest

from hostwise_core.topics import Topic
from hostwise_schemas.crawldb import Links
from hostwise_schemas.fetching import Fetched
from support import office_files
from support.fake_web import FakeWeb, Reply, in_turn, page, redirect, star

A, B = "http://a.test/", "http://b.test/"


def sent(sim, topic, kind):
    return [each for number in sim.partitions for _, each in sim.logs[topic, number] if isinstance(each, kind)]


def test_a_type_that_is_not_captured_still_gives_its_links(simulate):
    pdf = Reply(body=office_files.pdf("", link="/").decode(), headers={"content-type": "application/pdf"})
    sim = simulate(FakeWeb({A: page("/a.pdf"), f"{A}a.pdf": pdf}))
    sim.crawl(A, pdfs_only=True)
    assert {url: record.reason for url, record in sim.records().items()} == {A: "type_not_captured", f"{A}a.pdf": "ok"}
    archived = {each.request.url: each.archive for each in sent(sim, Topic.FETCHED, Fetched) if not each.aside}
    assert archived == {A: False, f"{A}a.pdf": True}


@pytest.mark.parametrize(("most", "order"), [(1, "aaabbb"), (2, "ababab")])
def test_max_active_seeds(simulate, most, order):
    sim = simulate(web := FakeWeb(star("a.test", 2), star("b.test", 2)), {"jobs.max_active_seeds": most}, lag=0)
    sim.crawl(A, B, max_claimed_sites=5)
    assert "".join(hit.host[0] for hit in web.log if not hit.is_robots) == order


def test_an_adaptive_intervals_increase_decrease_and_max(simulate):
    adaptive = {"enabled": True, "min": 100, "max": 700, "increase": 1, "decrease": 0.25}
    web = FakeWeb({A: in_turn(*4 * [page(text="old")], page(text="new"))})
    sim = simulate(web, {"schedule": {"fetched": 200, "adaptive": adaptive}})
    sim.submit(A, recrawl=True)
    intervals = []
    for attempts in range(1, 6):
        sim.run(until=lambda: A in sim.records() and sim.records()[A].attempts == attempts)  # noqa: B023
        intervals.append(sim.records()[A].interval)
    assert intervals == [200, 400, 700, 700, 550]


@pytest.mark.parametrize(("setting", "reply"), [("schedule.fetch_error", Reply(500)), ("schedule.error", Reply(404))])
def test_the_intervals_after_failures(simulate, setting, reply):
    sim = simulate(FakeWeb({A: reply}), {setting: 321})
    sim.submit(A, recrawl=True)
    sim.wait_for("IDLE")
    record = sim.records()[A]
    assert record.next_fetch - record.fetched_at == pytest.approx(321)


@pytest.mark.parametrize(("size", "reason"), [(600_000, "ok"), (700_000, "robots_denied")])
def test_robots_max_size(simulate, size, reason):
    rules = "User-agent: *\n" + 650 * f"#{'.' * 998}\n" + "Disallow: /\n"
    sim = simulate(FakeWeb({A: page(), f"{A}robots.txt": Reply(body=rules)}), {"robots.max_size": size})
    sim.crawl(A)
    assert sim.records()[A].reason == reason


def test_robots_error_cache_time(simulate):
    web = FakeWeb({A: page(), f"{A}robots.txt": in_turn(Reply(500), Reply(404))})
    sim = simulate(web, {"robots.error_cache_time": 200})
    sim.submit(A, recrawl=True)
    sim.run(190)
    assert len(web.log) == 1
    sim.run(60)
    assert web.pages() == [A]


@pytest.mark.parametrize("standing", [False, True])
def test_a_repeated_seed_cannot_grow_its_metadata_past_max_size(simulate, standing):
    sim = simulate(FakeWeb({A: page()}), {"metadata.max_size": 100})
    sim.submit(B, standing=standing)
    sim.add_seeds("job", *(f"{A}\t{key}={'x' * 30}" for key in ("one", "two", "three")))
    sim.run(10)
    assert sim.records()[A].metadata.keys() == {"one", "two"}
    assert standing or sim.control.registry.seed("job", A).seed.metadata.keys() == {"one", "two"}


def test_a_small_link_cache_sends_more_links_and_fetches_the_same(simulate):
    def links_sent(size):
        urls = [f"{A}{number}" for number in range(20)]
        sim = simulate(web := FakeWeb({"a.test": page(*urls)}), {"parser.link_cache_size": size})
        sim.crawl(A)
        assert sorted(web.pages()) == sorted([A, *urls])
        return sum(len(links.urls) for links in sent(sim, Topic.STATUS, Links))

    assert links_sent(1000) < links_sent(1)


def test_tracking_parameters_do_not_make_one_page_into_many(simulate):
    links = page("/one?utm_source=a", "/one?fbclid=b", "/one", "/two?id=2&gclid=c", "/go", "/insists")
    site = {A: links, f"{A}go": redirect("/one?utm_medium=d"), f"{A}insists": redirect("/insists?utm_source=e")}
    simulate(web := FakeWeb(site)).crawl(A)
    assert sorted(web.pages()) == [
        A + each for each in ("", "go", "insists", "insists?utm_source=e", "one", "two?id=2")
    ]
