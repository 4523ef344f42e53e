"""Finds out when a job or a seed has no work left anywhere.

A round puts a marker in every partition of `status` and waits for all the echoes. A page's links are in that topic
before its outcome is. So if one round finds nothing pending, and the next finds that nothing has been opened or
taken off the schedule since, no link can still be on its way.
"""

import uuid
from collections.abc import Callable

from hostwise_core.topics import Outbox, Topic
from hostwise_schemas.progress import Echo, Marker

Subject = tuple[str, str]  # a job, and a seed or ""
IdleCounts = tuple[int, int]
"""Of a job or seed with nothing pending: how often a URL has become pending, and how many are scheduled."""

_RESEND_AFTER = 10


class Barrier:
    """One marker for each partition of a topic, sent again until each has been echoed."""

    def __init__(
        self, outbox: Outbox, topic: Topic, partitions: int, serial: int, close_job: str | None = None
    ) -> None:
        self._outbox, self._topic = outbox, topic
        self._marker = Marker(token=uuid.uuid4().hex, close_job=close_job, serial=serial)
        self._missing = set(range(partitions))
        self._sent_at: float | None = None

    def poll(self, now: float) -> bool:
        """Returns whether all have answered."""
        if self._sent_at is None or now - self._sent_at > _RESEND_AFTER:
            self._sent_at = now
            for partition in sorted(self._missing):
                self._outbox.send(self._topic, "", self._marker, partition)
        return not self._missing

    def take_echo(self, echo: Echo) -> None:
        if echo.token == self._marker.token:
            self._missing.discard(echo.partition)


class CompletionCheck:
    def __init__(self, outbox: Outbox, partitions: int, idle_counts: Callable[[Subject], IdleCounts | None]) -> None:
        """`idle_counts` gives None for a subject that has work."""
        self._outbox, self._partitions, self._idle_counts = outbox, partitions, idle_counts
        self._barrier: Barrier | None = None
        self._asked: set[Subject] = set()
        self._in_round: set[Subject] = set()
        self._last_seen: dict[Subject, IdleCounts] = {}

    @property
    def busy(self) -> bool:
        return bool(self._barrier or self._asked)

    def ask(self, subject: Subject) -> None:
        if subject not in self._in_round:
            self._asked.add(subject)

    def invalidate(self, subject: Subject) -> None:
        """Restarts the subject's two rounds, because work has been sent for it since the last marker."""
        self._last_seen.pop(subject, None)
        if subject in self._in_round:
            self._in_round.remove(subject)
            self._asked.add(subject)

    def take_echo(self, echo: Echo) -> None:
        if self._barrier:
            self._barrier.take_echo(echo)

    def step(self, now: float, serial: int) -> list[Subject]:
        """Returns the subjects that have just been shown to be quiet."""
        quiet = []
        if self._barrier and self._barrier.poll(now):
            self._barrier = None
            for subject in sorted(self._in_round):
                counts, before = self._idle_counts(subject), self._last_seen.pop(subject, None)
                if counts is not None and counts == before:
                    quiet.append(subject)
                elif counts is not None:
                    self._last_seen[subject] = counts
                    self._asked.add(subject)
            self._in_round = set()
        if self._asked and not self._barrier:
            self._in_round, self._asked = self._asked, set()
            self._barrier = Barrier(self._outbox, Topic.STATUS, self._partitions, serial)
            self._barrier.poll(now)
        return quiet
