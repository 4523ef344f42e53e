"""How one replica of a service is doing, for its probes and its heartbeats."""

import os
import socket
import time
from collections import deque
from dataclasses import dataclass, field

from hostwise_control.reports.causes import REFUSALS
from hostwise_core import keys
from hostwise_schemas.crawldb import Outcome
from hostwise_schemas.progress import Heartbeat, QueueReport, RecentError

_HUNG_AFTER = 300
_MAX_ERROR_TEXT = 20_000


@dataclass
class Health:
    service: str
    replica: str = field(default_factory=lambda: f"{socket.gethostname()}-{os.getpid()}")
    ready: bool = False
    problem: str | None = None
    handled: int = 0
    errors: int = 0
    stepped_at: float = field(default_factory=time.monotonic)
    queues: tuple[QueueReport, ...] = ()
    arriving: dict[str, int] = field(default_factory=dict)
    _recent_errors: deque[RecentError] = field(default_factory=lambda: deque(maxlen=20))

    @property
    def alive(self) -> bool:
        return time.monotonic() - self.stepped_at < _HUNG_AFTER

    @property
    def key(self) -> str:
        return keys.heartbeat(self.service, self.replica)

    def note(self, outcome: Outcome) -> bool:
        """Keeps it if it is an error, and returns whether it was."""
        if failed := outcome.result in ("ERROR", "FETCH_ERROR") and outcome.reason not in REFUSALS:
            message = outcome.message and outcome.message[:300]
            error = RecentError(
                at=time.time(), job=outcome.job, url=outcome.url, reason=outcome.reason, message=message
            )
            self._recent_errors.append(error)
            while sum(len(each.url) for each in self._recent_errors) > _MAX_ERROR_TEXT:
                self._recent_errors.popleft()
        return failed

    def heartbeat(self, lag: int, positions: dict[int, int] | None = None) -> Heartbeat:
        return Heartbeat(
            service=self.service,
            replica=self.replica,
            at=time.time(),
            ready=self.ready,
            problem=self.problem,
            lag=lag,
            handled=self.handled,
            errors=self.errors,
            positions=positions or {},
            queues=self.queues,
            arriving=self.arriving,
            recent_errors=tuple(self._recent_errors),
        )
