"""The archiver on Kafka. It closes a partition's files together and then commits, so a crash only replays."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial

from hostwise_archiver.service import Archiver
from hostwise_config.settings import Settings
from hostwise_core import keys
from hostwise_core.errors import FileLostError, OutputError
from hostwise_core.files import open_files
from hostwise_core.keys import BucketKey
from hostwise_core.store import Store
from hostwise_core.topics import Topic
from hostwise_runtime.checkpoint import Checkpoint
from hostwise_runtime.kafka import overflow
from hostwise_runtime.kafka.reader import BEGINNING, Entry, Reader, Slot, decoded
from hostwise_runtime.kafka.restoring import open_database
from hostwise_runtime.kafka.runner import POLL, Runner
from hostwise_runtime.kafka.sink_buffer import SinkBuffer
from hostwise_schemas.base import Message
from hostwise_schemas.changes import Change
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Fetched
from hostwise_schemas.progress import BucketTally, Marker

log = logging.getLogger(__name__)

_PERIODIC_WORK_EVERY = 0.25
_COMMIT_EVERY = 10  # when no file is open. It also keeps the offsets of `documents` from expiring
_MAX_TRACKED_BODIES = 100_000  # control deletes any others, when the job ends or retention has passed


@dataclass
class _Partition:
    archiver: Archiver
    offsets: dict[Slot, int]
    committed: dict[Slot, int]
    markers: dict[str, tuple[Marker, dict[Slot, int] | None]] = field(default_factory=dict)
    """By token, each with the offsets that the other topics have to reach first, once those are known."""
    bodies: deque[tuple[Slot, int, str]] = field(default_factory=lambda: deque(maxlen=_MAX_TRACKED_BODIES))
    recovered: bool = False
    closed_ahead: bool = False
    """Files have been closed, and their offsets not yet committed."""

    def needs_commit(self, idle: bool) -> bool:
        return self.archiver.files.due() or self.closed_ahead or (idle and not self.archiver.files.has_files())

    def sync(self) -> None:
        self.closed_ahead = True
        self.archiver.sync()

    def note_commit(self) -> None:
        self.committed, self.closed_ahead = dict(self.offsets), False
        self.archiver.committed()


class ArchiverRunner(Runner):
    service = "archiver"

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        super().__init__(settings, stop)
        self._files, self._database = open_files(settings.output), open_database(settings, self.service)
        self._partitions: dict[int, _Partition] = {}
        self._sinks = SinkBuffer(settings, self.catalog, self._files, self._reject)
        self._periodic_work_at = self._committed_at = 0.0

    def _reject(self, entry: Entry, reason: str) -> None:
        self.dead_letter(entry, reason, self.publisher)

    def connected(self, cleanup: ExitStack) -> None:
        self._parser_offsets = cleanup.enter_context(closing(Reader(self.clients, "parser")))

    def close(self) -> None:
        self._sinks.close()
        self._database.close()

    def on_assigned(self, partitions: set[int]) -> None:
        offsets = self.reader.committed((topic, number) for topic in self.reads for number in partitions)
        for number in partitions:
            archiver = Archiver(
                self.settings,
                self.catalog,
                Store(self._database, str(number)),
                self.publisher,
                time.time,
                self._files,
                owner=f"p{number}",
                partition=number,
                work_dir=self.settings.state.path / "uploads",
                resumable=False,
            )
            own = {slot: at for slot, at in offsets.items() if slot[1] == number}
            self._partitions[number] = _Partition(archiver, own, dict(own))
        self._restore_tallies(partitions)
        self.reader.add(offsets)

    def _restore_tallies(self, partitions: set[int]) -> None:
        slot, end = (Topic.PROGRESS, 0), self.admin.end_offsets(Topic.PROGRESS, [0])[0]
        with closing(Reader(self.clients, self.service)) as reader:
            for entries in reader.read_all({slot: BEGINNING}, self.give_up, at_least={slot: end}):
                for entry, tally in decoded(entry for entry in entries if entry.name.startswith(keys.BUCKET)):
                    bucket = BucketKey.from_topic(entry.name)
                    if not bucket or (number := bucket.partition_number) not in partitions:
                        continue
                    if isinstance(tally, BucketTally):
                        self._partitions[number].archiver.files.restore_tally(tally)
                    else:
                        self._partitions[number].archiver.files.forget(bucket.job)

    def on_revoked(self, partitions: set[int], orderly: bool) -> None:
        leaving = [self._partitions.pop(number) for number in partitions & self._partitions.keys()]
        try:
            if orderly:
                self.retry_commit(lambda: self._commit([partition for partition in leaving if partition.recovered]))
        except OutputError as error:
            log.error("%s. The next owner writes these files again", error)
        finally:
            for partition in leaving:
                partition.archiver.close()

    def step(self) -> None:
        try:
            self._step()
        except FileLostError as error:
            committed = {slot: at for each in self._partitions.values() for slot, at in each.committed.items()}
            if not self.membership.commit(committed):
                raise  # a new owner has cleared the file away
            log.warning("%s. All that is not in a closed file is written again.", error)
            numbers = set(self._partitions)
            self._revoke(numbers, orderly=False)
            self.on_assigned(numbers)

    def _step(self) -> None:
        for partition in self._partitions.values():
            if not partition.recovered:
                partition.archiver.start()
                partition.recovered = True
        if not self.backlog and not self.health.problem:
            self.backlog.extend(self.reader.gather(POLL))
        while self.backlog:
            if not self._sinks.has_no_use_for(entry := self.backlog[0]):
                self.process(entry, self._handle)
            self.backlog.popleft()
            partition = self._partitions[entry.partition]
            partition.offsets[entry.topic, entry.partition] = entry.offset + 1
        for slot, position in self.reader.positions.items():
            self._partitions[slot[1]].offsets[slot] = position
        if time.monotonic() - self._periodic_work_at > _PERIODIC_WORK_EVERY or any(
            each.markers for each in self._partitions.values()
        ):
            self._periodic_work()
            self.set_problem(None)

    def _handle(self, entry: Entry, message: Message) -> None:
        partition = self._partitions[entry.partition]
        if isinstance(message, Marker):
            partition.markers[message.token] = message, None
            return
        if isinstance(message, Change):
            self._sinks.add(entry, message)
            return
        if isinstance(message, Document) and self.catalog.finished(message.job):
            self.jobs.catch_up()  # it would be dropped as a late copy, but its job may have just been started again
        partition.archiver.receive(entry.topic, entry.name, message, entry.offset)
        if isinstance(message, Fetched):
            slot = entry.topic, entry.partition
            partition.bodies.extend((slot, entry.offset, name) for name in overflow.names_in(message))

    def _periodic_work(self) -> None:
        now, partitions = time.monotonic(), self._partitions.values()
        self._sinks.flush()  # so that no job ends before its sinks have everything
        self._pass_markers_on()
        idle = now - self._committed_at > _COMMIT_EVERY
        due = [each for each in partitions if each.needs_commit(idle)]
        self._commit(due)
        for partition in partitions:
            if partition.archiver.has_markers and not partition.needs_commit(False):
                partition.archiver.committed()
            partition.archiver.tick()
            partition.archiver.files.flush()  # so that the log of a running job can be read
        self._periodic_work_at = now
        if idle:
            self._committed_at = now
            self._delete_bodies()

    def _pass_markers_on(self) -> None:
        """A marker comes only in `fetched`. It waits until what the other topics held at that time has been read."""
        new = [n for n, each in self._partitions.items() if any(ends is None for _, ends in each.markers.values())]
        now = {topic: self.admin.end_offsets(topic, new) for topic in self.reads[1:]} if new else {}
        for number, partition in self._partitions.items():
            for token, (marker, known) in list(partition.markers.items()):
                ends = {(topic, number): end[number] for topic, end in now.items()} if known is None else known
                partition.markers[token] = marker, ends
                if all(self.reader.positions[slot] >= end for slot, end in ends.items()):
                    partition.archiver.receive(self.topic, "", marker)
                    del partition.markers[token]

    def _commit(self, partitions: list[_Partition]) -> bool:
        if not partitions:
            return True
        # Committing the old offsets first shows that the partitions are still ours. A replica that was frozen
        # would otherwise close files that the new owner is writing again.
        writing = [each for each in partitions if each.archiver.files.has_files()]
        unmoved = {slot: at for each in writing for slot, at in each.committed.items()}
        offsets = {slot: at for each in partitions for slot, at in each.offsets.items()}
        checkpoint = Checkpoint(
            finish_input=self._sinks.flush,
            sync_output=partial(_for_each, partitions, _Partition.sync),
            flush_messages=self.publisher.flush,
            record_progress=lambda: self.membership.commit(offsets),
            after=partial(_for_each, partitions, _Partition.note_commit),
        )
        return self.membership.commit(unmoved) and checkpoint.commit()

    def _delete_bodies(self) -> None:
        """Once neither the archiver nor the parser can come back to their messages."""
        holding = {number: each for number, each in self._partitions.items() if each.bodies}
        parsed = self._parser_offsets.committed((Topic.FETCHED, number) for number in holding) if holding else {}
        for partition in holding.values():
            while partition.bodies:
                slot, offset, name = partition.bodies[0]
                if offset >= partition.committed[slot] or (slot in parsed and offset >= parsed[slot]):
                    break
                self._files.delete(name)
                partition.bodies.popleft()


def _for_each(partitions: list[_Partition], step: Callable[[_Partition], None]) -> None:
    for partition in partitions:
        step(partition)
