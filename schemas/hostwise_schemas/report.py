"""What `hostwise report --json` prints. A list that can be cut short has its full count beside it."""

from pydantic import Field

from hostwise_schemas.api import JobReport
from hostwise_schemas.base import Part


class Example(Part):
    url: str
    detail: str | None = None
    """The error's message, or the page that a link was found on."""


class Finding(Part):
    """URLs that are missing for one cause."""

    reason: str
    count: int
    text: str
    remedy: str | None = None
    examples: list[Example] = Field(default_factory=list)


class Verdict(Part):
    complete: bool
    """The job has ended, and has every URL that its rules allow and that the sites have."""
    text: str
    missing: list[Finding]


class SeedResult(Part):
    url: str
    captured: int = 0
    """URLs reached from it that answered 2xx."""
    failed: int = 0
    waiting: int = 0
    dead: bool = False
    """Its own URL, or where that redirects, could not be fetched."""
    reason: str | None = None
    """Why it ended. None while it has not."""
    message: str | None = None


class HostResult(Part):
    host: str
    urls: int
    captured: int
    failed: int
    refused: int
    """Not requested, by robots.txt or a rule."""
    requests: int
    bytes: int
    median_seconds: float | None
    p95_seconds: float | None
    delay: float | None
    """The last wait between two requests."""
    slowed_by: dict[str, int]
    """Requests by what set the pace after them, the commonest first."""


class BrokenLink(Part):
    url: str
    http_status: int | None
    reason: str
    message: str | None
    linked_from: list[str] = Field(default_factory=list)
    """Up to `referrers_listed` pages."""
    linked_from_count: int = 0


class Redirect(Part):
    url: str
    http_status: int | None
    to: str | None
    reason: str


class UrlGroup(Part):
    name: str
    """A rule, or the start that the URLs share."""
    count: int
    rule: str | None
    examples: list[Example]


class KeptOut(Part):
    reason: str
    count: int
    text: str
    setting: str | None
    """What lifts it."""
    groups: list[UrlGroup]
    """The largest. Of links that were not followed only a sample is kept, so these may add up to less."""


class Change(Part):
    count: int = 0
    urls: list[str] = Field(default_factory=list)


class CrawlReport(Part):
    job: JobReport
    generated_at: str
    verdict: Verdict
    seeds: list[SeedResult]
    """Dead ones first."""
    seed_count: int
    hosts: list[HostResult]
    host_count: int
    requests: int
    status_codes: dict[str, int]
    """URLs by their last reply's status."""
    media_types: dict[str, int]
    """2xx replies."""
    sizes: dict[str, int]
    """2xx replies."""
    broken_links: list[BrokenLink]
    """The most linked first."""
    broken_link_count: int
    referrers_listed: int
    redirects: list[Redirect]
    redirect_count: int
    kept_out: list[KeptOut]
    changes: dict[str, Change]
    """`new`, `changed` and `gone` in the latest refresh. Empty if there has been none."""
