"""The embedded adapter: the six services on one loop, passing objects, with a group commit each second.

A result is archived before its outcome reaches status, and a commit syncs the files before it writes the store.
So whatever the store calls fetched is in a file, and a restart cuts the files back to what the store knows.
"""

import asyncio
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from hostwise_archiver.archiver import Archiver
from hostwise_archiver.reporting import publish_tallies, send_echo
from hostwise_config.secrets import Vault
from hostwise_config.settings import Settings
from hostwise_control import metrics as control_metrics
from hostwise_control.service import Control
from hostwise_core.catalog import Catalog
from hostwise_core.errors import OutputError
from hostwise_core.files import Folder
from hostwise_core.store import NUMBER, Database, Store
from hostwise_core.topics import Topic
from hostwise_fetcher.service import Fetcher
from hostwise_fetcher.transports.http import WebClient
from hostwise_fetcher.transports.spool import empty_spool
from hostwise_frontier import metrics as frontier_metrics
from hostwise_frontier.service import Frontier
from hostwise_parser.service import Parser
from hostwise_runtime.embedded.folder import CrawlFolder
from hostwise_runtime.embedded.folder_desk import folder_entries
from hostwise_runtime.embedded.results import Results
from hostwise_runtime.embedded.workers import Workers
from hostwise_runtime.vitals import Vitals
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import Outcome, Rejection, UrlRecord
from hostwise_schemas.fetching import Fetched
from hostwise_schemas.progress import Marker
from hostwise_status.service import Status

log = logging.getLogger(__name__)

T = TypeVar("T")

_TICK = 0.05
_LITTLE_SLACK, _AMPLE_SLACK = 0.005, 0.1
_COMMIT_EVERY = 1
_MAX_UNCOMMITTED = 30_000


class Engine:
    def __init__(self, settings: Settings, folder: CrawlFolder, database: Database) -> None:
        self._folder, self._database, self._store = folder, database, Store(database)
        self._marks = self._store.table("marks", NUMBER)
        self._loop = asyncio.get_running_loop()
        self._catalog = catalog = Catalog(settings.plugins.schemes)
        # A key that dies with the process keeps passwords out of the folder. The job file supplies them on each run.
        vault = Vault(secrets.token_hex(32))
        self.control = Control(settings, self._store, self, time.time, vault, embedded=True)
        for key, entry in self.control.ledger.entries():
            catalog.apply(key, entry)
        self.client = WebClient(settings, empty_spool(folder.state), vault.unseal)
        self.fetcher = Fetcher(settings, catalog, self, self.client, self._may_send)
        self._parser = Parser(settings, catalog, self, None)
        self._status = Status(settings, catalog, self._store, self, time.time)
        self._frontier = Frontier(settings, catalog, self._store, self, time.time)
        self._archiver = Archiver(
            settings,
            Folder(folder.path),
            self._store,
            owner="0",
            partition=0,
            work_dir=folder.state,
            clock=time.time,
            resumable=True,
        )
        self._workers = Workers(settings.parser.workers)
        self.results = Results(catalog, self._archiver, self._parser, self._workers, self.wake)
        self._markers: dict[str, Marker] = {}
        self._for_status: deque[Message] = deque()
        self._routes: dict[Topic, Callable[[str, Any], object]] = {
            Topic.STATUS: lambda _, message: self._for_status.append(message),
            Topic.CRAWLDB: partial(self._frontier.receive, Topic.CRAWLDB),
            Topic.URLS: lambda _, request: self.fetcher.accept(request),
            Topic.FETCHED: self._take_result,
            Topic.DOCUMENTS: lambda _, document: self.results.documents.append(document),
            Topic.JOBS: catalog.apply,
            Topic.PROGRESS: self.control.take_progress,
        }
        self.vitals = Vitals("crawl", ready=True)
        self.may_go_on: Callable[[], bool] = lambda: True
        self.stopping = False
        self.failure: asyncio.Future[None] = self._loop.create_future()
        self._turn_queued = False
        self._committed_at = self._reported_at = time.monotonic()
        self._durable: list[asyncio.Future[None]] = []
        self._ticker: asyncio.TimerHandle | None = None

    @property
    def last_run_ended(self) -> float | None:
        """As near as the store knows."""
        millis = self._marks.get("committed_at")
        return None if millis is None else millis / 1000

    def remember(self, fact: str) -> None:
        self._marks.put(fact, 1)

    def remembers(self, fact: str) -> bool:
        return bool(self._marks.get(fact))

    def start(self) -> None:
        self._archiver.recover()
        if self.last_run_ended is not None:
            self.fetcher.inherit(0)
        self.commit()  # so that even a run which dies at once is known to have run
        self._guarded(self._tick)

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        self._routes[topic](key, message)

    def _may_send(self) -> bool:
        blocked = self.stopping or self.vitals.problem or self.results.full
        return not blocked and self.may_go_on()

    def _take_result(self, _: str, message: Fetched | Marker) -> None:
        if isinstance(message, Fetched):
            self.results.add(message)
        else:
            self._markers[message.token] = message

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
            if self.vitals.problem is None:
                log.error("%s. The crawl is paused, with nothing lost, until that is mended", error)
            self.vitals.problem = str(error)
        except Exception as error:
            self.failure.set_exception(error)

    def _turn(self) -> None:
        self._turn_queued = False
        if self.vitals.problem:
            return
        slack = self.fetcher.slack
        if slack < _LITTLE_SLACK and self.results.can_wait:
            return  # until a later tick: the hosts' clocks come first, and a larger batch costs less
        self.results.step(self._settle, briefly=slack < _AMPLE_SLACK)
        self._update_status()
        if self._store.uncommitted > _MAX_UNCOMMITTED:
            self.commit()
        if self._markers and not self.results.writing:
            self._close_files()
        if self._frontier.dispatch() or self._for_status or (len(self.results) and not self.results.writing):
            self.wake()
        self.fetcher.go_on()

    def _settle(self, outcome: Outcome) -> None:
        self._for_status.append(outcome)
        self.vitals.handled += 1
        if outcome.result in ("ERROR", "FETCH_ERROR"):
            self.vitals.errors += 1
            self.vitals.note(outcome)

    def _close_files(self) -> None:
        self.results.write_documents()
        for marker in self._markers.values():
            self._archiver.seal(marker.close_job)
        self.commit()
        while self._markers:
            send_echo(self, self._markers.popitem()[1], 0)

    def _update_status(self) -> None:
        waiting, handle = self._for_status, partial(self._status.receive, Topic.STATUS, "")
        while waiting:
            handle(waiting.popleft())

    def _tick(self) -> None:
        supervisor, now = self.control.supervisor, time.monotonic()
        self._ticker = self._loop.call_later(_TICK / 10 if supervisor.busy else _TICK, self._guarded, self._tick)
        self.vitals.stepped_at = now
        if now - self._reported_at > 1:
            self._report(now)
        if now - self._committed_at > _COMMIT_EVERY or (self._durable and not self.vitals.problem):
            self._committed_at = now
            self._mend_and_commit()
        if not self.vitals.problem:
            self._status.tick()
            if not self.results.writing:
                publish_tallies(self, self._archiver)
            supervisor.step()
            self._frontier.tick()
            self.wake()
        self.fetcher.tick()

    def _mend_and_commit(self) -> None:
        self.commit()
        if self.vitals.problem:
            self.results.step(self._settle)
            if not self.results.writing:
                self.vitals.problem = None
                log.info("The output can be written again, and the crawl goes on.")

    def _report(self, now: float) -> None:
        self._reported_at, self.vitals.queues = now, self.fetcher.busiest()
        self.control.take_progress(self.vitals.key, self.vitals.heartbeat(len(self.results)))
        control_metrics.export(self.control)
        frontier_metrics.export([self._frontier])

    def commit(self) -> None:
        if self.results.writing:
            return
        self.results.write_documents()
        self._update_status()
        self._status.tick()
        publish_tallies(self, self._archiver)
        self._archiver.sync()
        self._marks.put("committed_at", int(time.time() * 1000))
        self._store.commit(sync=True)
        self._archiver.publish()
        self._committed_at = time.monotonic()
        waiting, self._durable = self._durable, []
        for future in waiting:
            if not future.done():
                future.set_result(None)

    async def run(self, action: Callable[[Control], T], *, durable: bool = False) -> T:
        result = action(self.control)
        if durable:
            self._durable.append(future := self._loop.create_future())
            await future
        return result

    def entries(self, job: str | None, url: str | None) -> Iterator[UrlRecord | Rejection]:
        return folder_entries(self._database, list(self.control.ledger.jobs), job, url)

    async def drain(self, seconds: float) -> None:
        """Lets the requests that are under way end, and closes the files."""
        self.stopping = True
        await self.fetcher.release({0}, seconds)
        while not (self.results.empty or self.vitals.problem or self.failure.done()):
            await asyncio.sleep(0.005)
        await self.results.wait_for_write()
        if not self.failure.done():
            self._archiver.seal()
            self.commit()
            self._report(time.monotonic())  # for the last write of the metrics sinks

    async def close(self) -> None:
        if self._ticker:
            self._ticker.cancel()
        self.stopping = True
        self.failure.cancel()
        await self.fetcher.release({0}, 0)
        await self.results.wait_for_write()
        await self.fetcher.close()
        await self._workers.close()
        self._parser.close()
        self._archiver.abandon()
