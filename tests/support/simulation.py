"""The real services on a fake bus, web and clock. A seed decides every order of events, so a run can be repeated.

As on Kafka, messages cross the bus as bytes, each partition keeps its order, and nothing else does.
"""

import random
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from zlib import crc32

from hostwise_archiver.service import Archiver
from hostwise_archiver.tallies import Tallies
from hostwise_config.secrets import Vault
from hostwise_config.settings_loading import settings_from
from hostwise_control.reports import job_reports as reports
from hostwise_control.reports.explain import explain
from hostwise_control.service import Control, shared_cluster
from hostwise_core.catalog import Catalog
from hostwise_core.files import Folder
from hostwise_core.store import Store
from hostwise_core.topics import Topic
from hostwise_fetcher.dispatcher import Dispatcher
from hostwise_frontier.service import Frontier
from hostwise_parser.service import Parser
from hostwise_runtime.kafka import wire
from hostwise_runtime.topology import SERVICES
from hostwise_schemas.crawldb import Rejection, UrlRecord
from hostwise_status.service import Status
from support.fake_web import FakeTransports, FakeWeb

START = 1_800_000_000.0
_TICK = 0.05
_LONGEST_TICK = 600


@dataclass
class Reader:
    """One consumer's place in one partition."""

    log: list
    handle: object
    position: int = 0
    queued: bool = False
    stalled: bool = False


@dataclass
class Replica:
    """A service with its own view of the `jobs` topic."""

    catalog: Catalog
    store: Store
    service: object = None
    readers: dict[Topic, Reader] = field(default_factory=dict)


class Simulation:
    def __init__(self, database, web=None, settings=None, *, seed=0, partitions=3, lag=0.02):
        """`lag` is the usual most that a message waits on the bus. Now and then one waits twenty times as long."""
        base = {"kafka.partitions": partitions, "jobs.allow": ["ignore_robots", "delay"]}
        self._given = base | (settings or {})
        self.settings = settings_from(self._given)
        self.web, self.now, self.random = web or FakeWeb(), START, random.Random(seed)
        self.partitions, self.logs = range(partitions), defaultdict(list)
        self.finished = {}
        self._database, self._lag = database, lag
        self._events, self._order, self._readers = [], count(), defaultdict(list)
        self._quiet_since = self._tick_at = self._run_at = START
        random.seed(seed)  # the back-off's jitter
        self.statuses = [self._start_status(number, self._new_store()) for number in self.partitions]
        self.frontiers = [self._start_frontier(number, self._new_store()) for number in self.partitions]
        self._start_control(self._new_store())
        self._start_fetcher()
        self._start_parser()
        self._start_archiver()

    # The clock and the bus

    def clock(self):
        return self.now

    def after(self, seconds, action):
        heappush(self._events, (self.now + seconds, next(self._order), action))

    def run(self, seconds=None, until=None):
        """For that long, or until the condition holds, which it must within a simulated month."""
        end = self.now + (30 * 86_400 if seconds is None else seconds)
        self._stir()
        while not (until and until()):
            due = min(self._tick_at, self._events[0][0]) if self._events else self._tick_at
            if due > end:
                self.now = end
                assert until is None, f"still waiting: {reports.job_reports(self.control)}"
                return
            self.now = max(self.now, due)
            self._tick() if due == self._tick_at else heappop(self._events)[2]()

    def _stir(self):
        self._quiet_since, self._tick_at = self.now, min(self._tick_at, self.now + _TICK)

    def send(self, topic, key, message, partition=None):
        if topic in (Topic.JOBS, Topic.PROGRESS):
            partition = 0
        elif partition is None:
            partition = self.partition_of(key)
        self.logs[topic, partition].append((key, message and wire.decode(topic, wire.encode(message))))
        self._stir()
        for reader in self._readers[topic, partition]:
            self._offer(reader)

    def partition_of(self, key):
        return crc32(key.encode()) % len(self.partitions)

    def _offer(self, reader):
        if not reader.queued:
            reader.queued = True
            slowness = 20 if self.random.random() < 0.03 else 1
            self.after(self.random.uniform(0, self._lag * slowness), partial(self._deliver, reader))

    def _deliver(self, reader):
        reader.queued = False
        if not reader.stalled:
            self._read(reader, self.random.choice((1, 4, 50)))
            if reader.position < len(reader.log):
                self._offer(reader)

    def _read(self, reader, most=None):
        for key, message in reader.log[reader.position : most and reader.position + most]:
            reader.position += 1
            reader.handle(key, message)
            self._stir()

    def stall(self, reader, seconds):
        def go_on():
            reader.stalled = False
            self._offer(reader)

        reader.stalled = True
        self.after(seconds, go_on)

    def _subscribe(self, topic, partition, handle, position=0):
        reader = Reader(self.logs[topic, partition], handle, position)
        self._readers[topic, partition].append(reader)
        self._offer(reader)
        return reader

    def _compacted(self, topic, partition):
        latest = {}
        for key, message in self.logs[topic, partition]:
            latest.pop(key, None)
            latest[key] = message
        return [(key, message and message.model_copy(deep=True)) for key, message in latest.items() if message]

    def _tick(self):
        """The longer nothing has happened, the longer the tick, so that days pass quickly."""
        self._tick_at = self.now + min(max((self.now - self._quiet_since) / 8, _TICK), _LONGEST_TICK)
        for replica in self.statuses:
            replica.service.tick()
        for replica in self.frontiers:
            replica.service.tick()
            replica.service.dispatch()
        self.dispatcher.tick()
        self._start_requests()
        self.control.tick()
        for store in self.stores():
            store.commit()

    # The services

    def _new_store(self):
        return Store(self._database, f"{self.random.getrandbits(32)}-{next(_STORE_NUMBERS)}")

    def stores(self):
        return [self._control_store, *(replica.store for replica in (*self.statuses, *self.frontiers))]

    def _replica(self, store=None):
        replica = Replica(Catalog(self.settings.plugins.schemes), store)
        for entry in self._compacted(Topic.JOBS, 0):
            replica.catalog.apply(*entry)
        end = len(self.logs[Topic.JOBS, 0])
        replica.readers[Topic.JOBS] = self._subscribe(Topic.JOBS, 0, replica.catalog.apply, end)
        return replica

    def _outbox(self, service):
        def send(topic, key, message, partition=None):
            assert topic in SERVICES[service].writes, f"the topology does not let {service} write {topic}"
            self.send(topic, key, message, partition)

        return SimpleNamespace(send=send)

    def _consume(self, replica, service, partition, receive, position=0):
        def when_understood(topic, key, message):
            jobs = replica.readers[Topic.JOBS]
            while message and message.newest_serial() > replica.catalog.serial and jobs.position < len(jobs.log):
                self._read(jobs, 1)
            receive(topic, key, message)

        for topic in SERVICES[service].reads:
            replica.readers[topic] = self._subscribe(topic, partition, partial(when_understood, topic), position)

    def _start_status(self, number, store, position=0):
        replica = self._replica(store)
        replica.service = Status(self.settings, replica.catalog, store, self._outbox("status"), self.clock, number)
        self._consume(replica, "status", number, replica.service.receive, position)
        return replica

    def _start_frontier(self, number, store, position=0):
        replica, outbox = self._replica(store), self._outbox("frontier")
        replica.service = Frontier(self.settings, replica.catalog, store, outbox, self.clock, len(self.partitions))
        self._consume(replica, "frontier", number, replica.service.receive, position)
        return replica

    def _start_control(self, store, position=0):
        vault, hosting = Vault("a test's key, long enough"), shared_cluster(self.settings)
        self.control = Control(self.settings, store, self._outbox("control"), self.clock, vault, hosting)
        self.control.supervisor.on_finished = self._note_finished
        self._control_store = store
        self._progress = self._subscribe(Topic.PROGRESS, 0, partial(self.control.receive, Topic.PROGRESS), position)

    def _start_fetcher(self):
        self.fetcher = self._replica()
        self.transports = FakeTransports(self, self._start_requests)
        self.dispatcher = Dispatcher(
            self.settings, self.fetcher.catalog, self._outbox("fetcher"), self.transports, self.clock, self.clock
        )
        for number in self.partitions:
            self._consume(self.fetcher, "fetcher", number, partial(self._take_request, number))

    def _take_request(self, partition, _topic, _key, request):
        if task := self.dispatcher.take(request):
            self.dispatcher.enqueue(task, partition)
            self._start_requests()

    def _start_requests(self):
        again = self.dispatcher.scheduler.run(self.now)
        if again is not None and not self.now < self._run_at <= again:
            self._run_at = again
            heappush(self._events, (again, next(self._order), self._start_requests))

    def _start_parser(self):
        self._parser = replica = self._replica()
        replica.service = Parser(self.settings, replica.catalog, self._outbox("parser"), None)
        for number in self.partitions:
            self._consume(replica, "parser", number, lambda *entry: replica.service.receive(*entry))

    def _start_archiver(self):
        def archive(archiver, *entry):
            archiver.receive(*entry)
            archiver.committed()

        replica, outbox = self._replica(), self._outbox("archiver")
        for number in self.partitions:
            place = {"owner": f"p{number}", "partition": number, "work_dir": _NOWHERE, "resumable": False}
            store, files = self._new_store(), Folder(_NOWHERE)
            archiver = Archiver(self.settings, replica.catalog, store, outbox, self.clock, files, **place)
            archiver.files = _BucketCounter(store, number)
            self._consume(replica, "archiver", number, partial(archive, archiver))

    def _note_finished(self, job):
        """Checks, for every job of every test, that finished means finished."""
        self.finished[job.id] = self.now
        assert not [record.url for record in self.records(job.id).values() if record.next_fetch is not None]
        for replica in self.statuses:
            reader = replica.readers[Topic.STATUS]
            unread = [each for _, each in reader.log[reader.position :] if getattr(each, "job", None) == job.id]
            assert not [each for each in unread if each.type == "links"]

    # Crashes

    def _end(self, replica):
        for reader in replica.readers.values():
            reader.stalled = True

    def restart_status(self, number, *, keep_store):
        old = self.statuses[number]
        old.service.tick()  # the end of its last transaction
        self._end(old)
        store = self._reopened(old.store) if keep_store else self._new_store()
        self.statuses[number] = new = self._start_status(number, store, old.readers[Topic.STATUS].position)
        for entry in [] if keep_store else self._compacted(Topic.CRAWLDB, number):
            new.service.restore(*entry)

    def restart_frontier(self, number, *, keep_store):
        old = self.frontiers[number]
        self._end(old)
        reader = old.readers[Topic.CRAWLDB]
        store, position = (self._reopened(old.store), reader.position) if keep_store else (None, len(reader.log))
        self.frontiers[number] = new = self._start_frontier(number, store or self._new_store(), position)
        for entry in [] if keep_store else self._compacted(Topic.CRAWLDB, number):
            new.service.receive(Topic.CRAWLDB, *entry)

    def restart_control(self, *, keep_store):
        self._progress.stalled = True
        if keep_store:
            self._start_control(self._reopened(self._control_store), self._progress.position)
            return
        self._start_control(self._new_store(), len(self._progress.log))
        for entry in self._compacted(Topic.JOBS, 0):
            self.control.registry.apply(*entry)
        for entry in self._compacted(Topic.PROGRESS, 0):
            self.control.receive(Topic.PROGRESS, *entry)

    def change_settings(self, settings):
        """Restarts the parser and status with them."""
        self.settings = settings_from(self._given | settings)
        self._parser.service = Parser(self.settings, self._parser.catalog, self._outbox("parser"), None)
        for number in self.partitions:
            self.restart_status(number, keep_store=True)

    def _reopened(self, store):
        store.commit()
        return Store(self._database, store._prefix.decode().removesuffix("/"))

    # What a user does and sees

    def submit(self, *seeds, standing=False, **keys):
        document = {"id": "job", "seeds": [*seeds]} | keys
        job = self.control.create(self.control.spec_of(document), standing=standing)
        self.control.seal(job.id)
        return job.id

    def update(self, *seeds, **keys):
        document = {"id": "job", "seeds": [*seeds]} | keys
        return self.control.update(document["id"], self.control.spec_of(document))

    def add_seeds(self, job, *lines):
        self.control.add_seeds(job, [self.control.read_seed(line) for line in lines])

    def crawl(self, *seeds, **keys):
        return self.finish(self.submit(*seeds, **keys))

    def finish(self, job="job"):
        self.wait_for("FINISHED", job)
        return self.report(job)

    def wait_for(self, state, job="job"):
        self.run(until=lambda: self.control.job(job).state == state)

    def report(self, job="job"):
        return reports.job_detail(self.control, job)

    def entries(self, job):
        latest = {key: message for number in self.partitions for key, message in self.logs[Topic.CRAWLDB, number]}
        return [entry for entry in latest.values() if isinstance(entry, UrlRecord | Rejection) and entry.job == job]

    def records(self, job="job"):
        return {entry.url: entry for entry in self.entries(job) if isinstance(entry, UrlRecord)}

    def explain(self, url, job="job"):
        entries = [entry for entry in self.entries(job) if getattr(entry, "link", entry).url == url]
        return explain(self.control, self.control.job(job), url, entries)[0]


class _BucketCounter(Tallies):
    """Stands in for the archiver's files: it counts what they would hold, and writes nothing."""

    changed_tallies = Tallies.take_changed

    def add_capture(self, fetched, seed, *_):
        if capture := fetched.capture:
            self.count(fetched.request.job, seed.archive.buckets, capture.url, "new", capture.size, -1)

    def __getattr__(self, name):
        return lambda *_, **__: None


_NOWHERE = Path("/nonexistent")
_STORE_NUMBERS = count()
