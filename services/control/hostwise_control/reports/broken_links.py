"""The links that lead to an error, and the pages that hold them."""

from collections.abc import Iterable

from hostwise_control.reports.causes import REFUSALS
from hostwise_core.link_fingerprints import Fingerprint, fingerprint, unpack
from hostwise_schemas.crawldb import PageLinks, UrlRecord
from hostwise_schemas.report import BrokenLink

REFERRERS_LISTED = 20
_MAX_LINKS = 100_000
_MAX_BYTES = 64_000_000  # of URLs and referrers. Past it, they are only counted
_BAD_REDIRECTS = ("redirect_loop", "bad_redirect")


def has_failed(record: UrlRecord) -> bool:
    return record.status == "ERROR" or record.reason in _BAD_REDIRECTS


class BrokenLinks:
    """Give it the records first."""

    def __init__(self) -> None:
        self.count = 0
        self._links: dict[Fingerprint, BrokenLink] = {}
        self._parents: dict[Fingerprint, set[str]] = {}
        self._room = _MAX_BYTES

    def add_record(self, record: UrlRecord) -> None:
        if not (has_failed(record) or record.reason == "soft_404") or record.reason in REFUSALS:
            return
        parents = {route.parent for route in record.routes if route.parent}
        if not parents or (key := fingerprint(record.url)) in self._links:  # a seed, or the URL in another profile
            return
        self.count += 1
        if len(self._links) < _MAX_LINKS and self._room > 0:
            message = record.message and record.message[:300]
            self._links[key] = BrokenLink(
                url=record.url, http_status=record.http_status, reason=record.reason, message=message
            )
            self._parents[key] = parents
            self._room -= len(record.url) + len(message or "") + sum(map(len, parents))

    def add_pages(self, pages: Iterable[PageLinks]) -> None:
        for page in pages if self._links else ():
            for key in self._links.keys() & unpack(page.links):
                self._add_referrer(self._links[key], page.url)

    def _add_referrer(self, link: BrokenLink, page: str) -> None:
        link.linked_from_count += 1
        if len(link.linked_from) < REFERRERS_LISTED and (self._room > 0 or not link.linked_from):
            link.linked_from.append(page)
            self._room -= len(page)

    def results(self) -> list[BrokenLink]:
        # No page holds a link that a filter rewrote, or that a plug-in or robots.txt supplied.
        for key, link in self._links.items():
            for parent in () if link.linked_from else sorted(self._parents[key]):
                self._add_referrer(link, parent)
        return sorted(self._links.values(), key=lambda link: -link.linked_from_count)
