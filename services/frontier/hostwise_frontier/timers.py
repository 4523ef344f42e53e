"""What each job has to do later, on disk in order of time."""

import math
from itertools import islice

from hostwise_core.store import TEXT, Store

_STEP = 2000


class Timers:
    def __init__(self, store: Store) -> None:
        self._table = store.table("timers", TEXT)
        self._earliest: dict[str, int] = {}  # milliseconds, by job
        self._reviews: dict[str, str] = {}
        self._review_again: set[str] = set()
        start = ""
        while first := next(self._table.scan(start=start), None):
            job, due, _ = first[0].split("\t", 2)
            self._earliest[job] = int(due)
            start = f"{job}\n"

    def set(self, job: str, due: float, name: str, value: str) -> None:
        millis = math.ceil(due * 1000)
        self._table.put(f"{job}\t{millis:015}\t{name}", value)
        self._earliest[job] = min(self._earliest.get(job, millis), millis)

    def take_due(self, now: float) -> list[tuple[str, str]]:
        """Removes some of those that are due, and returns their names and values."""
        taken = []
        for job, earliest in [entry for entry in self._earliest.items() if entry[1] <= now * 1000]:
            del self._earliest[job]
            for count, (key, value) in enumerate(self._table.scan(f"{job}\t", f"{job}\t{earliest:015}")):
                _, due, name = key.split("\t", 2)
                if int(due) > now * 1000 or count == _STEP:
                    self._earliest[job] = int(due)
                    break
                self._table.delete(key)
                taken.append((name, value))
        return taken

    def start_review(self, job: str) -> None:
        if job in self._reviews:
            self._review_again.add(job)
        elif job in self._earliest:
            self._reviews[job] = ""

    @property
    def reviewing(self) -> bool:
        return bool(self._reviews)

    def next_for_review(self) -> list[tuple[str, str, str]]:
        """Some more timers of the jobs under review, as key, name and value."""
        found = []
        for job, cursor in list(self._reviews.items()):
            batch = list(islice(self._table.scan(f"{job}\t", cursor), _STEP))
            found += [(key, key.split("\t", 2)[2], value) for key, value in batch]
            if len(batch) == _STEP:
                self._reviews[job] = batch[-1][0] + "\0"
            elif job in self._review_again:
                self._review_again.remove(job)
                self._reviews[job] = ""
            else:
                del self._reviews[job]
        return found

    def cancel(self, key: str) -> None:
        self._table.delete(key)
