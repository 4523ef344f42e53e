"""Cuts off traps, such as calendars and rotating tokens, by limiting the links of pages that bring no new content.

Each host has an allowance of such links, and a larger one for each series such as `/events/#/#`. A link past it is set
aside. When one that was followed brings new content, the allowance starts again and takes those links up.
"""

from collections.abc import Iterator

from hostwise_core import keys
from hostwise_core.catalog import JobView
from hostwise_core.keys import UrlKey
from hostwise_core.scope.traps import FREE_STALE_PAGES, MAX_STALE_PAGES, series_of
from hostwise_core.store import NUMBER, TEXT, Store
from hostwise_core.urls import host_of
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.lineage import Route

_SHARES = (2 / 3, 5 / 6, 1)
_SERIES_FACTOR = 3  # A calendar runs both ways, and often has links to other years.


def is_suspect(route: Route) -> bool:
    return (route.stale or 0) > FREE_STALE_PAGES and not route.redirects


class StaleRuns:
    def __init__(self, store: Store) -> None:
        # These counts are not in `crawldb`. A rebuilt store loses them, which only renews each allowance once.
        self._spent = store.table("stale_spent", NUMBER)
        self._waiting = store.table("stale_waiting", TEXT)

    def admit(self, record: UrlRecord, view: JobView) -> bool:
        """Whether a link may be fetched. If so it is counted against its allowance."""
        route = record.routes[0]
        limit = view.rules(route.seed).settings.max_stale_pages
        if not is_suspect(route) or not (limit := MAX_STALE_PAGES if limit is None else limit):
            return True
        series = _series(record)
        spent = self._spent.get(allowance := _allowance(record, series)) or 0
        stale = route.stale or 0
        # Nearer links may use only a part of the allowance, so that some is left for the pages that they lead to.
        most = limit * _SERIES_FACTOR if series else limit * _SHARES[min(stale // 2, len(_SHARES)) - 1]
        if spent >= most or (series and stale >= limit):
            return False
        self._spent.put(allowance, spent + 1)
        return True

    def renew(self, record: UrlRecord) -> Iterator[Iterator[UrlKey]]:
        """For a link that brought new content. Yields the URLs that wait for each renewed allowance, nearest first."""
        parent = record.routes[0].parent or record.url
        for series in {_series(record), series_of(parent, parent)}:
            self._spent.delete(allowance := _allowance(record, series))
            yield (UrlKey(key) for _, key in self._waiting.scan(allowance))

    def index(self, key: UrlKey, record: UrlRecord) -> None:
        self._waiting.put(_position(record), key)

    def unindex(self, record: UrlRecord) -> None:
        self._waiting.delete(_position(record))

    def forget(self, job: str) -> None:
        for key in [key for key, _ in self._spent.scan(keys.prefix(job))]:
            self._spent.delete(key)


def _series(record: UrlRecord) -> str:
    """The link's series, if any. Copies of a page do not form one, even if their URLs have a counter."""
    route = record.routes[0]
    return "" if route.from_copy else series_of(record.url, route.parent)


def _allowance(record: UrlRecord, series: str) -> str:
    return keys.prefix(record.job, record.profile, host_of(record.url), series)


def _position(record: UrlRecord) -> str:
    route = record.routes[0]
    return _allowance(record, _series(record)) + keys.prefix(f"{route.stale or 0:06}", record.url)
