"""Reads URL records straight from `crawldb`, for `urls` and `explain`. They are sorted out on disk."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from hostwise_config.settings import Settings
from hostwise_core import keys
from hostwise_core.store import Codec, Database, Store
from hostwise_core.topics import Topic
from hostwise_core.urls import host_of
from hostwise_runtime.kafka import wire
from hostwise_runtime.kafka.clients import Clients
from hostwise_runtime.kafka.idle_timeout import IdleTimeout
from hostwise_runtime.kafka.publisher import partition_of
from hostwise_runtime.kafka.reader import BEGINNING, Reader
from hostwise_schemas.crawldb import Rejection, UrlRecord
from hostwise_status.records import rejection_slot

_AT_ONCE = 5000
_AS_IS = Codec[bytes](bytes, bytes)


def crawldb_entries(
    clients: Clients, settings: Settings, job: str | None, url: str | None
) -> Iterator[UrlRecord | Rejection]:
    count = settings.kafka.partitions
    partitions = [partition_of(host_of(url), count)] if url else range(count)

    def wanted(key: str) -> bool:
        kind, key_job, rest = [*key.split("\t", 2), "", ""][:3]
        if job not in (None, key_job):
            return False
        if f"{kind}\t" == keys.URL:
            return url is None or rest.startswith(f"{url}\t")
        return f"{kind}\t" == keys.REJECTION and url is not None and rest == rejection_slot(url)

    with (
        tempfile.TemporaryDirectory(prefix="listing-", dir=settings.state.path) as folder,
        closing(Database(Path(folder), cache_size=1 << 20)) as database,
    ):
        store = Store(database)
        latest, timeout = store.table("latest", _AS_IS), IdleTimeout(settings)
        with closing(Reader(clients, "control")) as reader:
            starts = {(Topic.CRAWLDB, number): BEGINNING for number in partitions}
            for entry in timeout.entries(reader.read_all(starts, timeout)):
                if wanted(key := entry.name):
                    latest.put(key, entry.value or b"")
                    if len(latest.changes) >= _AT_ONCE:
                        store.commit()
        for _, value in latest.scan():
            message = wire.decode(Topic.CRAWLDB, value) if value else None
            if isinstance(message, UrlRecord) or (isinstance(message, Rejection) and message.link.url == url):
                yield message
