"""Control over the state of a crawl that is not running."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from hostwise_config.secrets import Vault
from hostwise_config.settings import Settings
from hostwise_control.api.access import E
from hostwise_control.service import PRIVATE, Control
from hostwise_core import keys
from hostwise_core.files import Folder
from hostwise_core.store import NUMBER, Database, Store, Table
from hostwise_core.topics import Topic
from hostwise_runtime.downloads import job_files
from hostwise_schemas.base import Message
from hostwise_schemas.changes import IndexEntry
from hostwise_schemas.crawldb import PageLinks, Rejection, UrlRecord
from hostwise_status.current import index_table
from hostwise_status.records import links_table, rejection_table, stored_entries, url_table

T = TypeVar("T")

_TABLES: dict[type, Callable[[Store], Table[Any]]] = {
    UrlRecord: url_table,
    PageLinks: links_table,
    Rejection: rejection_table,
    IndexEntry: index_table,
}


def folder_entries(
    database: Database, jobs: Sequence[str], job: str | None, url: str | None
) -> Iterator[UrlRecord | Rejection]:
    """As of the last commit, so another thread may read them while the crawl runs."""
    for each in [job] if job else jobs:
        yield from stored_entries(Store(database), each, url)


class FolderReader:
    """What the API reads besides control: the records as of the last commit, and the files."""

    def __init__(self, settings: Settings, database: Database, folder: Path) -> None:
        self._database, self.files = database, job_files(settings, Folder(folder), folder / "state")

    def about(self, jobs: Sequence[str], url: str) -> Iterator[UrlRecord | Rejection]:
        return folder_entries(self._database, jobs, None, url)

    def scan(self, job: str, kind: type[E], after: str = "") -> Iterator[E]:
        start = f"{keys.prefix(job)}{after}\n" if after else ""
        yield from (entry for _, entry in _TABLES[kind](Store(self._database)).scan(keys.prefix(job), start))


class RunHistory:
    """What the embedded runtime remembers from one run to the next."""

    def __init__(self, store: Store) -> None:
        self._table = store.table("marks", NUMBER)

    @property
    def committed_at(self) -> float | None:
        """As near as the store knows to when the last run ended."""
        millis = self._table.get("committed_at")
        return None if millis is None else millis / 1000

    def note_commit(self, now: float) -> None:
        self._table.put("committed_at", int(now * 1000))

    @property
    def from_job_file(self) -> bool:
        return bool(self._table.get("job_file"))

    def note_job_file(self) -> None:
        self._table.put("job_file", 1)

    def note_own_seed(self, url: str) -> None:
        """One that the folder's owner gave. Unlike a seed from the console, it may be at a private address."""
        self._table.put(keys.OWN_SEED + url, 1)

    def own_seeds(self) -> list[str]:
        return [key.removeprefix(keys.OWN_SEED) for key, _ in self._table.scan(keys.OWN_SEED)]


class StoredCrawl(FolderReader):
    """Enough for reading, pausing, resuming and stopping: changes that the next run picks up from the job registry."""

    def __init__(self, settings: Settings, database: Database, folder: Path) -> None:
        super().__init__(settings, database, folder)
        self._store = Store(database)
        stopped_at = RunHistory(self._store).committed_at or time.time()  # its jobs' clocks stand still
        self._control = Control(settings, self._store, self, lambda: stopped_at, Vault(None), PRIVATE)

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        assert topic is Topic.JOBS, "no service is running to take it"

    async def run(self, action: Callable[[Control], T], *, durable: bool = False) -> T:
        result = action(self._control)
        if durable:
            self._store.commit(sync=True)
        return result
