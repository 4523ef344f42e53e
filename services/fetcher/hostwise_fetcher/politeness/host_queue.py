"""One politeness queue: its waiting requests, and when the next may start. Times are monotonic."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from hostwise_fetcher.politeness.fair_queue import FairQueue

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Limits:
    delay: float
    min_gap: float = 0.0
    connections: int = 1
    named: bool = False
    """Whether the delay was set for this queue by name."""


class Spacing(NamedTuple):
    """The delay that one request needs, both before it starts and after it ends."""

    delay: float
    exclusive: bool = False
    """No other connection may be in use, or still waiting out its delay."""


class HostQueue(FairQueue[T]):
    def __init__(self, name: str, limits: Limits, partition: int = 0, inherited_at: float = -math.inf) -> None:
        """`inherited_at` is the latest that a former owner's request can have ended."""
        super().__init__()
        self.name, self.limits, self.partition, self.inherited_at = name, limits, partition, inherited_at
        self.inherited_delay = 0.0
        """The longest delay named in any request, which is waited out after a hand-over."""
        self.active = 0
        self.hold_until = self.favoured_until = -math.inf
        self.wake_at: float | None = None
        """When the scheduler will next look at it."""
        self._free = deque([(inherited_at, 0.0)] * limits.connections)  # each idle connection's last end and delay
        self._not_before = inherited_at + limits.min_gap
        self._exclusive = False

    @property
    def busy(self) -> bool:
        return self._exclusive or not self._free

    def ready_at(self, spacing: Spacing) -> float | None:
        """When such a request may start, or None until one that is running ends."""
        if self.busy or (spacing.exclusive and self.active):
            return None
        end, delay = self._free[0]
        waited = end + max(delay, spacing.delay)
        if spacing.exclusive and len(self._free) > 1:
            waited = max(end + max(delay, spacing.delay) for end, delay in self._free)
        return max(waited, self._not_before, self.hold_until, self.inherited_at + self.inherited_delay)

    def start(self, now: float, spacing: Spacing) -> None:
        self._free.popleft()
        self.active += 1
        self._exclusive = spacing.exclusive
        self._not_before = now + self.limits.min_gap

    def note_real_start(self, now: float) -> None:
        """A busy event loop may start a request late. `min_gap` counts from the real start."""
        self._not_before = max(self._not_before, now + self.limits.min_gap)

    def finish(self, now: float, spacing: Spacing) -> None:
        """The spacing may differ from that at the start, since robots.txt can change it."""
        self._free.append((now, spacing.delay))
        self.active -= 1
        self._exclusive = False
        if spacing.exclusive:
            self._not_before = max(self._not_before, now + spacing.delay)

    @property
    def delays_end_at(self) -> float:
        """When all its delays are over, not counting a hold."""
        return max(self._not_before, *(end + max(delay, self.limits.delay) for end, delay in self._free))
