"""Membership of a consumer group: which partitions are ours, and their offsets. It reads no messages."""

import logging
from collections.abc import Callable, Mapping

from confluent_kafka import OFFSET_END, Consumer, KafkaException, TopicPartition

from hostwise_core.topics import Topic
from hostwise_runtime.kafka.clients import BusError, Clients, describe, kafka_errors
from hostwise_runtime.kafka.reader import Slot

log = logging.getLogger(__name__)


class Membership:
    def __init__(self, clients: Clients, group: str, topic: Topic, revoke: Callable[[set[int], bool], None]) -> None:
        """`revoke` is called inside `poll`, and told whether the partitions are still ours while it runs."""
        self._clients, self._revoke = clients, revoke
        session = int(clients.settings.session_timeout * 1000)
        tuning = {"heartbeat.interval.ms": min(session // 3, 500), "max.poll.interval.ms": max(session, 600_000)}
        essential = {
            "group.id": clients.prefixed(group),
            "group.protocol": "classic",
            "partition.assignment.strategy": "cooperative-sticky",
            "session.timeout.ms": session,
            "enable.auto.commit": False,
        }
        self._consumer = clients.make(Consumer, tuning, essential)
        self.joined = self.changed = False
        self.partitions: set[int] = set()
        self._gained: set[int] = set()
        self._consumer.subscribe(
            [clients.names[topic]], on_assign=self._on_assign, on_revoke=self._on_revoke, on_lost=self._on_lost
        )

    def _on_assign(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        idle = [TopicPartition(each.topic, each.partition, OFFSET_END) for each in assigned]
        consumer.incremental_assign(idle)
        consumer.pause(idle)
        self.joined = self.changed = True
        used = self._clients.settings.partitions  # any that someone has added stay empty
        self._gained |= {each.partition for each in assigned if each.partition < used}

    def _on_revoke(self, _: Consumer, revoked: list[TopicPartition]) -> None:
        self._give_up({each.partition for each in revoked}, orderly=True)

    def _on_lost(self, _: Consumer, lost: list[TopicPartition]) -> None:
        log.warning("lost %d partitions: the session timed out", len(lost))
        self.joined = False
        self._give_up({each.partition for each in lost}, orderly=False)

    def _give_up(self, partitions: set[int], *, orderly: bool) -> None:
        self.changed = True
        self._gained -= partitions
        if ours := partitions & self.partitions:
            self.partitions -= ours
            self._revoke(ours, orderly)

    def poll(self) -> set[int]:
        """Returns the partitions that have been gained. `changed` says whether the group changed at all."""
        self.changed = False
        with kafka_errors("taking part in the group"):
            message = self._consumer.poll(0)
        if message is not None and (error := message.error()):
            raise BusError(f"Kafka failed while taking part in the group: {error.str()}")
        gained, self._gained = self._gained, set()
        self.partitions |= gained
        return gained

    def group_metadata(self) -> object:
        """What fences a transaction. Take it before `poll`, and use it only if that changed nothing: after a
        session times out, the client offers an empty one, which the broker would not check."""
        return self._consumer.consumer_group_metadata()

    def commit(self, offsets: Mapping[Slot, int], notes: Mapping[Slot, str] | None = None) -> bool:
        """Success shows that we were still a member when it was sent."""
        names, notes = self._clients.names, notes or {}
        slots = [TopicPartition(names[slot[0]], slot[1], at, notes.get(slot, "")) for slot, at in offsets.items()]
        try:
            done = self._consumer.commit(offsets=slots, asynchronous=False) if slots else []
        except KafkaException as error:
            log.info("offsets were not committed: %s", describe(error))
            return False
        return not any(each.error for each in done)

    def close(self) -> None:
        """Leaves the group at once. Whatever has to be finished first is the caller's to do."""
        self.partitions.clear()
        with kafka_errors("leaving the group"):
            self._consumer.close()
