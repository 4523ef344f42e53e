"""Limits that an update adds, and its warnings. A standing job's seeds are untracked, as are a long list's."""

from collections import Counter

import pytest

from hostwise_status import sweep
from support.fake_web import FakeWeb, Reply, page, star

A, B = "http://a.test/", "http://b.test/"


@pytest.fixture(autouse=True)
def slow_sweeps(monkeypatch):
    """So that replies and restarts come in the middle of them."""
    monkeypatch.setattr(sweep, "_STEP", 3)


def tree(hit):
    return page(*(f"{hit.url.rstrip('/')}/{name}" for name in "xyz"), embeds=[f"/{len(hit.url)}.png"])


def sites():
    return FakeWeb(star("a.test", 30), star("b.test", 30))


def paused_after(sim, seconds, *seeds, standing=True):
    sim.submit(*seeds, standing=standing)
    sim.run(seconds)
    sim.control.pause("job")
    sim.run(5)


def go_on(sim):
    sim.control.resume("job")
    sim.run(200)
    assert sim.report().state in ("IDLE", "FINISHED")


@pytest.mark.parametrize("standing", [False, True])
def test_an_added_max_pages_counts_the_pages_already_fetched(simulate, standing):
    sim = simulate(web := sites(), {"politeness.delay": 0.01}, lag=0.2)
    sim.submit(A, B, standing=standing)
    sim.run(until=lambda: len(web.pages()) > 2)
    sim.control.pause("job")
    sim.run(10)
    limit = max(len(web.pages(A)), len(web.pages(B))) + 3
    sim.update(max_pages=limit)
    go_on(sim)
    assert (len(web.pages(A)), len(web.pages(B))) == (limit, limit)
    assert sim.report().counts.set_aside == {"page_limit": 2 * (31 - limit)}


@pytest.mark.parametrize("seed", range(6))
def test_an_added_max_pages_ends_an_endless_site_through_restarts(simulate, seed):
    sim = simulate(web := FakeWeb({"a.test": tree}), {"politeness.delay": 0.5}, seed=seed)
    sim.submit(A, standing=True)
    sim.run(5)
    sim.update(max_pages=25)
    for restart in (sim.restart_status, sim.restart_frontier, sim.restart_status):
        sim.run(sim.random.uniform(0, 0.6))
        restart(sim.partition_of("a.test"), keep_store=sim.random.random() < 0.5)
    sim.wait_for("IDLE")
    pages = {url for url in web.pages() if not url.endswith(".png")}
    assert 25 <= len(pages) <= 25 + 4  # the fetcher may have had two seconds of requests
    assert {f"{A}{len(url)}.png" for url in pages} <= set(web.pages())
    assert sim.report().counts.statuses == Counter(record.status for record in sim.records().values())


def test_an_added_max_pages_can_be_lowered_raised_and_lifted(simulate):
    sim = simulate(web := sites())
    paused_after(sim, 3, A)
    sim.update(max_pages=20)
    sim.control.resume("job")
    sim.run(2)
    sim.control.pause("job")
    sim.run(5)
    for keys, total in (({"max_pages": 12}, 12), ({"max_pages": 15}, 15), ({}, 31)):
        sim.update(**keys)
        sim.run(5)
        go_on(sim)
        assert len(web.pages()) == len(set(web.pages())) == total


def test_denied_pages_do_not_use_up_an_added_max_pages(simulate):
    web = FakeWeb(star("a.test", 30), {f"{A}robots.txt": Reply(body="User-agent: *\nDisallow: /1\nDisallow: /2\n")})
    sim = simulate(web)
    paused_after(sim, 1.5, A)
    sim.update(max_pages=7)
    go_on(sim)
    assert len(web.pages()) == 7


def test_one_untracked_seed_can_be_given_its_own_max_pages(simulate):
    sim = simulate(web := sites())
    paused_after(sim, 3, A, B)
    sim.update({"url": A, "max_pages": 12})
    go_on(sim)
    assert 12 <= len(web.pages(A)) <= 12 + 2  # its settings hold from its start, which comes just after the pause
    assert len(web.pages(B)) == 31


@pytest.mark.parametrize("seed", range(6))
def test_however_max_pages_is_changed_each_place_is_held_by_one_page(simulate, seed):
    sim = simulate(web := FakeWeb({"a.test": tree, "b.test": tree}), {"politeness.delay": 0.2}, seed=seed)
    web.update({f"{A}x": Reply(500), f"{B}y": Reply(None), f"{B}robots.txt": Reply(body="User-agent: *\nDisallow: /z")})
    sim.submit(A, B, standing=True)
    for limit in sim.random.choices((None, 3, 8, 15), k=4):
        sim.run(sim.random.uniform(0, 1.5))
        sim.update(max_pages=limit)
        sim.restart_status(sim.random.choice(sim.partitions), keep_store=sim.random.random() < 0.5)
    sim.control.pause("job")  # with nothing in flight, the last limit is exact
    sim.run(5)
    sim.update(max_pages=40)
    sim.control.resume("job")
    sim.run(5)
    sim.wait_for("IDLE")
    pages = [record for record in sim.records().values() if record.routes[0].is_new_page]
    assert [record.admitted for record in pages] == [record.http_status is not None for record in pages]
    assert Counter(record.routes[0].seed for record in pages if record.admitted) == {A: 40, B: 40}


NEW_BUCKET = {"stats": {"buckets": ["new"]}, "limits": {"new/total/urls": 99}}
BLOCK = {"blocks": [{"substring": "/9"}]}


@pytest.mark.parametrize(
    ("standing", "before", "after", "words"),
    [
        (False, {}, {"scope": {"accepts": [{"domain": "b.test"}]}}, "not read again"),
        (False, {}, {"seeds": [{"url": A, "scope": {"max_hops_off": 1}}]}, "not read again"),
        (False, {"scope": BLOCK}, {}, "not read again"),
        (False, {"scope": {"max_hops": 1}}, {"scope": {"max_hops": 2}}, "not read again"),
        (False, {"embeds": False}, {}, "not read again"),
        (False, {}, {"warcprox_meta": NEW_BUCKET}, "The bucket new"),
        (False, {}, {"max_claimed_sites": 1}, "have not started"),
        (True, {}, {"time_limit": 99}, "from the job's start"),
        (True, {}, {"seeds": [{"url": A, "time_limit": 99}]}, "has no effect"),
        (False, {}, {"scope": BLOCK | {"max_hops": 0}, "max_pages": 9, "time_limit": 99}, None),
        (False, {}, {"warcprox_meta": {"limits": {"__all__/total/urls": 99}}}, None),
        (True, {"warcprox_meta": NEW_BUCKET, "scope": BLOCK}, {"warcprox_meta": NEW_BUCKET, "scope": BLOCK}, None),
    ],
)
def test_an_update_says_what_it_cannot_do(simulate, standing, before, after, words):
    sim = simulate(sites())
    sim.submit(A, standing=standing, **before)
    sim.run(3)
    assert [words in warning for warning in sim.update(**after)] == ([True] if words else [])


@pytest.mark.parametrize("standing", [False, True])
@pytest.mark.parametrize("order", range(6))
def test_a_page_of_two_seeds_takes_a_place_from_the_one_that_has_room(simulate, standing, order):
    shared = page(*(f"/{number}" for number in range(20)))
    web = FakeWeb({A: shared, f"{A}s": shared, "a.test": page(), f"{A}robots.txt": Reply(404)})
    wide = {"max_hops": 4, "accepts": [{"domain": "a.test"}]}
    seeds = [{"url": A, "scope": {"max_hops": 3}}, {"url": f"{A}s", "scope": wide}]
    paused_after(sim := simulate(web, seed=order), 4, *seeds, standing=standing)
    limits = (8, 100) if order % 2 else (100, 8)
    sim.update(*(seed | {"max_pages": limit} for seed, limit in zip(seeds, limits, strict=True)))
    go_on(sim)
    assert len(web.pages()) == len(set(web.pages())) == 22


@pytest.mark.parametrize("standing", [False, True], ids=["tracked", "untracked"])
def test_a_first_max_pages_counts_a_seeds_pages_on_all_its_hosts(simulate, standing):
    hosts = [f"h{number}.a.test" for number in range(6)]
    web = FakeWeb(*(star(host, 20) for host in hosts), {A: page(*(f"http://{host}/" for host in hosts))})
    sim, scope = simulate(web), {"accepts": [{"domain": "a.test"}]}
    assert len({sim.partition_of(host) for host in hosts}) > 1
    sim.submit(standing=standing, scope=scope, recrawl=not standing)
    sim.add_seeds("job", A)
    sim.run(4)
    for limit in (30, 60):
        assert not sim.update(max_pages=limit, scope=scope, recrawl=not standing)
        sim.run(100)
        assert limit <= len(web.pages()) <= limit + len(hosts)  # each host may have a request under way
