"""Keeps the host's delay between the pages that one admitted request loads: a login's, and a script's redirects."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Pacer:
    def __init__(self, delay: float = 0.0) -> None:
        self._delay = delay
        self._one_at_a_time = asyncio.Lock()
        self._free_at = self._waiting_until = 0.0
        self._deadlines: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Waits for the delay before a request. The first starts at once, since its queue has already waited."""
        now = asyncio.get_running_loop().time
        async with self._one_at_a_time:
            if (wait := self._free_at - now()) > 0:
                self._waiting_until = self._free_at
                for deadline in self._deadlines:
                    if (when := deadline.when()) is not None and not deadline.expired():
                        deadline.reschedule(when + wait)
                await asyncio.sleep(wait + 0.001)  # the loop's clock counts whole milliseconds
            try:
                yield
            finally:
                self._free_at = now() + self._delay

    @asynccontextmanager
    async def timeout(self, seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
        """Like `asyncio.timeout`, but time spent waiting for a turn does not count."""
        start = max(asyncio.get_running_loop().time(), self._waiting_until)
        async with asyncio.timeout_at(None if seconds is None else start + seconds) as deadline:
            self._deadlines.add(deadline)
            try:
                yield deadline
            finally:
                self._deadlines.discard(deadline)
