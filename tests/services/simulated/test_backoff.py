import pytest

from hostwise_config.settings.crawling import Retry
from hostwise_fetcher.politeness.backoff import Backoff, retry_after
from hostwise_schemas.fetching import Capture
from support.fake_web import NO_REPLY, FakeWeb, Reply, in_turn, page, star

HOME = "http://a.test/"
NOON = 1_767_268_800  # 1 January 2026


def holds(statuses, delay=1, **retry):
    backoff = Backoff(Retry(**retry))
    return [
        backoff.reply(status, None, now, now, delay) if status else backoff.silence("refused", now, now, delay)
        for now, status in enumerate(statuses)
    ]


@pytest.mark.parametrize(
    ("statuses", "options", "steps"),
    [
        ([429, 429, 429, 429], {}, [5, 10, 20, 40]),
        ([503, 503, 503], {}, [0, 5, 10]),
        ([None, None, None], {}, [0, 5, 10]),
        ([429, 429, 200, 429], {}, [5, 10, 0, 5]),
        ([None, None, 404, None, None], {}, [0, 5, 0, 0, 5]),
        ([500, 500, 500], {}, [0, 0, 0]),
        ([429, 429], {"delay": 8}, [8, 16]),
        ([429, 429, 429], {"max_backoff": 12}, [5, 10, 12]),
    ],
)
def test_it_doubles_until_a_success(statuses, options, steps):
    for hold, step in zip(holds(statuses, **options), steps, strict=True):
        assert step <= hold <= 1.2 * step


def test_it_has_jitter():
    assert len({holds([429])[0] for _ in range(10)}) > 1


def test_requests_that_ran_together_are_one_step():
    backoff = Backoff(Retry())
    assert [bool(backoff.reply(429, None, 0, end, 1)) for end in (1, 2, 3)] == [True, False, False]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "120"}, 120),
        ({"retry-after": "9" * 400}, 86_400),
        ({"retry-after": "Thu, 01 Jan 2026 12:01:00 GMT"}, 60),
        ({"retry-after": "Thu, 01 Jan 2026 09:01:00 GMT", "date": "Thu, 01 Jan 2026 09:00:00 GMT"}, 60),
        ({"retry-after": "Thu, 01 Jan 2026 11:00:00 GMT"}, 0),
        ({"retry-after": "Fri, 01 Jan 2027 12:00:00 GMT"}, 86_400),
        ({"retry-after": "-5"}, None),
        ({"retry-after": "²"}, None),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_read(headers, seconds):
    capture = Capture(url=HOME, record_id="", started_at=0, status=503, headers=headers)
    assert retry_after(capture, NOON, 86_400) == seconds


@pytest.mark.parametrize(("asked", "held"), [(300, 300), (1_000_000, 86_400)])
def test_retry_after_holds_the_whole_queue_and_no_other(simulate, asked, held):
    refusal = Reply(429, headers={"retry-after": str(asked)})
    web = FakeWeb(star("a.test", 4), star("b.test", 20), {f"{HOME}0": in_turn(refusal, page())})
    sim = simulate(web)
    sim.submit(HOME, "http://b.test/")
    sim.run(60)
    assert len(web.pages("http://b.test/")) == 21
    sim.submit(HOME, id="other")
    assert sim.finish().counts.statuses == {"FETCHED": 26}
    refused = web.hits(f"{HOME}0")[0]
    assert held <= min(hit.start for hit in web.log if hit.host == "a.test" and hit.start > refused.start) - refused.end
    assert web.gaps(f"{HOME}0")[0] < 1.2 * held


def dying_site():
    return FakeWeb({HOME: page(*map(str, range(60))), f"{HOME}robots.txt": Reply(404), "a.test": NO_REPLY})


def test_a_dead_host_costs_a_few_attempts(simulate):
    report = simulate(web := dying_site()).crawl(HOME)
    assert len(web.pages()) == 1 + 6
    assert report.counts.reasons == {"FETCHED/ok": 1, "ERROR/host_unreachable": 60}


def test_a_host_that_comes_back_is_crawled_again(simulate):
    sim = simulate(web := dying_site())
    sim.crawl(HOME)
    web["a.test"] = page()
    sim.run(100)
    assert sim.crawl(HOME, id="later").counts.statuses == {"FETCHED": 61}


def test_an_outage_takes_nothing_off_a_recrawl_schedule(simulate):
    sim = simulate(web := dying_site())
    sim.submit(HOME, recrawl=True)
    sim.wait_for("IDLE")
    web["a.test"] = page()
    sim.run(9000)
    assert sim.report().counts.statuses == {"FETCHED": 61}
