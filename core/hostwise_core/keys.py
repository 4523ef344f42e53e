"""Every key of a store or a compacted topic, and the only place that knows how one is written.

A key is its parts joined by tabs, which no job id or URL holds. Keys sort as text, so a scan of `prefix(job)` finds a
job's entries. On a topic the key's kind comes first.
"""

from typing import ClassVar, Self
from zlib import crc32

URL = "url\t"
REJECTION = "rejection\t"
LINKS = "links\t"
INDEX = "index\t"
TALLY = "tally\t"
BUCKET = "bucket\t"
ECHO = "echo\t"
HEARTBEAT = "heartbeat\t"
HISTORY = "history\t"
JOB = "job\t"
SEED = "seed\t"
SHARED_SEEDS = "shared\t"
OWN_SEED = "own_seed\t"
CLUSTER = "cluster"

_REJECTION_SLOTS = 20_000


def prefix(*parts: str) -> str:
    """What all keys with these first parts begin with."""
    return "\t".join(parts) + "\t"


def after(key: str) -> str:
    """Where a scan continues after this key."""
    return key + "\0"


def after_job(job: str) -> str:
    """Where a scan starts that skips all of this job's keys."""
    return job + "\n"


class Key(str):
    """Text, so that tables and topics take it as it is. Its first part is a job's id."""

    __slots__ = ()
    KIND: ClassVar[str]

    @classmethod
    def from_topic(cls, topic_key: str) -> Self | None:
        """None for a key of another kind."""
        return cls(topic_key[len(cls.KIND) :]) if topic_key.startswith(cls.KIND) else None

    @property
    def on_topic(self) -> str:
        return self.KIND + self

    @property
    def job(self) -> str:
        return self.partition("\t")[0]


class UrlKey(Key):
    __slots__ = ()
    KIND = URL

    @classmethod
    def of(cls, job: str, url: str, profile: str) -> Self:
        return cls(f"{job}\t{url}\t{profile}")

    @property
    def url(self) -> str:
        return self.split("\t")[1]


class RejectionKey(Key):
    """A job has a fixed number of these slots in each partition, so a later link may replace an earlier one."""

    __slots__ = ()
    KIND = REJECTION

    @classmethod
    def of(cls, job: str, url: str) -> Self:
        return cls(f"{job}\t{crc32(url.encode()) % _REJECTION_SLOTS}")

    @classmethod
    def out_of_scope(cls, job: str, url: str) -> Self:
        """Out-of-scope links are many, so they have their own slots, and cannot push out other rejections."""
        return cls(f"{cls.of(job, url)}\tscope")


class LinksKey(Key):
    __slots__ = ()
    KIND = LINKS

    @classmethod
    def of(cls, job: str, url: str) -> Self:
        return cls(f"{job}\t{url}")


class IndexKey(Key):
    __slots__ = ()
    KIND = INDEX

    @classmethod
    def of(cls, job: str, url: str) -> Self:
        return cls(f"{job}\t{url}")

    @property
    def url(self) -> str:
        return self.partition("\t")[2]


class TallyKey(Key):
    __slots__ = ()
    KIND = TALLY

    @classmethod
    def of(cls, job: str, seed: str = "") -> Self:
        """The key of a seed's counters, or of the whole job's if `seed` is empty."""
        return cls(f"{job}\t{seed}")

    def on_progress(self, partition: int) -> str:
        return TallyProgressKey(f"{self}\t{partition}").on_topic


class ProgressKey(Key):
    """One partition's counters on `progress`, which holds those of all. `name` is a seed, a bucket or empty."""

    __slots__ = ()

    @classmethod
    def of(cls, job: str, name: str, partition: int) -> Self:
        return cls(f"{job}\t{name}\t{partition}")

    @property
    def name(self) -> str:
        return self.split("\t")[1]

    @property
    def partition_number(self) -> int:
        return int(self.rpartition("\t")[2])


class TallyProgressKey(ProgressKey):
    __slots__ = ()
    KIND = TALLY


class BucketKey(ProgressKey):
    __slots__ = ()
    KIND = BUCKET


class HistoryKey(Key):
    """One sample of a job's totals, by the seconds that it had run."""

    __slots__ = ()
    KIND = HISTORY

    @classmethod
    def of(cls, job: str, elapsed: float) -> Self:
        return cls(f"{job}\t{elapsed!r}")

    @property
    def elapsed(self) -> float:
        return float(self.partition("\t")[2])


class SeedKey(Key):
    __slots__ = ()
    KIND = SEED

    @classmethod
    def of(cls, job: str, seed: str) -> Self:
        return cls(f"{job}\t{seed}")

    @property
    def seed(self) -> str:
        return self.partition("\t")[2]


class OverLimitKey(Key):
    """Sorts the pages that `max_pages` has set aside by seed, nearest first."""

    __slots__ = ()

    @classmethod
    def of(cls, job: str, seed: str, hops: int, url: str, profile: str) -> Self:
        return cls(f"{job}\t{seed}\t{hops:06}\t{url}\t{profile}")


class LaneKey(Key):
    """One job's URLs on one host, in the frontier."""

    __slots__ = ()

    @classmethod
    def of(cls, job: str, host: str) -> Self:
        return cls(f"{job}\t{host}")

    @property
    def host(self) -> str:
        return self.partition("\t")[2]


class SiteKey(Key):
    """One origin in one job."""

    __slots__ = ()

    @classmethod
    def of(cls, job: str, origin: str) -> Self:
        return cls(f"{job}\t{origin}")


class TimerKey(Key):
    """Sorts a job's timers by when they are due. `subject` is the key of a URL or a lane."""

    __slots__ = ()

    @classmethod
    def of(cls, job: str, due_ms: int, subject: str = "") -> Self:
        return cls(f"{job}\t{due_ms:015}\t{subject}")

    @property
    def due_ms(self) -> int:
        return int(self.split("\t", 2)[1])

    @property
    def subject(self) -> str:
        return self.split("\t", 2)[2]


class FilePartKey(Key):
    """Sorts what commits added to an output file by where it ends. Its first part is the file's name, not a job."""

    __slots__ = ()

    @classmethod
    def of(cls, stem: str, end: int, url: str = "") -> Self:
        return cls(f"{stem}\t{end:015}\t{url}")


def queue_slot(queue: str, rank: int, position: int) -> str:
    """One entry of a priority queue on disk."""
    return f"{queue}\t{rank}\t{position:09}"


def lane_entry(turn: int, key: UrlKey) -> str:
    return f"{turn}\t{key}"


def read_lane_entry(entry: str) -> tuple[int, UrlKey]:
    turn, _, key = entry.partition("\t")
    return int(turn or -1), UrlKey(key)


def backlog_slot(job: str, position: int) -> str:
    """Sorts a job's waiting seeds in the order in which they came."""
    return f"{job}\t{position:012}"


def tracked_count(job: str) -> str:
    return f"tracked\t{job}"


def deletion(document_id: str) -> str:
    """A deletion's key on `changes`. It differs from the key of the same document's update."""
    return f"{document_id}\tdeletion"


def is_deletion(key: str) -> bool:
    return key.endswith(deletion(""))


def heartbeat(service: str, replica: str) -> str:
    return f"{HEARTBEAT}{service}\t{replica}"


def echo(service: str, partition: int) -> str:
    return f"{ECHO}{service}\t{partition}"
