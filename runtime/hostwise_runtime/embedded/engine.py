"""The embedded runtime: the six services on one event loop, over one store, with a commit each second.

A commit syncs the output files and then writes the store, with their lengths. So whatever the store calls fetched is
in a file, and a restart cuts the files back to what the store knows.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from hostwise_archiver.service import Archiver
from hostwise_config.secrets import Vault
from hostwise_config.settings import Settings
from hostwise_control import metrics as control_metrics
from hostwise_control.service import PRIVATE, Control
from hostwise_core.catalog import Catalog
from hostwise_core.errors import OutputError
from hostwise_core.files import Folder
from hostwise_core.store import Database, Store
from hostwise_core.topics import Topic
from hostwise_fetcher.service import Fetcher
from hostwise_fetcher.transports.http import WebClient
from hostwise_fetcher.transports.spool import empty_spool
from hostwise_frontier import metrics as frontier_metrics
from hostwise_frontier.service import Frontier
from hostwise_parser.service import Parser
from hostwise_runtime.checkpoint import Checkpoint
from hostwise_runtime.embedded.bus import Bus, Inbox
from hostwise_runtime.embedded.folder import CrawlFolder
from hostwise_runtime.embedded.pipeline import LULL, Pipeline
from hostwise_runtime.embedded.sink_queue import SinkQueue
from hostwise_runtime.embedded.stored_crawl import RunHistory, folder_entries
from hostwise_runtime.embedded.workers import Workers
from hostwise_runtime.health import Health
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import Outcome, Rejection, UrlRecord
from hostwise_status.service import Status

log = logging.getLogger(__name__)

T = TypeVar("T")

_DRAIN_TIME = 8
_TICK = 0.05
_LITTLE_SLACK, _AMPLE_SLACK = 0.005, 0.1
_COMMIT_EVERY = 1
_MAX_UNCOMMITTED = 30_000


def commit_is_due(since_last: float, spare_time: float) -> bool:
    """A commit holds up the loop, so it is brought forward into a pause between requests that wait out a delay."""
    in_pause = _AMPLE_SLACK <= spare_time < _COMMIT_EVERY
    return since_last > (_COMMIT_EVERY / 2 if in_pause else _COMMIT_EVERY)


class Engine:
    def __init__(self, settings: Settings, folder: CrawlFolder, database: Database) -> None:
        self._database, self._store = database, Store(database)
        self.marks = RunHistory(self._store)
        self._loop = asyncio.get_running_loop()
        self._connect_services(settings, folder)
        self._checkpoint = Checkpoint(
            finish_input=self._deliver_all,
            sync_output=self._archiver.sync,
            record_progress=self._write_store,
            after=self._after_commit,
        )
        self.health = Health("crawl", ready=True)
        self.may_go_on: Callable[[], bool] = lambda: True
        self.fetches = True
        """False for a reread, which leaves URLs waiting."""
        self.stopping = False
        self.failure: asyncio.Future[None] = self._loop.create_future()
        self._turn_queued = False
        self._committed_at = self._reported_at = time.monotonic()
        self._waiting_for_commit: list[asyncio.Future[None]] = []
        self._ticker: asyncio.TimerHandle | None = None

    def _connect_services(self, settings: Settings, folder: CrawlFolder) -> None:
        bus, store, catalog, clock = Bus(), self._store, Catalog(settings.plugins.schemes), time.time
        # A key that dies with the process keeps passwords out of the folder. The job file supplies them on each run.
        vault = Vault(secrets.token_hex(32))
        self.control = Control(settings, store, bus.outbox("control"), clock, vault, PRIVATE)
        for key, entry in self.control.registry.entries():
            catalog.apply(key, entry)
        self.client = WebClient(settings, empty_spool(folder.state), vault.unseal)
        self.fetcher = Fetcher(settings, catalog, bus.outbox("fetcher"), self.client, self._may_send)
        self._parser = Parser(settings, catalog, bus.outbox("parser"), None)
        self._status = Status(settings, catalog, store, bus.outbox("status"), clock)
        self._frontier = Frontier(settings, catalog, store, bus.outbox("frontier"), clock)
        self._archiver = Archiver(
            settings,
            catalog,
            store,
            bus.outbox("archiver"),
            clock,
            Folder(folder.path),
            owner="0",
            partition=0,
            work_dir=folder.state,
            resumable=True,
        )
        self.workers = Workers(settings.parser.workers)
        self.pipeline = Pipeline(self._archiver, self._parser, self.workers, self.wake)
        self.sinks = SinkQueue(settings, catalog, store, self._archiver.files, self.pipeline.receive)
        self._status.current.enabled, self._status.current.only_partition = self.sinks.enabled, True
        self._for_status = Inbox(self._to_status)
        bus.listen(Topic.JOBS, lambda _, key, entry: catalog.apply(key, entry))
        bus.connect(self.control.receive, "control")
        bus.connect(self._for_status.put, "status")
        bus.connect(self._frontier.receive, "frontier")
        bus.connect(self.fetcher.receive, "fetcher")
        bus.connect(self.sinks.receive, "archiver", "parser")

    def _to_status(self, topic: Topic, key: str, message: Message | None) -> None:
        self._status.receive(topic, key, message)
        if isinstance(message, Outcome):
            self.health.errors += self.health.note(message)

    def start(self) -> None:
        self._archiver.start()
        if self.sinks.is_new:
            self._start_sinks_afresh()
        if self.marks.committed_at is not None:
            self.fetcher.inherit(0)
        while self._fetch_lost_again():
            self.commit()
        self.commit()  # so that even a run which dies at once is known to have run
        self._guarded(self._tick)

    def _start_sinks_afresh(self) -> None:
        """Forgets what earlier sinks were given, so that a refresh downloads those pages again."""
        for job in self.control.registry.jobs:
            while self._status.current.forget_some(job):
                self._store.commit()
            if (
                self.fetches
                and self.control.progress.total(job).counts["documents"]
                and not self.control.job(job).refreshing
            ):
                log.warning("The index or sink is new to this crawl. `hostwise reread` gives it the earlier documents")
        self.sinks.note_targets()

    def _fetch_lost_again(self) -> bool:
        """Tells status of some of the URLs whose output files are lost. Returns whether there were any."""
        found = self._archiver.files.take_lost()
        if found:
            self._for_status.deliver()  # their outcomes come first
        for lost in found:
            self._status.fetch_again(*lost)
        return bool(found)

    def _may_send(self) -> bool:
        blocked = self.stopping or self.health.problem or self.pipeline.full or self.sinks.full
        return not blocked and self.may_go_on()

    # The loop: a turn passes messages on, and a tick does what time brings

    def wake(self) -> None:
        if not self._turn_queued:
            self._turn_queued = True
            self._loop.call_soon(self._guarded, self._turn)

    def _guarded(self, work: Callable[[], None]) -> None:
        if self.failure.done():
            return
        try:
            work()
        except OutputError as error:
            if self.health.problem is None:
                log.error("%s. The crawl is paused, with nothing lost, until that is fixed", error)
            self.health.problem = str(error)
        except Exception as error:
            self.failure.set_exception(error)

    def _turn(self) -> None:
        self._turn_queued = False
        if self.health.problem:
            return
        spare_time = self.fetcher.spare_time
        if spare_time < _LITTLE_SLACK and self.pipeline.can_wait:
            return  # until a later tick: the hosts' clocks come first, and a larger batch costs less
        if self.fetcher.has_backlog and self.pipeline.is_filling:
            # A page costs much less in a batch, in which each step's code stays in the processor's caches.
            self._loop.call_later(LULL, self.wake)
            return
        self.pipeline.step(briefly=spare_time < _AMPLE_SLACK)
        self._for_status.deliver()
        if self._store.uncommitted > _MAX_UNCOMMITTED or self._archiver.has_markers or self.sinks.due:
            self.commit()
        if (self.fetches and self._frontier.dispatch()) or self._for_status or len(self.pipeline):
            self.wake()
        self.fetcher.wake()

    def _tick(self) -> None:
        now, busy = time.monotonic(), self.control.supervisor.busy
        self._ticker = self._loop.call_later(_TICK / 10 if busy else _TICK, self._guarded, self._tick)
        self.health.stepped_at = now
        if now - self._reported_at > 1:
            self._report(now)
        due = commit_is_due(now - self._committed_at, self.fetcher.spare_time)
        if due or (self._waiting_for_commit and not self.health.problem):
            self._committed_at = now
            self._commit_and_unpause()
        if not self.health.problem:
            self._fetch_lost_again()
            for service in (self._status, self.sinks, self._archiver, self.control, self._frontier, self._parser):
                service.tick()
            self.wake()
        self.fetcher.tick()

    def _report(self, now: float) -> None:
        health = self.health
        self._reported_at, health.queues, health.handled = now, self.fetcher.busiest(), self.pipeline.handled
        health.arriving = self.fetcher.arriving()
        self.control.receive(Topic.PROGRESS, health.key, health.heartbeat(len(self.pipeline)))
        control_metrics.export(self.control)
        frontier_metrics.export([self._frontier])

    # Commits

    def commit(self) -> None:
        self._checkpoint.commit()

    def _commit_and_unpause(self) -> None:
        self.commit()
        if self.health.problem:
            self.pipeline.step()
            self.health.problem = None
            log.info("The output can be written again, and the crawl goes on.")

    def _deliver_all(self) -> None:
        while True:
            self.pipeline.for_archiver.deliver()
            self._for_status.deliver()
            self._status.tick()
            if not (self.pipeline.for_archiver or self._for_status):
                return

    def _write_store(self) -> bool:
        self.marks.note_commit(time.time())
        self._store.commit(sync=True)
        return True

    def _after_commit(self) -> None:
        self.sinks.committed()
        self._archiver.committed()
        self._committed_at = time.monotonic()
        waiting, self._waiting_for_commit = self._waiting_for_commit, []
        for future in waiting:
            if not future.done():
                future.set_result(None)

    # What the API needs: see `ControlAccess`

    async def run(self, action: Callable[[Control], T], *, durable: bool = False) -> T:
        result = action(self.control)
        if durable:
            self._waiting_for_commit.append(future := self._loop.create_future())
            await future
        return result

    def entries(self, job: str | None, url: str | None) -> Iterator[UrlRecord | Rejection]:
        return folder_entries(self._database, list(self.control.registry.jobs), job, url)

    # Stopping

    async def drain(self, seconds: float = _DRAIN_TIME) -> None:
        """Lets the requests that are under way end, and closes the files."""
        self.stopping = True
        await self.fetcher.release({0}, seconds)
        deadline = time.monotonic() + seconds
        while not (self.pipeline.empty or self.health.problem or self.failure.done()):
            if self.pipeline.empty_but_for_isolated and time.monotonic() > deadline:
                break  # files that are still being read are neither archived nor done, so the next run fetches them
            await asyncio.sleep(0.005)
        if not self.failure.done():
            self._deliver_all()
            self._archiver.files.seal()
            self.commit()
            self._report(time.monotonic())  # for the last write of the metrics sinks

    async def close(self) -> None:
        if self._ticker:
            self._ticker.cancel()
        self.stopping = True
        self.failure.cancel()
        await self.fetcher.release({0}, 0)
        await self.pipeline.wait_for_writes()
        await self.fetcher.close()
        await self.workers.close()
        self._parser.close()
        self.sinks.close()
        self._archiver.close()
