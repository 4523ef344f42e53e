"""Why a URL is put back, and that waiting costs it nothing."""

from hostwise_core.topics import Topic
from hostwise_fetcher.transports.downloader import Download
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason
from support.fake_web import FakeWeb, Reply, in_turn, page, star

A = "http://a.test/"


def first_waiting_for(sim, reason):
    def waiting():
        return [record for record in sim.records().values() if record.waiting_for == reason]

    sim.run(until=waiting)
    return waiting()[0].url


def test_host_on_hold(simulate):
    sim = simulate(
        web := FakeWeb(star("a.test", 5), {f"{A}0": in_turn(Reply(429, headers={"retry-after": "60"}), page())})
    )
    sim.submit(A)
    url = first_waiting_for(sim, "host_on_hold")
    assert "Retry-After" in sim.explain(url).text
    sim.finish()
    (hit,) = web.hits(url)
    assert hit.start >= web.hits(f"{A}0")[0].end + 60
    assert (sim.records()[url].status, sim.records()[url].attempts) == ("FETCHED", 1)


def test_queue_full(simulate):
    hosts = [f"{name}.test" for name in "abcd"]
    sim = simulate(web := FakeWeb(*(star(host, 5) for host in hosts)), {"fetcher.max_waiting": 2})
    sim.submit(*(f"http://{host}/" for host in hosts))
    assert "room in its fetcher" in sim.explain(first_waiting_for(sim, "queue_full")).text
    sim.finish()
    assert sorted(web.pages()) == sorted(web)
    assert {(record.status, record.attempts) for record in sim.records().values()} == {("FETCHED", 1)}


def test_disk_full(simulate, monkeypatch):
    sim = simulate(web := FakeWeb({A: page()}), {"retry.max_attempts": 2})
    sim.submit(A, ignore_robots=True)
    with monkeypatch.context() as disk:
        disk.setattr(sim.transports, "_download", lambda _: Download(error=FetchError(Reason.DISK_FULL, "no space")))
        assert "room on the disk" in sim.explain(first_waiting_for(sim, "disk_full")).text
        sim.run(60)
    assert len(web.log) > 2
    assert min(web.gaps(A)) >= 10
    sim.finish()
    assert (sim.records()[A].status, sim.records()[A].attempts) == ("FETCHED", 1)


def test_a_lost_request_is_sent_again_after_resend_after(simulate):
    sim = simulate(web := FakeWeb({A: page()}), {"frontier.resend_after": 100})
    sim.dispatcher.take = lambda _: None
    sim.submit(A, ignore_robots=True)
    sim.run(90)
    del sim.dispatcher.take
    assert len(sim.logs[Topic.URLS, sim.partition_of("a.test")]) == 1
    sim.run(30)
    assert (web.pages(), sim.report().state) == ([A], "FINISHED")
