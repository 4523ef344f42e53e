"""The trial broker's own commands and properties, run on the development broker's jars."""

import subprocess

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from support.broker import libraries
from support.kubernetes import pod_specs, render
from support.ports import free_port
from support.programs import require

pytestmark = pytest.mark.programs


def test_it_formats_its_disk_once_and_commits_a_transaction(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    stand_ins = {
        "//:9092": f"//{address}",
        "hostwise-kafka.hostwise.svc:9092": address,
        "127.0.0.1:9093": f"127.0.0.1:{free_port()}",
        "/data/": f"{tmp_path}/",
        "/config/": f"{tmp_path}/",
        "/opt/kafka/libs": str(libraries()),
    }

    def local(text):
        for in_pod, here in stand_ins.items():
            text = text.replace(in_pod, here)
        return text

    def command(container):
        return [require(container["command"][0]), *map(local, container["command"][1:] + container["args"])]

    objects = render()
    pod = pod_specs(objects)["kafka"]
    assert (libraries() / f"kafka_2.13-{pod['containers'][0]['image'].partition(':')[2]}.jar").exists()
    (tmp_path / "server.properties").write_text(local(objects["ConfigMap/hostwise-kafka"]["data"]["server.properties"]))
    for _ in range(2):
        subprocess.run(command(pod["initContainers"][0]), check=True)

    with subprocess.Popen(command(pod["containers"][0])) as broker:
        try:
            admin = AdminClient({"bootstrap.servers": address})
            admin.create_topics([NewTopic("seeds", 1)], request_timeout=120)["seeds"].result()
            producer = Producer({"bootstrap.servers": address, "transactional.id": "trial"})
            producer.init_transactions(60)
            producer.begin_transaction()
            producer.produce("seeds", b"https://site.test/")
            producer.commit_transaction(60)
        finally:
            broker.kill()
