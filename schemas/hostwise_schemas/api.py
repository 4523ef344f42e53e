"""What control's API takes and gives, and what the commands print."""

from typing import Any

from pydantic import ConfigDict, Field

from hostwise_schemas.base import Metadata, Part
from hostwise_schemas.jobs import JobState
from hostwise_schemas.progress import Heartbeat, QueueReport, RecentError
from hostwise_schemas.seeds import Seed


class Submission(Part):
    model_config = ConfigDict(extra="forbid")

    job: dict[str, Any] = Field(default_factory=dict)
    """A job file, as JSON. It may leave out `seeds`."""
    seeds: list[str | Seed] = Field(default_factory=list)
    """More seeds, each as on the `seeds` topic."""
    open: bool = False
    """More seeds will follow, so the job cannot finish until it is sealed."""
    standing: bool = False
    """It takes seeds for ever, and goes IDLE when it has no work."""
    token: str | None = Field(default=None, max_length=100)
    """Any unique text. A request that repeats it gets the same job, so it is safe to retry."""


class SeedBatch(Part):
    model_config = ConfigDict(extra="forbid")

    seeds: list[str | Seed]


class Counts(Part):
    pending: int = 0
    """Waiting or in flight."""
    scheduled: int = 0
    """To be recrawled."""
    statuses: dict[str, int] = Field(default_factory=dict)
    reasons: dict[str, int] = Field(default_factory=dict)
    """By `STATUS/reason`."""
    set_aside: dict[str, int] = Field(default_factory=dict)
    """URLs left unfetched by a limit, a stop or an update, by reason."""
    links_not_followed: dict[str, int] = Field(default_factory=dict)
    totals: dict[str, int] = Field(default_factory=dict)
    """Such as `replies`, `bytes`, `documents`, `seeds`, `repeated_seeds`, `script_built` and `dropped_routes`."""


class JobReport(Part):
    id: str
    state: JobState
    paused: bool
    reason: str | None
    created_at: str
    finished_at: str | None
    elapsed: float
    """Seconds run, pauses left out."""
    counts: Counts


class UpdateReport(JobReport):
    warnings: list[str] = Field(default_factory=list)
    """What the update could not do."""


class SeedReport(Part):
    url: str
    state: str
    reason: str | None
    counts: Counts


class JobDetail(JobReport):
    settings: dict[str, Any]
    """With secrets masked."""
    max_claimed_sites: int | None
    seeds: list[SeedReport]
    """Up to 1,000 of the tracked seeds."""
    buckets: dict[str, dict[str, int]]


class UrlRow(Part):
    url: str
    job: str
    status: str
    http_status: int | None
    reason: str
    message: str | None
    source: str | None
    hops: int
    parent: str | None
    seed: str
    attempts: int
    fetched_at: str | None
    next_fetch: str | None
    metadata: Metadata


class Explanation(Part):
    url: str
    job: str
    state: str
    """`fetched`, `redirected`, `waiting`, `failed`, `set_aside`, `rejected` or `not_seen`."""
    reason: str
    text: str
    record: UrlRow | None = None


class Overview(Part):
    at: float
    hold: str | None
    """Why nothing is dispatched, if so."""
    jobs: list[JobReport]
    replicas: list[Heartbeat]
    queues: list[QueueReport]
    errors: list[RecentError]
