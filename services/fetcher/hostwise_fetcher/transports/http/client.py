"""The one HTTP client of a fetcher: the connections, cookie jars and unsealed secrets that its sessions share.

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
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.connection import Connection, Pool
from hostwise_fetcher.transports.http.cookies import Jar, JarMemory
from hostwise_fetcher.transports.http.dialer import Dialer, ProxyDownError
from hostwise_fetcher.transports.http.dns import Resolver
from hostwise_fetcher.transports.http.guard import Guard
from hostwise_fetcher.transports.http.identity import Identity
from hostwise_fetcher.transports.http.proxies import Proxy, Rotation
from hostwise_fetcher.transports.http.versions import Versions
from hostwise_fetcher.transports.http.wire import Origin, split_url
from hostwise_fetcher.transports.spool import Spool
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import SeedSettings

_JARS_BYTES, _EMPTY_JAR_SIZE = 16_000_000, 550
_IDENTITIES_BYTES = 32_000_000
_PROXIES_PER_REQUEST = 3


class WebClient:
    """Large bodies go to files in `spool`. `unseal` gives the plain text of a job's secret."""

    def __init__(self, settings: Settings, spool: Path, unseal: Callable[[str], str]) -> None:
        self.settings = settings.http
        self.spool = Spool(spool)
        self.versions = Versions(settings.http.version)
        self.downloads: dict[Body, str] = {}
        """The bodies that are arriving, each with its job."""
        self._resolver = Resolver(settings.dns, settings.http.timeout)
        self._guard = Guard(settings.http.allow_networks)
        for name in settings.http.allow_hosts:
            self._guard.allow_seed(name.lower())
        self.rotation = Rotation(settings.proxy)
        self.pool = Pool(settings.http.pool_size)
        self._dialer = Dialer(settings.http, self._resolver, self._guard)
        self._unseal = unseal
        self._jar_memory = JarMemory()
        self._jars: BoundedCache[tuple[str, str], Jar] = BoundedCache(_JARS_BYTES, on_evict=lambda _, jar: jar.clear())
        # Keyed by `id(settings)`. An identity keeps its settings alive, so the id cannot be reused.
        self._identities: BoundedCache[int, Identity] = BoundedCache(_IDENTITIES_BYTES)
        try:
            Identity(settings.http, SeedSettings(), unseal)
        except FetchError as error:
            raise InputError(f"http settings: {error.message}") from None

    def jar(self, key: tuple[str, str]) -> Jar:
        """The cookies of a job and profile."""
        if (jar := self._jars.get(key)) is None:
            jar = Jar(self.settings.max_cookies, self._jar_memory)
            self._jars.put(key, jar, _EMPTY_JAR_SIZE)
        return jar

    def identity(self, seed: SeedSettings) -> Identity:
        if identity := self._identities.get(id(seed)):
            return identity
        try:
            identity = Identity(self.settings, seed, self._unseal)
        except HostwiseError as error:
            raise FetchError(Reason.INTERNAL_ERROR, f"the job's settings cannot be used: {error}", final=True) from None
        self._identities.put(id(seed), identity, identity.size)
        return identity

    async def connect(self, origin: Origin, own_proxy: Proxy | None, http2: bool) -> tuple[Connection, Proxy | None]:
        """Nothing has been sent yet, so if a listed proxy is down the next one is tried."""
        tries = 0 if own_proxy else min(len(self.rotation), _PROXIES_PER_REQUEST)
        while True:
            proxy = self.rotation.choose() if tries else own_proxy
            if connection := self.pool.take((origin, proxy, http2)):
                return connection, proxy
            try:
                by_name = proxy is not None and self.rotation.is_warcprox(proxy)
                return await self._dialer.open(origin, proxy, by_name=by_name, http2=http2), proxy
            except ProxyDownError:
                assert proxy
                self.rotation.mark_down(proxy)
                tries -= 1
                if tries <= 0:
                    raise

    async def resolve(self, host: str) -> str:
        """The address that is tried first."""
        return (await self._resolver.addresses(host.strip("[]").rstrip(".").lower()))[0]

    def arriving(self) -> dict[str, int]:
        """By job, the bytes so far of the bodies that are being downloaded."""
        sizes: Counter[str] = Counter()
        for body, job in self.downloads.items():
            sizes[job] += body.size
        return dict(+sizes)

    def limit_idle_connections(self, most: int) -> None:
        self.pool.resize(min(self.settings.pool_size, most))

    def allow_seed(self, url: str) -> None:
        """Lets requests go to the addresses of this URL's host, public or not."""
        with suppress(FetchError):
            host = split_url(url)[0].host
            self._guard.allow_seed(self._resolver.known(host)[0] if ":" in host else host)

    def forget(self, job: str) -> None:
        """Drops the job's cookies, and every unsealed secret."""
        for key in [key for key in self._jars if key[0] == job]:
            if jar := self._jars.get(key):
                jar.clear()
            self._jars.discard(key)
        self._identities.clear()

    async def close(self) -> None:
        self.pool.resize(0)  # those that are in use are closed when they come back
        await self._resolver.close()
