"""Ties each request to its offset in `urls`, from when it is read until the broker has its answer."""

import threading
from dataclasses import dataclass, field
from typing import NamedTuple

from hostwise_fetcher.task import Attempt


@dataclass
class Partition:
    """A partition from when this fetcher gains it until it loses it."""

    number: int
    position: int
    unfinished: set[int] = field(default_factory=set)
    """Below the position, only these are still to be done."""
    unread: set[int] = field(default_factory=set)
    """Those of them that a former owner left, until they have been read again."""

    def wants(self, offset: int) -> bool:
        return offset >= self.position or offset in self.unread

    def read_up_to(self, position: int) -> None:
        """What was left and has not turned up by then is not a request, or has been lost to retention."""
        self.position = max(self.position, position)
        gone = {offset for offset in self.unread if offset < position}
        self.unread -= gone
        self.unfinished -= gone


class RequestOffset(NamedTuple):
    partition: Partition
    offset: int

    def finish(self) -> None:
        self.partition.unfinished.discard(self.offset)


class RequestOffsets:
    def __init__(self) -> None:
        self._held: dict[Attempt, RequestOffset] = {}
        self._answered: dict[Attempt, RequestOffset] = {}
        self._lock = threading.Lock()

    def take(self, attempt: Attempt, source: RequestOffset) -> bool:
        """Returns False for a copy of a request that is under way."""
        with self._lock:
            known = self._held.get(attempt) or self._answered.get(attempt)
            if known is None:
                self._held[attempt] = source
            elif known.partition is not source.partition and attempt in self._answered:
                self._answered[attempt] = source  # the partition has come back, and the answer is still on its way
            else:
                source.finish()
        return known is None

    def answered(self, attempt: Attempt) -> None:
        with self._lock:
            if source := self._held.pop(attempt, None):
                self._answered[attempt] = source

    def finish(self, attempt: Attempt) -> None:
        """The broker has the answer, or the request needs none."""
        with self._lock:
            if source := self._answered.pop(attempt, None):
                source.finish()

    def release(self, partitions: set[int]) -> None:
        with self._lock:
            self._held = {key: each for key, each in self._held.items() if each.partition.number not in partitions}
