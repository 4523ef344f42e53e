"""The frontier on Kafka. It reads `crawldb` from where its store has got to, and dispatches once it has caught up."""

import threading
import time
from collections import Counter

from hostwise_config.settings import Settings
from hostwise_core.topics import Topic
from hostwise_frontier import metrics
from hostwise_frontier.service import Frontier
from hostwise_runtime.checkpoint import Checkpoint
from hostwise_runtime.kafka.reader import decoded
from hostwise_runtime.kafka.restoring import Cache, export_progress, open_database
from hostwise_runtime.kafka.runner import POLL, Runner

_COMMIT_EVERY = 1
_MAX_UNCOMMITTED = 20_000


class FrontierRunner(Runner):
    service = "frontier"

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        super().__init__(settings, stop)
        self._database = open_database(settings, self.service)
        self._caches: dict[int, Cache] = {}
        self._frontiers: dict[int, Frontier] = {}
        self._busy: set[int] = set()
        self._ticked_at = self._committed_at = 0.0
        self._uncommitted = 0

    def close(self) -> None:
        self._database.close()

    def restored(self) -> bool:
        return not any(cache.restoring for cache in self._caches.values())

    def on_assigned(self, partitions: set[int]) -> None:
        settings, topic_id = self.settings, self.admin.topic_id(Topic.CRAWLDB)
        for number, end in self.admin.end_offsets(Topic.CRAWLDB, partitions).items():
            self._caches[number] = cache = Cache(self._database, settings, self.service, number, topic_id, end)
            self._frontiers[number] = Frontier(
                settings, self.catalog, cache.store, self.publisher, time.time, settings.kafka.partitions
            )
        self.reader.add({(Topic.CRAWLDB, number): self._caches[number].start for number in partitions})

    def on_revoked(self, partitions: set[int], orderly: bool) -> None:
        try:
            if orderly and not self.health.problem:
                self._commit()
        finally:
            for number in partitions & self._frontiers.keys():
                self._frontiers.pop(number).close()
                del self._caches[number]
            self._busy -= partitions
            export_progress(self.service, self._caches.values())

    def step(self) -> None:
        now = time.monotonic()
        if self._uncommitted > _MAX_UNCOMMITTED or now - self._committed_at > _COMMIT_EVERY:
            self._commit()
            self.set_problem(None)
        entries = self.reader.gather(0 if self._busy else POLL)
        for entry, message in decoded(entries):
            self.jobs.require(message.newest_serial() if message else 0)
            self._frontiers[entry.partition].receive(entry.topic, entry.name, message)
        counts = Counter(entry.partition for entry in entries)
        self.health.handled += len(entries)
        self._uncommitted += len(entries)
        for number, cache in self._caches.items():
            if cache.restoring:
                cache.restored(counts[number], self.reader.positions[Topic.CRAWLDB, number])
                export_progress(self.service, self._caches.values())
            else:
                cache.position = self.reader.positions[Topic.CRAWLDB, number]
        all_due = now - self._ticked_at > POLL
        due, self._busy = self._frontiers.keys() if all_due else self._busy | counts.keys(), set()
        for number in due:
            frontier = self._frontiers[number]
            if not self._caches[number].restoring and ((all_due and frontier.tick()) | frontier.dispatch()):
                self._busy.add(number)
        if all_due:
            self._ticked_at = now

    def _commit(self) -> None:
        Checkpoint(record_progress=self._write_stores, after=self._show_progress).commit()

    def _write_stores(self) -> bool:
        """Each holds its own position in `crawldb`. Requests that the broker never got are sent again later."""
        for cache in self._caches.values():
            cache.commit()
        self._committed_at, self._uncommitted = time.monotonic(), 0
        return True

    def _show_progress(self) -> None:
        # The offsets are committed only so that Kafka's own tools show the lag.
        self.membership.commit({(Topic.CRAWLDB, number): cache.position for number, cache in self._caches.items()})
        metrics.export(self._frontiers.values())
