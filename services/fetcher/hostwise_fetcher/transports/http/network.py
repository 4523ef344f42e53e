"""What all sessions share: the routes to web servers, and the connections on them."""

from pathlib import Path

from hostwise_config.settings import Settings
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.connection import Connection, Pool
from hostwise_fetcher.transports.http.dialer import Dialer, ProxyDownError
from hostwise_fetcher.transports.http.dns import Resolver
from hostwise_fetcher.transports.http.guard import Guard
from hostwise_fetcher.transports.http.proxies import Proxy, Rotation
from hostwise_fetcher.transports.http.versions import Versions
from hostwise_fetcher.transports.http.wire import Origin
from hostwise_fetcher.transports.spool import Spool

_PROXIES_PER_REQUEST = 3


class Network:
    def __init__(self, settings: Settings, spool: Path) -> None:
        self.settings = settings.http
        self.spool = Spool(spool)
        self.versions = Versions(settings.http.version)
        self.downloads: dict[Body, str] = {}
        """The bodies that are arriving, each with its job."""
        self.resolver = Resolver(settings.dns, settings.http.timeout)
        self.guard = Guard(settings.http.allow_networks)
        for name in settings.http.allow_hosts:
            self.guard.allow_seed(name.lower())
        self.rotation = Rotation(settings.proxy)
        self.pool = Pool(settings.http.pool_size)
        self._dialer = Dialer(settings.http, self.resolver, self.guard)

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
