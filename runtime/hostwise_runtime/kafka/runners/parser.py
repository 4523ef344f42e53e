"""The parser on Kafka. A page's outcome is sent only after its links and document have been acknowledged."""

import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from functools import partial

from hostwise_config.settings import Settings
from hostwise_core.errors import HostwiseError
from hostwise_core.files import open_files
from hostwise_core.topics import Topic
from hostwise_core.urls import host_of
from hostwise_parser.extraction import ReadOrder, read_batch
from hostwise_parser.readers import Reading
from hostwise_parser.service import Parser
from hostwise_runtime.checkpoint import Checkpoint
from hostwise_runtime.kafka import overflow
from hostwise_runtime.kafka.reader import Entry, Slot
from hostwise_runtime.kafka.runner import POLL, Runner
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import Outcome
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Fetched

_COMMIT_EVERY = 1
_LONGEST_BATCH = 0.1
_MAX_ISOLATED = 100
_HANDOVER_WAIT = 5


class ParserRunner(Runner):
    service = "parser"

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        super().__init__(settings, stop)
        self._files = open_files(settings.output)
        self._parser = Parser(settings, self.catalog, self, self._files)
        self._outcomes: list[Outcome] = []
        self._isolated: dict[Future[Reading], tuple[Entry, Message | None]] = {}
        """Results that wait for a child process. Later ones go ahead, but no offset is committed past these."""
        self._offsets: dict[Slot, int] = {}
        self._committed: dict[Slot, int] = {}
        self._committed_at = 0.0

    def connected(self, cleanup: ExitStack) -> None:
        self._parser.forget_sent_links()
        self._outcomes.clear()

    def close(self) -> None:
        self._parser.close()

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        most = self.settings.kafka.max_message_size
        if isinstance(message, Outcome):
            if message.document:
                room = max(most - len(message.links or "") - self.settings.metadata.max_size, most // 2)
                if (document := overflow.fitted(message.document, self._files, room)) is not message.document:
                    message = message.model_copy(update={"document": document})
            self._outcomes.append(message)
        elif isinstance(message, Document):
            self.publisher.send(topic, key, overflow.fitted(message, self._files, most))
        else:
            self.publisher.send(topic, key, message, partition)

    def on_assigned(self, partitions: set[int]) -> None:
        self.reader.add(self.reader.committed((Topic.FETCHED, number) for number in partitions))

    def on_revoked(self, partitions: set[int], orderly: bool) -> None:
        try:
            if orderly:
                wait(self._isolated, _HANDOVER_WAIT)
                self.retry_commit(self._commit)
        finally:
            for future, (entry, _) in list(self._isolated.items()):
                if entry.partition in partitions:
                    future.cancel()
                    del self._isolated[future]
            self._offsets = {slot: at for slot, at in self._offsets.items() if slot[1] not in partitions}

    def step(self) -> None:
        if len(self._isolated) >= _MAX_ISOLATED:
            wait(self._isolated, POLL, FIRST_COMPLETED)
        elif not self.backlog:
            self.backlog.extend(self.reader.gather(POLL))
        self._handle_isolated()
        deadline = time.monotonic() + _LONGEST_BATCH
        while self.backlog and len(self._isolated) < _MAX_ISOLATED and time.monotonic() < deadline:
            orders = ((prepared, prepared[2]) for prepared in map(self._prepare, self.backlog))
            for (entry, message, order), reading in read_batch(orders, files=self._files):
                if order and not reading:
                    self._isolated[self._parser.read_in_isolation(order)] = entry, message
                else:
                    self.process(entry, partial(self._handle, reading), message)
                self.backlog.popleft()
                self._offsets[entry.topic, entry.partition] = entry.offset + 1
        if not self.backlog:
            self._offsets |= self.reader.positions
        self._send_outcomes()
        if time.monotonic() - self._committed_at > _COMMIT_EVERY:
            self._commit()
            self.set_problem(None)

    def _prepare(self, entry: Entry) -> tuple[Entry, Message | None, ReadOrder | None]:
        """What fails here is left to `process`, which fails in the same way and handles the error."""
        try:
            message = self.decode(entry)
            return entry, message, self._parser.read_order(message) if isinstance(message, Fetched) else None
        except HostwiseError:
            raise
        except Exception:
            return entry, None, None

    def _handle_isolated(self) -> None:
        for future in [future for future in self._isolated if future.done()]:
            entry, message = self._isolated[future]
            self.process(entry, partial(self._handle, None if future.exception() else future.result()), message)
            del self._isolated[future]

    def _handle(self, reading: Reading | None, entry: Entry, message: Message) -> None:
        self._parser.receive(entry.topic, entry.name, message, reading)

    def _send_outcomes(self) -> None:
        if self._outcomes:
            self.publisher.flush()
            for outcome in self._outcomes:
                self.publisher.send(Topic.STATUS, host_of(outcome.url), outcome)
            self._outcomes.clear()

    def _commit(self) -> bool:
        self._committed_at = time.monotonic()
        self._handle_isolated()
        steps = Checkpoint(
            finish_input=self._send_outcomes, flush_messages=self.publisher.flush, record_progress=self._commit_offsets
        )
        return steps.commit()

    def _commit_offsets(self) -> bool:
        offsets = dict(self._offsets)
        for entry, _ in self._isolated.values():
            offsets[entry.topic, entry.partition] = min(entry.offset, offsets[entry.topic, entry.partition])
        if offsets != self._committed and not self.membership.commit(offsets):
            return False
        self._committed = offsets
        return True
