"""Control's record of jobs and tracked seeds: the content of the `jobs` topic, with the seeds on disk."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import islice

from hostwise_core import keys
from hostwise_core.keys import SeedKey
from hostwise_core.store import NUMBER, TEXT, Store, model_codec
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_schemas.base import Message
from hostwise_schemas.jobs import Cluster, Job, SharedSeeds, TrackedSeed


class JobRegistry:
    def __init__(self, store: Store, outbox: Outbox, clock: Clock) -> None:
        self._outbox, self._clock = outbox, clock
        self._jobs = store.table("jobs", model_codec(Job))
        self._seeds = store.table("seeds", model_codec(TrackedSeed))
        self._shared = store.table("shared", model_codec(SharedSeeds))
        self._backlog = store.table("backlog", TEXT)
        self._active_ids = store.table("active", TEXT)
        self._numbers = store.table("numbers", NUMBER, cached=1024)
        self._backlog_start: dict[str, str] = {}
        self.cluster: Cluster | None = None
        self.jobs = dict(self._jobs.scan())
        self.unfinished = {job.id: None for job in self.jobs.values() if job.state != "FINISHED"}
        self._may_have_backlog = set(self.unfinished)
        self.active: dict[str, dict[str, TrackedSeed]] = {}
        for key, _ in self._active_ids.scan():
            self._apply_seed(SeedKey(key), self._seeds.get(key))

    def next_serial(self) -> int:
        """It follows the clock, so that it grows even after compaction has removed the newest entry."""
        serial = max((self._numbers.get("serial") or 0) + 1, int(self._clock() * 1_000_000))
        self._numbers.put("serial", serial)
        return serial

    @property
    def serial(self) -> int:
        """The serial of the newest entry on the topic."""
        return self._numbers.get("written") or 0

    def tracked_count(self, job: str) -> int:
        return self._numbers.get(keys.tracked_count(job)) or 0

    def seed(self, job: str, seed: str) -> TrackedSeed | None:
        return self._seeds.get(SeedKey.of(job, seed))

    def seeds(self, job: str, after: str = "") -> Iterator[TrackedSeed]:
        return (seed for _, seed in self._seeds.scan(keys.prefix(job), keys.after(SeedKey.of(job, after))))

    def waiting(self, job: str, count: int) -> list[TrackedSeed]:
        """Up to `count` seeds from the front of the job's backlog."""
        if job not in self._may_have_backlog:
            return []
        first = list(islice(self._backlog.scan(keys.prefix(job), self._backlog_start.get(job, "")), count))
        # A scan from the very start would have to skip every deleted entry.
        self._backlog_start[job] = first[0][0] if first else keys.backlog_slot(job, self.tracked_count(job))
        if not first:
            self._may_have_backlog.remove(job)
        return [seed for _, seed_id in first if (seed := self.seed(job, seed_id))]

    def write_job(self, job: Job, **changes: object) -> Job:
        job = job.model_copy(update=changes | {"serial": self.next_serial()})
        self._write(keys.JOB + job.id, job)
        return job

    def write_seed(self, seed: TrackedSeed, /, **changes: object) -> TrackedSeed:
        seed = seed.model_copy(update=changes | {"serial": self.next_serial()})
        self._write(SeedKey.of(seed.job, seed.seed.id).on_topic, seed)
        return seed

    def write_shared(self, seeds: SharedSeeds) -> None:
        """Its key is its digest, so a list that is given again, as on each resume, adds nothing."""
        key = keys.prefix(seeds.job) + blake2b(seeds.model_dump_json().encode(), digest_size=12).hexdigest()
        if self._shared.get(key) is None:
            self._write(keys.SHARED_SEEDS + key, seeds)

    def shared(self, job: str, after: str = "") -> Iterator[tuple[str, SharedSeeds]]:
        found = self._shared.scan(keys.prefix(job), keys.after(after.removeprefix(keys.SHARED_SEEDS)))
        return ((keys.SHARED_SEEDS + key, seeds) for key, seeds in found)

    def write_cluster(self, cluster: Cluster, **changes: object) -> None:
        self._write(keys.CLUSTER, cluster.model_copy(update=changes | {"serial": self.next_serial()}))

    def delete_seed(self, seed: TrackedSeed) -> None:
        self._write(SeedKey.of(seed.job, seed.seed.id).on_topic, None)

    def delete_job(self, job: str) -> None:
        for key in [key for key, _ in self.shared(job)]:
            self._write(key, None)
        self._write(keys.JOB + job, None)

    def _write(self, key: str, message: Message | None) -> None:
        self.apply(key, message)
        self._outbox.send(Topic.JOBS, key, message)

    def apply(self, key: str, message: Message | None) -> None:
        """Takes an entry of the `jobs` topic."""
        if isinstance(message, Job | TrackedSeed | Cluster):
            self._numbers.put("written", max(self.serial, message.serial))
            self._numbers.put("serial", max(self._numbers.get("serial") or 0, message.serial))
        if isinstance(message, Cluster):
            self.cluster = message
        elif isinstance(message, Job):
            self.jobs[message.id] = message
            self._jobs.put(message.id, message)
            if message.state == "FINISHED":
                self.unfinished.pop(message.id, None)
            else:
                self.unfinished[message.id] = None
        elif isinstance(message, TrackedSeed) or (message is None and key.startswith(keys.SEED)):
            self._apply_seed(SeedKey(key.removeprefix(keys.SEED)), message)
        elif isinstance(message, SharedSeeds):
            self._shared.put(key.removeprefix(keys.SHARED_SEEDS), message)
        elif key.startswith(keys.SHARED_SEEDS):
            self._shared.delete(key.removeprefix(keys.SHARED_SEEDS))
        elif message is None and key.startswith(keys.JOB):
            job = key.removeprefix(keys.JOB)
            for table in (self.jobs, self.unfinished, self.active, self._backlog_start):
                table.pop(job, None)
            self._may_have_backlog.discard(job)
            self._jobs.delete(job)
            self._numbers.delete(keys.tracked_count(job))

    def _apply_seed(self, key: SeedKey, seed: TrackedSeed | None) -> None:
        job, seed_id = key.job, key.seed
        if (old := self._seeds.get(key)) and old.state == "WAITING":
            self._backlog.delete(keys.backlog_slot(job, old.position))
        if self.active.get(job, {}).pop(seed_id, None):
            self._active_ids.delete(key)
        if seed is None:
            self._seeds.delete(key)
            return
        self._seeds.put(key, seed)
        self._numbers.put(keys.tracked_count(job), max(self.tracked_count(job), seed.position + 1))
        if seed.state == "WAITING":
            self._backlog.put(keys.backlog_slot(job, seed.position), seed_id)
            self._may_have_backlog.add(job)
        elif seed.state == "ACTIVE":
            self.active.setdefault(job, {})[seed_id] = seed
            self._active_ids.put(key, "")

    def entries(self) -> Iterator[tuple[str, Job | SharedSeeds | TrackedSeed]]:
        """What a reader of the topic would find. An embedded crawl has no topic, and starts from this."""
        for job in self.jobs.values():
            yield keys.JOB + job.id, job
            yield from self.shared(job.id)
            yield from ((SeedKey.of(job.id, seed.seed.id).on_topic, seed) for seed in self.seeds(job.id))
