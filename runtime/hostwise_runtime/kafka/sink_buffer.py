"""Changes on their way from the `changes` topic to the sinks. The archiver flushes them before it commits."""

import logging
from collections.abc import Callable

from hostwise_archiver.sinks.feed import BATCH, BATCH_BYTES, SinkFeed, size_of
from hostwise_config.settings import Settings
from hostwise_core import keys
from hostwise_core.catalog import Catalog
from hostwise_core.files import FileStore
from hostwise_core.topics import Topic
from hostwise_runtime.kafka import overflow
from hostwise_runtime.kafka.reader import Entry
from hostwise_schemas.changes import Change

log = logging.getLogger(__name__)


class SinkBuffer:
    def __init__(
        self, settings: Settings, catalog: Catalog, files: FileStore, reject: Callable[[Entry, str], None]
    ) -> None:
        self._feed, self._files, self._reject = SinkFeed(settings, catalog), files, reject
        self._waiting: dict[str, tuple[Entry, Change]] = {}
        self._size = 0

    def has_no_use_for(self, entry: Entry) -> bool:
        """Without a sink, a changed document is not worth decoding."""
        return not self._feed and entry.topic is Topic.CHANGES and not keys.is_deletion(entry.name)

    def add(self, entry: Entry, change: Change) -> None:
        """After an OutputError, repeat the call."""
        if len(self._waiting) >= BATCH or self._size >= BATCH_BYTES:
            self.flush()
        if change.document and change.document.stored_at:
            change = change.model_copy(update={"document": overflow.whole_document(change.document, self._files)})
        if (known := self._waiting.get(change.id)) is None or known[1].version < change.version:
            self._waiting[change.id] = entry, change
            self._size += size_of(change)

    def flush(self) -> None:
        if not self._waiting:
            return
        for change, reason in self._feed.write([change for _, change in self._waiting.values()]):
            log.error("%s was not indexed: %s", change.url, reason)
            self._reject(self._waiting[change.id][0], f"{change.url}: {reason}")
        self._waiting, self._size = {}, 0

    def close(self) -> None:
        self._feed.close()
