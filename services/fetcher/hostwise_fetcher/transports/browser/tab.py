"""One page in a browser profile of its own."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from hostwise_config.settings.browser import Browser
from hostwise_core.urls import normalize
from hostwise_fetcher.politeness.pacing import Pacer
from hostwise_fetcher.transports.browser import playwright, scripts
from hostwise_fetcher.transports.browser.chromium import Chromium
from hostwise_fetcher.transports.browser.cookies import PageCookies
from hostwise_fetcher.transports.browser.dom import read_dom
from hostwise_fetcher.transports.browser.relay import Relay
from hostwise_fetcher.transports.browser.replies import ReplyCache
from hostwise_fetcher.transports.browser.visit import Visit
from hostwise_fetcher.transports.http import Session

_T = TypeVar("_T")

_WAIT_FOR_TIMERS = "given => window[Symbol.for('hostwise')]?.idle(...given) ?? true"
_FILL_STORAGE = """try { for (const {name, value} of (%s)[location.origin] ?? [])
  if (localStorage.getItem(name) === null) localStorage.setItem(name, value) } catch {}"""


@dataclass
class Tab:
    page: playwright.Page
    relay: Relay
    cookies: PageCookies
    session: Session
    pacer: Pacer
    _settings: Browser
    _deadline: asyncio.Timeout
    problem: str | None = None
    """Why a part of the page may be missing."""

    @property
    def url(self) -> str | None:
        return normalize(self.page.url) if self.page.url.startswith(("http://", "https://")) else None

    async def load(self, url: str) -> bool:
        """Returns False if no page came of it, as with a download. `relay.failure` may say why."""
        try:
            await self.page.goto(url, wait_until="commit", timeout=0)
        except playwright.Error as error:
            if "net::ERR_" in error.message or "Download is starting" in error.message:
                return False
            if "interrupted by another navigation" not in error.message:
                raise
        await self.settle(self._settings.timer_wait)
        return True

    async def settle(self, timer_wait: float = 0) -> None:
        """Waits until the page, or the one that it redirects to, has loaded and gone quiet."""
        patience = min(self._settings.settle_timeout, self._settings.page_timeout / 2)
        try:
            async with self.pacer.timeout(patience):
                await self.despite_navigation(lambda: self._become_idle(timer_wait))
        except TimeoutError:
            # A script that never arrives would keep the rest of the page from being parsed.
            await self.relay.give_up()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.despite_navigation(lambda: self._become_idle(0)), patience / 5)

    async def read(self, kept: str) -> str:
        """`kept` is HTML that the page showed earlier."""
        limit = self._settings.max_resource_size
        html, has_all_frames = await self.despite_navigation(lambda: read_dom(self.page, self.relay, kept, limit))
        if not has_all_frames:
            self.problem = self.problem or "a frame did not answer, so its links were not read"
        return self.relay.secrets.mask_text(html)

    async def despite_navigation(self, step: Callable[[], Awaitable[_T]]) -> _T:
        """Starts `step` again whenever the page navigates from under it."""
        while True:
            try:
                return await step()
            except playwright.Error as error:
                if "navigat" not in error.message.partition("\n")[0]:
                    raise

    @asynccontextmanager
    async def own_time(self, seconds: float | None) -> AsyncIterator[None]:
        """Stops the page's clock, for a step that has `seconds` of its own."""
        loop = asyncio.get_running_loop()
        left = (self._deadline.when() or 0) - loop.time()
        self._deadline.reschedule(None)
        try:
            async with self.pacer.timeout(seconds):
                yield
        finally:
            self._deadline.reschedule(loop.time() + left)

    async def _become_idle(self, timer_wait: float) -> None:
        while True:
            await self.relay.wait_until_quiet()
            # A busy page answers only once it has dealt with its replies, and made the requests that follow from them.
            idle = await self.page.evaluate(_WAIT_FOR_TIMERS, [timer_wait * 1000, self.relay.refused_navigations])
            if idle and self.relay.is_quiet():
                return


@asynccontextmanager
async def open_tab(chromium: Chromium, settings: Browser, visit: Visit, cache: ReplyCache) -> AsyncIterator[Tab]:
    """Raises TimeoutError at the page's deadline. After an error the profile is left open, to go with its browser."""
    async with visit.pacer.timeout(settings.page_timeout) as deadline:
        context = await chromium.new_context(visit.session.user_agent)
        await context.add_init_script(scripts.WATCH)
        if storage := visit.session.identity.local_storage:
            await context.add_init_script(_FILL_STORAGE % json.dumps(storage))
        page = await context.new_page()
        context.on("page", _close_popup)
        cookies = PageCookies(visit.session, context)
        relay = Relay(settings, visit, chromium.devtools, cookies, cache)
        page.on("crash", lambda _: relay.cancel())  # Nothing then waits for the network, and the next call raises.
        page.on("request", relay.on_page_request)
        page.on("response", lambda response: relay.on_page_request_end(response.request))
        page.on("requestfinished", relay.on_page_request_end)
        page.on("requestfailed", relay.on_page_request_end)
        chromium.on_request = relay.on_request
        try:
            yield Tab(page, relay, cookies, visit.session, visit.pacer, settings, deadline)
            await cookies.save_to_jar()
        finally:
            chromium.on_request = None
            await relay.close()
        await context.close()


async def _close_popup(popup: playwright.Page) -> None:
    with suppress(Exception):
        await popup.close()
