"""The first step of a link: which of the things that a page refers to are wanted, by each route to the page.

From here a URL goes one way: `screening` accepts or rejects it, and `sending` hands it to status.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from hostwise_config.filter_chains import UrlFilterChain
from hostwise_config.settings import Settings
from hostwise_core import link_fingerprints, reserved_metadata
from hostwise_core.scope.automatic import EVERYTHING, prefixes_of
from hostwise_core.scope.traps import FREE_STALE_PAGES
from hostwise_core.topics import Outbox
from hostwise_parser.links import routes
from hostwise_parser.links.novelty import Novelty, SeenContent
from hostwise_parser.links.screening import Screen, Via
from hostwise_parser.links.sending import Sender
from hostwise_parser.parsed_page import ParsedPage
from hostwise_parser.readers import Reading
from hostwise_schemas.base import Metadata
from hostwise_schemas.fetching import Capture
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason

_LISTINGS: dict[str, Via] = {"sitemap": "sitemap", "feed": "feed"}
_COOKIE_ROUNDS = 3


class Follower:
    def __init__(self, settings: Settings, filters: UrlFilterChain, outbox: Outbox) -> None:
        self._settings = settings
        self._screen, self._sender, self._seen = Screen(settings, filters), Sender(settings, outbox), SeenContent()

    def references(self, page: ParsedPage, capture: Capture, reading: Reading, loaded: Collection[str] = ()) -> None:
        """Follows links, embeds and sitemaps. `loaded` is what a browser has fetched for the page already."""
        self._fingerprint(page, chain(reading.links, reading.embeds, reading.sitemaps))
        links, novelty = self._without_nofollow(page, reading), self._novelty(page, capture, reading)
        embeds = [url for url in reading.embeds if url not in loaded] if loaded else reading.embeds
        for route in page.request.routes:
            if page.url != page.request.url:
                route = routes.widened(route, page.url)
            if refresh := _redirecting_refresh(route, reading):
                self._redirect(page, route, refresh)
            if route.role == "page" or reading.kind in (_LISTINGS if route.role == "sitemap" else ("svg",)):
                others = {url: text for url, text in links.items() if url != refresh} if refresh else links
                self._navigate(page, route, reading, others, novelty)
            # Where a missing image answers with a page, that page's own relative embeds would multiply at each level.
            too_deep = route.role == "embed" and route.nesting > 1 and reading.kind == "html"
            if embeds and route.role != "sitemap" and not too_deep:
                self._embeds(page, route, embeds)

    def discovered(self, page: ParsedPage, urls: Iterable[str]) -> None:
        """Follows the links that a stage has found."""
        links = dict.fromkeys(urls, "")
        for route in page.request.routes:
            self._links(page, route, routes.link(route, page.url), links, "link", {})

    def redirect(self, page: ParsedPage, target: str) -> bool:
        """Follows a redirect. Returns whether it closes a loop."""
        if page.fingerprints is None:
            self._fingerprint(page, (target,))
        loops = [self._redirect(page, route, target) for route in page.request.routes]
        return all(loops)

    def robots_sitemaps(self, page: ParsedPage, urls: Iterable[str]) -> None:
        """Follows the sitemaps in robots.txt, if the site is in scope and not just where a link or redirect led."""
        for route in page.request.routes:
            rules = page.view.rules(route.seed)
            if route.role != "page" or route.hops_off or not rules.settings.sitemaps:
                continue
            if route.hops and (route.redirects or route.listed):
                decision = rules.scope.decide(page.url, prefixes_of(route), route.parent, 0, 0)
                if not decision.in_scope or decision.hops_off:
                    continue
            # Sitemaps count as 0 hops from the seed, whichever page caused robots.txt to be read.
            self._sitemaps(page, routes.child(route, page.url, "sitemap", hops=0, hops_off=0, nesting=1), urls)

    def ask_again(self, page: ParsedPage) -> None:
        """Asks for the page to be fetched once more. Status allows that once for each URL."""
        self._sender.redirect(page, page.request.routes[0], page.request.url, looped=True)
        page.expandable = True

    def finish(self, page: ParsedPage) -> None:
        if page.rejected:
            self._sender.rejections(page)

    def _fingerprint(self, page: ParsedPage, urls: Iterable[str]) -> None:
        """Notes all that a page refers to, followed or not, so that a broken link's referrers can be found."""
        page.fingerprints = link_fingerprints.pack(urls, self._settings.kafka.max_message_size // 4)

    def _without_nofollow(self, page: ParsedPage, reading: Reading) -> dict[str, str]:
        """The links to follow. With `robots.nofollow=lenient` all are kept, and the nofollow ones lose their text."""
        unwanted = reading.links.keys() if reading.nofollow else reading.nofollow_links
        if not unwanted or page.seed.follow_nofollow:
            return reading.links
        if self._settings.robots.nofollow == "lenient":
            reading.links = {url: "" if url in unwanted else text for url, text in reading.links.items()}
            return reading.links
        rule = "its page says nofollow" if reading.nofollow else "the link says rel=nofollow"
        for url in unwanted:
            self._screen.reject(page, url, Reason.NOFOLLOW, rule)
        return {url: text for url, text in reading.links.items() if url not in unwanted}

    def _novelty(self, page: ParsedPage, capture: Capture, reading: Reading) -> Novelty:
        request, route = page.request, page.request.routes[0]
        is_suspect = (route.stale or 0) > FREE_STALE_PAGES
        if route.role != "page" or reading.kind == "sitemap" or not (reading.links or reading.text or is_suspect):
            return Novelty.NEW
        novelty = self._seen.judge((request.job, page.view.job.born, request.profile), capture, reading, route.parent)
        if request.url.partition("?")[0].count("/") - 2 > self._settings.traps.max_path_depth:
            return max(novelty, Novelty.STALE)
        page.new_content = is_suspect and novelty is Novelty.NEW and not request.counted
        # A page that is fetched again must not count as a copy of its earlier self.
        return Novelty.NEW if routes.is_seed(route) or (request.counted and not route.stale) else novelty

    def _navigate(
        self, page: ParsedPage, route: Route, reading: Reading, links: Mapping[str, str], novelty: Novelty
    ) -> None:
        listed = (reading.kind in _LISTINGS and (route.listed or routes.is_seed(route))) or None
        if links:
            onward, via = routes.link(route, page.url, novelty, listed=listed), _LISTINGS.get(reading.kind, "link")
            self._links(page, route, onward, links, via, reading.link_metadata)
        if reading.entry_images:
            self._embeds(
                page, route, _images_in_scope(page, route, reading, EVERYTHING if listed else prefixes_of(route))
            )
        if reading.sitemaps:
            nested = routes.child(route, page.url, "sitemap", nesting=route.nesting + 1, listed=listed)
            self._sitemaps(page, nested, reading.sitemaps)

    def _links(
        self,
        page: ParsedPage,
        route: Route,
        onward: Route,
        links: Mapping[str, str],
        via: Via,
        own: Mapping[str, Metadata],
    ) -> list[str]:
        """Screens and sends links. Returns those that were sent, as the page wrote them."""
        followed: list[str] = []
        for variant, accepted in self._screen.links(page, route, onward, links, via):
            page.count("links/followed", len(accepted))
            metadata = {url: own[written] for url, written in accepted.items() if written in own} if own else {}
            self._sender.links(page, variant, accepted, metadata)
            followed += accepted.values()
        return followed

    def _embeds(self, page: ParsedPage, route: Route, urls: Iterable[str]) -> None:
        if page.view.rules(route.seed).settings.embeds:
            onward = routes.child(route, page.url, "embed", nesting=route.nesting + 1 if route.role == "embed" else 1)
            self._sender.links(page, onward, self._screen.resources(page, onward, urls, "embed"), {})

    def _sitemaps(self, page: ParsedPage, onward: Route, urls: Iterable[str]) -> None:
        accepted = self._screen.resources(page, onward, urls, "sitemap")
        self._sender.links(page, onward, accepted, dict.fromkeys(accepted, reserved_metadata.SITEMAP))

    def _redirect(self, page: ParsedPage, route: Route, target: str) -> bool:
        if (url := self._screen.redirect(page, route, target)) is None:
            return False
        onward = routes.redirected(route, page.request.url, url, sets_cookie=page.sets_cookie, rounds=_COOKIE_ROUNDS)
        if looped := routes.passed_through(onward, url):
            page.count(f"links/{Reason.REDIRECT_LOOP}")
        self._sender.redirect(page, onward, url, looped=looped)
        return looped


def _images_in_scope(page: ParsedPage, route: Route, reading: Reading, prefixes: tuple[str, ...]) -> Iterator[str]:
    """A sitemap's images are embeds of its entries, so it is the entry that has to be in scope."""
    decide = page.view.rules(route.seed).scope.decide
    for entry, images in reading.entry_images.items():
        if decide(entry, prefixes, page.url, route.hops, route.hops_off).in_scope:
            yield from images


def _redirecting_refresh(route: Route, reading: Reading) -> str | None:
    """An instant refresh is a redirect. So is a slower one that starts at a seed or closes a loop."""
    url = reading.refresh
    if url is None or url not in reading.links:  # A parse filter may have taken it out.
        return None
    return url if reading.refresh_is_instant or routes.is_seed(route) or routes.passed_through(route, url) else None
