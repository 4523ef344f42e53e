"""What becomes of a link: a new record, a better route to a known one, or nothing."""

from hostwise_core.catalog import JobView
from hostwise_core.metadata import bounded
from hostwise_schemas.base import Metadata
from hostwise_schemas.crawldb import Links, UrlRecord, url_key
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason
from hostwise_status.lifecycle import requeued
from hostwise_status.places import Places
from hostwise_status.records import Records
from hostwise_status.routes import MAX_ROUTES, covers, is_sitemap

MAX_BUMPS = 3
_OBSTACLES_TO_ONE_URL = (Reason.OUT_OF_SCOPE, Reason.SCOPE_BLOCK, Reason.MAX_HOPS, Reason.SOFT_LIMIT)


class Discovery:
    def __init__(self, records: Records, places: Places, max_metadata: int) -> None:
        self._records, self._tallies, self._places = records, records.tallies, places
        self._max_metadata = max_metadata

    def take(self, links: Links, view: JobView, now: float) -> int:
        """Returns how many of the URLs were new."""
        job, profile, route, records = links.job, links.profile, links.route, self._records
        routes, own = (route,), links.own_metadata
        limited = view.page_limit(route) is not None
        plain: UrlRecord | None = None
        new = plain_count = 0
        for url in links.urls:
            key = url_key(job, url, profile)
            metadata = (links.metadata or {}) | own[url] if own and url in own else links.metadata
            if (known := records.urls.get(key)) is not None:
                self._rediscover(key, known, links, metadata, view, now)
                continue
            new += 1
            record = UrlRecord(job=job, profile=profile, url=url, routes=routes, next_fetch=now, metadata=metadata)
            if limited:
                record = self._places.admitted(record, route, view)
                self._tallies.enter(record)
            else:
                plain, plain_count = record, plain_count + 1
            records.write(key, record)
        if plain:
            self._tallies.enter(plain, plain_count)
        if links.seeds:
            given = len(links.urls) + (links.repeats or 0)
            self._tallies.count(job, route, "seeds", given)
            self._tallies.count(job, route, "repeated_seeds", given - new)
        return new

    def revive(self, key: str, record: UrlRecord, view: JobView, now: float) -> bool:
        """Brings back a parked record, if nothing is in its way now."""
        live, _ = view.live_routes(record.url, record.routes, record.http_status is not None)
        if not live or not (revived := self._places.admitted_by_any(requeued(record, now), live, view)).pending:
            return False
        self._records.replace(key, record, revived)
        return True

    def pass_place_on(self, holder: UrlRecord, view: JobView, now: float) -> None:
        """Gives a page's place under `max_pages` to the nearest one that was left without."""
        job, seed = holder.job, holder.routes[0].seed
        tally = self._tallies.edit(job, seed)
        tally.admitted -= 1
        seed_is_over = holder.parked and holder.parked not in _OBSTACLES_TO_ONE_URL
        if seed_is_over or (holder.routes[0].tracked and f"parked/{Reason.PAGE_LIMIT}" not in tally.counts):
            return
        for key, record in self._records.without_place(job, seed):
            obstacle = view.live_routes(record.url, record.routes)[1]
            if obstacle not in _OBSTACLES_TO_ONE_URL:
                self.revive(key, record, view, now)
                return
            self._records.replace(key, record, record.model_copy(update={"parked": obstacle}))

    def _rediscover(
        self, key: str, old: UrlRecord, links: Links, metadata: Metadata | None, view: JobView, now: float
    ) -> None:
        new = self._with_route(old, links.route, view, now)
        if links.looped and links.route.gated:
            new = _in_next_round(new, old, links.route)
        asked_again = links.seeds and (links.refetch or old.status == "ERROR")
        if asked_again and not new.pending:
            new = requeued(new, now, has_document=None, looped=None)
        elif links.looped and not new.looped and new.pending:  # its own outcome is still on the way
            new = new.model_copy(update={"revision": new.revision + 1, "looped": True})
        elif links.looped and not new.looped and new.status == "REDIRECTION":
            new = requeued(new, now, looped=True)
        elif new is old and old.pending and not old.attempts and old.bumps < MAX_BUMPS and not links.seeds:
            self._records.write(key, old.model_copy(update={"bumps": old.bumps + 1}))
        if links.seeds and metadata:
            merged = bounded((new.metadata or {}) | metadata, self._max_metadata)
            if merged != new.metadata:
                new = new.model_copy(update={"metadata": merged})
        if new is not old:
            self._records.replace(key, old, new)

    def _with_route(self, record: UrlRecord, route: Route, view: JobView, now: float) -> UrlRecord:
        if not (record.expandable or record.parked or record.next_fetch):
            return record
        url, may_redirect = record.url, record.status != "FETCHED"
        live, _ = view.live_routes(url, record.routes)
        if record.parked == Reason.PAGE_LIMIT:
            live = tuple(kept for kept in live if kept.seed == route.seed and route.is_new_page)
        listing = not (may_redirect or record.pending) and is_sitemap(record.metadata)
        for kept in live:
            if covers(view, kept, route, may_redirect=may_redirect, listing=listing):
                if route.hops < kept.hops and covers(view, route, kept, may_redirect=may_redirect):
                    nearer = tuple(route if each is kept else each for each in record.routes)
                    return record.model_copy(update={"routes": nearer})
                return record
        if view.obstacle(url, route):
            return record
        others = [kept for kept in live if not covers(view, route, kept, may_redirect=may_redirect)]
        if len(others) >= MAX_ROUTES:
            self._tallies.count(record.job, route, "dropped_routes")
            return record
        routes = tuple(sorted((*others, route), key=lambda each: each.role != "page"))
        better = record.model_copy(update={"routes": routes, "revision": record.revision + 1})
        if record.parked:
            return self._places.admitted(requeued(better, now), route, view)
        if record.pending or not record.expandable:
            return better
        return requeued(better, now, Reason.BETTER_ROUTE.value)


def _in_next_round(record: UrlRecord, old: UrlRecord, route: Route) -> UrlRecord:
    """Lets a cookie gate's URL be asked for again. It takes on the trail, by which the parser counts the rounds."""
    is_copy = any(len(kept.trail or ()) >= len(route.trail or ()) for kept in old.routes)
    if is_copy or not (record.pending or record.status == "REDIRECTION"):
        return record
    routes = tuple(kept.model_copy(update={"trail": route.trail, "gated": True}) for kept in record.routes)
    return record.model_copy(update={"routes": routes, "looped": None})
