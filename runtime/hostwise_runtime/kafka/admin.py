"""Creates and checks the topics, and asks the broker about them."""

import logging
import time
from collections.abc import Iterable

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec, ResourceType  # type: ignore[attr-defined]

from hostwise_core.errors import HostwiseError, InputError
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.clients import BusError, Clients, describe, talking
from hostwise_runtime.topology import TOPICS

log = logging.getLogger(__name__)

COMPACTED = [topic for topic, spec in TOPICS.items() if spec.compacted]
BY_HOST = [topic for topic, spec in TOPICS.items() if spec.partitions == "fixed"]
_SMALL_SEGMENTS = {"segment.ms": "600000", "segment.bytes": str(16 << 20)}  # only closed segments are compacted
_LEADER_MOVED = (KafkaError.FENCED_LEADER_EPOCH, KafkaError.UNKNOWN_LEADER_EPOCH, KafkaError.NOT_LEADER_FOR_PARTITION)


class Admin:
    def __init__(self, clients: Clients) -> None:
        self._clients, self._timeout = clients, clients.settings.connect_timeout
        self._client = clients.make(AdminClient, {}, {})

    def partition_counts(self) -> dict[Topic, int]:
        """Of the topics that exist."""
        try:
            found = self._client.list_topics(timeout=self._timeout).topics
        except KafkaException as error:
            self._client.poll(0)
            cause = self._clients.last_error or describe(error)
            servers = self._clients.settings.bootstrap_servers
            raise BusError(f"cannot reach Kafka at {servers} (kafka.bootstrap_servers): {cause}") from None
        return {topic: len(found[name].partitions) for topic, name in self._clients.names.items() if name in found}

    def create_topics(self) -> list[str]:
        """Returns the names of those that were missing."""
        existing = self.partition_counts()
        self._check_partitions(existing)
        missing = [self._new_topic(topic) for topic in Topic if topic not in existing]
        for name, future in self._client.create_topics(missing, operation_timeout=30).items() if missing else ():
            try:
                future.result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise HostwiseError(f"cannot create the topic {name}: {describe(error)}") from None
        deadline = time.monotonic() + self._timeout
        while len(self.partition_counts()) < len(Topic) and time.monotonic() < deadline:
            time.sleep(0.1)
        return [topic.topic for topic in missing]

    def _new_topic(self, topic: Topic) -> NewTopic:
        settings = self._clients.settings
        config = {"cleanup.policy": "delete", "retention.ms": str(max(int(settings.retention * 1000), -1))}
        if topic in COMPACTED:
            config = {"cleanup.policy": "compact", "delete.retention.ms": str(int(settings.tombstone_retention * 1000))}
            config |= {"segment.ms": "86400000"} if topic in BY_HOST else _SMALL_SEGMENTS
        partitions = settings.partitions if topic in BY_HOST or topic is Topic.SEEDS else 1
        return NewTopic(self._clients.names[topic], partitions, settings.replication_factor, config=config)

    def check_topics(self) -> dict[Topic, int]:
        """Returns their partition counts. They may have been made by someone else."""
        counts = self.partition_counts()
        if missing := [name for topic, name in self._clients.names.items() if topic not in counts]:
            raise HostwiseError(f"the topics {', '.join(missing)} do not exist. Run `hostwise topics create`")
        self._check_partitions(counts)
        resources = [ConfigResource(ResourceType.TOPIC, self._clients.names[topic]) for topic in COMPACTED]
        for resource, future in self._client.describe_configs(resources, request_timeout=self._timeout).items():
            try:
                policy = future.result()["cleanup.policy"].value
            except (KafkaException, KeyError):
                log.warning("cannot read the settings of %s. It must have cleanup.policy=compact", resource.name)
                continue
            if policy != "compact":
                raise InputError(f"the topic {resource.name} has cleanup.policy={policy}, and needs compact")
        return counts

    def _check_partitions(self, counts: dict[Topic, int]) -> None:
        wanted = self._clients.settings.partitions
        for topic in BY_HOST:
            if counts.get(topic, wanted) != wanted:
                raise InputError(
                    f"the topic {self._clients.names[topic]} has {counts[topic]} partitions, and kafka.partitions is "
                    f"{wanted}. The count decides where each host's state is, so it cannot change"
                )

    def end_offsets(
        self, topic: Topic, partitions: Iterable[int], level: IsolationLevel = IsolationLevel.READ_UNCOMMITTED
    ) -> dict[int, int]:
        """By default the true ends, open transactions included."""
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        asked = {TopicPartition(self._clients.names[topic], partition): latest for partition in partitions}

        def ask() -> dict[int, int]:
            futures = self._client.list_offsets(asked, isolation_level=level, request_timeout=self._timeout)
            return {slot.partition: future.result().offset for slot, future in futures.items()}

        deadline = time.monotonic() + self._timeout
        with talking(f"asking where {topic} ends"):
            while True:
                try:
                    return ask()
                except KafkaException as error:
                    if error.args[0].code() not in _LEADER_MOVED or time.monotonic() > deadline:
                        raise
                time.sleep(0.05)
                self._client.list_topics(self._clients.names[topic], self._timeout)  # it would keep the old leader

    def topic_id(self, topic: Topic) -> str:
        """Differs between two topics that have had the same name."""
        with talking(f"asking about {topic}"):
            asked = TopicCollection([self._clients.names[topic]])
            (future,) = self._client.describe_topics(asked, request_timeout=self._timeout).values()
            return str(future.result().topic_id)
