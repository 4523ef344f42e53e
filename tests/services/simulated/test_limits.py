"""What ends a seed or a job early, and what an update brings back."""

from collections import Counter

import pytest

from hostwise_core.topics import Topic
from hostwise_schemas.crawldb import Outcome
from support.fake_web import FakeWeb, Reply, in_turn, page, star

A, B, C = (f"http://{host}.test/" for host in "abc")


def sites(leaves=30):
    return FakeWeb(*(star(f"{host}.test", leaves) for host in "abc"))


def endings(report):
    return [report.reason, *(seed.reason for seed in report.seeds)]


def test_a_time_limit_leaves_pauses_out(simulate):
    sim = simulate(web := sites())
    sim.submit(A, time_limit=10)
    sim.run(4)
    sim.control.pause("job")
    sim.run(100)
    sim.control.resume("job")
    report = sim.finish()
    assert endings(report) == ["time_limit", "time_limit"]
    assert 9 <= len(web.log) <= 12
    assert report.counts.set_aside == {"time_limit": 31 - len(web.pages())}


def test_a_time_limit_runs_from_the_seeds_own_start(simulate):
    simulate(web := sites()).crawl(A, B, time_limit=10, max_claimed_sites=1)
    assert 8 <= len(web.pages(B)) <= 11


@pytest.mark.parametrize("connections", [1, 8])
def test_max_pages_is_exact_and_lets_embeds_through(simulate, connections):
    web = FakeWeb(star("a.test", 30), {f"{A}{n}": page(embeds=[f"/{n}.png"]) for n in range(30)}, star("b.test", 2))
    report = simulate(web, {"politeness": {"delay": 0, "connections": connections}}).crawl(A, B, max_pages=7)
    assert Counter(url.endswith(".png") for url in web.pages(A)) == {False: 7, True: 6}
    assert endings(report) == ["page_limit", "page_limit", "finished"]


@pytest.mark.parametrize("keep_store", [False, True])
def test_denied_pages_do_not_use_up_max_pages(simulate, keep_store):
    web = FakeWeb(star("a.test", 30), {f"{A}robots.txt": Reply(body="User-agent: *\nDisallow: /1\nDisallow: /2\n")})
    sim = simulate(web)
    sim.submit(A, max_pages=8)
    sim.run(until=lambda: len(sim.records()) > 1)
    sim.restart_status(sim.partition_of("a.test"), keep_store=keep_store)
    sim.finish()
    assert len(web.pages()) == 8


def test_pages_that_an_update_rules_out_do_not_use_up_max_pages(simulate):
    sim = simulate(web := sites())
    sim.submit(A, max_pages=8)
    sim.run(1.5)
    sim.update(A, max_pages=8, scope={"blocks": [{"regex": ".*/[2-6]|.*/1."}]})
    assert (sim.finish().reason, len(web.pages())) == ("page_limit", 8)


def test_a_page_among_max_pages_is_still_retried(simulate):
    web = FakeWeb(star("a.test", 9), {f"{A}1": in_turn(Reply(500), page())})
    assert simulate(web).crawl(A, max_pages=3).counts.statuses == {"FETCHED": 3, "DISCOVERED": 7}


def test_pages_among_max_pages_are_still_recrawled(simulate):
    sim = simulate(web := sites(), {"schedule.fetched": 100})
    sim.submit(A, max_pages=3, recrawl=True)
    sim.run(290)
    assert list(Counter(web.pages()).values()) == [3, 3, 3]


@pytest.mark.parametrize("claims", [1, 2])
def test_claims_bound_the_sites_crawled_at_once(simulate, claims):
    simulate(web := sites(4)).crawl(A, B, C, max_claimed_sites=claims)
    times = [[hit.start for hit in web.log if hit.url.startswith(site)] for site in (A, B, C)]
    assert max(sum(each[0] <= hit.start <= each[-1] for each in times) for hit in web.log) == claims
    assert len(web.pages()) == 15


def test_a_seed_gives_up_its_claim_though_an_update_interrupts_its_last_round(simulate):
    sim = simulate(web := sites(0))
    sim.submit(A, B, max_claimed_sites=1)
    sim.run(until=lambda: web.pages() and sim.control.supervisor.busy)
    for replica in sim.statuses:
        sim.stall(replica.readers[Topic.JOBS], 5)
    sim.control.registry.write_job(sim.control.job("job"), version=sim.control.registry.next_serial())
    sim.run(30)
    assert web.pages() == [A, B]


def counted(kind, name, value):
    return {"stats": {"buckets": [{"bucket": "all", "tally-domains": ["a.test"]}]}, kind: {f"all{name}": value}}


@pytest.mark.parametrize(("name", "value"), [("/total/urls", 10), (":a.test/new/urls", 5), ("/total/wire_bytes", 1500)])
def test_a_hard_limit_ends_every_seed_that_counts_in_it(simulate, name, value):
    report = simulate(web := sites()).crawl(A, B, C, max_claimed_sites=2, warcprox_meta=counted("limits", name, value))
    assert endings(report) == 4 * ["size_limit"]
    assert len(web.log) < 40
    assert not web.pages(C)


def test_a_limit_that_cuts_only_unstarted_seeds_is_the_jobs_reason(simulate):
    meta = counted("limits", "/total/urls", 2)
    assert simulate(sites(0)).crawl(A, B, max_claimed_sites=1, warcprox_meta=meta).reason == "size_limit"


def test_a_soft_limit_turns_away_only_its_domain(simulate):
    report = simulate(web := sites(12)).crawl(A, B, warcprox_meta=counted("soft-limits", ":a.test/total/urls", 5))
    assert (len(web.pages(A)), len(web.pages(B))) == (4, 13)
    assert (report.reason, report.counts.set_aside) == ("finished", {"soft_limit": 9})
    assert report.buckets["all:a.test"]["total/urls"] == 5


@pytest.mark.parametrize("limit", [{"time_limit": 250}, {"warcprox_meta": counted("limits", "/total/urls", 4)}])
def test_a_seeds_own_limit_ends_its_recrawls(simulate, limit):
    sim = simulate(web := sites(0), {"schedule.fetched": 100})
    sim.submit({"url": A} | limit, recrawl=True)
    sim.run(1000)
    assert (sim.report().state, len(web.pages())) == ("FINISHED", 3)


@pytest.mark.parametrize(
    ("low", "high"),
    [
        ({"max_pages": 3}, {"max_pages": 50}),
        ({"time_limit": 4}, {"time_limit": 400}),
        ({"time_limit": 4}, {}),
        (
            {"warcprox_meta": counted("limits", "/total/urls", 4)},
            {"warcprox_meta": counted("limits", "/total/urls", 99)},
        ),
        ({"warcprox_meta": counted("soft-limits", "/total/urls", 4)}, {}),
    ],
)
def test_raising_a_limit_brings_parked_urls_back(simulate, low, high):
    sim = simulate(web := FakeWeb(star("a.test", 10), star("b.test", 20)))
    sim.submit({"url": A} | low, B)
    sim.run(12)
    assert len(web.pages(A)) < 6
    sim.update({"url": A} | high, B)
    report = sim.finish()
    assert sorted(web.pages()) == sorted(web)
    assert (endings(report), report.counts.set_aside) == (3 * ["finished"], {})


def test_lowering_max_pages_takes_effect_on_waiting_urls(simulate):
    sim = simulate(web := sites())
    sim.submit(A, max_pages=20)
    sim.run(3)
    sim.update(A, max_pages=5)
    assert (sim.finish().reason, len(web.pages())) == ("page_limit", 5)


def test_narrowing_scope_sets_waiting_urls_aside_and_widening_brings_them_back(simulate):
    sim = simulate(web := sites())
    sim.submit(A)
    sim.run(1.5)
    sim.update(A, scope={"blocks": [{"substring": "/2"}]})
    sim.run(until=lambda: f"{A}3" in web.pages()[-1:])
    assert "scope_block" in sim.report().counts.set_aside
    assert not web.pages(f"{A}2")
    sim.update(A)
    sim.finish()
    assert sorted(web.pages()) == sorted(star("a.test", 30))


def test_a_wider_scope_applies_to_links_found_afterwards(simulate):
    sim = simulate(web := FakeWeb(star("a.test", 9), {f"{A}0": page(B), f"{A}8": page(B)}))
    sim.submit(A)
    sim.run(5)
    sim.update(A, C, scope={"accepts": [{"domain": "b.test"}]})
    sim.finish()
    assert (web.pages(B), web.pages(C)) == ([B], [C])


def test_a_failed_login_ends_its_seed(simulate):
    sim = simulate(web := sites(10))
    sim.submit(A, B)
    sim.run(3)
    sim.send(Topic.STATUS, "a.test", Outcome(job="job", url=f"{A}9", turn=0, result="ERROR", reason="login_failed"))
    assert endings(sim.finish()) == ["login_failed", "login_failed", "finished"]
    assert len(web.pages(A)) < 5
