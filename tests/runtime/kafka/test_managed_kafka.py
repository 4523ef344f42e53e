"""Brokers and topics that someone else runs."""

import pytest
from confluent_kafka.admin import ConfigResource, NewPartitions, NewTopic

from devtools.broker import Broker
from devtools.rigs import Rig
from devtools.web import Web, page
from hostwise_core.topics import Topic

pytestmark = pytest.mark.programs

LOGIN = {"kafka.sasl_username": "crawler", "kafka.sasl_password": "sesame"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker"), sasl_users={"crawler": "sesame"}, tls=True) as running:
        yield running


def access(broker, protocol, mechanism):
    address = {"SSL": broker.tls_address, "SASL_PLAINTEXT": broker.sasl_address, "SASL_SSL": broker.sasl_tls_address}
    settings = {"kafka.security_protocol": protocol, "kafka.ca_file": str(broker.ca_file)}
    return address[protocol], settings | (LOGIN | {"kafka.sasl_mechanism": mechanism} if mechanism else {})


def crawl_one_page(it):
    with Web({"/": page()}) as web:
        it.produce("seeds", b"not a URL")
        assert it.finished(it.submit(*web.origins))["counts"]["statuses"] == {"FETCHED": 1}


@pytest.mark.parametrize(
    "way", [("SSL", None), ("SASL_PLAINTEXT", "PLAIN"), ("SASL_PLAINTEXT", "SCRAM-SHA-256")], ids=str
)
def test_each_way_in(guarded, tmp_path, way):
    assert "Created" in Rig(tmp_path, *access(guarded, *way)).run("topics", "create").stderr


def test_a_crawl_over_tls_with_scram(guarded, tmp_path):
    with Rig(tmp_path, *access(guarded, "SASL_SSL", "SCRAM-SHA-512")) as it:
        it.client["bootstrap.servers"] = guarded.address
        crawl_one_page(it)
        assert "sesame" not in it.replicas["all"].said


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [({"kafka.sasl_password": "barley"}, "authentication"), ({"kafka.ca_file": None}, "certificate")],
    ids=["password", "authority"],
)
def test_a_refusal_is_one_line_with_the_cause(guarded, tmp_path, wrong, cause):
    address, settings = access(guarded, "SASL_SSL", "PLAIN")
    it = Rig(tmp_path, address, settings | wrong | {"kafka.connect_timeout": 3})
    (line,) = it.run("topics", "create", status=1).stderr.splitlines()
    assert cause in line.lower()
    assert "barley" not in line


def test_any_client_property_is_passed_on(guarded, tmp_path):
    properties = {"security.protocol": "SSL", "ssl.ca.location": str(guarded.ca_file), "linger.ms": 1}
    it = Rig(tmp_path, guarded.tls_address, {"kafka.properties": properties})
    it.run("topics", "create")
    it.settings["kafka.properties"] = {"no.such.property": 1}
    assert "no.such.property" in it.run("topics", "create", status=2).stderr


def test_replication_and_retention_are_settings(guarded, tmp_path):
    it = Rig(tmp_path, guarded.address, {"kafka.replication_factor": 3})
    assert "replication factor" in it.run("topics", "create", status=1).stderr.lower()
    it.settings |= {"kafka.replication_factor": 1, "kafka.retention": "2h", "kafka.tombstone_retention": "1h"}
    it.run("topics", "create")
    asked = [ConfigResource("topic", it.topic(name)) for name in ("fetched", "crawldb")]
    fetched, crawldb = (future.result() for future in it.admin.describe_configs(asked).values())
    assert fetched["retention.ms"].value == "7200000"
    assert (crawldb["cleanup.policy"].value, crawldb["delete.retention.ms"].value) == ("compact", "3600000")


def make_topics(it, compacted):
    policy = {name: "compact" if name in compacted else "delete" for name in Topic}
    topics = [NewTopic(it.topic(name), 3, config={"cleanup.policy": policy[name]}) for name in Topic]
    for future in it.admin.create_topics(topics, operation_timeout=30).values():
        future.result()


def test_topics_made_by_someone_else(guarded, tmp_path):
    it = Rig(tmp_path, guarded.address)
    assert "hostwise topics create" in it.run("run", "parser", status=1).stderr
    make_topics(it, ("crawldb", "jobs", "progress"))
    try:
        it.add("all")
        crawl_one_page(it)
        assert '"topic": "seeds"' in it.run("dead-letters").stdout
    finally:
        it.__exit__()


def test_a_state_topic_that_is_not_compacted_is_refused(guarded, tmp_path):
    make_topics(it := Rig(tmp_path, guarded.address), ("jobs", "progress"))
    assert "crawldb has cleanup.policy=delete" in it.run("run", "status", status=2).stderr


def test_the_partition_count_and_queue_mode_cannot_change(guarded, tmp_path):
    it = Rig(tmp_path, guarded.address)
    it.run("topics", "create")
    for words in (("topics", "create"), ("run", "fetcher")):
        assert "queue_mode=host" in it.spawn(*words, settings={"politeness.queue_mode": "ip"}).finish(2).said
    grown = [NewPartitions(it.topic(name), 4) for name in ("status", "crawldb", "urls", "fetched", "documents")]
    for future in it.admin.create_partitions(grown, operation_timeout=30).values():
        future.result()
    assert "has 4 partitions" in it.run("run", "status", status=2).stderr
    it.settings["kafka.partitions"] = 4
    assert "kafka.partitions=3" in it.run("run", "status", status=2).stderr
