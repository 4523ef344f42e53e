"""A request while the fetcher holds it, and the queue that it waits in."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hostwise_core.catalog import JobView
from hostwise_core.hash_routes import without_route
from hostwise_core.seed_rules import SeedRules
from hostwise_fetcher.politeness.backoff import Backoff
from hostwise_fetcher.politeness.host_queue import HostQueue, Limits
from hostwise_fetcher.politeness.outages import Availability
from hostwise_fetcher.robots.cache import Site
from hostwise_fetcher.robots.rules import ALLOW_ALL, RobotsRules
from hostwise_fetcher.transports.http import Request
from hostwise_schemas.fetching import FetchRequest
from hostwise_schemas.lineage import Pace

if TYPE_CHECKING:
    from hostwise_fetcher.transports.downloader import Download

_SLOW_REPLY = 0.5
_PROBE_SIZE = 1024

Attempt = tuple[str, str, str, int, int, str | None]


def attempt_of(request: FetchRequest) -> Attempt:
    """The same for a request and its re-sent copies. The serial tells apart two jobs that have had one id."""
    return request.job, request.profile, request.url, request.turn, request.routes[0].serial, request.queue


@dataclass(slots=True)
class Task:
    request: FetchRequest
    http: Request
    attempt: Attempt
    host: str
    view: JobView
    site: Site | None
    """None when robots.txt is ignored."""
    arrived: float
    availability: Availability
    failed: "Download | None" = None
    """Its failure, while a probe finds out whether that is the URL's own."""
    is_probe: bool = False

    def probe(self) -> "Task":
        """A short request to the same site for a URL that has worked. It goes as an embed, so it is not rendered."""
        request, route = self.request.model_copy(), self.request.routes[0].model_copy()
        route.role = "embed"
        request.url = self.availability.probe_url(use_robots=self.site is not None)
        request.routes, request.validators, request.metadata = (route,), None, None
        http = Request(without_route(request.url), max_bytes=_PROBE_SIZE)
        return replace(self, request=request, http=http, failed=None, is_probe=True)

    @property
    def rules(self) -> SeedRules:
        return self.view.rules(self.request.routes[0].seed)

    @property
    def robots(self) -> RobotsRules:
        """The site's last known rules, for their Crawl-delay and sitemaps. They may have expired."""
        return (self.site and self.site.rules) or ALLOW_ALL


class TaskQueue(HostQueue[Task]):
    def __init__(self, name: str, limits: Limits, partition: int, inherited_at: float, backoff: Backoff) -> None:
        super().__init__(name, limits, partition, inherited_at)
        self.backoff = backoff
        self.delay = limits.delay
        """The delay that applied to the last request."""
        self.exclusive = self.used = False
        self.duration = 0.05
        """A moving average of its download times, in seconds."""
        self.response_time: float | None = None
        """The same average for reports. It is None until there has been a download."""
        self.hold_cause = "back_off"
        """Why it was last put on hold: `back_off` or `retry_after`."""
        self.away_until = -math.inf
        """For reports: when its site, if that is away, is next probed."""

    def note_download(self, seconds: float) -> None:
        self.duration += (seconds - self.duration) / 4
        self.response_time = seconds if self.response_time is None else (7 * self.response_time + seconds) / 8

    def has_longer_delay_than(self, task: Task) -> bool:
        """Such a request is sent back, and returns with the Crawl-delay in it, which then survives a hand-over."""
        return self.delay > max(self.limits.delay, task.request.delay or 0)

    @property
    def connections(self) -> int:
        return 1 if self.exclusive else self.limits.connections

    @property
    def interval(self) -> float:
        """The expected time between two starts."""
        return max((self.delay + self.duration) / self.connections, self.limits.min_gap)

    def pace(self, request: FetchRequest, now: float, wall: float) -> Pace:
        return Pace(
            at=wall,
            delay=self.delay if self.used else max(self.delay, request.delay or 0),
            interval=self.interval,
            connections=self.connections,
            hold_until=wall + self.hold_until - now if self.hold_until > now else None,
            slowed_by=self.slowed_by(now),
        )

    def slowed_by(self, held_since: float) -> str | None:
        """What sets its pace. A hold counts if it lasted past `held_since`."""
        if self.hold_until > held_since:
            return self.hold_cause
        if self.response_time and self.response_time > max(self.delay, _SLOW_REPLY):
            return "slow_replies"
        return None if not self.delay else "crawl_delay" if self.exclusive else "delay"
