"""Walks a job's records a little at a time: to bring back what an update allows again, or to delete them."""

from itertools import islice

from hostwise.catalog import Catalog, JobView
from hostwise_status.discovery import Discovery
from hostwise_status.records import Records

_STEP = 2000


class Sweeper:
    def __init__(self, records: Records, discovery: Discovery, catalog: Catalog) -> None:
        self._records, self._discovery, self._catalog = records, discovery, catalog
        self._wanted = dict.fromkeys(catalog.jobs)
        self._cursors: dict[str, tuple[int, str]] = {}

    def notice(self, job: str) -> None:
        self._wanted[job] = None

    def step(self, now: float) -> bool:
        """Returns whether there is more to do."""
        for job in list(self._wanted):
            view = self._catalog.jobs.get(job)
            if self._delete(job) if view is None or view.job.state == "DELETING" else self._revive(view, now):
                del self._wanted[job]
                self._cursors.pop(job, None)
        return bool(self._wanted)

    def _cursor(self, job: str, version: int) -> str:
        swept_for, cursor = self._cursors.get(job, (version, ""))
        return cursor if swept_for == version else ""

    def _revive(self, view: JobView, now: float) -> bool:
        job, version, records = view.job.id, view.job.version, self._records
        tally = records.tallies.peek(job)
        if tally is None or tally.swept >= version:
            return True
        if any(name.startswith("parked/") for name in tally.counts):
            batch = list(islice(records.urls.scan(f"{job}\t", self._cursor(job, version)), _STEP))
            for key, record in batch:
                if record.parked:
                    self._discovery.revive(key, record, view, now)
            if len(batch) == _STEP:
                self._cursors[job] = version, batch[-1][0] + "\0"
                return False
        records.tallies.edit(job).swept = version
        return True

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
