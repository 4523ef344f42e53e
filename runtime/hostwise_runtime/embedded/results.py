"""Takes an embedded crawl's fetch results through the archiver and the parser, in that order."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from hostwise_archiver.archiver import Archiver
from hostwise_core.catalog import Catalog
from hostwise_parser.extraction import BATCH, BATCH_BYTES, ReadOrder, read_batch
from hostwise_parser.readers import Reading
from hostwise_parser.service import Parser, failed
from hostwise_runtime.embedded.workers import Workers
from hostwise_schemas.crawldb import Outcome
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Fetched
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_BRIEF_BATCH = 6  # while hosts wait out delays, which every late start or late-noticed reply lengthens
_BATCH_BYTES_BESIDE_WORKERS = 100_000  # they must not run dry
_LONGEST_WAIT = 0.3
_MAX_WAITING = 1000
_MAX_WAITING_BYTES = 8_000_000


class Results:
    def __init__(
        self, catalog: Catalog, archiver: Archiver, parser: Parser, workers: Workers, wake: Callable[[], None]
    ) -> None:
        self._catalog, self._archiver, self._parser, self._workers = catalog, archiver, parser, workers
        self._wake = wake
        self._unread: deque[Fetched] = deque()
        self._unarchived: deque[tuple[Fetched, Reading | None]] = deque()
        self._waiting_bytes = 0
        self._waiting_since = 0.0
        self._large_write: asyncio.Task[None] | None = None
        self.documents: deque[Document] = deque()
        self.on_document: Callable[[Document], None] = lambda _: None

    def __len__(self) -> int:
        return len(self._unread) + len(self._unarchived)

    @property
    def writing(self) -> bool:
        """A thread is archiving a large body, and until it ends nobody else may use the archiver."""
        return self._large_write is not None and not self._large_write.done()

    @property
    def empty(self) -> bool:
        return not (len(self) or self._workers.busy)

    @property
    def full(self) -> bool:
        return len(self) > _MAX_WAITING or self._waiting_bytes > _MAX_WAITING_BYTES

    @property
    def can_wait(self) -> bool:
        return bool(self._unread) and not self.full and time.monotonic() - self._waiting_since < _LONGEST_WAIT

    def add(self, fetched: Fetched) -> None:
        if not len(self):
            self._waiting_since = time.monotonic()
        self._waiting_bytes += _size(fetched)
        self._unread.append(fetched)
        self._wake()

    def step(self, settle: Callable[[Outcome], None], *, briefly: bool = False) -> None:
        """Does one batch. After an OutputError, the next step goes on from the same place."""
        room = (_BRIEF_BATCH if briefly and not self.full else BATCH) - len(self._unarchived)
        most_bytes = _BATCH_BYTES_BESIDE_WORKERS if self._workers.busy else BATCH_BYTES
        self._unarchived.extend(read_batch(self._own_orders(), room, most_bytes))
        if self.writing:
            return
        self.write_documents()
        archived: list[tuple[Fetched, Reading | None]] = []
        try:
            while self._unarchived and len(archived) < BATCH and self._archive(self._unarchived[0][0]):
                archived.append(self._unarchived.popleft())
        finally:
            for fetched, reading in archived:
                self._waiting_bytes -= _size(fetched)
                if outcome := self._parse(fetched, reading):
                    settle(outcome)
        if not self.writing:
            self.write_documents()

    def _own_orders(self) -> Iterator[tuple[Fetched, ReadOrder | None]]:
        """Takes unread results, and yields those that no worker wants."""
        while self._unread:
            fetched = self._unread.popleft()
            order = self._parser.read_order(fetched)
            if not (order and self._workers and self._workers.offer(order, partial(self._read_elsewhere, fetched))):
                yield fetched, order

    def _read_elsewhere(self, fetched: Fetched, reading: Reading | None) -> None:
        self._unarchived.append((fetched, reading))
        self._wake()

    def _archive(self, fetched: Fetched) -> bool:
        """Returns False while a large body is being written."""
        request, capture = fetched.request, fetched.capture
        if capture is None:
            return True
        seed = self._catalog.jobs[request.job].rules(request.routes[0].seed).settings
        if capture.body_at is None:
            self._archiver.add_capture(fetched, seed)
        elif self._large_write is None:
            self._large_write = asyncio.create_task(asyncio.to_thread(self._archiver.add_capture, fetched, seed))
            self._large_write.add_done_callback(lambda _: self._wake())
            return False
        else:
            ended, self._large_write = self._large_write, None
            ended.result()
        return True

    def _parse(self, fetched: Fetched, reading: Reading | None) -> Outcome | None:
        try:
            return self._parser.handle(fetched, reading)
        except Exception as error:
            log.exception("cannot process %s", fetched.request.url)
            return failed(fetched.request, Reason.INTERNAL_ERROR, repr(error))
        finally:
            if fetched.capture and fetched.capture.body_at:
                Path(fetched.capture.body_at).unlink(missing_ok=True)

    def write_documents(self) -> None:
        while self.documents:
            self._archiver.add_document(self.documents[0])
            self.on_document(self.documents.popleft())

    async def wait_for_write(self) -> None:
        if self._large_write:
            await asyncio.wait([self._large_write])


def _size(fetched: Fetched) -> int:
    return sum(len(capture.body) + len(capture.head) for capture in (fetched.capture, fetched.rendered) if capture)
