"""Keeps a domain's many hosts from overloading the one server that they share. It does no I/O and reads no clock.

Each host has a queue of its own. Hosts of one registered domain on one address together get ten queues' worth.
A request uses a share of one queue from its start until its delay has passed.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from weakref import WeakKeyDictionary, WeakValueDictionary

from hostwise_core.urls import is_address, registered_domain
from hostwise_fetcher.politeness.host_queue import Spacing
from hostwise_fetcher.task import TaskQueue

_MAX_QUEUES = 10.001  # shares are fractions, and their sum is not exact


@dataclass(eq=False)
class _Server:
    used: float = 0.0
    delays: list[tuple[float, float]] = field(default_factory=list)
    """When each finished request's delay ends, and its share. A heap."""
    waiting: OrderedDict[TaskQueue, None] = field(default_factory=OrderedDict)

    def room(self, now: float) -> float:
        while self.delays and self.delays[0][0] <= now:
            self.used -= heappop(self.delays)[1]
        return _MAX_QUEUES - self.used


@dataclass(slots=True)
class _Host:
    server: _Server | None = None
    """None until its address is known."""
    is_next: bool = False
    """It has waited its turn, and goes before the queues that are still waiting."""
    share: float = 0.0
    started: float = 0.0


class SharedServers:
    def __init__(self, review: Callable[[TaskQueue, float], None], look_up: Callable[[TaskQueue], None] | None) -> None:
        """`review` is called for a queue that was refused, when it may try again.

        `look_up` must lead to a call of `set_address`. It is None if queues go by domain or address, and need no limit.
        """
        self._review, self._look_up = review, look_up
        self._hosts: WeakKeyDictionary[TaskQueue, _Host] = WeakKeyDictionary()
        self._servers: WeakValueDictionary[tuple[str, str], _Server] = WeakValueDictionary()
        self._full: set[_Server] = set()

    def set_address(self, queue: TaskQueue, address: str, now: float) -> None:
        key = registered_domain(queue.name), address
        self._hosts[queue].server = self._servers.setdefault(key, _Server())
        self._review(queue, now)

    def admits(self, queue: TaskQueue, spacing: Spacing, now: float) -> bool:
        """Queues that are refused take turns."""
        if self._look_up is None or is_address(queue.name):
            return True
        if (host := self._hosts.get(queue)) is None:
            self._hosts[queue] = _Host()
            self._look_up(queue)
            return False
        if (server := host.server) is None:
            return False
        is_next, host.is_next = host.is_next or not server.waiting, False
        if is_next and server.room(now) >= _share(queue, spacing):
            return True
        server.waiting[queue] = None
        self._full.add(server)
        return False

    def start(self, queue: TaskQueue, spacing: Spacing, now: float) -> None:
        if (host := self._hosts.get(queue)) and host.server:
            host.share, host.started = _share(queue, spacing), now
            host.server.used += host.share

    def finish(self, queue: TaskQueue, spacing: Spacing, now: float) -> None:
        if (host := self._hosts.get(queue)) and host.server:
            free_at = max(now + spacing.delay, host.started + queue.limits.min_gap / host.share)
            heappush(host.server.delays, (free_at, host.share))
            self._wake(host.server, now)

    def tick(self, now: float) -> None:
        for server in list(self._full):
            self._wake(server, now)

    def _wake(self, server: _Server, now: float) -> None:
        for _ in range(min(int(server.room(now)), len(server.waiting))):
            queue = server.waiting.popitem(last=False)[0]
            self._hosts[queue].is_next = True
            self._review(queue, now)
        if not server.waiting:
            self._full.discard(server)


def _share(queue: TaskQueue, spacing: Spacing) -> float:
    return 1 if spacing.exclusive else 1 / queue.limits.connections
