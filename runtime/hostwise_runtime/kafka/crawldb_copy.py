"""Control's copy of `crawldb`, for listings and reports. It is made on first need, and dropped when unused."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from hostwise_config.settings import Settings
from hostwise_control.api.access import E
from hostwise_core import keys
from hostwise_core.keys import RejectionKey
from hostwise_core.store import Codec, Database, Store
from hostwise_core.topics import Topic
from hostwise_core.urls import host_of
from hostwise_runtime.kafka import wire
from hostwise_runtime.kafka.clients import Clients
from hostwise_runtime.kafka.publisher import partition_of
from hostwise_runtime.kafka.reader import BEGINNING, Reader
from hostwise_schemas.changes import IndexEntry
from hostwise_schemas.crawldb import PageLinks, Rejection, UrlRecord

_KINDS = {UrlRecord: keys.URL, PageLinks: keys.LINKS, Rejection: keys.REJECTION, IndexEntry: keys.INDEX}
_AS_IS = Codec[bytes](bytes, bytes)
_BYTES_AT_ONCE = 4 << 20
_KEPT_FOR = 1800


class CrawlDbCopy:
    """Each read first takes in what the topic has gained. Any thread may read."""

    def __init__(self, clients: Clients, settings: Settings, database: Database) -> None:
        self._clients, self._settings, self._database = clients, settings, database
        self._lock = threading.Lock()
        self._positions: dict[int, int] = {}
        self._read_at: dict[int, float] = {}
        # An older copy may have missed deletions that compaction has since removed.
        self._max_age = min(_KEPT_FOR, settings.kafka.tombstone_retention)
        self._store().wipe()

    def _store(self) -> Store:
        """A new one for each use, since a store's uncommitted changes are not safe to share between threads."""
        return Store(self._database, "crawldb_copy")

    def scan(self, job: str, kind: type[E], after: str = "") -> Iterator[E]:
        self._catch_up(range(self._settings.kafka.partitions))
        prefix = _KINDS[kind] + keys.prefix(job)
        yield from self._stored(kind, prefix, f"{prefix}{after}\n" if after else "")

    def about(self, jobs: Sequence[str], url: str) -> Iterator[UrlRecord | Rejection]:
        self._catch_up([partition := partition_of(host_of(url), self._settings.kafka.partitions)])
        for job in jobs:
            yield from self._stored(UrlRecord, keys.URL + keys.prefix(job, url))
            slot = keys.prefix(RejectionKey.of(job, url).on_topic, str(partition))
            yield from (rejection for rejection in self._stored(Rejection, slot) if rejection.link.url == url)

    def drop_if_unused(self) -> None:
        if self._lock.acquire(blocking=False):
            try:
                if self._read_at and time.monotonic() - max(self._read_at.values()) > self._max_age:
                    self._drop()
            finally:
                self._lock.release()

    def _drop(self) -> None:
        self._store().wipe()
        self._positions, self._read_at = {}, {}

    def _stored(self, kind: type[E], prefix: str, start: str = "") -> Iterator[E]:
        # The scan sees the copy as it is when it begins.
        entries = self._store().table("entries", _AS_IS).scan(prefix, start)
        return (message for _, value in entries if isinstance(message := wire.decode(Topic.CRAWLDB, value), kind))

    def _catch_up(self, partitions: Iterable[int]) -> None:
        asked_at = time.monotonic()
        with self._lock:
            if any(asked_at - at > self._max_age for at in self._read_at.values()):
                self._drop()
            # A read that began while this one waited has done its work.
            if behind := [number for number in partitions if self._read_at.get(number, 0) < asked_at]:
                began = time.monotonic()
                self._read(behind)
                self._read_at |= dict.fromkeys(behind, began)

    def _read(self, partitions: list[int]) -> None:
        store, size = self._store(), 0
        table, kinds = store.table("entries", _AS_IS), tuple(_KINDS.values())
        with closing(Reader(self._clients, "control")) as reader:
            starts = {(Topic.CRAWLDB, number): self._positions.get(number, BEGINNING) for number in partitions}
            for entry in reader.scan(starts):
                if not (key := entry.name).startswith(kinds):
                    continue
                if key.startswith(keys.REJECTION):  # each partition has its own slots
                    key = keys.prefix(key, str(entry.partition))
                table.put(key, entry.value) if entry.value else table.delete(key)
                if (size := size + len(key) + len(entry.value or b"")) > _BYTES_AT_ONCE:
                    store.commit()
                    size = 0
            store.commit()
            self._positions |= {number: position for (_, number), position in reader.positions.items()}
