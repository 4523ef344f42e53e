"""The status service, for one partition."""

from collections.abc import Iterable
from functools import cache

from prometheus_client import Counter

from hostwise_config.settings import Settings
from hostwise_core import keys
from hostwise_core.catalog import Catalog
from hostwise_core.keys import IndexKey, UrlKey
from hostwise_core.store import Store
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_schemas.base import Message
from hostwise_schemas.changes import IndexUpdate
from hostwise_schemas.crawldb import Links, Outcome, Rejections
from hostwise_schemas.moving import Imported
from hostwise_schemas.progress import Echo, Marker
from hostwise_status.current import CurrentDocuments
from hostwise_status.discovery import Discovery
from hostwise_status.documents import Documents
from hostwise_status.importing import take_in
from hostwise_status.lifecycle import after_outcome, lost, requeued
from hostwise_status.page_limits import PageLimits
from hostwise_status.records import Records
from hostwise_status.recrawl_deletions import RecrawlDeletions
from hostwise_status.refresh import Refresher, end_check
from hostwise_status.routes import read_by_every_route
from hostwise_status.sweep import Sweeper
from hostwise_status.tallies import Tallies

_OUTCOMES = Counter("hostwise_status_outcomes", "Answers to requests.", ["status", "reason"])
_LINKS = Counter("hostwise_status_links", "Links and seeds taken in, by whether the URL was known.", ["result"])
_NEW_LINKS, _KNOWN_LINKS = _LINKS.labels("new"), _LINKS.labels("known")
_outcome_counter = cache(_OUTCOMES.labels)


class Status:
    def __init__(
        self, settings: Settings, catalog: Catalog, store: Store, outbox: Outbox, clock: Clock, partition: int = 0
    ) -> None:
        self._settings, self._catalog, self._outbox, self._clock = settings, catalog, outbox, clock
        self._partition = partition
        self._tallies = Tallies(store, catalog, outbox, partition)
        self._records = Records(store, self._tallies, outbox, partition)
        self._limits = PageLimits(self._tallies)
        self.current = CurrentDocuments(store, outbox, clock, partition)
        self._documents = Documents(self.current, self._records.losses, outbox, clock)
        refresher = Refresher(self._records, self._limits, self._documents)
        self._recrawl_deletions = RecrawlDeletions(self._records, refresher, catalog)
        self._discovery = Discovery(self._records, self._limits, refresher, settings.metadata.max_size)
        self._sweeper = Sweeper(
            self._records, self._discovery, self._limits, refresher, self.current, catalog, settings.traps
        )
        catalog.listeners.append(self._sweeper.notice)

    def close(self) -> None:
        self._catalog.listeners.remove(self._sweeper.notice)

    def restore(self, key: str, message: Message | None) -> None:
        """Loads an entry of `crawldb` into the store."""
        if entry := IndexKey.from_topic(key):
            self.current.restore(entry, message)
        else:
            self._records.restore(key, message)

    def receive(self, topic: Topic, key: str, message: Message | None) -> None:
        if isinstance(message, Outcome):
            self._take_outcome(message)
        elif isinstance(message, Links):
            if view := self._catalog.view(message.job, message.route):
                new = self._discovery.take(message, view, self._clock())
                _NEW_LINKS.inc(new)
                _KNOWN_LINKS.inc(len(message.urls) - new)
        elif isinstance(message, Rejections):
            if (view := self._catalog.jobs.get(message.job)) and view.job.state != "DELETING":
                self._tallies.edit(message.job)  # so that a deletion waits for this partition
                for link in message.links:
                    self._records.reject(message.job, link)
        elif isinstance(message, IndexUpdate):
            view = self._catalog.jobs.get(message.job)
            if view and view.job.born == message.serial and view.job.state != "DELETING":
                if self._tallies.peek(message.job) is None:
                    self._tallies.edit(message.job)  # so that a deletion waits for this partition
                self.current.apply(message)
        elif isinstance(message, Imported):
            view = self._catalog.jobs.get(message.job)
            if view and view.job.born == message.serial and view.job.state != "DELETING":
                take_in(message, self._records, self.current)
        elif isinstance(message, Marker):
            self._tallies.publish()
            echo = Echo(partition=self._partition, token=message.token)
            self._outbox.send(Topic.PROGRESS, keys.echo("status", self._partition), echo)

    def tick(self) -> bool:
        """Publishes the counters. Returns whether background work is left."""
        more = self._sweeper.step(now := self._clock())
        self._recrawl_deletions.step(now)
        self._tallies.publish()
        return more

    def fetch_again(self, job: str, urls: Iterable[str], documents: bool) -> None:
        """Requeues URLs whose output file is lost: a file of documents if `documents` is True, or else a WARC."""
        for url in urls:
            for key, old in list(self._records.urls.scan(keys.prefix(job, url))):
                counts = {"documents": -1} if documents and old.has_document and old.fingerprint != "" else None
                self._records.replace(UrlKey(key), old, lost(old, self._clock(), document=documents), counts)

    def _take_outcome(self, outcome: Outcome) -> None:
        key = UrlKey.of(outcome.job, outcome.url, outcome.profile)
        old = self._records.urls.get(key)
        if old is None or old.turn != outcome.turn or not (view := self._catalog.view(old.job, old.routes[0])):
            return
        if outcome.reread:
            self._documents.note(new := old.model_copy(), outcome, view.job)
            self._records.replace(key, old, new, outcome.counts)
            return
        now, seed = self._clock(), view.rules(old.routes[0].seed).settings
        if not seed.recrawl and len(old.routes) > 1:
            seed = max((view.rules(route.seed).settings for route in old.routes), key=lambda each: each.recrawl)
        if old.revision > outcome.revision and read_by_every_route(view, old, outcome):
            outcome = outcome.model_copy()
            outcome.revision = old.revision
        new = after_outcome(old, outcome, seed, self._settings, now)
        if new.parked and (live := view.live_routes(new.url, new.routes, new.http_status is not None)[0]):
            new = requeued(old, now)  # a route or an update has come since it was skipped
            if all(map(view.limited_since, live)):
                new = self._limits.admit_by_any(new, live, view)
        elif old.http_status is None:
            new = self._limits.count_reply(new, view)
        # A page that never got a reply does not use up `max_pages`.
        slot_freed = new.admitted and new.next_fetch is None and new.http_status is None
        if slot_freed:
            new.admitted = False
        if new.attempts > old.attempts or new.parked:
            self._documents.note(new, outcome, view.job, recrawl=seed.recrawl)
            end_check(new, view.job)
        counts = outcome.counts
        if old.failures and new.attempts > old.attempts:
            counts = {**(counts or {}), "retries": 1}
        self._records.replace(key, old, new, counts)
        self._records.note_links(outcome)
        if seed.recrawl and new.attempts > old.attempts:
            self._recrawl_deletions.note(old, new, now)
        if slot_freed:
            self._discovery.pass_slot_on(new, view, now)
        if outcome.new_content:
            self._discovery.resume_stale_runs(new, view, now)
        _outcome_counter(outcome.result, outcome.reason if outcome.source != "stage" else "stage").inc()
