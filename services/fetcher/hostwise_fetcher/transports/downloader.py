"""Carries out one admitted request: by HTTP, a protocol plug-in, or HTTP and then the browser."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from hostwise_config.settings import Settings
from hostwise_core import reserved_metadata
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import Protocol
from hostwise_core.scope.automatic import seed_url_at
from hostwise_core.topics import Outbox, Topic
from hostwise_core.urls import origin_of
from hostwise_fetcher import metrics
from hostwise_fetcher.admission import Admission
from hostwise_fetcher.politeness.backoff import retry_after
from hostwise_fetcher.politeness.pacing import Pacer
from hostwise_fetcher.robots.cache import Robots, Site, SiteKey
from hostwise_fetcher.robots.rules import RobotsRules
from hostwise_fetcher.task import Task
from hostwise_fetcher.transports.browsing import Browsing
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import Request, Session, WebClient
from hostwise_fetcher.transports.protocols import Protocols
from hostwise_fetcher.transports.redaction import without_secrets
from hostwise_schemas.base import Metadata
from hostwise_schemas.fetching import BrowsingReport, Capture, FailedRequest, Fetched, FetchRequest
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import SeedSettings

if TYPE_CHECKING:
    from hostwise_fetcher.transports.browser import Rendering, Visit

_MAY_HOLD_LINKS = ("html", "xml", "gzip", "text/plain", "text/css", "octet-stream")


@dataclass(slots=True)
class Download:
    capture: Capture | None = None
    error: FetchError | None = None
    rendered: Capture | None = None
    loaded: tuple[str, ...] = ()
    metadata: Metadata | None = None
    browsing: BrowsingReport | None = None
    needs_no_browser: bool | None = None


class Downloader:
    def __init__(
        self, settings: Settings, client: WebClient, robots: Robots, admission: Admission, outbox: Outbox
    ) -> None:
        self._settings, self._client, self._robots, self._admission = settings, client, robots, admission
        self._outbox = outbox
        self._protocols = Protocols(settings)
        self._robots_locks: WeakValueDictionary[SiteKey, asyncio.Lock] = WeakValueDictionary()
        self.browsing = Browsing(settings)
        self._notes_sitemaps = any(entry.use == "sitemaps_only" for entry in settings.plugins.url_filters)

    async def close(self) -> None:
        await self.browsing.close()
        self._protocols.close()
        await self._client.close()

    def _session(self, task: Task, *, for_robots: bool | None = None) -> Session:
        request = task.request

        def log_failure(failed: FailedRequest) -> None:
            fetched = Fetched(request=request, aside=True, for_robots=for_robots, failed_request=failed)
            self._outbox.send(Topic.FETCHED, task.host, fetched)

        seed_url = seed_url_at(request.routes[0], task.host)
        session = Session(self._client, request.job, request.profile, seed_url, task.rules.settings)
        session.on_no_reply, session.delay = log_failure, lambda: self.browsing.delay(task)
        return session

    def _protocol(self, request: FetchRequest, seed: SeedSettings) -> tuple[Protocol | str, Metadata]:
        if not self._protocols:
            return "http", {}
        metadata = seed.metadata | (request.metadata or {})
        return self._protocols.choose(request.url, metadata), metadata

    def robots_owner(self, request: FetchRequest, seed: SeedSettings) -> str:
        """Part of the robots cache's key: a plug-in may have other rules for a site than HTTP has."""
        protocol, _ = self._protocol(request, seed)
        return "" if isinstance(protocol, str) else f" {id(protocol)}"

    async def address(self, task: Task) -> str:
        """Where the task's request will go. It is empty if only a proxy or a plug-in knows, or the look-up fails."""
        seed = task.rules.settings
        if not (seed.proxy or self._client.rotation) and isinstance(self._protocol(task.request, seed)[0], str):
            with suppress(FetchError, OSError):
                return await self._client.resolve(task.host)
        return ""

    def _render_mode(self, task: Task) -> str:
        seed = task.rules.settings
        protocol, _ = self._protocol(task.request, seed)
        if not isinstance(protocol, str) or task.request.routes[0].role != "page":
            return "never"
        return "always" if protocol == "browser" else seed.render

    def reserve(self, task: Task) -> bool:
        """Takes a browser slot if the task may need one, and returns False if none is free. `fetch` frees it."""
        expected = task.request.routes[0].role == "page" and self.browsing.may_render_by_default(task)
        return (self._render_mode(task) == "never" and not expected) or self.browsing.reserve(task)

    async def fetch(self, task: Task) -> Download:
        download, seed, session = Download(), task.rules.settings, self._session(task)
        protocol, metadata = self._protocol(task.request, seed)
        try:
            if not isinstance(protocol, str):
                download.capture, download.metadata = await self._protocols.fetch(
                    protocol, task.request.url, metadata, session.on_no_reply
                )
            elif protocol == "http" and seed.render == "never" and not seed.password:
                download.capture = first = await self._send(task, session)
                if self._needs_browser(task, download, first, self.browsing.default_mode(task)):
                    visit = self._visit(task)
                    self._take_rendering(download, await self.browsing.render_by_default(task, first, visit), visit)
            else:
                await self._fetch_with_browser(task, download)
        except FetchError as error:
            download.error, download.capture = error, download.capture or error.capture
        except InputError as error:
            download.error = FetchError(Reason.RENDER_FAILED, str(error), final=True)
        except BaseException:
            if download.capture and download.capture.body_at:
                Path(download.capture.body_at).unlink(missing_ok=True)
            raise
        finally:
            self.browsing.release(task)
        if download.capture:
            download.capture = without_secrets(download.capture, session, self._settings.browser.max_resource_size)
        if self._notes_sitemaps and not (seed.sitemaps and task.robots.sitemaps):
            download.metadata = (download.metadata or {}) | reserved_metadata.SITE_WITHOUT_SITEMAP
        return download

    def _send(self, task: Task, session: Session) -> Awaitable[Capture]:
        rules = task.rules
        task.http.wanted = partial(_worth_downloading, rules.captures) if rules.filters_types else None
        return session.send(task.http)

    async def _fetch_with_browser(self, task: Task, download: Download) -> None:
        browsing, visit = self.browsing, self._visit(task)
        await browsing.log_in(task, visit)
        async with visit.pacer.turn():
            download.capture = first = await self._send(task, visit.session)
        if self._needs_browser(task, download, first, self._render_mode(task)):
            self._take_rendering(download, await browsing.render(task, first, visit), visit)

    def _needs_browser(self, task: Task, download: Download, first: Capture, mode: str) -> bool:
        needed = self.browsing.is_needed(task, first, mode)
        download.needs_no_browser = (mode != "never" and not needed) or None
        return needed

    def _take_rendering(self, download: Download, rendering: Rendering | None, visit: Visit) -> None:
        report = BrowsingReport()
        if rendering and download.capture:
            download.rendered, report = self.browsing.dom_of(rendering, download.capture), rendering.report
            download.loaded, download.metadata = rendering.loaded, rendering.metadata
        download.browsing = report.model_copy(update={"requests": visit.requests, "bytes": visit.bytes})

    def _visit(self, task: Task) -> Visit:
        from hostwise_fetcher.transports.browser import Visit

        def wanted(capture: Capture) -> bool:
            return _worth_downloading(task.rules.captures, capture) or "script" in capture.media_type

        refusal, keep = partial(self._refusal, task), partial(self._keep, task)
        return Visit(self._session(task), refusal, wanted, keep, Pacer(self.browsing.delay(task)))

    def _keep(self, task: Task, capture: Capture, *, for_robots: bool | None = None) -> None:
        """Archives a capture that does not answer the request."""
        capture = without_secrets(capture, self._session(task), self._settings.browser.max_resource_size)
        archive = not task.rules.filters_types or task.rules.captures(capture.headers.get("content-type"))
        fetched = Fetched(request=task.request, capture=capture, aside=True, for_robots=for_robots, archive=archive)
        self._outbox.send(Topic.FETCHED, task.host, fetched)

    async def _refusal(self, task: Task, url: str, is_page: bool) -> str | None:
        """Why the browser may not request this URL for the page."""
        view, rules = task.view, task.rules
        embed = task.request.routes[0].model_copy(update={"role": "embed"})
        if (obstacle := view.obstacle(url, embed)) not in (None, Reason.OUT_OF_SCOPE):
            return obstacle
        if rules.blocks and (rule := rules.blocks.first_match(url)):
            return f"warcprox_meta.blocks: {rule}"
        if task.site is None or (rules.settings.embeds_ignore_robots and not is_page):
            return None
        site = self._robots.site((*task.site.key[:3], origin_of(url)), rules.settings.user_agent)
        lock = self._robots_locks.setdefault(site.key, asyncio.Lock())
        async with lock:
            while site.current_rules(now := time.monotonic()) is None and now >= site.retry_at:
                await self.fetch_robots(task, site, 0)
        verdict = self._admission.by_robots(url, site, now, time.time(), finite=True)
        return verdict.message if verdict else None

    async def fetch_robots(self, task: Task, site: Site, delay: float) -> Capture | None:
        """Makes one request for robots.txt. After a redirect, the next call goes on from there."""
        robots, url, finite = self._robots, site.next_url, not task.rules.settings.recrawl
        protocol, metadata = self._protocol(task.request, task.rules.settings)
        session = self._session(task, for_robots=True)
        try:
            if (blocks := task.rules.blocks) and url != f"{site.key[3]}/robots.txt" and blocks.first_match(url):
                raise FetchError(Reason.ROBOTS_UNREACHABLE, f"it redirects to {url}, which the job blocks", final=True)
            if isinstance(protocol, str):
                capture = await session.send(Request(url, max_bytes=self._settings.robots.max_size))
            elif (text := await self._protocols.robots(protocol, task.request.url)) is None:
                capture, _ = await self._protocols.fetch(protocol, url, metadata, session.on_no_reply)
            else:
                robots.take_rules(site, RobotsRules.parse(text.encode(), site.agents, url), time.monotonic())
                return None
        except FetchError as error:
            metrics.requests(None, robots=True).inc()
            if error.capture:
                self._keep(task, error.capture, for_robots=True)
            failure = FetchError(error.reason, f"{url}: {error.message}", final=error.final)
            robots.take_failure(site, failure, time.monotonic(), delay, finite=finite)
            return None
        metrics.requests(capture.status, robots=True).inc()
        asked = retry_after(capture, time.time(), self._settings.retry.max_retry_after)
        robots.take_reply(site, capture, time.monotonic(), max(delay, asked or 0), finite=finite)
        self._keep(task, capture, for_robots=True)
        return capture


def _worth_downloading(captures: Callable[[str | None], bool], head: Capture) -> bool:
    media_type = head.media_type
    return captures(head.headers.get("content-type")) or not media_type or any(t in media_type for t in _MAY_HOLD_LINKS)
