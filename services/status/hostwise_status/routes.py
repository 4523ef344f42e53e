"""Which routes to a URL are worth keeping. This is what makes coverage independent of timing."""

from itertools import permutations

from hostwise_core.catalog import JobView
from hostwise_core.scope.automatic import prefixes_of
from hostwise_schemas.crawldb import Outcome, UrlRecord
from hostwise_schemas.lineage import Route
from hostwise_schemas.seed_settings import SeedSettings

MAX_ROUTES = 8


def covers(view: JobView, kept: Route, other: Route, *, may_redirect: bool, listing: bool = False) -> bool:
    """Whether `kept` follows every link that `other` would. A `listing` has been read, and is a sitemap."""
    mine, theirs = view.rules(kept.seed).settings, view.rules(other.seed).settings
    if mine is not theirs and not _lasts_as_long(mine, theirs):
        return False
    if other.role == "embed":
        if theirs.embeds_ignore_robots and may_redirect and kept.role != "embed":
            return False  # robots.txt may deny it as a page
        shallow_enough = kept.role == "page" or kept.nesting <= 1 or other.nesting > 1  # for a frame's own embeds
        return kept.role != "sitemap" and mine.embeds and shallow_enough
    # Once a page has been read, calling it a sitemap finds nothing more in it.
    same_use = (
        kept.role == other.role or (kept.role == "page" and not may_redirect) or (listing and kept.role != "embed")
    )
    if not same_use or kept.hops_off > other.hops_off:
        return False
    if mine is not theirs and (mine.scope, mine.embeds, mine.sitemaps) != (
        theirs.scope,
        theirs.embeds,
        theirs.sitemaps,
    ):
        return False
    if other.role == "sitemap" and other.listed and not kept.listed and kept.hops + kept.nesting:
        return False  # Only a seed's own sitemaps bring entries from outside its scope.
    if kept.hops > other.hops and mine.scope.max_hops is not None:
        return False
    # Only a seed's own route is widened by a redirect. The target's prefix then joins the route's first prefix.
    if may_redirect and not other.hops and other.role == "page" and not _widens_as_far(kept, other):
        return False
    reach, other_reach = prefixes_of(kept), prefixes_of(other)
    return reach == other_reach or all(prefix.startswith(reach) for prefix in other_reach)


def is_nearer(route: Route, kept: Route) -> bool:
    """Whether `route` has fewer stale pages in a row than `kept`, or as many and fewer hops from the seed."""
    return (route.stale or 0, route.hops) < (kept.stale or 0, kept.hops)


def read_by_every_route(view: JobView, record: UrlRecord, outcome: Outcome) -> bool:
    """Whether a route that a sitemap gained during its request follows the same links as its first one."""
    if record.revision != outcome.revision + 1 or len(record.routes) != 2 or not outcome.is_sitemap:
        return False
    return all(covers(view, *pair, may_redirect=False, listing=True) for pair in permutations(record.routes))


def _widens_as_far(kept: Route, other: Route) -> bool:
    same_reach = not kept.hops and kept.exact <= other.exact
    return same_reach and all(prefix.startswith(kept.prefixes[:1]) for prefix in other.prefixes[:1])


def _lasts_as_long(mine: SeedSettings, theirs: SeedSettings) -> bool:
    return (
        mine.time_limit in (None, theirs.time_limit)
        and mine.max_pages in (None, theirs.max_pages)
        and mine.archive.limits in ((), theirs.archive.limits)
        and mine.recrawl >= theirs.recrawl
    )
