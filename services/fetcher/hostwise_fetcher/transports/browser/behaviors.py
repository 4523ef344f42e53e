"""What is done to every rendered page so that it loads all that it has, and how its routes are found."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress

from hostwise_config.settings.browser import Browser
from hostwise_core.hash_routes import page_url
from hostwise_core.urls import origin_of
from hostwise_fetcher.transports.browser import playwright, scripts
from hostwise_fetcher.transports.browser.tab import Tab
from hostwise_schemas.seed_settings import SeedSettings

log = logging.getLogger(__name__)

_MAX_FRAMES = 10
_MAX_ROUTES = 5000
_STEP_PATIENCE = 3
"""For the requests of one step. A page that polls never goes quiet."""
_SCRIPT_TIMEOUT = 10


async def move_mouse(tab: Tab) -> None:
    """To seem fast, some pages load their scripts only at the first sign of a person."""
    if await tab.despite_navigation(lambda: tab.page.evaluate("window[Symbol.for('hostwise')]?.listensToMouse")):
        await tab.page.mouse.move(2, 2, steps=2)
        await tab.settle()


async def dismiss_consent(tab: Tab, settings: Browser) -> None:
    """The page may reload itself afterwards."""
    pressed = tab.relay.reads_only = True
    with suppress(playwright.Error):  # It navigated before the script returned.
        outcome = await tab.page.evaluate_handle(scripts.CONSENT, {"findFrame": True})
        if (element := outcome.as_element()) is None:
            pressed = await outcome.json_value()
        elif not await _consent_in(await element.content_frame()):
            pressed = await tab.page.evaluate(scripts.CONSENT, {})
    if pressed:
        async with tab.own_time(settings.page_timeout):
            await tab.settle(settings.timer_wait)
    tab.relay.reads_only = False


async def _consent_in(frame: playwright.Frame | None) -> bool:
    with suppress(TimeoutError):
        answer = frame and await asyncio.wait_for(frame.evaluate(scripts.CONSENT, {"inOverlay": True}), _STEP_PATIENCE)
        return bool(answer)
    return False


class Behaviors:
    """Scrolls a page and its own site's frames, and uses their controls. The page cannot leave meanwhile."""

    def __init__(self, tab: Tab, settings: Browser, seed: SeedSettings) -> None:
        self.kept = ""
        """What the page showed and then replaced, as HTML."""
        self._tab, self._settings = tab, settings
        controls = [control.model_dump() for control in seed.controls]
        self._options = {"controls": controls, "timerWait": settings.timer_wait * 1000}

    async def run(self) -> None:
        tab, page = self._tab, self._tab.page
        deadline = asyncio.get_running_loop().time() + self._settings.behavior_timeout
        tab.relay.reads_only = True
        done: list[playwright.Frame] = []
        async with tab.own_time(self._settings.behavior_timeout + self._settings.page_timeout):
            while len(done) < _MAX_FRAMES and (frame := self._next_frame(done)):
                done.append(frame)
                try:
                    await self._run_in(frame, deadline)
                except playwright.Error as error:
                    if frame is page.main_frame:
                        cause = error.message.partition("\n")[0][:200]
                        tab.problem = f"scrolling and opening its controls failed: {cause}"

    def _next_frame(self, done: list[playwright.Frame]) -> playwright.Frame | None:
        """Frames of other sites are mostly advertisements, in which nothing may be pressed."""
        page = self._tab.page
        own = (frame for frame in page.frames if origin_of(frame.url) == origin_of(page.url))
        return next((frame for frame in own if frame not in done), None)

    async def _run_in(self, frame: playwright.Frame, deadline: float) -> None:
        relay, now = self._tab.relay, asyncio.get_running_loop().time
        behaviors = await frame.evaluate_handle(scripts.BEHAVIORS, self._options)
        waited_for, settled = relay.requests, True
        while True:
            if now() >= deadline:
                self._tab.problem = "it had more to load after browser.behavior_timeout"
                await self._tab.settle()
                break
            acted, requested = await behaviors.evaluate("behaviors => behaviors.step()")
            if acted:
                settled = False
                if requested or relay.requests > waited_for:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(relay.wait_until_quiet(), _STEP_PATIENCE)
            elif settled:
                break
            else:  # A late reply may bring more to do.
                await self._tab.settle()
                settled = True
            waited_for = relay.requests if not relay.busy else waited_for
        kept = await behaviors.evaluate("behaviors => behaviors.finish()")
        self.kept += kept if frame is self._tab.page.main_frame else ""


async def find_routes(tab: Tab, seed: SeedSettings, kept: str) -> dict[str, str]:
    """Comes last: it presses buttons to learn where they lead, once neither requests nor cookies can leave the page."""
    await tab.cookies.end()
    tab.relay.offline = True
    found: list[list[str]] = []
    async with tab.own_time(None):
        for press in (False, True) if seed.behaviors else (False,):  # If pressing breaks the page, the links remain.
            options = {"press": press, "kept": kept, "followNofollow": seed.follow_nofollow}
            try:
                with suppress(playwright.Error):
                    found += await asyncio.wait_for(tab.page.evaluate(scripts.ROUTES, options), _SCRIPT_TIMEOUT)
            except TimeoutError:
                tab.problem = tab.problem or "it stopped answering before all of its routes were found"
    routes: dict[str, str] = {}
    secrets = tab.relay.secrets
    for written, label in found[: 2 * _MAX_ROUTES]:
        if (url := page_url(written)) and url.startswith(("http://", "https://")) and secrets.mask_url(url) == url:
            routes[url] = routes.get(url) or secrets.mask(label)
    return routes
