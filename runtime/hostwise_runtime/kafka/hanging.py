"""Notices a transaction that the broker has forgotten to end. It hides the rest of its partition for good."""

from confluent_kafka import IsolationLevel

from hostwise_core.topics import Topic
from hostwise_runtime.kafka.admin import Admin
from hostwise_runtime.kafka.clients import Clients
from hostwise_runtime.kafka.reader import Slot
from hostwise_runtime.topology import TOPICS

_LOOK_EVERY = 15
_BROKER_ABORTS_WITHIN = 60  # of a transaction's timeout; it looks every 10 s unless set otherwise


class HangWatch:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._open_since: dict[tuple[Slot, int], float] = {}
        self._look_at = 0.0

    def problem(self, admin: Admin, now: float) -> str | None:
        if now >= self._look_at:
            self._look_at = now + _LOOK_EVERY
            self._open_since = {start: self._open_since.get(start, now) for start in self._open_transactions(admin)}
        for ((topic, partition), offset), since in self._open_since.items():
            if now - since > self._clients.settings.session_timeout + _BROKER_ABORTS_WITHIN:
                return (
                    f"a transaction hangs at offset {offset} in partition {partition} of {self._clients.names[topic]}, "
                    "and nothing after it can be read. See 'A single broker' in docs/kafka.md"
                )
        return None

    def _open_transactions(self, admin: Admin) -> list[tuple[Slot, int]]:
        """Where the oldest in each partition starts."""
        by_host, starts = range(self._clients.settings.partitions), []
        for topic in (Topic.CRAWLDB, Topic.STATUS, Topic.JOBS, Topic.PROGRESS):
            partitions = by_host if TOPICS[topic].partitions == "fixed" else [0]
            ends = admin.end_offsets(topic, partitions)
            readable = admin.end_offsets(topic, partitions, IsolationLevel.READ_COMMITTED)
            starts += [((topic, number), offset) for number, offset in readable.items() if offset < ends[number]]
        return starts
