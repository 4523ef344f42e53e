"""Deletions in a job that recrawls. It has no end at which to count a site's losses, so it counts them as they come."""

import logging
import math
import shlex
from dataclasses import dataclass
from itertools import islice

from hostwise_core.caches import BoundedCache
from hostwise_core.catalog import Catalog, JobView
from hostwise_core.keys import UrlKey
from hostwise_core.urls import origin_of
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.reasons import Status
from hostwise_status.records import Records
from hostwise_status.refresh import FEWEST_HELD, Refresher
from hostwise_status.site_losses import is_held, site_of

log = logging.getLogger(__name__)

_WAIT = 5  # seconds in which to see whether more of the site is gone
_DAY = 86_400
_CACHE_BYTES = 20_000_000


@dataclass(slots=True)
class _Site:
    """One site's checks and losses. They are only in memory, so a restart delays the deletions."""

    first_loss: float | None = None
    last_loss: float = -math.inf
    last_return: float = -math.inf
    present: int = 0
    """Documents that have been checked since the first loss, and are still there."""
    deleted: int = 0
    """Since the site last went a day without a loss."""
    warned: bool = False


def recrawls(record: UrlRecord, view: JobView) -> bool:
    return any(view.rules(route.seed).settings.recrawl for route in record.routes)


class RecrawlDeletions:
    def __init__(self, records: Records, refresher: Refresher, catalog: Catalog) -> None:
        self._records, self._refresher, self._catalog = records, refresher, catalog
        self._sites: BoundedCache[str, _Site] = BoundedCache(_CACHE_BYTES)
        self._due: dict[str, float] = {}  # earliest first
        self._started = False

    def note(self, old: UrlRecord, new: UrlRecord, now: float) -> None:
        """After an attempt. A page that fails says nothing about whether the site is still there."""
        name = site_of(new)
        if is_held(new):
            self._note_loss(name, now, is_new=not is_held(old))
        elif new.has_document and (site := self._sites.get(name)) and site.first_loss is not None:
            if is_held(old):
                site.last_return = now
            elif new.status == Status.FETCHED and (old.fetched_at or now) <= site.first_loss:
                site.present += 1
                self._due.setdefault(name, now + _WAIT)

    def _note_loss(self, name: str, now: float, *, is_new: bool) -> None:
        if (site := self._sites.get(name)) is None or (site.first_loss is None and now - site.last_loss > _DAY):
            self._sites.put(name, site := _Site(), len(name) + 200)
        if site.first_loss is None:
            site.first_loss = now
        if is_new:
            site.last_loss = now
        self._due.setdefault(name, now + _WAIT)

    def step(self, now: float) -> None:
        if not self._started:
            self._started = True
            for key in self._records.losses.held():
                if record := self._records.urls.get(key):
                    self._note_loss(site_of(record), now, is_new=True)
        while self._due and self._due[name := next(iter(self._due))] <= now:
            del self._due[name]
            if site := self._sites.get(name):
                self._review(name, site, now)

    def _warn(self, site: _Site, held: UrlKey) -> None:
        """Logs that deletions are held. A job that recrawls never ends, so no summary would say it."""
        view = self._catalog.jobs.get(held.job)
        if view and view.job.state != "FINISHED" and not view.job.refreshing:
            site.warned = True
            log.warning(
                "Many pages of %s seem gone, so their deletions are held back. If they really are gone, run "
                "`hostwise jobs refresh %s --confirm-deletions`, with --out DIR for a folder.",
                origin_of(held.url),
                shlex.quote(held.job),
            )

    def _review(self, name: str, site: _Site, now: float) -> None:
        """Deletes if no more is gone than is left, or if only a few pages are gone and no more follow."""
        few = FEWEST_HELD - 1 - site.deleted
        held = list(islice(self._records.losses.held(name), max(site.present, few) + 1))
        if len(held) > max(site.present, few):
            if not site.warned and len(held) + site.deleted >= FEWEST_HELD:
                self._warn(site, held[0])
            return
        if len(held) > site.present and now - site.last_loss < _WAIT:
            self._due[name] = now + _WAIT
            return
        site.first_loss, site.present, site.warned = None, 0, False
        for key in held:
            record = self._records.urls.get(key)
            view = self._catalog.view(record.job, record.routes[0]) if record else None
            if not (record and view and recrawls(record, view)) or view.job.refreshing or view.job.stopped:
                continue
            # Once pages are coming back, one that has not been checked since may be back too.
            if (record.fetched_at or 0) >= site.last_return and not self._catalog.finished(record.job):
                self._refresher.carry_out(key, record, view, now)
                site.deleted += 1
