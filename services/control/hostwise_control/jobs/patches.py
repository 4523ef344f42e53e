"""Turns what `hostwise qa` found missing into embeds of the pages that asked for it."""

from collections.abc import Iterable, Iterator

from hostwise_core.errors import InputError
from hostwise_core.urls import normalize
from hostwise_schemas.api import Patch
from hostwise_schemas.crawldb import Links, UrlRecord
from hostwise_schemas.lineage import Route

_LONGEST_URL = 65_536


def pages_to_patch(records: Iterable[UrlRecord], patch: Patch) -> list[tuple[UrlRecord, list[str]]]:
    """A page that the job does not know is passed over."""
    missing = {page: _checked(urls) for page, urls in patch.missing.items()}
    return [(record, missing[record.url]) for record in records if record.url in missing]


def _checked(urls: Iterable[str]) -> list[str]:
    checked = []
    for written in urls:
        if len(written) > _LONGEST_URL or not (url := normalize(written) or "").startswith(("http://", "https://")):
            raise InputError(f"missing: {written!r:.200} is not an http or https URL")
        checked.append(url)
    return checked


def embeds_of(page: UrlRecord, urls: Iterable[str], serial: int) -> Iterator[Links]:
    """`serial` is that of the entry which reopened the job, so that status reads that entry before these links."""
    way = page.routes[0]
    route = Route(
        seed=way.seed,
        prefixes=way.prefixes,
        exact=way.exact,
        serial=serial,
        tracked=way.tracked,
        role="embed",
        hops=way.hops,
        hops_off=way.hops_off,
        nesting=1,
        parent=page.url,
    )
    for url in urls:
        yield Links(job=page.job, profile=page.profile, route=route, urls=[url])
