"""From a capture to what it says. This is the costly step, and needs no state, so another process can do it."""

import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from hostwise_core.content.encoding import GZIP_MAGIC, decode_body
from hostwise_core.content.sniffing import parse_content_type
from hostwise_core.files import FileStore, read_body
from hostwise_parser.isolation import ReaderProcess
from hostwise_parser.readers import MAX_SHARED_SIZE, NeedsIsolation, Reading, ReadOptions, has_file_reader, read
from hostwise_parser.readers.html.tree import MAX_BYTES
from hostwise_parser.readers.media_types import is_json_feed, media_type_of
from hostwise_parser.readers.playlists import is_playlist
from hostwise_schemas.fetching import Capture
from hostwise_schemas.reasons import Reason

T = TypeVar("T")

# The caller does nothing else during a batch, so it is small.
BATCH = 48
BATCH_BYTES = 3_000_000
_BATCH_CPU_SECONDS = 0.5
_READ_WHOLE = ("/html", "/css", "xml", "script", "text/plain")
_MESSAGES: dict[str, str] = {
    Reason.TOO_LARGE_TO_PARSE: "it is larger than parser.max_size",
    Reason.BAD_CONTENT_ENCODING: "it could not be decompressed to the end",
}


@dataclass(frozen=True, slots=True)
class ReadOrder:
    capture: Capture
    options: ReadOptions

    @property
    def weight(self) -> int:
        """About how many bytes there are to parse."""
        return self.capture.size * (5 if "content-encoding" in self.capture.headers else 1)


def content_of(capture: Capture, files: FileStore | None, limit: int) -> tuple[bytes, str | None]:
    """The decoded body up to the limit, and the reason if it is not whole."""
    data, problem = read_body(capture, files, limit), None
    if coding := capture.headers.get("content-encoding"):
        data, problem = decode_body(data, coding, limit)
    return data, Reason.TOO_LARGE_TO_PARSE if capture.size > limit else problem


def extract(order: ReadOrder, files: FileStore | None = None) -> Reading:
    """Reads a reply in this process, or raises NeedsIsolation. Of a large file with no links, it reads the start."""
    capture, options = order.capture, order.options
    data, problem = content_of(capture, files, min(MAX_SHARED_SIZE, options.max_size))
    if (
        problem == Reason.TOO_LARGE_TO_PARSE
        and options.max_size > MAX_SHARED_SIZE
        and _worth_reading_whole(order, data)
    ):
        raise NeedsIsolation
    reading = read(capture.url, capture.headers, data, options)
    return reading if reading.kind in ("other", "file") else _with_problem(reading, problem)


def try_extract(order: ReadOrder, files: FileStore | None = None) -> Reading | None:
    """None if it needs isolation or fails. The caller then has it read in a child process."""
    try:
        return extract(order, files)
    except Exception:
        return None


def read_batch(
    orders: Iterable[tuple[T, ReadOrder | None]],
    most: int = BATCH,
    most_bytes: int = BATCH_BYTES,
    files: FileStore | None = None,
) -> list[tuple[T, Reading | None]]:
    """Takes one batch of orders and only then reads them, which keeps each step's code in the processor's caches."""
    batch, weight = [], 0
    for item, order in islice(orders, max(most, 0)):
        batch.append((item, order))
        if order and (weight := weight + order.weight) >= most_bytes:
            break
    deadline = time.thread_time() + _BATCH_CPU_SECONDS  # small replies can unpack to costly pages
    return [
        (item, try_extract(order, files) if order and time.thread_time() < deadline else None) for item, order in batch
    ]


class IsolatedReaders:
    """Two child processes, so that a page never waits behind a file. One thread talks to each."""

    def __init__(self, files: FileStore | None, timeout: float, max_memory: int) -> None:
        self._files = files
        self._threads = [ThreadPoolExecutor(1, "reader") for _ in range(2)]
        pages = ReaderProcess(timeout, max_memory)
        self._processes = [ReaderProcess(timeout, max_memory, gives_way_to=pages), pages]

    def submit(self, order: ReadOrder) -> Future[Reading]:
        declared = parse_content_type(order.capture.headers.get("content-type")).media_type
        is_page = order.options.hint == "sitemap" or declared.endswith(_READ_WHOLE)
        return self._threads[is_page].submit(self._read, self._processes[is_page], order)

    def _read(self, process: ReaderProcess, order: ReadOrder) -> Reading:
        capture, options = order.capture, order.options
        data, problem = content_of(capture, self._files, min(MAX_SHARED_SIZE, options.max_size))
        media_type = media_type_of(capture.url, capture.headers, data)
        is_file = has_file_reader(media_type, options) and options.hint != "embed"
        is_hopeless = is_file and capture.size > options.max_size
        if problem == Reason.TOO_LARGE_TO_PARSE and not is_hopeless and _worth_reading_whole(order, data):
            is_html = media_type == "text/html" and options.hint != "sitemap"
            limit = min(options.max_size, 2 * MAX_BYTES + 4) if is_html else options.max_size  # it may be UTF-16
            data, problem = content_of(capture, self._files, limit)
            if problem == Reason.TOO_LARGE_TO_PARSE and limit < options.max_size:
                problem = None  # the reader names its own limit
        if is_file and problem == Reason.TOO_LARGE_TO_PARSE:  # the start of a file is of no use
            return _with_problem(Reading("other", media_type), problem)
        reading = process.read(capture.url, capture.headers, data, options)
        return reading if reading.kind in ("other", "file") and not is_file else _with_problem(reading, problem)

    def close(self) -> None:
        for threads, process in zip(self._threads, self._processes, strict=True):
            threads.shutdown(wait=False, cancel_futures=True)
            process.interrupt()
            threads.shutdown()
            process.close()


def _with_problem(reading: Reading, problem: str | None) -> Reading:
    """Records that the body is not whole. That reason replaces any that the reader found."""
    if problem:
        reading.problem, reading.problem_message = str(problem), _MESSAGES[problem]
    return reading


def _worth_reading_whole(order: ReadOrder, start: bytes) -> bool:
    capture, options = order.capture, order.options
    if start.startswith(GZIP_MAGIC):
        start = decode_body(start, "gzip", 1024).data
    media_type = media_type_of(capture.url, capture.headers, start)
    if has_file_reader(media_type, options):
        return options.hint != "embed"
    is_markup = start[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    is_listing = options.hint == "sitemap" or is_playlist(start) or is_json_feed(media_type, start)
    return is_listing or is_markup or media_type.endswith(_READ_WHOLE)
