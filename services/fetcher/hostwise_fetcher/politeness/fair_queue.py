"""A queue that jobs share by weight: weighted fair queuing, with a priority queue for each job."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from itertools import count
from operator import attrgetter
from typing import Generic, TypeVar

T = TypeVar("T")
_arrivals = count()
_next_turn = attrgetter("next_turn")


@dataclass(slots=True)
class _Share(Generic[T]):
    job: str
    weight: float
    next_turn: float
    """Each turn puts it off by 1 / weight, and the job with the earliest goes next."""
    waiting: list[tuple[int, int, T]] = field(default_factory=list)


class FairQueue(Generic[T]):
    def __init__(self) -> None:
        self.size = 0
        self._shares: dict[str, _Share[T]] = {}
        self._turn = 0.0

    def push(self, job: str, rank: int, item: T, weight: float = 1) -> None:
        """Within a job, the lowest rank goes first."""
        if (share := self._shares.get(job)) is None:
            share = self._shares[job] = _Share(job, weight, self._turn + 1 / weight)
        share.weight = weight
        heappush(share.waiting, (rank, next(_arrivals), item))
        self.size += 1

    def next_job(self) -> tuple[str, float]:
        """Whose turn it is, with its weight."""
        share = min(self._shares.values(), key=_next_turn)
        return share.job, share.weight

    def peek(self) -> T:
        return min(self._shares.values(), key=_next_turn).waiting[0][2]

    def pop(self) -> T:
        share = min(self._shares.values(), key=_next_turn)
        self._turn = share.next_turn
        share.next_turn += 1 / share.weight
        self.size -= 1
        if len(share.waiting) == 1:
            del self._shares[share.job]
        return heappop(share.waiting)[2]

    def refund(self, job: str) -> None:
        """Gives the job its last turn back, because no request was started in it."""
        if share := self._shares.get(job):
            share.next_turn = max(share.next_turn - 1 / share.weight, self._turn)

    def __iter__(self) -> Iterator[T]:
        return (entry[2] for share in self._shares.values() for entry in share.waiting)

    def remove(self, unwanted: Callable[[T], bool]) -> list[T]:
        removed = []
        for share in list(self._shares.values()):
            kept = []
            for entry in share.waiting:
                if unwanted(entry[2]):
                    removed.append(entry[2])
                else:
                    kept.append(entry)
            heapify(kept)
            share.waiting = kept
            if not kept:
                del self._shares[share.job]
        self.size -= len(removed)
        return removed
