"""Control over the state of a crawl that is not running."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from hostwise_config.secrets import Vault
from hostwise_config.settings import Settings
from hostwise_control.service import PRIVATE, Control
from hostwise_core.store import NUMBER, Database, Store
from hostwise_core.topics import Topic
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import Rejection, UrlRecord
from hostwise_status.records import stored_entries

T = TypeVar("T")


def folder_entries(
    database: Database, jobs: Sequence[str], job: str | None, url: str | None
) -> Iterator[UrlRecord | Rejection]:
    """As of the last commit, so another thread may read them while the crawl runs."""
    for each in [job] if job else jobs:
        yield from stored_entries(Store(database), each, url)


class Marks:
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


class StoredCrawl:
    """Enough for reading, pausing, resuming and stopping: changes that the next run picks up from the ledger."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._store = database, Store(database)
        stopped_at = Marks(self._store).committed_at or time.time()  # its jobs' clocks stand still
        self._control = Control(settings, self._store, self, lambda: stopped_at, Vault(None), PRIVATE)

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        assert topic is Topic.JOBS, "no service is running to take it"

    async def run(self, action: Callable[[Control], T], *, durable: bool = False) -> T:
        result = action(self._control)
        if durable:
            self._store.commit(sync=True)
        return result

    def entries(self, job: str | None, url: str | None) -> Iterator[UrlRecord | Rejection]:
        return folder_entries(self._database, list(self._control.ledger.jobs), job, url)
