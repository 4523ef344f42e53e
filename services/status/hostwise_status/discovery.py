"""What becomes of a link: a new record, a better route to a known one, or nothing."""

from hostwise_core.catalog import JobView
from hostwise_core.keys import UrlKey
from hostwise_core.metadata import bounded
from hostwise_core.scope.traps import FREE_STALE_PAGES
from hostwise_schemas.base import Metadata
from hostwise_schemas.crawldb import Links, UrlRecord
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason
from hostwise_status.lifecycle import requeued, set_aside
from hostwise_status.page_limits import PageLimits
from hostwise_status.records import Records
from hostwise_status.refresh import Refresher
from hostwise_status.routes import MAX_ROUTES, covers, is_nearer
from hostwise_status.stale_runs import is_suspect

MAX_BUMPS = 3
_OBSTACLES_TO_ONE_URL = (Reason.OUT_OF_SCOPE, Reason.SCOPE_BLOCK, Reason.EXCLUDED, Reason.MAX_HOPS, Reason.SOFT_LIMIT)


class Discovery:
    def __init__(self, records: Records, limits: PageLimits, refresher: Refresher, max_metadata: int) -> None:
        self._records, self._tallies, self._limits = records, records.tallies, limits
        self._refresher, self._max_metadata = refresher, max_metadata

    def take(self, links: Links, view: JobView, now: float) -> int:
        """Returns how many of the URLs were new."""
        job, profile, route, records = links.job, links.profile, links.route, self._records
        routes, own = (route,), links.own_metadata
        limited = view.page_limit(route) is not None
        unlimited: UrlRecord | None = None
        new = unlimited_count = 0
        for url in links.urls:
            key = UrlKey.of(job, url, profile)
            metadata = (links.metadata or {}) | own[url] if own and url in own else links.metadata
            if (known := records.urls.get(key)) is not None:
                self._rediscover(key, known, links, metadata, view, now)
                continue
            new += 1
            record = UrlRecord(job=job, profile=profile, url=url, routes=routes, next_fetch=now, metadata=metadata)
            if route.stale and not records.stale_runs.admit(record, view):
                record = set_aside(record, Reason.NO_NEW_CONTENT.value)
                self._tallies.enter(record)
            elif limited:
                record = self._limits.admit(record, route, view)
                self._tallies.enter(record)
            else:
                unlimited, unlimited_count = record, unlimited_count + 1
            records.write(key, record)
        if unlimited:  # they are alike, so they are counted together
            self._tallies.enter(unlimited, unlimited_count)
        if links.seeds:
            given = len(links.urls) + (links.repeats or 0)
            self._tallies.count(job, route, "seeds", given)
            self._tallies.count(job, route, "repeated_seeds", given - new)
        return new

    def requeue_if_allowed(self, key: UrlKey, record: UrlRecord, view: JobView, now: float) -> bool:
        """Requeues a record, unless a limit or rule is in its way."""
        live, _ = view.live_routes(record.url, record.routes, record.http_status is not None)
        if live and record.parked == Reason.NO_NEW_CONTENT and not self._records.stale_runs.admit(record, view):
            return False
        if not live or not (admitted := self._limits.admit_by_any(requeued(record, now), live, view)).pending:
            return False
        self._records.replace(key, record, admitted)
        return True

    def resume_stale_runs(self, record: UrlRecord, view: JobView, now: float) -> None:
        """Requeues links that were set aside as stale, because one like them has brought new content."""
        for waiting in self._records.stale_runs.renew(record):
            for key in waiting:
                if (old := self._records.urls.get(key)) is None:
                    continue
                new = requeued(old, now)
                new.routes = (old.routes[0].model_copy(update={"stale": FREE_STALE_PAGES + 1}),)
                if not self._records.stale_runs.admit(new, view):
                    break
                self._records.replace(key, old, self._limits.admit(new, new.routes[0], view))

    def pass_slot_on(self, holder: UrlRecord, view: JobView, now: float) -> None:
        """Gives a page's slot under `max_pages` to the set-aside page that is nearest the seed."""
        job, seed = holder.job, holder.routes[0].seed
        tally = self._tallies.edit(job, seed)
        tally.admitted -= 1
        seed_is_over = holder.parked and holder.parked not in _OBSTACLES_TO_ONE_URL
        if seed_is_over or (holder.routes[0].tracked and f"parked/{Reason.PAGE_LIMIT}" not in tally.counts):
            return
        for key, record in self._records.over_limit(job, seed):
            obstacle = view.live_routes(record.url, record.routes)[1]
            if obstacle is None or obstacle not in _OBSTACLES_TO_ONE_URL:
                self.requeue_if_allowed(key, record, view, now)
                return
            self._records.replace(key, record, set_aside(record, obstacle))

    def _rediscover(
        self, key: UrlKey, old: UrlRecord, links: Links, metadata: Metadata | None, view: JobView, now: float
    ) -> None:
        new = self._with_route(old, links.route, view, now)
        if links.looped and links.route.gated:
            new = _in_next_round(new, old, links.route)
        asked_again = links.seeds and (links.refetch or old.status == "ERROR")
        if asked_again and not new.pending:
            new = requeued(new, now)
            self._refresher.documents.ask_for_changes(new)
        elif links.looped and not new.looped and new.pending:  # its own outcome is still on the way
            new = new.model_copy()
            new.revision, new.looped = new.revision + 1, True
        elif links.looped and not new.looped and new.status == "REDIRECTION":
            new = requeued(new, now)
            new.looped = True
        elif new is old and old.pending and not old.attempts and old.bumps < MAX_BUMPS and not links.seeds:
            bumped = old.model_copy()
            bumped.bumps += 1
            self._records.write(key, bumped)
        if new.revision > old.revision and new.expandable:
            new.validators = None  # a 304 would have no links for the new route
        if links.own_metadata and metadata:
            new = self._refresher.with_last_modified(new, metadata, view, now)
        if links.seeds and metadata:
            kept, was_seed = new.metadata or {}, any(not route.hops and not route.parent for route in old.routes)
            merged = bounded(kept | metadata | (kept if was_seed else {}), self._max_metadata)
            if merged != new.metadata:
                new = new.model_copy()
                new.metadata = merged
        if new is not old:
            self._records.replace(key, old, new)

    def _with_route(self, record: UrlRecord, route: Route, view: JobView, now: float) -> UrlRecord:
        if not (record.expandable or record.parked or record.next_fetch):
            return record
        url, may_redirect = record.url, record.status != "FETCHED"
        live, _ = view.live_routes(url, record.routes)
        if record.parked == Reason.PAGE_LIMIT:
            live = tuple(kept for kept in live if kept.seed == route.seed and route.is_new_page)
        elif record.parked == Reason.NO_NEW_CONTENT:
            if is_suspect(route):
                return record
            live = ()
        listing = not (may_redirect or record.pending) and bool(record.is_sitemap)
        for kept in live:
            if covers(view, kept, route, may_redirect=may_redirect, listing=listing):
                if is_nearer(route, kept) and covers(view, route, kept, may_redirect=may_redirect):
                    nearer = record.model_copy()
                    nearer.routes = tuple(route if each is kept else each for each in record.routes)
                    return nearer
                return record
        if view.obstacle(url, route):
            return record
        others = [kept for kept in live if not covers(view, route, kept, may_redirect=may_redirect)]
        if len(others) >= MAX_ROUTES:
            self._tallies.count(record.job, route, "dropped_routes")
            return record
        better = record.model_copy()
        better.routes = tuple(sorted((*others, route), key=lambda each: each.role != "page"))
        better.revision += 1
        if record.parked:
            return self._limits.admit(requeued(better, now), route, view)
        if record.pending or not record.expandable:
            return better
        return requeued(better, now, Reason.BETTER_ROUTE.value)


def _in_next_round(record: UrlRecord, old: UrlRecord, route: Route) -> UrlRecord:
    """Lets a redirect loop that sets cookies go round again. The parser counts the rounds by the route's `trail`."""
    is_copy = any(len(kept.trail or ()) >= len(route.trail or ()) for kept in old.routes)
    if is_copy or not (record.pending or record.status == "REDIRECTION"):
        return record
    new = record.model_copy()
    new.routes, new.looped = tuple(kept.model_copy() for kept in record.routes), None
    for kept in new.routes:
        kept.trail, kept.gated = route.trail, True
    return new
