"""A job finishes only when no work is left anywhere, and back-pressure keeps that work bounded."""

import time

from devtools.crawlers import until
from devtools.growing_sites import GrowingSites
from devtools.web import Web, page
from hostwise_control.jobs.completion import CompletionCheck
from hostwise_core.topics import Topic
from hostwise_schemas.progress import Echo

ANY_HOST = {"scope": {"accepts": [{"substring": "127.1."}]}}


def test_wait_outlasts_a_link_in_a_stalled_partition_and_a_restart_of_control(start_cluster):
    it = start_cluster("control", "status+frontier+fetcher+parser+archiver")
    with Web(lambda request: page(last) if request.target == "/" else page(), hosts=6) as web:
        home = it.partition_of(web.addresses[0])
        away = next(n for n, address in enumerate(web.addresses) if it.partition_of(address) != home)
        last = f"{web.origins[away]}/last"
        with it.stalled("status", it.partition_of(web.addresses[away])):
            waiting = it.start(job=ANY_HOST | {"id": "two-hosts", "seeds": [{"url": f"{web.origins[0]}/"}]})
            until(lambda: it.counts("two-hosts")["statuses"] == {"FETCHED": 1}, "nothing seems to be left")
            time.sleep(1)
            it.stop("control")
            it.add("control")
            assert it.state("two-hosts") == "SEALED"
            time.sleep(1)
            assert waiting.poll() is None
        waiting.finish()
    assert last in it.archived() & it.documents().keys()
    assert not list(it.out.rglob("*.open"))


def test_a_page_is_not_done_until_its_slow_links_have_arrived(start_cluster):
    it = start_cluster("control+status+frontier+fetcher+archiver")
    it.add("parser", failpoint="delay_links 4")
    with Web({"/": page("last"), "/last": page()}) as web:
        it.finished(it.submit(f"{web.origins[0]}/"))
    assert f"{web.origins[0]}/last" in it.archived()


def test_one_quiet_round_does_not_end_a_job():
    """A link can land behind a marker that has been echoed, while its page ends ahead of one that has not."""
    markers, job = [], ("job", "")

    class Outbox:
        def send(self, topic, key, message, partition):
            assert topic is Topic.STATUS
            markers.append(Echo(partition=partition, token=message.token))

    def round_that_finds(count):
        nonlocal opened
        opened = count
        while markers:
            check.take_echo(markers.pop())
        return check.step(0, 0)

    opened = 1
    check = CompletionCheck(Outbox(), 2, lambda _: opened)
    check.ask(job)
    assert check.step(0, 0) == []
    assert round_that_finds(2) == []
    assert round_that_finds(3) == []
    assert round_that_finds(3) == [job]


def test_a_slow_host_gets_only_its_credit_and_holds_up_nobody(start_cluster):
    it = start_cluster("all", settings={"kafka.partitions": 1})
    with Web(lambda _: page(), hosts=2) as web:
        slow = it.submit(*(f"{web.origins[0]}/{number}" for number in range(2000)), delay=20)
        until(lambda: it.counts(slow)["pending"] == 2000, "the seeds are in")
        it.finished(it.submit(f"{web.origins[1]}/"))
        assert sum(message.key().decode() == web.addresses[0] for message in it.read("urls")) < 50


def test_dispatch_waits_for_an_archiver_that_is_behind(start_cluster):
    settings = {"frontier.max_archiver_lag": 20, "politeness.delay": 0.05}
    it = start_cluster("control+status+frontier+fetcher+parser", settings=settings)
    with GrowingSites(2) as web:
        job = it.submit(*web.seeds)
        assert "archiver" in until(lambda: it.api("overview")["hold"], "dispatch is held")
        until(lambda: time.monotonic() - web.log[-1].start > 2, "requests stop")
        assert it.counts(job)["pending"]
        web.stop_growing()
        it.add("archiver")
        it.finished(job)
    assert web.audit(it) == (0, 0, 0)
