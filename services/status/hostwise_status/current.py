"""The documents that sinks and the `current` topic hold. Of one site's duplicates, only the best is among them.

A page gives way to the canonical URL that it declares, while that has a document. The remaining pages are grouped by
content, and each group's best URL is indexed. A site is a registered domain, and one partition has all of its entries.
"""

import re
from collections.abc import Iterator
from itertools import islice

from hostwise_core import keys
from hostwise_core.document_ids import document_id
from hostwise_core.keys import IndexKey
from hostwise_core.store import TEXT, Store, Table, model_codec
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_core.urls import host_of, registered_domain, target_of
from hostwise_schemas.base import Message
from hostwise_schemas.changes import Change, IndexEntry, IndexUpdate
from hostwise_schemas.documents import Document

_STEP = 500
_COPIED = "copied"  # the fingerprint of a document that was made from a duplicate's
_FRONT_PAGE = re.compile(r"/((index|default|home)(\.\w+)?/?)?(\?.*)?", re.IGNORECASE)


def index_table(store: Store) -> Table[IndexEntry]:
    return store.table("index_entries", model_codec(IndexEntry))


class CurrentDocuments:
    def __init__(self, store: Store, outbox: Outbox, clock: Clock, partition: int) -> None:
        self._entries = index_table(store)
        self._by_content = store.table("index_by_content", TEXT)  # each group's URLs, best first
        self._by_canonical = store.table("index_by_canonical", TEXT)
        self._outbox, self._clock, self._partition = outbox, clock, partition
        self._forgotten: dict[str, str] = {}
        self.enabled = True
        """False in an embedded crawl without sinks, where nothing would read these entries."""
        self.only_partition = False

    def lacks(self, job: str, url: str) -> bool:
        """Whether the URL's document is known to be missing here, and has to be read again before sinks can have it."""
        if not (self.enabled and self._is_here(url)):
            return False
        return (entry := self._present(job, url)) is None or (entry.indexed and entry.fingerprint == _COPIED)

    def send(self, update: IndexUpdate) -> None:
        if self._is_here(update.url):
            self.apply(update)
        else:
            self._outbox.send(Topic.STATUS, _site(update.url), update)

    def apply(self, update: IndexUpdate) -> None:
        job, url, document = update.job, update.url, update.document
        old = self._entries.get(IndexKey.of(job, url)) or IndexEntry(job=job, url=url, indexed=update.known)
        new = IndexEntry(job=job, url=url, fingerprint=update.fingerprint)
        if document:
            if old.fingerprint == new.fingerprint and not update.resend:
                return
            new.content = document.content_hash if document.text.strip() else None
            new.canonical = _believed_canonical(url, document.canonical_url)
            new.fetched_at, new.warc_record_id = document.fetched_at, document.warc_record_id
        self._replace(old, new, document)

    def forget_some(self, job: str) -> bool:
        """Drops some of a job's entries, and tells no sink. Returns whether any are left."""
        batch = list(islice(self._entries.scan(keys.prefix(job), self._forgotten.pop(job, "")), _STEP))
        for name, old in batch:
            self._store(key := IndexKey(name), old, None)
            self._outbox.send(Topic.CRAWLDB, key.on_topic, None, self._partition)
        if len(batch) == _STEP:
            self._forgotten[job] = batch[-1][0]
        return job in self._forgotten

    def _is_here(self, url: str) -> bool:
        return self.only_partition or _site(url) == host_of(url)

    def take_in(self, entry: IndexEntry) -> None:
        """Stores an entry of an imported job. No change is announced, since its sinks have the document already."""
        self.restore(key := IndexKey.of(entry.job, entry.url), entry)
        self._outbox.send(Topic.CRAWLDB, key.on_topic, entry, self._partition)

    def restore(self, key: IndexKey, message: Message | None) -> None:
        self._store(key, self._entries.get(key), message if isinstance(message, IndexEntry) else None)

    def _replace(self, old: IndexEntry, new: IndexEntry, document: Document | None) -> None:
        self._place(old, new, document)
        if (old.fingerprint is None, old.canonical) == (new.fingerprint is None, new.canonical):
            return
        for url in [url for _, url in self._by_canonical.scan(keys.prefix(new.job, new.url))]:
            if (copy := self._present(new.job, url)) and self._defers_to_canonical(copy) != copy.gives_way:
                self._place(copy, copy.model_copy(), copy.kept)

    def _place(self, old: IndexEntry, new: IndexEntry, document: Document | None) -> None:
        """Stores `new`, and announces what that changes for it and for the groups that it leaves and joins."""
        new.gives_way, new.version = self._defers_to_canonical(new), old.version
        before = {group: self._best(group) for entry in (old, new) if (group := _group(entry))}
        self._store(IndexKey.of(new.job, new.url), old, new)
        now = {group: self._best(group) for group in before}
        own = _group(new)
        new.indexed = now[own] == new.url if own else document is not None and not new.gives_way
        new.kept = document if not new.indexed or _names_another(new) else None
        self._publish(new, document, announce=new.indexed or old.indexed)
        for group, was in before.items():
            if was != now[group] and was != new.url and (loser := self._present(new.job, was)) and document:
                if loser.kept is None:
                    loser.kept, loser.fingerprint = _copy_for(loser, document), _COPIED
                loser.indexed = False
                self._publish(loser, None)
            if was != now[group] and now[group] != new.url and (winner := self._present(new.job, now[group])):
                kept, winner.indexed = winner.kept, True
                winner.kept = kept if _names_another(winner) else None
                self._publish(winner, kept)

    def _publish(self, entry: IndexEntry, document: Document | None, *, announce: bool = True) -> None:
        if announce:
            # The version includes the time, so that it still grows when a job starts afresh with the same id and index.
            entry.version = max(entry.version + 1, int(self._clock() * 1_000_000))
            name, document = document_id(entry.job, entry.url), document if entry.indexed else None
            change = Change(id=name, url=entry.url, job=entry.job, version=entry.version, document=document)
            self._outbox.send(Topic.CHANGES, name, change)
            self._outbox.send(Topic.CURRENT, name, document)
        self._entries.put(key := IndexKey.of(entry.job, entry.url), entry)
        self._outbox.send(Topic.CRAWLDB, key.on_topic, entry, self._partition)

    def _present(self, job: str, url: str | None) -> IndexEntry | None:
        entry = self._entries.get(IndexKey.of(job, url)) if url else None
        return entry.model_copy() if entry and entry.fingerprint else None

    def _best(self, group: str) -> str | None:
        return next((url for _, url in self._by_content.scan(group)), None)

    def _defers_to_canonical(self, entry: IndexEntry) -> bool:
        """Where the canonical page names yet another, rank decides, so that a loop cannot hide all of its pages."""
        target = self._present(entry.job, entry.canonical) if _names_another(entry) else None
        return target is not None and (not _names_another(target) or _rank(target) < _rank(entry))

    def _store(self, key: IndexKey, old: IndexEntry | None, new: IndexEntry | None) -> None:
        for entry, add in ((old, False), (new, True)):
            for by_content, name in _lookups(entry) if entry else ():
                table = self._by_content if by_content else self._by_canonical
                table.put(name, key.url) if add else table.delete(name)
        self._entries.put(key, new) if new else self._entries.delete(key)


def _lookups(entry: IndexEntry) -> Iterator[tuple[bool, str]]:
    """The entry's index keys. Each comes with True for the table by content, or False for that by canonical URL."""
    if group := _group(entry):
        yield True, group + _rank(entry)
    if entry.canonical and _names_another(entry):
        yield False, keys.prefix(entry.job, entry.canonical) + entry.url


def _site(url: str) -> str:
    return registered_domain(host_of(url))


def _group(entry: IndexEntry) -> str | None:
    return keys.prefix(entry.job, _site(entry.url), entry.content) if entry.content and not entry.gives_way else None


def _rank(entry: IndexEntry) -> str:
    """Sorts first a page that calls itself canonical, then https, then no query, then the shorter URL."""
    url = entry.url
    return f"{entry.canonical != url:d}{not url.startswith('https:'):d}{'?' in url:d}{len(url):07}{url}"


def _names_another(entry: IndexEntry) -> bool:
    return entry.canonical not in (None, entry.url)


def _believed_canonical(url: str, canonical: str | None) -> str | None:
    """Many sites name their front page as every page's canonical by mistake. Believing it would leave one page."""
    if canonical is None or _site(canonical) != _site(url):
        return None
    mistaken = _FRONT_PAGE.fullmatch(target_of(canonical)) and not _FRONT_PAGE.fullmatch(target_of(url))
    return None if mistaken and "?" not in canonical else canonical


def _copy_for(entry: IndexEntry, duplicate: Document) -> Document:
    """An indexed page's document is not kept, so it is made again from the duplicate that replaces it."""
    own = {"url": entry.url, "fetched_at": entry.fetched_at, "warc_record_id": entry.warc_record_id}
    return duplicate.model_copy(
        update=own | {"id": document_id(entry.job, entry.url), "canonical_url": entry.canonical}
    )
