"""One connection, which carries one request at a time, and the pool of those that are idle."""

import asyncio
import math
import resource
import select
import ssl
from collections import OrderedDict
from collections.abc import Hashable
from time import monotonic
from typing import cast

from hostwise_config.settings.network import Http
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.reply import Reply
from hostwise_schemas.reasons import Reason


class Connection(asyncio.Protocol):
    transport: asyncio.Transport
    _done: asyncio.Future[None]

    def __init__(self, settings: Http) -> None:
        self.address: str | None = None
        """The web server's, unless a proxy is in between."""
        self._loop = asyncio.get_running_loop()
        self._read_timeout = settings.timeout
        self._total_timeout = math.inf if settings.max_download_time < 0 else settings.max_download_time
        self._reply: Reply | None = None
        self._closed = self._used = False
        self._poller = select.poll()
        # Moving a deadline costs nothing: the one timer looks at it when it rings, and sets itself again.
        self._timer: asyncio.TimerHandle | None = None
        self._rings_at = self._deadline = self._last_deadline = math.inf

    def exchange(self, request: bytes, reply: Reply) -> asyncio.Future[None]:
        """Sends the request. The future is done when `reply` is over."""
        if self._closed:
            raise FetchError(Reason.CONNECTION_LOST, "the server closed the connection before the request")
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
        self._deadline = math.inf  # That of a CONNECT request no longer applies.
        transport = await self._loop.start_tls(
            self.transport, self, context, server_hostname=host, ssl_handshake_timeout=timeout
        )
        if transport is None:
            raise ConnectionResetError
        self.transport = transport

    def idle_for(self, seconds: float) -> None:
        self._expire_at(monotonic() + seconds)

    def is_fit(self) -> bool:
        """Asks the kernel, which may know of a close or of stray bytes that the event loop has not seen yet."""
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
        if self._reply is None:
            self.close()
            return
        try:
            if self._reply.feed(data):
                self._finish()
            else:
                self._deadline = min(monotonic() + self._read_timeout, self._last_deadline)
        except Exception as error:
            self._finish(error)

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed = True
        if self._reply:
            try:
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
        if deadline < self._rings_at:
            if self._timer:
                self._timer.cancel()
            self._rings_at = deadline
            self._timer = self._loop.call_later(max(deadline - monotonic(), 0.001), self._ring)

    def _ring(self) -> None:
        now, self._rings_at = monotonic(), math.inf
        if now < self._deadline:
            self._expire_at(self._deadline)
        elif self._reply is None:
            self.close()
        elif now >= self._last_deadline and self._reply.head:
            self._reply.truncated = "time"
            self._finish()
        elif now >= self._last_deadline:
            self._finish(FetchError(Reason.TIMEOUT, f"the reply's headers took over {self._total_timeout:g} s"))
        elif self._poller.poll(0):  # It is this process that was slow.
            self._expire_at(min(now + self._read_timeout, self._last_deadline))
        elif self._reply.head and self._reply.head.status >= 300:  # A redirect or an error needs no body.
            self._reply.truncated = "time"
            self._finish()
        else:
            what = "no more of the body" if self._reply.head else "no reply"
            self._finish(FetchError(Reason.TIMEOUT, f"{what} within {self._read_timeout:g} s"))


class Pool:
    """When it is full, the connection that has been idle longest is closed."""

    def __init__(self, size: int) -> None:
        open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._size = size if open_files == resource.RLIM_INFINITY else min(size, open_files // 4)
        self._by_route: dict[Hashable, list[Connection]] = {}
        self._by_age: OrderedDict[Connection, Hashable] = OrderedDict()

    def take(self, route: Hashable) -> Connection | None:
        while idle := self._by_route.get(route):
            connection = idle[-1]
            self._remove(connection)
            if connection.is_fit():
                return connection
            connection.close()
        return None

    def keep(self, route: Hashable, connection: Connection, seconds: float) -> None:
        connection.idle_for(seconds)
        self._by_route.setdefault(route, []).append(connection)
        self._by_age[connection] = route
        if len(self._by_age) > self._size:
            oldest = next(iter(self._by_age))
            self._remove(oldest)
            oldest.close()

    def close(self) -> None:
        """Connections that are in use are closed when they come back."""
        self._size = 0
        for connection in list(self._by_age):
            self._remove(connection)
            connection.close()

    def _remove(self, connection: Connection) -> None:
        route = self._by_age.pop(connection)
        idle = self._by_route[route]
        idle.remove(connection)
        if not idle:
            del self._by_route[route]
