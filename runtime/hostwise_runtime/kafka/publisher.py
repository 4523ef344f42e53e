"""Produces messages, plainly or in transactions."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition, murmur2
from confluent_kafka import Message as KafkaMessage

from hostwise_core.topics import Topic
from hostwise_runtime.daemon_threads import in_daemon_thread
from hostwise_runtime.kafka import wire
from hostwise_runtime.kafka.clients import BusError, Clients, describe, kafka_errors
from hostwise_runtime.kafka.topic_configs import largest_message
from hostwise_runtime.topology import TOPICS
from hostwise_schemas.base import Message

_LEAST_TIMEOUT = 5
_LONGEST_CALL = 10
_SEND_NOW_WAIT = 0.01
_OVERDUE_AFTER = 1
_PURGE_WAIT = 1


def partition_of(key: str, partitions: int) -> int:
    """As Java's producer would choose."""
    return murmur2(key.encode(), partitions)


class Publisher:
    def __init__(self, clients: Clients, give_up: Callable[[], bool], transactional_id: str | None = None) -> None:
        """It waits out a broker that is away, until `give_up` says otherwise."""
        self._clients, self._give_up = clients, give_up
        tuning = {
            "compression.type": "lz4",
            "linger.ms": 250,  # only an upper limit: `send_now` and `flush` send a batch when it is complete
            "queue.buffering.max.kbytes": 400_000,
            "message.max.bytes": largest_message(clients.settings),
        }
        essential: dict[str, object] = {"partitioner": "murmur2_random", "enable.idempotence": True}
        if transactional_id:
            # A dead owner's transaction holds up its successor, so it must lapse no later than its session.
            timeout = int(max(clients.settings.session_timeout, _LEAST_TIMEOUT) * 1000)
            essential |= {"transactional.id": clients.prefixed(transactional_id), "transaction.timeout.ms": timeout}
            # Bootstrapping again leaves the group's cached coordinator stale: see `Transactions._send_offsets`.
            tuning |= {"metadata.recovery.strategy": "none", "connections.max.idle.ms": 60_000}
        else:
            essential["message.timeout.ms"] = 0
        self._producer = clients.make(Producer, tuning, essential)
        self._failure: str | None = None
        self._lock = threading.Lock()
        self.unacknowledged_bytes = 0

    def send(
        self,
        topic: Topic,
        key: str,
        message: Message | None,
        partition: int | None = None,
        acknowledged: Callable[[int], None] | None = None,
    ) -> None:
        value = None if message is None else wire.encode(message)
        self.send_bytes(topic, key.encode(), value, partition, acknowledged, wire.headers_of(message))

    def send_bytes(
        self,
        topic: Topic,
        key: bytes | None,
        value: bytes | None,
        partition: int | None = None,
        acknowledged: Callable[[int], None] | None = None,
        headers: wire.Headers | None = None,
    ) -> None:
        """`acknowledged` is given the message's offset, in whichever thread polls or flushes."""
        if partition is None:
            partition = self._partition_for(topic, key)
        size = len(value or b"")
        report = partial(self._delivered, size, acknowledged)
        while True:
            try:
                self._producer.produce(
                    self._clients.names[topic], value, key, partition, on_delivery=report, headers=headers
                )
                break
            except BufferError:
                self.poll(0.1)
                self._check_give_up()
            except KafkaException as error:
                if error.args[0].code() == KafkaError.MSG_SIZE_TOO_LARGE:
                    raise wire.WireError(f"a message of {size} bytes is too large for {topic}") from None
                raise BusError(f"Kafka refused a message for {topic}: {describe(error)}") from error
        with self._lock:
            self.unacknowledged_bytes += size

    def _partition_for(self, topic: Topic, key: bytes | None) -> int:
        """Not left to the client, which would also use partitions that someone has added."""
        kind = TOPICS[topic].partitions
        if kind == "fixed":
            return murmur2(key or b"", self._clients.settings.partitions)
        return 0 if kind == "first" else -1

    def _delivered(
        self, size: int, acknowledged: Callable[[int], None] | None, error: KafkaError | None, message: KafkaMessage
    ) -> None:
        with self._lock:
            self.unacknowledged_bytes -= size
        if error:
            self._failure = f"Kafka did not take a message for {message.topic()}: {error.str()}"
        elif acknowledged and not self._failure:  # what follows a lost message must not count as done
            acknowledged(message.offset() or 0)

    def poll(self, timeout: float = 0) -> None:
        with kafka_errors("producing"):
            self._producer.poll(timeout)
        if self._failure:
            raise BusError(self._failure)

    def send_now(self) -> None:
        """Sends what is waiting, without waiting long for the broker. The next `poll` reports any failure."""
        if self.unacknowledged_bytes:
            with suppress(BusError), kafka_errors("producing"):
                self._producer.flush(_SEND_NOW_WAIT)

    def flush(self) -> None:
        """Returns once all that was sent has been acknowledged."""
        with kafka_errors("producing"):
            while self._producer.flush(0.5):
                self._check_give_up()
        self.poll()

    def _check_give_up(self) -> None:
        if self._give_up():
            raise self._clients.no_answer()

    def close(self) -> None:
        """Drops what has not been sent."""
        with suppress(BusError), kafka_errors("closing"):  # one that has been fenced says so once more
            self._producer.purge(blocking=False)  # a blocking purge keeps the interpreter's lock while it waits
            self._producer.flush(_PURGE_WAIT)


class Transactions(Publisher):
    """Making one fences every earlier producer with the same id."""

    def __init__(self, clients: Clients, give_up: Callable[[], bool], transactional_id: str) -> None:
        super().__init__(clients, give_up, transactional_id)
        self.open = False
        self._call_limit = math.inf
        self._retry("starting transactions", self._producer.init_transactions)
        # After an outage the client can wait for ever for a coordinator. Only a new producer gets past that.
        self._call_limit = min(max(clients.settings.session_timeout, _LEAST_TIMEOUT), _LONGEST_CALL)

    def begin(self) -> None:
        if not self.open:
            with kafka_errors("beginning a transaction"):
                self._producer.begin_transaction()
            self.open = True

    def commit(self, offsets: Mapping[tuple[Topic, int], int], group: object) -> bool:
        """Returns False if it had to be aborted, as when the group has moved on."""
        self.begin()
        # Once the offsets are in, every record is below the partition's end, where a successor will look for them.
        self.flush()
        slots = [TopicPartition(self._clients.names[topic], number, at) for (topic, number), at in offsets.items()]
        offsets_in = not slots or self._retry("committing", partial(self._send_offsets, slots, group))
        committed = offsets_in and self._retry("committing", self._producer.commit_transaction)
        if not committed:
            self._retry("aborting a transaction", self._producer.abort_transaction)
        self.open = False
        return committed

    def _send_offsets(self, slots: list[TopicPartition], group: object, timeout: float) -> None:
        """librdkafka ignores the timeout if the group's coordinator has left the cluster, so a thread makes the call.

        One that is given up on ends when an idle connection closes. It cannot commit, so it does no harm.
        """
        sent = in_daemon_thread("offsets", partial(self._producer.send_offsets_to_transaction, slots, group, timeout))
        try:
            sent.result(timeout + _OVERDUE_AFTER)
        except TimeoutError:
            raise BusError("Kafka failed while committing: the group's coordinator does not answer") from None

    def _retry(self, doing: str, call: Callable[[float], None]) -> bool:
        deadline = time.monotonic() + self._call_limit
        while True:
            try:
                call(2)
                return True
            except KafkaException as error:
                if error.args[0].txn_requires_abort():
                    return False
                if not error.args[0].retriable() or time.monotonic() > deadline:
                    raise BusError(f"Kafka failed while {doing}: {describe(error)}") from error
                self._check_give_up()
