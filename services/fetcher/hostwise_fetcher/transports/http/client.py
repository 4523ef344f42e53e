"""The one HTTP client of a fetcher.

It has its own connections and pool. aiohttp's session reads 20 of the 53 replies in test_replies.py that browsers can,
re-quotes URLs, resends after a disconnect without the host's delay, and does not keep the head as it was sent.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hostwise_config.settings import Settings
from hostwise_core.caches import BoundedCache
from hostwise_core.errors import HostwiseError, InputError
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.cookies import Jar, JarMemory
from hostwise_fetcher.transports.http.identity import Identity
from hostwise_fetcher.transports.http.network import Network
from hostwise_fetcher.transports.http.session import Session
from hostwise_fetcher.transports.http.wire import split_url
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import SeedSettings

_JARS_BYTES, _EMPTY_JAR_SIZE = 16_000_000, 550
_IDENTITIES_BYTES = 32_000_000


class WebClient:
    """Large bodies go to files in `spool`. `unseal` gives the plain text of a job's secret."""

    def __init__(self, settings: Settings, spool: Path, unseal: Callable[[str], str]) -> None:
        self._network = Network(settings, spool)
        self._unseal = unseal
        self._jar_memory = JarMemory()
        self._jars: BoundedCache[tuple[str, str], Jar] = BoundedCache(_JARS_BYTES, on_evict=lambda _, jar: jar.clear())
        # Keyed by `id(settings)`. An identity keeps its settings alive, so the id cannot be reused.
        self._identities: BoundedCache[int, Identity] = BoundedCache(_IDENTITIES_BYTES)
        try:
            Identity(settings.http, SeedSettings(), unseal)
        except FetchError as error:
            raise InputError(f"http settings: {error.message}") from None

    def session(self, job: str, profile: str, seed_url: str, seed: SeedSettings) -> Session:
        key = job, profile
        if (jar := self._jars.get(key)) is None:
            jar = Jar(self._network.settings.max_cookies, self._jar_memory)
            self._jars.put(key, jar, _EMPTY_JAR_SIZE)
        return Session(self._network, self._identify, jar, key, seed_url, seed)

    async def resolve(self, host: str) -> str:
        """The address that is tried first."""
        return (await self._network.resolver.addresses(host.strip("[]").rstrip(".").lower()))[0]

    @property
    def uses_proxies(self) -> bool:
        return bool(len(self._network.rotation))

    def arriving(self) -> dict[str, int]:
        """By job, the bytes so far of the bodies that are being downloaded."""
        sizes: Counter[str] = Counter()
        for body, job in self._network.downloads.items():
            sizes[job] += body.size
        return dict(+sizes)

    def limit_idle_connections(self, most: int) -> None:
        self._network.pool.resize(min(self._network.settings.pool_size, most))

    def allow_seed(self, url: str) -> None:
        """Lets requests go to the addresses of this URL's host, public or not."""
        with suppress(FetchError):
            host = split_url(url)[0].host
            self._network.guard.allow_seed(self._network.resolver.known(host)[0] if ":" in host else host)

    def forget(self, job: str) -> None:
        """Drops the job's cookies, and every unsealed secret."""
        for key in [key for key in self._jars if key[0] == job]:
            if jar := self._jars.get(key):
                jar.clear()
            self._jars.discard(key)
        self._identities.clear()

    async def close(self) -> None:
        self._network.pool.close()
        await self._network.resolver.close()

    def _identify(self, seed: SeedSettings) -> Identity:
        if identity := self._identities.get(id(seed)):
            return identity
        try:
            identity = Identity(self._network.settings, seed, self._unseal)
        except HostwiseError as error:
            raise FetchError(Reason.INTERNAL_ERROR, f"the job's settings cannot be used: {error}", final=True) from None
        self._identities.put(id(seed), identity, identity.size)
        return identity
