"""From a capture to what it says. This is the costly step, and needs no state, so another process can do it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from hostwise_core.content.encoding import GZIP_MAGIC, decode_body
from hostwise_core.content.sniffing import sniff
from hostwise_core.files import FileStore, read_body
from hostwise_parser.readers import Hint, Reading, read
from hostwise_schemas.fetching import Capture
from hostwise_schemas.reasons import Reason

T = TypeVar("T")

# The caller does nothing else during a batch, so it is small.
BATCH = 48
BATCH_BYTES = 600_000
_GLANCE = 1 << 20  # of a large body that holds no links, no more than this is read


@dataclass(frozen=True, slots=True)
class ReadOrder:
    capture: Capture
    hint: Hint
    agents: frozenset[str]
    max_links: int
    max_size: int
    obey_header: bool
    obey_meta: bool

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
    capture = order.capture
    data, problem = content_of(capture, files, min(_GLANCE, order.max_size))
    if problem == Reason.TOO_LARGE_TO_PARSE and _worth_reading_whole(order, data):
        data, problem = content_of(capture, files, order.max_size)
    reading = read(
        capture.url,
        capture.headers,
        data,
        hint=order.hint,
        agents=order.agents,
        max_links=order.max_links,
        max_size=order.max_size,
        obey_header=order.obey_header,
        obey_meta=order.obey_meta,
    )
    if problem and reading.kind != "other":
        reading.problem = problem
    return reading


def try_extract(order: ReadOrder) -> Reading | None:
    """None if it fails. The parser then tries again itself, and ends the URL with the cause."""
    try:
        return extract(order)
    except Exception:
        return None


def read_batch(
    orders: Iterable[tuple[T, ReadOrder | None]], most: int = BATCH, most_bytes: int = BATCH_BYTES
) -> list[tuple[T, Reading | None]]:
    """Draws one batch of orders and only then reads them, which keeps each step's code in the processor's caches."""
    batch, weight = [], 0
    for item, order in islice(orders, max(most, 0)):
        batch.append((item, order))
        if order and (weight := weight + order.weight) >= most_bytes:
            break
    return [(item, try_extract(order) if order else None) for item, order in batch]


def _worth_reading_whole(order: ReadOrder, start: bytes) -> bool:
    if start.startswith(GZIP_MAGIC):
        start = decode_body(start, "gzip", 1024).data
    media_type = sniff(order.capture.headers.get("content-type"), start)
    if media_type == "text/plain" and order.capture.size <= order.max_size:
        return True
    is_markup = start[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    return order.hint == "sitemap" or is_markup or media_type.endswith(("/html", "/css", "xml"))
