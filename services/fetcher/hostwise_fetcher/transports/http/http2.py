"""HTTP/2 on one connection, by the h2 library. It does no network I/O.

A connection carries one stream at a time. A polite crawler has too few requests in flight to gain by multiplexing, and
this way limits, timeouts and the pool work as they do for HTTP/1.1. Requests and replies keep HTTP/1.1's form, which is
the one that WARC readers know.
"""

import re
from http.client import responses

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import DenialOfServiceError, H2Error, InvalidBodyLengthError
from h2.settings import SettingCodes, Settings
from hyperframe.exceptions import HyperframeError
from hyperframe.frame import Frame, GoAwayFrame

from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.reply import Reply
from hostwise_fetcher.transports.http.versions import ResendError, VersionRefusedError
from hostwise_schemas.reasons import Reason

_FRAME_HEADER_SIZE = 9
# As large as it can be. A window update that reaches a server which has sent all and closed makes its kernel drop the
# rest of the body, and the GOAWAY. TCP still holds a server back.
_WINDOW = 2**31 - 2**16
# The most frames in a row that bring nothing of the reply. Some must be answered, which takes memory.
_MAX_IDLE_FRAMES = 10_000
_HTTP1_ONLY = (b"host", b"connection", b"keep-alive", b"transfer-encoding")
_LINE_BREAK = re.compile(rb"[\r\n\0]")


class Http2:
    def __init__(self, scheme: str, max_header_size: int) -> None:
        self._scheme = scheme.encode()
        # Browsers accept header fields that the standard forbids.
        self._h2 = H2Connection(H2Configuration(validate_inbound_headers=False, normalize_inbound_headers=False))
        self._h2.local_settings = Settings(
            initial_values={SettingCodes.ENABLE_PUSH: 0, SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW}
        )
        self._h2.initiate_connection()
        self._h2.update_settings({SettingCodes.MAX_HEADER_LIST_SIZE: max_header_size})
        self._h2.increment_flow_control_window(_WINDOW)
        self._buffer = self._unsent = b""
        self._stream = self._idle_frames = 0
        self._body_is_whole = self._repeatable = False
        self.going_away = False
        """The server has sent GOAWAY, and takes no more requests here."""
        self.progressed = False
        """Whether the last bytes brought some of the reply, and not just a ping or the like."""

    def outgoing(self) -> bytes:
        return self._h2.data_to_send()

    def send(self, request: bytes) -> None:
        head, _, self._unsent = request.partition(b"\r\n\r\n")
        first, *lines = head.split(b"\r\n")
        method, target, _ = first.split(b" ")
        fields = [(name.lower(), value) for name, _, value in (line.partition(b": ") for line in lines)]
        headers = [(b":method", method), (b":authority", dict(fields)[b"host"])]
        headers += [(b":scheme", self._scheme), (b":path", target)]
        headers += [field for field in fields if field[0] not in _HTTP1_ONLY]
        self._body_is_whole, self._repeatable = False, method in (b"GET", b"HEAD")
        try:
            self._stream = self._h2.get_next_available_stream_id()
            self._h2.send_headers(self._stream, headers, end_stream=not self._unsent)
            self._send_body()
        except H2Error as error:
            raise ResendError(f"the HTTP/2 connection takes no more requests: {error}") from None

    def _send_body(self) -> None:
        h2 = self._h2
        while (
            self._unsent and (size := min(h2.local_flow_control_window(self._stream), h2.max_outbound_frame_size)) > 0
        ):
            piece, self._unsent = self._unsent[:size], self._unsent[size:]
            h2.send_data(self._stream, piece, end_stream=not self._unsent)

    def feed(self, data: bytes, reply: Reply | None) -> bool:
        """Returns whether the reply is over. There is none while the connection is idle."""
        self.progressed = over = False
        try:
            for frame in self._frames(data):
                for event in self._receive(frame, None if over else reply):
                    if isinstance(event, events.DataReceived):
                        self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                    if reply and not over and getattr(event, "stream_id", None) == self._stream:
                        over = self._take(event, reply)
            if not over:
                self._send_body()
        except (H2Error, HyperframeError) as error:
            self.going_away = True
            if reply and not over:
                raise _failure(error) from error
        return over

    def end(self, reply: Reply) -> None:
        """The connection has closed before the stream ended."""
        if self._body_is_whole:
            return
        if self.going_away and self._repeatable:
            raise ResendError("the server shut the connection down during the request")
        reply.end(ConnectionResetError())

    def _frames(self, data: bytes) -> list[bytes]:
        buffer, start, frames = self._buffer + data, 0, []
        while len(buffer) - start >= _FRAME_HEADER_SIZE:
            length = int.from_bytes(buffer[start : start + 3])
            if length > self._h2.max_inbound_frame_size:
                raise H2Error("a frame is too large")
            if (end := start + _FRAME_HEADER_SIZE + length) > len(buffer):
                break
            frames.append(buffer[start:end])
            start = end
        self._buffer = buffer[start:]
        return frames

    def _receive(self, frame: bytes, reply: Reply | None) -> list[events.Event]:
        """Keeps GOAWAY from h2, which would refuse all that follows it. nginx sends it before its last reply."""
        self._idle_frames += 1
        if self._idle_frames > _MAX_IDLE_FRAMES:
            raise H2Error("frames keep coming that hold nothing of a reply")
        if frame[3] != GoAwayFrame.type:
            return self._h2.receive_data(frame)
        notice, _ = Frame.parse_frame_header(memoryview(frame[:_FRAME_HEADER_SIZE]))
        notice.parse_body(memoryview(frame[_FRAME_HEADER_SIZE:]))
        assert isinstance(notice, GoAwayFrame)
        self.going_away = True
        if reply and notice.error_code == ErrorCodes.HTTP_1_1_REQUIRED:
            raise VersionRefusedError("the server asks for HTTP/1.1")
        if reply and notice.last_stream_id < self._stream:
            raise ResendError("the server shut the connection down before the request")
        return []

    def _take(self, event: events.Event, reply: Reply) -> bool:
        if isinstance(event, events.StreamReset):
            if event.error_code == ErrorCodes.REFUSED_STREAM:
                raise ResendError("the server refused the stream")
            if event.error_code == ErrorCodes.HTTP_1_1_REQUIRED:
                raise VersionRefusedError("the server asks for HTTP/1.1")
            self.end(reply)
            reply.reusable = False
            return True
        if isinstance(event, events.StreamEnded):
            if not self._body_is_whole:
                reply.end(None)
            reply.reusable = not (self._unsent or reply.truncated)
            return True
        if isinstance(event, events.ResponseReceived):
            data = _head(event.headers)
        else:
            data = event.data if isinstance(event, events.DataReceived) else b""
        if data and not self._body_is_whole:
            self.progressed, self._idle_frames = True, 0
            self._body_is_whole = reply.feed(data)
        return reply.truncated is not None


def _failure(error: Exception) -> FetchError:
    if isinstance(error, DenialOfServiceError):
        message = "the reply's headers are larger than http.max_header_size"
        return FetchError(Reason.HEADERS_TOO_LARGE, message, final=True)
    if isinstance(error, InvalidBodyLengthError):  # the HTTP/1.1 reader tolerates more
        return VersionRefusedError("the body's length is not its Content-Length")
    return VersionRefusedError(f"the server's HTTP/2 is malformed: {error}")


def _head(headers: list[tuple[bytes, bytes]]) -> bytes:
    status = dict(headers).get(b":status", b"")
    if not (len(status) == 3 and status.isdigit()):
        raise H2Error("a reply has no status")
    lines = [b"HTTP/1.1 %s %s" % (status, responses.get(int(status), "").encode())]
    lines += [
        _LINE_BREAK.sub(b" ", b"%s: %s" % (name, value))
        for name, value in headers
        if not name.startswith(b":") and name.lower() not in _HTTP1_ONLY
    ]
    return b"\r\n".join((*lines, b"", b""))
