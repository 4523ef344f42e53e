"""Slows a queue down when its server asks for that, or stops answering."""

import math
import random
from datetime import UTC
from email.utils import parsedate_to_datetime

from hostwise_config.settings.crawling import Retry
from hostwise_schemas.fetching import Capture

_JITTER = 0.2


def retry_after(capture: Capture, now: float, most: float) -> float | None:
    """The seconds that a reply asks for. A date is read against the server's own clock, if it gives one."""
    value = capture.headers.get("retry-after", "").partition("\n")[0].strip()
    if not value or capture.status < 400 or capture.status in (404, 410):
        return None
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return min(float(value), most)
    if (date := _timestamp(value)) is None:
        return None
    return min(max(date - (_timestamp(capture.headers.get("date", "")) or now), 0), most)


def _timestamp(text: str) -> float | None:
    try:
        date = parsedate_to_datetime(text)
        return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


class Backoff:
    """Each method returns how long to hold the queue. Times are monotonic."""

    __slots__ = ("_judged_at", "_level", "_pardoned", "_retry", "_unavailable", "last_failure", "silences")

    def __init__(self, retry: Retry) -> None:
        self._retry = retry
        self._level = self._unavailable = self.silences = 0
        self._judged_at = -math.inf
        self._pardoned = False
        self.last_failure = ""

    @property
    def dead(self) -> bool:
        return self.silences >= self._retry.dead_after

    def reply(self, status: int, asked: float | None, started: float, now: float, delay: float) -> float:
        self.silences, self._pardoned = 0, False
        if asked is not None:
            return asked
        if status not in (429, 503):
            self._level = self._unavailable = 0
            return 0
        self._unavailable += 1
        return self._next_step(started, now, delay) if status == 429 or self._unavailable > 1 else 0

    def silence(self, message: str, started: float, now: float, delay: float) -> float:
        if started < self._judged_at:
            return 0
        self.silences += 1
        self.last_failure = message
        if self.silences > 1:
            return self._next_step(started, now, delay)
        self._judged_at = now
        return 0

    def pardon(self) -> bool:
        """Starts the count again, once between two replies. Returns whether it did."""
        if self._pardoned:
            return False
        self._pardoned, self.silences, self._level = True, 0, 0
        return True

    def _next_step(self, started: float, now: float, delay: float) -> float:
        if started < self._judged_at:
            return 0  # it was already running at the last step, so it is no news
        self._judged_at = now
        step = min(max(self._retry.delay, delay) * 2**self._level, self._retry.max_backoff)
        self._level = min(self._level + 1, 32)
        return step * random.uniform(1, 1 + _JITTER)
