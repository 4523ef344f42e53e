"""The development broker does what the Kafka tests and `make kafka-up` rely on."""

import subprocess

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic

from devtools.broker import Broker, libraries
from devtools.ports import is_free, reserve_port
from devtools.programs import ROOT

pytestmark = pytest.mark.programs


def topics(address, timeout=30, **properties):
    return set(AdminClient({"bootstrap.servers": address, **properties}).list_topics(timeout=timeout).topics)


def test_every_listener_serves_the_same_disk_after_a_crash(tmp_path):
    with Broker(tmp_path, sasl_users={"crawler": "sesame"}, tls=True) as broker:
        admin = AdminClient({"bootstrap.servers": broker.address})
        admin.create_topics([NewTopic("kept", 1)])["kept"].result()
        broker.kill()
        broker.start()

        trust = {"ssl.ca.location": str(broker.ca_file)}
        assert topics(broker.tls_address, **{"security.protocol": "SSL"}, **trust) == {"kept"}
        for mechanism in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"):
            login = {"sasl.mechanism": mechanism, "sasl.username": "crawler", "sasl.password": "sesame"}
            assert topics(broker.sasl_tls_address, **{"security.protocol": "SASL_SSL"}, **login, **trust) == {"kept"}
            login["security.protocol"] = "SASL_PLAINTEXT"
            assert topics(broker.sasl_address, **login) == {"kept"}
        with pytest.raises(KafkaException):
            topics(broker.sasl_address, timeout=1, **login | {"sasl.password": "wrong"})


def test_kafka_up_and_down_can_each_be_repeated():
    libraries()
    port = reserve_port()

    def make(target):
        subprocess.run(["make", target, f"KAFKA_PORT={port}"], cwd=ROOT, check=True)

    try:
        make("kafka-up")
        make("kafka-up")
        assert topics(f"127.0.0.1:{port}") == set()
    finally:
        make("kafka-down")
    assert is_free(port)
    make("kafka-down")
