"""What a partition's next owner is told, and what its last owner may still do."""

import signal
import threading
from contextlib import closing

import pytest
from confluent_kafka import Consumer

from devtools.crawlers import until
from devtools.growing_sites import CLOCK_SLACK, GrowingSites, gaps
from devtools.web import Reply, Web, page
from hostwise_runtime.kafka import unfinished

ONE_PARTITION = {"kafka.partitions": 1}
SHORT_SESSION = {"kafka.session_timeout": 3}  # only for the replica that is meant to lose it


def all_but(service):
    return "+".join(
        each for each in ("control", "status", "frontier", "fetcher", "parser", "archiver") if each != service
    )


def unfinished_requests(it):
    """As the fetcher's last commit has them."""
    with closing(Consumer(it.client | {"group.id": it.topic("fetcher")})) as consumer:
        (slot,) = consumer.committed(it.slots("urls"), 30)
    return unfinished.unpack(slot.metadata or "")


@pytest.mark.parametrize(("leave", "seconds"), [("stop", 3), ("kill", 6)])
def test_a_crawl_delay_and_a_retry_after_outlive_their_fetcher(start_cluster, leave, seconds):
    it = start_cluster(all_but("fetcher"), settings=ONE_PARTITION)
    it.add("fetcher", SHORT_SESSION if leave == "kill" else None)
    it.wait_until_ready()
    it.add("fetcher-2")
    it.wait_until_ready()

    def respond(request):
        if request.address == web.addresses[0]:
            return Reply(f"User-agent: *\nCrawl-delay: {seconds}", type="text/plain")
        return Reply(status=429, headers={"Retry-After": str(seconds + 3)}) if request.target != "/robots.txt" else None

    def requests_to(host):
        return [each for each in web.log if each.address == web.addresses[host]]

    with Web(respond, hosts=2) as web:
        job = it.submit(*(f"{origin}/{name}" for origin in web.origins for name in "ab"))
        until(lambda: it.counts(job)["statuses"].get("FETCH_ERROR") and web.targets(0), "the replies are on record")
        until(lambda: not it.uncommitted("fetcher", "urls"), "the fetcher has committed")
        getattr(it, leave)(first := web.log[0].headers["User-Agent"])
        until(lambda: len(web.targets(0)) >= 2 and len(web.targets(1)) >= 3, "both hosts are asked again")
        until(lambda: requests_to(1)[-1].headers["User-Agent"] != first, "the other fetcher asks the busy host")
    slow, busy = requests_to(0), requests_to(1)
    assert min(gaps(slow)) >= seconds - CLOCK_SLACK
    assert gaps(busy)[1] >= seconds + 3 - CLOCK_SLACK


def test_a_killed_fetchers_successor_makes_just_the_unfinished_requests(start_cluster):
    it = start_cluster(all_but("fetcher"), settings=ONE_PARTITION | {"http.timeout": 200})
    it.add("fetcher", SHORT_SESSION)
    killed = threading.Event()
    site = {"/held": lambda _: killed.wait(200) and page(), "/": page(*"abcde")} | {
        f"/{each}": page() for each in "abcde"
    }
    with Web(site, hosts=2) as web:
        held = it.submit(f"{web.origins[0]}/held")
        until(lambda: "/held" in web.targets(0), "one request is under way")
        it.finished(it.submit(f"{web.origins[1]}/"))
        until(lambda: not it.uncommitted("fetcher", "urls"), "the later requests are committed")
        until(lambda: len(unfinished_requests(it)) <= 1, "so are their answers")
        it.kill("fetcher")
        it.add("fetcher-2")
        killed.set()
        it.finished(held)
    made = [(each.address, each.target) for each in web.log if each.headers["User-Agent"] == "fetcher-2"]
    assert [each for each in made if each != (web.addresses[0], "/robots.txt")] == [(web.addresses[0], "/held")]
    assert set(web.targets(1)) == {"/", "/a", "/b", "/c", "/d", "/e", "/robots.txt"}


def test_a_status_that_wakes_in_mid_write_changes_nothing(start_cluster):
    it = start_cluster(all_but("status"), settings=ONE_PARTITION)
    sleeper = it.add(
        "status", SHORT_SESSION, failpoint="freeze_before hostwise_runtime.kafka.publisher:Transactions.send_bytes"
    )
    with Web({"/": page()}) as web:
        job = it.submit(url := f"{web.origins[0]}/")
        until(lambda: "freezing" in sleeper.said, "it is about to write that the seed is new")
        it.add("status-2")
        it.finished(job)
        sleeper.signal_group(signal.SIGCONT)
        until(lambda: "gives up the partitions" in sleeper.said, "it has written, and learnt of its loss")
        assert it.urls()[url]["status"] == "FETCHED"
        assert it.counts(job)["statuses"] == {"FETCHED": 1}
        it.stop("status")
    assert web.targets() == ["/robots.txt", "/"]


def test_an_archiver_killed_while_closing_files_loses_nothing(start_cluster):
    it = start_cluster(all_but("archiver"), settings=ONE_PARTITION)
    doomed = it.add("archiver", SHORT_SESSION, failpoint="freeze_before pathlib:Path.replace")
    with GrowingSites(1) as web:
        job = it.submit(*web.seeds)
        web.wait_for_progress(3)
        web.stop_growing()
        until(lambda: "freezing" in doomed.said, "it is about to give a file its final name")
        assert it.state(job) == "DRAINING"
        it.crash("archiver")
        it.finished(job)
    assert web.audit(it) == (0, 0, 0)
    assert not list(it.out.rglob("*.open"))


@pytest.mark.parametrize("mode", ["domain", "ip"])
def test_hosts_that_share_a_queue_share_it_across_fetchers(start_cluster, mode):
    with Web(lambda request: page(*"abc"), hosts=4) as web:
        sites = {address: [f"{sub}.site{n}.test" for sub in "abcd"] for n, address in enumerate(web.addresses)}
        if mode == "ip":
            sites = {address: [name.replace(".site", "-site") for name in names] for address, names in sites.items()}
        addresses = {name: address for address, names in sites.items() for name in names}
        settings = {"politeness.queue_mode": mode, "politeness.delay": 0.1, "dns.hosts": {"*": None} | addresses}
        it = start_cluster("all", "fetcher-2", settings=settings | {"kafka.partitions": 4})
        it.wait_until_shared("fetcher")
        it.finished(it.submit(*(f"http://{name}:{web.port}/" for name in addresses)))
    assert {request.headers["User-Agent"] for request in web.log} == {"all", "fetcher-2"}
    for address in web.addresses:
        requests = [request for request in web.log if request.address == address]
        assert len(requests) == 4 * 5
        assert min(gaps(requests)) >= 0.1 - CLOCK_SLACK


def test_a_control_that_wakes_in_mid_write_stands_by(start_cluster):
    it = start_cluster(all_but("control"), settings=ONE_PARTITION)
    sleeper = it.add(
        "control", SHORT_SESSION, failpoint="freeze_before hostwise_runtime.kafka.publisher:Transactions.commit"
    )
    until(lambda: "freezing" in sleeper.said, "it is about to commit that it leads")
    successor = it.add("control-2")
    until(lambda: "control leads" in successor.said, "the other takes over")
    job = it.api("jobs", {"job": {"id": "standing"}, "standing": True}, via="control-2")["id"]
    sleeper.signal_group(signal.SIGCONT)
    until(lambda: "gives up the partitions" in sleeper.said, "it learns of its loss")
    assert [each["id"] for each in it.api("jobs", via="control")] == [job]
    it.stop("control")
