"""What each route to a page does with what the page refers to."""

from collections.abc import Collection

from hostwise_config.settings.crawling import Robots
from hostwise_core.scope.automatic import prefixes_of
from hostwise_parser.links.following import Follower, Via, leads_back, widened
from hostwise_parser.links.origin import Origin
from hostwise_parser.readers import Reading
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason

_LISTINGS: dict[str, Via] = {"sitemap": "sitemap", "feed": "feed"}


def expand(follower: Follower, origin: Origin, reading: Reading, loaded: Collection[str], robots: Robots) -> None:
    """`loaded` is what a browser has fetched for the page already."""
    origin.links, origin.relative_numbers = reading.links, reading.relative_numbers
    follower.fingerprint(origin, reading.links, reading.embeds, reading.sitemaps)
    links = _followable(follower, origin, reading, lenient=robots.nofollow == "lenient")
    embeds = [url for url in reading.embeds if url not in loaded] if loaded else reading.embeds
    for route in origin.request.routes:
        if origin.url != origin.request.url:
            route = widened(route, origin.url)
        if route.role == "page" or (route.role == "sitemap" and reading.kind in _LISTINGS):
            _navigate(follower, origin, route, reading, links)
        # Where a missing image answers with a page, that page's own relative embeds would multiply at each level.
        too_deep = route.role == "embed" and route.nesting > 1 and reading.kind == "html"
        if embeds and route.role != "sitemap" and not too_deep and origin.view.rules(route.seed).settings.embeds:
            follower.embeds(origin, route, embeds)


def follow_robots_sitemaps(follower: Follower, origin: Origin, sitemaps: tuple[str, ...]) -> None:
    """Only for a site that is in scope, and not one that a link or a redirect merely strayed to."""
    for route in origin.request.routes:
        rules = origin.view.rules(route.seed)
        if route.role != "page" or route.hops_off or not rules.settings.sitemaps:
            continue
        if route.redirects and route.hops:
            decision = rules.scope.decide(origin.url, prefixes_of(route), route.parent, 0, 0)
            if not decision.in_scope or decision.hops_off:
                continue
        follower.sitemaps(origin, route, sitemaps, from_robots=True)


def _navigate(follower: Follower, origin: Origin, route: Route, reading: Reading, links: dict[str, str]) -> None:
    if reading.refresh in links and route.role == "page" and (not route.hops or leads_back(route, reading.refresh)):
        follower.redirect(origin, route, reading.refresh)  # as a 3xx does, it widens a seed's scope or closes a loop
        links = {url: text for url, text in links.items() if url != reading.refresh}
    if links:
        follower.links(origin, route, links, _LISTINGS.get(reading.kind, "link"), reading.link_metadata)
    if reading.sitemaps:
        follower.sitemaps(origin, route, reading.sitemaps, from_robots=False)


def _followable(follower: Follower, origin: Origin, reading: Reading, *, lenient: bool) -> dict[str, str]:
    """The links left by nofollow. The lenient form keeps them, and blanks their anchor text in the document."""
    unwanted = reading.links.keys() if reading.nofollow else reading.nofollow_links
    if not unwanted or origin.seed.follow_nofollow:
        return reading.links
    if lenient:
        reading.links = {url: "" if url in unwanted else text for url, text in reading.links.items()}
        return reading.links
    rule = "its page says nofollow" if reading.nofollow else "the link says rel=nofollow"
    for url in unwanted:
        follower.reject(origin, url, Reason.NOFOLLOW, rule)
    return {url: text for url, text in reading.links.items() if url not in unwanted}
