"""The archiver service, for one partition: hands captures and documents to the sinks, and answers markers."""

from pathlib import Path

from hostwise_archiver.sinks.files import FileSink, Prewritten
from hostwise_config.settings import Settings
from hostwise_core import keys
from hostwise_core.catalog import Catalog
from hostwise_core.files import FileStore
from hostwise_core.keys import BucketKey
from hostwise_core.store import Store
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_schemas.base import Message
from hostwise_schemas.changes import Deletion
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Fetched
from hostwise_schemas.progress import Echo, Marker
from hostwise_schemas.seed_settings import SeedSettings


class Archiver:
    """After an OutputError the same call can be repeated, and nothing is lost or doubled."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        store: Store,
        outbox: Outbox,
        clock: Clock,
        files: FileStore,
        *,
        owner: str,
        partition: int,
        work_dir: Path,
        resumable: bool,
    ) -> None:
        """If `resumable`, the store and the open files outlive a crash together, so a commit can leave files open."""
        self._catalog, self._store, self._outbox = catalog, store, outbox
        self._partition, self._resumable = partition, resumable
        self.files = FileSink(
            settings,
            files,
            store,
            owner=owner,
            partition=partition,
            work_dir=work_dir,
            clock=clock,
            resumable=resumable,
            prefix_of=lambda job: view.job.output_prefix if (view := catalog.jobs.get(job)) else None,
            team_of=lambda job: view.job.owner if (view := catalog.jobs.get(job)) else None,
        )
        self._markers: dict[str, Marker] = {}
        self._deleted_jobs: set[str] = set()
        catalog.listeners.append(self._note_if_deleted)

    def start(self) -> None:
        self.files.recover()

    def close(self) -> None:
        """Drops what has not been committed."""
        self._catalog.listeners.remove(self._note_if_deleted)
        self.files.abandon()

    def receive(
        self, topic: Topic, key: str, message: Message | None, offset: int = -1, prewritten: Prewritten | None = None
    ) -> None:
        """A marker must come after all of its job's documents. Raises FileNotFoundError if a stored body is gone."""
        if isinstance(message, Fetched):
            if seed := self.settings_for(message):
                self.files.add_capture(message, seed, offset, prewritten)
        elif isinstance(message, Document):
            if not self._catalog.finished(message.job):
                self.files.add_document(message)
        elif isinstance(message, Deletion):
            self.files.add_deletion(message)
        elif isinstance(message, Marker):
            self.files.seal(message.close_job)
            self._markers[message.token] = message

    def settings_for(self, fetched: Fetched) -> SeedSettings | None:
        """None if the result is not wanted: after a job has finished, only copies can still arrive."""
        if fetched.reread:
            return None
        job, route = fetched.request.job, fetched.request.routes[0]
        view = self._catalog.view(job, route)
        return view.rules(route.seed).settings if view and not self._catalog.finished(job) else None

    def tick(self) -> bool:
        """Publishes the counters."""
        while self._deleted_jobs:
            if (job := self._deleted_jobs.pop()) not in self._catalog.jobs:
                self.files.forget(job)
        for tally in self.files.changed_tallies():
            self._outbox.send(Topic.PROGRESS, BucketKey.of(tally.job, tally.bucket, tally.partition).on_topic, tally)
        return False

    def _note_if_deleted(self, job: str) -> None:
        if job not in self._catalog.jobs:
            self._deleted_jobs.add(job)

    @property
    def has_markers(self) -> bool:
        return bool(self._markers)

    def sync(self) -> None:
        """Before a commit: makes all that was received durable."""
        if not self._resumable:  # another replica cannot go on with these files
            self.files.seal()
        self.files.sync()
        if not self._resumable:
            self.files.publish()
            self._store.commit()
        self.tick()

    def committed(self) -> None:
        """After a commit: gives finished files their names, and only then tells control that they are closed."""
        self.files.publish()
        self.tick()
        while self._markers:
            echo = Echo(partition=self._partition, token=self._markers.popitem()[0])
            self._outbox.send(Topic.PROGRESS, keys.echo("archiver", self._partition), echo)
