"""Decides which of a page's links are followed, and sends them to status."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Literal
from zlib import crc32

from hostwise_config.filter_chains import UrlFilterChain
from hostwise_config.settings import Settings
from hostwise_config.traps import TrapGuard
from hostwise_core import link_fingerprints
from hostwise_core.metadata import bounded
from hostwise_core.plugins.base import Source
from hostwise_core.scope.automatic import prefixes_of, redirected_prefixes
from hostwise_core.topics import Outbox, Topic
from hostwise_core.urls import host_of, origin_of
from hostwise_parser.links.logout import is_logout_link
from hostwise_parser.links.origin import Origin
from hostwise_parser.links.sent_links import SentLinks
from hostwise_schemas.base import Metadata
from hostwise_schemas.crawldb import Links, RejectedLink, Rejections
from hostwise_schemas.fetching import FetchRequest
from hostwise_schemas.lineage import Role, Route
from hostwise_schemas.reasons import Reason

Via = Literal["link", "embed", "redirect", "sitemap", "feed"]

_SENT_AGAIN_AT = (2, 4, 8)  # these sightings reach status too, and raise the URL's priority
_LAST_SIGHTING = _SENT_AGAIN_AT[-1]
_GATE_ROUNDS = 3
_MAX_RECORDED_REJECTIONS = 200
_OUT_OF_SCOPE_SAMPLE = 5000
_RECORDED_URL_LENGTH = 10_000


class Follower:
    def __init__(self, settings: Settings, filters: UrlFilterChain, outbox: Outbox) -> None:
        self._settings, self._filters, self._outbox = settings, filters if filters else None, outbox
        self._traps = TrapGuard(settings.traps)
        self._sent = SentLinks(settings.parser.link_cache_size)
        self._schemes = tuple(f"{scheme}:" for scheme in settings.plugins.schemes)

    def links(
        self, origin: Origin, route: Route, links: Mapping[str, str], via: Via, own: Mapping[str, Metadata]
    ) -> None:
        rules, page = origin.view.rules(route.seed), origin.url
        seed, decide = rules.settings, rules.scope.decide
        seen, before = self._sightings(origin, route, "page", route.hops if seed.scope.max_hops is not None else 0)
        known, accepted = len(seen), dict[int, list[str]]()
        own_metadata: dict[str, Metadata] = {}
        avoids_logout = not seed.follow_logout_links and bool(seed.password or seed.cookies or seed.browser_state)
        echo: bool | None = None
        for written in links if self._filters else _unsettled(links, seen, before):
            if not self._filters and written in seen:
                accepted.setdefault(0, []).append(written)
                continue
            if (url := self._screen(origin, route, written, via)) is None:
                continue
            decision = decide(url, prefixes_of(route), page, route.hops, route.hops_off)
            if not decision.in_scope:
                self.reject(origin, url, decision.reason, decision.rule)
                continue
            if echo is None:
                echo = self._traps.is_echo(page, links, relative_numbers=origin.relative_numbers)
            if echo and url.startswith(page[: page.partition("?")[0].rfind("/") + 1]):
                self.reject(
                    origin, url, Reason.REPEATING_PATH, "its page links on as a catch-all route does (traps.cut_echoes)"
                )
            elif avoids_logout and is_logout_link(url, links[written]):
                self.reject(origin, url, Reason.LOGOUT_LINK, "it looks like a way to log out (follow_logout_links)")
            elif _sight(f"{decision.hops_off} {url}" if decision.hops_off else url, seen, before):
                accepted.setdefault(decision.hops_off, []).append(url)
                if written in own:
                    own_metadata[url] = own[written]
        self._sent.added(len(seen) - known)
        for hops_off, urls in accepted.items():
            origin.count("links/followed", len(urls))
            self._send(origin, _child(route, page, "page", route.hops + 1, hops_off, 0), urls, own_metadata)

    def embeds(self, origin: Origin, route: Route, urls: Iterable[str]) -> None:
        nesting = route.nesting + 1 if route.role == "embed" else 1
        self._outside_scope(
            origin, _child(route, origin.url, "embed", route.hops, route.hops_off, nesting), urls, "embed"
        )

    def sitemaps(self, origin: Origin, route: Route, urls: Iterable[str], *, from_robots: bool) -> None:
        """Those that robots.txt names are as near as the seed, whichever page led to its being read."""
        hops, nesting = (0, 1) if from_robots else (route.hops, route.nesting + 1)
        child = _child(route, origin.url, "sitemap", hops, 0 if from_robots else route.hops_off, nesting)
        self._outside_scope(origin, child, urls, "sitemap")

    def _outside_scope(self, origin: Origin, child: Route, urls: Iterable[str], via: Via) -> None:
        seen, before = self._sightings(origin, child, child.role, child.hops if child.role == "sitemap" else 0)
        accepted = []
        for written in urls:
            if not self._filters and (written in seen or written in before):
                continue
            if (url := self._screen(origin, child, written, via)) is None or url in seen:
                continue
            if child.nesting > (most := self._settings.traps.max_nesting):
                self.reject(origin, url, Reason.EMBEDS_TOO_DEEP, f"nested deeper than traps.max_nesting ({most})")
            elif url.startswith(self._schemes):
                seen[url] = 1
                accepted.append(url)
        if accepted:
            self._sent.added(len(accepted))
            marks = {url: {"isSitemap": "true"} for url in accepted} if child.role == "sitemap" else {}
            self._send(origin, child, accepted, marks)

    def redirect(self, origin: Origin, route: Route, target: str) -> bool:
        """Redirects pass scope. Returns whether this one closes a loop."""
        request, most = origin.request, self._settings.traps.max_redirects
        if origin.fingerprints is None:
            self.fingerprint(origin, (target,))
        if route.redirects >= most:
            self.reject(origin, target, Reason.TOO_MANY_REDIRECTS, f"more than traps.max_redirects ({most}) in a row")
            return False
        if not target.startswith(self._schemes):
            self.reject(origin, target, Reason.UNSUPPORTED_SCHEME, "no protocol fetches its scheme")
            return False
        trail = (*(route.trail or ()), crc32(request.url.encode()))
        rounds = trail.count(crc32(target.encode()))
        looped, gated = rounds > 0, (route.gated or origin.sets_cookie) and rounds <= _GATE_ROUNDS
        if (url := self._screen(origin, route, target, "redirect")) is None:
            return False
        update = {"parent": request.url, "redirects": route.redirects + 1, "trail": trail, "gated": gated or None}
        if route.role == "embed":
            update["embedded_in"] = route.embedded_in or route.parent
        links = Links(
            job=request.job,
            profile=request.profile,
            route=widened(route, url).model_copy(update=update),
            urls=[url],
            metadata=_redirected_metadata(request, url),
            looped=looped,
        )
        self._outbox.send(Topic.STATUS, host_of(url), links)
        if looped:
            origin.count(f"links/{Reason.REDIRECT_LOOP}")
        return looped

    def ask_again(self, origin: Origin) -> None:
        """Status grants a URL one such request, as it does after a redirect loop."""
        request = origin.request
        links = Links(
            job=request.job, profile=request.profile, route=request.routes[0], urls=[request.url], looped=True
        )
        self._outbox.send(Topic.STATUS, host_of(request.url), links)
        origin.expandable = True

    def _screen(self, origin: Origin, route: Route, url: str, via: Via) -> str | None:
        """The URL after traps and filters, or None. A redirect keeps its session id: there may be no other way in."""
        bare = url if via == "redirect" else self._traps.without_session_id(url, origin.url)
        if bare != url and url not in self._record_links(origin):
            self.reject(origin, url, Reason.SESSION_ID, f"it holds a session id, so it was taken as {bare}")
            url = bare
        if trap := self._traps.check(url, origin.url):
            self.reject(origin, url, *trap)
            return None
        if self._filters is None:
            return url
        filtered, rule = self._filters.apply(url, Source(origin.url, origin.metadata, route.hops, via))
        if filtered is None:
            self.reject(origin, url, Reason.URL_FILTER, rule)
        elif len(filtered) > self._settings.traps.max_url_length:
            self.reject(origin, url, Reason.URL_TOO_LONG, "a filter made it longer than traps.max_url_length")
            return None
        return filtered

    def _record_links(self, origin: Origin) -> set[str]:
        if origin.record_links is None:
            origin.record_links = self._traps.record_links(origin.links, origin.url)
        return origin.record_links

    def reject(self, origin: Origin, url: str, reason: str, rule: str) -> None:
        """Counts and records a link once, however many pages hold it."""
        seen, before = self._sent.sightings((origin.request.job, origin.view.job.version, reason))
        url = url[:_RECORDED_URL_LENGTH]
        if url not in seen and url not in before:
            seen[url] = 1
            self._sent.added(1 + len(url) // 200)
            origin.count(f"links/{reason}")
            # Scope can be worked out again later, and is most of the rejections. A report needs only a sample.
            sampled = len(seen) <= _OUT_OF_SCOPE_SAMPLE and len(origin.rejected) < _MAX_RECORDED_REJECTIONS // 2
            if (sampled or reason != Reason.OUT_OF_SCOPE) and len(origin.rejected) < _MAX_RECORDED_REJECTIONS:
                origin.rejected.append(RejectedLink(url=url, reason=reason, rule=rule[:1000], parent=origin.url))

    def fingerprint(self, origin: Origin, *urls: Iterable[str]) -> None:
        """Notes all that a page refers to, followed or not, so that a broken link's referrers can be found."""
        origin.fingerprints = link_fingerprints.pack(chain(*urls), self._settings.kafka.max_message_size // 4)

    def record_rejections(self, origin: Origin) -> None:
        by_url = {link.url: link for link in origin.rejected}
        for host, urls in self._batches(by_url, lambda url: len(url) + len(origin.url) + 1100):
            self._outbox.send(
                Topic.STATUS, host, Rejections(job=origin.request.job, links=[by_url[url] for url in urls])
            )

    def _sightings(self, origin: Origin, route: Route, role: Role, hops: int) -> tuple[dict[str, int], dict[str, int]]:
        request = origin.request
        return self._sent.sightings((origin.view.job.version, request.profile, route.seed, route.prefixes, role, hops))

    def _send(self, origin: Origin, route: Route, urls: list[str], own: Mapping[str, Metadata]) -> None:
        request, most = origin.request, self._settings.metadata.max_size
        own = {url: kept for url, metadata in own.items() if (kept := bounded(metadata, most))}
        for host, batch in self._batches(urls, (lambda url: 2 * len(url) + len(str(own.get(url)))) if own else len):
            links = Links(
                job=request.job,
                profile=request.profile,
                route=route,
                urls=batch,
                metadata=origin.transferred,
                own_metadata={url: own[url] for url in batch if url in own} if own else None,
            )
            self._outbox.send(Topic.STATUS, host, links)

    def _batches(self, urls: Iterable[str], size_of: Callable[[str], int]) -> Iterator[tuple[str, list[str]]]:
        """By host, each small enough for one message."""
        by_host: dict[str, list[str]] = {}
        for url in urls:
            by_host.setdefault(host_of(url), []).append(url)
        room = self._settings.kafka.max_message_size // 4
        for host, all_urls in by_host.items():
            start = size = 0
            for end, url in enumerate(all_urls, 1):
                size += size_of(url)
                if size > room or end == len(all_urls):
                    yield host, all_urls[start:end]
                    start, size = end, 0


def leads_back(route: Route, target: str) -> bool:
    """Whether the redirects that led here passed through the target."""
    return crc32(target.encode()) in (route.trail or ())


def widened(route: Route, target: str) -> Route:
    """Where a seed leads is in its scope."""
    if route.role != "page" or route.hops:
        return route
    prefixes = redirected_prefixes(route.prefixes, route.seed_url, target, exact=route.exact)
    return route.model_copy(update={"prefixes": prefixes})


def _redirected_metadata(request: FetchRequest, target: str) -> Metadata | None:
    """The target stands in for the URL asked for. But it is not posted to, and another site gets no private header."""
    dropped = (
        ("http.post.json",)
        if origin_of(target) == origin_of(request.url)
        else ("http.post.json", "protocol.set-header")
    )
    return {key: value for key, value in (request.metadata or {}).items() if key not in dropped} or None


def _child(route: Route, parent: str, role: Role, hops: int, hops_off: int, nesting: int) -> Route:
    return Route(
        seed=route.seed,
        prefixes=route.prefixes,
        exact=route.exact,
        serial=route.serial,
        tracked=route.tracked,
        seed_metadata=route.seed_metadata,
        role=role,
        hops=hops,
        hops_off=hops_off,
        nesting=nesting,
        parent=parent,
    )


def _unsettled(links: Iterable[str], seen: dict[str, int], before: dict[str, int]) -> list[str]:
    """The links that are new, and the known ones that are to be sent again."""
    return [url for url in links if (url not in seen and url not in before) or _sight(url, seen, before)]


def _sight(key: str, seen: dict[str, int], before: dict[str, int]) -> bool:
    """Counts a sighting, and returns whether it is one to send."""
    count = seen.get(key) or before.get(key, 0)
    seen[key] = count = min(count + 1, _LAST_SIGHTING + 1)
    return count == 1 or count in _SENT_AGAIN_AT
