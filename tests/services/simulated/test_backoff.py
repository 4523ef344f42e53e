import pytest

from hostwise_config.settings.crawling import Retry
from hostwise_fetcher.politeness.backoff import Backoff, retry_after
from hostwise_schemas.fetching import Capture
from support.fake_web import FakeWeb, Reply, in_turn, page, star

HOME = "http://a.test/"
NOON = 1_767_268_800  # 1 January 2026


def holds(statuses, delay=1, **retry):
    backoff = Backoff(Retry(**retry))
    return [backoff.reply(status, None, now, now, delay) for now, status in enumerate(statuses)]


@pytest.mark.parametrize(
    ("statuses", "options", "steps"),
    [
        ([429, 429, 429, 429], {}, [5, 10, 20, 40]),
        ([503, 503, 503], {}, [0, 5, 10]),
        ([429, 429, 200, 429], {}, [5, 10, 0, 5]),
        ([503, 503, 404, 503, 503], {}, [0, 5, 0, 0, 5]),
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
