"""The order of URLs, fair turns, and what stays bounded."""

from collections import deque

import pytest

from hostwise_core import catalog
from hostwise_core.store import Table
from hostwise_core.topics import Topic
from hostwise_frontier.priority import rank_of
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.lineage import Route
from support.fake_web import FakeWeb, Reply, page, star

A, B = "http://a.test/", "http://b.test/"


def test_nearer_pages_go_first(simulate):
    def branch(hit):
        depth = hit.url.count("/")
        return page(*(f"{name}{depth}/" for name in ("left", "middle", "right") if depth < 6))

    web = FakeWeb({"a.test": branch})
    simulate(web).crawl(A)
    depths = [url.count("/") for url in web.pages()]
    assert (len(depths), depths) == (40, sorted(depths))


def test_a_page_that_is_found_again_moves_up(simulate):
    web = FakeWeb(star("a.test", 20), {f"{A}{number}": page("/19") for number in range(3)})
    simulate(web).crawl(A)
    assert web.pages().index(f"{A}19") < 10


def test_no_number_of_bumps_overtakes_a_nearer_page():
    def rank(hops, bumps):
        return rank_of(UrlRecord(job="job", url=A, routes=(Route(seed=A, hops=hops),), bumps=bumps))

    assert rank(1, 0) < rank(2, 1000) < rank(2, 0)


def test_embeds_follow_their_page(simulate):
    web = FakeWeb(star("a.test", 20), {f"{A}3": page(embeds=["/3.png"])})
    simulate(web).crawl(A)
    assert web.pages().index(f"{A}3.png") - web.pages().index(f"{A}3") <= 2


def test_jobs_take_turns_on_one_host(simulate):
    sim = simulate(web := FakeWeb(star("a.test", 200)))
    sim.submit(A, id="first")
    sim.run(10)
    sim.submit(A, id="second")
    sim.run(40)
    assert [hit.job for hit in web.log[-20:]].count("second") == 10


def test_a_slow_host_stalls_no_other(simulate):
    sim = simulate(
        web := FakeWeb(star("a.test", 300), star("b.test", 20)), {"frontier.max_in_flight": 10}, partitions=1
    )
    web.update({f"{A}{number}": page(takes=25) for number in range(300)})
    sim.submit(A, B)
    sim.run(30)
    assert len(web.pages(B)) == 21


@pytest.mark.parametrize("credit", [2, 16])
def test_a_huge_job_that_holds_all_the_credit_stalls_no_other(simulate, credit):
    hosts = [f"h{number}.test" for number in range(60)]
    web = FakeWeb(dict.fromkeys(hosts, page(takes=100)), star("b.test", 5))
    sim = simulate(web, {"frontier.max_in_flight": credit}, partitions=1)
    sim.submit(*(f"http://{host}/" for host in hosts), id="huge")
    sim.run(5)
    assert sim.frontiers[0].service.in_flight == credit
    assert sim.crawl(B).elapsed < 20


def held_by(thing, seen):
    """Counts the entries of all containers in a service, leaving out its store and its neighbours."""
    if id(thing) in seen or isinstance(thing, Table):
        return 0
    seen.add(id(thing))
    if isinstance(thing, dict | set | list | deque):
        return sum(1 + held_by(each, seen) for each in (thing.values() if isinstance(thing, dict) else thing))
    if type(thing).__module__.startswith(("hostwise_", "hostwise_core.catalog")) and not hasattr(thing, "model_dump"):
        return sum(held_by(each, seen) for each in getattr(thing, "__dict__", {}).values())
    return 0


@pytest.mark.parametrize("defaults", [{}, {"max_pages": 1}])
def test_memory_does_not_follow_the_number_of_hosts_and_seeds(simulate, monkeypatch, defaults):
    monkeypatch.setattr(catalog, "_ENDED_SEEDS_KEPT", 10)
    settings = {"robots.cache_size": 10, "frontier.max_in_flight": 12, "defaults": defaults}
    sim, held = simulate(FakeWeb(), settings), []
    for batch in (range(20), range(20, 70)):
        sim.web.update({f"h{number}.test": page("/next") for number in batch})
        sim.add_seeds(None, *(f"http://h{number}.test/" for number in batch))
        sim.wait_for("IDLE", "default")
        sim.run(3600)
        services = [sim.control, sim.dispatcher, *(replica.service for replica in (*sim.statuses, *sim.frontiers))]
        held.append(held_by(services, set()))
    assert held[1] <= held[0] + 10


def test_recrawls_go_on_for_seeds_whose_endings_are_forgotten(simulate, monkeypatch):
    monkeypatch.setattr(catalog, "_ENDED_SEEDS_KEPT", 1)
    sim = simulate(web := FakeWeb(star("a.test", 0), star("b.test", 0)), {"schedule.fetched": 100})
    sim.submit(A, B, recrawl=True)
    sim.run(290)
    assert sorted(web.pages()) == [A, A, A, B, B, B]


def test_idle_jobs_cost_no_scans_and_no_messages(simulate, monkeypatch):
    sim = simulate(FakeWeb({"a.test": page()}), {"politeness.delay": 0})
    for number in range(10):
        sim.submit(A, id=f"job{number}", recrawl=number % 2 == 0)
    sim.run(100)
    scans, sent = [], sum(map(len, sim.logs.values()))
    monkeypatch.setattr(Table, "scan", lambda *arguments: scans.append(arguments) or iter(()))
    sim.run(100)
    assert (scans, sum(map(len, sim.logs.values()))) == ([], sent)


def test_going_in_and_out_of_idle_starts_no_review(simulate):
    sim = simulate(FakeWeb({"a.test": page()}))
    sim.add_seeds(None, A)
    sim.wait_for("IDLE", "default")
    sim.fetcher.catalog.listeners.append((told := []).append)
    sim.add_seeds(None, B)
    sim.wait_for("IDLE", "default")
    assert (len(sim.logs[Topic.JOBS, 0]), told) == (4, [])


@pytest.mark.parametrize(
    ("hosts", "settings"),
    [(1, {}), (30, {"fetcher.concurrency": 4}), (30, {"frontier.max_in_flight": 20})],
    ids=["one host", "a busy fetcher", "a busy frontier"],
)
def test_priority_shares_out_what_is_scarce(simulate, hosts, settings):
    names = {job: [f"{job if hosts > 1 else 'a'}{number}.test" for number in range(hosts)] for job in ("low", "high")}
    web = FakeWeb(*(star(host, 200 if hosts == 1 else 12, takes=2) for each in names.values() for host in each))
    sim = simulate(web, settings, partitions=1)
    for job, priority in (("low", 1), ("high", 4)):
        sim.submit(*(f"http://{host}/" for host in names[job]), id=job, priority=priority, ignore_robots=True)
    sim.run(until=lambda: len(web.log) >= 150)
    assert 14 <= [hit.job for hit in web.log[50:150]].count("low") <= 28


def test_a_broad_crawl_stays_with_a_host_while_it_has_its_robots_txt(simulate):
    hosts = [f"h{number}.test" for number in range(90)]
    web = FakeWeb(*(star(host, 4, takes=2) for host in hosts), dict.fromkeys(hosts, Reply(404, takes=2)))
    settings = {"fetcher.concurrency": 1, "frontier.max_in_flight": 45, "robots.cache_size": 10}
    simulate(web, settings, partitions=1).crawl(*(f"http://{host}/" for host in hosts))
    assert sum(hit.is_robots for hit in web.log[:30]) < 10
    assert sum(hit.is_robots for hit in web.log) == len(hosts)


def test_endless_hosts_do_not_keep_others_from_starting(simulate):
    def endless(hit):
        return page(f"{hit.start}a", f"{hit.start}b", text=f"<p>{hit.start} {hit.url}", takes=2)

    hosts = [f"h{number}.test" for number in range(12)]
    web = FakeWeb(dict.fromkeys(hosts, endless))
    sim = simulate(web, {"fetcher.concurrency": 1, "frontier.max_in_flight": 6}, partitions=1)
    sim.submit(*(f"http://{host}/" for host in hosts))
    sim.run(600)
    assert {hit.host for hit in web.log if not hit.is_robots} == set(hosts)
