"""One partition's URL records. Each change is stored, counted and published together."""

from collections.abc import Iterator, Mapping

from hostwise_core import keys
from hostwise_core.keys import LinksKey, OverLimitKey, RejectionKey, TallyKey, UrlKey
from hostwise_core.store import TEXT, Store, Table, model_codec
from hostwise_core.topics import Outbox, Topic
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import Outcome, PageLinks, RejectedLink, Rejection, UrlRecord
from hostwise_schemas.progress import Tally
from hostwise_schemas.reasons import Reason
from hostwise_status.site_losses import SiteLosses
from hostwise_status.stale_runs import StaleRuns
from hostwise_status.tallies import Tallies


def url_table(store: Store) -> Table[UrlRecord]:
    return store.table("urls", model_codec(UrlRecord), cached=8192)


def rejection_table(store: Store) -> Table[Rejection]:
    return store.table("rejections", model_codec(Rejection))


def links_table(store: Store) -> Table[PageLinks]:
    return store.table("page_links", model_codec(PageLinks))


def stored_entries(store: Store, job: str, url: str | None) -> Iterator[UrlRecord | Rejection]:
    """A job's records, or all that is known of one URL in it."""
    yield from (record for _, record in url_table(store).scan(keys.prefix(job, url) if url else keys.prefix(job)))
    rejection = rejection_table(store).get(RejectionKey.of(job, url)) if url else None
    if rejection and rejection.link.url == url:
        yield rejection


def _over_limit_key(record: UrlRecord) -> OverLimitKey:
    route = record.routes[0]
    return OverLimitKey.of(record.job, route.seed, route.hops, record.url, record.profile)


class Records:
    def __init__(self, store: Store, tallies: Tallies, outbox: Outbox, partition: int) -> None:
        self.urls, self.rejections = url_table(store), rejection_table(store)
        self.tallies, self._links = tallies, links_table(store)
        self.stale_runs, self.losses = StaleRuns(store), SiteLosses(store)
        self._over_limit = store.table("without_place", TEXT)  # an index of the records that `max_pages` set aside
        self._outbox, self._partition = outbox, partition

    def of_job(self, job: str, start: str = "") -> Iterator[tuple[UrlKey, UrlRecord]]:
        return ((UrlKey(key), record) for key, record in self.urls.scan(keys.prefix(job), start))

    def write(self, key: UrlKey, record: UrlRecord) -> None:
        """Stores and publishes a record. The caller has to update the counters."""
        self.urls.put(key, record)
        if record.parked or record.has_document:
            self._index(key, record)
        self._outbox.send(Topic.CRAWLDB, key.on_topic, record, self._partition)

    def replace(self, key: UrlKey, old: UrlRecord, new: UrlRecord, counts: Mapping[str, int] | None = None) -> None:
        if old.parked or old.has_document:
            self._unindex(old)
        self.write(key, new)
        self.tallies.replace(old, new, counts)

    def _index(self, key: UrlKey, record: UrlRecord) -> None:
        self.losses.index(key, record)
        if record.parked == Reason.PAGE_LIMIT:
            self._over_limit.put(_over_limit_key(record), key)
        elif record.parked == Reason.NO_NEW_CONTENT:
            self.stale_runs.index(key, record)

    def _unindex(self, record: UrlRecord) -> None:
        self.losses.unindex(record)
        if record.parked == Reason.PAGE_LIMIT:
            self._over_limit.delete(_over_limit_key(record))
        elif record.parked == Reason.NO_NEW_CONTENT:
            self.stale_runs.unindex(record)

    def over_limit(self, job: str, seed: str) -> Iterator[tuple[UrlKey, UrlRecord]]:
        """A seed's pages that wait for a slot under `max_pages`, nearest first."""
        waiting = (UrlKey(key) for _, key in self._over_limit.scan(keys.prefix(job, seed)))
        return ((key, record) for key in waiting if (record := self.urls.get(key)))

    def reject(self, job: str, link: RejectedLink) -> None:
        slot = RejectionKey.out_of_scope if link.reason == Reason.OUT_OF_SCOPE else RejectionKey.of
        key, rejection = slot(job, link.url), Rejection(job=job, link=link)
        self.rejections.put(key, rejection)
        self._outbox.send(Topic.CRAWLDB, key.on_topic, rejection, self._partition)

    def note_links(self, outcome: Outcome) -> None:
        """Stores the page's links. A page that was not read this time, as after a 304, keeps its old ones."""
        if outcome.links:
            self.write_links(PageLinks(job=outcome.job, url=outcome.url, links=outcome.links))
        elif outcome.turn and (outcome.links == "" or outcome.result == "ERROR"):
            self._delete_links(outcome.job, outcome.url)

    def write_links(self, links: PageLinks) -> None:
        self._links.put(key := LinksKey.of(links.job, links.url), links)
        self._outbox.send(Topic.CRAWLDB, key.on_topic, links, self._partition)

    def _delete_links(self, job: str, url: str) -> None:
        if self._links.get(key := LinksKey.of(job, url)):
            self._links.delete(key)
            self._outbox.send(Topic.CRAWLDB, key.on_topic, None, self._partition)

    def delete_url(self, key: UrlKey, record: UrlRecord) -> None:
        self._unindex(record)
        self._delete_links(record.job, record.url)
        self.urls.delete(key)
        self._outbox.send(Topic.CRAWLDB, key.on_topic, None, self._partition)

    def delete_rejections(self, job: str) -> None:
        for key in [RejectionKey(key) for key, _ in self.rejections.scan(keys.prefix(job))]:
            self.rejections.delete(key)
            self._outbox.send(Topic.CRAWLDB, key.on_topic, None, self._partition)

    def restore(self, topic_key: str, message: Message | None) -> None:
        """Loads an entry of `crawldb` into the store. A `message` of None deletes the entry."""
        if url := UrlKey.from_topic(topic_key):
            if old := self.urls.get(url):
                self._unindex(old)
            if isinstance(message, UrlRecord):
                self._index(url, message)
                self.urls.put(url, message)
            else:
                self.urls.delete(url)
        elif tally := TallyKey.from_topic(topic_key):
            table = self.tallies.table
            table.put(tally, message) if isinstance(message, Tally) else table.delete(tally)
        elif slot := RejectionKey.from_topic(topic_key):
            self.rejections.put(slot, message) if isinstance(message, Rejection) else self.rejections.delete(slot)
        elif page := LinksKey.from_topic(topic_key):
            self._links.put(page, message) if isinstance(message, PageLinks) else self._links.delete(page)
