"""The fetcher's queues as the console shows them."""

from collections.abc import Iterable
from heapq import nlargest

from hostwise_fetcher.task import TaskQueue
from hostwise_schemas.progress import QueueReport

_HOLD_SHOWN_FOR = 30  # so that short holds between two reports still show


def busiest(queues: Iterable[TaskQueue], count: int, now: float, wall: float) -> tuple[QueueReport, ...]:
    """Those on hold come first. `now` is monotonic."""
    in_use = (queue for queue in queues if queue.used or queue.size or queue.active or queue.hold_until > now)
    chosen = nlargest(
        count, in_use, key=lambda queue: (max(queue.hold_until, queue.away_until) > now, queue.size + queue.active)
    )
    return tuple(_report(queue, now, wall) for queue in chosen)


def _report(queue: TaskQueue, now: float, wall: float) -> QueueReport:
    until = queue.hold_until if queue.hold_until > now else queue.wake_at
    if queue.hold_until > now:
        waiting_for = "Retry-After or back-off"
    elif queue.away_until > now:
        waiting_for, until = "the host to come back", queue.away_until
    elif until is None:
        waiting_for = "a reply"
    elif until > now:
        waiting_for = "Crawl-delay" if queue.exclusive else "its delay"
    else:
        waiting_for = "a free fetcher"
    return QueueReport(
        queue=queue.name,
        waiting=queue.size,
        active=queue.active,
        delay=queue.delay,
        waiting_for=waiting_for,
        until=wall + until - now if until and until > now else None,
        slowed_by=queue.slowed_by(now - _HOLD_SHOWN_FOR),
        response_time=queue.response_time,
    )
