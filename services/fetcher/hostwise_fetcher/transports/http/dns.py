"""Names to addresses: by `dns.hosts`, and otherwise by cached, asynchronous look-ups."""

import asyncio
import socket
from collections import OrderedDict
from fnmatch import fnmatchcase
from ipaddress import ip_address
from time import monotonic
from typing import TYPE_CHECKING

from hostwise_config.settings.network import Dns
from hostwise_core.errors import InputError
from hostwise_core.urls import in_domain, is_address
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

if TYPE_CHECKING:
    import aiodns

_Answer = tuple[str, ...] | str
"""Addresses, or why there are none."""


def host_pattern(text: str) -> str:
    """A name or `*` pattern from the settings, spelled as hosts are in URLs."""
    text = text.strip().lower().rstrip(".")
    try:
        return text if text.isascii() else text.encode("idna").decode()
    except UnicodeError:
        raise InputError(f"{text!r} is not a host name") from None


class Resolver:
    def __init__(self, settings: Dns, timeout: float) -> None:
        self._settings = settings
        self._timeout = timeout
        self._fixed = {host_pattern(name): address for name, address in settings.hosts.items()}
        patterns = (name for name in self._fixed if "*" in name)
        self._patterns = sorted(patterns, key=lambda pattern: -len(pattern.replace("*", "")))
        self._cache: OrderedDict[str, tuple[float, _Answer]] = OrderedDict()
        self._pending: dict[str, asyncio.Task[_Answer]] = {}
        self._channel: aiodns.DNSResolver | None = None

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

    async def addresses(self, host: str) -> tuple[str, ...]:
        """At least one, IPv4 first, in an order that does not depend on the name server's."""
        if known := self.known(host):
            return known
        expires, answer = self._cache.get(host, (0.0, ""))
        if expires <= monotonic():
            if host not in self._pending:
                self._pending[host] = asyncio.create_task(self._refresh(host))
            answer = await asyncio.shield(self._pending[host])
        if isinstance(answer, str):
            raise FetchError(Reason.DNS_FAILURE, f"{host} does not resolve: {answer}")
        return answer

    async def close(self) -> None:
        for task in self._pending.values():
            task.cancel()
        if self._channel:
            await self._channel.close()

    async def _refresh(self, host: str) -> _Answer:
        try:
            answer = await self._look_up(host)
        finally:
            del self._pending[host]
        lifetime = self._settings.error_cache_time if isinstance(answer, str) else self._settings.cache_time
        self._cache[host] = monotonic() + lifetime, answer
        self._cache.move_to_end(host)
        if len(self._cache) > self._settings.cache_size:
            self._cache.popitem(last=False)
        return answer

    async def _look_up(self, host: str) -> _Answer:
        import aiodns

        try:
            self._channel = self._channel or aiodns.DNSResolver(self._settings.servers or None)
            async with asyncio.timeout(self._timeout):
                result = await self._channel.getaddrinfo(host, type=socket.SOCK_STREAM)
        except TimeoutError:
            return f"no answer within {self._timeout:g} s"
        except (aiodns.error.DNSError, ValueError) as error:
            return str(error.args[-1])
        found = {node.addr[0].decode() for node in result.nodes}
        return tuple(sorted(found, key=lambda address: (":" in address, address))) or "it has no address"
