"""Control on Kafka. The replica that is given the `jobs` partition leads, fenced by a fixed transactional id."""

import asyncio
import logging
import math
import queue
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any, TypeVar

from hostwise_config.jobs.merging import build_job
from hostwise_config.plugin_loading import close_plugins, load_plugins
from hostwise_config.secrets import vault_of
from hostwise_config.settings import Settings
from hostwise_control import metrics
from hostwise_control.api import server as api
from hostwise_control.api.access import NotLeaderError
from hostwise_control.jobs.seed_sources import feed
from hostwise_control.service import Control, shared_cluster
from hostwise_core.errors import HostwiseError, InputError, OutputError
from hostwise_core.files import open_files
from hostwise_core.plugins.base import SeedSource
from hostwise_core.store import Store
from hostwise_core.topics import Topic
from hostwise_runtime.checkpoint import Checkpoint
from hostwise_runtime.downloads import job_files
from hostwise_runtime.kafka import overflow
from hostwise_runtime.kafka.api_access import BrokerProbe, KafkaAccess
from hostwise_runtime.kafka.background_loop import BackgroundLoop
from hostwise_runtime.kafka.clients import BusError
from hostwise_runtime.kafka.crawldb_copy import CrawlDbCopy
from hostwise_runtime.kafka.dead_letters import DeadLetters
from hostwise_runtime.kafka.hanging import HangWatch
from hostwise_runtime.kafka.publisher import Transactions
from hostwise_runtime.kafka.reader import BEGINNING, Entry, Reader, Slot, decoded
from hostwise_runtime.kafka.restoring import open_database
from hostwise_runtime.kafka.runner import Runner
from hostwise_runtime.kafka.trimming import Trimmer
from hostwise_runtime.listening import listen
from hostwise_schemas.base import Message
from hostwise_schemas.jobs import Cluster, Job

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL = 0.02
_MAX_CALLS = 1000
_FORGET_REPLICAS_AFTER = 120
_UPKEEP_EVERY = 3600
_LATE_UPLOADS_WITHIN = 20
_MAX_SECOND_SWEEPS = 1000


class ControlRunner(Runner):
    service = "control"

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        super().__init__(settings, stop)
        build_job({}, settings.defaults, need_seeds=False)
        self._sources = load_plugins(settings.plugins.seed_sources, SeedSource, "plugins.seed_sources")  # type: ignore[type-abstract]
        self._files, self._database = open_files(settings.output), open_database(settings, self.service)
        self._control: Control | None = None
        self._leadership = ExitStack()
        self._calls: queue.Queue[tuple[Callable[[Control], Any], Future[Any]]] = queue.Queue(_MAX_CALLS)
        self._seed_offsets: dict[Slot, int] = {}
        self._seed_offsets_moved = False
        self._archived: dict[int, int] = {}
        self._hangs = HangWatch(self.clients)
        self._trimmer = Trimmer(self.clients)
        self._upkeep_at = 0.0
        self._second_sweeps: deque[tuple[float, str]] = deque(maxlen=_MAX_SECOND_SWEEPS)
        listener = listen("" if settings.api.token else "127.0.0.1", settings.api.port, "api.port")
        self._url = settings.api.advertised_url or f"http://{_own_address(settings)}:{listener.getsockname()[1]}"
        self._background = BackgroundLoop("api")
        self._records = CrawlDbCopy(self.clients, settings, self._database)
        self._job_files = job_files(settings, self._files, settings.state.path)
        access = KafkaAccess(self.call, self._records, self._job_files, BrokerProbe(self.clients))
        self._server = self._background.wait_for(api.serve(access, settings.api, listener, DeadLetters(settings)))

    def close(self) -> None:
        self._refuse_calls()
        self._background.wait_for(self._server.cleanup())
        self._background.close()
        close_plugins(self._sources)
        self._database.close()

    def take_job_entry(self, key: str, message: Message | None) -> None:
        if isinstance(message, Cluster):  # a replica that stands by needs only the leader's address
            self.catalog.apply(key, message)

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        self._transactions.begin()
        self._transactions.send(topic, key, message, partition)

    def on_assigned(self, partitions: set[int]) -> None:
        if 0 not in partitions:
            return
        settings = self.settings
        self._transactions = Transactions(self.clients, self.give_up, "control")
        self._leadership.callback(self._transactions.close)
        self._store = Store(self._database)
        self._store.wipe()
        control = Control(settings, self._store, self, time.time, vault_of(settings), shared_cluster(settings))
        control.supervisor.on_finished = self._clean_up_after
        with closing(Reader(self.clients, self.service)) as reader:
            self._restore(reader, Topic.JOBS, control.registry.apply)
        self._restore(self.reader, Topic.PROGRESS, partial(control.receive, Topic.PROGRESS))
        self._seeds = self._leadership.enter_context(closing(Reader(self.clients, "seeds")))
        self._read_new_seed_partitions()
        self._seed_offsets = dict(self._seeds.positions)
        fresh = Cluster(serial=0, partitions=settings.kafka.partitions, queue_mode=settings.politeness.queue_mode)
        control.registry.write_cluster(control.registry.cluster or fresh, leader_url=self._url)
        self._control = control
        for source in self._sources:
            running = asyncio.run_coroutine_threadsafe(self._feed(source), self._background.loop)
            self._leadership.callback(running.cancel)
        log.info("control leads, with %d jobs", len(control.registry.jobs))

    def _read_new_seed_partitions(self) -> None:
        slots = {(Topic.SEEDS, number) for number in range(self._seeds.partition_count(Topic.SEEDS))}
        if new := slots - self._seeds.positions.keys():
            self._seeds.add(self._seeds.committed(new))

    def _restore(self, reader: Reader, topic: Topic, take: Callable[[str, Message | None], None]) -> None:
        for entries in reader.read_all({(topic, 0): BEGINNING}, self.give_up):
            for entry, message in decoded(entries):
                take(entry.name, message)
            self._store.commit()

    async def _feed(self, source: SeedSource) -> None:
        try:
            await feed(source, KafkaAccess(self.call, self._records, self._job_files), None)
        except HostwiseError as error:
            log.error("%s", error)

    def on_revoked(self, partitions: set[int], orderly: bool) -> None:
        if 0 in partitions:
            self._control = None
            self._leadership.close()
            self._refuse_calls()
            metrics.export(None)

    def _refuse_calls(self) -> None:
        while not self._calls.empty():
            if (future := self._calls.get()[1]).set_running_or_notify_cancel():
                future.set_exception(NotLeaderError(None))

    def step(self) -> None:
        if (control := self._control) is None:
            self._refuse_calls()
            self.stop.wait(0.1)
            return
        seeds = self._seeds.poll(0)
        self._take_seeds(control, seeds)
        for entry, message in decoded(self.reader.poll(0 if seeds else _POLL)):
            control.receive(Topic.PROGRESS, entry.name, message)
        answers = self._take_calls(control)
        try:
            steps = Checkpoint(
                finish_input=control.tick, record_progress=self._transact, after=partial(self._answer, answers)
            )
            steps.commit()
        except BaseException:
            for future, _ in answers:
                if not future.done():
                    future.set_exception(NotLeaderError(None))
            raise

    def _answer(self, answers: list[tuple[Future[Any], Any]]) -> None:
        for future, answer in answers:
            future.set_result(answer)
        self._store.commit()

    def _take_seeds(self, control: Control, entries: list[Entry]) -> None:
        for entry in entries:
            try:
                seed = control.read_seed(entry.value or b"")
                control.add_seeds(seed.job, [seed])
            except (InputError, ValueError) as error:
                self._transactions.begin()
                log.warning("refused the seed in partition %d at %d: %s", entry.partition, entry.offset, error)
                self.dead_letter(entry, str(error), self._transactions)
        if self._seeds.positions != self._seed_offsets:
            self._seed_offsets, self._seed_offsets_moved = dict(self._seeds.positions), True
        self.health.handled += len(entries)

    def _take_calls(self, control: Control) -> list[tuple[Future[Any], Any]]:
        answers = []
        for _ in range(self._calls.qsize()):
            action, future = self._calls.get()
            if future.set_running_or_notify_cancel():
                try:
                    answers.append((future, action(control)))
                except Exception as error:
                    future.set_exception(error)
                    if isinstance(error, BusError):
                        for earlier, _ in answers:
                            earlier.set_exception(error)
                        raise
        return answers

    def _transact(self) -> bool:
        if self._transactions.open or self._seed_offsets_moved:
            offsets = self._seed_offsets if self._seed_offsets_moved else {}
            if not self._transactions.commit(offsets, self._seeds.group()):
                raise BusError("a transaction was aborted")
            self._seed_offsets_moved = False
        return True

    def lags(self) -> dict[Topic, int]:
        return {Topic.SEEDS: sum(map(self._seeds.lag, self._seeds.positions)) if self._control else 0}

    def report(self) -> None:
        super().report()
        self._records.drop_if_unused()
        if (control := self._control) is None:
            return
        self.set_problem(self._hangs.problem(self.admin, time.monotonic()))
        metrics.export(control)
        self._read_new_seed_partitions()
        self._trimmer.step(self.admin, time.monotonic())
        self._watch_archiver(control)
        self._sweep_again(control)
        control.progress.forget_replicas(time.time() - _FORGET_REPLICAS_AFTER)
        if time.monotonic() > self._upkeep_at:
            self._upkeep_at = time.monotonic() + _UPKEEP_EVERY
            self._seed_offsets_moved = True  # offsets that are not committed again expire
            if (retention := self.settings.kafka.retention) > 0:
                self._delete_bodies(overflow.FOLDER, time.time() - retention)

    def _watch_archiver(self, control: Control) -> None:
        """Holds dispatch while the archiver is stuck or far behind, long before retention could cost anything."""
        now, cluster, problem = time.time(), control.registry.cluster, None
        for beat in sorted(control.progress.heartbeats.values(), key=lambda beat: beat.at):
            if beat.service == "archiver":
                self._archived |= beat.positions
                problem = problem or (beat.problem if now - beat.at < 10 else None)
        ends = self.admin.end_offsets(Topic.FETCHED, range(self.settings.kafka.partitions))
        lag = sum(end - self._archived.get(number, 0) for number, end in ends.items())
        most = self.settings.frontier.max_archiver_lag
        if not problem and lag > (most / 2 if cluster and cluster.hold else most):
            problem = "it is more than frontier.max_archiver_lag behind"
        hold = problem and f"waiting for the archiver: {problem}"
        if cluster and hold != cluster.hold:
            log.log(logging.WARNING if hold else logging.INFO, "dispatch %s", f"is {hold}" if hold else "goes on")
            control.registry.write_cluster(cluster, hold=hold)

    def _clean_up_after(self, job: Job) -> None:
        self._delete_bodies(overflow.folder_of(job.id))
        self._second_sweeps.append((time.monotonic() + _LATE_UPLOADS_WITHIN, job.id))

    def _sweep_again(self, control: Control) -> None:
        """An upload that timed out can still arrive, after its job has finished."""
        while self._second_sweeps and self._second_sweeps[0][0] < time.monotonic():
            if (job := self._second_sweeps.popleft()[1]) not in control.registry.unfinished:
                self._delete_bodies(overflow.folder_of(job))

    def _delete_bodies(self, folder: str, written_before: float = math.inf) -> None:
        try:
            for name, written_at in self._files.list(folder):
                if written_at < written_before and not name.startswith(overflow.DOCUMENTS):
                    self._files.delete(name)
        except OutputError as error:
            log.warning("large bodies were not cleaned up: %s", error)

    def call(self, action: Callable[[Control], T]) -> Future[T]:
        """From any thread. The result comes once the action's transaction has committed."""
        if self._control is None or self.stop.is_set():
            leader_url = self.catalog.cluster.leader_url if self.catalog.cluster else None
            raise NotLeaderError(None if leader_url == self._url else leader_url)
        future: Future[T] = Future()
        try:
            self._calls.put_nowait((action, future))
        except queue.Full:
            raise HostwiseError("control is busy") from None
        return future


def _own_address(settings: Settings) -> str:
    if settings.api.token:
        with suppress(OSError):
            address = str(socket.getaddrinfo(socket.gethostname(), None)[0][4][0])
            return f"[{address}]" if ":" in address else address
    return "127.0.0.1"
