"""Brokers and topics that someone else runs."""

import base64
import json
import time

import pytest
from confluent_kafka.admin import ConfigResource, NewPartitions, NewTopic

from devtools.broker import Broker
from devtools.cluster_under_test import ClusterUnderTest
from devtools.crawlers import until
from devtools.web import Web, page
from hostwise_config.settings.cluster import Kafka
from hostwise_config.settings_loading import settings_from
from hostwise_core.topics import Topic
from hostwise_runtime.kafka import topic_configs
from hostwise_runtime.kafka.tokens import token_source
from hostwise_runtime.kafka.topics import create_topics
from hostwise_runtime.topology import TOPICS

pytestmark = pytest.mark.programs

COMPACTED = [topic for topic, spec in TOPICS.items() if spec.compacted]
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
    assert "Created" in ClusterUnderTest(tmp_path, *access(guarded, *way)).run("topics", "create").stderr


def test_a_crawl_over_tls_with_scram(guarded, tmp_path):
    with ClusterUnderTest(tmp_path, *access(guarded, "SASL_SSL", "SCRAM-SHA-512")) as it:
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
    it = ClusterUnderTest(tmp_path, address, settings | wrong | {"kafka.connect_timeout": 12})
    (line,) = it.run("topics", "create", status=1).stderr.splitlines()
    assert cause in line.lower()
    assert "barley" not in line


def test_any_client_property_is_passed_on(guarded, tmp_path):
    properties = {"security.protocol": "SSL", "ssl.ca.location": str(guarded.ca_file), "linger.ms": 1}
    it = ClusterUnderTest(tmp_path, guarded.tls_address, {"kafka.properties": properties})
    it.run("topics", "create")
    it.settings["kafka.properties"] = {"no.such.property": 1}
    assert "no.such.property" in it.run("topics", "create", status=2).stderr


def test_replication_and_retention_are_settings(guarded, tmp_path):
    it = ClusterUnderTest(tmp_path, guarded.address, {"kafka.replication_factor": 3})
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
    it = ClusterUnderTest(tmp_path, guarded.address)
    assert "hostwise topics create" in it.run("run", "parser", status=1).stderr
    make_topics(it, COMPACTED)
    try:
        it.add("all")
        crawl_one_page(it)
        assert '"topic": "seeds"' in it.run("dead-letters").stdout
    finally:
        it.__exit__()


def test_a_state_topic_that_is_not_compacted_is_refused(guarded, tmp_path):
    make_topics(it := ClusterUnderTest(tmp_path, guarded.address), ("jobs", "progress"))
    assert "crawldb has cleanup.policy=delete" in it.run("run", "status", status=2).stderr


def test_the_queue_mode_cannot_change(guarded, tmp_path):
    it = ClusterUnderTest(tmp_path, guarded.address)
    it.run("topics", "create")
    for words in (("topics", "create"), ("run", "fetcher")):
        assert "queue_mode=host" in it.spawn(*words, settings={"politeness.queue_mode": "ip"}).finish(2).said


def grow(it, count, *topics):
    grown = [NewPartitions(it.topic(name), count) for name in topics]
    for future in it.admin.create_partitions(grown, operation_timeout=30).values():
        future.result()
    until(lambda: all(len(it.slots(name)) == count for name in topics), "the broker knows of the new partitions")


def test_added_partitions_do_no_harm(guarded, tmp_path):
    with ClusterUnderTest(tmp_path, guarded.address) as it, Web(lambda _: page("/a"), hosts=8) as web:
        grow(it, 5, *Topic)
        it.produce("seeds", *web.origins[:4], partition=4)
        until(lambda: len(it.documents()) == 8, "a new partition of seeds is read with no restart")
        it.stop("all")
        it.add("all", {"kafka.partitions": 5})
        it.produce("seeds", *web.origins, partition=3)
        until(lambda: len(it.documents()) == 16, "the crawl goes on after a restart")
        assert "the 3 that the topics were made with stays in use" in it.replicas["all"].said
        for topic in ("status", "crawldb", "urls", "fetched", "documents"):
            assert {message.partition() for message in it.read(topic)} <= {0, 1, 2}
    assert sum(request.target == "/a" for request in web.log) == 8


def test_too_few_partitions_are_refused(guarded, tmp_path):
    make_topics(it := ClusterUnderTest(tmp_path, guarded.address, {"kafka.partitions": 4}), COMPACTED)
    assert "has 3 partitions, and kafka.partitions needs 4" in it.run("run", "status", status=2).stderr


def config_of(it, topic):
    (future,) = it.admin.describe_configs([ConfigResource("topic", it.topic(topic))]).values()
    return {name: entry.value for name, entry in future.result().items()}


def test_limits_are_applied_to_topics_that_exist(guarded, tmp_path):
    it = ClusterUnderTest(tmp_path, guarded.address, {"kafka.retention": "2h"})
    it.run("topics", "create")
    del it.settings["kafka.retention"]
    it.settings["kafka.topics"] = {"documents": {"retention": "1h", "max_size": "3GB"}}
    assert "Set retention.bytes=1000000000, retention.ms=3600000" in it.run("topics", "create").stderr
    assert config_of(it, "documents").items() >= {("retention.ms", "3600000"), ("retention.bytes", "1000000000")}
    assert config_of(it, "documents")["segment.bytes"] == str(64 << 20), "only closed segments are deleted"
    assert config_of(it, "urls")["retention.ms"] == "7200000"
    assert "match the settings" in it.run("topics", "create").stderr
    for topic, cause in (("crawldb", "is compacted"), ("fetch", "not 'fetch'")):
        it.settings["kafka.topics"] = {topic: {"max_size": "1GB"}}
        assert cause in it.run("topics", "create", status=2).stderr


def test_the_topics_must_take_the_largest_message(guarded, tmp_path):
    it = ClusterUnderTest(tmp_path, guarded.address)
    it.run("topics", "create")
    it.settings["kafka.max_message_size"] = "5MB"
    assert "max.message.bytes" in it.run("run", "parser", status=2).stderr
    it.run("topics", "create")
    assert config_of(it, "fetched")["max.message.bytes"] == "5100000"


def test_a_refused_tuning_value_does_not_stop_the_set_up(guarded, tmp_path, monkeypatch):
    monkeypatch.setitem(topic_configs._TUNING, Topic.JOBS, {"segment.bytes": 1, "segment.ms": 600_000})
    it = ClusterUnderTest(tmp_path, guarded.address)
    create_topics(settings_from(it.settings))
    assert config_of(it, "jobs").items() >= {("cleanup.policy", "compact"), ("segment.ms", "600000")}


def test_what_has_been_archived_leaves_the_broker(guarded, tmp_path):
    with ClusterUnderTest(tmp_path, guarded.address, {"kafka.keep_fetched": 1}) as it, Web({"/": page()}) as web:
        it.finished(it.submit(*web.origins))
        until(lambda: not it.read("fetched"), "`fetched` is empty")
        it.stop("all")
        it.add("control+status+frontier+fetcher+parser")
        job = it.submit(*web.origins)
        until(lambda: it.counts(job)["statuses"] == {"FETCHED": 1}, "the page is parsed")
        it.add("archiver")
        it.finished(job)
        assert len([record for record in it.records() if record.url == f"{web.origins[0]}/"]) == 4


def test_messages_have_headers(guarded, tmp_path):
    with ClusterUnderTest(tmp_path, guarded.address) as it, Web({"/": page()}) as web:
        it.finished(it.submit(*web.origins, id="tagged"))
        for topic in ("status", "crawldb", "urls", "fetched", "documents", "jobs"):
            messages = [message for message in it.read(topic) if message.value()]
            for message in messages:
                fields, headers = json.loads(message.value().partition(b"\n")[0]), dict(message.headers())
                assert (headers["type"].decode(), headers["v"]) == (fields.get("type", "document"), b"1")
            assert b"tagged" in {dict(message.headers()).get("job") for message in messages}


TOKENS = """
import base64, json, time

def unsigned():
    claims = {"sub": "crawler", "iat": time.time() - 1, "exp": time.time() + 600}
    parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in ({"alg": "none"}, claims))
    return b".".join(parts).decode() + ".", claims["exp"]

def broken():
    raise OSError("the issuer is away")
"""


def test_a_crawl_with_tokens_from_a_callback(guarded, tmp_path, monkeypatch):
    (tmp_path / "tokens.py").write_text(TOKENS)
    monkeypatch.syspath_prepend(tmp_path)  # the topics are created in this process
    address, settings = access(guarded, "SASL_PLAINTEXT", None)
    settings |= {"kafka.sasl_mechanism": "OAUTHBEARER", "kafka.token_provider": "tokens:unsigned"}
    with ClusterUnderTest(tmp_path, address, settings) as it:
        it.client["bootstrap.servers"] = guarded.address
        crawl_one_page(it)
        it.settings |= {"kafka.token_provider": "tokens:broken", "kafka.connect_timeout": 10}
        assert "the issuer is away" in it.run("topics", "create", status=1).stderr.splitlines()[-1]


def test_a_token_for_msk_is_signed_for_the_brokers_region(monkeypatch):
    keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    kafka = Kafka(sasl_mechanism="AWS_MSK_IAM", bootstrap_servers="b-1.crawl.c2.kafka.eu-north-1.amazonaws.com:9098")
    token, expires_at = token_source(kafka)()  # signing makes no request
    assert "tester%2F" in (url := base64.urlsafe_b64decode(token + "==").decode()) and "%2Feu-north-1%2F" in url
    assert 600 < expires_at - time.time() < 1000
