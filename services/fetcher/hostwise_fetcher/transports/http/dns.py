"""Names to addresses: by `dns.hosts`, and otherwise by cached, asynchronous look-ups."""

import asyncio
import socket
from fnmatch import fnmatchcase
from ipaddress import ip_address
from time import monotonic
from typing import TYPE_CHECKING

from ada_url import idna_to_ascii

from hostwise_config.settings.network import Dns
from hostwise_core.caches import BoundedCache
from hostwise_core.errors import InputError
from hostwise_core.urls import in_domain, is_address
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

if TYPE_CHECKING:
    import aiodns

_CACHE_BYTES = 32_000_000
_ADDRESS_SIZE = 100

_Question = tuple[str, bool]
"""A name, and whether the system's search list applies to it."""
_Answer = tuple[str, ...] | str
"""Addresses, or why there are none."""


def host_pattern(text: str) -> str:
    """A name or `*` pattern from the settings, normalized as hosts are in URLs."""
    text = text.strip().lower()
    if text.isascii():
        return text.rstrip(".")
    name, colon, port = text.partition(":")
    if not (encoded := idna_to_ascii(name).decode()):
        raise InputError(f"{text!r} is not a host name")
    return encoded.rstrip(".") + colon + port


class Resolver:
    def __init__(self, settings: Dns, timeout: float) -> None:
        self._settings = settings
        self._timeout = timeout
        self._fixed = {host_pattern(name): address for name, address in settings.hosts.items()}
        patterns = (name for name in self._fixed if "*" in name)
        self._patterns = sorted(patterns, key=lambda pattern: -len(pattern.replace("*", "")))
        self._cache: BoundedCache[_Question, tuple[float, _Answer]] = BoundedCache(_CACHE_BYTES, settings.cache_size)
        self._pending: dict[_Question, asyncio.Task[_Answer]] = {}
        self._channels: dict[bool, aiodns.DNSResolver] = {}

    def known(self, host: str) -> tuple[str, ...]:
        """The addresses that take no look-up, if there are any."""
        if ":" in host or is_address(host):
            try:
                return (str(ip_address(host)),)
            except ValueError:
                raise FetchError(Reason.DNS_FAILURE, f"{host} is not a valid address", final=True) from None
        entry = host if host in self._fixed else next((p for p in self._patterns if fnmatchcase(host, p)), None)
        if entry is None:
            return ("127.0.0.1", "::1") if in_domain(host, "localhost") else ()
        if address := self._fixed[entry]:
            return (address,)
        raise FetchError(Reason.DNS_FAILURE, f"{host} does not resolve, by dns.hosts")

    async def addresses(self, host: str, *, search: bool = False) -> tuple[str, ...]:
        """At least one, IPv4 first, in an order that does not depend on the name server's.

        A URL's host is absolute, unless it has one label. `search` is for a name from the settings, such as a proxy's.
        """
        if known := self.known(host):
            return known
        expires, answer = self._cache.get(question := (host, search or "." not in host)) or (0.0, "")
        if expires <= monotonic():
            if question not in self._pending:
                self._pending[question] = asyncio.create_task(self._refresh(question))
            answer = await asyncio.shield(self._pending[question])
        if isinstance(answer, str):
            raise FetchError(Reason.DNS_FAILURE, f"{host} does not resolve: {answer}")
        return answer

    async def close(self) -> None:
        for task in self._pending.values():
            task.cancel()
        for channel in self._channels.values():
            await channel.close()

    async def _refresh(self, question: _Question) -> _Answer:
        try:
            answer = await self._look_up(*question)
        finally:
            del self._pending[question]
        lifetime = self._settings.error_cache_time if isinstance(answer, str) else self._settings.cache_time
        size = len(question[0]) + _ADDRESS_SIZE * (2 if isinstance(answer, str) else 1 + len(answer))
        self._cache.put(question, (monotonic() + lifetime, answer), size)
        return answer

    def _raise_if_out_of_sockets(self, search: bool) -> None:
        """c-ares reports that as a failed look-up, which would be cached and blamed on the name."""
        try:
            socket.socket().close()
        except OSError as error:
            self._channels.pop(search, None)  # It may have been unable to read resolv.conf.
            raise FetchError(Reason.DNS_FAILURE, f"no look-up can be made: {error.strerror}") from error

    async def _look_up(self, host: str, search: bool) -> _Answer:
        import aiodns
        import pycares

        try:
            if search not in self._channels:
                flags = pycares.ARES_FLAG_EDNS | (0 if search else pycares.ARES_FLAG_NOSEARCH)
                self._channels[search] = aiodns.DNSResolver(self._settings.servers or None, flags=flags)
            async with asyncio.timeout(self._timeout):
                result = await self._channels[search].getaddrinfo(host, type=socket.SOCK_STREAM)
        except TimeoutError:
            return f"no answer within {self._timeout:g} s"
        except (aiodns.error.DNSError, ValueError) as error:
            self._raise_if_out_of_sockets(search)
            return str(error.args[-1])
        found = {node.addr[0].decode() for node in result.nodes}
        return tuple(sorted(found, key=lambda address: (":" in address, address))) or "it has no address"
