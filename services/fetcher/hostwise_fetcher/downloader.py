"""Carries out one admitted request: by HTTP, a protocol plug-in, or HTTP and then the browser."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from hostwise.bus.topics import Outbox, Topic
from hostwise.content.encoding import decode_body
from hostwise.content.script_built import looks_script_built
from hostwise.content.sniffing import sniff
from hostwise.errors import InputError
from hostwise.files import read_body
from hostwise.plugins.base import Protocol
from hostwise.settings import Settings
from hostwise.urls import origin_of
from hostwise_fetcher import metrics
from hostwise_fetcher.admission import Admission
from hostwise_fetcher.backoff import retry_after
from hostwise_fetcher.failure import FetchError
from hostwise_fetcher.http import Session, WebClient
from hostwise_fetcher.protocols import Protocols
from hostwise_fetcher.request_options import request_options
from hostwise_fetcher.robots import Robots, Site, SiteKey
from hostwise_fetcher.robots_rules import RobotsRules
from hostwise_fetcher.task import Task
from hostwise_schemas.base import Metadata
from hostwise_schemas.fetching import Capture, Fetched
from hostwise_schemas.reasons import Reason

if TYPE_CHECKING:
    from hostwise_fetcher.browser import Renderer, Visit

_HTML = ("text/html", "application/xhtml+xml")
_MAY_HOLD_LINKS = ("html", "xml", "gzip", "text/plain", "text/css", "octet-stream")


@dataclass(slots=True)
class Download:
    capture: Capture | None = None
    error: FetchError | None = None
    rendered: Capture | None = None
    loaded: tuple[str, ...] = ()
    metadata: Metadata | None = None


class Downloader:
    def __init__(
        self, settings: Settings, client: WebClient, robots: Robots, admission: Admission, outbox: Outbox
    ) -> None:
        self._settings, self._client, self._robots, self._admission = settings, client, robots, admission
        self._outbox = outbox
        self._protocols = Protocols(settings)
        self._robots_locks: WeakValueDictionary[SiteKey, asyncio.Lock] = WeakValueDictionary()

    @cached_property
    def _renderer(self) -> Renderer:
        from hostwise_fetcher.browser import Renderer, check_browser

        check_browser(self._settings)
        return Renderer(self._settings)

    def prepare_browser(self) -> None:
        """Raises InputError if there is no browser, or a page action is wrong."""
        _ = self._renderer

    async def close(self) -> None:
        if "_renderer" in vars(self):
            await self._renderer.close()
        self._protocols.close()
        await self._client.close()

    def _session(self, task: Task) -> Session:
        request = task.request
        return self._client.session(request.job, request.profile, request.routes[0].seed_url, task.rules.settings)

    def _protocol(self, task: Task) -> tuple[Protocol | str, Metadata]:
        metadata = task.rules.settings.metadata | (task.request.metadata or {})
        return self._protocols.choose(task.request.url, metadata), metadata

    async def fetch(self, task: Task) -> Download:
        download = Download()
        protocol, metadata = self._protocol(task) if self._protocols else ("http", {})
        try:
            if isinstance(protocol, str):
                await self._fetch_by_http(task, download, forced_render=protocol == "browser")
            else:
                download.capture, download.metadata = await self._protocols.fetch(protocol, task.request.url, metadata)
        except FetchError as error:
            download.error, download.capture = error, download.capture or error.capture
        except InputError as error:
            download.error = FetchError(Reason.RENDER_FAILED, str(error), final=True)
        except BaseException:
            if download.capture and download.capture.body_at:
                Path(download.capture.body_at).unlink(missing_ok=True)
            raise
        return download

    async def _fetch_by_http(self, task: Task, download: Download, *, forced_render: bool) -> None:
        request, rules, session = task.request, task.rules, self._session(task)
        seed = rules.settings
        if seed.password:
            await self._renderer.ensure_login(self._visit(task, session))
        wanted = partial(_worth_downloading, rules.captures) if rules.filters_types else None
        if request.metadata or request.validators:
            options = request_options(request, conditional=self._settings.schedule.conditional)
            download.capture = await session.send(
                request.url,
                method=options.method,
                headers=options.headers,
                body=options.body,
                max_bytes=options.max_bytes,
                wanted=wanted,
            )
        else:
            download.capture = await session.send(request.url, wanted=wanted)
        mode = "always" if forced_render else seed.render
        if mode != "never" and request.routes[0].role == "page" and self._needs_browser(download.capture, mode):
            await self._render(task, session, download.capture, download)

    def _needs_browser(self, capture: Capture, mode: str) -> bool:
        if not 200 <= capture.status < 300 or (capture.media_type and capture.media_type not in _HTML):
            return False
        limit = self._settings.parser.max_size
        data, _ = decode_body(read_body(capture, None, limit), capture.headers.get("content-encoding", ""), limit)
        is_html = sniff(capture.headers.get("content-type"), data) in _HTML
        return is_html and (mode == "always" or looks_script_built(data))

    async def _render(self, task: Task, session: Session, first: Capture, download: Download) -> None:
        rendering = await self._renderer.render(first, self._visit(task, session))
        dom = rendering.html.encode(errors="replace")[: self._settings.parser.max_size]
        download.rendered = Capture(
            kind="resource",
            url=rendering.url,
            record_id=first.record_id,
            started_at=first.started_at,
            headers={"content-type": "text/html; charset=utf-8"},
            body=dom,
            size=len(dom),
        )
        download.loaded, download.metadata = rendering.loaded, rendering.metadata

    def _visit(self, task: Task, session: Session) -> Visit:
        from hostwise_fetcher.browser import Visit

        async def keep(capture: Capture) -> None:
            self._keep(task, capture)

        def wanted(capture: Capture) -> bool:
            return _worth_downloading(task.rules.captures, capture) or "script" in capture.media_type

        return Visit(session=session, refusal=partial(self._refusal, task), wanted=wanted, keep=keep)

    def _keep(self, task: Task, capture: Capture) -> None:
        """Archives a capture that does not answer the request."""
        metrics.BYTES.inc(len(capture.head) + capture.size)
        archive = not task.rules.filters_types or task.rules.captures(capture.headers.get("content-type"))
        self._outbox.send(
            Topic.FETCHED, task.host, Fetched(request=task.request, capture=capture, aside=True, archive=archive)
        )

    async def _refusal(self, task: Task, url: str) -> str | None:
        """Why the browser may not request this URL for the page."""
        view, rules = task.view, task.rules
        embed = task.request.routes[0].model_copy(update={"role": "embed"})
        if (obstacle := view.obstacle(url, embed)) not in (None, Reason.OUT_OF_SCOPE):
            return obstacle
        if rules.blocks and (rule := rules.blocks.first_match(url)):
            return f"warcprox_meta.blocks: {rule}"
        if task.site is None:
            return None
        site = self._robots.site((*task.site.key[:3], origin_of(url)), rules.settings.user_agent)
        lock = self._robots_locks.setdefault(site.key, asyncio.Lock())
        async with lock:
            while site.current_rules(now := time.monotonic()) is None and now >= site.retry_at:
                await self.fetch_robots(task, site, 0)
        verdict = self._admission.by_robots(url, site, now, time.time(), finite=True)
        return verdict.message if verdict else None

    async def fetch_robots(self, task: Task, site: Site, delay: float) -> Capture | None:
        """Makes one request for the site's rules, which may only get as far as a redirect."""
        robots, url, finite = self._robots, site.next_url, not task.rules.settings.recrawl
        protocol, metadata = self._protocol(task) if self._protocols else ("http", {})
        try:
            if (blocks := task.rules.blocks) and url != f"{site.key[3]}/robots.txt" and blocks.first_match(url):
                raise FetchError(Reason.ROBOTS_UNREACHABLE, f"it redirects to {url}, which the job blocks", final=True)
            if isinstance(protocol, str):
                capture = await self._session(task).send(url, max_bytes=self._settings.robots.max_size)
            elif (text := await self._protocols.robots(protocol, task.request.url)) is None:
                capture, _ = await self._protocols.fetch(protocol, url, metadata)
            else:
                robots.take_rules(site, RobotsRules.parse(text.encode(), site.agents, url), time.monotonic())
                return None
        except FetchError as error:
            metrics.requests(None, robots=True).inc()
            if error.capture:
                self._keep(task, error.capture)
            failure = FetchError(error.reason, f"{url}: {error.message}", final=error.final)
            robots.take_failure(site, failure, time.monotonic(), delay, finite=finite)
            return None
        metrics.requests(capture.status, robots=True).inc()
        asked = retry_after(capture, time.time(), self._settings.retry.max_retry_after)
        robots.take_reply(site, capture, time.monotonic(), max(delay, asked or 0), finite=finite)
        self._keep(task, capture)
        return capture


def _worth_downloading(captures: Callable[[str | None], bool], head: Capture) -> bool:
    media_type = head.media_type
    return captures(head.headers.get("content-type")) or not media_type or any(t in media_type for t in _MAY_HOLD_LINKS)
