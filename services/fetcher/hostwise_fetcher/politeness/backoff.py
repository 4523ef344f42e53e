"""Slows a queue down when its server asks for that."""

import math
import random
from datetime import UTC
from email.utils import parsedate_to_datetime

from hostwise_config.settings.crawling import Retry
from hostwise_schemas.fetching import Capture

_JITTER = 0.2


def retry_after(capture: Capture, now: float, most: float) -> float | None:
    """The seconds that a reply asks for. A date is read against the server's own clock, if it gives one."""
    if capture.status < 400 or capture.status in (404, 410):
        return None
    value = capture.headers.get("retry-after", "").partition("\n")[0].strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return min(float(value), most)
    if not value or (date := _timestamp(value)) is None:
        return None
    return min(max(date - (_timestamp(capture.headers.get("date", "")) or now), 0), most)


def _timestamp(text: str) -> float | None:
    try:
        date = parsedate_to_datetime(text)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def step(first: float, level: int, most: float) -> float:
    """Doubles with each level, and has jitter."""
    return min(first * 2.0 ** min(level, 32), most) * random.uniform(1, 1 + _JITTER)


class Backoff:
    """Times are monotonic."""

    __slots__ = ("_judged_at", "_level", "_retry", "_unavailable")

    def __init__(self, retry: Retry) -> None:
        self._retry = retry
        self._level = self._unavailable = 0
        self._judged_at = -math.inf

    def reply(self, status: int, asked: float | None, started: float, now: float, delay: float) -> float:
        """Returns how long to hold the queue."""
        if asked is not None:
            return asked
        if status not in (429, 503):
            self._level = self._unavailable = 0
            return 0
        self._unavailable += 1
        if (status == 503 and self._unavailable == 1) or started < self._judged_at:
            return 0  # requests that ran together count as one
        self._judged_at, self._level = now, self._level + 1
        return step(max(self._retry.delay, delay), self._level - 1, self._retry.max_backoff)
