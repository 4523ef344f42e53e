"""Steering jobs, and asking about them."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from hostwise_core.errors import ConflictError, NotFoundError
from hostwise_core.topics import Topic
from hostwise_fetcher.politeness.queue_reports import busiest
from hostwise_schemas.progress import Heartbeat
from support.fake_web import FakeWeb, Reply, in_turn, page, redirect, star

A, B = "http://a.test/", "http://b.test/"


def sites(leaves=20):
    return FakeWeb(star("a.test", leaves), star("b.test", leaves))


def test_a_pause_ends_requests_and_loses_none(simulate):
    sim = simulate(web := sites(), {"politeness.delay": 0.2})
    sim.submit(A)
    sim.run(2)
    sim.control.pause("job")
    paused_at = sim.now
    sim.run(500)
    assert web.log[-1].start < paused_at + 1
    sim.control.resume("job")
    assert sim.finish().elapsed < 30
    assert sorted(web.pages()) == sorted(star("a.test", 20))


@pytest.mark.parametrize("paused", [False, True])
def test_a_stop_ends_requests_and_unstarted_seeds(simulate, paused):
    sim = simulate(web := sites())
    sim.submit(A, B, max_claimed_sites=1)
    sim.run(5)
    if paused:
        sim.control.pause("job")
    sim.control.stop("job")
    stopped_at, report = sim.now, sim.finish()
    assert web.log[-1].start < stopped_at + 1
    assert [report.reason, *(seed.reason for seed in report.seeds)] == 3 * ["stopped"]
    assert report.counts.set_aside == {"stopped": 21 - len(web.pages())}


@pytest.mark.parametrize("standing", [False, True])
@pytest.mark.parametrize(
    ("reply", "recrawl", "stop_after"),
    [
        (page(takes=4), True, 3),
        (page(), True, 60),
        (Reply(429, headers={"retry-after": "9000"}, takes=4), False, 3),
        (Reply(429, headers={"retry-after": "9000"}), False, 60),
    ],
)
def test_a_stop_does_not_wait_for_a_urls_next_time(simulate, reply, recrawl, stop_after, standing):
    sim = simulate(FakeWeb({A: reply}))
    sim.submit(A, recrawl=recrawl, standing=standing)
    sim.run(stop_after)
    sim.control.stop("job")
    sim.run(10)
    assert sim.report().state == "FINISHED"


def test_a_stopped_standing_job_finishes_though_a_frontier_lags(simulate):
    sim = simulate(sites(0))
    sim.submit(A, recrawl=True, standing=True)
    sim.wait_for("IDLE")
    sim.stall(sim.frontiers[sim.partition_of("a.test")].readers[Topic.JOBS], 5)
    sim.control.stop("job")
    sim.run(15)
    assert sim.report().state == "FINISHED"


def test_a_standing_job_goes_idle_and_wakes(simulate):
    sim = simulate(web := sites(2))
    for seed, total in ((A, 3), (B, 6)):
        sim.add_seeds(None, seed)
        sim.wait_for("IDLE", "default")
        assert len(web.pages()) == total


def test_a_recrawl_job_goes_idle_and_finds_new_pages(simulate):
    sim = simulate(web := FakeWeb({A: in_turn(page(), page("/new"))}), {"schedule.fetched": 100})
    sim.submit(A, recrawl=True)
    sim.wait_for("IDLE")
    sim.run(150)
    assert (sim.report().state, sim.report().counts.scheduled, web.pages()) == ("IDLE", 2, [A, A, f"{A}new"])


@pytest.mark.parametrize(
    ("reply", "line", "requests"),
    [(page(), A, 1), (Reply(404), A, 2), (page(), f'{{"url": "{A}", "refetch": true}}', 2)],
)
def test_a_repeated_seed_is_counted_and_seldom_fetched_again(simulate, reply, line, requests):
    sim = simulate(web := FakeWeb({A: reply}))
    for seed in (A, line):
        sim.add_seeds(None, seed)
        sim.wait_for("IDLE", "default")
    totals = sim.report("default").counts.totals
    assert (len(web.pages()), totals["seeds"], totals["repeated_seeds"]) == (requests, 2, 1)


def test_a_seed_repeated_before_it_starts_is_counted(simulate):
    sim = simulate(web := sites(0))
    sim.submit(B, max_claimed_sites=1)
    sim.add_seeds("job", f"{A}\tdesk=news", f"{A}\ttag=b", A)
    totals = sim.finish().counts.totals
    assert (web.pages(), totals["seeds"], totals["repeated_seeds"]) == ([B, A], 4, 2)
    assert sim.records()[A].metadata == {"desk": "news", "tag": "b"}


def test_what_a_jobs_state_forbids_is_refused(simulate):
    sim = simulate(sites(0))
    sim.submit(A)
    with pytest.raises(ConflictError, match="exists already"):
        sim.submit(B)
    with pytest.raises(ConflictError, match="Stop it first"):
        sim.control.delete("job")
    sim.finish()
    with pytest.raises(ConflictError, match="has finished"):
        sim.update(A)
    with pytest.raises(NotFoundError, match="there is no job 'another'"):
        sim.control.pause("another")


def test_a_deleted_job_leaves_nothing_and_frees_its_id(simulate):
    web = FakeWeb(star("a.test", 9), {B: page("/private", "http://c.test/"), "c.test": Reply(500)})
    sim = simulate(web)
    job = {"max_pages": 4, "scope": {"blocks": [{"substring": "private"}], "max_hops_off": 1}}
    first = sim.crawl(A, B, **job)
    sim.run(5)
    sim.control.delete("job")
    sim.run(5)
    left = [(name, key) for store in sim.stores() for name, table in store._tables.items() for key, _ in table.scan()]
    assert {name for name, _ in left} == {"numbers", "sizes"}
    assert not [key for _, key in left if "job" in key]
    assert not sim.entries("job")
    assert not any(replica.catalog.jobs for replica in (*sim.statuses, *sim.frontiers, sim.fetcher))
    assert sim.crawl(A, B, **job).counts == first.counts


def random_keys(rng):
    limits = {"__all__/total/urls": rng.randint(3, 40)}
    choices = {
        "max_pages": rng.randint(1, 6),
        "time_limit": rng.uniform(0.5, 4),
        "max_claimed_sites": rng.randint(1, 2),
        "scope": rng.choice(({"max_hops_off": 1}, {"blocks": [{"substring": "/1"}]}, {"max_hops": 1})),
        "warcprox_meta": {rng.choice(("limits", "soft-limits")): limits},
    }
    return {key: value for key, value in choices.items() if rng.random() < 0.35}


@pytest.mark.parametrize("seed", range(20))
def test_however_a_job_is_steered_it_finishes_with_true_counts(simulate, seed):
    rng = random.Random(seed)
    seeds = [f"http://{host}.test/" for host in "abc"]
    urls = [f"{home}{name}" for home in seeds for name in ("", *range(5))]
    troubles = (Reply(500), Reply(404), redirect(urls[4]), Reply(429, headers={"retry-after": "3"}))
    web = FakeWeb({url: page(*rng.sample(urls, 7), embeds=["/logo"], takes=rng.random()) for url in urls})
    web.update({url: in_turn(rng.choice(troubles), web[url]) for url in rng.sample(urls, 4)})
    web[f"{A}robots.txt"] = Reply(body="User-agent: *\nDisallow: /2\n")
    sim = simulate(web, {"politeness.delay": 0.2, "retry.delay": 1}, seed=seed)
    sim.submit(*seeds, **random_keys(rng))
    actions = [
        lambda: sim.update(*seeds, **random_keys(rng)),
        lambda: sim.update(*seeds, **random_keys(rng)),
        lambda: sim.add_seeds("job", rng.choice(urls)),
        lambda: sim.control.pause("job"),
        lambda: sim.control.resume("job"),
        lambda: sim.restart_control(keep_store=rng.random() < 0.5),
        lambda: sim.restart_status(rng.choice(sim.partitions), keep_store=rng.random() < 0.5),
        lambda: sim.restart_frontier(rng.choice(sim.partitions), keep_store=rng.random() < 0.5),
    ]
    with suppress(ConflictError):  # it has finished already
        for action in rng.choices(actions, k=10):
            sim.run(rng.uniform(0, 1))
            action()
        sim.control.resume("job")
    sim.run(120)
    report, records = sim.report(), sim.records().values()
    assert (report.state, {each.state for each in report.seeds}) == ("FINISHED", {"ENDED"})
    assert report.counts.statuses == Counter(record.status for record in records)
    assert report.counts.set_aside == Counter(record.parked for record in records if record.parked)
    assert web.log[-1].start < sim.finished["job"]
    assert not any(replica.service.in_flight for replica in sim.frontiers)


EXPLAINED = [
    ("", "fetched", "ok", "It is a seed"),
    ("moved", "redirected", "redirect", "HTTP 302"),
    ("gone", "failed", "http_client_error", "1 attempt"),
    ("denied", "failed", "robots_denied", "Disallow: /denied"),
    ("broken", "waiting", "http_server_error", "to be retried after 1 attempt"),
    ("busy", "waiting", "rate_limited", "until 2027-01-15T"),
    ("behind", "waiting", None, "Waiting for"),
    ("surplus", "set_aside", "page_limit", "set aside"),
    ("private", "rejected", "scope_block", "{substring: private}"),
    ("unlinked", "not_seen", "not_linked", "would be in scope"),
    ("http://elsewhere.test/", "rejected", "out_of_scope", "not under the seed"),
    (B, "waiting", "queued", "max_claimed_sites"),
]


def test_explain_answers_for_each_state(simulate):
    links = ["moved", "gone", "broken", "busy", "behind", "surplus", "private", "http://elsewhere.test/"]
    web = FakeWeb(
        {
            A: page(*links, embeds=["denied"]),
            f"{A}robots.txt": Reply(body="User-agent: *\nDisallow: /denied\n"),
            f"{A}moved": redirect(A),
            f"{A}broken": Reply(500),
            f"{A}busy": Reply(429, headers={"retry-after": "900"}),
        }
    )
    sim = simulate(web)
    sim.submit(A, B, max_pages=6, max_claimed_sites=1, scope={"blocks": [{"substring": "private"}]})
    sim.run(60)
    queues = busiest(sim.dispatcher.scheduler.queues.values(), 10, sim.now, sim.now)
    sim.control.receive(
        Topic.PROGRESS, "heartbeat", Heartbeat(service="fetcher", replica="0", at=sim.now, queues=queues)
    )
    for path, state, reason, words in EXPLAINED:
        answer = sim.explain(path if "//" in path else A + path)
        assert (answer.state, reason and answer.reason) == (state, reason), answer
        assert words in answer.text
    assert "Retry-After" in sim.explain(f"{A}behind").text
    assert "until 2027-01-15T08:15" in sim.explain(f"{A}broken").text
    sim.control.pause("job")
    assert "resumed" in sim.explain(f"{A}behind").text
