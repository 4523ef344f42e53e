"""The requests that have been handed out and not yet answered."""

from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeVar

from hostwise_core.keys import LaneKey, UrlKey
from hostwise_core.store import TEXT, Store

K = TypeVar("K")


@dataclass(slots=True)
class Sent:
    job: str
    lane: LaneKey
    at: float
    skipped: bool = False
    """Whether the frontier answered it without a fetch, so that it does not count against its host."""


class InFlight:
    def __init__(self, store: Store) -> None:
        self._table = store.table("loans", TEXT)
        self.requests: dict[UrlKey, Sent] = {}  # oldest first
        self.by_job: Counter[str] = Counter()
        self.by_lane: Counter[LaneKey] = Counter()
        for key, text in self._table.scan():
            lane = LaneKey(text)
            self._count(UrlKey(key), Sent(lane.job, lane, at=0))  # overdue, so it is sent again

    def add(self, key: UrlKey, sent: Sent) -> None:
        self._table.put(key, sent.lane)
        self._count(key, sent)

    def _count(self, key: UrlKey, sent: Sent) -> None:
        self.requests[key] = sent
        self.by_job[sent.job] += 1
        if not sent.skipped:
            self.by_lane[sent.lane] += 1

    def remove(self, key: UrlKey) -> Sent | None:
        sent = self.requests.pop(key, None)
        if sent:
            self._table.delete(key)
            _lower(self.by_job, sent.job)
            if not sent.skipped:
                _lower(self.by_lane, sent.lane)
        return sent

    def sent_before(self, time: float) -> list[UrlKey]:
        return [key for key, _ in takewhile(lambda entry: entry[1].at < time, self.requests.items())]


def _lower(counts: Counter[K], name: K) -> None:
    if counts[name] > 1:
        counts[name] -= 1
    else:
        del counts[name]
