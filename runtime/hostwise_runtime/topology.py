"""Which service reads and writes which topic, by which key. Both runtimes and `topics create` run from this."""

from dataclasses import dataclass
from typing import Any, Literal

from hostwise_core.topics import Topic
from hostwise_schemas.changes import Change, Deletion, IndexEntry, IndexUpdate
from hostwise_schemas.crawldb import Links, Outcome, PageLinks, Rejection, Rejections, UrlRecord
from hostwise_schemas.dead_letters import DeadLetter
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Fetched, FetchRequest
from hostwise_schemas.jobs import Cluster, Job, SharedSeeds, TrackedSeed
from hostwise_schemas.moving import Imported
from hostwise_schemas.progress import BucketTally, Echo, Heartbeat, HistoryEntry, Marker, Tally
from hostwise_schemas.seeds import Seed


@dataclass(frozen=True)
class TopicSpec:
    messages: Any
    """The model of its values, or a union of models that their `type` tells apart."""
    key: str
    partitions: Literal["fixed", "first", "any"] = "fixed"
    """`fixed` at `kafka.partitions`, because state is placed by it; only the `first`, for one order; or `any`."""
    compacted: bool = False
    users: Literal["read", "write"] | None = None
    """What programs outside Hostwise may do with it."""


@dataclass(frozen=True)
class ServiceSpec:
    reads: tuple[Topic, ...]
    """Replicas share out the partitions of the first. Every service also keeps a `Catalog` of `jobs`."""
    writes: tuple[Topic, ...]
    """On Kafka the runtime also writes each service's heartbeats to `progress`, and its `dead-letters`."""


TOPICS = {
    Topic.SEEDS: TopicSpec(Seed, "any or none", "any", users="write"),
    Topic.STATUS: TopicSpec(Links | Outcome | Imported | Rejections | IndexUpdate | Marker, "host"),
    Topic.CRAWLDB: TopicSpec(
        UrlRecord | Tally | Rejection | PageLinks | IndexEntry, "kind, job, URL, profile", compacted=True
    ),
    Topic.URLS: TopicSpec(FetchRequest, "queue: host, domain or address"),
    Topic.FETCHED: TopicSpec(Fetched | Marker, "host"),
    Topic.DOCUMENTS: TopicSpec(Document, "host", users="read"),
    Topic.CHANGES: TopicSpec(Change | Deletion, "document id"),
    Topic.CURRENT: TopicSpec(Document, "document id", compacted=True, users="read"),
    Topic.JOBS: TopicSpec(Job | TrackedSeed | SharedSeeds | Cluster, "kind, job, seed", "first", compacted=True),
    Topic.PROGRESS: TopicSpec(
        Tally | BucketTally | Echo | Heartbeat | HistoryEntry,
        "kind, job or replica, partition",
        "first",
        compacted=True,
    ),
    Topic.DEAD_LETTERS: TopicSpec(DeadLetter, "the original's", "any", users="read"),
}

SERVICES = {
    "control": ServiceSpec(
        reads=(Topic.JOBS, Topic.SEEDS, Topic.PROGRESS),
        writes=(Topic.JOBS, Topic.STATUS, Topic.FETCHED, Topic.PROGRESS),
    ),
    "status": ServiceSpec(
        reads=(Topic.STATUS,), writes=(Topic.CRAWLDB, Topic.STATUS, Topic.CHANGES, Topic.CURRENT, Topic.PROGRESS)
    ),
    "frontier": ServiceSpec(reads=(Topic.CRAWLDB,), writes=(Topic.URLS, Topic.STATUS)),
    "fetcher": ServiceSpec(reads=(Topic.URLS,), writes=(Topic.FETCHED, Topic.URLS)),
    "parser": ServiceSpec(reads=(Topic.FETCHED,), writes=(Topic.STATUS, Topic.DOCUMENTS)),
    "archiver": ServiceSpec(reads=(Topic.FETCHED, Topic.DOCUMENTS, Topic.CHANGES), writes=(Topic.PROGRESS,)),
}
