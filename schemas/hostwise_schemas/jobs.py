"""The `jobs` topic, which control writes and every service reads, and a job as it is submitted."""

from typing import Literal

from pydantic import Field

from hostwise_schemas.base import Message, Metadata, Part
from hostwise_schemas.seed_settings import Rule, SeedSettings

JobState = Literal["OPEN", "SEALED", "IDLE", "DRAINING", "FINISHED", "DELETING"]


class SeedSpec(Part):
    """A seed as it is handed to a job."""

    url: str
    settings: SeedSettings | None = None
    """None where it has the job's own."""
    exact: bool = False
    """Whether its automatic scope is the plain prefix, as in a job file, even if it ends in a file name."""
    repeat: int = 1
    """2 for a job file's second seed with this URL, and so on."""
    metadata: Metadata | None = None
    refetch: bool = False

    @property
    def id(self) -> str:
        return self.url if self.repeat == 1 else f"{self.url}#{self.repeat}"


class JobSpec(Part):
    """A job file after checking and inheritance."""

    id: str | None = None
    settings: SeedSettings = Field(default_factory=SeedSettings)
    max_claimed_sites: int | None = None
    priority: float = 1
    output_prefix: str | None = None
    index_suffix: str | None = None
    seeds: list[SeedSpec] = Field(default_factory=list)


class Refresh(Part):
    """One check of every URL that a job knows. Each phase begins when the one before has no work left."""

    number: int
    """1 for the job's first."""
    started_at: float
    phase: Literal["listings", "pages", "deletions", "done"] = "listings"
    """Sitemaps and feeds go first, so that the pages which they say have changed come before the others."""
    confirmed: bool = False
    """Whether documents are deleted even where most of a site seems gone."""


class Job(Message):
    type: Literal["job"] = "job"
    serial: int
    """Grows with each entry on the topic."""
    id: str
    born: int
    """The serial of the job's first entry."""
    version: int
    """The serial of the last change to its rules."""
    retried: int | None = None
    """The version of its last retry, which takes up the URLs that failed for a temporary cause."""
    submission: str | None = None
    """Chosen by the client, so that a repeated request is not taken for a second job."""
    owner: str | None = None
    """The name of the API token that may steer it, beside the administrator's."""
    state: JobState = "OPEN"
    reason: str | None = None
    """Why it ended or is ending."""
    standing: bool = False
    """It takes seeds for ever."""
    paused: bool = False
    stopped: bool = False
    exported: bool = False
    """It is paused because it may now be running elsewhere."""
    importing: Literal["running", "stopped"] | None = None
    """Set while the job is being imported, to whether it will then run or be stopped."""
    settings: SeedSettings
    max_claimed_sites: int | None = None
    priority: float = 1
    output_prefix: str | None = None
    index_suffix: str | None = None
    exclusions: tuple[Rule, ...] = ()
    """Set while it runs. A URL that matches one is set aside, whatever led to it, until the rule is removed."""
    reached: tuple[str, ...] = ()
    """The names of the size limits that have been reached, and `time_limit` once the job has run for its own."""
    refresh: Refresh | None = None
    """The latest."""
    created_at: float
    finished_at: float | None = None
    elapsed: float = 0.0
    """Seconds run before `running_since`."""
    running_since: float | None = None

    @property
    def refreshing(self) -> bool:
        return self.refresh is not None and self.refresh.phase != "done"

    def clock(self, now: float) -> float:
        """Seconds run, pauses left out."""
        return self.elapsed + (0.0 if self.running_since is None else now - self.running_since)


class TrackedSeed(Message):
    """A seed with counters and an end of its own."""

    type: Literal["seed"] = "seed"
    serial: int
    job: str
    seed: SeedSpec
    profile: str = ""
    state: Literal["WAITING", "ACTIVE", "ENDED"] = "WAITING"
    reason: str | None = None
    position: int
    """Its place in the backlog."""
    started: float = 0.0
    """On the job's clock."""
    ran: float = 0.0
    """Seconds that it had run when it ended."""
    failed_logins: int = 0
    """How many of its URLs had failed with `login_failed` when the seed last ended."""
    full: bool = False
    """It has had `max_pages` pages. Their embeds are still fetched."""

    @property
    def runs_untracked(self) -> bool:
        """Whether the seed is untracked, and this entry only records whether it has reached its `max_pages`."""
        return not self.ran and self.reason in ("page_limit", "finished")


class SharedSeeds(Message):
    """Some of a job's seeds that share one scope: a link from one's site into another's is followed."""

    type: Literal["shared_seeds"] = "shared_seeds"
    job: str
    seeds: dict[str, Metadata | None]
    """Each one's URL, with its metadata."""


class Cluster(Message):
    """What holds for all jobs."""

    type: Literal["cluster"] = "cluster"
    serial: int
    partitions: int
    queue_mode: str
    leader_url: str | None = None
    """The API of the control replica that leads."""
    hold: str | None = None
    """Why nothing is dispatched for now."""
