"""Status's part in a refresh. Control moves the job from phase to phase, and each phase is a walk over its records."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice

from hostwise_core import keys, reserved_metadata
from hostwise_core.catalog import LEFT_THE_SCOPE, JobView
from hostwise_core.keys import UrlKey
from hostwise_core.urls import origin_of
from hostwise_schemas.base import Metadata
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import Job
from hostwise_schemas.reasons import Status
from hostwise_status.documents import REPLACED, Documents
from hostwise_status.lifecycle import requeued, set_aside
from hostwise_status.page_limits import PageLimits
from hostwise_status.records import Records
from hostwise_status.site_losses import is_held

FEWEST_HELD = 5
_STEP = 2000


@dataclass
class _Share:
    documents: int = 0
    gone: int = 0

    def add(self, record: UrlRecord) -> None:
        self.documents, self.gone = self.documents + 1, self.gone + bool(record.gone)

    @property
    def mostly_gone(self) -> bool:
        return self.gone >= FEWEST_HELD and 2 * self.gone > self.documents


@dataclass
class _Walk:
    """The position in a job's records. After a crash the walk starts again, and skips what it has done."""

    version: int
    number: int
    cursor: str = ""
    done: bool = False
    counted: bool = False
    site: str = ""
    known: _Share = field(default_factory=_Share)
    were_held: _Share = field(default_factory=_Share)
    """Deletions held from before. They are counted apart, since pages that are new say nothing about them."""
    held_sites: set[str] = field(default_factory=set)

    def count(self, _: UrlKey, record: UrlRecord) -> None:
        """A site's records are next to each other. New pages, and those that a limit left unchecked, do not count."""
        if (site := origin_of(record.url)) != self.site:
            self.end_site()
            self.site, self.known, self.were_held = site, _Share(), _Share()
        checked = record.refresh == self.number and not record.parked
        if record.has_document and (record.gone or (checked and record.change != "new")):
            self.known.add(record)
            if record.was_held:
                self.were_held.add(record)

    def end_site(self) -> None:
        if self.known.mostly_gone or self.were_held.mostly_gone:
            self.held_sites.add(self.site)


class Refresher:
    def __init__(self, records: Records, limits: PageLimits, documents: Documents) -> None:
        self._records, self._limits, self.documents = records, limits, documents
        self._walks: dict[str, _Walk] = {}

    def step(self, view: JobView, now: float) -> bool:
        """Does a part of the job's phase, and returns whether all of it is done."""
        job = view.job
        if not (job.refresh and job.refreshing) or job.stopped:
            return True
        if (walk := self._walks.get(job.id)) is None or walk.version != job.version:
            walk = self._walks[job.id] = _Walk(job.version, job.refresh.number, counted=job.refresh.confirmed)
        if walk.done:
            return True
        if job.refresh.phase != "deletions":
            walk.done = self._visit_next(job, walk, lambda key, record: self._queue_if_due(key, record, view, now))
        elif walk.counted:
            walk.done = self._visit_next(job, walk, lambda key, record: self._end_if_gone(key, record, view, walk, now))
        elif self._visit_next(job, walk, walk.count):
            walk.end_site()
            walk.counted = True
        return walk.done

    def forget(self, job: str) -> None:
        self._walks.pop(job, None)

    def _visit_next(self, job: Job, walk: _Walk, visit: Callable[[UrlKey, UrlRecord], None]) -> bool:
        batch = list(islice(self._records.of_job(job.id, walk.cursor), _STEP))
        for key, record in batch:
            visit(key, record)
        walk.cursor = keys.after(batch[-1][0]) if len(batch) == _STEP else ""
        return not walk.cursor

    def _queue_if_due(self, key: UrlKey, record: UrlRecord, view: JobView, now: float) -> None:
        refresh = view.job.refresh
        assert refresh
        if record.refresh == refresh.number or (refresh.phase == "listings" and not _is_listing(record)):
            return
        if (new := self.checked_again(record, view, now)) is not record:
            self._records.replace(key, record, new)

    def checked_again(self, record: UrlRecord, view: JobView, now: float) -> UrlRecord:
        """The record queued for the job's refresh, or set aside if it has left the scope."""
        refresh = view.job.refresh
        assert refresh
        live, obstacle = view.live_routes(record.url, record.routes, record.http_status is not None)
        if live and not (record.pending or record.parked):
            new = self._limits.admit_by_any(requeued(record, now), live, view)
        elif obstacle in LEFT_THE_SCOPE and record.has_document and not record.pending:
            new = set_aside(record, obstacle)
            new.gone, new.refresh = obstacle, refresh.number
            self.documents.delete(new, view.job)
            return new
        elif record.attempts:
            new = record.model_copy()
        else:
            return record
        new.change, new.refresh = None, refresh.number
        if new.pending and not record.pending:
            self.documents.ask_for_changes(new)
        return new

    def _end_if_gone(self, key: UrlKey, record: UrlRecord, view: JobView, walk: _Walk, now: float) -> None:
        stays_held = is_held(record) and origin_of(record.url) in walk.held_sites
        if is_held(record) and record.refresh == walk.number and not stays_held:
            self.carry_out(key, record, view, now)
        elif stays_held != bool(record.was_held):
            self._records.replace(key, record, record.model_copy(update={"was_held": stays_held or None}))

    def carry_out(self, key: UrlKey, record: UrlRecord, view: JobView, now: float) -> None:
        """Makes a held deletion. A page that was replaced is fetched again, since its new document was not kept."""
        new = record.model_copy(update={"was_held": None})
        if record.gone == REPLACED:
            new.gone = new.content = new.earlier_content = None
            if not (new.pending or new.parked) and (live := view.live_routes(new.url, new.routes, counted=True)[0]):
                new = self._limits.admit_by_any(requeued(new, now), live, view)
        else:
            self.documents.delete(new, view.job)
        self._records.replace(key, record, new)

    def with_last_modified(self, record: UrlRecord, listed: Metadata, view: JobView, now: float) -> UrlRecord:
        """Notes a known URL's date in a sitemap. If the date shows a change, a refresh queues the page at once."""
        date, known = reserved_metadata.last_modified(listed), reserved_metadata.last_modified(record.metadata)
        if date is None or date == known:
            return record
        new = record.model_copy()
        new.metadata = (record.metadata or {}) | reserved_metadata.sitemap_entry(date)
        refresh, changed = view.job.refresh, known is not None or _is_after(date, record.fetched_at or 0)
        if changed and refresh and refresh.phase == "listings" and record.refresh != refresh.number:
            return self.checked_again(new, view, now)
        return new


def end_check(record: UrlRecord, job: Job) -> None:
    """After an answer. A refresh asks for no URL that has been answered since it began."""
    record.refresh = job.refresh.number if job.refresh else None
    if record.status != Status.FETCH_ERROR:
        record.recheck = None


def _is_listing(record: UrlRecord) -> bool:
    return bool(record.is_sitemap) or reserved_metadata.is_feed(record.metadata) or record.routes[0].role == "sitemap"


def _is_after(date: str, moment: float) -> bool:
    """Compares days, since a sitemap's date may have no time or zone."""
    return date[:10] >= f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}"
