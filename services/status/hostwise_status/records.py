"""One partition's URL records. Each change is stored, counted and published together."""

from collections.abc import Iterator, Mapping
from typing import Any
from zlib import crc32

from hostwise_core import keys
from hostwise_core.store import TEXT, Store, Table, model_codec
from hostwise_core.topics import Outbox, Topic
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import RejectedLink, Rejection, UrlRecord
from hostwise_schemas.reasons import Reason
from hostwise_status.tallies import Tallies

_REJECTION_SLOTS = 20_000


def url_table(store: Store) -> Table[UrlRecord]:
    return store.table("urls", model_codec(UrlRecord), cached=8192)


def rejection_table(store: Store) -> Table[Rejection]:
    return store.table("rejections", model_codec(Rejection))


def stored_entries(store: Store, job: str, url: str | None) -> Iterator[UrlRecord | Rejection]:
    """A job's records, or all that is known of one URL in it."""
    yield from (record for _, record in url_table(store).scan(f"{job}\t{url}\t" if url else f"{job}\t"))
    rejection = rejection_table(store).get(_rejection_key(job, url)) if url else None
    if rejection and rejection.link.url == url:
        yield rejection


def rejection_slot(url: str) -> str:
    return str(crc32(url.encode()) % _REJECTION_SLOTS)


def _rejection_key(job: str, url: str) -> str:
    return f"{job}\t{rejection_slot(url)}"


def _place_in_line(record: UrlRecord) -> str:
    route = record.routes[0]
    return f"{record.job}\t{route.seed}\t{route.hops:06}\t{record.url}\t{record.profile}"


class Records:
    def __init__(self, store: Store, tallies: Tallies, outbox: Outbox, partition: int) -> None:
        self.urls, self.rejections = url_table(store), rejection_table(store)
        self.tallies = tallies
        self._without_place = store.table("without_place", TEXT)  # an index of the records that `max_pages` parked
        self._outbox, self._partition = outbox, partition

    def write(self, key: str, record: UrlRecord) -> None:
        """The caller counts it."""
        self.urls.put(key, record)
        if record.parked:
            self._index(key, record)
        self._outbox.send(Topic.CRAWLDB, keys.URL + key, record, self._partition)

    def replace(self, key: str, old: UrlRecord, new: UrlRecord, counts: Mapping[str, int] | None = None) -> None:
        if old.parked:
            self._unindex(old)
        self.write(key, new)
        self.tallies.replace(old, new, counts)

    def _index(self, key: str, record: UrlRecord) -> None:
        if record.parked == Reason.PAGE_LIMIT:
            self._without_place.put(_place_in_line(record), key)

    def _unindex(self, record: UrlRecord) -> None:
        if record.parked == Reason.PAGE_LIMIT:
            self._without_place.delete(_place_in_line(record))

    def without_place(self, job: str, seed: str) -> Iterator[tuple[str, UrlRecord]]:
        """A seed's pages that wait for a place under `max_pages`, nearest first."""
        keys_in_line = (key for _, key in self._without_place.scan(f"{job}\t{seed}\t"))
        return ((key, record) for key in keys_in_line if (record := self.urls.get(key)))

    def reject(self, job: str, link: RejectedLink) -> None:
        key, rejection = _rejection_key(job, link.url), Rejection(job=job, link=link)
        self.rejections.put(key, rejection)
        self._outbox.send(Topic.CRAWLDB, keys.REJECTION + key, rejection, self._partition)

    def delete_url(self, key: str, record: UrlRecord) -> None:
        self._unindex(record)
        self.urls.delete(key)
        self._outbox.send(Topic.CRAWLDB, keys.URL + key, None, self._partition)

    def delete_rejection(self, key: str) -> None:
        self.rejections.delete(key)
        self._outbox.send(Topic.CRAWLDB, keys.REJECTION + key, None, self._partition)

    def restore(self, topic_key: str, message: Message | None) -> None:
        kind, _, key = topic_key.partition("\t")
        if f"{kind}\t" == keys.URL and (old := self.urls.get(key)):
            self._unindex(old)
        if isinstance(message, UrlRecord):
            self._index(key, message)
        tables: dict[str, Table[Any]] = {
            keys.URL: self.urls,
            keys.TALLY: self.tallies.table,
            keys.REJECTION: self.rejections,
        }
        if (table := tables.get(f"{kind}\t")) is not None:
            table.delete(key) if message is None else table.put(key, message)
