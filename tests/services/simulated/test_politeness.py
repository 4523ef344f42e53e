"""Random hosts, settings and failures, judged only by the web's own log."""

import random
from collections import defaultdict
from dataclasses import dataclass

import pytest

from hostwise_fetcher.politeness.host_queue import HostQueue, Limits, Spacing
from support.fake_web import NO_REPLY, FakeWeb, Reply, page, star

SLACK = 1e-5  # the precision of a float that holds the time of day


@dataclass
class Host:
    delay: float
    min_gap: float
    connections: int
    named: bool
    crawl_delay: float | None


def random_world(rng):
    default = {"delay": rng.choice((0, 0.3, 2)), "min_gap": rng.choice((0, 0, 0.4)), "connections": rng.choice((1, 3))}
    hosts, overrides, web = {}, {}, FakeWeb()

    def unreliable(good):
        bad = (
            NO_REPLY,
            Reply(500),
            Reply(503),
            Reply(429),
            Reply(429, headers={"retry-after": rng.choice(("1", "7"))}),
        )
        return lambda _: rng.choice(bad) if rng.random() < 0.12 else good

    for name in (f"h{number}.test" for number in range(rng.randint(2, 5))):
        own = {"delay": rng.choice((0, 1, 4)), "min_gap": rng.choice((0, 1)), "connections": rng.choice((1, 2, 4))}
        if named := rng.random() < 0.4:
            overrides[name] = own
        crawl_delay = rng.choice((None, None, None, 0.5, 3))
        hosts[name] = Host(**(own if named else default), named=named, crawl_delay=crawl_delay)
        urls = [f"http://{name}/{number}" for number in range(rng.randint(4, 9))]
        web[f"http://{name}/"] = page(*urls)
        web.update({url: unreliable(page(takes=rng.choice((0.01, 0.2, 3)))) for url in urls})
        if crawl_delay:
            web[f"http://{name}/robots.txt"] = Reply(body=f"User-agent: *\nCrawl-delay: {crawl_delay}\n")
    settings = {f"politeness.{key}": value for key, value in default.items()}
    settings |= {"politeness.overrides": overrides, "politeness.delay_is_floor": rng.random() < 0.3}
    return hosts, web, settings | {"fetcher.concurrency": rng.choice((1, 3, 256)), "retry.delay": 2}


def delay_after(hit, host, job_delay, is_floor):
    delay = host.delay if job_delay is None else max(job_delay, host.delay if host.named else 0)
    if host.crawl_delay is None:
        return delay
    return max(delay, host.crawl_delay) if is_floor or host.named or job_delay is not None else host.crawl_delay


def check_host(hits, host, job_delays, is_floor):
    for number, hit in enumerate(hits):
        earlier, now = hits[:number], hit.start + SLACK
        in_use = [each for each in earlier if now < each.end + delay_after(each, host, job_delays[each.job], is_floor)]
        assert len(in_use) < (1 if host.crawl_delay else host.connections), hit
        assert not earlier or now - earlier[-1].start >= host.min_gap, hit
        for each in earlier:
            assert not each.end + SLACK < hit.start < each.end + float(each.reply.headers.get("retry-after", 0)) - SLACK


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(n, marks=pytest.mark.slow) for n in range(8, 25))])
def test_no_request_is_early_and_no_host_starves(simulate, seed):
    rng = random.Random(seed)
    hosts, web, settings = random_world(rng)
    sim = simulate(web, settings, seed=seed)
    job_delays = {f"job{number}": rng.choice((None, None, 0.1, 5)) for number in range(rng.randint(1, 3))}
    for job, delay in job_delays.items():
        sim.submit(*(f"http://{name}/" for name in hosts), id=job, **({"delay": delay} if delay else {}))
        sim.run(rng.uniform(0, 3))
    for job in job_delays:
        sim.finish(job)
        assert {hit.url for hit in web.log if hit.job == job} >= set(web)
    by_host = defaultdict(list)
    for hit in web.log:
        by_host[hit.host].append(hit)
        assert sum(each.start <= hit.start < each.end for each in web.log) <= settings["fetcher.concurrency"]
    for name, hits in by_host.items():
        check_host(hits, hosts[name], job_delays, settings["politeness.delay_is_floor"])


def test_a_host_is_not_kept_waiting_past_its_delay(simulate):
    web = FakeWeb(star("a.test", 20))
    simulate(web, {"politeness.delay": 1}, lag=0.005).crawl("http://a.test/")
    assert web.log[-1].start - web.log[0].start == pytest.approx(21 * 1.01, abs=0.1)


def test_an_idle_queue_is_kept_until_its_delay_has_passed(simulate):
    web = FakeWeb({"a.test": page()})
    sim = simulate(web, {"politeness.delay": 500, "robots.obey_file": False})
    sim.crawl("http://a.test/")
    sim.run(400)
    sim.crawl("http://a.test/", id="second")
    assert web.gaps("http://a.test/") == [pytest.approx(500)]
    sim.run(700)
    assert not sim.dispatcher.scheduler.queues


def test_domain_mode_gives_subdomains_one_clock(simulate):
    web = FakeWeb(star("a.example.com", 3), star("b.example.com", 3))
    simulate(web, {"politeness.queue_mode": "domain"}).crawl("http://a.example.com/", "http://b.example.com/")
    assert len(web.log) == 10
    check_host(web.log, Host(1, 0, 1, False, None), {"job": None}, False)


@pytest.mark.parametrize(
    ("limits", "last_known_delay", "wait"), [(Limits(2), 0, 2), (Limits(2), 9, 9), (Limits(0, 3, 4), 0, 3)]
)
def test_a_queue_that_is_taken_over_waits_first(limits, last_known_delay, wait):
    queue = HostQueue("a.test", limits, inherited_at=100)
    queue.inherited_delay = last_known_delay
    assert queue.ready_at(Spacing(limits.delay)) == 100 + wait


def test_a_request_that_goes_alone_waits_for_every_connection_to_rest():
    queue = HostQueue("a.test", Limits(0, connections=2))
    for end, delay in ((1, 10), (2, 0)):
        queue.start(0, Spacing(delay))
        queue.finish(end, Spacing(delay))
    assert queue.ready_at(Spacing(1, exclusive=True)) == 11


@pytest.mark.parametrize("limit", ["fetcher.max_waiting", "fetcher.max_waiting_per_queue"])
def test_a_full_buffer_sends_urls_back_and_loses_none(simulate, limit):
    web = FakeWeb(star("a.test", 12))
    sim = simulate(web, {limit: 3, "politeness.delay": 0.2})
    jobs, held = [sim.submit("http://a.test/", id=name) for name in "abc"], []

    def finished():
        held.append(sum(queue.size for queue in sim.dispatcher.scheduler.queues.values()))
        return len(sim.finished) == len(jobs)

    sim.run(until=finished)
    assert max(held) == 3
    assert sorted(web.pages()) == sorted(3 * list(web))
