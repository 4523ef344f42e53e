"""The archiver on Kafka. It closes a partition's files together and then commits, so a crash only replays."""

import logging
import threading
import time
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from hostwise_archiver.archiver import Archiver
from hostwise_archiver.reporting import publish_tallies, send_echo
from hostwise_config.settings import Settings
from hostwise_core import keys
from hostwise_core.errors import OutputError
from hostwise_core.files import open_files
from hostwise_core.store import Store
from hostwise_core.topics import Topic
from hostwise_runtime.kafka import overflow
from hostwise_runtime.kafka.job_feed import decoded
from hostwise_runtime.kafka.reader import BEGINNING, Entry, Reader, Slot
from hostwise_runtime.kafka.restoring import open_database
from hostwise_runtime.kafka.runner import POLL, Runner
from hostwise_schemas.base import Message
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Fetched
from hostwise_schemas.progress import BucketTally, Marker

log = logging.getLogger(__name__)

_TOPICS = (Topic.FETCHED, Topic.DOCUMENTS)
_TIDY_EVERY = 0.25
_COMMIT_EVERY = 10  # when no file is open. It also keeps the offsets of `documents` from expiring
_MAX_TRACKED_BODIES = 100_000  # control deletes any others, when the job ends or retention has passed


@dataclass
class _Partition:
    archiver: Archiver
    store: Store
    offsets: dict[Slot, int]
    committed: dict[Slot, int]
    markers: dict[str, tuple[Marker, int]] = field(default_factory=dict)
    """By token, each with the offset that `documents` has to reach first."""
    bodies: deque[tuple[Slot, int, str]] = field(default_factory=lambda: deque(maxlen=_MAX_TRACKED_BODIES))
    recovered: bool = False
    closed_ahead: bool = False
    """Files have been closed, and their offsets not yet committed."""


class ArchiverRunner(Runner):
    service = "archiver"
    topic = Topic.FETCHED

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        super().__init__(settings, stop)
        self._files, self._database = open_files(settings.output), open_database(settings, self.service)
        self._partitions: dict[int, _Partition] = {}
        self._tidied_at = self._committed_at = 0.0
        self._deleted_jobs: set[str] = set()
        self.catalog.listeners.append(lambda job: None if job in self.catalog.jobs else self._deleted_jobs.add(job))

    def connected(self, cleanup: ExitStack) -> None:
        self._parser_offsets = cleanup.enter_context(closing(Reader(self.clients, "parser")))

    def close(self) -> None:
        self._database.close()

    def gained(self, partitions: set[int]) -> None:
        offsets = {
            slot: at for slot, (at, _) in self.reader.committed((t, n) for t in _TOPICS for n in partitions).items()
        }
        for number in partitions:
            store, work_dir = Store(self._database, str(number)), self.settings.state.path / "uploads"
            archiver = Archiver(
                self.settings,
                self._files,
                store,
                owner=f"p{number}",
                partition=number,
                work_dir=work_dir,
                clock=time.time,
                resumable=False,
            )
            own = {slot: at for slot, at in offsets.items() if slot[1] == number}
            self._partitions[number] = _Partition(archiver, store, own, dict(own))
        self._restore_tallies(partitions)
        self.reader.add(offsets)

    def _restore_tallies(self, partitions: set[int]) -> None:
        slot, end = (Topic.PROGRESS, 0), self.admin.end_offsets(Topic.PROGRESS, [0])[0]
        with closing(Reader(self.clients, self.service)) as reader:
            for entries in reader.read_all({slot: BEGINNING}, self.give_up, at_least={slot: end}):
                for key, tally in filter(
                    None, (decoded(entry) for entry in entries if entry.name.startswith(keys.BUCKET))
                ):
                    if (number := int(key.rpartition("\t")[2])) not in partitions:
                        continue
                    if isinstance(tally, BucketTally):
                        self._partitions[number].archiver.restore_tally(tally)
                    else:
                        self._partitions[number].archiver.forget(key.split("\t")[1])

    def losing(self, partitions: set[int], orderly: bool) -> None:
        leaving = [self._partitions.pop(number) for number in partitions & self._partitions.keys()]
        try:
            if orderly:
                self.insist(lambda: self._close_files([partition for partition in leaving if partition.recovered]))
        except OutputError as error:
            log.error("%s. The next owner writes these files again", error)
        finally:
            for partition in leaving:
                partition.archiver.abandon()

    def step(self) -> None:
        for partition in self._partitions.values():
            if not partition.recovered:
                partition.archiver.recover()
                partition.recovered = True
        if not self.backlog and not self.vitals.problem:
            self.backlog.extend(self.reader.gather(POLL))
        while self.backlog:
            self.process(entry := self.backlog[0], self._handle)
            self.backlog.popleft()
            partition = self._partitions[entry.partition]
            partition.offsets[entry.topic, entry.partition] = entry.offset + 1
        for slot, position in self.reader.positions.items():
            self._partitions[slot[1]].offsets[slot] = position
        if time.monotonic() - self._tidied_at > _TIDY_EVERY or any(each.markers for each in self._partitions.values()):
            self._tidy()
            self.clear_problem()

    def _handle(self, entry: Entry, message: Message) -> None:
        partition = self._partitions[entry.partition]
        if isinstance(message, Marker):
            partition.markers[message.token] = message, -1
        elif isinstance(message, Fetched | Document):
            overflow.check_names(message)
            if isinstance(message, Document):
                names = [message.stored_at] if message.stored_at else []
                if not self.catalog.finished(message.job):
                    partition.archiver.add_document(message)
            else:
                names, request = overflow.names_in(message), message.request
                view = self.catalog.view(request.job, request.routes[0])
                # After a job has finished, only copies can still arrive.
                if view and not self.catalog.finished(request.job):
                    partition.archiver.add_capture(message, view.rules(request.routes[0].seed).settings, entry.offset)
            partition.bodies.extend(((entry.topic, entry.partition), entry.offset, name) for name in names)

    def _tidy(self) -> None:
        now, partitions = time.monotonic(), self._partitions
        while self._deleted_jobs:
            if (job := self._deleted_jobs.pop()) not in self.catalog.jobs:
                for partition in partitions.values():
                    partition.archiver.forget(job)
        if unmeasured := [n for n, each in partitions.items() if any(end < 0 for _, end in each.markers.values())]:
            for number, end in self.admin.end_offsets(Topic.DOCUMENTS, unmeasured).items():
                markers = partitions[number].markers
                markers |= {token: (marker, end) for token, (marker, known) in markers.items() if known < 0}
        reached = [
            (number, marker)
            for number, each in partitions.items()
            for marker, end in each.markers.values()
            if self.reader.positions[Topic.DOCUMENTS, number] >= end
        ]
        asked = {number for number, marker in reached if partitions[number].archiver.has_files(marker.close_job)}
        idle = now - self._committed_at > _COMMIT_EVERY
        due = [each for n, each in partitions.items() if n in asked or each.archiver.due() or _owes_commit(each, idle)]
        if self._close_files(due):
            for number, marker in reached:
                send_echo(self.publisher, marker, number)
                del partitions[number].markers[marker.token]
        for partition in partitions.values():
            publish_tallies(self.publisher, partition.archiver)
        self._tidied_at = now
        if idle:
            self._committed_at = now
            self._delete_bodies()

    def _close_files(self, partitions: list[_Partition]) -> bool:
        """Returns whether the offsets were committed too."""
        if not partitions:
            return True
        # A replica that was frozen may not know yet that these files have been replaced by another's.
        unmoved = {slot: at for each in partitions if each.archiver.has_files() for slot, at in each.committed.items()}
        if not self.membership.commit(unmoved):
            return False
        for partition in partitions:
            partition.archiver.seal()
            partition.archiver.sync()
            partition.archiver.publish()
            partition.store.commit()
            publish_tallies(self.publisher, partition.archiver)
            partition.closed_ahead = True
        self.publisher.flush()
        if not self.membership.commit({slot: at for each in partitions for slot, at in each.offsets.items()}):
            return False
        for partition in partitions:
            partition.committed, partition.closed_ahead = dict(partition.offsets), False
        return True

    def _delete_bodies(self) -> None:
        """Once neither the archiver nor the parser can come back to their messages."""
        holding = {number: each for number, each in self._partitions.items() if each.bodies}
        parsed = self._parser_offsets.committed((Topic.FETCHED, number) for number in holding) if holding else {}
        for partition in holding.values():
            while partition.bodies:
                slot, offset, name = partition.bodies[0]
                if offset >= partition.committed[slot] or (slot in parsed and offset >= parsed[slot][0]):
                    break
                self._files.delete(name)
                partition.bodies.popleft()


def _owes_commit(partition: _Partition, idle: bool) -> bool:
    return partition.closed_ahead or (idle and not partition.archiver.has_files())
