"""What the dispatcher asks of the transports. The simulated tests put a fake web behind it."""

from typing import Protocol

from hostwise_fetcher.robots.cache import Site
from hostwise_fetcher.task import Task, TaskQueue
from hostwise_schemas.fetching import FetchRequest
from hostwise_schemas.seed_settings import SeedSettings


class Transports(Protocol):
    """The part of the fetcher that does the I/O."""

    def robots_owner(self, request: FetchRequest, seed: SeedSettings) -> str:
        """Empty, unless a plug-in with robots rules of its own fetches this URL."""

    def look_up(self, queue: TaskQueue) -> None:
        """Finds the address of the queue's host, and gives it to `Dispatcher.servers`."""

    def reserve(self, task: Task) -> bool:
        """Whether there is room for the task's own request. If so, it is started at once."""

    def start(self, queue: TaskQueue, task: Task, site: Site | None) -> None:
        """Begins the task's request, or one for the given site's robots.txt."""
