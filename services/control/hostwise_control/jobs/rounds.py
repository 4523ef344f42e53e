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
Lull = tuple[int, int]
"""Of a subject with nothing pending: how many URLs it has ever opened, and how many are scheduled."""

_RESEND_AFTER = 10


class Roll:
    """One marker for each partition of a topic, sent again until each has been echoed."""

    def __init__(
        self, outbox: Outbox, topic: Topic, partitions: int, serial: int, close_job: str | None = None
    ) -> None:
        self._outbox, self._topic = outbox, topic
        self._marker = Marker(token=uuid.uuid4().hex, close_job=close_job, serial=serial)
        self._missing = set(range(partitions))
        self._sent_at: float | None = None

    def call(self, now: float) -> bool:
        """Returns whether all have answered."""
        if self._sent_at is None or now - self._sent_at > _RESEND_AFTER:
            self._sent_at = now
            for partition in sorted(self._missing):
                self._outbox.send(self._topic, "", self._marker, partition)
        return not self._missing

    def hear(self, echo: Echo) -> None:
        if echo.token == self._marker.token:
            self._missing.discard(echo.partition)


class Rounds:
    def __init__(self, outbox: Outbox, partitions: int, lull_of: Callable[[Subject], Lull | None]) -> None:
        """`lull_of` gives None for a subject that has work."""
        self._outbox, self._partitions, self._lull_of = outbox, partitions, lull_of
        self._roll: Roll | None = None
        self._asked: set[Subject] = set()
        self._in_round: set[Subject] = set()
        self._last_seen: dict[Subject, Lull] = {}

    @property
    def busy(self) -> bool:
        return bool(self._roll or self._asked)

    def ask(self, subject: Subject) -> None:
        if subject not in self._in_round:
            self._asked.add(subject)

    def disturb(self, subject: Subject) -> None:
        """Work has been sent after the last marker, so what was seen no longer counts."""
        self._last_seen.pop(subject, None)
        if subject in self._in_round:
            self._in_round.remove(subject)
            self._asked.add(subject)

    def hear(self, echo: Echo) -> None:
        if self._roll:
            self._roll.hear(echo)

    def step(self, now: float, serial: int) -> list[Subject]:
        """Returns the subjects that have just been shown to be quiet."""
        quiet = []
        if self._roll and self._roll.call(now):
            self._roll = None
            for subject in sorted(self._in_round):
                lull, before = self._lull_of(subject), self._last_seen.pop(subject, None)
                if lull is not None and lull == before:
                    quiet.append(subject)
                elif lull is not None:
                    self._last_seen[subject] = lull
                    self._asked.add(subject)
            self._in_round = set()
        if self._asked and not self._roll:
            self._in_round, self._asked = self._asked, set()
            self._roll = Roll(self._outbox, Topic.STATUS, self._partitions, serial)
            self._roll.call(now)
        return quiet
