"""What control's API takes and gives, and what the commands print."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from hostwise_schemas.base import Metadata, Part
from hostwise_schemas.jobs import JobState
from hostwise_schemas.progress import Heartbeat, QueueReport, RecentError
from hostwise_schemas.seed_settings import Rule
from hostwise_schemas.seeds import Seed


class RequestBody(Part):
    """What a client sends. An unknown key is refused, since it is probably misspelt."""

    model_config = ConfigDict(extra="forbid")


class Submission(RequestBody):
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
    owner: str | None = Field(default=None, max_length=100)
    """The name in `api.tokens` that may steer it. Such a token always gives its own."""


class SeedBatch(RequestBody):
    seeds: list[str | Seed]


class Patch(RequestBody):
    missing: dict[str, list[str]]
    """For each of the job's pages, URLs to fetch as its embeds."""


class Counts(Part):
    pending: int = 0
    """Waiting or in flight."""
    scheduled: int = 0
    """To be recrawled."""
    refused: int = 0
    """Of the ERRORs, those that robots.txt or a rule kept from being requested."""
    statuses: dict[str, int] = Field(default_factory=dict)
    reasons: dict[str, int] = Field(default_factory=dict)
    """By `STATUS/reason`."""
    set_aside: dict[str, int] = Field(default_factory=dict)
    """URLs left unfetched by a limit, a stop or an update, by reason."""
    links_not_followed: dict[str, int] = Field(default_factory=dict)
    totals: dict[str, int] = Field(default_factory=dict)
    """Such as `replies`, `bytes`, `documents`, `retries`, `seeds`, `repeated_seeds` and `script_built`."""


class JobReport(Part):
    id: str
    name: str = ""
    """The id, or the first seed's host if the job was given none."""
    first_seeds: list[str] = Field(default_factory=list)
    """Up to three. A team's token gets only the hosts, unless the job is its own."""
    owner: str | None = None
    """The name in `api.tokens` that may steer it."""
    state: JobState
    paused: bool
    exported: bool = False
    """It is paused because it may now be running elsewhere."""
    reason: str | None
    created_at: str
    finished_at: str | None
    elapsed: float
    """Seconds run, pauses left out."""
    seconds_left: float | None = None
    """For the URLs that wait now, at the recent rate."""
    interrupted: bool = False
    """In the console: its folder's crawl has not finished, and is not running."""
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
    delay: float | None = None
    """The job's own, or else `politeness.delay`."""
    exclusions: list[Rule] = Field(default_factory=list)
    refreshes: int = 0
    """How many have begun."""


class Exclusion(RequestBody):
    """Give one of these. They mean what they do in a rule under `scope.blocks`. Of a `domain`, the host counts."""

    domain: str | None = None
    substring: str | None = None
    regex: str | None = None


class Affected(Part):
    waiting: int
    examples: list[str]


class Delay(RequestBody):
    delay: float = Field(ge=0, allow_inf_nan=False)
    """Seconds between a reply and the next request to its host."""


class Draft(RequestBody):
    """A job as it is being typed."""

    format: Literal["urls", "job_file"]
    text: str
    links: list[str] = Field(default_factory=list, max_length=200)
    """To be judged by its scope, as if a seed linked to them."""


class LineProblem(Part):
    line: int | None
    text: str


class JudgedLink(Part):
    url: str
    in_scope: bool
    rule: str


class Preview(Part):
    problems: list[LineProblem] = Field(default_factory=list)
    warnings: list[LineProblem] = Field(default_factory=list)
    submission: Submission | None = None
    """What starts the job, if it has no problems."""
    seed_count: int = 0
    prefixes: list[str] = Field(default_factory=list)
    """The first seeds' automatic scope."""
    rules: list[str] = Field(default_factory=list)
    links: list[JudgedLink] = Field(default_factory=list)


class OutputFile(Part):
    name: str
    """Such as `warc/NAME.warc.gz`."""
    written_at: str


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
    refused: bool = False
    """It is `failed` because robots.txt or a rule kept it from being requested."""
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


class Replayed(Part):
    replayed: int = 0
    """Dead letters that were sent to their topics again."""
    left: int = 0
    """Those that could not be, because they had not been kept whole."""
