"""The fetcher on Kafka. A thread talks to the broker, and requests run on a loop beside it."""

import asyncio
import logging
import threading
import time
from contextlib import ExitStack
from functools import partial
from itertools import count

from hostwise_config.jobs.merging import build_job
from hostwise_config.secrets import vault_of
from hostwise_config.settings import Settings
from hostwise_core.files import open_files
from hostwise_core.topics import Topic
from hostwise_fetcher.service import Fetcher
from hostwise_fetcher.task import Attempt, attempt_of
from hostwise_fetcher.transports.http import WebClient
from hostwise_fetcher.transports.spool import empty_spool
from hostwise_runtime.checkpoint import Checkpoint
from hostwise_runtime.kafka import overflow, unfinished, wire
from hostwise_runtime.kafka.background_loop import BackgroundLoop
from hostwise_runtime.kafka.clients import BusError
from hostwise_runtime.kafka.reader import Entry
from hostwise_runtime.kafka.request_offsets import Partition, RequestOffset, RequestOffsets
from hostwise_runtime.kafka.runner import POLL, Runner
from hostwise_runtime.kafka.uploads import Uploads
from hostwise_schemas.base import Message
from hostwise_schemas.fetching import Fetched, FetchRequest, Verdict
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_MAX_UNACKNOWLEDGED = 32 << 20
_MAX_UPLOADS = 32
_URGENT_FOR = 0.5
_URGENT_POLL = 0.01


class FetcherRunner(Runner):
    service = "fetcher"

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        super().__init__(settings, stop)
        client = WebClient(settings, empty_spool(settings.state.path), vault_of(settings).unseal)
        self._fetcher = Fetcher(settings, self.catalog, self, client, self._may_send)
        if build_job({}, settings.defaults, need_seeds=False).settings.render != "never":
            self._fetcher.prepare_browser()
        self._uploads = Uploads(open_files(settings.output), self.give_up)
        self._partitions: dict[int, Partition] = {}
        self._offsets = RequestOffsets()
        self._batch: list[tuple[FetchRequest, RequestOffset]] = []
        self._unacknowledged: dict[int, tuple[Topic, str, bytes, Attempt | None, wire.Headers | None]] = {}
        self._numbers = count()
        self._lease_until = self._commit_at = self._urgent_until = 0.0
        self._finished_any = False
        self._failure: BusError | None = None
        self._background = BackgroundLoop("requests")
        self._post = self._background.loop.call_soon_threadsafe
        self._post(self._tick)

    def _may_send(self) -> bool:
        return (
            time.monotonic() < self._lease_until
            and self.publisher.unacknowledged_bytes < _MAX_UNACKNOWLEDGED
            and self._uploads.count < _MAX_UPLOADS
            and not (self._uploads.problem or self.stop.is_set())
        )

    # In the broker's thread

    def take_job_entry(self, key: str, message: Message | None) -> None:
        self._post(self.catalog.apply, key, message)

    def connected(self, cleanup: ExitStack) -> None:
        # The fetcher drops a request that it has just answered, so an answer must outlive a failed connection.
        self._failure = None
        for number in sorted(self._unacknowledged.copy()):
            self._produce(number)

    def on_assigned(self, partitions: set[int]) -> None:
        starts = {}
        for slot, (offset, note) in self.reader.committed_with_notes((Topic.URLS, n) for n in partitions).items():
            left = unfinished.unpack(note)
            self._partitions[slot[1]] = Partition(slot[1], offset, left, set(left))
            starts[slot] = min(left, default=offset)
            self._post(self._fetcher.inherit, slot[1])
        self._commit_at = 0
        self.reader.add(starts)

    def on_revoked(self, partitions: set[int], orderly: bool) -> None:
        if not orderly:
            self._lease_until = 0
        self._batch = [each for each in self._batch if each[1].partition.number not in partitions]
        deadline = time.monotonic() + (self.time_left() if orderly else 0)
        try:
            self._background.wait_for(self._release(partitions, max(deadline - time.monotonic(), 0)))
            if orderly:
                self._uploads.wait(max(deadline - time.monotonic(), 0))
                self.retry_commit(Checkpoint(flush_messages=self.publisher.flush, record_progress=self._commit).commit)
        finally:
            for number in partitions:
                self._partitions.pop(number, None)

    def step(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise failure
        # An answer that puts a host on hold is committed at once. A successor would repeat it during the hold.
        urgent = time.monotonic() < self._urgent_until
        if urgent and self._finished_any:
            self._commit()
        for entry in self.reader.gather(_URGENT_POLL if urgent else POLL):
            if self._partitions[entry.partition].wants(entry.offset):
                self.process(entry, self._take)
        for number, partition in self._partitions.items():
            partition.read_up_to(self.reader.positions[Topic.URLS, number])
        if self._batch:
            self._post(self._accept, self._batch)
            self._batch = []
        if time.monotonic() >= self._commit_at:
            self._commit()

    def _take(self, entry: Entry, request: Message) -> None:
        assert isinstance(request, FetchRequest)
        partition = self._partitions[entry.partition]
        partition.unfinished.add(entry.offset)
        partition.unread.discard(entry.offset)
        self._batch.append((request, RequestOffset(partition, entry.offset)))

    def _commit(self) -> bool:
        """A commit that succeeds is also the lease: the group cannot drop us within a session timeout of it."""
        sent_at, session = time.monotonic(), self.settings.kafka.session_timeout
        offsets, notes, self._finished_any = {}, {}, False
        for number, partition in self._partitions.items():
            slot = Topic.URLS, number
            offsets[slot], notes[slot] = unfinished.pack(partition.position, partition.unfinished.copy())
        if not (offsets and self.membership.commit(offsets, notes)):
            self._commit_at = time.monotonic() + 0.1
            return False
        self._lease_until = sent_at + session / 2
        self._commit_at = sent_at + min(0.5, session / 6)
        return True

    def report(self) -> None:
        self._post(self._note_queues)
        self.set_problem(self._uploads.problem)
        super().report()

    def close(self) -> None:
        self._background.wait_for(self._fetcher.close())
        self._background.close()

    # On the loop

    def _tick(self) -> None:
        asyncio.get_running_loop().call_later(POLL, self._tick)
        self._fetcher.tick()

    def _note_queues(self) -> None:
        self.health.queues, self.health.arriving = self._fetcher.busiest(), self._fetcher.arriving()

    def _accept(self, batch: list[tuple[FetchRequest, RequestOffset]]) -> None:
        for request, source in batch:
            attempt = attempt_of(request)
            if self._offsets.take(attempt, source) and not self._fetcher.receive(
                self.topic, "", request, source.partition.number
            ):
                self._offsets.answered(attempt)
                self._offsets.finish(attempt)

    async def _release(self, partitions: set[int], deadline: float) -> None:
        await self._fetcher.release(partitions, deadline)
        self._offsets.release(partitions)

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        if isinstance(message, FetchRequest):  # passed on to its address's partition
            self._offsets.answered(passed_on := attempt_of(message.model_copy(update={"queue": None})))
            self._publish(topic, key, message, wire.encode(message), passed_on)
            return
        assert isinstance(message, Fetched)
        if attempt := None if message.aside else attempt_of(message.request):
            self._offsets.answered(attempt)
        self.health.errors += bool(message.verdict and message.verdict.result == "FETCH_ERROR")
        if (message.pace and message.pace.hold_until) or (message.verdict and message.verdict.result == "DEFERRED"):
            self._urgent_until = time.monotonic() + _URGENT_FOR
        value = None if overflow.names_in(message) else wire.encode(message)
        fits = value is not None and len(value) <= self.settings.kafka.max_message_size
        if value and fits and not self._uploads.has(key):
            self._publish(topic, key, message, value, attempt)
            if self._fetcher.idle:  # its next work may depend on this result
                self.publisher.send_now()
        else:
            self._uploads.add(key, message, partial(self._publish_result, key, attempt), store=not fits)

    # In any thread

    def _publish_result(self, host: str, attempt: Attempt | None, fetched: Fetched) -> None:
        value = wire.encode(fetched)
        if len(value) > self.settings.kafka.max_message_size:
            problem = "the reply's headers and metadata are larger than kafka.max_message_size"
            log.error("%s: %s", fetched.request.url, problem)
            verdict = Verdict(result="ERROR", reason=Reason.HEADERS_TOO_LARGE, message=problem)
            value = wire.encode(Fetched(request=fetched.request, verdict=verdict, aside=fetched.aside))
        self._publish(Topic.FETCHED, host, fetched, value, attempt)

    def _publish(self, topic: Topic, key: str, message: Message, value: bytes, attempt: Attempt | None) -> None:
        self._unacknowledged[number := next(self._numbers)] = topic, key, value, attempt, wire.headers_of(message)
        self._produce(number)

    def _produce(self, number: int) -> None:
        if (message := self._unacknowledged.get(number)) is None:
            return
        topic, key, value, _, headers = message
        try:
            self.publisher.send_bytes(topic, key.encode(), value, None, partial(self._acknowledged, number), headers)
        except BusError as error:
            self._lease_until, self._failure = 0, error

    def _acknowledged(self, number: int, _: int) -> None:
        if (message := self._unacknowledged.pop(number, None)) and message[3]:
            self._offsets.finish(message[3])
            self._finished_any = True
