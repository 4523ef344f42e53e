"""What each job has to do later, on disk in order of time."""

import math
from itertools import islice

from hostwise_core import keys
from hostwise_core.keys import TimerKey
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
            key = TimerKey(first[0])
            self._earliest[key.job] = key.due_ms
            start = keys.after_job(key.job)

    def set(self, job: str, due: float, subject: str, value: str) -> None:
        millis = math.ceil(due * 1000)
        self._table.put(TimerKey.of(job, millis, subject), value)
        self._earliest[job] = min(self._earliest.get(job, millis), millis)

    def take_due(self, now: float) -> list[tuple[str, str]]:
        """Removes a batch of the timers that are due, and returns their subjects and values."""
        taken = []
        for job, earliest in [entry for entry in self._earliest.items() if entry[1] <= now * 1000]:
            del self._earliest[job]
            for count, (text, value) in enumerate(self._table.scan(keys.prefix(job), TimerKey.of(job, earliest))):
                key = TimerKey(text)
                if key.due_ms > now * 1000 or count == _STEP:
                    self._earliest[job] = key.due_ms
                    break
                self._table.delete(key)
                taken.append((key.subject, value))
        return taken

    def start_review(self, job: str) -> None:
        """The job has changed, so one of its timers may be waiting for a URL that is no longer wanted."""
        if job in self._reviews:
            self._review_again.add(job)
        elif job in self._earliest:
            self._reviews[job] = ""

    @property
    def reviewing(self) -> bool:
        return bool(self._reviews)

    def next_for_review(self) -> list[tuple[TimerKey, str]]:
        """Some more timers of the jobs under review, with their values."""
        found = []
        for job, cursor in list(self._reviews.items()):
            batch = list(islice(self._table.scan(keys.prefix(job), cursor), _STEP))
            found += [(TimerKey(key), value) for key, value in batch]
            if len(batch) == _STEP:
                self._reviews[job] = keys.after(batch[-1][0])
            elif job in self._review_again:
                self._review_again.remove(job)
                self._reviews[job] = ""
            else:
                del self._reviews[job]
        return found

    def cancel(self, key: TimerKey) -> None:
        self._table.delete(key)
