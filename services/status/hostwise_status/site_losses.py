"""Indexes of the records that may show the loss of a whole site, as opposed to that of some pages."""

from collections.abc import Iterator

from hostwise_core import keys
from hostwise_core.keys import UrlKey
from hostwise_core.store import TEXT, Store
from hostwise_core.urls import origin_of
from hostwise_schemas.crawldb import UrlRecord


def site_of(record: UrlRecord) -> str:
    return keys.prefix(record.job, origin_of(record.url))


def is_held(record: UrlRecord) -> bool:
    """Whether its document seems gone, and has not been deleted."""
    return bool(record.gone and record.has_document)


class SiteLosses:
    def __init__(self, store: Store) -> None:
        self._held = store.table("held_deletions", TEXT)
        self._replaced = store.table("replaced_contents", TEXT)  # by site and present content

    def index(self, key: UrlKey, record: UrlRecord) -> None:
        if is_held(record):
            self._held.put(site_of(record) + key, key)
        if record.earlier_content:
            self._replaced.put(_content_key(record, record.content) + record.url, record.earlier_content)

    def unindex(self, record: UrlRecord) -> None:
        if is_held(record):
            self._held.delete(site_of(record) + UrlKey.of(record.job, record.url, record.profile))
        if record.earlier_content:
            self._replaced.delete(_content_key(record, record.content) + record.url)

    def held(self, site: str = "") -> Iterator[UrlKey]:
        return (UrlKey(key) for _, key in self._held.scan(site))

    def replaced_another(self, record: UrlRecord, content: str) -> bool:
        """Whether this content has already replaced a different page of the site, as a maintenance page does."""
        earlier = next((earlier for _, earlier in self._replaced.scan(_content_key(record, content))), None)
        return earlier not in (None, record.content)


def _content_key(record: UrlRecord, content: str | None) -> str:
    return site_of(record) + keys.prefix(content or "")
