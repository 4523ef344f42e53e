"""A pool of browsers. They start on demand, and are replaced after an error or `browser.recycle_after` pages."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hostwise_config.settings.browser import Browser
from hostwise_fetcher.transports.browser.chromium import Chromium
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

_BORROWERS_PER_BROWSER = 4


def browser_count(settings: Browser) -> int:
    return settings.count or (1 if settings.cdp_url else 2)


class Pool:
    def __init__(self, settings: Browser, *, sandboxed: bool) -> None:
        self._settings, self._sandboxed = settings, sandboxed
        self._places = asyncio.Semaphore(browser_count(settings))
        self._idle: list[Chromium] = []
        self._running: set[Chromium] = set()
        self._closing: set[asyncio.Task[None]] = set()
        self._closed = False
        self._borrowers = 0

    @property
    def crowded(self) -> bool:
        """Whether enough pages are waiting to keep every browser busy."""
        return self._borrowers >= _BORROWERS_PER_BROWSER * browser_count(self._settings)

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[Chromium]:
        """A browser whose borrower raises, or is cancelled, is not lent again."""
        self._borrowers += 1
        try:
            async with self._places, self._lend() as chromium:
                yield chromium
        finally:
            self._borrowers -= 1

    @asynccontextmanager
    async def _lend(self) -> AsyncIterator[Chromium]:
        chromium, reusable = await self._take(), False
        try:
            await chromium.started()
            yield chromium
            reusable = chromium.pages < self._settings.recycle_after
        finally:
            if reusable:
                self._idle.append(chromium)
            else:
                self._retire(chromium)

    async def close(self) -> None:
        self._closed = True
        for chromium in list(self._running):
            self._retire(chromium)
        await self._retired()

    async def _take(self) -> Chromium:
        while self._idle and not self._closed:
            chromium = self._idle.pop()
            if chromium.connected:
                return chromium
            self._retire(chromium)
        await self._retired()  # The old one goes first: that bounds memory, and frees a remote browser.
        if self._closed:
            raise FetchError(Reason.RENDER_FAILED, "the fetcher is stopping")
        chromium = Chromium(self._settings, sandboxed=self._sandboxed)
        self._running.add(chromium)
        return chromium

    def _retire(self, chromium: Chromium) -> None:
        if chromium in self._running:
            self._running.remove(chromium)
            task = asyncio.create_task(chromium.close())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)

    async def _retired(self) -> None:
        if self._closing:
            await asyncio.wait(self._closing)
