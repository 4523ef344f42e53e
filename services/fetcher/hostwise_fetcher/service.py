"""The fetcher service: runs the dispatcher's requests on an asyncio loop."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine

from hostwise_config.settings import Settings
from hostwise_core.catalog import Catalog
from hostwise_core.topics import Outbox, Topic
from hostwise_core.urls import is_address
from hostwise_fetcher import metrics
from hostwise_fetcher.dispatcher import Dispatcher
from hostwise_fetcher.politeness.queue_reports import busiest
from hostwise_fetcher.robots.cache import Site
from hostwise_fetcher.task import Task, TaskQueue
from hostwise_fetcher.transports.downloader import Download, Downloader
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import WebClient
from hostwise_schemas.base import Message
from hostwise_schemas.fetching import FetchRequest
from hostwise_schemas.progress import QueueReport
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import SeedSettings

log = logging.getLogger(__name__)


class Fetcher:
    def __init__(
        self, settings: Settings, catalog: Catalog, outbox: Outbox, client: WebClient, may_send: Callable[[], bool]
    ) -> None:
        """`may_send` is asked before every start. While it says no, `tick` must keep being called."""
        self._settings, self._catalog, self._outbox, self._client = settings, catalog, outbox, client
        self._may_send = may_send
        self._dispatcher = dispatcher = Dispatcher(settings, catalog, outbox, self, time.monotonic, time.time)
        self._downloader = Downloader(settings, client, dispatcher.robots, dispatcher.admission, outbox)
        self._running: dict[asyncio.Task[None], int] = {}
        self._lookups = asyncio.Semaphore(settings.fetcher.concurrency)
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = 0.0
        self._run_queued = False
        catalog.listeners.append(self._forget_if_finished)
        metrics.MAX_ACTIVE.set(settings.fetcher.concurrency)
        if settings.plugins.page_actions or any(entry.use == "browser" for entry in settings.plugins.protocols):
            self.prepare_browser()

    def prepare_browser(self) -> None:
        """Raises InputError if there is no browser, or a page action is wrong."""
        self._downloader.browsing.renderer()

    @property
    def spare_time(self) -> float:
        """How long other work may occupy the event loop without delaying a request."""
        if self._timer is None:
            return math.inf
        return 0 if self._dispatcher.scheduler.active else self._timer_at - time.monotonic()

    @property
    def idle(self) -> bool:
        return not len(self._dispatcher.attempts)

    @property
    def has_backlog(self) -> bool:
        """Whether requests are under way or can start at once, and others wait behind them."""
        active = self._dispatcher.scheduler.active
        return len(self._dispatcher.attempts) > active and (active > 0 or self._run_queued)

    def arriving(self) -> dict[str, int]:
        """By job, the bytes so far of the bodies that are being downloaded."""
        return self._client.arriving()

    def busiest(self) -> tuple[QueueReport, ...]:
        return busiest(self._dispatcher.scheduler.queues.values(), 10, time.monotonic(), time.time())

    def inherit(self, partition: int) -> None:
        """The partition's former owner may have just made a request, so each host's delay is waited out first."""
        self._dispatcher.inherited_at[partition] = time.monotonic()

    def receive(self, topic: Topic, key: str, request: Message | None, /, partition: int = 0) -> bool:
        """Returns whether an answer will follow. None does for a copy, or for a job that has been deleted."""
        assert isinstance(request, FetchRequest)
        if (task := self._dispatcher.take(request)) is None:
            return False
        if self._settings.politeness.queue_mode == "ip" and request.queue is None and not is_address(task.host):
            self._spawn(self._forward_by_address(task), partition)
        else:
            self._dispatcher.enqueue(task, partition)
            self.wake()
        return True

    async def _forward_by_address(self, task: Task) -> None:
        """Sends a request to the partition of its host's address."""
        try:
            if verdict := self._dispatcher.admission.by_job(task):
                return self._dispatcher.answer(task, None, verdict)
            async with self._lookups:
                address = await self._client.resolve(task.host)
        except FetchError as error:
            return self._dispatcher.answer(task, None, None, Download(error=error))
        finally:
            self._dispatcher.attempts.drop(task.attempt)
        queue = f"[{address}]" if ":" in address and "[" not in address else address
        self._outbox.send(Topic.URLS, queue, task.request.model_copy(update={"queue": queue}))
        return None

    def _forget_if_finished(self, job: str) -> None:
        if self._catalog.finished(job):
            self._client.forget(job)

    def tick(self) -> bool:
        dispatcher = self._dispatcher
        dispatcher.tick()
        dispatcher.scheduler.concurrency, idle = dispatcher.throttle.limits(time.monotonic())
        self._client.limit_idle_connections(idle)
        active = dispatcher.scheduler.active
        metrics.ACTIVE.set(active)
        metrics.WAITING.set(max(len(dispatcher.attempts) - active, 0))
        metrics.QUEUES.set(len(dispatcher.scheduler.queues))
        self._run()
        return False

    def wake(self) -> None:
        """Has the event loop start the requests that are due."""
        if not self._run_queued:
            self._run_queued = True
            asyncio.get_running_loop().call_soon(self._run)

    def _run(self) -> None:
        self._run_queued = False
        if not self._may_send():
            return
        now = time.monotonic()
        again = self._dispatcher.scheduler.run(now)
        if again is not None and (self._timer is None or again < self._timer_at):
            if self._timer:
                self._timer.cancel()
            self._timer_at = again
            self._timer = asyncio.get_running_loop().call_later(max(again - now, 0.001), self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self._run()

    def robots_owner(self, request: FetchRequest, seed: SeedSettings) -> str:
        return self._downloader.robots_owner(request, seed)

    def look_up(self, queue: TaskQueue) -> None:
        self._spawn(self._look_up(queue, queue.peek()), queue.partition)

    async def _look_up(self, queue: TaskQueue, task: Task) -> None:
        address = ""
        try:
            async with self._lookups:
                address = await self._downloader.address(task)
        finally:
            self._dispatcher.servers.set_address(queue, address, time.monotonic())
            self.wake()

    def reserve(self, task: Task) -> bool:
        return self._downloader.reserve(task)

    def start(self, queue: TaskQueue, task: Task, site: Site | None) -> None:
        self._spawn(self._request(queue, task, site), queue.partition)

    def _spawn(self, work: Coroutine[None, None, None], partition: int) -> None:
        running = asyncio.get_running_loop().create_task(work)
        self._running[running] = partition
        running.add_done_callback(self._running.pop)

    async def _request(self, queue: TaskQueue, task: Task, site: Site | None) -> None:
        dispatcher, started, capture, download = self._dispatcher, time.monotonic(), None, None
        queue.note_real_start(started)
        try:
            if site:
                capture = await self._downloader.fetch_robots(task, site, queue.delay)
            else:
                download = await self._downloader.fetch(task)
        except asyncio.CancelledError:
            dispatcher.abandoned(queue, task)
            raise
        except Exception as error:
            log.exception("could not fetch %s", task.request.url)
            failure = FetchError(Reason.INTERNAL_ERROR, repr(error))
            if site:
                dispatcher.robots.take_failure(site, failure, time.monotonic(), queue.delay, finite=True)
            else:
                download = Download(error=failure)
        if download:
            dispatcher.fetched(queue, task, download, started)
        else:
            dispatcher.robots_fetched(queue, task, capture)
        self.wake()

    async def release(self, partitions: set[int], deadline: float) -> None:
        """Starts nothing more for these partitions, and gives what is under way that many seconds to end."""
        self._dispatcher.drop_waiting(partitions)
        await asyncio.sleep(0)  # so that every task has begun, and can clean up if it is cancelled
        running = [task for task, partition in self._running.items() if partition in partitions]
        if running:
            _, late = await asyncio.wait(running, timeout=deadline)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        self._dispatcher.forget_queues(partitions)

    def cancel_requests(self) -> None:
        for task in self._running:
            task.cancel()

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        await self._downloader.close()
