"""The fetcher's use of the browser: which pages need it, how many may wait for it, and at what pace it goes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hostwise_config.queue_names import queue_name
from hostwise_config.settings import Settings
from hostwise_core.content.encoding import decode_body
from hostwise_core.content.script_built import looks_script_built
from hostwise_core.content.sniffing import parse_content_type, sniff
from hostwise_core.files import read_body
from hostwise_core.urls import host_of, registered_domain
from hostwise_fetcher.politeness.limits import PolitenessRules
from hostwise_fetcher.politeness.pacing import Pacer
from hostwise_fetcher.task import Attempt, Task
from hostwise_schemas.fetching import Capture

if TYPE_CHECKING:
    from hostwise_fetcher.transports.browser import Renderer, Rendering, Visit

_HTML = ("text/html", "application/xhtml+xml")


class Browsing:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._politeness = PolitenessRules(settings.politeness)
        self._renderer: Renderer | None = None
        self._reserved: set[Attempt] = set()

    def renderer(self) -> Renderer:
        """Raises InputError if there is no browser, or a page action is wrong."""
        if self._renderer is None:
            from hostwise_fetcher.transports.browser import Renderer, check_browser

            check_browser(self._settings)
            self._renderer = Renderer(self._settings)
        return self._renderer

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()

    def reserve(self, task: Task) -> bool:
        """Pages that may have to wait for a browser get at most half of the fetcher's slots."""
        crowded = self._renderer and self._renderer.crowded
        if crowded or len(self._reserved) >= max(self._settings.fetcher.concurrency // 2, 1):
            return False
        self._reserved.add(task.attempt)
        return True

    def release(self, task: Task) -> None:
        if self._reserved:
            self._reserved.discard(task.attempt)

    def pacer(self, task: Task) -> Pacer:
        name = task.request.queue or queue_name(task.host, self._settings.politeness)
        limits = self._politeness.limits(name, task.host)
        crawl_delay = task.site.rules.crawl_delay if task.site and task.site.rules else None
        spacing = self._politeness.spacing(limits, task.rules.settings.delay, crawl_delay)
        return Pacer(max(spacing.delay, limits.min_gap))

    async def log_in(self, task: Task, visit: Visit) -> None:
        """Not for a URL of another site: it has no use for the session, and its turn is not one at the seed's host."""
        session = visit.session
        if session.seed.password and registered_domain(task.host) == registered_domain(host_of(session.seed_url)):
            await self.renderer().ensure_login(visit)

    def is_needed(self, capture: Capture, mode: str) -> bool:
        declared = parse_content_type(capture.headers.get("content-type")).media_type
        if mode == "never" or not 200 <= capture.status < 300 or declared not in ("", *_HTML):
            return False
        limit = self._settings.parser.max_size
        data, _ = decode_body(read_body(capture, None, limit), capture.headers.get("content-encoding", ""), limit)
        is_html = sniff(capture.headers.get("content-type"), data) in _HTML
        return is_html and (mode == "always" or looks_script_built(data))

    def dom_of(self, rendering: Rendering, first: Capture) -> Capture:
        """What the parser reads in place of `first`."""
        dom = rendering.html.encode(errors="replace")[: self._settings.parser.max_size]
        return Capture(
            kind="resource",
            url=rendering.url,
            record_id=first.record_id,
            started_at=first.started_at,
            headers={"content-type": "text/html; charset=utf-8"},
            body=dom,
            size=len(dom),
        )
