"""Opens archived pages in the browser, with only the archive to answer it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from hostwise_archiver.pages import Page
from hostwise_config.settings import Settings
from hostwise_core.errors import HostwiseError
from hostwise_fetcher.transports.browser import Renderer, Visit, check_browser
from hostwise_fetcher.transports.browser.pool import browser_count
from hostwise_fetcher.transports.browser.sandbox import NoBrowserError
from hostwise_fetcher.transports.browser.visit import html_resource
from hostwise_fetcher.transports.failure import FetchError
from hostwise_runtime.qa.archive import Archive
from hostwise_runtime.qa.session import ReplaySession

_NO_PAGE = "the page itself is not in the archive. If an earlier crawl holds it, name that in output.dedup_against"


@dataclass(slots=True)
class PageCheck:
    url: str
    missing: dict[str, bool] = field(default_factory=dict)
    """Each URL, and whether a GET request can fetch it."""
    text_difference: float | None = None
    error: str | None = None


async def check_pages(
    settings: Settings, archive: Archive, pages: Iterable[Page], report: Callable[[PageCheck], None]
) -> None:
    check_browser(settings)
    renderer, waiting = Renderer(settings), iter(pages)

    async def work() -> None:
        for page in waiting:
            if check := await _check(settings, archive, renderer, page):
                report(check)

    workers = [asyncio.create_task(work()) for _ in range(browser_count(settings.browser))]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)
        await renderer.close()


async def _check(settings: Settings, archive: Archive, renderer: Renderer, page: Page) -> PageCheck | None:
    """None for a document that is not HTML."""
    url, mark, route = page.url.partition("#")
    if (first := archive.capture_of(page)) is None:
        return PageCheck(page.url, {url: True}, error=_NO_PAGE)
    if "html" not in (first.media_type or "html"):
        return None
    session = ReplaySession(settings, archive.replay, url, page.timestamp)
    visit = Visit(session, _never_refused, wanted=lambda _: True, keep=lambda _: None)
    try:
        rendering = await renderer.render(first.model_copy(update={"url": url}), visit, mark + route)
    except NoBrowserError as error:
        raise HostwiseError(error.message) from None
    except FetchError as error:
        return PageCheck(page.url, session.missing, error=error.message)
    shown = archive.read(html_resource(rendering.url, rendering.html))
    return PageCheck(page.url, session.missing, text_difference(archive.with_text(page).text or "", shown.text))


def text_difference(captured: str, replayed: str) -> float:
    """The share of the two texts' words that only one of them has: 0 for the same words, and 1 for none in common."""
    one, other = Counter(captured.split()), Counter(replayed.split())
    total = one.total() + other.total()
    return round(1 - 2 * (one & other).total() / total, 3) if total else 0.0


async def _never_refused(url: str, is_page: bool) -> None:
    return None
