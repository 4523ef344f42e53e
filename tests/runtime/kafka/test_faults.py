"""Every service is added, stopped, killed and frozen in the middle of a crawl."""

import json

from devtools.crawlers import until
from devtools.growing_sites import GrowingSites

GROUPS = ("fetcher", "status+frontier", "parser+archiver", "control")
POLITE = {"politeness.delay": 0.1}
HOSTS, AHEAD = 6, 6


def test_adding_and_stopping_replicas_repeats_nothing(start_cluster):
    it = start_cluster(*GROUPS, settings=POLITE)
    with GrowingSites(HOSTS) as web:
        job = it.submit(*web.seeds)
        for name in GROUPS:
            it.add(f"{name}-2")
            it.wait_until_ready()
            web.wait_for_progress()
            leaving = it.replicas[name]
            it.stop(name)
            assert {json.loads(line)["level"] for line in leaving.said.splitlines()} <= {"info", "warning"}
        web.wait_for_progress()
        web.stop_growing()
        it.finished(job)
    assert web.audit(it) == (0, 0, 0)


def test_replicas_killed_with_their_disks_lose_nothing(start_cluster):
    it = start_cluster(*GROUPS, settings=POLITE | {"kafka.session_timeout": 4})
    with GrowingSites(HOSTS, AHEAD) as web:
        waiting = it.start(*web.seeds)
        for name in GROUPS:
            web.wait_for_progress()
            it.crash(name)
            it.wait_until_ready()
        web.stop_growing()
        waiting.finish()
    lost, too_soon, repeated = web.audit(it)
    assert (lost, too_soon) == (0, 0)
    assert repeated <= HOSTS * 20  # two seconds of the fetcher's work
    assert not list(it.out.rglob("*.open"))


def test_replicas_frozen_past_their_sessions_wake_harmless(start_cluster):
    it = start_cluster(settings=POLITE)
    sleeper = it.add("all", {"kafka.session_timeout": 4})  # it leads, too
    it.wait_until_ready()
    it.add("all-2")
    it.wait_until_shared("fetcher")
    with GrowingSites(HOSTS) as web:
        job = it.submit(*web.seeds)
        web.wait_for_progress()
        with it.frozen("all"):
            until(lambda: "control leads" in it.replicas["all-2"].said, "the other replica takes over")
            until(lambda: it.metric("all-2", "owned_partitions", service="archiver") == 3, "it has every partition")
            web.wait_for_progress()
        until(lambda: "session timed out" in sleeper.said, "the sleeper notices")
        it.wait_until_shared("fetcher")
        web.wait_for_progress()
        web.stop_growing()
        it.finished(job)
    lost, too_soon, repeated = web.audit(it)
    assert lost == 0
    assert too_soon <= 4  # requests that it had admitted at the instant of freezing
    assert repeated <= HOSTS * 20
    assert {row["status"] for row in it.urls().values()} == {"FETCHED"}


def test_a_standby_control_forwards_calls_and_takes_over(start_cluster):
    it = start_cluster(settings=POLITE)
    leader = it.add("all", {"kafka.session_timeout": 4})
    it.wait_until_ready()
    until(lambda: "control leads" in leader.said, "the first replica leads")
    standby = it.add("control-2")
    it.wait_until_ready()
    with GrowingSites(2) as web:
        job = it.submit(*web.seeds, via="control-2")
        assert [each["id"] for each in it.api("jobs", via="all")] == [job]
        if "control leads" in standby.said:  # right only if a stall has cost the leader its short session
            until(lambda: "session timed out" in leader.said, "the leader tells why it was replaced")
        web.wait_for_progress(3)
        it.crash("all")
        until(lambda: "control leads" in standby.said + it.replicas["all"].said, "a replica takes over")
        web.stop_growing()
        it.finished(job)
        assert it.api("jobs", via="all") == it.api("jobs", via="control-2")
    assert web.audit(it)[:2] == (0, 0)
