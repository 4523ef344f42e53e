"""What a job captures does not depend on timing, and a job is finished only when it is."""

import random
from collections import Counter

import pytest

from hostwise_core.topics import Topic
from hostwise_status.routes import MAX_ROUTES
from support.fake_web import FakeWeb, Reply, page, redirect, star

FAST = {"politeness.delay": 0, "politeness.connections": 3, "robots.obey_file": False}


class Graph:
    def __init__(self, rng):
        folders = [f"http://{host}.test/{folder}" for host in "abc" for folder in ("", "x/", "x/y/", "z/")]
        self.folders = rng.sample(folders, 7)
        self.urls = urls = [*self.folders, *(f"{rng.choice(folders)}p{number}" for number in range(16))]
        images = [f"http://{rng.choice('abcd')}.test/i{number}" for number in range(5)]
        # A redirect leads only onwards, so none loops.
        self.redirects = {url: rng.choice(urls[at + 1 :]) for at, url in enumerate(urls[:-1]) if rng.random() < 0.2}
        self.links = {url: rng.sample(urls, rng.randint(0, 4)) for url in urls}
        self.embeds = {url: rng.sample(images, rng.randint(0, 2)) for url in urls}
        pages = {url: page(*self.links[url], embeds=self.embeds[url], takes=rng.random() ** 3) for url in urls}
        self.web = FakeWeb(
            pages,
            {url: redirect(target) for url, target in self.redirects.items()},
            dict.fromkeys(images, Reply(body="GIF89a", headers={"content-type": "image/gif"})),
        )

    def captured_from(self, seed, scope):
        """Breadth first, over every state in which a URL can be reached."""
        accepts, blocks = ([rule["substring"] for rule in scope.get(name, ())] for name in ("accepts", "blocks"))
        most_hops, most_off = scope.get("max_hops"), scope.get("max_hops_off", 0)
        captured, final = {seed}, seed
        while final in self.redirects:
            captured.add(final := self.redirects[final])
        seen = set(states := [(final, 0, 0)])
        for url, hops, off in states:
            captured.add(url)
            if url in self.redirects:
                onward = [(self.redirects[url], hops, off)]
            else:
                captured.update(self.embeds[url])
                onward = [
                    (link, hops + 1 if most_hops else 0, 0 if inside else off + 1)
                    for link in self.links[url]
                    if link != url and hops != most_hops and not any(text in link for text in blocks)
                    if (inside := link.startswith((seed, final)) or any(text in link for text in accepts))
                    or off < most_off
                ]
            states += [state for state in onward if state not in seen]
            seen.update(onward)
        return captured


def random_scope(rng):
    choices = {
        "max_hops": rng.randint(0, 4),
        "max_hops_off": rng.randint(1, 2),
        "accepts": [{"substring": rng.choice(("/z/", "b.test", "p1"))}],
        "blocks": [{"substring": rng.choice(("/y/", "p2", "c.test/x"))}],
    }
    return {key: value for key, value in choices.items() if rng.random() < 0.45}


def random_job(rng, graph):
    """The job's keys, and what it should capture."""
    shared = random_scope(rng) if rng.random() < 0.6 else None
    seeds = [
        (url, random_scope(rng) if shared is None else shared) for url in rng.sample(graph.folders, rng.randint(1, 4))
    ]
    job = {"seeds": [{"url": url, "scope": scope} for url, scope in seeds]}
    if shared is not None:
        job = {"seeds": [url for url, _ in seeds], "scope": shared}
    job["max_claimed_sites"] = rng.choice((0, 0, 1, 2))
    return job, set().union(*(graph.captured_from(*seed) for seed in seeds))


@pytest.mark.parametrize("seed", range(60))
def test_a_job_captures_the_union_of_its_seeds(simulate, seed):
    rng = random.Random(seed)
    graph = Graph(rng)
    job, expected = random_job(rng, graph)
    sim = simulate(graph.web, FAST, seed=seed, lag=rng.choice((0.005, 0.1)))
    report = sim.crawl(**job)
    assert set(graph.web.pages()) == set(sim.records()) == expected
    assert (report.reason, report.counts.pending, sum(report.counts.statuses.values())) == (
        "finished",
        0,
        len(expected),
    )
    for url, times in Counter(graph.web.pages()).items():
        assert times <= 1 + sim.records()[url].revision


@pytest.mark.parametrize("keep_store", [False, True])
@pytest.mark.parametrize("seed", range(100, 110))
def test_services_that_restart_in_mid_crawl_lose_nothing(simulate, seed, keep_store):
    rng = random.Random(seed)
    graph = Graph(rng)
    job, expected = random_job(rng, graph)
    sim = simulate(graph.web, FAST, seed=seed)
    sim.submit(**job)
    for _ in range(12):
        sim.run(rng.uniform(0, 0.4))
        if restart := rng.choice((sim.restart_status, sim.restart_frontier, None)):
            restart(rng.choice(sim.partitions), keep_store=keep_store)
        else:
            sim.restart_control(keep_store=keep_store)
    assert sum(sim.finish().counts.statuses.values()) == len(expected)
    assert set(graph.web.pages()) == expected
    assert Counter(graph.web.pages()) == {url: record.attempts for url, record in sim.records().items()}


@pytest.mark.parametrize("seed", range(5))
def test_without_better_routes_nothing_is_fetched_twice(simulate, seed):
    rng = random.Random(seed)
    urls = [f"http://a.test/{name}" for name in ("", *range(25))]
    web = FakeWeb({url: page(*rng.sample(urls, 8), takes=rng.random()) for url in urls})
    simulate(web, FAST, seed=seed).crawl(urls[0])
    assert sorted(web.pages()) == sorted(urls)


def test_a_shorter_route_that_comes_late_expands_the_page_again(simulate):
    web = FakeWeb(
        {
            "http://a.test/": page("/slow", "/1"),
            "http://a.test/slow": page("/hub", takes=30),
            "http://a.test/1": page("/2"),
            "http://a.test/2": page("/hub"),
            "http://a.test/hub": page("/leaf"),
        }
    )
    simulate(web, FAST).crawl("http://a.test/", scope={"max_hops": 3})
    assert web.pages()[-3:] == ["http://a.test/hub", "http://a.test/hub", "http://a.test/leaf"]


def test_a_seed_that_another_redirects_through_keeps_its_own_scope(simulate):
    web = FakeWeb(
        {
            "http://a.test/": redirect("http://b.test/"),
            "http://b.test/": redirect("http://c.test/"),
            "http://c.test/": page("http://b.test/only-for-b"),
        }
    )
    simulate(web, FAST).crawl("http://a.test/", "http://b.test/", max_claimed_sites=1)
    assert "http://b.test/only-for-b" in web.pages()


def test_an_off_scope_page_does_not_use_up_its_sites_sitemaps(simulate):
    sitemap = "<urlset><url><loc>http://b.test/in/listed</loc></url></urlset>"
    web = FakeWeb(
        {
            "http://a.test/": page("http://b.test/off", "/next"),
            "http://a.test/next": page("http://b.test/in/linked", takes=20),
            "http://b.test/robots.txt": Reply(body="Sitemap: http://b.test/map.xml\n"),
            "http://b.test/map.xml": Reply(body=sitemap, headers={"content-type": "application/xml"}),
        }
    )
    simulate(web).crawl("http://a.test/", scope={"max_hops_off": 1, "accepts": [{"substring": "/in/"}]})
    assert "http://b.test/in/listed" in web.pages()


def test_routes_past_the_most_kept_are_counted(simulate):
    seeds = [f"http://s{number}.test/" for number in range(MAX_ROUTES + 3)]
    web = FakeWeb(dict.fromkeys(seeds, page("http://hub.test/")), {"http://hub.test/": page("/more")})
    report = simulate(web, FAST).crawl(*seeds, scope={"max_hops_off": 1})
    assert report.counts.totals["dropped_routes"] == 3


@pytest.mark.parametrize("seed", range(8))
def test_a_job_waits_for_links_that_a_partition_has_not_read(simulate, seed):
    """Each page's only link goes to another host, and partitions stall at random."""
    urls = [f"http://h{number}.test/" for number in range(8)]
    web = FakeWeb({url: page(*urls[at + 1 : at + 2]) for at, url in enumerate(urls)})
    sim = simulate(web, FAST, seed=seed)
    sim.submit(urls[0], scope={"accepts": [{"domain": "test"}]})
    while "job" not in sim.finished:
        sim.stall(sim.random.choice(sim.statuses).readers[Topic.STATUS], sim.random.uniform(0, 1))
        sim.run(0.7)
    assert web.pages() == urls
    assert web.log[-1].end < sim.finished["job"]


def test_a_job_is_reported_within_five_seconds_of_its_last_reply(simulate):
    web = FakeWeb(star("a.test", 5))
    sim = simulate(web)
    sim.crawl("http://a.test/")
    assert 0 < sim.finished["job"] - web.log[-1].end < 5
