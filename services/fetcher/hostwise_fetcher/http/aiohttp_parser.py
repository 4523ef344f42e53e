"""aiohttp's response parser, without its session. Every use of aiohttp's internals is here.

The session re-quotes URLs, resends after a disconnect, hides the raw head and gives up on replies that browsers accept.
"""

import asyncio
from functools import cache
from typing import Any

_UNLIMITED = 1 << 30  # Callers bound what they feed.
_CHUNKED_HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


class _NoFlowControl:
    """Stands in for aiohttp's protocol. Nothing piles up, because each piece of a body is taken at once."""

    def resume_reading(self, resume_parser: bool = True) -> None:
        pass


_PROTOCOL = _NoFlowControl()


@cache
def _library() -> tuple[Any, type[Exception]]:
    from aiohttp.http import HttpProcessingError, HttpResponseParser

    return HttpResponseParser, HttpProcessingError


def parse_head(head: bytes) -> tuple[int, tuple[tuple[bytes, bytes], ...], bool] | None:
    """The status, the fields and whether the connection is to close; or None if the head is not well formed."""
    parser, rejection = _library()
    try:
        # By position, which is faster: protocol, loop, buffer, timer, three limits, payload_exception, with_body.
        reader = parser(_PROTOCOL, None, _UNLIMITED, None, _UNLIMITED, _UNLIMITED, _UNLIMITED, None, False)
        ((message, _),) = reader.feed_data(head)[0]
    except (rejection, ValueError):
        return None
    return message.code, message.raw_headers, message.should_close


class Dechunker:
    """Takes the chunked coding off one body."""

    __slots__ = ("_parser", "_payload", "_rejection", "broken")

    def __init__(self) -> None:
        parser, self._rejection = _library()
        self._parser = parser(_PROTOCOL, asyncio.get_running_loop(), _UNLIMITED, auto_decompress=False)
        self._payload = self._parser.feed_data(_CHUNKED_HEAD)[0][0][1]
        self.broken = False
        """Some bytes were not part of a chunked body. If it is `complete`, they came after it."""

    @property
    def complete(self) -> bool:
        return bool(self._payload.is_eof())

    def feed(self, data: bytes) -> bytes:
        try:
            if self._parser.feed_data(data)[0]:
                self.broken = True
        except self._rejection:
            self.broken = True
        content: bytes = self._payload.read_nowait()
        return content
