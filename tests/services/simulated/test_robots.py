import pytest

from hostwise_fetcher.robots.rules import RobotsRules
from support.fake_web import NO_REPLY, FakeWeb, Reply, in_turn, page, redirect, star

HOME, ROBOTS = "http://a.test/", "http://a.test/robots.txt"
DENY_ALL = Reply(body="User-agent: *\nDisallow: /\n")


def site(robots, leaves=2):
    return FakeWeb(star("a.test", leaves), {ROBOTS: robots})


def ending(sim, url=HOME, job="job"):
    record = sim.records(job)[url]
    return record.status, record.reason


@pytest.mark.parametrize("status", [400, 401, 403, 404, 410])
def test_a_client_error_allows_all(simulate, status):
    web = site(Reply(status, DENY_ALL.body))
    simulate(web).crawl(HOME)
    assert (len(web.hits(ROBOTS)), len(web.pages())) == (1, 3)


@pytest.mark.parametrize("failure", [Reply(500), Reply(503), Reply(429), NO_REPLY])
class TestAFailure:
    def test_is_never_permission(self, simulate, failure):
        sim = simulate(web := site(failure))
        sim.crawl(HOME)
        assert (web.pages(), ending(sim)) == ([], ("ERROR", "robots_unreachable"))
        assert web.gaps(ROBOTS) == pytest.approx([5.5, 5.5], abs=0.5)

    def test_is_retried(self, simulate, failure):
        sim = simulate(web := site(in_turn(failure, failure, Reply(404))))
        sim.crawl(HOME)
        assert (len(web.pages()), sim.records()[HOME].attempts, sim.records()[HOME].message) == (3, 1, None)


def test_a_recrawl_job_asks_again_each_hour_and_never_gives_up(simulate):
    web = site(in_turn(*5 * [Reply(503)], Reply(404)))
    simulation = simulate(web)
    simulation.submit(HOME, recrawl=True)
    simulation.wait_for("IDLE")
    assert len(web.pages()) == 3
    assert all(3600 <= gap < 4300 for gap in web.gaps(ROBOTS))


@pytest.mark.parametrize(("redirects", "reason"), [(5, "robots_denied"), (6, "ok")])
def test_five_redirects_are_followed(simulate, redirects, reason):
    chain = [ROBOTS, *(f"http://b.test/{number}/robots.txt" for number in range(redirects))]
    web = FakeWeb({HOME: page(), chain[-1]: DENY_ALL}, dict(zip(chain, map(redirect, chain[1:]), strict=False)))
    sim = simulate(web)
    sim.crawl(HOME)
    assert (ending(sim)[1], sum(hit.is_robots for hit in web.log)) == (reason, 6)


def test_only_the_first_500_kib_count(simulate):
    padding = ("#" * 999 + "\n") * 511
    web = site(Reply(body=f"User-agent: *\n{padding}Disallow: /0\n{'#' * 999}\nDisallow: /1\n"))
    simulate(web).crawl(HOME)
    assert web.pages() == [HOME, f"{HOME}1"]


@pytest.mark.parametrize(("settings", "keys"), [({"robots.obey_file": False}, {}), ({}, {"ignore_robots": True})])
def test_it_can_be_left_unread(simulate, settings, keys):
    simulate(web := site(DENY_ALL), settings).crawl(HOME, **keys)
    assert (web.hits(ROBOTS), len(web.pages())) == ([], 3)


@pytest.mark.parametrize(
    ("reply", "pause", "requests"),
    [(Reply(404), 21_000, 1), (Reply(404), 22_000, 2), (Reply(500), 3500, 3), (Reply(500), 3700, 6)],
)
def test_rules_and_errors_expire(simulate, reply, pause, requests):
    sim = simulate(web := site(reply, 0))
    sim.add_seeds(None, HOME)
    sim.run(pause)
    sim.add_seeds(None, f"{HOME}later")
    sim.wait_for("IDLE", "default")
    assert len(web.hits(ROBOTS)) == requests


@pytest.mark.parametrize(
    ("size", "reply", "again"),
    [
        ("cache_size", Reply(404), True),
        ("error_cache_size", Reply(404), False),
        ("error_cache_size", Reply(500), True),
        ("cache_size", Reply(500), False),
    ],
)
def test_each_cache_has_its_own_size(simulate, size, reply, again):
    web = FakeWeb({f"http://{host}.test/robots.txt": reply for host in "abc"})
    sim = simulate(web, {f"robots.{size}": 2})
    for host in "abc":
        sim.add_seeds(None, f"http://{host}.test/")
        sim.run(100)
    before = len(web.hits(ROBOTS))
    sim.add_seeds(None, f"{HOME}later")
    sim.run(100)
    assert (len(web.hits(ROBOTS)) > before) == again


def test_a_site_in_use_outlives_its_place_in_the_cache(simulate):
    web = FakeWeb(star("a.test", 10), star("b.test", 10))
    simulate(web, {"robots.cache_size": 1}).crawl(HOME, "http://b.test/")
    assert len(web.hits(ROBOTS)) <= 2


def test_a_job_ends_when_more_sites_fail_than_the_cache_holds(simulate):
    hosts = [f"h{number}.test" for number in range(8)]
    sim = simulate(web := FakeWeb(dict.fromkeys(hosts, NO_REPLY)), {"robots.error_cache_size": 1})
    sim.submit(*(f"http://{host}/" for host in hosts))
    sim.run(60)
    assert (sim.report().state, sim.report().counts.reasons) == ("FINISHED", {"ERROR/robots_unreachable": 8})
    assert len(web.log) == 3 * 8


def test_rules_that_lapse_within_the_delay_still_let_pages_through(simulate):
    sim = simulate(web := site(Reply(404)), {"robots.cache_time": 10})
    sim.submit(HOME, delay=60)
    sim.run(600)
    assert len(web.pages()) == 3


@pytest.mark.parametrize(
    ("crawl_delay", "settings", "gap"),
    [
        (0.2, {}, 0.2),
        (0.2, {"delay_is_floor": True}, 1),
        (30, {}, 30),
        (90, {"on_long_crawl_delay": "cap"}, 30),
        (90, {"max_crawl_delay": -1}, 90),
    ],
)
def test_crawl_delay(simulate, crawl_delay, settings, gap):
    web = site(Reply(body=f"User-agent: *\nCrawl-delay: {crawl_delay}\n"))
    simulate(web, {"politeness": settings | {"connections": 4}}, lag=0.001).crawl(HOME)
    assert web.log[-1].start - web.log[-2].end == pytest.approx(gap, abs=1e-3)


def test_a_crawl_delay_that_is_too_long_skips_the_site(simulate):
    sim = simulate(web := site(Reply(body="User-agent: *\nCrawl-delay: 90\n")))
    sim.crawl(HOME)
    assert (web.pages(), ending(sim)) == ([], ("ERROR", "crawl_delay_too_long"))
    assert "90 s" in sim.records()[HOME].message
    assert "30 s" in sim.records()[HOME].message


def test_rules_are_dropped_when_their_bytes_pass_the_limit(simulate):
    large = Reply(body="User-agent: *\n" + "".join(f"Disallow: /private/{number}\n" for number in range(300)))
    web = FakeWeb(*(star(f"h{n}.test", 12) | {f"http://h{n}.test/robots.txt": large} for n in range(12)))
    sim = simulate(web, {"robots.cache_memory": 30_000})
    sim.crawl(*(f"http://h{n}.test/" for n in range(12)))
    assert len(web.pages()) == 12 * 13
    assert len(sim.dispatcher.robots._sites) < 4


def test_evicted_rules_count_while_waiting_requests_hold_them(simulate):
    robots = simulate(FakeWeb(), {"robots.cache_memory": 10_000}).dispatcher.robots
    sites = [robots.site(("job", 0, "", f"http://h{n}.test"), None) for n in range(5)]
    for site in sites[:4]:
        robots.take_rules(site, RobotsRules([("disallow", "/" + "a" * 6000)]), 0)
    robots.count_held(sites)
    assert robots.is_full
    robots.count_held(sites[3:])
    assert not robots.is_full
