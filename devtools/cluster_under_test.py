"""A cluster that a test can inject faults into, and whose topics, API and metrics it can read."""

import json
import os
import signal
import urllib.request
import uuid
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from prometheus_client.parser import text_string_to_metric_families

from devtools.crawlers import Cluster, until
from devtools.ports import reserve_port
from hostwise_runtime.kafka.publisher import partition_of

FAILPOINTS = Path(__file__).with_name("failpoints")


class ClusterUnderTest(Cluster):
    """Each replica but the first of control listens on a port of its own, and a fetcher's user agent is its name."""

    def __init__(self, folder, address, settings=None, env=None, replicas=("all",)):
        super().__init__(folder, address, settings, env, replicas)
        self.client = {"bootstrap.servers": address, "log_level": 0}
        self.api_ports = {}

    def add(self, name, settings=None, *, keep_disk=False, failpoint=None):
        if {"all", "control"} & set(name.partition("-")[0].split("+")) and name not in self.api_ports:
            self.api_ports[name] = reserve_port() if self.api_ports else self.settings["api.port"]
        own = {"http.user_agent": name} | ({"api.port": self.api_ports[name]} if name in self.api_ports else {})
        usual = self.env
        if failpoint:
            path = os.pathsep.join(filter(None, (str(FAILPOINTS), usual.get("PYTHONPATH"))))
            self.env = usual | {"PYTHONPATH": path, "FAILPOINT": failpoint}
        super().add(name, own | (settings or {}), keep_disk=keep_disk)
        self.env = usual
        return self.replicas[name]

    def crash(self, name):
        self.kill(name)
        self.add(name)

    @contextmanager
    def frozen(self, name):
        self.replicas[name].signal_group(signal.SIGSTOP)
        try:
            yield
        finally:
            self.replicas[name].signal_group(signal.SIGCONT)

    def metric(self, name, metric, **labels):
        families = text_string_to_metric_families(self.get(name, "/metrics") or "")
        samples = (sample for family in families for sample in family.samples if sample.name == f"hostwise_{metric}")
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_until_shared(self, service):
        """Until each of its replicas owns a part of the partitions."""
        names = [name for name in self.replicas if service in name or name.startswith("all")]

        def shared():
            owned = [self.metric(name, "owned_partitions", service=service) for name in names]
            return all(owned) and sum(owned) == self.settings["kafka.partitions"]

        until(shared, f"the replicas of {service} share the partitions")

    # Control's API

    def api(self, path, body=None, *, via=None):
        """Asks until some replica of control answers, or the one that is named."""
        if path == "jobs" and body:  # a request that timed out may have made the job all the same
            body = {"token": uuid.uuid4().hex} | body

        def ask():
            for name in [via] if via else [name for name in self.api_ports if name in self.replicas]:
                data = None if body is None else json.dumps(body).encode()
                url = f"http://127.0.0.1:{self.api_ports[name]}/api/{path}"
                request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
                with suppress(OSError), urllib.request.urlopen(request, timeout=30) as reply:
                    return [json.load(reply)]
            return None

        return until(ask, f"control answers {path}")[0]

    def submit(self, *seeds, via=None, **job):
        return self.api("jobs", {"job": job, "seeds": seeds}, via=via)["id"]

    def counts(self, job):
        return self.api(f"jobs/{job}/progress")["counts"]

    def state(self, job):
        return self.api(f"jobs/{job}/progress")["state"]

    def finished(self, job, limit=90):
        until(lambda: self.state(job) == "FINISHED", "the job finishes", limit)
        return self.api(f"jobs/{job}")

    # The topics

    @cached_property
    def admin(self):
        return AdminClient(self.client)

    def partition_of(self, host):
        return partition_of(host, self.settings["kafka.partitions"])

    def slots(self, topic, offset=-1):
        name = self.topic(topic)
        numbers = self.admin.list_topics(name, timeout=30).topics[name].partitions
        return [TopicPartition(name, number, offset) for number in numbers]

    def produce(self, topic, *values, key=None, partition=-1):
        producer = Producer(self.client)
        for value in values:
            producer.produce(self.topic(topic), value, key, partition)
        assert producer.flush(30) == 0

    def read(self, topic):
        """All that is committed."""
        slots, messages, ended = self.slots(topic, OFFSET_BEGINNING), [], set()
        with closing(Consumer(self.client | {"group.id": "reader", "enable.auto.commit": False} | _QUICK)) as consumer:
            consumer.assign(slots)
            while len(ended) < len(slots):
                message = consumer.poll(30)
                if message.error():
                    assert message.error().code() == KafkaError._PARTITION_EOF
                    ended.add(message.partition())
                else:
                    messages.append(message)
        return messages

    def uncommitted(self, group, topic):
        """How far the group's offsets are from the topic's end."""
        with closing(Consumer(self.client | {"group.id": self.topic(group)})) as consumer:
            slots = consumer.committed(self.slots(topic), 30)
            return sum(consumer.get_watermark_offsets(slot, 30)[1] - max(slot.offset, 0) for slot in slots)

    def expire(self, topic):
        """As retention would, deletes all that the topic holds."""
        for future in self.admin.delete_records(self.slots(topic)).values():
            future.result()

    @contextmanager
    def stalled(self, topic, partition):
        """An open transaction hides all that follows it in the partition."""
        producer = Producer(self.client | {"transactional.id": uuid.uuid4().hex, "transaction.timeout.ms": 300_000})
        producer.init_transactions(30)
        producer.begin_transaction()
        producer.produce(self.topic(topic), b"never committed", b"stall", partition)
        assert producer.flush(30) == 0
        try:
            yield
        finally:
            producer.abort_transaction(30)


_QUICK = {"enable.partition.eof": True, "fetch.wait.max.ms": 10}
