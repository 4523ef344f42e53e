"""What is known of each site's robots.txt (RFC 9309), and the caches of it. Times are monotonic."""

import math
from collections.abc import Iterable
from urllib.parse import quote
from weakref import WeakValueDictionary

from hostwise_config.settings import Settings
from hostwise_core.caches import BoundedCache
from hostwise_core.content.agents import product_tokens
from hostwise_core.content.encoding import decode_body
from hostwise_core.files import read_body
from hostwise_core.urls import resolve
from hostwise_fetcher.robots.rules import ALLOW_ALL, RobotsRules
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.fetching import Capture
from hostwise_schemas.reasons import Reason

_MAX_REDIRECTS = 5
_MAX_ANNOUNCED = 64
_ERROR_CACHE_BYTES = 32_000_000
_SITE_SIZE = 1000
_MIN_CACHE_TIME = 1.0  # rules that expired at once would be fetched again and again
_ASCII = bytes(range(0x20, 0x7F))

SiteKey = tuple[str, int, str, str]  # job, its serial, profile, origin


class Site:
    """One origin, as one profile of one job sees it. Each job asks for itself, so that its archive has the answer."""

    __slots__ = (
        "__weakref__", "_announced", "_redirects", "agents", "expires", "failures", "key", "next_url", "problem",
        "retry_at", "rules",
    )  # fmt: skip

    def __init__(self, key: SiteKey, agents: frozenset[str]) -> None:
        self.key, self.agents = key, agents
        self.rules: RobotsRules | None = None
        self.expires = self.retry_at = -math.inf
        self.failures = self._redirects = 0
        self.problem: FetchError | None = None
        self.next_url = f"{key[3]}/robots.txt"
        self._announced: set[int] = set()

    def current_rules(self, now: float) -> RobotsRules | None:
        return self.rules if now < self.expires else None

    def new_sitemaps(self, scope: object) -> tuple[str, ...]:
        """Returns the site's sitemaps once for each scope."""
        if not self.rules or not self.rules.sitemaps or hash(scope) in self._announced:
            return ()
        if len(self._announced) >= _MAX_ANNOUNCED:
            self._announced.clear()
        self._announced.add(hash(scope))
        return self.rules.sitemaps

    def forget_failure(self) -> None:
        """The last request failed for a cause that costs no attempt."""
        self.problem, self.retry_at, self.failures = None, -math.inf, max(self.failures - 1, 0)

    def _follow(self, url: str | None) -> bool:
        if url is None or self._redirects == _MAX_REDIRECTS or not url.startswith(("http:", "https:")):
            return False
        self._redirects += 1
        self.next_url = url
        return True

    def _reset_redirects(self) -> None:
        self._redirects, self.next_url = 0, f"{self.key[3]}/robots.txt"


class Robots:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        robots = settings.robots
        # A site that is evicted while a request still holds it stays the same site.
        self._evicted: WeakValueDictionary[SiteKey, Site] = WeakValueDictionary()
        self._sites = BoundedCache(robots.cache_memory, robots.cache_size, self._evicted.__setitem__)
        self._failing = BoundedCache(_ERROR_CACHE_BYTES, robots.error_cache_size, self._evicted.__setitem__)
        self.is_full = False
        """Waiting requests hold so many evicted rules that no more hosts should be started."""

    def site(self, key: SiteKey, user_agent: str | None) -> Site:
        if not (site := self._sites.get(key) or self._failing.get(key)):
            site = self._evicted.get(key) or Site(key, self._agents(user_agent))
            self._store(site)
        return site

    def count_held(self, sites: Iterable[Site | None]) -> None:
        """Takes the sites of all waiting requests. Eviction does not free their rules."""
        held = set(self._evicted.values()).intersection(sites) if self._evicted else ()
        self.is_full = sum(site.rules.size for site in held if site.rules) > self._settings.robots.cache_memory

    def _agents(self, user_agent: str | None) -> frozenset[str]:
        agents = product_tokens(user_agent or self._settings.http.user_agent)
        return agents | {agent.lower() for agent in self._settings.robots.agents}

    def _store(self, site: Site) -> None:
        self._evicted.pop(site.key, None)
        self._sites.discard(site.key)
        self._failing.discard(site.key)
        size = _SITE_SIZE + 2 * len(site.key[3]) + (site.rules.size if site.rules else 0)
        if site.problem:
            self._failing.put(site.key, site, size + len(site.problem.message))
        else:
            self._sites.put(site.key, site, size)

    def take_reply(self, site: Site, capture: Capture, now: float, wait: float, *, finite: bool) -> None:
        """`wait` is the least time before another attempt."""
        status = capture.status
        if 300 <= status < 400:
            location = quote(capture.headers.get("location", "").partition("\n")[0].encode("latin-1"), _ASCII)
            if not site._follow(resolve(capture.url, location) if location else None):
                self.take_rules(site, ALLOW_ALL, now)
        elif status >= 500 or status in (408, 429) or (status < 300 and capture.truncated == "time"):
            answer = "did not arrive in time" if status < 300 else f"answered {status}"
            error = FetchError(Reason.ROBOTS_UNREACHABLE, f"{capture.url} {answer}")
            self.take_failure(site, error, now, wait, finite=finite)
        elif status >= 400:
            self.take_rules(site, ALLOW_ALL, now)
        else:
            self._take_file(site, capture, now, wait, finite=finite)

    def _take_file(self, site: Site, capture: Capture, now: float, wait: float, *, finite: bool) -> None:
        limit = self._settings.robots.max_size
        data, problem = decode_body(read_body(capture, None, limit), capture.headers.get("content-encoding", ""), limit)
        if problem == Reason.BAD_CONTENT_ENCODING and not capture.truncated:
            error = FetchError(Reason.ROBOTS_UNREACHABLE, f"{capture.url} could not be decompressed")
            self.take_failure(site, error, now, wait, finite=finite)
        else:
            cut = bool(problem or capture.truncated)
            self.take_rules(site, RobotsRules.parse(data, site.agents, capture.url, cut=cut), now)

    def take_rules(self, site: Site, rules: RobotsRules, now: float) -> None:
        keep = max(self._settings.robots.cache_time, _MIN_CACHE_TIME)
        site.rules, site.expires, site.problem, site.failures = rules, now + keep, None, 0
        site._announced.clear()
        site._reset_redirects()
        self._store(site)

    def take_failure(self, site: Site, error: FetchError, now: float, wait: float, *, finite: bool) -> None:
        """Nothing is fetched from the site until its robots.txt can be read."""
        retry = self._settings.retry
        site.failures = retry.max_attempts if error.final else site.failures % retry.max_attempts + 1
        remember = not finite or site.failures == retry.max_attempts
        site.problem = error
        keep = max(self._settings.robots.error_cache_time, _MIN_CACHE_TIME) if remember else retry.delay
        site.retry_at = now + max(wait, keep)
        site._reset_redirects()
        self._store(site)

    def given_up(self, site: Site) -> bool:
        return site.failures >= self._settings.retry.max_attempts
