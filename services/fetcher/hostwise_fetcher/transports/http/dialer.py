"""Opens connections, directly or through a proxy, and only to addresses that the guard admits."""

import asyncio
import errno
import os
import socket
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from hostwise_config.settings.network import Http
from hostwise_core.caches import BoundedCache
from hostwise_core.urls import resolve
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.connection import Connection
from hostwise_fetcher.transports.http.dns import Resolver
from hostwise_fetcher.transports.http.guard import Guard
from hostwise_fetcher.transports.http.identity import standard_fields
from hostwise_fetcher.transports.http.proxies import Proxy
from hostwise_fetcher.transports.http.reply import Reply
from hostwise_fetcher.transports.http.tls import UNKNOWN_ISSUER, Tls, untrusted
from hostwise_fetcher.transports.http.versions import VersionRefusedError
from hostwise_fetcher.transports.http.wire import Origin, lines, split_url
from hostwise_schemas.reasons import Reason

_NEXT_ADDRESS_AFTER = 0.25
_MAX_REMEMBERED_BYTES = 4_000_000
_MAX_CERTIFICATE_SIZE = 65_536
_MAX_CERTIFICATE_REDIRECTS = 2
_SOCKS_TARGET_FAILURES = (3, 4, 5, 6, 91)  # Unreachable, refused or timed out; SOCKS4 has only 91 for all three.


class ProxyDownError(FetchError):
    """The fault is the proxy's own, and the web server has seen no request."""

    def __init__(self, proxy: Proxy, fault: str) -> None:
        super().__init__(Reason.PROXY_ERROR, f"the proxy {proxy} {fault}")


class _UnknownIssuerError(FetchError):
    """The server may have left out an intermediate certificate."""


class Dialer:
    def __init__(self, settings: Http, resolver: Resolver, guard: Guard) -> None:
        self._settings = settings
        self._resolver = resolver
        self._guard = guard
        self._tls = Tls(settings)
        self._incomplete_chains: BoundedCache[Origin, bool] = BoundedCache(_MAX_REMEMBERED_BYTES)

    async def open(
        self, origin: Origin, proxy: Proxy | None, *, by_name: bool = False, http2: bool = False
    ) -> Connection:
        """With `by_name`, a proxy is told the host's name even if `dns.hosts` gives its address.

        `http2` offers HTTP/2 in the TLS handshake. Without TLS, it is spoken from the start.
        """
        if proxy:
            connection = await self._through(proxy, origin, by_name)
        else:
            addresses = self._guard.admit(origin.host, await self._resolver.addresses(origin.host))
            connection = await self._connect(origin.host, addresses, origin.port)
        if origin.scheme != "https":
            if http2 and not (proxy and proxy.speaks_http):
                connection.start_http2("http")
        elif self._incomplete_chains.get(origin):
            await self._start_tls_completing_chain(connection, origin, proxy, http2)
        else:
            try:
                await self._start_tls(connection, origin.host, verify=self._settings.verify_tls, http2=http2)
            except _UnknownIssuerError:
                self._incomplete_chains.put(origin, True, origin.size)
                return await self.open(origin, proxy, by_name=by_name, http2=http2)
        return connection

    async def _start_tls_completing_chain(
        self, connection: Connection, origin: Origin, proxy: Proxy | None, http2: bool
    ) -> None:
        """The certificate is verified after the handshake, before anything is sent."""
        try:
            await self._start_tls(connection, origin.host, verify=False, http2=http2)
            await self._tls.verify(origin.host, connection.peer_certificate(), partial(self._download, proxy))
        except BaseException:
            self._incomplete_chains.discard(origin)  # The server may have fixed its chain.
            connection.close()
            raise

    async def _download(self, proxy: Proxy | None, url: str) -> bytes:
        """Fetches a certificate, by the same proxy and under the same guard as the page that needs it."""
        for _ in range(_MAX_CERTIFICATE_REDIRECTS + 1):
            origin, target = split_url(url)
            fields = {"host": ("Host", origin.authority), "user-agent": standard_fields(self._settings)["user-agent"]}
            if proxy and proxy.speaks_http:
                target = f"http://{origin.authority}{target}"
                fields |= proxy.authorization()
            reply = Reply("GET", Body(Path()), self._settings.max_header_size, _MAX_CERTIFICATE_SIZE)
            with closing(await self.open(origin, proxy)) as connection:
                await connection.exchange(f"GET {target} HTTP/1.1\r\n{lines(fields)}\r\n".encode("latin-1"), reply)
            head = reply.final_head()
            if head.status == 200:
                return reply.body.in_memory()
            location = resolve(url, head.headers["location"]) if "location" in head.headers else None
            if not (location and location.startswith("http://")):
                break
            url = location
        raise FetchError(Reason.TLS_ERROR, f"HTTP {head.status}", final=head.status < 500)

    async def _connect(self, host: str, addresses: Sequence[str], port: int) -> Connection:
        from aiohappyeyeballs import start_connection

        candidates = [
            (socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port))
            for address in addresses
        ]
        try:
            async with asyncio.timeout(self._settings.timeout):
                connection = await self._adopt(
                    await start_connection(candidates, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER)
                )
        except TimeoutError:
            message = f"no connection to {host} port {port} within {self._settings.timeout:g} s"
            raise FetchError(Reason.TIMEOUT, message) from None
        except OSError as error:
            # For IPv6 the same code can also mean that this machine has no such address of its own.
            if error.errno == errno.EADDRNOTAVAIL and ":" not in addresses[0]:
                raise FetchError(Reason.NO_RESOURCES, "this machine has no free ports") from None
            message = f"cannot connect to {host} port {port}: {_cause(error)}"
            raise FetchError(Reason.CONNECTION_FAILED, message) from None
        connection.address = (connection.transport.get_extra_info("peername") or addresses)[0]
        return connection

    async def _adopt(self, connected: socket.socket) -> Connection:
        connection = Connection(self._settings)
        try:
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().create_connection(lambda: connection, sock=connected)
        except BaseException:
            connected.close()
            raise
        return connection

    async def _start_tls(self, connection: Connection, host: str, *, verify: bool, http2: bool = False) -> None:
        timeout = self._settings.timeout
        try:
            try:
                async with asyncio.timeout(timeout):
                    await connection.start_tls(self._tls.context(verify=verify, http2=http2), host, timeout + 1)
            except BaseException:
                connection.close()
                raise
        except TimeoutError:
            raise FetchError(Reason.TIMEOUT, f"no TLS handshake with {host} within {timeout:g} s") from None
        except ssl.SSLCertVerificationError as error:
            failure = untrusted(host, error.verify_message.rstrip("."))
            if error.verify_code in UNKNOWN_ISSUER:
                raise _UnknownIssuerError(failure.reason, failure.message, final=True) from None
            raise failure from None
        except (OSError, ValueError) as error:
            message = f"the TLS handshake with {host} failed: {_cause(error)}"
            if not http2 and "no application protocol" in str(error):
                raise VersionRefusedError(message, Reason.TLS_ERROR) from None
            raise FetchError(Reason.TLS_ERROR, message) from None

    async def _through(self, proxy: Proxy, origin: Origin, by_name: bool) -> Connection:
        addresses = known = self._resolver.known(origin.host)
        if proxy.scheme in ("socks4", "socks5"):
            addresses = await self._resolver.addresses(origin.host)
        elif proxy.speaks_http:
            with suppress(FetchError):  # The proxy may know names that this machine does not.
                addresses = await self._resolver.addresses(origin.host)
        destination = origin.host
        if addresses:
            admitted = self._guard.admit(origin.host, addresses)
            if (known and not by_name) or not proxy.speaks_http:
                destination = admitted[0]
        try:
            proxy_addresses = await self._resolver.addresses(proxy.host, search=True)
            if proxy.speaks_http:
                connection = await self._connect(proxy.host, proxy_addresses, proxy.port)
                connection.address = None
                if proxy.scheme == "https":
                    await self._start_tls(connection, proxy.host, verify=self._settings.verify_tls)
        except FetchError as error:
            raise ProxyDownError(proxy, f"cannot be reached: {error.message}") from None
        if not proxy.speaks_http:
            return await self._socks(proxy, proxy_addresses[0], destination, origin.port)
        if origin.scheme == "https":
            try:
                await self._tunnel(connection, proxy, destination, origin.port)
            except BaseException:
                connection.close()
                raise
        return connection

    async def _tunnel(self, connection: Connection, proxy: Proxy, host: str, port: int) -> None:
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        request = f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{lines(proxy.authorization())}\r\n"
        reply = Reply("CONNECT", Body(Path()), self._settings.max_header_size, 0)
        try:
            await connection.exchange(request.encode(), reply)
        except FetchError as error:
            if error.reason == Reason.TIMEOUT:  # It may be the web server that the proxy waits for.
                raise FetchError(Reason.TIMEOUT, f"the proxy {proxy} made no tunnel: {error.message}") from None
            raise ProxyDownError(proxy, f"made no tunnel: {error.message}") from None
        status = reply.final_head().status
        if status in (401, 407):
            raise ProxyDownError(proxy, f"wants other credentials (HTTP {status})")
        if not 200 <= status < 300:
            reason = Reason.CONNECTION_FAILED if status >= 500 else Reason.PROXY_ERROR
            raise FetchError(reason, f"the proxy {proxy} made no tunnel to {authority} (HTTP {status})")

    async def _socks(self, proxy: Proxy, proxy_address: str, host: str, port: int) -> Connection:
        from python_socks import ProxyError, ProxyTimeoutError, ProxyType
        from python_socks.async_.asyncio import Proxy as SocksClient

        version = ProxyType.SOCKS5 if proxy.scheme.startswith("socks5") else ProxyType.SOCKS4
        client = SocksClient(version, proxy_address, proxy.port, proxy.username or None, proxy.password or None, True)
        try:
            return await self._adopt(await client.connect(host, port, self._settings.timeout))
        except ProxyTimeoutError:
            message = f"the proxy {proxy} made no connection to {host} within {self._settings.timeout:g} s"
            raise FetchError(Reason.TIMEOUT, message) from None
        except ProxyError as error:
            if error.error_code in _SOCKS_TARGET_FAILURES:
                message = f"the proxy {proxy} cannot connect to {host} port {port}: {error}"
                raise FetchError(Reason.CONNECTION_FAILED, message) from None
            raise ProxyDownError(proxy, f"refused: {error}") from None
        except (OSError, ValueError) as error:
            raise ProxyDownError(proxy, f"cannot be used: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLError):
        return (getattr(error, "reason", None) or str(error)).replace("_", " ").lower()
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return str(error) or "the connection was closed"
