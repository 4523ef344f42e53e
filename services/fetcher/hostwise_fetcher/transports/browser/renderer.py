"""Renders a page: loads it, logs in, runs the page actions and behaviours, reads the DOM and captures its video."""

from __future__ import annotations

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager

from pydantic_core import to_json

from hostwise_config.jobs.page_actions import load_page_actions
from hostwise_config.plugin_loading import close_plugins, load_plugins
from hostwise_config.settings import Settings
from hostwise_core.caches import BoundedCache
from hostwise_core.content.script_built import shows_nothing
from hostwise_core.plugins.base import PageAction
from hostwise_fetcher.transports.browser.actions import Attachment
from hostwise_fetcher.transports.browser.behaviors import Behaviors, dismiss_consent, find_routes, move_mouse
from hostwise_fetcher.transports.browser.login import Login
from hostwise_fetcher.transports.browser.pool import Pool
from hostwise_fetcher.transports.browser.replies import ReplyCache
from hostwise_fetcher.transports.browser.sandbox import NoBrowserError, is_root
from hostwise_fetcher.transports.browser.tab import Tab, open_tab
from hostwise_fetcher.transports.browser.visit import Rendering, Visit, html_resource, resource
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.masking import MASK, Secrets
from hostwise_fetcher.transports.video.capture import VideoCapture
from hostwise_schemas.base import Metadata
from hostwise_schemas.fetching import BrowsingReport, Capture
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import SeedSettings

log = logging.getLogger(__name__)

_NOINDEX = re.compile(r'<meta [^<>]{0,200}content="[^"<>]{0,200}\b(?:noindex|none)\b', re.IGNORECASE)
_LOGINS_BYTES = 20_000_000
_MAX_METADATA_VALUE = 100_000

_ERASE = """([encodings, mask]) => {
  const texts = document.createTreeWalker(document, NodeFilter.SHOW_TEXT);
  const erase = (node, key) => {
    for (const each of encodings) if (node[key].includes(each)) node[key] = node[key].replaceAll(each, mask);
  };
  while (texts.nextNode())
    if (!texts.currentNode.parentElement?.matches('script, style')) erase(texts.currentNode, 'data');
  for (const field of document.querySelectorAll('input:not([type=hidden]), textarea')) erase(field, 'value');
}"""


class Renderer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.browser
        self._actions = load_plugins(settings.plugins.page_actions, PageAction, "plugins.page_actions")  # type: ignore[type-abstract]
        self._sandboxed = Pool(self._settings, sandboxed=True)
        # Containers that run as root seldom allow the sandbox, so a browser that root asks for goes without.
        local_root = is_root() and not self._settings.cdp_url
        self._asked_for = Pool(self._settings, sandboxed=False) if local_root else self._sandboxed
        self._cache = ReplyCache(self._settings.cache_size)
        self._logins: BoundedCache[Hashable, Login] = BoundedCache(_LOGINS_BYTES)

    @property
    def crowded(self) -> bool:
        return self._sandboxed.crowded or self._asked_for.crowded

    async def render(self, first: Capture, visit: Visit, route: str = "") -> Rendering:
        """Renders a page that has been fetched already. `first` is neither requested again nor kept.

        `route` is the fragment to open it with, from its `#`.
        """
        login, seed = self._login(visit), visit.session.seed
        async with self._tab(visit) as tab:
            successes = login.successes if login else 0
            tab.relay.first = first
            if not await tab.load(address := first.url + route):
                raise FetchError(Reason.RENDER_FAILED, "the browser did not open the reply as a page")
            if login:
                await login.attempt(tab, address, successes)
            if tab.relay.secrets.pattern:
                await _erase_password(tab)
            behaviors = Behaviors(tab, self._settings, seed)
            if seed.behaviors:
                await move_mouse(tab)
                await dismiss_consent(tab, self._settings)
            metadata = await self._act(tab, seed)
            if seed.behaviors:
                await behaviors.run()
            html = await tab.read(behaviors.kept)
            url = tab.relay.secrets.mask_url(tab.url or first.url)
            routes = await find_routes(tab, seed, behaviors.kept)
        relay = tab.relay
        metadata = _publish(metadata, url + route, visit, relay.secrets)
        if _NOINDEX.search(html) or "noindex" in first.headers.get("x-robots-tag", "").lower():
            # It gets no document, so this is where the WACZ's page list finds its text.
            visit.keep(html_resource(f"rendered-dom:{address}", html))
        # The browser is free by now, for however long the video takes.
        video = VideoCapture(self._settings, visit, url, relay.loaded)
        videos = await video.run(html, list(relay.media))
        fetched = dict.fromkeys([*relay.loaded, *videos])
        loaded = tuple(each for each in fetched if relay.secrets.mask_url(each) == each)
        report = BrowsingReport(routes=routes, logged_in=login.is_member if login else None)
        problem = tab.problem or (relay.limit_reached and f"it reached {relay.limit_reached}")
        if not problem and relay.first_loss and shows_nothing(html.encode(errors="replace")):
            problem = f"it stayed empty, and {relay.first_loss}"
        if problem:
            report.problem, report.message = Reason.RENDER_INCOMPLETE.value, relay.secrets.mask(problem)
        elif video.problem:
            report.problem, report.message = Reason.VIDEO_NOT_CAPTURED.value, relay.secrets.mask(video.problem)
        return Rendering(url, html, loaded, metadata, report)

    async def ensure_login(self, visit: Visit) -> None:
        """Logs in at the seed's page, unless this process has done so. Raises FetchError if that fails."""
        login, session = self._login(visit), visit.session
        if login is None or login.tried:
            return
        async with login.opening:
            login.check()
            if login.tried or await visit.refusal(session.seed_url, True):
                return
            async with self._tab(visit) as tab:
                successes = login.successes
                if await tab.load(session.seed_url):
                    await login.seek(tab, successes)
            if (failure := tab.relay.failure) and not failure.final and not login.tried:
                raise FetchError(failure.reason, tab.relay.secrets.mask(failure.message))
            login.tried = login.tried or tab.relay.status < 500

    async def close(self) -> None:
        try:
            await asyncio.gather(*(pool.close() for pool in {self._sandboxed, self._asked_for}))
        finally:
            close_plugins(self._actions)

    def _login(self, visit: Visit) -> Login | None:
        """Raises if the seed's login has failed before."""
        if not visit.session.identity.password:
            return None
        key = visit.session.key, visit.session.seed_url
        login = self._logins.get(key) or Login(self._settings)
        self._logins.put(key, login, len(visit.session.seed_url) + login.size)
        login.check()
        return login

    @asynccontextmanager
    async def _tab(self, visit: Visit) -> AsyncIterator[Tab]:
        """Whatever goes wrong comes out as a FetchError, with no password in it or in its cause."""
        mask = visit.session.identity.secrets.mask
        pool = self._asked_for if visit.asked else self._sandboxed
        try:
            async with pool.borrow() as chromium, open_tab(chromium, self._settings, visit, self._cache) as tab:
                yield tab
            return
        except NoBrowserError:
            raise
        except FetchError as error:
            failure = FetchError(error.reason, mask(error.message), final=error.final)
        except TimeoutError:
            message = f"the page was not ready after {self._settings.page_timeout:g} s (browser.page_timeout)"
            failure = FetchError(Reason.RENDER_FAILED, message)
        except Exception as error:  # Playwright raises a plain Exception when its driver dies.
            failure = FetchError(Reason.RENDER_FAILED, f"the browser failed: {_summary(mask(str(error)))}")
        raise failure from None

    async def _act(self, tab: Tab, seed: SeedSettings) -> Metadata:
        own = load_page_actions(seed.page_actions)
        try:
            return await self._apply(tab, [*self._actions, *own])
        finally:
            close_plugins(own)

    async def _apply(self, tab: Tab, actions: list[PageAction]) -> Metadata:
        metadata: Metadata = {}
        mask = tab.relay.secrets.mask
        for action in actions:
            try:
                async with tab.own_time(self._settings.action_timeout):
                    await action.apply(tab.page, metadata)
            except Exception as error:
                problem = _summary(mask(str(error))) or type(error).__name__
                log.warning("Page action %s failed on %s: %s", type(action).__name__, mask(tab.page.url), problem)
        if actions:
            await tab.settle()
        return metadata


def _summary(text: str) -> str:
    """Playwright follows its first line with a log of the call."""
    return text.partition("\n")[0][:300]


async def _erase_password(tab: Tab) -> None:
    """Keeps the password out of screenshots. The script is given only text that the page already holds."""
    secrets = tab.relay.secrets
    shown = "[document.body?.innerText, ...[...document.querySelectorAll('input, textarea')].map(f => f.value)].join()"

    async def erase() -> None:
        if encodings := secrets.encodings_in(await tab.page.evaluate(shown)):
            await tab.page.evaluate(_ERASE, [list(encodings), MASK])

    await tab.despite_navigation(erase)


def _publish(metadata: Metadata, url: str, visit: Visit, secrets: Secrets) -> Metadata:
    """Archives the attachments, and makes the rest fit for a message."""
    published: Metadata = {}
    for key, value in metadata.items():
        if isinstance(value, Attachment):
            published[key] = name = f"{value.scheme}:{url}"
            visit.keep(resource(name, value.media_type, value.body))
            continue
        try:
            text = to_json(value, inf_nan_mode="null", fallback=str)
            if len(text) > _MAX_METADATA_VALUE:
                raise ValueError(f"it is over {_MAX_METADATA_VALUE} bytes")
            published[key] = secrets.mask_json(json.loads(text))
        except ValueError as error:
            log.warning("The metadata %r of %s was dropped: %s", key, url, secrets.mask(str(error)))
    return published
