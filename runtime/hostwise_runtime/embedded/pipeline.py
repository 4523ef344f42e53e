"""Takes an embedded crawl's fetch results through the archiver and then the parser.

Both see a result in the same turn of the loop, so no commit holds a capture without its outcome, or the reverse.
The slow parts are done beforehand and elsewhere: reading in other processes, and writing huge bodies in threads.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from hostwise_archiver.service import Archiver
from hostwise_archiver.sinks.files import Prewritten
from hostwise_core.topics import Topic
from hostwise_parser.extraction import BATCH, BATCH_BYTES, ReadOrder, read_batch
from hostwise_parser.readers import Reading
from hostwise_parser.service import Parser
from hostwise_runtime.embedded.bus import Inbox
from hostwise_runtime.embedded.workers import Workers
from hostwise_schemas.base import Message
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Fetched

log = logging.getLogger(__name__)

HUGE_BODY = 50_000_000  # anything smaller is archived in about a quarter of a second
LULL = 0.003  # seconds without a result, after which a batch is not worth waiting for

_BRIEF_BATCH = 6  # while hosts wait out delays, which every late start or late-noticed reply lengthens
_BRIEF_BATCH_BYTES = 600_000
_BATCH_BYTES_BESIDE_WORKERS = 100_000  # so that workers never wait for input
_BATCH_LINKS = 4000  # each may become a record, which takes over a kilobyte until the next commit
_LONGEST_WAIT = 0.3
_MAX_WAITING = 1000
_MAX_WAITING_BYTES = 8_000_000
_MAX_HUGE_BODIES = 4
_MAX_ISOLATED = 100  # a body of over a megabyte waits on disk


class Pipeline:
    def __init__(self, archiver: Archiver, parser: Parser, workers: Workers, wake: Callable[[], None]) -> None:
        self._archiver, self._parser, self._workers, self._wake = archiver, parser, workers, wake
        self._unread: deque[Fetched] = deque()
        self._unarchived: deque[tuple[Fetched, Reading | None]] = deque()
        self._held: dict[str, deque[Fetched]] = {}
        """By host, the results that wait behind a huge body: a page must not be done before its video is archived."""
        self._isolated = 0
        """How many results wait for a child process. Later results may overtake them."""
        self._writes: set[asyncio.Task[None]] = set()
        self._prewritten: dict[int, Prewritten] = {}
        self._waiting_bytes = 0
        self._waiting_since = self._last_arrival = 0.0
        self.for_archiver = Inbox(self._to_archiver)
        """The archiver's messages, apart from fetch results."""
        self.handled = 0
        self.on_document: Callable[[Document], None] = lambda _: None

    def __len__(self) -> int:
        return len(self._unread) + len(self._unarchived)

    @property
    def empty(self) -> bool:
        return self.empty_but_for_isolated and not self._isolated

    @property
    def empty_but_for_isolated(self) -> bool:
        return not (len(self) or self._workers.busy or self._held)

    @property
    def full(self) -> bool:
        """While it is full no request starts, which also bounds what a crash would repeat."""
        slow = len(self._held) > _MAX_HUGE_BODIES or self._isolated > _MAX_ISOLATED
        return slow or len(self) > _MAX_WAITING or self._waiting_bytes > _MAX_WAITING_BYTES

    @property
    def can_wait(self) -> bool:
        return bool(self._unread) and not self.full and time.monotonic() - self._waiting_since < _LONGEST_WAIT

    @property
    def is_filling(self) -> bool:
        """Whether results keep coming, and are not yet a batch."""
        is_short = 0 < len(self._unread) < BATCH and self._waiting_bytes < BATCH_BYTES
        return is_short and time.monotonic() - self._last_arrival < LULL and not self._workers.busy

    def receive(self, topic: Topic, key: str, message: Message | None) -> None:
        if not isinstance(message, Fetched):
            self.for_archiver.put(topic, key, message)
        elif key in self._held:
            self._held[key].append(message)
        elif _is_huge(message):
            self._held[key] = deque()
            self._writes.add(write := asyncio.create_task(self._prewrite(key, message)))
            write.add_done_callback(self._writes.discard)
        else:
            self._queue(message)

    def _queue(self, fetched: Fetched) -> None:
        self._last_arrival = time.monotonic()
        if not len(self):
            self._waiting_since = self._last_arrival
        self._waiting_bytes += _size(fetched)
        self._unread.append(fetched)
        self._wake()

    async def _prewrite(self, host: str, fetched: Fetched) -> None:
        try:
            seed = self._archiver.settings_for(fetched)
            if seed and (done := await asyncio.to_thread(self._archiver.files.prewrite, fetched, seed)):
                self._prewritten[id(fetched)] = done
        except Exception as error:  # the archiver raises it again, and then the crawl pauses or fails
            log.debug("%s was not written ahead: %s", fetched.request.url, error)
        self._queue(fetched)
        for later in self._held.pop(host):
            self.receive(Topic.FETCHED, host, later)

    def step(self, *, briefly: bool = False) -> None:
        """Does one batch. After an OutputError, the next step goes on from the same place."""
        room = (_BRIEF_BATCH if briefly and not self.full else BATCH) - len(self._unarchived)
        most_bytes = _BRIEF_BATCH_BYTES if briefly else BATCH_BYTES
        if self._workers.busy:
            most_bytes = _BATCH_BYTES_BESIDE_WORKERS
        started = time.thread_time()
        for (fetched, order), reading in read_batch(self._own_orders(), room, most_bytes):
            self._take_reading(fetched, order, reading)
        self._workers.note_reading(time.thread_time() - started, time.monotonic())
        self.for_archiver.deliver()
        archived: list[tuple[Fetched, Reading | None]] = []
        least_left, links = self._waiting_bytes - _MAX_WAITING_BYTES, 0
        try:
            while self._unarchived and len(archived) < BATCH and self._waiting_bytes > least_left:
                if links >= _BATCH_LINKS:
                    break
                fetched, reading = self._unarchived[0]
                links += len(reading.links) + len(reading.embeds) if reading else 0
                self._archiver.receive(Topic.FETCHED, "", fetched, prewritten=self._prewritten.get(id(fetched)))
                self._prewritten.pop(id(fetched), None)
                self._waiting_bytes -= _size(fetched)
                archived.append(self._unarchived.popleft())
        finally:
            for fetched, reading in archived:
                self._parse(fetched, reading)
        self.for_archiver.deliver()

    def _own_orders(self) -> Iterator[tuple[tuple[Fetched, ReadOrder | None], ReadOrder | None]]:
        """Takes unread results, and yields those that no worker wants."""
        while self._unread:
            fetched = self._unread.popleft()
            order = self._parser.read_order(fetched)
            if not (
                order and self._workers and self._workers.offer(order, partial(self._read_by_worker, fetched, order))
            ):
                yield (fetched, order), order

    def _read_by_worker(self, fetched: Fetched, order: ReadOrder, reading: Reading | None) -> None:
        self._take_reading(fetched, order, reading)
        self._wake()

    def _take_reading(self, fetched: Fetched, order: ReadOrder | None, reading: Reading | None) -> None:
        if reading or not order:
            self._unarchived.append((fetched, reading))
            return
        self._isolated += 1
        self._waiting_bytes -= _size(fetched)
        future = asyncio.wrap_future(self._parser.read_in_isolation(order))
        future.add_done_callback(partial(self._read_in_isolation, fetched))

    def _read_in_isolation(self, fetched: Fetched, future: asyncio.Future[Reading]) -> None:
        """Queues the child's reading. If there is none, the parser tries the page itself and reports the failure."""
        self._isolated -= 1
        self._waiting_bytes += _size(fetched)
        self._unarchived.append((fetched, None if future.cancelled() or future.exception() else future.result()))
        self._wake()

    def _parse(self, fetched: Fetched, reading: Reading | None) -> None:
        self.handled += not fetched.aside
        try:
            self._parser.receive(Topic.FETCHED, "", fetched, reading)
        except Exception as error:
            log.exception("cannot process %s", fetched.request.url)
            self._parser.give_up(fetched.request, repr(error))
        finally:
            if fetched.capture and fetched.capture.body_at:
                Path(fetched.capture.body_at).unlink(missing_ok=True)

    def _to_archiver(self, topic: Topic, key: str, message: Message | None) -> None:
        self._archiver.receive(topic, key, message)
        if isinstance(message, Document):
            self.on_document(message)

    async def wait_for_writes(self) -> None:
        while self._writes:
            await asyncio.wait(self._writes)


def _is_huge(fetched: Fetched) -> bool:
    return fetched.capture is not None and fetched.capture.size >= HUGE_BODY


def _size(fetched: Fetched) -> int:
    """The bytes left to archive, in memory or in the spool. A huge body has been written already, so it is 0."""
    captures = () if _is_huge(fetched) else (fetched.capture, fetched.rendered)
    return sum(max(capture.size, len(capture.body)) + len(capture.head) for capture in captures if capture)
