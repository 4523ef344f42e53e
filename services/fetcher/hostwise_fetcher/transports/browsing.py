"""The fetcher's use of the browser: which pages need it, how many may wait for it, and at what pace it goes."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from hostwise_config.queue_names import queue_name
from hostwise_config.settings import Settings
from hostwise_core.caches import BoundedCache
from hostwise_core.content.encoding import decode_body
from hostwise_core.content.script_built import has_script, looks_script_built
from hostwise_core.content.sniffing import parse_content_type, sniff
from hostwise_core.errors import InputError
from hostwise_core.files import read_body
from hostwise_core.urls import host_of, registered_domain
from hostwise_fetcher.politeness.limits import PolitenessRules
from hostwise_fetcher.task import Attempt, Task
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.fetching import Capture

if TYPE_CHECKING:
    from hostwise_fetcher.transports.browser import Renderer, Rendering, Visit

_HTML = ("text/html", "application/xhtml+xml")
_HOSTS_SIZE = 2_000_000

log = logging.getLogger(__name__)


class Browsing:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._politeness = PolitenessRules(settings.politeness)
        self._renderer: Renderer | None = None
        self._reserved: set[Attempt] = set()
        self._unavailable = False
        self._script_built_hosts = BoundedCache[str, bool](_HOSTS_SIZE)
        """Those whose pages have lately been rendered by default."""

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

    def may_render_by_default(self, task: Task) -> bool:
        """Only a host that has needed the browser waits for it, so that plain sites keep all of the slots."""
        return bool(self._script_built_hosts.get(task.host)) and not self._unavailable

    def release(self, task: Task) -> None:
        if self._reserved:
            self._reserved.discard(task.attempt)

    def delay(self, task: Task) -> float:
        """The least time between two requests that are made in one turn of the host's queue."""
        name = task.request.queue or queue_name(task.host, self._settings.politeness)
        limits = self._politeness.limits(name, task.host)
        spacing = self._politeness.spacing(limits, task.rules.settings.delay, task.robots.crawl_delay)
        return max(spacing.delay, limits.min_gap)

    async def log_in(self, task: Task, visit: Visit) -> None:
        """Not for a URL of another site, which needs no login and has not waited in the queue of the seed's host."""
        session = visit.session
        if session.seed.password and registered_domain(task.host) == registered_domain(host_of(session.seed_url)):
            await self.renderer().ensure_login(visit)

    def default_mode(self, task: Task) -> str:
        """For a job that leaves `render` unset."""
        mode = task.rules.settings.default_render
        if mode is None or self._unavailable or task.request.routes[0].role != "page":
            return "never"
        return "always" if task.rules.settings.controls else mode

    async def render(self, task: Task, first: Capture, visit: Visit) -> Rendering:
        _, mark, route = task.request.url.partition("#")
        return await self.renderer().render(first, visit, mark + route)

    async def render_by_default(self, task: Task, first: Capture, visit: Visit) -> Rendering | None:
        """None if that fails. The page is then read as it was sent, and the parser counts it if it needs a browser."""
        from hostwise_fetcher.transports.browser.sandbox import NoBrowserError

        self._script_built_hosts.put(task.host, True, len(task.host))
        visit.asked = False
        async with visit.pacer.turn():  # A page that the browser opens next waits for the delay after `first`.
            pass
        try:
            return await self.render(task, first, visit)
        except (InputError, NoBrowserError) as error:
            if not self._unavailable:
                log.warning("Pages that need a browser are not rendered: %s", getattr(error, "message", error))
            self._unavailable = True
        except FetchError as error:
            log.warning("%s was not rendered: %s", task.request.url, error.message)
        return None

    def is_needed(self, task: Task, capture: Capture, mode: str) -> bool:
        declared = parse_content_type(capture.headers.get("content-type")).media_type
        if mode == "never" or not 200 <= capture.status < 300 or declared not in ("", *_HTML):
            return False
        limit = self._settings.parser.max_size
        data, _ = decode_body(read_body(capture, None, limit), capture.headers.get("content-encoding", ""), limit)
        is_route = "#" in task.request.url
        needed = mode == "always" or is_route or (has_script(data) if mode == "scripted" else looks_script_built(data))
        return needed and sniff(capture.headers.get("content-type"), data) in _HTML

    def dom_of(self, rendering: Rendering, first: Capture) -> Capture:
        """What the parser reads in place of `first`."""
        from hostwise_fetcher.transports.browser.visit import html_resource

        dom = html_resource(rendering.url, rendering.html, self._settings.parser.max_size)
        dom.record_id, dom.started_at = first.record_id, first.started_at
        return dom
