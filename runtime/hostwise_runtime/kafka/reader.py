"""Reads chosen partitions from chosen offsets. Group membership is a separate matter."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition
from confluent_kafka import Message as KafkaMessage
from prometheus_client import Counter

from hostwise_core.errors import HostwiseError
from hostwise_core.topics import Topic
from hostwise_runtime.kafka import wire
from hostwise_runtime.kafka.clients import BusError, Clients, CommandTimeout, kafka_errors
from hostwise_schemas.base import Message

log = logging.getLogger(__name__)

Slot = tuple[Topic, int]
BEGINNING = OFFSET_BEGINNING

_LOSSES = Counter("hostwise_retention_losses", "Times that retention had deleted messages before they were read.")
_BATCH = 500
_BUSY_BATCH = 16
_GATHER_FOR = 0.1


class Entry(NamedTuple):
    topic: Topic
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None

    @property
    def name(self) -> str:
        return (self.key or b"").decode(errors="replace")


def decoded(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Message | None]]:
    """Each with its message, which is None for a deleted key. One that cannot be read is logged and left out."""
    for entry in entries:
        try:
            message = None if entry.value is None else wire.decode(entry.topic, entry.value)
        except wire.WireError as error:
            log.error("passing over %s %d at %d: %s", *entry[:3], error)
        else:
            yield entry, message


class Reader:
    def __init__(self, clients: Clients, group: str) -> None:
        """It never joins the group, and only looks up or commits its offsets."""
        self._clients, self._timeout = clients, clients.settings.connect_timeout
        tuning = {
            "fetch.wait.max.ms": 250,
            "fetch.queue.backoff.ms": 10,
            "fetch.error.backoff.ms": 50,
            "queued.max.messages.kbytes": 8192,
            "queued.min.messages": 20_000,
            "fetch.max.bytes": 4 << 20,
        }
        essential = {
            "group.id": clients.prefixed(group),
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
            "isolation.level": "read_committed",
            "auto.offset.reset": "error",
        }
        self._consumer = clients.make(Consumer, tuning, essential)
        self.positions: dict[Slot, int] = {}
        """The next offset of each partition that is being read, past any transaction marker. If the marker's own
        offset were committed, its deletion by retention would look like the loss of an unread message."""
        self._at_end: set[Slot] = set()
        self._gathered, self._gathered_at = 0, 0.0

    def _partition(self, slot: Slot, offset: int = -1) -> TopicPartition:
        return TopicPartition(self._clients.names[slot[0]], slot[1], offset)

    def add(self, starts: dict[Slot, int]) -> None:
        with kafka_errors("choosing partitions"):
            self._consumer.incremental_assign([self._partition(slot, offset) for slot, offset in starts.items()])
        self.positions |= {slot: max(offset, 0) for slot, offset in starts.items()}

    def remove(self, slots: Iterable[Slot]) -> None:
        slots = [slot for slot in slots if self.positions.pop(slot, None) is not None]
        self._at_end.difference_update(slots)
        if slots:
            with kafka_errors("dropping partitions"):
                self._consumer.incremental_unassign([self._partition(slot) for slot in slots])

    def committed(self, slots: Iterable[Slot]) -> dict[Slot, int]:
        """The group's offsets. 0 where there is none, so that a lost beginning is noticed."""
        return {slot: offset for slot, (offset, _) in self.committed_with_notes(slots).items()}

    def committed_with_notes(self, slots: Iterable[Slot]) -> dict[Slot, tuple[int, str]]:
        with kafka_errors("looking up offsets"):
            found = self._consumer.committed([self._partition(slot) for slot in slots], self._timeout)
        if error := next((each.error for each in found if each.error), None):
            raise BusError(f"Kafka failed while looking up offsets: {error.str()}")
        topics = self._clients.topics
        return {(topics[each.topic], each.partition): (max(each.offset, 0), each.metadata or "") for each in found}

    def commit(self, offsets: dict[Slot, int]) -> None:
        """For a group that has no members."""
        with kafka_errors("committing offsets"):
            self._consumer.commit(offsets=[self._partition(*each) for each in offsets.items()], asynchronous=False)

    def partition_count(self, topic: Topic) -> int:
        """Asks the broker, which also lets this reader read partitions that are new."""
        name = self._clients.names[topic]
        with kafka_errors(f"asking about {topic}"):
            return len(self._consumer.list_topics(name, self._timeout).topics[name].partitions)

    def group(self) -> object:
        return self._consumer.consumer_group_metadata()

    def poll(self, timeout: float) -> list[Entry]:
        """Returns as soon as there is anything."""
        with kafka_errors("reading"):
            first = self._consumer.poll(timeout)
            messages = [] if first is None else [first, *self._consumer.consume(_BATCH, 0)]
        entries, topics, positions = [], self._clients.topics, self.positions
        for message in messages:
            if error := message.error():
                self._on_event(message, error)
                continue
            topic, partition, offset = topics[message.topic() or ""], message.partition() or 0, message.offset() or 0
            if (topic, partition) in positions:
                positions[topic, partition] = offset + 1
                entries.append(Entry(topic, partition, offset, message.key(), message.value()))
        if entries:
            self._pass_markers({entry[:2] for entry in entries} & positions.keys())
        return entries

    def _pass_markers(self, slots: Iterable[Slot]) -> None:
        """The client skips a transaction's marker without a word, and reports a partition's end only a fetch later."""
        with kafka_errors("reading"):
            reached = self._consumer.position([self._partition(slot) for slot in slots])
        for each in reached:
            slot = self._clients.topics[each.topic], each.partition
            self.positions[slot] = max(self.positions[slot], each.offset)

    def gather(self, timeout: float) -> list[Entry]:
        """Like `poll`, but lets a steady flow collect first. A batch costs far less than its messages one by one.

        A trickle is not held up, nor is a backlog, nor a caller that cannot wait.
        """
        if timeout and _BUSY_BATCH <= self._gathered < _BATCH:
            time.sleep(max(self._gathered_at + _GATHER_FOR - time.monotonic(), 0))
        entries = self.poll(timeout)
        if timeout:
            self._gathered, self._gathered_at = 0, time.monotonic()
        self._gathered += len(entries)
        return entries

    def _on_event(self, message: KafkaMessage, error: KafkaError) -> None:
        topic = self._clients.topics.get(message.topic() or "")
        slot = topic and (topic, message.partition() or 0)
        if error.code() == KafkaError._PARTITION_EOF:
            if slot and slot in self.positions:
                # Transaction markers and compaction leave gaps, so only this tells that the end was reached.
                self.positions[slot] = max(self.positions[slot], message.offset() or 0)
                self._at_end.add(slot)
        elif error.code() != KafkaError._AUTO_OFFSET_RESET:
            raise BusError(f"Kafka failed while reading {message.topic()}: {error.str()}")
        elif slot and slot in self.positions:
            self._on_loss(slot)

    def _on_loss(self, slot: Slot) -> None:
        _LOSSES.inc()
        loss = (
            f"DATA LOSS: partition {slot[1]} of {self._clients.names[slot[0]]} no longer holds offset "
            f"{self.positions[slot]}, which had not been read. Retention has deleted it, or the topic was made anew"
        )
        if self._clients.settings.on_data_loss == "stop":
            raise HostwiseError(f"{loss}. Set kafka.on_data_loss=continue to go on without it")
        log.error("%s. Going on from the oldest message that is left", loss)
        self.remove([slot])
        self.add({slot: BEGINNING})

    def lag(self, slot: Slot) -> int:
        """By the last fetch, so it costs no request."""
        ends = self._consumer.get_watermark_offsets(self._partition(slot), cached=True)
        return max(ends[1] - self.positions[slot], 0) if ends and slot in self.positions else 0

    def read_all(
        self, starts: dict[Slot, int], give_up: Callable[[], bool], at_least: Mapping[Slot, int] = {}
    ) -> Iterator[list[Entry]]:
        """Reads all that is committed now, and no less than up to `at_least`. The partitions stay assigned."""
        self.add(starts)
        ends: dict[Slot, int] = {}  # the client never reports the end of a partition that is written to all the time

        def done(slot: Slot) -> bool:
            position = self.positions[slot]
            return position >= at_least.get(slot, 0) and (slot in self._at_end or position >= ends.get(slot, math.inf))

        while not all(map(done, starts)):
            entries = self.poll(0.2)
            for slot in {(entry.topic, entry.partition) for entry in entries} - ends.keys():
                ends[slot] = self.positions[slot] + self.lag(slot)
            yield entries
            if give_up():
                raise self._clients.no_answer()

    def scan(self, starts: dict[Slot, int]) -> Iterator[Entry]:
        """`read_all` for a command, which gives up if the broker stays silent."""
        timeout = CommandTimeout(self._clients.settings)
        for entries in self.read_all(starts, timeout.expired):
            for entry in entries:
                yield entry
                timeout.restart()

    def close(self) -> None:
        self._consumer.close()
