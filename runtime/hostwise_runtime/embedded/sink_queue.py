"""Changes on their way to an embedded crawl's sinks.

They wait in the store, and go out only once it has been committed. So a sink never holds what a crash undoes, and
what it has not confirmed is sent again by the next run.
"""

import json
import logging
import time
from concurrent.futures import Future, wait
from datetime import UTC, datetime
from functools import partial
from itertools import takewhile

from hostwise_archiver.sinks.feed import SinkFeed, first_batch
from hostwise_archiver.sinks.files import FileSink
from hostwise_config.settings import Settings
from hostwise_core.catalog import Catalog
from hostwise_core.errors import OutputError
from hostwise_core.store import NUMBER, TEXT, Store, model_codec
from hostwise_core.topics import Topic
from hostwise_runtime.daemon_threads import in_daemon_thread
from hostwise_runtime.embedded.bus import Receive
from hostwise_schemas.base import Message
from hostwise_schemas.changes import Change
from hostwise_schemas.progress import Marker

log = logging.getLogger(__name__)

_MOST_WAITING = 5000
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5


class SinkQueue:
    def __init__(
        self, settings: Settings, catalog: Catalog, store: Store, files: FileSink, to_archiver: Receive
    ) -> None:
        self._files, self._to_archiver = files, to_archiver
        self._changes = store.table("sink_changes", model_codec(Change))
        self._positions, self._notes = store.table("sink_positions", NUMBER), store.table("sink_notes", TEXT)
        self._written, self._end = self._positions.get("written") or 0, self._positions.get("end") or 0
        self._committed = self._end
        self._feed = SinkFeed(settings, catalog)
        self._targets = repr(
            (settings.index.url and settings.index.name, [each.use for each in settings.plugins.sinks])
        )
        self._writing: tuple[int, Future[list[tuple[Change, str]]]] | None = None
        self._markers: list[Marker] = []
        self._next_try, self._pause = 0.0, _FIRST_PAUSE
        self.problem: str | None = None
        self.rejected = 0
        """In this run."""

    @property
    def enabled(self) -> bool:
        """Once a folder has had sinks, a run without them keeps its changes for the next one."""
        return bool(self._feed) or self._notes.get("targets") is not None

    @property
    def is_new(self) -> bool:
        """Whether the index had to be created, or the sinks differ from those of the last run that had any."""
        return bool(self._feed) and (self._feed.created_index or self._notes.get("targets") != self._targets)

    def note_targets(self) -> None:
        self._notes.put("targets", self._targets)

    @property
    def waiting(self) -> int:
        return self._end - self._written

    @property
    def busy(self) -> bool:
        return bool(self._feed) and self.waiting > 0

    @property
    def full(self) -> bool:
        """While it is full, no request starts."""
        return self.busy and (self.problem is not None or self.waiting > _MOST_WAITING)

    @property
    def due(self) -> bool:
        """Whether the job's end waits for a commit."""
        return bool(self._markers) and self._committed < self._end

    def receive(self, topic: Topic, key: str, message: Message | None) -> None:
        """Passes on all but changes. A marker, which ends a job, waits until the sinks have everything."""
        if type(message) is Change:
            self._changes.put(f"{self._end:020}", message)
            self._end += 1
            self._positions.put("end", self._end)
        elif type(message) is Marker and self.busy:
            self._markers = [*(each for each in self._markers if each.token != message.token), message]
        else:
            self._to_archiver(topic, key, message)

    def committed(self) -> None:
        self._committed = self._end

    def tick(self) -> bool:
        if self._writing and self._writing[1].done():
            self._take_result(*self._writing)
            self._writing = None
        if self._feed and not self._writing and self._written < self._committed and time.monotonic() >= self._next_try:
            stored = self._changes.scan(start=f"{self._written:020}")
            batch = first_batch(change for _, change in takewhile(lambda row: int(row[0]) < self._committed, stored))
            self._writing = len(batch), in_daemon_thread("sinks", partial(self._feed.write, batch))
        while self._markers and not self.busy:
            self._to_archiver(Topic.FETCHED, "", self._markers.pop())
        return False

    def _take_result(self, count: int, result: Future[list[tuple[Change, str]]]) -> None:
        try:
            rejected = result.result()
        except OutputError as error:
            if self.problem is None:
                log.error("%s. The crawl waits, with nothing lost, until that is fixed", error)
            self.problem, self._next_try = str(error), time.monotonic() + self._pause
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            return
        for change, reason in rejected:
            self._files.add_line(change.job, "dead-letters", _dead_letter(change, reason))
            log.warning("%s was not indexed: %s", change.url, reason)
        if self.problem:
            log.info("The index and other sinks can be written again, and the crawl goes on.")
        for position in range(self._written, self._written + count):
            self._changes.delete(f"{position:020}")
        self._written, self.rejected = self._written + count, self.rejected + len(rejected)
        self._positions.put("written", self._written)
        self.problem, self._pause = None, _FIRST_PAUSE

    def close(self) -> None:
        if not self._writing or wait([self._writing[1]], timeout=1).done:
            self._feed.close()


def _dead_letter(change: Change, reason: str) -> bytes:
    origin = {"topic": Topic.CHANGES, "service": "archiver", "at": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
    letter = origin | {"key": change.id, "url": change.url, "job": change.job, "reason": reason}
    return json.dumps(letter).encode() + b"\n"
