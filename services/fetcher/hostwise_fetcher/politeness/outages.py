"""Tells a site that is away from URLs that fail, and waits for it. Times are monotonic.

After a few failures in a row, a site that has answered before gets a *probe*: a request for something that is known to
work. If that fails too, the site is away. Its URLs then wait, at no cost in attempts, and only probes are sent.
A site that has never answered has nothing to probe, so its own URLs are tried, ever more slowly.
"""

import logging
import math
import re
from collections.abc import Hashable

from hostwise_config.settings.crawling import Retry
from hostwise_core.caches import BoundedCache
from hostwise_core.content import challenges
from hostwise_core.content.encoding import decode_body
from hostwise_core.wording import duration
from hostwise_fetcher.politeness.backoff import step
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.fetching import Capture, Verdict
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_CACHE_BYTES = 24_000_000
_SITE_BYTES = 700
_LONGEST_PROBE_URL = 300
_LONGEST_STEP = 60  # so that a site which is back is soon noticed
_SHORTEST_STEP = 0.1
_NO_REPLY = (
    Reason.DNS_FAILURE,
    Reason.CONNECTION_FAILED,
    Reason.CONNECTION_LOST,
    Reason.TIMEOUT,
    Reason.TLS_ERROR,
    Reason.PROXY_ERROR,
    Reason.PROTOCOL_ERROR,
)
_NOTICE = re.compile(
    r"maintenance|wartung|mantenimiento|unavailable|offline|outage|sorry|\b(?:maint|down(?:time)?|error|status|50[0-4x])\b",
    re.IGNORECASE,
)
_SIGNED = re.compile(r"[?&][^=&]*(?:sig|token|expire)", re.IGNORECASE)


def failure_of(capture: Capture | None, error: FetchError | None) -> str | None:
    """What went wrong, if a site that is away would fail like that."""
    if capture:
        return f"{capture.url} answered {capture.status}" if capture.status >= 500 or capture.status == 408 else None
    return error.message if error and error.reason in _NO_REPLY else None


def _notice_of(capture: Capture | None) -> str | None:
    """Describes the reply if it is a temporary redirect to what may be a notice of maintenance."""
    if capture is None or capture.status not in (302, 303, 307):
        return None
    target = capture.headers.get("location", "").partition("?")[0][:_LONGEST_PROBE_URL]
    return (
        f"{capture.url} redirects to {target}" if _NOTICE.search(target) and not _NOTICE.search(capture.url) else None
    )


def _ban_of(capture: Capture | None) -> str | None:
    """Describes the reply if it is a 403. A firewall's challenge is left to the parser, since no wait ends it."""
    if capture is None or capture.status != 403 or challenges.firewall_in_headers(capture.headers):
        return None
    body = capture.body[: challenges.MAX_SIZE]
    if coding := capture.headers.get("content-encoding"):
        body = decode_body(body, coding, challenges.MAX_SIZE).data
    return None if b"<script" in body and challenges.firewall_in_page(body) else f"{capture.url} answered 403"


class Availability:
    """Of one origin, as one job and profile see it."""

    __slots__ = (
        "_away_since", "_failures", "_good_page", "_judged_at", "_level", "_open_page", "_probe_at", "_refusals",
        "_retry", "_was_probed", "answered", "cause", "given_up", "next_try", "origin", "probe_due",
    )  # fmt: skip

    def __init__(self, origin: str, retry: Retry) -> None:
        self.origin, self._retry = origin, retry
        self.answered = False
        self._good_page: str | None = None
        self._open_page: str | None = None
        """A page that has worked, and for which a 403 can only mean a ban.

        An image will not do, since it may need its Referer, nor will a signed URL, which expires.
        """
        self._refusals = 0
        self._start_again()

    def _start_again(self) -> None:
        self._failures = self._level = 0
        self._probe_at = 2
        """The number of failures in a row that brings the next probe."""
        self._was_probed = self.probe_due = self.given_up = False
        self._away_since: float | None = None
        self.next_try = self._judged_at = -math.inf
        self.cause = ""

    @property
    def away(self) -> bool:
        return self._away_since is not None

    def verdict(self, now: float, wall: float, *, recrawl: bool) -> Verdict:
        """For a URL that cannot wait in the fetcher until `next_try`."""
        if not self.given_up:
            until = wall + self.next_try - now
            return Verdict(result="DEFERRED", reason=Reason.HOST_UNREACHABLE, message=self.cause, until=until)
        if self._away_since is None:
            message = f"{self._failures} requests in a row got no reply: {self.cause}"
        else:
            message = f"the site has been away for {duration(now - self._away_since)}: {self.cause}"
        # An ERROR would take it off a recrawl's schedule for one outage.
        return Verdict(result="FETCH_ERROR" if recrawl else "ERROR", reason=Reason.HOST_UNREACHABLE, message=message)

    def probe_url(self, *, use_robots: bool) -> str:
        """robots.txt is the cheaper, but a web server can still serve it while the application behind it is down."""
        use_page = self._was_probed or not use_robots
        return self._good_page if use_page and self._good_page else f"{self.origin}/robots.txt"

    def probe_failure(self, capture: Capture | None, error: FetchError | None) -> str | None:
        is_page = capture is not None and capture.url == self._good_page
        is_open_page = is_page and self._good_page == self._open_page
        return (
            failure_of(capture, error)
            or (_notice_of(capture) if is_page else None)
            or (_ban_of(capture) if is_open_page else None)
        )

    def doubts(self, capture: Capture | None, route: Route) -> bool:
        """Whether this redirect or 403 may be the whole site's. A probe of a page that has worked then decides."""
        if (cause := _ban_of(capture)) and (page := self._open_page or self._seed_of(route)):
            self._refusals += 1
            # Only the 1st, 2nd, 4th and so on bring a probe, so that a closed part of a site costs few.
            if self._refusals.bit_count() > 1 and not self.probe_due:
                return False
            self._good_page = self._open_page = page
        elif not (self._good_page and (cause := _notice_of(capture))):
            return False
        self.cause, self.probe_due, self._was_probed = cause, True, True
        return True

    def _seed_of(self, route: Route) -> str | None:
        """A seed whose links were followed has worked, if only in an earlier run."""
        seed = route.seed_url
        return seed if route.hops and seed.startswith(f"{self.origin}/") and not _SIGNED.search(seed) else None

    def page_answered(self, url: str, capture: Capture) -> None:
        self.answered = True
        if capture.status == 200 and capture.request[:4] != "POST" and len(url) <= _LONGEST_PROBE_URL:
            self._good_page, self._refusals = url, 0
            if "html" in capture.headers.get("content-type", "") and not ("?" in url and _SIGNED.search(url)):
                self._open_page = url
        if self.cause:
            self._note_return()
            self._start_again()

    def page_failed(self, cause: str, started: float, now: float, delay: float, *, last_attempt: bool) -> None:
        news = started >= self._judged_at  # requests that ran together count as one
        if news:
            self._failures, self._judged_at, self.cause = self._failures + 1, now, cause
        if self.answered:
            self.probe_due |= self._failures >= self._probe_at or (last_attempt and not self._was_probed)
        elif news:
            self.given_up = self._failures >= self._retry.dead_after
            if self._failures > 1 or self.given_up:
                self._back_off(now, delay)

    def probe_answered(self) -> None:
        """The count of failures goes on, or a URL that brings its server down would never use up its attempts."""
        self._note_return()
        self._probe_at = max(2 * self._failures, self._retry.dead_after) if self._failures else 2
        self._was_probed, self.probe_due, self.given_up = bool(self._failures), False, False
        self._away_since, self._level, self.next_try = None, 0, -math.inf

    def probe_failed(self, cause: str, now: float, delay: float) -> None:
        limit = self._retry.outage_limit
        if self._away_since is None:
            self._away_since = now
            log.warning("%s is away (%s). Its URLs wait for it, up to %s.", self.origin, cause, duration(limit))
        self.cause, self.probe_due, self._refusals = cause, True, 0
        self.given_up = now >= self._away_since + limit
        self._back_off(now, delay)
        if not self.given_up:
            self.next_try = min(self.next_try, self._away_since + limit)

    def _back_off(self, now: float, delay: float) -> None:
        first = max(self._retry.delay, delay, _SHORTEST_STEP)
        wait = _LONGEST_STEP if self.given_up else step(first, self._level, min(self._retry.max_backoff, _LONGEST_STEP))
        self.next_try, self._level = now + wait, self._level + 1

    def _note_return(self) -> None:
        if self.away:
            log.info("%s is back.", self.origin)


class Outages:
    """Keeps the latest `most_sites`. Those that are failing have room of their own, so they outlast the others."""

    def __init__(self, retry: Retry, most_sites: int) -> None:
        self._retry = retry
        self._latest: BoundedCache[Hashable, Availability] = BoundedCache(_CACHE_BYTES, most_sites, self._evicted)
        self._failing: BoundedCache[Hashable, Availability] = BoundedCache(_CACHE_BYTES)

    def of(self, key: Hashable, origin: str) -> Availability:
        if (known := self._latest.get(key)) is None:
            known = self._failing.get(key) or Availability(origin, self._retry)
            self._failing.discard(key)
            self._latest.put(key, known, _SITE_BYTES + 2 * len(origin))
        return known

    def _evicted(self, key: Hashable, site: Availability) -> None:
        if site.cause:
            self._failing.put(key, site, _SITE_BYTES + 2 * len(site.origin) + len(site.cause))
