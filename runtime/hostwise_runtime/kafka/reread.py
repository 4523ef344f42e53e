"""`hostwise reread` on a cluster: puts a job's stored replies on `fetched`, for all the parsers."""

import logging
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from hostwise_archiver.sinks.earlier_crawls import earlier_stores
from hostwise_archiver.stored_replies import RereadCounts, stored_replies
from hostwise_config.settings import Settings
from hostwise_core.files import open_files
from hostwise_core.store import Database
from hostwise_core.topics import Topic
from hostwise_core.urls import host_of
from hostwise_runtime.kafka import overflow, wire
from hostwise_runtime.kafka.admin import Admin
from hostwise_runtime.kafka.clients import Clients
from hostwise_runtime.kafka.crawldb_copy import CrawlDbCopy
from hostwise_runtime.kafka.publisher import Publisher
from hostwise_runtime.kafka.reader import BEGINNING, Reader, decoded
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import Job

log = logging.getLogger(__name__)

_ROUND = 2000
_ROUND_BYTES = 200_000_000
_LOG_EVERY = 10


def reread_cluster(settings: Settings, job: str, counts: RereadCounts) -> None:
    """The job must be OPEN. Returns once the parsers have dealt with every reply."""
    clients, files = Clients(settings.kafka, "reread"), open_files(settings.output)
    admin, partitions = Admin(clients), range(settings.kafka.partitions)
    stores = [files, *earlier_stores(settings.output)]
    version = _version_of(job, clients)
    with (
        TemporaryDirectory(prefix="hostwise-reread-") as scratch,
        closing(Database(Path(scratch))) as database,
        closing(Publisher(clients, lambda: False)) as publisher,
        closing(Reader(clients, "parser")) as parsers,
    ):
        records = CrawlDbCopy(clients, settings, database).scan(job, UrlRecord)

        def sent_so_far() -> dict[int, int]:
            publisher.flush()
            return admin.end_offsets(Topic.FETCHED, partitions)

        # The parsers are kept at most two rounds behind, so that other jobs' results do not wait long.
        last_round, number, size = dict[int, int](), 0, 0
        for fetched in stored_replies(stores, job, records, settings.parser.max_size, counts):
            fetched.request.job_version = version
            if len(value := wire.encode(fetched)) > settings.kafka.max_message_size:
                value = wire.encode(overflow.store_bodies(fetched, files))
            # In turn, not by host, so that one site's pages keep every parser busy.
            publisher.send_bytes(Topic.FETCHED, host_of(fetched.request.url).encode(), value, number % len(partitions))
            number, size = number + 1, size + len(value)
            if number % _ROUND == 0 or size > _ROUND_BYTES:
                _wait_for(parsers, last_round)
                last_round, size = sent_so_far(), 0
        _wait_for(parsers, sent_so_far())


def _version_of(job: str, clients: Clients) -> int:
    """A parser reads the `jobs` topic this far before it takes a reply."""
    with closing(Reader(clients, "control")) as reader:
        entries = decoded(reader.scan({(Topic.JOBS, 0): BEGINNING}))
        return max((entry.version for _, entry in entries if isinstance(entry, Job) and entry.id == job), default=0)


def _wait_for(parsers: Reader, ends: dict[int, int]) -> None:
    slots, logged_at = [(Topic.FETCHED, number) for number, end in ends.items() if end], time.monotonic()
    while slots:
        done = parsers.committed(slots)
        if not (left := sum(max(ends[slot[1]] - done[slot], 0) for slot in slots)):
            return
        if time.monotonic() - logged_at > _LOG_EVERY:
            logged_at = time.monotonic()
            log.info("Waiting for the parsers, which have %d replies to read", left)
        time.sleep(0.2)
