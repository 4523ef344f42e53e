"""The `progress` topic, and the markers that control sends to learn that work has ended."""

from typing import Literal

from pydantic import Field

from hostwise_schemas.base import Message, Part


class Marker(Message):
    """Control puts one in each partition. Its echo shows that all before it has been handled."""

    type: Literal["marker"] = "marker"
    token: str
    close_job: str | None = None
    """Tells the archiver to close this job's files first."""
    serial: int = 0

    def newest_serial(self) -> int:
        return self.serial


class Echo(Message):
    type: Literal["echo"] = "echo"
    partition: int
    token: str


class Tally(Message):
    """Status's cumulative counters for one partition of a job, or of one tracked seed."""

    type: Literal["tally"] = "tally"
    partition: int
    job: str
    seed: str = ""
    """Empty for the whole job."""
    pending: int = 0
    """URLs that wait or are in flight, not counting scheduled recrawls."""
    scheduled: int = 0
    """URLs with a recrawl ahead."""
    opened: int = 0
    """How often a URL has become pending."""
    admitted: int = 0
    """Pages let in under `max_pages`."""
    pages: int = 0
    """Pages that have had a reply, not counting embeds and the targets of redirects."""
    untracked_pages: int = 0
    """The same for pages that a seed reached while it was untracked, once it has a `max_pages`."""
    counts: dict[str, int] = Field(default_factory=dict)
    """URLs now by `STATUS/reason` and `parked/REASON`; and totals such as `bytes`, `replies` and `links/REASON`."""
    swept: int = 0
    """The job's last version that has been applied to all of its URLs."""


class BucketTally(Message):
    """The archiver's cumulative counters for one partition of a job's stats bucket."""

    type: Literal["bucket"] = "bucket"
    partition: int
    job: str
    bucket: str
    """A name, or `name:domain`."""
    counts: dict[str, int]
    """By `total/urls`, `new/wire_bytes`, `revisit/urls` and so on."""
    offset: int = -1
    """The last message of `fetched` that is counted, so that a replay counts nothing twice."""


class Sample(Part):
    """A job's running totals at one time."""

    elapsed: float
    replies: int = 0
    bytes: int = 0
    retries: int = 0
    errors: int = 0
    pending: int = 0
    done: int = 0
    """URLs that no longer wait."""


class HistoryEntry(Message):
    """Control writes its samples here, for the replica that leads next."""

    type: Literal["history"] = "history"
    sample: Sample


class QueueReport(Part):
    queue: str
    waiting: int
    active: int
    delay: float
    waiting_for: str
    until: float | None = None
    slowed_by: str | None = None
    """`retry_after`, `back_off`, `crawl_delay`, `slow_replies` or `delay`. It outlasts each single wait."""
    response_time: float | None = None
    """A moving average, in seconds."""


class RecentError(Part):
    at: float
    job: str
    url: str
    reason: str
    message: str | None = None


class Heartbeat(Message):
    """Every replica sends one every few seconds."""

    type: Literal["heartbeat"] = "heartbeat"
    service: str
    replica: str
    at: float
    ready: bool = True
    problem: str | None = None
    lag: int = 0
    handled: int = 0
    errors: int = 0
    positions: dict[int, int] = Field(default_factory=dict)
    """The next offset of its main topic, by partition."""
    queues: tuple[QueueReport, ...] = ()
    """A fetcher's busiest."""
    arriving: dict[str, int] = Field(default_factory=dict)
    """By job, the bytes so far of the bodies that a fetcher is downloading."""
    recent_errors: tuple[RecentError, ...] = ()
