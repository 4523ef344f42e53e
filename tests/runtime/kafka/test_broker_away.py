"""The broker is missing, silent, or restarted with its disk."""

import json
import os
import signal
import time
from contextlib import closing, contextmanager

import pytest
from confluent_kafka import Producer

from devtools.broker import Broker
from devtools.cluster_under_test import ClusterUnderTest
from devtools.crawlers import SERVICES, Cluster, until
from devtools.growing_sites import GrowingSites
from devtools.ports import reserve_port
from hostwise_config.settings import Settings
from hostwise_config.settings.cluster import Kafka
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.admin import Admin
from hostwise_runtime.kafka.clients import BusError, Clients
from hostwise_runtime.kafka.publisher import Transactions
from hostwise_runtime.kafka.reader import Reader
from hostwise_runtime.kafka.topics import create_topics

pytestmark = pytest.mark.programs


@pytest.fixture(scope="module")
def own_broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@contextmanager
def silent(broker):
    os.kill(broker.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(broker.pid, signal.SIGCONT)


@pytest.mark.parametrize(
    "words", [("topics", "create"), ("dead-letters",), *(("run", each) for each in SERVICES)], ids=" ".join
)
def test_an_unreachable_broker_is_one_clear_line(tmp_path, words):
    address = f"127.0.0.1:{reserve_port()}"
    (line,) = Cluster(tmp_path, address, {"kafka.connect_timeout": 0.3}).run(*words, status=1).stderr.splitlines()
    assert f"cannot reach Kafka at {address}" in (json.loads(line)["message"] if words[0] == "run" else line)


def test_sigterm_ends_a_service_that_still_waits_for_its_first_broker(tmp_path):
    it = ClusterUnderTest(tmp_path, f"127.0.0.1:{reserve_port()}", {"kafka.connect_timeout": 200})
    try:
        it.add("parser")
        until(lambda: it.get("parser", "/healthz"), "it has started")
        it.stop("parser")
    finally:
        it.__exit__()


def test_a_fetcher_that_is_cut_off_stops_before_its_session_can_end(own_broker, tmp_path):
    settings = {"politeness.delay": 0.1, "frontier.lookahead": 60, "kafka.session_timeout": 6}
    with ClusterUnderTest(tmp_path, own_broker.address, settings) as it, GrowingSites(1, ahead=200) as web:
        it.submit(*(f"{web.origins[0]}/seed{number}" for number in range(200)))
        until(lambda: it.metric("all", "fetcher_waiting_requests") > 100, "the fetcher holds ten seconds of work")
        with silent(own_broker):
            cut_at = time.monotonic()
            time.sleep(6)
            # The lease lasts 3 s. A stall can hold up the one request that was on its way by then.
            assert sum(request.start >= cut_at + 4.5 for request in web.log) <= 1
        web.wait_for_progress(3)


def test_a_crawl_rides_out_restarts_of_the_broker(own_broker, tmp_path):
    settings = {"politeness.delay": 0.1, "kafka.session_timeout": 5, "kafka.connect_timeout": 5}
    with ClusterUnderTest(tmp_path, own_broker.address, settings) as it, GrowingSites(4) as web:
        waiting = it.start(*web.seeds)
        web.wait_for_progress()
        own_broker.stop()
        own_broker.start()
        web.wait_for_progress()
        own_broker.kill()
        time.sleep(8)  # with the restart, twice the session and the transaction timeout
        assert it.get("all", "/healthz")
        own_broker.start()
        web.wait_for_progress()
        web.stop_growing()
        waiting.finish()
        lost, too_soon, repeated = web.audit(it)
        assert (lost, too_soon) == (0, 0)
        assert repeated <= 4 * 20


def test_a_commit_gives_up_on_a_coordinator_that_the_client_has_dropped(own_broker):
    """Bootstrapping again drops a broker just as its leaving a larger cluster does."""
    properties = {"metadata.recovery.strategy": "rebootstrap"}
    clients = Clients(
        Kafka(bootstrap_servers=own_broker.address, topic_prefix="dropped", connect_timeout=60, properties=properties),
        "test",
    )
    create_topics(Settings(kafka=clients.settings))

    def commit(transactions, offset):
        transactions.begin()
        transactions.send_bytes(Topic.CRAWLDB, b"key", b"value", 0)
        return transactions.commit({(Topic.STATUS, 0): offset}, reader.group())

    with closing(Reader(clients, "group")) as reader:
        before = Transactions(clients, lambda: False, "writer")
        assert commit(before, 1)
        own_broker.stop()
        own_broker.start()
        with pytest.raises(BusError, match="Kafka failed while committing"):
            commit(before, 2)
        assert commit(Transactions(clients, lambda: False, "writer"), 3)
        assert reader.committed([(Topic.STATUS, 0)])[Topic.STATUS, 0] == 3


def test_the_end_of_a_topic_is_found_after_its_leader_has_changed(own_broker):
    kafka = Kafka(bootstrap_servers=own_broker.address, topic_prefix="moved", connect_timeout=60)
    create_topics(Settings(kafka=kafka))
    admin = Admin(Clients(kafka, "test"))
    assert admin.end_offsets(Topic.FETCHED, [0]) == {0: 0}
    own_broker.kill()
    own_broker.start()
    admin.topic_id(Topic.SEEDS)  # connects again
    assert admin.end_offsets(Topic.FETCHED, [0]) == {0: 0}


def test_a_lone_broker_ends_the_transaction_that_its_crash_left_open(own_broker, tmp_path):
    with ClusterUnderTest(tmp_path, own_broker.address, replicas=()) as it:
        producer = Producer(it.client | {"transactional.id": "left open", "transaction.timeout.ms": 3000})
        producer.init_transactions(30)
        producer.begin_transaction()
        producer.produce(it.topic("crawldb"), b"never committed", b"key", 0)
        assert producer.flush(30) == 0
        own_broker.kill()
        own_broker.start()
        it.produce("crawldb", b"after it", key=b"key", partition=0)
        until(lambda: [each.value() for each in it.read("crawldb")] == [b"after it"], "it can be read past")


def test_sigterm_exits_cleanly_while_the_broker_is_away(own_broker, tmp_path):
    settings = {"politeness.delay": 0.1, "kafka.session_timeout": 6}  # it ends while the service is stopping
    with ClusterUnderTest(tmp_path, own_broker.address, settings) as it, GrowingSites(2) as web:
        it.submit(*web.seeds)
        web.wait_for_progress(3)
        service = it.replicas["all"]
        with silent(own_broker):
            service.terminate()
            service.finish()
    assert not any("exception" in json.loads(line) for line in service.said.splitlines())
