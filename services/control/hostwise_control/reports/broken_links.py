"""The links that lead to an error, and the pages that hold them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic_core import from_json

from hostwise_control.reports.causes import REFUSALS
from hostwise_core.link_fingerprints import Fingerprint, fingerprint, unpack
from hostwise_schemas.crawldb import PageLinks, UrlRecord
from hostwise_schemas.report import BrokenLink

REFERRERS_LISTED = 20
_MAX_LINKS = 100_000
_MAX_BYTES = 64_000_000  # of URLs and referrers, of which the URLs may take half. Past it, they are only counted
_LINK_BYTES, _FINGERPRINT_BYTES = 1000, 80
NOT_THERE = (404, 410)
_BAD_REDIRECTS = ("redirect_loop", "bad_redirect")


def has_failed(record: UrlRecord) -> bool:
    return record.status == "ERROR" or record.reason in _BAD_REDIRECTS


def _is_failure(line: dict[str, Any]) -> bool:
    """Not a 401, which only tells a script that no one is logged in, nor a request cancelled as its page closed."""
    return line["http_status"] != 401 and line["reason"] != "cancelled" and line["reason"] not in REFUSALS


def all_broken_links(
    records: Iterable[UrlRecord], pages: Callable[[], Iterable[PageLinks]], log: Iterable[bytes]
) -> Iterator[BrokenLink]:
    """Yields every broken link, with no cap. The pages are read once for each batch that fits in memory."""
    batch, url = BrokenLinks(), None
    for record in records:
        if batch.full and record.url != url:
            batch.add_pages(pages())
            yield from batch.results()
            batch = BrokenLinks()
        batch.add_record(record)
        url = record.url
    batch.add_pages(pages())
    deque(batch.watch_log(map(from_json, log)), maxlen=0)
    yield from batch.results()


class BrokenLinks:
    """Add the records first, in the order of their URLs, then the pages, then the log."""

    def __init__(self) -> None:
        self.count = 0
        self._links: list[tuple[BrokenLink, set[str]]] = []
        self._leading_to: dict[Fingerprint, BrokenLink] = {}
        self._in_browser: dict[str, tuple[BrokenLink, set[Fingerprint]]] = {}
        self._last_url: str | None = None
        self._room = _MAX_BYTES

    @property
    def full(self) -> bool:
        return len(self._links) >= _MAX_LINKS or self._room < _MAX_BYTES // 2

    def add_record(self, record: UrlRecord) -> None:
        if not (has_failed(record) or record.reason == "soft_404") or record.reason in REFUSALS:
            return
        parents = {route.parent for route in record.routes if route.parent}
        if not parents or record.url == self._last_url:  # a seed, or the URL in another profile
            return
        self.count, self._last_url = self.count + 1, record.url
        if self.full:
            return
        message = record.message and record.message[:300]
        link = BrokenLink(url=record.url, http_status=record.http_status, reason=record.reason, message=message)
        self._links.append((link, parents))
        self._room -= len(record.url) + len(message or "") + sum(map(len, parents))
        self._leading_to[fingerprint(record.url)] = link
        for route in record.routes:
            if route.redirects and route.parent:  # the pages that link to the redirect are the ones to mend
                self._leading_to.setdefault(fingerprint(route.parent), link)

    def add_pages(self, pages: Iterable[PageLinks]) -> None:
        for page in pages if self._links else ():
            found = map(self._leading_to.__getitem__, self._leading_to.keys() & unpack(page.links))
            for link in {each.url: each for each in found}.values():
                self._add_referrer(link, page.url)

    def watch_log(self, lines: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Yields the lines unchanged, and notes the browser's failed requests, which have no URL record."""
        for line in lines:
            if (status := line["http_status"]) and status < 400:
                self.count -= self._in_browser.pop(line["url"], None) is not None  # it is there after all
            elif line["kind"] == "browser" and _is_failure(line):
                self._add_browser_failure(line)
            yield line

    def missed_by_browser(self) -> Iterator[BrokenLink]:
        """The browser's failed requests, apart from 404s and 410s. They leave the crawl incomplete."""
        return (link for link, _ in self._in_browser.values() if link.http_status not in NOT_THERE)

    def _add_browser_failure(self, line: dict[str, Any]) -> None:
        url, status, page = line["url"], line["http_status"], line["parent"]
        if page in (None, url) or fingerprint(url) in self._leading_to:
            return
        if url not in self._in_browser:
            if self.full:
                return
            message = f"the server answered {status} to the browser" if status else "the browser got no reply"
            reason = line["reason"] if not status else "http_client_error" if status < 500 else "http_server_error"
            link = BrokenLink(url=url, http_status=status, reason=reason, message=message)
            self._in_browser[url] = link, set()
            self.count, self._room = self.count + 1, self._room - len(url) - _LINK_BYTES
        link, pages = self._in_browser[url]
        if page and fingerprint(page) not in pages:
            self._add_referrer(link, page)
            if not self.full:
                pages.add(fingerprint(page))
                self._room -= _FINGERPRINT_BYTES

    def _add_referrer(self, link: BrokenLink, page: str) -> None:
        link.linked_from_count += 1
        if len(link.linked_from) < REFERRERS_LISTED and (self._room > 0 or not link.linked_from):
            link.linked_from.append(page)
            self._room -= len(page)

    def results(self) -> list[BrokenLink]:
        # A link that a filter rewrote, or a plug-in or robots.txt supplied, is in no page. Its routes name its source.
        for link, parents in self._links:
            for parent in () if link.linked_from else sorted(parents):
                self._add_referrer(link, parent)
        links = (link for link, _ in (*self._links, *self._in_browser.values()))
        return sorted(links, key=lambda link: -link.linked_from_count)
