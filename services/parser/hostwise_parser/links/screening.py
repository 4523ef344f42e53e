"""The second step of a link: it is cleaned, filtered and checked against scope. What is rejected gets a reason."""

from collections.abc import Iterable, Mapping
from typing import Literal

from hostwise_config.filter_chains import UrlFilterChain
from hostwise_config.settings import Settings
from hostwise_core.plugins.base import Source
from hostwise_core.scope.automatic import EVERYTHING, prefixes_of
from hostwise_core.scope.rules import NO_RULE
from hostwise_core.scope.shared import SharedSeed
from hostwise_core.scope.traps import FREE_STALE_PAGES
from hostwise_parser.links import routes
from hostwise_parser.links.logout import is_logout_link
from hostwise_parser.links.parameters import NamedParameters, SessionIds
from hostwise_parser.links.sent_links import SentLinks, Sightings
from hostwise_parser.parsed_page import ParsedPage
from hostwise_schemas.crawldb import RejectedLink
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason

Via = Literal["link", "embed", "redirect", "sitemap", "feed"]
Accepted = dict[str, str]
"""Each URL that is to be sent, with the link as the page wrote it."""

_MAX_RECORDED_REJECTIONS = 200
_OUT_OF_SCOPE_SAMPLE = 5000
_RECORDED_URL_LENGTH = 10_000


class Screen:
    def __init__(self, settings: Settings, filters: UrlFilterChain) -> None:
        self._limits, self._filters = settings.traps, filters or None
        self._session_ids, self._tracking = (
            SessionIds(settings.traps),
            NamedParameters(settings.traps.tracking_parameters),
        )
        self._sent = SentLinks(settings.parser.link_cache_size)
        self._schemes = tuple(f"{scheme}:" for scheme in settings.plugins.schemes)

    def links(
        self, page: ParsedPage, parent: Route, route: Route, links: Mapping[str, str], via: Via
    ) -> list[tuple[Route, Accepted]]:
        """The links in scope to send to status. Most go by `route`, and the rest by a variant of it."""
        rules = page.view.rules(route.seed)
        seed, prefixes = rules.settings, EVERYTHING if route.listed else prefixes_of(route)
        shared, hops = page.view.shared_scope_of(route), route.hops if seed.scope.max_hops is not None else 0
        seen = self._sightings(page, route, (hops, shared.version if shared else 0))
        avoids_logout = not seed.follow_logout_links and bool(seed.password or seed.cookies or seed.browser_state)
        accepted: dict[tuple[int, SharedSeed | None], Accepted] = {}
        unsettled = links if self._filters else seen.unsettled(links)
        passed = () if self._filters else seen.among(unsettled)  # links that passed these checks before, unchanged
        decide, most, outside = rules.scope.decide, 0 if self._filters else self._limits.max_url_length, []
        for written in unsettled:
            if written in passed:
                if seen.note(written):
                    accepted.setdefault((0, None), {})[written] = written
                continue
            is_clean = len(written) <= most and "?" not in written and "=" not in written and "/(" not in written
            if (url := written if is_clean else self._cleaned(page, parent, written, via)) is None:
                continue
            decision, owner = decide(url, prefixes, page.url, parent.hops, parent.hops_off), None
            if shared and (decision.hops_off or decision.reason == Reason.OUT_OF_SCOPE):
                owner = shared.seed_of(url)
            hops_off = 0 if owner else decision.hops_off
            if decision is NO_RULE and not owner:
                outside.append(url)
            elif not (decision.in_scope or owner):
                self.reject(page, url, decision.reason, decision.rule)
            elif avoids_logout and is_logout_link(url, links[written]):
                self.reject(page, url, Reason.LOGOUT_LINK, "it looks like a way to log out (follow_logout_links)")
            elif seen.note(f"{hops_off} {url}" if hops_off or owner else url):
                accepted.setdefault((hops_off, owner), {})[url] = written
        if outside:
            new = self._reject_all(page, outside, NO_RULE.reason, NO_RULE.rule)
            # A link that recurs is probably in the site's template, and need not be judged on every page.
            if len(new) < len(outside) and not (self._filters or rules.scope.depends_on_parent):
                seen.settle(set(outside).difference(new))
        return [(self._variant(page, route, *key), urls) for key, urls in accepted.items()]

    def resources(self, page: ParsedPage, route: Route, urls: Iterable[str], via: Via) -> list[str]:
        """The embeds or sitemaps that have not been sent to status. Scope does not apply to them."""
        seen = self._sightings(page, route, (route.hops, route.hops_off) if route.role == "sitemap" else 0)
        accepted = []
        for written in urls:
            if not self._filters and written in seen:
                continue
            if (url := self._cleaned(page, route, written, via)) is None or url in seen:
                continue
            if route.nesting > (most := self._limits.max_nesting):
                self.reject(page, url, Reason.EMBEDS_TOO_DEEP, f"nested deeper than traps.max_nesting ({most})")
            elif url.startswith(self._schemes) and seen.note(url):
                accepted.append(url)
        return accepted

    def redirect(self, page: ParsedPage, route: Route, target: str) -> str | None:
        """The target to follow, or None. Scope does not apply, and a session id stays, as the site may need it."""
        if route.redirects >= (most := self._limits.max_redirects):
            self.reject(page, target, Reason.TOO_MANY_REDIRECTS, f"more than traps.max_redirects ({most}) in a row")
            return None
        if not target.startswith(self._schemes):
            self.reject(page, target, Reason.UNSUPPORTED_SCHEME, "no protocol fetches its scheme")
            return None
        bare = self._tracking.remove(target)
        # The parameters stay if the URL without them is what redirected here.
        if bare != page.request.url and not routes.passed_through(route, bare):
            target = self._rewritten(page, target, bare, Reason.TRACKING_PARAMETER)
        return self._filtered(page, route, target, "redirect")

    def reject(self, page: ParsedPage, url: str, reason: str, rule: str) -> None:
        self._reject_all(page, (url,), reason, rule)

    def _reject_all(self, page: ParsedPage, urls: Iterable[str], reason: str, rule: str) -> list[str]:
        """Counts and records a link once, however many pages hold it. Returns those that are new."""
        seen = self._sent.sightings((page.request.job, page.view.job.version, reason))
        room, known = _MAX_RECORDED_REJECTIONS - len(page.rejected), len(seen)
        if new := seen.note_new([url[:_RECORDED_URL_LENGTH] for url in urls]):
            page.count(f"links/{reason}", len(new))
            # Most rejections are for scope, which can be worked out again later. A report needs only a sample.
            if reason == Reason.OUT_OF_SCOPE:
                room = min(room - _MAX_RECORDED_REJECTIONS // 2, _OUT_OF_SCOPE_SAMPLE - known)
            for url in new[: max(room, 0)]:
                page.rejected.append(RejectedLink(url=url, reason=reason, rule=rule[:1000], parent=page.url))
        return new

    def _cleaned(self, page: ParsedPage, route: Route, url: str, via: Via) -> str | None:
        url = self._rewritten(page, url, self._session_ids.remove(url), Reason.SESSION_ID)
        if "?" in url and via != "embed":  # A replayed page asks for its embeds as it wrote them.
            url = self._rewritten(page, url, self._tracking.remove(url), Reason.TRACKING_PARAMETER)
        return self._filtered(page, route, url, via)

    def _rewritten(self, page: ParsedPage, url: str, bare: str, reason: str) -> str:
        if bare != url:
            self.reject(page, url, reason, f"it holds a {reason.replace('_', ' ')}, so it was taken as {bare}")
        return bare

    def _filtered(self, page: ParsedPage, route: Route, url: str, via: Via) -> str | None:
        most = self._limits.max_url_length
        if self._filters and len(url) <= most:
            filtered, rule = self._filters.apply(url, Source(page.url, page.metadata, route.hops, via))
            if filtered is None:
                self.reject(page, url, Reason.URL_FILTER, rule)
                return None
            url = filtered
        if len(url) > most:
            self.reject(page, url, Reason.URL_TOO_LONG, f"longer than traps.max_url_length ({most})")
            return None
        return url

    def _variant(self, page: ParsedPage, route: Route, hops_off: int, owner: SharedSeed | None) -> Route:
        if owner:
            return routes.under_seed(route, owner, tracked=page.view.tracks(owner.url))
        return route.model_copy(update={"hops_off": hops_off}) if hops_off else route

    def _sightings(self, page: ParsedPage, route: Route, circumstances: object) -> Sightings:
        job, is_suspect = page.view.job, (route.stale or 0) > FREE_STALE_PAGES
        reach = route.seed, route.prefixes, route.listed, route.role, route.nesting, circumstances, is_suspect
        return self._sent.sightings((job.version, page.request.profile, *reach))
