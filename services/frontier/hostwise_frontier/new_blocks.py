"""Finds the waiting URLs that a new exclusion or block rule matches, so that they are set aside at once.

Otherwise each would seem to wait until its turn came, which on a slow host or in a paused job takes long.
"""

from collections.abc import Iterator
from itertools import islice

from hostwise_core import keys
from hostwise_core.catalog import Catalog
from hostwise_core.keys import UrlKey
from hostwise_core.store import Table
from hostwise_schemas.fetching import FetchRequest
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import Rule

_STEP = 1000


class NewBlocks:
    def __init__(self, catalog: Catalog, requests: Table[FetchRequest]) -> None:
        self._catalog, self._requests = catalog, requests
        self._rules: dict[str, tuple[Rule, ...]] = {}
        self._cursors: dict[str, str] = {}
        for job in catalog.jobs:
            self.notice(job)

    def __bool__(self) -> bool:
        return bool(self._cursors)

    def notice(self, job: str) -> None:
        view, known = self._catalog.jobs.get(job), self._rules.pop(job, None)
        if view is None:
            return
        self._rules[job] = rules = view.job.exclusions + view.job.settings.scope.blocks
        if view.job.exclusions if known is None else rules and rules != known:
            self._cursors[job] = ""

    def next_matches(self) -> Iterator[tuple[UrlKey, FetchRequest, str]]:
        """Looks at some more of one job's URLs."""
        job, cursor = next(iter(self._cursors.items()))
        batch = list(islice(self._requests.scan(keys.prefix(job), cursor), _STEP))
        del self._cursors[job]
        if len(batch) == _STEP:
            self._cursors[job] = keys.after(batch[-1][0])
        for key, request in batch:
            view = self._catalog.view(job, request.routes[0])
            obstacle = view and view.live_routes(request.url, request.routes, request.counted)[1]
            if obstacle and obstacle in (Reason.EXCLUDED, Reason.SCOPE_BLOCK):
                yield UrlKey(key), request, obstacle
