"""aiohttp's parsers, without its session. Every use of aiohttp's internals is here.

Of the 53 replies in test_replies.py, h11 reads 24, and httptools 30 with every leniency on. These read them all,
with head.py repairing what they refuse. aiohttp's version is pinned, and a test shows if its internals change.
"""

from functools import cache
from typing import Any

_UNLIMITED = 1 << 30  # Callers bound the head.
_SLICE = 32_768  # The chunk parser copies the rest of its input at every chunk.


@cache
def _library() -> tuple[Any, Any, type[Exception]]:
    from aiohttp.http_exceptions import HttpProcessingError
    from aiohttp.http_parser import HttpPayloadParser, HttpResponseParser

    return HttpResponseParser, HttpPayloadParser, HttpProcessingError


def parse_head(head: bytes) -> tuple[int, tuple[tuple[bytes, bytes], ...], bool] | None:
    """The status, the fields and whether the connection is to close; or None if the head is not well formed."""
    parser, _, rejection = _library()
    try:
        # By position, which is faster: protocol, loop, buffer, timer, three limits, payload_exception, with_body.
        reader = parser(None, None, _UNLIMITED, None, _UNLIMITED, _UNLIMITED, _UNLIMITED, None, False)
        ((message, _),) = reader.feed_data(head)[0]
    except (rejection, ValueError):
        return None
    return message.code, message.raw_headers, message.should_close


class _Sink:
    """Stands in for aiohttp's stream, and for its parser of trailers, which are dropped unread."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self.ended = False

    def feed_data(self, data: bytes, size: int) -> None:
        self.pieces.append(data)

    def feed_eof(self) -> None:
        self.ended = True

    def parse_headers(self, lines: list[bytes]) -> tuple[None, None]:
        return None, None

    def _ignore(self, *_: object) -> None:
        pass

    begin_http_chunk_receiving = end_http_chunk_receiving = set_exception = _ignore


class Dechunker:
    """Takes the chunked coding off one body. aiohttp's C parser would refuse bare LFs and sloppy extensions."""

    def __init__(self) -> None:
        _, parser, self._rejection = _library()
        self._sink = _Sink()
        self._parser = parser(self._sink, chunked=True, lax=True, headers_parser=self._sink)
        self.broken = False
        """Some bytes were not part of a chunked body. If it is `complete`, they came after it."""

    @property
    def complete(self) -> bool:
        return self._sink.ended

    def feed(self, data: bytes) -> bytes:
        try:
            for start in range(0, len(data), _SLICE):
                if self.complete or self._parser.feed_data(data[start : start + _SLICE], b"\n")[1]:
                    self.broken = True
                    break
        except self._rejection:
            self.broken = True
        pieces, self._sink.pieces = self._sink.pieces, []
        return b"".join(pieces)
