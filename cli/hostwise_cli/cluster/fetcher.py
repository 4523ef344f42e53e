"""The fetcher on Kafka. A thread talks to the broker, and requests run on a loop beside it."""

import asyncio
import logging
import threading
import time
from dataclasses import dataclass, field
from functools import partial

from hostwise.bus import overflow, wire
from hostwise.bus.kafka import unfinished
from hostwise.bus.kafka.clients import BusError
from hostwise.bus.kafka.reader import Entry
from hostwise.bus.topics import Topic
from hostwise.files import open_files
from hostwise.jobs.merging import build_job
from hostwise.secrets import vault_of
from hostwise.settings import Settings
from hostwise_cli.cluster.background_loop import BackgroundLoop
from hostwise_cli.cluster.runner import POLL, Runner
from hostwise_cli.cluster.uploads import Uploads
from hostwise_fetcher.http import WebClient
from hostwise_fetcher.service import Fetcher
from hostwise_fetcher.spool import empty_spool
from hostwise_fetcher.task import Attempt, attempt_of
from hostwise_schemas.base import Message
from hostwise_schemas.fetching import Fetched, FetchRequest, Verdict
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_MAX_UNACKNOWLEDGED = 32 << 20
_MAX_UPLOADS = 32


@dataclass
class _Partition:
    number: int
    position: int
    unfinished: set[int] = field(default_factory=set)
    """Below the position, only these are still to be done."""


class FetcherRunner(Runner):
    service = "fetcher"
    topic = Topic.URLS

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        super().__init__(settings, stop)
        client = WebClient(settings, empty_spool(settings.state.path), vault_of(settings).unseal)
        self._fetcher = Fetcher(settings, self.catalog, self, client, self._may_send)
        if build_job({}, settings.defaults, need_seeds=False).settings.render != "never":
            self._fetcher.prepare_browser()
        self._uploads = Uploads(open_files(settings.output), self.give_up)
        self._partitions: dict[int, _Partition] = {}
        self._tickets: dict[Attempt, tuple[_Partition, int]] = {}
        self._batch: list[tuple[FetchRequest, _Partition, int]] = []
        self._lease_until = self._commit_at = 0.0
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

    def gained(self, partitions: set[int]) -> None:
        starts = {}
        for slot, (offset, note) in self.reader.committed((Topic.URLS, number) for number in partitions).items():
            self._partitions[slot[1]] = partition = _Partition(slot[1], offset, unfinished.unpack(note))
            starts[slot] = min(partition.unfinished, default=offset)
            self._post(self._fetcher.inherit, slot[1])
        self._commit_at = 0
        self.reader.add(starts)

    def losing(self, partitions: set[int], orderly: bool) -> None:
        if not orderly:
            self._lease_until = 0
        deadline = time.monotonic() + (self.time_left() if orderly else 0)
        try:
            self._background.wait_for(self._release(partitions, max(deadline - time.monotonic(), 0)))
            if orderly:
                self._uploads.wait(max(deadline - time.monotonic(), 0))
                self.publisher.flush()
                self._commit()
        finally:
            for number in partitions:
                self._partitions.pop(number, None)

    def step(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise failure
        for entry in self.reader.poll(POLL):
            partition = self._partitions[entry.partition]
            if entry.offset >= partition.position or entry.offset in partition.unfinished:
                partition.unfinished.discard(entry.offset)
                self.process(entry, self._take)
                partition.position = max(partition.position, entry.offset + 1)
        if self._batch:
            self._post(self._accept, self._batch)
            self._batch = []
        if time.monotonic() >= self._commit_at:
            self._commit()

    def _take(self, entry: Entry, request: Message) -> None:
        assert isinstance(request, FetchRequest)
        partition = self._partitions[entry.partition]
        partition.unfinished.add(entry.offset)
        self._batch.append((request, partition, entry.offset))

    def _commit(self) -> None:
        """A commit that succeeds is also the lease: the group cannot drop us within a session timeout of it."""
        sent_at, session = time.monotonic(), self.settings.kafka.session_timeout
        packed = {
            (Topic.URLS, n): unfinished.pack(each.position, each.unfinished.copy())
            for n, each in self._partitions.items()
        }
        offsets, notes = ({slot: pair[half] for slot, pair in packed.items()} for half in (0, 1))
        if packed and self.membership.commit(offsets, notes):  # type: ignore[arg-type]
            self._lease_until = sent_at + session / 2
            self._commit_at = sent_at + min(0.5, session / 6)
        else:
            self._commit_at = time.monotonic() + 0.1

    def report(self) -> None:
        self._post(self._note_queues)
        if self._uploads.problem:
            self.report_problem(self._uploads.problem)
        else:
            self.clear_problem()
        super().report()

    def close(self) -> None:
        self._background.wait_for(self._fetcher.close())
        self._background.close()

    # On the loop

    def _tick(self) -> None:
        asyncio.get_running_loop().call_later(POLL, self._tick)
        self._fetcher.tick()

    def _note_queues(self) -> None:
        self.vitals.queues = self._fetcher.busiest()

    def _accept(self, batch: list[tuple[FetchRequest, _Partition, int]]) -> None:
        for request, partition, offset in batch:
            attempt, ticket = attempt_of(request), (partition, offset)
            # A copy of a request that is under way must not take over its ticket.
            first = self._tickets.setdefault(attempt, ticket) is ticket
            if not (first and self._fetcher.accept(request, partition.number)):
                partition.unfinished.discard(offset)
                if first:
                    del self._tickets[attempt]

    async def _release(self, partitions: set[int], deadline: float) -> None:
        await self._fetcher.release(partitions, deadline)
        self._tickets = {attempt: each for attempt, each in self._tickets.items() if each[0].number not in partitions}

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        if isinstance(message, FetchRequest):  # passed on to its address's partition
            ticket = self._tickets.pop(attempt_of(message.model_copy(update={"queue": None})), None)
            self._publish(topic, key, wire.encode(message), ticket)
            return
        assert isinstance(message, Fetched)
        ticket = None if message.aside else self._tickets.pop(attempt_of(message.request), None)
        self.vitals.errors += bool(message.verdict and message.verdict.result == "FETCH_ERROR")
        value = None if overflow.names_in(message) else wire.encode(message)
        fits = value is not None and len(value) <= self.settings.kafka.max_message_size
        if value and fits and not self._uploads.has(key):
            self._publish(topic, key, value, ticket)
        else:
            self._uploads.add(key, message, partial(self._publish_result, key, ticket), store=not fits)

    # In any thread

    def _publish_result(self, host: str, ticket: tuple[_Partition, int] | None, fetched: Fetched) -> None:
        value = wire.encode(fetched)
        if len(value) > self.settings.kafka.max_message_size:
            problem = "the reply's headers and metadata are larger than kafka.max_message_size"
            log.error("%s: %s", fetched.request.url, problem)
            verdict = Verdict(result="ERROR", reason=Reason.HEADERS_TOO_LARGE, message=problem)
            value = wire.encode(Fetched(request=fetched.request, verdict=verdict, aside=fetched.aside))
        self._publish(Topic.FETCHED, host, value, ticket)

    def _publish(self, topic: Topic, key: str, value: bytes, ticket: tuple[_Partition, int] | None) -> None:
        done = (lambda _: ticket[0].unfinished.discard(ticket[1])) if ticket else None
        try:
            self.publisher.send_bytes(topic, key.encode(), value, None, done)
        except BusError as error:
            self._lease_until, self._failure = 0, error
