"""What the services have reported on the `progress` topic."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from hostwise_core import keys
from hostwise_core.keys import BucketKey, TallyProgressKey
from hostwise_core.store import Store, model_codec
from hostwise_core.topics import Outbox, Topic
from hostwise_schemas.base import Message
from hostwise_schemas.progress import BucketTally, Heartbeat, Tally


@dataclass(slots=True)
class TallySum:
    """Tallies added up over the partitions."""

    pending: int = 0
    scheduled: int = 0
    opened: int = 0
    pages: int = 0
    untracked_pages: int = 0
    """Those of `pages` that a seed reached while it was untracked."""
    counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, tallies: Iterable[Tally]) -> "TallySum":
        total = cls()
        for tally in tallies:
            total.pending += tally.pending
            total.scheduled += tally.scheduled
            total.opened += tally.opened
            total.pages += tally.pages + tally.untracked_pages
            total.untracked_pages += tally.untracked_pages
            total.counts.update(tally.counts)
        return total


class ProgressStore:
    def __init__(self, store: Store, outbox: Outbox, partitions: int) -> None:
        self._outbox, self._partitions = outbox, range(partitions)
        self._job_tallies = store.table("job_tallies", model_codec(Tally))
        self._seed_tallies = store.table("seed_tallies", model_codec(Tally), cached=8192)
        self._buckets = store.table("buckets", model_codec(BucketTally), cached=4096)
        self.by_job: dict[str, dict[int, Tally]] = {}
        self.bucket_totals: dict[str, Counter[str]] = {}
        """Over all jobs, since a bucket may be shared."""
        self.heartbeats: dict[str, Heartbeat] = {}
        self.changed_seeds: set[tuple[str, str]] = set()
        self.buckets_changed = True
        for _, tally in self._job_tallies.scan():
            self.by_job.setdefault(tally.job, {})[tally.partition] = tally
        for _, bucket in self._buckets.scan():
            self.bucket_totals.setdefault(bucket.bucket, Counter()).update(bucket.counts)

    def apply(self, topic_key: str, message: Message | None) -> None:
        if tally_key := TallyProgressKey.from_topic(topic_key):
            self._apply_tally(tally_key, message if isinstance(message, Tally) else None)
        elif bucket_key := BucketKey.from_topic(topic_key):
            self._apply_bucket(bucket_key, message if isinstance(message, BucketTally) else None)
        elif isinstance(message, Heartbeat):
            self.heartbeats[topic_key] = message
        elif message is None:
            self.heartbeats.pop(topic_key, None)

    def _apply_tally(self, key: TallyProgressKey, tally: Tally | None) -> None:
        job, seed = key.job, key.name
        table = self._seed_tallies if seed else self._job_tallies
        if tally is None:
            table.delete(key)
            if not seed:
                self.by_job.get(job, {}).pop(key.partition_number, None)
        elif seed:
            table.put(key, tally)
            self.changed_seeds.add((job, seed))
        else:
            table.put(key, tally)
            self.by_job.setdefault(job, {})[tally.partition] = tally

    def _apply_bucket(self, key: BucketKey, tally: BucketTally | None) -> None:
        self.buckets_changed = True
        if old := self._buckets.get(key):
            self.bucket_totals[old.bucket] -= Counter(old.counts)
            if not self.bucket_totals[old.bucket]:
                del self.bucket_totals[old.bucket]
        if tally:
            self._buckets.put(key, tally)
            self.bucket_totals.setdefault(tally.bucket, Counter()).update(tally.counts)
        else:
            self._buckets.delete(key)

    def total(self, job: str, seed: str = "") -> TallySum:
        if not seed:
            return TallySum.of(self.by_job.get(job, {}).values())
        tallies = (self._seed_tallies.get(TallyProgressKey.of(job, seed, number)) for number in self._partitions)
        return TallySum.of(filter(None, tallies))

    def buckets_of(self, job: str) -> dict[str, dict[str, int]]:
        totals: dict[str, Counter[str]] = {}
        for _, tally in self._buckets.scan(keys.prefix(job)):
            totals.setdefault(tally.bucket, Counter()).update(tally.counts)
        return {name: dict(sorted(counts.items())) for name, counts in totals.items()}

    def forget_job(self, job: str) -> None:
        self.by_job.pop(job, None)
        for key in [BucketKey(key) for key, _ in self._buckets.scan(keys.prefix(job))]:
            self._apply_bucket(key, None)
            self._outbox.send(Topic.PROGRESS, key.on_topic, None)

    def forget_replicas(self, silent_since: float) -> None:
        for key in [key for key, beat in self.heartbeats.items() if beat.at < silent_since]:
            del self.heartbeats[key]
            self._outbox.send(Topic.PROGRESS, key, None)
