"""Walks a job's records a little at a time: to apply an update or a retry to them, or to delete them."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from hostwise_config.settings.parsing import Traps
from hostwise_core import keys
from hostwise_core.catalog import Catalog, JobView
from hostwise_core.keys import TallyKey, UrlKey
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.reasons import PASSING, TRAP_LIMITS, Status, cut_links, given_up
from hostwise_status.current import CurrentDocuments
from hostwise_status.discovery import Discovery
from hostwise_status.lifecycle import requeued
from hostwise_status.page_limits import PageLimits
from hostwise_status.records import Records
from hostwise_status.refresh import Refresher

_STEP = 2000


class Sweeper:
    def __init__(
        self,
        records: Records,
        discovery: Discovery,
        limits: PageLimits,
        refresher: Refresher,
        current: CurrentDocuments,
        catalog: Catalog,
        traps: Traps,
    ) -> None:
        self._refresher, self._current, self._traps = refresher, current, traps
        self._records, self._discovery, self._limits, self._catalog = records, discovery, limits, catalog
        self._wanted = dict.fromkeys(catalog.jobs)
        self._cursors: dict[str, tuple[int, str]] = {}

    def notice(self, job: str) -> None:
        self._wanted[job] = None

    def step(self, now: float) -> bool:
        """Returns whether there is more to do."""
        for job in list(self._wanted):
            view = self._catalog.jobs.get(job)
            if self._delete(job) if view is None or view.job.state == "DELETING" else self._update(view, now):
                del self._wanted[job]
                self._cursors.pop(job, None)
                self._limits.counted.pop(job, None)
                self._refresher.forget(job)
        return bool(self._wanted)

    def _cursor(self, job: str, version: int) -> str:
        swept_for, cursor = self._cursors.get(job, (version, ""))
        return cursor if swept_for == version else ""

    def _update(self, view: JobView, now: float) -> bool:
        job, version, tallies = view.job.id, view.job.version, self._records.tallies
        tally = tallies.peek(job)
        if tally is None or tally.swept >= version:
            return True
        if not self._refresher.step(view, now):
            return False
        limited = view.limits_pages
        if limited and self._limits.counted.get(job) != version:
            if not self._walk(view, partial(self._count, view)):
                return False
            self._limits.counted[job] = version
        retry = (view.job.retried or 0) > tally.swept and given_up(tally.counts) + cut_links(tally.counts) > 0
        needed = retry or limited or any(name.startswith("parked/") for name in tally.counts)
        if needed and not self._walk(view, partial(self._apply_rules, view, retry, now)):
            return False
        tallies.edit(job).swept = version
        return True

    def _walk(self, view: JobView, visit: Callable[[UrlKey, UrlRecord], None]) -> bool:
        """Visits the next of the job's records, and returns whether those were the last."""
        job, version = view.job.id, view.job.version
        batch = list(islice(self._records.of_job(job, self._cursor(job, version)), _STEP))
        for key, record in batch:
            visit(key, record)
        done = len(batch) < _STEP
        self._cursors[job] = version, "" if done else keys.after(batch[-1][0])
        return done

    def _count(self, view: JobView, key: UrlKey, record: UrlRecord) -> None:
        if not record.routes[0].tracked and (new := self._limits.count_reply(record, view)) is not record:
            self._records.write(key, new)
            self._records.tallies.count_untracked_page(new)

    def _apply_rules(self, view: JobView, retry: bool, now: float, key: UrlKey, record: UrlRecord) -> None:
        was_given_up = record.status == Status.ERROR and record.reason in PASSING and not record.pending
        if retry and record.cuts and self._lift_cuts(view, now, key, record):
            return
        if record.parked or (retry and was_given_up):
            self._discovery.requeue_if_allowed(key, record, view, now)
        elif (new := self._limits.take_back_surplus(record, view)) is not record:
            self._records.write(key, new)

    def _lift_cuts(self, view: JobView, now: float, key: UrlKey, record: UrlRecord) -> bool:
        """Fetches a page again if a limit that cut its links has been raised. What is still cut is counted anew."""
        cuts = record.cuts or {}
        raised = any(getattr(self._traps, TRAP_LIMITS[reason]) > cut.limit for reason, cut in cuts.items())
        if not raised or record.parked or not view.live_routes(record.url, record.routes, counted=True)[0]:
            return False
        new = requeued(record, now)
        new.cuts = new.validators = None  # a 304 would have no links
        self._records.replace(key, record, new, {f"links/{reason}": -cut.links for reason, cut in cuts.items()})
        return True

    def _delete(self, job: str) -> bool:
        records = self._records
        urls = list(islice(records.of_job(job, self._cursor(job, -1)), _STEP))
        for key, record in urls:
            records.delete_url(key, record)
        if len(urls) == _STEP:
            self._cursors[job] = -1, urls[-1][0]
            return False
        if self._current.forget_some(job):
            return False
        records.delete_rejections(job)
        records.stale_runs.forget(job)
        # The job's own tally sorts first and goes last: control takes its absence to mean that all is gone.
        tallies = [TallyKey(key) for key, _ in islice(records.tallies.table.scan(keys.prefix(job)), _STEP)]
        for tally in tallies[1:] or tallies:
            records.tallies.delete(tally)
        return len(tallies) <= 1
