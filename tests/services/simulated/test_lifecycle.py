"""Statuses, and the recrawl schedule."""

import re
from pathlib import Path

import pytest

from hostwise_core.topics import Topic
from hostwise_schemas.crawldb import Outcome
from hostwise_schemas.reasons import Reason, Status
from hostwise_status.lifecycle import LIFECYCLE
from support.fake_web import NO_REPLY, FakeWeb, Reply, in_turn, page, redirect

HOME = "http://a.test/"
NO_ROBOTS = {"robots.obey_file": False}
HOUR, DAY = 3600, 86_400


def history(sim):
    changes = [entry for _, entry in sim.logs[Topic.CRAWLDB, sim.partition_of("a.test")] if entry.type == "url"]
    return [(each.status, each.reason, each.message, each.source) for each in changes]


@pytest.mark.parametrize(
    ("reply", "status", "reason", "attempts"),
    [
        (page(), "FETCHED", "ok", 1),
        (redirect("/elsewhere"), "REDIRECTION", "redirect", 1),
        (Reply(404), "ERROR", "http_client_error", 1),
        (Reply(408), "ERROR", "timeout", 3),
        (Reply(429), "ERROR", "rate_limited", 3),
        (Reply(500), "ERROR", "http_server_error", 3),
        (NO_REPLY, "ERROR", "connection_failed", 3),
    ],
)
def test_where_a_url_ends(simulate, reply, status, reason, attempts):
    sim = simulate(web := FakeWeb({HOME: reply}))
    sim.crawl(HOME)
    record = sim.records()[HOME]
    assert (record.status, record.reason, record.attempts, len(web.hits(HOME))) == (status, reason, attempts, attempts)
    assert all(gap >= 5 for gap in web.gaps(HOME))


def test_the_cause_is_kept_until_a_success(simulate):
    sim = simulate(FakeWeb({HOME: in_turn(Reply(500), page())}), NO_ROBOTS)
    sim.submit(HOME)
    sim.run(2)
    deferral = Outcome(job="job", url=HOME, turn=1, result="DEFERRED", reason=Reason.PAUSED)
    sim.send(Topic.STATUS, "a.test", deferral)
    sim.finish()
    failed = ("FETCH_ERROR", "http_server_error", "the server answered 500", "fetcher")
    assert history(sim) == [("DISCOVERED", "queued", None, None), failed, failed, ("FETCHED", "ok", None, None)]


def test_the_first_outcome_of_an_attempt_wins(simulate):
    sim = simulate(FakeWeb({HOME: page()}))
    sim.crawl(HOME)
    sim.send(Topic.STATUS, "a.test", Outcome(job="job", url=HOME, turn=0, result="ERROR", reason=Reason.TIMEOUT))
    sim.run(1)
    assert history(sim)[-1][0] == "FETCHED"


def recrawl(simulate, reply, schedule=None, **keys):
    sim = simulate(FakeWeb({HOME: reply}), NO_ROBOTS | {"schedule": schedule or {}}, partitions=1)
    sim.submit(HOME, recrawl=True, **keys)
    return sim


def intervals(sim, number):
    found = []
    for attempts in range(1, number + 1):
        sim.run(until=lambda attempts=attempts: sim.records().get(HOME) and sim.records()[HOME].attempts == attempts)
        record = sim.records()[HOME]
        found.append(record.next_fetch and round(record.next_fetch - record.fetched_at))
    return found


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([page()], [DAY, DAY]),
        ([redirect(f"{HOME}elsewhere")], [DAY]),
        ([redirect(HOME)], [0, DAY]),
        ([Reply(404)], [DAY]),
        ([Reply(500)], [2 * HOUR, 2 * HOUR, DAY]),
        ([Reply(500), Reply(500), page(), Reply(500)], [2 * HOUR, 2 * HOUR, DAY, 2 * HOUR]),
    ],
)
def test_intervals_by_status(simulate, replies, expected):
    assert intervals(recrawl(simulate, in_turn(*replies)), len(expected)) == expected


RULES = [
    {"key": "desk", "value": "news", "status": "FETCH_ERROR", "interval": 60},
    {"key": "desk", "value": "news", "interval": 600},
    {"key": "urgent", "value": True, "interval": 30},
    {"key": "desk", "value": "old", "interval": -1},
    {"key": "urgent", "value": True, "status": "ERROR", "interval": 900},
]


@pytest.mark.parametrize(
    ("metadata", "status", "interval"),
    [
        ({"desk": "news"}, 500, 60),
        ({"desk": "news", "urgent": True}, 200, 600),
        ({"desk": ["sport", "news"]}, 200, 600),
        ({"urgent": "true"}, 200, 30),
        ({"urgent": True}, 404, 900),
        ({"desk": "news"}, 404, DAY),
        ({"desk": "old"}, 200, None),
        ({"desk": "other"}, 200, DAY),
    ],
)
def test_the_first_matching_rule_wins(simulate, metadata, status, interval):
    assert intervals(recrawl(simulate, Reply(status), {"rules": RULES}, metadata=metadata), 1) == [interval]


def test_an_adaptive_interval_follows_changes(simulate):
    schedule = {"fetched": 400, "adaptive": {"enabled": True, "min": 100, "max": 1000}}
    replies = in_turn(*(page(text=text) for text in "aaaabc"))
    assert intervals(recrawl(simulate, replies, schedule), 6) == [400, 600, 900, 1000, 550, 325]


@pytest.mark.parametrize("conditional", [True, False])
def test_a_recrawl_is_conditional(simulate, conditional):
    modified = "Thu, 01 Jan 2026 12:00:00 GMT"
    whole = page(**{"etag": '"v1"', "last-modified": modified})
    sim = recrawl(simulate, lambda hit: Reply(304) if hit.headers else whole, {"conditional": conditional})
    intervals(sim, 3)
    validators = {"If-None-Match": '"v1"', "If-Modified-Since": modified} if conditional else {}
    assert [hit.headers for hit in sim.web.log] == [{}, validators, validators]
    assert history(sim)[-1][:2] == ("FETCHED", "not_modified" if conditional else "ok")


@pytest.mark.parametrize("keep_store", [False, True])
def test_the_schedule_survives_restarts(simulate, keep_store):
    sim = recrawl(simulate, page())
    sim.run(HOUR)
    sim.restart_status(0, keep_store=keep_store)
    sim.restart_frontier(0, keep_store=keep_store)
    sim.restart_control(keep_store=keep_store)
    sim.run(1.5 * DAY)
    assert sim.web.gaps(HOME) == [pytest.approx(DAY + 300, abs=301)]


def test_metadata_is_passed_on_by_key_and_drives_headers(simulate):
    sim = simulate(web := FakeWeb({HOME: page("/next")}), NO_ROBOTS | {"metadata.transfer": ["http.accept*"]})
    sim.add_seeds(None, f"{HOME}\thttp.accept.language=cy\tprotocol.set-header=X-Desk=news")
    sim.wait_for("IDLE", "default")
    assert [hit.headers for hit in web.log] == [{"Accept-Language": "cy", "X-Desk": "news"}, {"Accept-Language": "cy"}]


def test_every_status_and_reason_is_documented():
    manual = (Path(__file__).parents[3] / "docs/statuses.md").read_text()
    assert set(re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE)) == {*Status, *Reason}


def test_the_documented_events_are_the_table_in_the_code():
    manual = (Path(__file__).parents[3] / "docs/statuses.md").read_text()
    rows = re.findall(r"^\| ([\w ]+) \| [^|]+ \| `?(kept|[A-Z_]+)`? \| ([^|]+) \|$", manual, re.MULTILINE)
    for (name, status, next_fetch), (event, transition) in zip(rows, LIFECYCLE.items(), strict=True):
        assert (name.upper().replace(" ", "_"), status) == (event.name, transition.status or "kept")
        assert next_fetch.upper().replace(" ", "_").startswith(transition.next_fetch.name)
