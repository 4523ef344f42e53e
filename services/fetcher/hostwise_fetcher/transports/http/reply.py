"""Finds one reply in the bytes of a connection. It does no network I/O."""

import re
import zlib
from collections.abc import Callable
from time import monotonic
from typing import Literal

from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.aiohttp_parser import Dechunker
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.head import Head
from hostwise_fetcher.transports.http.streams import is_live, is_radio
from hostwise_fetcher.transports.http.versions import VersionRefusedError
from hostwise_schemas.reasons import Reason

_MAX_JUNK = 1024
_MAX_INFLATED = 16_000_000
_HEAD_START = re.compile(rb"HTTP/\d|\A\s*HTTP\b", re.IGNORECASE)
_HEAD_END = re.compile(rb"\n\r{0,2}\n")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]+[ \t]*(?:[;\r\n]|\Z)")
_HTTP2_FRAME = re.compile(rb"\0..[\x04\x07]\0{5}", re.DOTALL)  # SETTINGS or GOAWAY
_BARE_BODY_HEAD = b"HTTP/1.0 200 OK\r\n\r\n"


def lower_limit(one: int | None, other: int | None) -> int | None:
    return other if one is None else one if other is None else min(one, other)


class Reply:
    def __init__(self, method: str, body: Body, max_head: int, max_body: int | None) -> None:
        self._method = method
        self._head_bytes_left = max_head
        self._max_body = max_body
        self._buffer = b""
        self._searched = 0
        self.length: int | None = None
        """The body's, as the head states it."""
        self._bodiless = self._may_be_chunked = False
        self._chunks: Dechunker | None = None
        self._unsized_since: float | None = None
        self.max_unsized: int | None = None
        """A further limit for a body with no stated length."""
        self.head: Head | None = None
        self.body = body
        self.is_first = False
        """Whether its connection is new."""
        self.wanted: Callable[[Head], bool] | None = None
        """Sees the final head, and says whether the body is to be read."""
        self.truncated: Literal["length", "time", "disconnect", "unspecified"] | None = None
        self.live_stream: bool | None = None
        """Whether it was cut as one."""
        self.reusable = False
        """The reply ended where it said it would, and the server has not said that it will close."""

    def feed(self, data: bytes) -> bool:
        """Returns whether the reply is over."""
        return self._feed_body(self.head, data) if self.head else self._feed_head(data)

    def end(self, error: Exception | None) -> None:
        """The connection has closed before the reply was over, which is right for some replies."""
        if self.head is None:
            if error is None and self._end_in_head():
                return
            if self.head is None:
                when = "in the middle of the reply's headers" if self._buffer else "without a reply"
                raise FetchError(Reason.CONNECTION_LOST, f"the server closed the connection {when}")
        if self._chunks:
            self._chunks.feed(b"\r\n")  # Some servers leave out the blank line after the last chunk.
            whole = self._chunks.complete
        elif self.length is None:
            whole = error is None and not (self._may_be_chunked and self.head.status < 300)
        else:
            whole = self._is_whole_gzip(self.head, self.length)
        if not whole:
            expected = "" if self.length is None or self._chunks else f" of {self.length}"
            self._end_early(self.head, f"the connection closed after {self.body.size}{expected} bytes of the body")

    def is_live_stream(self, now: float, max_time: float) -> bool:
        if self.head is None or self._unsized_since is None:
            return False
        return is_live(self.head.headers, self.body.size, now - self._unsized_since, max_time)

    def final_head(self) -> Head:
        """The head as it is stored with the body."""
        assert self.head
        self.body.close()
        if not self._bodiless:
            self.head.describe(self.body)
        return self.head

    def _feed_head(self, data: bytes) -> bool:
        buffer = self._buffer = self._buffer + data
        while True:
            if not buffer.startswith(b"HTTP/"):
                start = _HEAD_START.search(buffer, 0, _MAX_JUNK)
                if _HTTP2_FRAME.match(buffer):
                    raise VersionRefusedError("the server speaks only HTTP/2")
                if start is None:
                    return len(buffer) >= _MAX_JUNK and self._without_head()
                self._head_bytes_left -= start.start()
                buffer = self._buffer = buffer[start.start() :].lstrip()
            end = _HEAD_END.search(buffer, self._searched)
            size = end.end() if end else len(buffer)
            if size > self._head_bytes_left:
                message = "the reply's headers are larger than http.max_header_size"
                raise FetchError(Reason.HEADERS_TOO_LARGE, message, final=True)
            if end is None:
                self._searched = max(size - 3, 0)
                return False
            head = Head(buffer[:size])
            buffer = self._buffer = buffer[size:]
            if head.status >= 200 or head.status == 101:
                return self._begin_body(head, buffer)
            self._head_bytes_left -= size
            self._searched = 0

    def _without_head(self) -> bool:
        """Markup with no head before it is an HTTP/0.9 reply, unless it may be the tail of an earlier one."""
        if not (self.is_first and _MARKUP.match(self._buffer)):
            raise FetchError(Reason.PROTOCOL_ERROR, f"the reply is not HTTP: it starts {self._buffer[:40]!r}")
        return self._begin_body(Head(_BARE_BODY_HEAD), self._buffer)

    def _end_in_head(self) -> bool:
        if not self._buffer.strip() or b"HTTP".startswith(self._buffer):
            return False
        if not self._buffer.upper().startswith(b"HTTP"):
            return self._without_head()
        # A redirect or an error needs no blank line. A page that ends here has lost its body.
        if self._buffer.endswith(b"\n") and (head := Head(self._buffer + b"\r\n")).status >= 300:
            return self._begin_body(head, b"")
        return False

    def _begin_body(self, head: Head, data: bytes) -> bool:
        self._buffer = b""
        tunnel = self._method == "CONNECT"
        self._bodiless = tunnel or self._method == "HEAD" or head.status in (101, 204, 304)
        if self._bodiless:
            self.length = 0
        elif head.is_chunked():
            self._may_be_chunked = True
        else:
            self.length = head.length()
        self.head = head
        if self.length is None or is_radio(head.headers):
            self._unsized_since = monotonic()
            self._max_body = lower_limit(self._max_body, self.max_unsized)
        if self.wanted and not self.wanted(head) and self.length != 0:
            self.truncated = "unspecified"
            return True
        if self._bodiless:
            promised = head.status == 204 and head.headers.get("content-length", "0") != "0"
            self.reusable = not data and (tunnel or not (head.closes or promised or head.status == 101))
            return True
        return self._feed_body(head, data)

    def _feed_body(self, head: Head, data: bytes) -> bool:
        if self._may_be_chunked:
            if not data:
                return False
            self._may_be_chunked = False
            if _CHUNK_SIZE.match(data):
                self._chunks = Dechunker()
            else:  # A gateway took the chunks off and left the header on.
                self.length, head.closes = head.length(), True
        over = stray = False
        if self._chunks:
            data = self._chunks.feed(data)
            over, stray = self._chunks.complete, self._chunks.broken
        elif self.length is not None and len(data) >= (missing := self.length - self.body.size):
            over, stray, data = True, len(data) > missing, data[:missing]
        if self._max_body is not None and len(data) > (room := self._max_body - self.body.size):
            self.body.add(data[:room])
            self.truncated = "length"
            return True
        self.body.add(data)
        if stray and not over:
            self._end_early(head, f"the body's chunks are malformed after {self.body.size} bytes")
            return True
        self.reusable = over and not stray and not head.closes
        return over

    def _is_whole_gzip(self, head: Head, length: int) -> bool:
        """Some servers state the length that the body had before they compressed it."""
        if "gzip" not in head.headers.get("content-encoding", "").lower() or length > _MAX_INFLATED:
            return False
        inflater = zlib.decompressobj(wbits=31)
        try:
            return len(inflater.decompress(self.body.in_memory(), length + 1)) == length and inflater.eof
        except zlib.error:
            return False

    def _end_early(self, head: Head, message: str) -> None:
        """A redirect or an error is usable without its body. Any other reply fails."""
        self.truncated = "disconnect"
        if head.status < 300:
            raise FetchError(Reason.INCOMPLETE_BODY, message)
