"""Asks the broker about the topics, and changes them."""

import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
    ResourceType,
)

from hostwise_core.errors import HostwiseError
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.clients import BusError, Clients, describe, kafka_errors

_LEADER_MOVED = (KafkaError.FENCED_LEADER_EPOCH, KafkaError.UNKNOWN_LEADER_EPOCH, KafkaError.NOT_LEADER_FOR_PARTITION)


class RefusedError(HostwiseError):
    """The broker would not make a change."""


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

    def partition_count(self, topic: Topic) -> int:
        if count := self.partition_counts().get(topic):
            return count
        raise HostwiseError(f"the topic {self._clients.names[topic]} does not exist. Run `hostwise topics create`")

    def create(self, topics: Mapping[Topic, tuple[int, dict[str, str]]]) -> dict[Topic, str]:
        """Takes each one's partitions and settings. Returns the broker's reason for each that it refused."""
        names, copies, refused = self._clients.names, self._clients.settings.replication_factor, {}
        wanted = [NewTopic(names[topic], count, copies, config=config) for topic, (count, config) in topics.items()]
        for name, future in self._client.create_topics(wanted, operation_timeout=30).items() if wanted else ():
            try:
                future.result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    refused[self._clients.topics[name]] = describe(error)
        return refused

    def wait_for_topics(self, topics: list[Topic]) -> dict[Topic, int]:
        """A broker learns of a new topic a moment after the controller has made it."""
        deadline = time.monotonic() + self._timeout
        while not (counts := self.partition_counts()).keys() >= set(topics) and time.monotonic() < deadline:
            time.sleep(0.1)
        return counts

    def configs(self, topics: Iterable[Topic]) -> dict[Topic, dict[str, str]]:
        """Of those whose settings may be read."""
        asked, found = [ConfigResource(ResourceType.TOPIC, self._clients.names[topic]) for topic in topics], {}
        futures = self._client.describe_configs(asked, request_timeout=self._timeout) if asked else {}
        for resource, future in futures.items():
            with suppress(KafkaException):
                values = {name: entry.value for name, entry in future.result().items() if entry.value is not None}
                found[self._clients.topics[resource.name]] = values
        return found

    def alter(self, topic: Topic, values: Mapping[str, str]) -> None:
        """Returns once the broker shows the new values."""
        entries = [ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in values.items()]
        resource = ConfigResource(ResourceType.TOPIC, self._clients.names[topic], incremental_configs=entries)
        _wait_for(self._client.incremental_alter_configs([resource], request_timeout=self._timeout))
        deadline = time.monotonic() + self._timeout
        while not values.items() <= self.configs([topic]).get(topic, values).items() and time.monotonic() < deadline:
            time.sleep(0.1)

    def delete_before(self, topic: Topic, offsets: Mapping[int, int]) -> None:
        if slots := [TopicPartition(self._clients.names[topic], *each) for each in offsets.items()]:
            _wait_for(self._client.delete_records(slots, request_timeout=self._timeout))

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
        with kafka_errors(f"asking where {topic} ends"):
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
        with kafka_errors(f"asking about {topic}"):
            asked = TopicCollection([self._clients.names[topic]])
            (future,) = self._client.describe_topics(asked, request_timeout=self._timeout).values()
            return str(future.result().topic_id)


def _wait_for(changes: Mapping[Any, Future[Any]]) -> None:
    try:
        for change in changes.values():
            change.result()
    except KafkaException as error:
        raise RefusedError(describe(error)) from None
