"""Opens connections, directly or through a proxy, and only to addresses that the guard admits."""

import asyncio
import os
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from hostwise_config.settings.network import Http
from hostwise_core.errors import InputError
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.connection import Connection
from hostwise_fetcher.transports.http.dns import Resolver
from hostwise_fetcher.transports.http.guard import Guard
from hostwise_fetcher.transports.http.proxies import Proxy
from hostwise_fetcher.transports.http.reply import Reply
from hostwise_fetcher.transports.http.wire import Origin, basic
from hostwise_schemas.reasons import Reason

_NEXT_ADDRESS_AFTER = 0.25
_SOCKS_TARGET_FAILURES = (3, 4, 5, 6, 91)  # Unreachable, refused or timed out; 91 is SOCKS4's only word for it.


class ProxyDownError(FetchError):
    """The fault is the proxy's own, and the web server has seen no request."""

    def __init__(self, proxy: Proxy, fault: str) -> None:
        super().__init__(Reason.PROXY_ERROR, f"the proxy {proxy} {fault}")


class Dialer:
    def __init__(self, settings: Http, resolver: Resolver, guard: Guard) -> None:
        self._settings = settings
        self._resolver = resolver
        self._guard = guard
        if settings.ca_file:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(settings.ca_file)
            except OSError as error:
                fault = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
                raise InputError(f"http.ca_file: cannot use {settings.ca_file}: {fault}") from None

    async def open(self, origin: Origin, proxy: Proxy | None, *, by_name: bool = False) -> Connection:
        """With `by_name`, a proxy is told the host's name even if `dns.hosts` gives its address."""
        if proxy:
            connection = await self._through(proxy, origin, by_name)
        else:
            addresses = self._guard.admit(origin.host, await self._resolver.addresses(origin.host))
            connection = await self._connect(origin.host, addresses, origin.port)
        if origin.scheme == "https":
            await self._start_tls(connection, origin.host)
        return connection

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["http/1.1"])
        if self._settings.verify_tls:
            context.load_default_certs()
            if self._settings.ca_file:
                context.load_verify_locations(self._settings.ca_file)
        else:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        context.set_ciphers("DEFAULT")  # Python's own list lacks some that browsers still offer.
        return context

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

    async def _start_tls(self, connection: Connection, host: str) -> None:
        timeout = self._settings.timeout
        try:
            try:
                async with asyncio.timeout(timeout):
                    await connection.start_tls(self._tls, host, timeout + 1)
            except BaseException:
                connection.close()
                raise
        except TimeoutError:
            raise FetchError(Reason.TIMEOUT, f"no TLS handshake with {host} within {timeout:g} s") from None
        except ssl.SSLCertVerificationError as error:
            fault = error.verify_message.rstrip(".")
            message = f"the certificate of {host} is not trusted: {fault} (see http.ca_file and http.verify_tls)"
            raise FetchError(Reason.TLS_ERROR, message, final=True) from None
        except (OSError, ValueError) as error:
            raise FetchError(Reason.TLS_ERROR, f"the TLS handshake with {host} failed: {_cause(error)}") from None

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
            proxy_addresses = await self._resolver.addresses(proxy.host)
            if proxy.speaks_http:
                connection = await self._connect(proxy.host, proxy_addresses, proxy.port)
                connection.address = None
                if proxy.scheme == "https":
                    await self._start_tls(connection, proxy.host)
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
        login = f"Proxy-Authorization: {basic(proxy.username, proxy.password)}\r\n" if proxy.username else ""
        request = f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{login}\r\n"
        reply = Reply("CONNECT", Body(Path()), self._settings.max_header_size, 0)
        try:
            await connection.exchange(request.encode(), reply)
        except FetchError as error:
            if error.reason == Reason.TIMEOUT:  # It may be the web server that the proxy waits for.
                raise FetchError(Reason.TIMEOUT, f"the proxy {proxy} made no tunnel: {error.message}") from None
            raise ProxyDownError(proxy, f"made no tunnel: {error.message}") from None
        status = reply.settle().status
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
