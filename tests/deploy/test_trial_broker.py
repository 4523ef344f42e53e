"""The lone brokers' own commands and properties, run on the development broker's jars."""

import os
import signal
import subprocess
from contextlib import closing, contextmanager

import pytest
import yaml
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from devtools.broker import libraries
from devtools.kubernetes import pod_specs, render
from devtools.ports import reserve_port
from devtools.programs import ROOT, require

pytestmark = pytest.mark.programs


def in_the_chart():
    objects = render()
    (container,) = pod_specs(objects)["kafka"]["containers"]
    return container["image"], container["command"] + container["args"], objects["ConfigMap/hostwise-kafka"]["data"]


def in_compose():
    folder = ROOT / "deploy/compose"
    service = yaml.safe_load((folder / "compose.yaml").read_text())["services"]["kafka"]
    mounts = (volume.split(":") for volume in service["volumes"] if ":/config/" in volume)
    files = {target.removeprefix("/config/"): (folder / source).read_text() for source, target, _ in mounts}
    return service["image"], service["entrypoint"] + service["command"], files


@contextmanager
def running(command):
    with subprocess.Popen(command, start_new_session=True) as broker:
        try:
            yield
        finally:
            os.killpg(broker.pid, signal.SIGKILL)


@pytest.mark.parametrize("described", [in_the_chart, in_compose])
def test_it_formats_its_disk_once_and_keeps_a_transaction_through_a_crash(tmp_path, described):
    require("java")
    address, inside = f"127.0.0.1:{reserve_port()}", f"127.0.0.1:{reserve_port()}"
    stand_ins = {
        "//:9092": f"//{address}",
        "//127.0.0.1:9092": f"//{address}",
        "hostwise-kafka.hostwise.svc:9092": address,
        "//:19092": f"//{inside}",
        "kafka:19092": inside,
        "127.0.0.1:9093": f"127.0.0.1:{reserve_port()}",
        "=/data/": f"={tmp_path}/",
        "/var/lib/kafka/": f"{tmp_path}/",
        "/config/": f"{tmp_path}/",
        "/opt/kafka/libs": str(libraries()),
    }

    def local(text):
        for in_container, here in stand_ins.items():
            text = text.replace(in_container, here)
        return text

    image, command, files = described()
    assert (libraries() / f"kafka_2.13-{image.partition(':')[2]}.jar").exists()
    for name, text in files.items():
        (tmp_path / name).write_text(local(text))
    command, client = list(map(local, command)), {"bootstrap.servers": address, "log_level": 0}

    with running(command):
        admin = AdminClient(client)
        admin.create_topics([NewTopic("seeds", 1)], request_timeout=120)["seeds"].result()
        producer = Producer(client | {"transactional.id": "trial"})
        producer.init_transactions(60)
        producer.begin_transaction()
        producer.produce("seeds", b"https://site.test/")
        producer.commit_transaction(60)
    with running(command), closing(Consumer(client | {"group.id": "reader", "enable.auto.commit": False})) as consumer:
        consumer.assign([TopicPartition("seeds", 0, 0)])
        assert consumer.poll(120).value() == b"https://site.test/"
