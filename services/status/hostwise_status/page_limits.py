"""`max_pages`. A seed has that many slots. A page needs one to be fetched, and keeps it once it has had a reply.

An untracked seed has no count of its pages. When an update gives it the limit, a sweep gives a slot to each page that
it has had, and only then can its other pages get one. `UrlRecord.admitted` keeps a page from being counted twice.
"""

from collections.abc import Sequence

from hostwise_core.catalog import JobView
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason
from hostwise_status.lifecycle import set_aside
from hostwise_status.tallies import Tallies


class PageLimits:
    def __init__(self, tallies: Tallies) -> None:
        self._tallies = tallies
        self.counted: dict[str, int] = {}
        """For each job in mid-sweep, the version for which its pages have been counted."""

    def admit(self, record: UrlRecord, route: Route, view: JobView) -> UrlRecord:
        """The waiting record with one of its seed's slots, or set aside if none is free."""
        limit = view.page_limit(route)
        if limit is None or record.admitted or record.http_status is not None:
            return record
        tally = self._tallies.edit(record.job, route.seed)
        if max(tally.admitted, tally.pages) >= limit or not (route.tracked or self._all_counted(view)):
            return set_aside(record, Reason.PAGE_LIMIT.value)
        return self._with_slot(record, route)

    def admit_by_any(self, record: UrlRecord, routes: Sequence[Route], view: JobView) -> UrlRecord:
        """As `admit`. The route that has room goes first, since a freed slot returns to the first route's seed."""
        for route in routes:
            if (new := self.admit(record, route, view)).pending:
                break
        if new.admitted != record.admitted and route is not record.routes[0]:
            new.routes = (route, *(other for other in record.routes if other is not route))
        return new

    def count_reply(self, record: UrlRecord, view: JobView) -> UrlRecord:
        """Gives a slot, free or not, to a page that was requested before its seed had the limit."""
        if record.admitted or record.http_status is None or not view.limited_since(record.routes[0]):
            return record
        return self._with_slot(record, record.routes[0])

    def take_back_surplus(self, record: UrlRecord, view: JobView) -> UrlRecord:
        """Frees a waiting page's slot if the limit has been lowered. Control sees to that for tracked seeds."""
        route = record.routes[0]
        if route.tracked or not record.admitted or record.http_status is not None:
            return record
        limit, tally = view.page_limit(route), self._tallies.peek(record.job, route.seed)
        if limit is None or tally is None or tally.admitted <= limit:
            return record
        self._tallies.edit(record.job, route.seed).admitted -= 1
        new = record.model_copy()
        new.admitted = False
        return new

    def _with_slot(self, record: UrlRecord, route: Route) -> UrlRecord:
        tally = self._tallies.edit(record.job, route.seed)
        tally.admitted = max(tally.admitted, tally.pages) + 1
        new = record.model_copy()
        new.admitted = True
        return new

    def _all_counted(self, view: JobView) -> bool:
        job, tally = view.job, self._tallies.peek(view.job.id)
        return tally is None or tally.swept >= job.version or self.counted.get(job.id) == job.version
