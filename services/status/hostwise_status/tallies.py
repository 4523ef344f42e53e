"""One partition's counters, for each job and each tracked seed."""

from collections.abc import Iterable, Mapping

from hostwise_core.catalog import Catalog
from hostwise_core.keys import TallyKey
from hostwise_core.store import Store, model_codec
from hostwise_core.topics import Outbox, Topic
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.lineage import Route
from hostwise_schemas.progress import Tally


class Tallies:
    def __init__(self, store: Store, catalog: Catalog, outbox: Outbox, partition: int) -> None:
        self.table = store.table("tallies", model_codec(Tally), cached=4096)
        self._catalog, self._outbox, self._partition = catalog, outbox, partition
        self._unsent: dict[TallyKey, Tally] = {}

    def peek(self, job: str, seed: str = "") -> Tally | None:
        return self.table.get(TallyKey.of(job, seed))

    def edit(self, job: str, seed: str = "") -> Tally:
        """A job's or a seed's counters, marked as changed. The caller changes them in place."""
        key = TallyKey.of(job, seed)
        tally = self.table.get(key)
        if tally is None:
            tally = Tally(partition=self._partition, job=job, seed=seed, swept=self._catalog.jobs[job].job.version)
        self.table.put(key, tally)
        self._unsent[key] = tally
        return tally

    def _edit_all(self, job: str, routes: Iterable[Route]) -> list[Tally]:
        return [self.edit(job, seed) for seed in {"", *(route.seed for route in routes if route.tracked)}]

    def enter(self, record: UrlRecord, number: int = 1) -> None:
        """Counts that many records like this one. A negative number takes them out."""
        for tally in self._edit_all(record.job, record.routes):
            _count_record(tally, record, number)

    def enter_imported(self, record: UrlRecord) -> None:
        """Counts an imported record, with the slot and the page that it had under `max_pages`."""
        self.enter(record)
        route = record.routes[0]
        if record.admitted:
            self.edit(record.job, route.seed).admitted += 1
        if record.http_status is not None and route.is_new_page:
            for tally in self._edit_all(record.job, record.routes):
                tally.pages += 1
            if record.admitted:
                self.count_untracked_page(record)

    def replace(self, old: UrlRecord, new: UrlRecord, counts: Mapping[str, int] | None = None) -> None:
        if old.routes is not new.routes:
            self.enter(old, -1)
        first_reply = new.http_status is not None and old.http_status is None and new.routes[0].is_new_page
        if first_reply and new.admitted:
            self.count_untracked_page(new)
        for tally in self._edit_all(new.job, new.routes):
            if old.routes is new.routes:
                _count_record(tally, old, -1)
            _count_record(tally, new, 1)
            if first_reply:
                tally.pages += 1
            for name, number in (counts or {}).items():
                _add(tally.counts, name, number)

    def count_untracked_page(self, record: UrlRecord) -> None:
        """Lets control add up a seed's pages in all partitions, as it does for a tracked seed."""
        if not (route := record.routes[0]).tracked:
            self.edit(record.job, route.seed).untracked_pages += 1

    def count(self, job: str, route: Route, name: str, number: int = 1) -> None:
        for tally in self._edit_all(job, (route,)):
            _add(tally.counts, name, number)

    def delete(self, key: TallyKey) -> None:
        self.table.delete(key)
        self._unsent.pop(key, None)
        self._send(key, None)

    def publish(self) -> None:
        # The job's own tally goes last, so that whoever sees it has seen its seeds'.
        for key, tally in sorted(self._unsent.items(), key=lambda entry: not entry[1].seed):
            self._send(key, tally.model_copy(update={"counts": dict(tally.counts)}))
        self._unsent.clear()

    def _send(self, key: TallyKey, tally: Tally | None) -> None:
        self._outbox.send(Topic.CRAWLDB, key.on_topic, tally, self._partition)
        self._outbox.send(Topic.PROGRESS, key.on_progress(self._partition), tally)


def _count_record(tally: Tally, record: UrlRecord, number: int) -> None:
    _add(tally.counts, f"{record.status}/{record.reason}", number)
    if record.gone and record.has_document:
        _add(tally.counts, "changes/held", number)
    elif record.change and record.refresh:
        _add(tally.counts, f"changes/{record.change}", number)
    if record.pending:
        tally.pending += number
        if number > 0:
            tally.opened += number
    elif record.next_fetch is not None:
        tally.scheduled += number
    elif record.parked:
        _add(tally.counts, f"parked/{record.parked}", number)


def _add(counts: dict[str, int], name: str, number: int) -> None:
    if total := counts.get(name, 0) + number:
        counts[name] = total
    else:
        counts.pop(name, None)
