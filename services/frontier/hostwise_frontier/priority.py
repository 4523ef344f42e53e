"""The order of a host's URLs."""

from hostwise_schemas.crawldb import UrlRecord

_RANKS_PER_HOP = 4  # one more than a URL can gain by being linked often, so that none overtakes a nearer URL
_FURTHEST = 60


def rank_of(record: UrlRecord) -> int:
    """Embeds first, so that a page is captured whole; then pages nearest the seed, the often linked ones ahead.

    A retry waits behind its level's untried URLs, so that a few bad ones cannot make their host look dead.
    """
    if record.failures:
        return (min(_FURTHEST, *(route.hops for route in record.routes)) + 2) * _RANKS_PER_HOP
    hops = _FURTHEST
    for route in record.routes:
        if route.role == "embed":
            return 0
        hops = min(hops, route.hops)
    return (hops + 1) * _RANKS_PER_HOP - min(record.bumps, _RANKS_PER_HOP - 1)
