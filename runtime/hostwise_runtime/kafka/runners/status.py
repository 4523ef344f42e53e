"""Status on Kafka: its output and its input offsets are committed in one transaction, which fences a former owner."""

import threading
import time
import uuid
from collections import Counter
from contextlib import ExitStack
from functools import partial

from hostwise_config.settings import Settings
from hostwise_core.catalog import Catalog
from hostwise_core.topics import Topic
from hostwise_runtime.checkpoint import Checkpoint
from hostwise_runtime.kafka.publisher import Transactions
from hostwise_runtime.kafka.reader import Entry, decoded
from hostwise_runtime.kafka.restoring import Cache, export_progress, open_database
from hostwise_runtime.kafka.runner import POLL, Runner
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import Outcome
from hostwise_status.service import Status

_COMMIT_EVERY = 0.1
_MAX_UNSENT = 20_000
_STAMP_EVERY = 60
_SKIP_MARKS_EVERY = 1


class _Partition:
    """What it sends waits here until the transaction, and only the last message with each key goes."""

    def __init__(self, settings: Settings, catalog: Catalog, cache: Cache, number: int) -> None:
        self.cache = cache
        self.status = Status(settings, catalog, cache.store, self, time.time, number)
        self.unsent: dict[tuple[Topic, str, int], Message | None] = {}
        self.offset = self.committed_offset = 0

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        # A later message replaces an unsent one with its key, except on `status`, where a key is a whole host.
        slot = topic, key, len(self.unsent) if topic is Topic.STATUS else 0
        self.unsent.pop(slot, None)
        self.unsent[slot] = message


class StatusRunner(Runner):
    service = "status"

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        super().__init__(settings, stop)
        self._database = open_database(settings, self.service)
        self._partitions: dict[int, _Partition] = {}
        self._committed_at = self._stamped_at = self._skipped_at = 0.0
        self._busy = False

    def connected(self, cleanup: ExitStack) -> None:
        self._transactions = Transactions(self.clients, self.give_up, f"status.{uuid.uuid4().hex}")
        cleanup.callback(self._transactions.close)

    def close(self) -> None:
        self._database.close()

    def restored(self) -> bool:
        return not any(partition.cache.restoring for partition in self._partitions.values())

    def follow_group(self) -> None:
        self._group_metadata = self.membership.group_metadata()
        super().follow_group()

    def on_assigned(self, partitions: set[int]) -> None:
        topic_id = self.admin.topic_id(Topic.CRAWLDB)
        for number, end in self.admin.end_offsets(Topic.CRAWLDB, partitions).items():
            cache = Cache(self._database, self.settings, self.service, number, topic_id, end)
            self._partitions[number] = _Partition(self.settings, self.catalog, cache, number)
        self.reader.add({(Topic.CRAWLDB, number): self._partitions[number].cache.start for number in partitions})

    def on_revoked(self, partitions: set[int], orderly: bool) -> None:
        """What was not committed was never seen, so the next owner simply does it again."""
        for number in partitions & self._partitions.keys():
            self._partitions.pop(number).status.close()
        export_progress(self.service, [partition.cache for partition in self._partitions.values()])

    def step(self) -> None:
        if self.health.problem:
            self._save([partition for partition in self._partitions.values() if not partition.unsent])
            self.set_problem(None)
        unsent = sum(len(partition.unsent) for partition in self._partitions.values())
        entries = []
        if not self.backlog and unsent < _MAX_UNSENT:
            entries = self.reader.gather(0 if self._busy or unsent else POLL)
        self.backlog.extend(entry for entry in entries if entry.topic is Topic.STATUS)
        restored = Counter[int]()
        for entry, message in decoded(entry for entry in entries if entry.topic is Topic.CRAWLDB):
            self._partitions[entry.partition].status.restore(entry.name, message)
            restored[entry.partition] += 1
        if not self.restored():
            self._note_restoring(restored)
        self._work_off_backlog(_MAX_UNSENT - unsent)
        # It commits as soon as the input pauses, which keeps a chain of links moving.
        if not entries or time.monotonic() - self._committed_at > _COMMIT_EVERY:
            self._commit()

    def _work_off_backlog(self, room: int) -> None:
        """A link takes far more memory as a record than in a message, so a large poll takes several transactions."""
        while self.backlog and room > 0:
            partition = self._partitions[(entry := self.backlog[0]).partition]
            before = len(partition.unsent)
            self.process(entry, self._handle)
            self.backlog.popleft()
            partition.offset, room = entry.offset + 1, room - (len(partition.unsent) - before)

    def _handle(self, entry: Entry, message: Message) -> None:
        self._partitions[entry.partition].status.receive(entry.topic, entry.name, message)
        if isinstance(message, Outcome):
            self.health.note(message)

    def _note_restoring(self, counts: Counter[int]) -> None:
        done = []
        for number, partition in self._partitions.items():
            cache = partition.cache
            if cache.restoring and cache.restored(counts[number], self.reader.positions[Topic.CRAWLDB, number]):
                done.append(number)
        export_progress(self.service, [partition.cache for partition in self._partitions.values()])
        if done:
            self.reader.remove((Topic.CRAWLDB, number) for number in done)
            offsets = self.reader.committed((Topic.STATUS, number) for number in done)
            for (_, number), offset in offsets.items():
                self._partitions[number].offset = self._partitions[number].committed_offset = offset
            self.reader.add(offsets)
        self._save(
            [self._partitions[n] for n in counts if n in done or self._partitions[n].cache.store.uncommitted > 5000]
        )

    def _commit(self) -> None:
        working = {number: each for number, each in self._partitions.items() if not each.cache.restoring}
        self._busy = any([each.status.tick() for each in working.values() if len(each.unsent) < _MAX_UNSENT])  # noqa: C419
        # Moves the offsets past transaction markers. That can cost a transaction, so it is not done every time.
        if not self.backlog and time.monotonic() - self._skipped_at > _SKIP_MARKS_EVERY:
            self._skipped_at = time.monotonic()
            for number, partition in working.items():
                partition.offset = self.reader.positions[Topic.STATUS, number]
        changed = {
            number: each for number, each in working.items() if each.unsent or each.offset > each.committed_offset
        }
        self._committed_at = now = time.monotonic()
        if changed and not self.membership.changed:
            checkpoint = Checkpoint(
                record_progress=partial(self._transact, changed), after=partial(self._save, list(changed.values()))
            )
            if not checkpoint.commit():
                self.stop.wait(POLL)
                return
        if now - self._stamped_at > _STAMP_EVERY:
            self._stamped_at = now
            self._save([each for each in working.values() if not each.unsent])

    def _transact(self, changed: dict[int, _Partition]) -> bool:
        ends: dict[int, int] = {}
        self._transactions.begin()
        for number, partition in changed.items():
            self._send(number, partition, ends)
        offsets = {(Topic.STATUS, number): partition.offset for number, partition in changed.items()}
        if not self._transactions.commit(offsets, self._group_metadata):
            return False
        for number, partition in changed.items():
            partition.unsent.clear()
            partition.committed_offset = partition.offset
            partition.cache.position = ends.get(number, partition.cache.position - 1) + 1
        return True

    def _send(self, number: int, partition: _Partition, ends: dict[int, int]) -> None:
        note_end = partial(ends.__setitem__, number)
        for (topic, key, _), message in partition.unsent.items():
            if topic is Topic.CRAWLDB:
                self._transactions.send(topic, key, message, number, note_end)
            else:
                self._transactions.send(topic, key, message)

    @staticmethod
    def _save(partitions: list[_Partition]) -> None:
        for partition in partitions:
            partition.cache.commit()
