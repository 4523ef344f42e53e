"""The route that a page's own route gives each of its links, embeds, sitemaps and redirects."""

import logging
from zlib import crc32

from hostwise_core.scope.automatic import describe_prefix, redirected_prefixes, seed_prefixes
from hostwise_core.scope.shared import SharedSeed
from hostwise_parser.links.novelty import Novelty
from hostwise_schemas.lineage import Role, Route

log = logging.getLogger(__name__)


def is_seed(route: Route) -> bool:
    """Whether the route is that of a seed, or of the target of a seed's redirect."""
    return route.role == "page" and not route.hops


def child(route: Route, parent: str, role: Role, **differences: object) -> Route:
    return Route.model_validate(
        {
            "seed": route.seed,
            "prefixes": route.prefixes,
            "exact": route.exact,
            "serial": route.serial,
            "tracked": route.tracked,
            "seed_metadata": route.seed_metadata,
            "role": role,
            "hops": route.hops,
            "hops_off": route.hops_off,
            "parent": parent,
            **differences,
        }
    )


def link(route: Route, parent: str, novelty: Novelty = Novelty.NEW, *, listed: bool | None = None) -> Route:
    """The route of a link on the page `parent`. `novelty` is that page's."""
    stale, from_copy = (route.stale or 0) + novelty.value if novelty else None, novelty is Novelty.COPY or None
    return child(
        route, parent, "page", hops=route.hops + 1, hops_off=0, listed=listed, stale=stale, from_copy=from_copy
    )


def under_seed(route: Route, seed: SharedSeed, *, tracked: bool) -> Route:
    """A link into another seed's site belongs to that seed: it gets its limits, counters and metadata."""
    own = {"seed": seed.url, "prefixes": seed_prefixes(seed.url, exact=False), "seed_metadata": seed.metadata}
    return route.model_copy(update=own | {"tracked": tracked})


def redirected(route: Route, source: str, target: str, *, sets_cookie: bool, rounds: int) -> Route:
    """The route of a redirect's target. A loop that sets a cookie may be followed `rounds` times."""
    trail = (*(route.trail or ()), crc32(source.encode()))
    gated = (route.gated or sets_cookie) and trail.count(crc32(target.encode())) <= rounds
    update = {"parent": source, "redirects": route.redirects + 1, "trail": trail, "gated": gated or None}
    if route.role == "embed":
        update["embedded_in"] = route.embedded_in or route.parent
    return widened(route, target).model_copy(update=update)


def passed_through(route: Route, url: str) -> bool:
    """Whether the URL is among the redirects that led here."""
    return crc32(url.encode()) in (route.trail or ())


def widened(route: Route, target: str) -> Route:
    """Adds the target of a seed's redirect to the seed's scope. Any other route is returned as it is."""
    if not is_seed(route):
        return route
    prefixes = redirected_prefixes(route.prefixes, route.seed_url, target, exact=route.exact)
    if added := [describe_prefix(prefix) for prefix in prefixes if prefix not in route.prefixes]:
        log.info(
            "Scope: %s leads to %s, so URLs that start with %s are added", route.seed_url, target, ", ".join(added)
        )
    return route.model_copy(update={"prefixes": prefixes})
