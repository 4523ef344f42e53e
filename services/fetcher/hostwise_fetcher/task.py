"""A request while the fetcher holds it, and the queue that it waits in."""

from dataclasses import dataclass

from hostwise_core.catalog import JobView
from hostwise_core.seed_rules import SeedRules
from hostwise_fetcher.politeness.backoff import Backoff
from hostwise_fetcher.politeness.host_queue import HostQueue, Limits
from hostwise_fetcher.robots.cache import Site
from hostwise_schemas.fetching import FetchRequest

Attempt = tuple[str, str, str, int, int, str | None]


def attempt_of(request: FetchRequest) -> Attempt:
    """The same for a request and its re-sent copies. The serial tells apart two jobs that have had one id."""
    return request.job, request.profile, request.url, request.turn, request.routes[0].serial, request.queue


@dataclass(slots=True)
class Task:
    request: FetchRequest
    attempt: Attempt
    host: str
    view: JobView
    site: Site | None
    """None when robots.txt is ignored."""
    arrived: float

    @property
    def rules(self) -> SeedRules:
        return self.view.rules(self.request.routes[0].seed)


class TaskQueue(HostQueue[Task]):
    def __init__(self, name: str, limits: Limits, partition: int, inherited_at: float, backoff: Backoff) -> None:
        super().__init__(name, limits, partition, inherited_at)
        self.backoff = backoff
        self.delay = limits.delay
        """Of the last request."""
        self.alone = self.used = False
        self.duration = 0.05
        """A moving average of its downloads."""
