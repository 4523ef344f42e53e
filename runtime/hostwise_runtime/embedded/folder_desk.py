"""Control over the state of a crawl that is not running."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from hostwise_config.secrets import Vault
from hostwise_config.settings import Settings
from hostwise_control.service import Control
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


class FolderDesk:
    """Enough for reading, pausing, resuming and stopping: changes that the next run picks up from the ledger."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._store = database, Store(database)
        millis = self._store.table("marks", NUMBER).get("committed_at")
        stopped_at = time.time() if millis is None else millis / 1000  # its jobs' clocks stand still
        self._control = Control(settings, self._store, self, lambda: stopped_at, Vault(None), embedded=True)

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        assert topic is Topic.JOBS, "no service is running to take it"

    async def run(self, action: Callable[[Control], T], *, durable: bool = False) -> T:
        result = action(self._control)
        if durable:
            self._store.commit(sync=True)
        return result

    def entries(self, job: str | None, url: str | None) -> Iterator[UrlRecord | Rejection]:
        return folder_entries(self._database, list(self._control.ledger.jobs), job, url)
