"""A site that is away costs probes, and what is given up can be taken up again."""

import pytest

from hostwise_control.service import ConflictError
from hostwise_core.topics import Topic
from hostwise_fetcher.transports.downloader import Download
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason
from support.fake_web import NO_REPLY, FakeWeb, Reply, page, star

A, B = "http://a.test/", "http://b.test/"
FAULTS = [NO_REPLY, Reply(500), Reply(503), Reply(503, headers={"retry-after": "3"}), Reply(408)]
CHAIN = {A: page("0")} | {f"{A}{number}": page(str(min(number + 1, 39))) for number in range(40)}


class Unreliable(FakeWeb):
    """While `fault` is set, a.test gives that for all but the URLs in `spared`."""

    fault, spared = None, ()

    def get(self, key):
        failing = self.fault and key.startswith(A) and key not in self.spared
        return self.fault if failing else super().get(key)


def interrupted(simulate, site, fault, settings=None, **job):
    sim = simulate(web := Unreliable(site), settings)
    sim.submit(A, **job)
    sim.run(until=lambda: len(web.log) >= 10)
    web.fault = fault
    return sim, web


@pytest.mark.parametrize(("site", "ignore_robots"), [(star("a.test", 40), True), (CHAIN, False)], ids=["star", "chain"])
@pytest.mark.parametrize("fault", FAULTS)
def test_an_outage_loses_nothing(simulate, fault, site, ignore_robots):
    sim, web = interrupted(simulate, site, fault, ignore_robots=ignore_robots)
    sim.run(300)
    assert len(web.log) < 10 + 20
    web.fault, back_at = None, sim.now
    assert sim.finish().counts.reasons == {"FETCHED/ok": 41}
    assert sum(record.attempts for record in sim.records().values()) <= 41 + 2
    assert min(hit.start for hit in web.log if hit.start > back_at) < back_at + 80


@pytest.mark.parametrize("connections", [1, 4])
def test_an_outage_takes_no_last_attempt(simulate, connections):
    settings = {"retry.max_attempts": 1, "politeness.connections": connections}
    sim, web = interrupted(simulate, star("a.test", 40), NO_REPLY, settings)
    sim.run(80)
    web.fault = None
    assert sim.finish().counts.reasons == {"FETCHED/ok": 41}
    assert {record.attempts for record in sim.records().values()} == {1}


def test_a_web_server_that_outlives_its_application_is_found_out(simulate):
    sim, web = interrupted(simulate, star("a.test", 40), Reply(502))
    web.spared = [f"{A}robots.txt"]
    sim.run(600)
    web.fault = None
    assert sim.finish().counts.reasons == {"FETCHED/ok": 41}


@pytest.mark.parametrize("spared", [[], [f"{A}robots.txt"]], ids=["everything", "pages"])
@pytest.mark.parametrize("notice", ["/maintenance.html", "/Error.aspx?from=/", "/50x.html"])
def test_a_redirect_to_a_notice_of_maintenance_is_an_outage(simulate, spared, notice):
    sim, web = interrupted(simulate, star("a.test", 40), Reply(302, headers={"location": notice}))
    web.spared = spared
    sim.run(300)
    web.fault = None
    assert sim.finish().counts.reasons == {"FETCHED/ok": 41}


@pytest.mark.parametrize("site", [star("a.test", 40), CHAIN], ids=["star", "chain"])
@pytest.mark.parametrize("spared", [[], [f"{A}robots.txt"]], ids=["everything", "pages"])
@pytest.mark.parametrize("connections", [1, 4])
def test_a_ban_is_an_outage(simulate, site, spared, connections):
    sim, web = interrupted(simulate, site, Reply(403), {"politeness.connections": connections})
    web.spared = spared
    sim.run(300)
    web.fault = None
    assert sim.finish().counts.reasons == {"FETCHED/ok": 41}
    assert len(web.log) < 60


def test_a_ban_whose_page_has_a_script_is_an_outage(simulate):
    sim, web = interrupted(simulate, star("a.test", 40), Reply(403, "<script src=/site.js></script><h1>Slow down</h1>"))
    sim.run(300)
    web.fault = None
    assert sim.finish().counts.reasons == {"FETCHED/ok": 41}


def test_a_retry_while_the_ban_lasts_loses_nothing(simulate):
    sim, web = interrupted(simulate, star("a.test", 40), Reply(403))
    given_up = sim.finish().counts.reasons
    assert given_up.keys() == {"FETCHED/ok", "ERROR/host_unreachable"}
    sim.control.retry("job")
    assert sim.finish().counts.reasons == given_up
    web.fault = None
    sim.control.retry("job")
    assert sim.finish().counts.reasons == {"FETCHED/ok": 41}


def test_a_ban_that_names_its_end_is_waited_out(simulate):
    sim, web = interrupted(simulate, star("a.test", 40), Reply(403, headers={"retry-after": "200"}))
    sim.run(100)
    web.fault = None
    assert sim.finish().counts.reasons == {"FETCHED/ok": 41}


def test_a_closed_part_of_a_site_is_no_ban(simulate):
    sim = simulate(web := FakeWeb(star("a.test", 40), {f"{A}{number}": Reply(403) for number in range(40)}))
    assert sim.crawl(A).counts.reasons == {"FETCHED/ok": 1, "ERROR/http_client_error": 40}
    assert len(web.hits(A)) == 1 + 6


def test_a_challenge_on_every_page_is_named_without_a_wait(simulate):
    sim, _ = interrupted(simulate, star("a.test", 40), Reply(403, "<script>_cf_chl_opt={}</script>"))
    assert sim.finish().counts.reasons.keys() == {"FETCHED/ok", "ERROR/bot_challenge"}


def test_a_page_about_maintenance_is_no_outage(simulate):
    moved = Reply(302, headers={"location": "/maintenance"})
    sim = simulate(FakeWeb({A: page("repairs"), f"{A}repairs": moved, f"{A}maintenance": page()}))
    sim.submit(A)
    assert sim.finish().counts.reasons == {"FETCHED/ok": 2, "REDIRECTION/redirect": 1}


@pytest.mark.parametrize("mode", ["host", "domain"])
def test_other_hosts_go_on_meanwhile(simulate, mode):
    sim, web = interrupted(simulate, star("a.test", 40), NO_REPLY, {"politeness.queue_mode": mode})
    web.update(star("other.a.test", 20))
    sim.add_seeds("job", "http://other.a.test/")
    sim.run(60)
    assert len(web.pages("http://other.a.test/")) == 21
    waiting = next(record for record in sim.records().values() if record.waiting_for == "host_unreachable")
    assert "come back" in sim.explain(waiting.url).text


@pytest.mark.parametrize("fault", [NO_REPLY, Reply(502)])
def test_bad_urls_on_a_healthy_site_use_up_their_attempts_and_no_more(simulate, fault):
    bad = [f"{A}{number}" for number in range(20)]
    sim = simulate(web := FakeWeb(star("a.test", 30), dict.fromkeys(bad, fault)))
    report = sim.crawl(A)
    assert (report.counts.statuses, {len(web.hits(url)) for url in bad}) == ({"FETCHED": 11, "ERROR": 20}, {3})
    assert len(web.log) < 1 + 11 + 60 + 10
    assert report.elapsed < 120


def test_a_url_that_brings_its_server_down_is_given_up(simulate):
    def crash(_):
        web.fault = NO_REPLY
        sim.after(30, lambda: setattr(web, "fault", None))
        return NO_REPLY

    sim = simulate(web := Unreliable(star("a.test", 5), {f"{A}2": crash}))
    assert sim.crawl(A).counts.statuses == {"FETCHED": 5, "ERROR": 1}


@pytest.mark.parametrize(("settings", "limit"), [({}, 900), ({"retry.max_outage": "2m"}, 120)])
def test_it_is_waited_for_the_stated_time_and_a_retry_completes_the_job(simulate, settings, limit):
    sim, web = interrupted(simulate, star("a.test", 40) | {f"{A}0": Reply(404)}, NO_REPLY, settings)
    report = sim.finish()
    assert limit < report.elapsed < limit + 120
    assert report.counts.reasons == {"FETCHED/ok": 8, "ERROR/http_client_error": 1, "ERROR/host_unreachable": 32}
    web.fault, before = None, len(web.pages())
    sim.control.retry("job")
    assert sim.finish().counts.reasons == {"FETCHED/ok": 40, "ERROR/http_client_error": 1}
    assert len(web.pages()) == before + 32


def test_a_retry_takes_up_a_page_whose_reply_was_not_http(simulate):
    pages = star("a.test", 3)
    sim = simulate(web := FakeWeb(pages | {f"{A}1": Reply(None, failure=Reason.PROTOCOL_ERROR)}))
    assert sim.crawl(A).counts.reasons == {"FETCHED/ok": 3, "ERROR/protocol_error": 1}
    web.update(pages)
    sim.control.retry("job")
    assert sim.finish().counts.reasons == {"FETCHED/ok": 4}


def test_a_new_fetcher_waits_for_a_site_that_answered_the_old_one(simulate):
    sim = simulate(web := Unreliable(star("a.test", 0), {f"{A}later": page()}))
    sim.submit(A, standing=True)
    sim.wait_for("IDLE")
    sim._end(sim.fetcher)
    sim.logs[Topic.URLS, sim.partition_of("a.test")].clear()
    sim._start_fetcher()
    web.fault = NO_REPLY
    sim.add_seeds("job", f"{A}later")
    sim.run(300)
    web.fault = None
    sim.run(100)
    assert sim.report().counts.reasons == {"FETCHED/ok": 2}


@pytest.mark.parametrize(("ignore_robots", "requests"), [(False, 3), (True, 6)])
def test_a_site_that_never_answered_is_not_waited_for_but_can_be_retried(simulate, ignore_robots, requests):
    sim = simulate(web := FakeWeb({"a.test": NO_REPLY}))
    report = sim.crawl(*(f"{A}{number}" for number in range(30)), ignore_robots=ignore_robots)
    assert (report.counts.statuses, len(web.log), report.elapsed < 120) == ({"ERROR": 30}, requests, True)
    web["a.test"] = page()
    sim.control.retry("job")
    assert sim.finish().counts.statuses == {"FETCHED": 30}


def test_an_outage_takes_nothing_off_a_recrawl_schedule(simulate):
    sim, web = interrupted(simulate, star("a.test", 40), NO_REPLY, recrawl=True)
    sim.wait_for("IDLE")
    web.fault = None
    sim.run(9000)
    assert sim.report().counts.statuses == {"FETCHED": 41}


def test_a_retry_keeps_within_max_pages(simulate):
    sim = simulate(web := FakeWeb(star("a.test", 9), {f"{A}0": NO_REPLY}))
    assert sim.crawl(A, max_pages=4).counts.statuses["FETCHED"] == 4
    web[f"{A}0"] = page()
    sim.control.retry("job")
    assert sim.finish().counts.statuses["FETCHED"] == 4


def test_a_stopped_job_is_not_retried(simulate):
    sim = simulate(FakeWeb({"a.test": NO_REPLY}))
    sim.control.stop(sim.submit(A))
    with pytest.raises(ConflictError, match="stopped"):
        sim.control.retry("job")


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_a_shortage_on_this_machine_costs_no_attempt(simulate, monkeypatch, ignore_robots):
    sim = simulate(FakeWeb(star("b.test", 3)), {"retry.max_attempts": 1})
    sim.submit(B, ignore_robots=ignore_robots)
    with monkeypatch.context() as machine:
        machine.setattr(
            sim.transports, "_download", lambda _: Download(error=FetchError(Reason.NO_RESOURCES, "no ports"))
        )
        sim.run(100)
        assert sim.dispatcher.throttle.limits(sim.now) == (1, 0)
    assert sim.finish().counts.reasons == {"FETCHED/ok": 4}
    assert {record.attempts for record in sim.records().values()} == {1}
