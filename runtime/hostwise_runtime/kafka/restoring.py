"""A partition's local store as a cache of `crawldb`: where it has got to, and whether it can still be trusted."""

import logging
import math
import time
from collections.abc import Collection
from typing import TypeVar

from prometheus_client import Counter, Gauge

from hostwise_config.settings import Settings
from hostwise_core.store import NUMBER, TEXT, Codec, Database, Store, Table
from hostwise_runtime.kafka.reader import BEGINNING
from hostwise_schemas.base import FORMAT

log = logging.getLogger(__name__)

T = TypeVar("T")

_REMAINING = Gauge("hostwise_restore_remaining_messages", "Offsets of crawldb still to be restored.", ["service"])
_RESTORING = Gauge("hostwise_restoring_partitions", "Partitions that are being restored.", ["service"])
_RESTORED = Counter("hostwise_restored_messages", "Messages of crawldb read in order to restore.", ["service"])


def open_database(settings: Settings, service: str) -> Database:
    return Database(settings.state.path / service, cache_size=settings.state.cache_size)


class PartitionStore(Store):
    """Has an equal share of the decoded values that a store keeps, so that memory does not grow with the partitions."""

    def __init__(self, database: Database, settings: Settings, partition: int) -> None:
        super().__init__(database, str(partition))
        self._shares = settings.kafka.partitions

    def table(self, name: str, codec: Codec[T], *, cached: int = 0) -> Table[T]:
        return super().table(name, codec, cached=math.ceil(cached / self._shares))


class Cache:
    def __init__(
        self, database: Database, settings: Settings, service: str, partition: int, topic_id: str, end: int
    ) -> None:
        self.store = PartitionStore(database, settings, partition)
        self.end = end
        self.restoring = True
        self._name, self._began = f"{service} partition {partition}", time.monotonic()
        self._restored = _RESTORED.labels(service)
        self._count = 0
        self._marks, origin = self.store.table("marks", NUMBER), self.store.table("origin", TEXT)
        age = time.time() - (self._marks.get("time") or 0)
        # An older store may have missed deletions that compaction has since removed.
        usable = origin.get("topic") == f"{topic_id} {FORMAT}" and age < settings.kafka.tombstone_retention
        if not usable or (self._marks.get("position") or 0) > end:
            self.store.wipe()
            origin.put("topic", f"{topic_id} {FORMAT}")
        self.position = self._marks.get("position") or 0

    @property
    def start(self) -> int:
        return self.position or BEGINNING

    def restored(self, count: int, position: int) -> bool:
        """Notes that `count` more entries have been applied, up to `position`. Returns whether restoring is done."""
        self._count += count
        self._restored.inc(count)
        self.position = max(self.position, position)
        if self.position >= self.end:
            self.restoring = False
            level, seconds = logging.INFO if self._count else logging.DEBUG, time.monotonic() - self._began
            log.log(level, "%s restored %d messages in %.2f s", self._name, self._count, seconds)
        return not self.restoring

    def commit(self) -> None:
        self._marks.put("position", self.position)
        if not self.restoring or self._marks.get("time") is None:
            self._marks.put("time", int(time.time()))
        self.store.commit()


def export_progress(service: str, caches: Collection[Cache]) -> None:
    restoring = [cache for cache in caches if cache.restoring]
    _RESTORING.labels(service).set(len(restoring))
    _REMAINING.labels(service).set(sum(cache.end - cache.position for cache in restoring))
