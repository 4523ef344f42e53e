"""Walks a job's records a little at a time: to apply an update to them, or to delete them."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from hostwise_core.catalog import Catalog, JobView
from hostwise_schemas.crawldb import UrlRecord
from hostwise_status.discovery import Discovery
from hostwise_status.places import Places
from hostwise_status.records import Records

_STEP = 2000


class Sweeper:
    def __init__(self, records: Records, discovery: Discovery, places: Places, catalog: Catalog) -> None:
        self._records, self._discovery, self._places, self._catalog = records, discovery, places, catalog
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
                self._places.counted.pop(job, None)
        return bool(self._wanted)

    def _cursor(self, job: str, version: int) -> str:
        swept_for, cursor = self._cursors.get(job, (version, ""))
        return cursor if swept_for == version else ""

    def _update(self, view: JobView, now: float) -> bool:
        job, version, tallies = view.job.id, view.job.version, self._records.tallies
        tally = tallies.peek(job)
        if tally is None or tally.swept >= version:
            return True
        limited = view.limits_pages
        if limited and self._places.counted.get(job) != version:
            if not self._walk(view, partial(self._count, view)):
                return False
            self._places.counted[job] = version
        needed = limited or any(name.startswith("parked/") for name in tally.counts)
        if needed and not self._walk(view, partial(self._judge, view, now)):
            return False
        tallies.edit(job).swept = version
        return True

    def _walk(self, view: JobView, visit: Callable[[str, UrlRecord], None]) -> bool:
        """Visits the next of the job's records, and returns whether those were the last."""
        job, version = view.job.id, view.job.version
        batch = list(islice(self._records.urls.scan(f"{job}\t", self._cursor(job, version)), _STEP))
        for key, record in batch:
            visit(key, record)
        done = len(batch) < _STEP
        self._cursors[job] = version, "" if done else batch[-1][0] + "\0"
        return done

    def _count(self, view: JobView, key: str, record: UrlRecord) -> None:
        if not record.routes[0].tracked and (new := self._places.with_reply_counted(record, view)) is not record:
            self._records.write(key, new)

    def _judge(self, view: JobView, now: float, key: str, record: UrlRecord) -> None:
        if record.parked:
            self._discovery.revive(key, record, view, now)
        elif (new := self._places.without_surplus(record, view)) is not record:
            self._records.write(key, new)

    def _delete(self, job: str) -> bool:
        records, prefix = self._records, f"{job}\t"
        urls = list(islice(records.urls.scan(prefix, self._cursor(job, -1)), _STEP))
        for key, record in urls:
            records.delete_url(key, record)
        if len(urls) == _STEP:
            self._cursors[job] = -1, urls[-1][0]
            return False
        for key, _ in list(records.rejections.scan(prefix)):
            records.delete_rejection(key)
        # The job's own tally sorts first and goes last: control takes its absence to mean that all is gone.
        tallies = [key for key, _ in islice(records.tallies.table.scan(prefix), _STEP)]
        for key in tallies[1:] or tallies:
            records.tallies.delete(key)
        return len(tallies) <= 1
