"""What every service does on Kafka: join its group, follow the jobs, report, and start over after a broker fault."""

import base64
import json
import logging
import re
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import ClassVar

from prometheus_client import Counter, Gauge

from hostwise_config.settings import Settings
from hostwise_core.catalog import Catalog
from hostwise_core.errors import HostwiseError, OutputError
from hostwise_core.topics import Topic
from hostwise_core.urls import host_of
from hostwise_runtime.health import Health
from hostwise_runtime.kafka import overflow, wire
from hostwise_runtime.kafka.admin import Admin
from hostwise_runtime.kafka.clients import BusError, Clients, kafka_errors
from hostwise_runtime.kafka.job_feed import JobFeed
from hostwise_runtime.kafka.membership import Membership
from hostwise_runtime.kafka.publisher import Publisher
from hostwise_runtime.kafka.reader import Entry, Reader
from hostwise_runtime.topology import SERVICES
from hostwise_schemas.base import Message
from hostwise_schemas.dead_letters import DeadLetter
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Fetched

log = logging.getLogger(__name__)

DRAIN_TIME = 7  # of the 10 s that a service has after SIGTERM
POLL = 0.05

_LAG = Gauge("hostwise_consumer_lag", "Messages that this replica has yet to read.", ["service", "topic"])
_PARTITIONS = Gauge("hostwise_owned_partitions", "Partitions that this replica has.", ["service"])
_PROBLEM = Gauge(
    "hostwise_service_blocked", "1 while a failing disk, store or broker holds this replica up.", ["service"]
)
_DEAD_LETTERS = Counter("hostwise_dead_letters", "Messages that could not be processed.", ["service"])
_HEARTBEAT_EVERY = 2
_LAST_COMMIT_WITHIN = 2
_SECRETS = re.compile(
    rb'(?<=://)[^/\s]*(?=@)|^[^/\s:@"]+:[^/\s]*(?=@)|(?<=password")\s*:\s*(?:"(?:[^"\\]|\\.)*"?|[^,}]*)|(?<=password=)[^\t]*',
    re.IGNORECASE,
)
_CREDENTIAL_KEYS = {"username", "password", "basic_auth", "cookies", "headers", "browser_state"}


def _with_credentials_masked(seed: bytes) -> bytes:
    """A seed may not hold a job file's keys. One that does is refused, and its secrets must not be stored."""

    def masked(value: object) -> object:
        if isinstance(value, list):
            return list(map(masked, value))
        if not isinstance(value, dict):
            return value
        return {k: "***" if k in _CREDENTIAL_KEYS else v if k == "metadata" else masked(v) for k, v in value.items()}

    with suppress(ValueError, RecursionError):
        if (hidden := masked(given := json.loads(seed))) != given:
            return json.dumps(hidden).encode()
    return seed


class Runner(ABC):
    service: ClassVar[str]

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        self.settings, self.stop = settings, stop
        self.reads = SERVICES[self.service].reads
        self.topic = self.reads[0]
        self.health = Health(self.service)
        self.catalog = Catalog(settings.plugins.schemes)
        self.clients = Clients(settings.kafka, self.service)
        self.backlog: deque[Entry] = deque()
        self._stopped_at: float | None = None
        self._reported_at = 0.0
        self._lag_topics: set[Topic] = set()
        self._dead_letters = _DEAD_LETTERS.labels(self.service)

    @abstractmethod
    def on_assigned(self, partitions: set[int]) -> None: ...

    @abstractmethod
    def on_revoked(self, partitions: set[int], orderly: bool) -> None:
        """If `orderly`, they are still ours until this returns. It is also called, not orderly, after a failure."""

    @abstractmethod
    def step(self) -> None:
        """Does some work, or waits briefly for it."""

    def connected(self, cleanup: ExitStack) -> None:  # noqa: B027
        """Called at the start of each session."""

    def close(self) -> None:  # noqa: B027
        """Called once, after the last session."""

    def restored(self) -> bool:
        return True

    def take_job_entry(self, key: str, message: Message | None) -> None:
        self.catalog.apply(key, message)

    def give_up(self) -> bool:
        """Whether to stop waiting for the broker. The liveness probe does not count that wait as a hang."""
        self.health.stepped_at = time.monotonic()
        return self.time_left() <= -1

    def time_left(self) -> float:
        """For finishing work before a hand-over or an exit."""
        if self.stop.is_set() and self._stopped_at is None:
            self._stopped_at = time.monotonic()
        return DRAIN_TIME if self._stopped_at is None else self._stopped_at + DRAIN_TIME - time.monotonic()

    def retry_commit(self, commit: Callable[[], bool]) -> None:
        """For the last commit before a hand-over. The broker refuses commits for a moment in each rebalance."""
        deadline = time.monotonic() + _LAST_COMMIT_WITHIN
        while not commit() and time.monotonic() < deadline and not self.give_up():
            time.sleep(POLL)

    def run(self, deployed: Settings) -> None:
        """`deployed` are the settings with the partition count that the topics were made with."""
        self.settings, self.clients.settings = deployed, deployed.kafka
        self.clients.quiet = False
        self.jobs = JobFeed(self.clients, self.settings, self.service, self.take_job_entry, self.give_up)
        try:
            while not self.stop.is_set():
                try:
                    self._session()
                except BusError as error:
                    self.health.ready = False
                    self.set_problem(str(error))
                    self.stop.wait(1)
        finally:
            self.close()

    def _session(self) -> None:
        with kafka_errors("serving"), ExitStack() as cleanup:
            self.admin = Admin(self.clients)
            self.publisher = Publisher(self.clients, self.give_up)
            cleanup.callback(self.publisher.close)
            self.reader = Reader(self.clients, self.service)
            cleanup.callback(self.reader.close)
            self.jobs.open(self.admin, cleanup)
            self.connected(cleanup)
            self.membership = Membership(self.clients, self.service, self.topic, self._revoke)
            cleanup.callback(self.membership.close)
            try:
                self.set_problem(None)
                while not self.stop.is_set():
                    self._turn()
            except BaseException:
                with suppress(HostwiseError):
                    self._revoke(set(self.membership.partitions), False)
                raise
            self.health.ready = False
            self._revoke(set(self.membership.partitions), True)
            self.publisher.send(Topic.PROGRESS, self.health.key, None)
            self.publisher.flush()

    def follow_group(self) -> None:
        if gained := self.membership.poll():
            log.info("%s gained the partitions %s", self.service, sorted(gained))
            self.on_assigned(gained)

    def _turn(self) -> None:
        self.follow_group()
        self.jobs.poll()
        self.publisher.poll()
        try:
            self.step()
        except OutputError as error:
            self.set_problem(f"{error}. Paused, with nothing lost, until that is fixed")
            self.stop.wait(1)
        self.health.stepped_at = now = time.monotonic()
        self.health.ready = self.membership.joined and self.restored()
        if now - self._reported_at > _HEARTBEAT_EVERY:
            self._reported_at = now
            self.report()
        self.publisher.send_now()

    def _revoke(self, partitions: set[int], orderly: bool) -> None:
        if not partitions:
            return
        log.info("%s gives up the partitions %s", self.service, sorted(partitions))
        self.backlog = deque(entry for entry in self.backlog if entry.partition not in partitions)
        self.on_revoked(partitions, orderly)
        self.reader.remove([slot for slot in self.reader.positions if slot[1] in partitions])

    def set_problem(self, problem: str | None) -> None:
        """What holds this replica up, for its probes, heartbeats and log. None says that it works."""
        if problem and problem != self.health.problem:
            log.error("%s: %s", self.service, problem)
        elif self.health.problem and not problem:
            log.info("%s is working again", self.service)
        self.health.problem, self.health.stepped_at = problem, time.monotonic()
        _PROBLEM.labels(self.service).set(bool(problem))

    def lags(self) -> dict[Topic, int]:
        lags = {self.topic: 0}
        for slot in self.reader.positions:
            lags[slot[0]] = lags.get(slot[0], 0) + self.reader.lag(slot)
        return lags

    def report(self) -> None:
        lags = dict.fromkeys(self._lag_topics, 0) | self.lags()
        self._lag_topics = set(lags)
        for topic, lag in lags.items():
            _LAG.labels(self.service, topic).set(lag)
        _PARTITIONS.labels(self.service).set(len(self.membership.partitions))
        positions = {number: at for (topic, number), at in self.reader.positions.items() if topic is self.topic}
        self.publisher.send(Topic.PROGRESS, self.health.key, self.health.heartbeat(sum(lags.values()), positions))

    def decode(self, entry: Entry) -> Message:
        """Returns once the catalog is as new as the message."""
        message = wire.decode(entry.topic, entry.value or b"")
        self.jobs.require(message.newest_serial())
        if isinstance(message, Fetched | Document):
            overflow.check_names(message)
        return message

    def process(self, entry: Entry, handle: Callable[[Entry, Message], None], decoded: Message | None = None) -> None:
        """Decodes and handles one entry. If that fails for a reason of its own, it goes to `dead-letters`."""
        try:
            handle(entry, decoded or self.decode(entry))
            self.health.handled += 1
        except HostwiseError:
            raise
        except Exception as error:
            known = isinstance(error, wire.WireError | FileNotFoundError)
            reason = str(error) if known else repr(error)
            log.error("%s cannot process %s %d at %d: %s", self.service, *entry[:3], reason, exc_info=not known)
            self.dead_letter(entry, reason, self.publisher)
            outcome = wire.outcome_for_poison(entry.value or b"", self.service, reason)
            if outcome and self.service != "archiver":
                self.publisher.send(Topic.STATUS, host_of(outcome.url), outcome)
            self.publisher.flush()

    def dead_letter(self, entry: Entry, reason: str, publisher: Publisher) -> None:
        original = entry.value or b""
        most = self.settings.kafka.max_message_size // 2
        value = original[:most]
        if entry.topic is Topic.SEEDS:
            value = _SECRETS.sub(b"***", _with_credentials_masked(original)[:most])
        letter = DeadLetter(
            topic=entry.topic,
            partition=entry.partition,
            offset=entry.offset,
            service=self.service,
            at=time.time(),
            reason=reason[:2000],
            value=base64.b64encode(value).decode(),
            cut=value != original,
        )
        key = entry.key and _SECRETS.sub(b"***", entry.key[:10_000])
        publisher.send_bytes(Topic.DEAD_LETTERS, key, wire.encode(letter), headers=wire.headers_of(letter))
        self.health.errors += 1
        self._dead_letters.inc()
