"""Decides which queue starts a request next. It does no I/O and reads no clock."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count

from hostwise_fetcher.politeness.fair_queue import FairQueue
from hostwise_fetcher.task import TaskQueue

_IDLE_GRACE = 30  # seconds for which an idle queue, and so its back-off, is kept
_FAVOURED_FOR = 60  # seconds for which a started queue goes first, while its robots.txt and connection are at hand
_MAX_QUEUES = 100_000  # past this, idle queues are dropped even on hold: the frontier knows the hold too


class Scheduler:
    def __init__(self, concurrency: int, advance: Callable[[TaskQueue, float], float | None]) -> None:
        """`advance` starts one of a queue's requests if it may. It returns when to call it again, or None for when a
        request of that queue has ended."""
        self.queues: dict[str, TaskQueue] = {}
        self.active = 0
        self.concurrency, self._advance = concurrency, advance
        self._wake_ups: list[tuple[float, int, TaskQueue]] = []
        self._due: FairQueue[tuple[float, TaskQueue, bool]] = FairQueue()
        self._order = count()

    def review(self, queue: TaskQueue, at: float) -> None:
        """Has `advance` called for the queue no later than `at`."""
        if queue.wake_at is None or at < queue.wake_at:
            queue.wake_at = at
            heappush(self._wake_ups, (at, next(self._order), queue))

    def finished(self, queue: TaskQueue, now: float) -> None:
        self.active -= 1
        self.review(queue, now)

    def run(self, now: float) -> float | None:
        """Starts what is due: jobs by priority, and within one the queues started lately, then the longest overdue.

        Returns when to run again, or None for after a change.
        """
        while self.active < self.concurrency:
            next_due = self._collect_due(now)
            if not self._due.size:
                return next_due
            job, before = self._due.next_job()[0], self.active
            self._review_now(*self._due.pop(), now)
            if self.active == before:
                self._due.refund(job)
        return None

    def _review_now(self, at: float, queue: TaskQueue, favoured: bool, now: float) -> None:
        if at != queue.wake_at or self.queues.get(queue.name) is not queue:
            return
        queue.wake_at = None
        before = queue.active
        again = self._advance(queue, now) if queue.size else None
        self.active += queue.active - before
        if queue.active > before and not favoured:
            queue.favoured_until = now + _FAVOURED_FOR
        if again is not None:
            self.review(queue, max(again, now))

    def _collect_due(self, now: float) -> float | None:
        """Returns the time of the first wake-up that is not yet due."""
        while self._wake_ups:
            at, _, queue = self._wake_ups[0]
            if at > now and at == queue.wake_at:
                return at
            heappop(self._wake_ups)
            if at == queue.wake_at and queue.size:
                job, weight = queue.next_job()
                favoured = now < queue.favoured_until
                self._due.push(job, 0 if favoured else 1, (at, queue, favoured), weight)
            elif at == queue.wake_at:
                queue.wake_at = None
        return None

    def forget_idle(self, now: float) -> None:
        crowded = len(self.queues) > _MAX_QUEUES
        for queue in [queue for queue in self.queues.values() if not queue.size and not queue.active]:
            keep_until = queue.delays_end_at if crowded else max(queue.delays_end_at, queue.hold_until) + _IDLE_GRACE
            if keep_until <= now:
                del self.queues[queue.name]
