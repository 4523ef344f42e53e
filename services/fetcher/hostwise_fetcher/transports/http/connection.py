"""One connection, which carries one request at a time, and the pool of those that are idle."""

from __future__ import annotations

import asyncio
import math
import select
import ssl
from collections import OrderedDict
from collections.abc import Hashable
from time import monotonic
from typing import TYPE_CHECKING, cast

from hostwise_config.settings.network import Http
from hostwise_fetcher import metrics
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.reply import Reply
from hostwise_fetcher.transports.http.versions import ResendError
from hostwise_schemas.reasons import Reason

if TYPE_CHECKING:
    from hostwise_fetcher.transports.http.http2 import Http2

_MAX_EARLY_BYTES = 65_536


class Connection(asyncio.Protocol):
    transport: asyncio.Transport
    _done: asyncio.Future[None]

    def __init__(self, settings: Http) -> None:
        self.address: str | None = None
        """The web server's, unless a proxy is in between."""
        self._loop = asyncio.get_running_loop()
        self._read_timeout = settings.timeout
        self._total_timeout = math.inf if settings.max_download_time < 0 else settings.max_download_time
        self._stream_time = math.inf if settings.max_stream_time < 0 else settings.max_stream_time
        self._max_header_size = settings.max_header_size
        self._reply: Reply | None = None
        self.http2: Http2 | None = None
        self.is_unconfirmed = False
        """Its TLS handshake agreed on no protocol, and no reply has shown that the server speaks HTTP/1.1."""
        self._early: bytes | None = None
        """What came with the end of the TLS handshake, before the protocol was known."""
        self._closed = self._used = False
        self._poller = select.poll()
        # Deadlines move at every read. Rather than being reset each time, the timer checks the deadline when it fires.
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = self._deadline = self._last_deadline = math.inf

    def exchange(self, request: bytes, reply: Reply) -> asyncio.Future[None]:
        """Sends the request. The future is done when `reply` is over."""
        if self.http2 and self.http2.going_away:
            raise ResendError("the server shut the connection down before the request")
        if self._closed:
            raise FetchError(Reason.CONNECTION_LOST, "the server closed the connection before the request")
        if self.http2:
            self.http2.send(request)
            request = self.http2.outgoing()
        reply.is_first, self._used = not self._used, True
        self._reply = reply
        self._done = self._loop.create_future()
        now = monotonic()
        self._last_deadline = now + self._total_timeout
        self._expire_at(min(now + self._read_timeout, self._last_deadline))
        self.transport.write(request)
        return self._done

    async def start_tls(self, context: ssl.SSLContext, host: str, timeout: float) -> None:
        if self._closed:
            raise ConnectionResetError
        self._deadline = math.inf  # A proxy's CONNECT request may have set one.
        self._early = b""
        transport = await self._loop.start_tls(
            self.transport, self, context, server_hostname=host, ssl_handshake_timeout=timeout
        )
        if transport is None:
            raise ConnectionResetError
        self.transport, early, self._early = transport, self._early, None
        protocol = transport.get_extra_info("ssl_object").selected_alpn_protocol()
        self.is_unconfirmed = protocol is None
        if protocol == "h2":
            self.start_http2("https")
        if early:
            self.data_received(early)

    def start_http2(self, scheme: str) -> None:
        from hostwise_fetcher.transports.http.http2 import Http2

        self.http2 = Http2(scheme, self._max_header_size)

    def peer_certificate(self) -> bytes:
        return self.transport.get_extra_info("ssl_object").getpeercert(binary_form=True) or b""

    def idle_for(self, seconds: float) -> None:
        self.is_unconfirmed = False
        self._expire_at(monotonic() + seconds)

    def is_usable(self) -> bool:
        """Asks the kernel, which may know of a close or of stray bytes that the event loop has not seen yet."""
        if self.http2 and self.http2.going_away:
            return False
        return not self._closed and monotonic() < self._deadline and not self._poller.poll(0)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._reply:
            self._finish(FetchError(Reason.CONNECTION_LOST, "the connection was closed during the request"))
        if not self._closed:
            self._closed = True
            self.transport.abort()  # A graceful TLS close would hold the descriptor until the peer answers.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._poller.register(transport.get_extra_info("socket").fileno(), select.POLLIN)

    def data_received(self, data: bytes) -> None:
        if self._early is not None and len(self._early) < _MAX_EARLY_BYTES:
            self._early += data
            return
        metrics.BYTES.inc(len(data))
        reply, http2 = self._reply, self.http2
        try:
            if http2:
                over = http2.feed(data, reply)
                self.transport.write(http2.outgoing())
            else:
                over = reply is not None and reply.feed(data)
        except Exception as error:
            if reply:
                self._finish(error)
            self.close()
            return
        if reply is None:
            if not http2 or http2.going_away:
                self.close()
        elif over:
            self._finish()
        elif reply.is_live_stream(now := monotonic(), self._stream_time):
            reply.truncated, reply.live_stream = "time", True
            self._finish()
        elif not http2 or http2.progressed:
            self._deadline = min(now + self._read_timeout, self._last_deadline)

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed = True
        if self._reply:
            try:
                if self.http2:
                    self.http2.end(self._reply)
                else:
                    self._reply.end(exc)
                self._finish()
            except Exception as error:
                self._finish(error)
        self.close()

    def _finish(self, error: Exception | None = None) -> None:
        self._reply = None
        if self._done.cancelled():
            return
        if error:
            self._done.set_exception(error)
        else:
            self._done.set_result(None)

    def _expire_at(self, deadline: float) -> None:
        self._deadline = deadline
        if deadline < self._timer_at:
            if self._timer:
                self._timer.cancel()
            self._timer_at = deadline
            self._timer = self._loop.call_later(max(deadline - monotonic(), 0.001), self._on_timer)

    def _on_timer(self) -> None:
        now, self._timer_at = monotonic(), math.inf
        if now < self._deadline:
            self._expire_at(self._deadline)
        elif self._reply is None:
            self.close()
        elif now >= self._last_deadline and self._reply.head:
            self._reply.truncated = "time"
            self._finish()
        elif now >= self._last_deadline:
            self._finish(FetchError(Reason.TIMEOUT, f"the reply's headers took over {self._total_timeout:g} s"))
        elif self._poller.poll(0):  # Data is waiting, so the delay was this process's own.
            self._expire_at(min(now + self._read_timeout, self._last_deadline))
        elif self._reply.head and (
            self._reply.head.status >= 300 or self._reply.is_live_stream(now, self._stream_time)
        ):
            # A redirect or an error needs no body, and a stream may fall silent.
            self._reply.truncated, self._reply.live_stream = "time", self._reply.head.status < 300 or None
            self._finish()
        else:
            what = "no more of the body" if self._reply.head else "no reply"
            self._finish(FetchError(Reason.TIMEOUT, f"{what} within {self._read_timeout:g} s"))


class Pool:
    """When it is full, the connection that has been idle longest is closed."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._by_route: dict[Hashable, list[Connection]] = {}
        self._by_age: OrderedDict[Connection, Hashable] = OrderedDict()

    def take(self, route: Hashable) -> Connection | None:
        while idle := self._by_route.get(route):
            connection = idle[-1]
            self._remove(connection)
            if connection.is_usable():
                return connection
            connection.close()
        return None

    def keep(self, route: Hashable, connection: Connection, seconds: float) -> None:
        connection.idle_for(seconds)
        self._by_route.setdefault(route, []).append(connection)
        self._by_age[connection] = route
        self.resize(self._size)

    def resize(self, size: int) -> None:
        self._size = size
        while len(self._by_age) > size:
            oldest = next(iter(self._by_age))
            self._remove(oldest)
            oldest.close()

    def _remove(self, connection: Connection) -> None:
        route = self._by_age.pop(connection)
        idle = self._by_route[route]
        idle.remove(connection)
        if not idle:
            del self._by_route[route]
