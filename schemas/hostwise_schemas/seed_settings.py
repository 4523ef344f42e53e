"""A seed's settings after inheritance, in one spelling. The job file is checked and merged into these."""

from typing import Any, Literal

from pydantic import Field

from hostwise_schemas.base import Metadata, Part

VideoCapture = Literal[
    "ENABLE_VIDEO_CAPTURE", "DISABLE_VIDEO_CAPTURE", "BLOCK_VIDEO_MIME_TYPES", "DISABLE_YTDLP_CAPTURE"
]


class Rule(Part):
    """Matches when all of its conditions do."""

    domain: str | None = None
    substring: str | None = None
    regex: str | None = None
    ssurt: str | None = None
    surt: str | None = None
    parent_url_regex: str | None = None


class ScopeSettings(Part):
    accepts: tuple[Rule, ...] = ()
    blocks: tuple[Rule, ...] = ()
    max_hops: int | None = None
    max_hops_off: int = 0


class Bucket(Part):
    name: str
    tally_domains: tuple[str, ...] = ()


class Limit(Part):
    """Reached once a counter of a stats bucket is at `value` or more."""

    bucket: str
    domain: str | None = None
    group: Literal["total", "new", "revisit"]
    unit: Literal["urls", "wire_bytes"]
    value: int
    hard: bool
    """A hard limit ends the seed. A soft one only turns away the URLs that it counts."""

    @property
    def counted_in(self) -> str:
        return f"{self.bucket}:{self.domain}" if self.domain else self.bucket

    @property
    def name(self) -> str:
        return f"{self.counted_in}/{self.group}/{self.unit}={self.value}"


class MimeFilter(Part):
    regex: str
    type: Literal["REJECT", "LIMIT"]


class ArchiveSettings(Part):
    """What a job file says under `warcprox_meta`."""

    prefix: str | None = None
    """Starts the names of WARC files. `-` writes none."""
    buckets: tuple[Bucket, ...] = ()
    limits: tuple[Limit, ...] = ()
    blocks: tuple[Rule, ...] = ()
    mime_filters: tuple[MimeFilter, ...] = ()
    dedup_buckets: dict[str, Literal["rw", "ro"]] = {"": "rw"}
    metadata: Metadata = Field(default_factory=dict)
    as_written: dict[str, Any] = Field(default_factory=dict)
    """The merged `warcprox_meta`, for a proxy that is a warcprox."""


class Cookie(Part):
    name: str
    value: str
    domain: str | None = None
    """None means the host of the seed."""
    subdomains: bool = False
    path: str = "/"
    secure: bool = False
    expires: float | None = None


class BasicAuth(Part):
    username: str
    password: str
    hosts: tuple[str, ...] = ()
    """Where it is sent. None listed means the seed's own site."""


class PageActionSettings(Part):
    use: str
    params: dict[str, Any] = Field(default_factory=dict)


class Control(Part):
    """Elements that a job has the browser operate, from Brozzler's `behavior_parameters`."""

    selector: str
    event: str = "click"
    repeat: bool = False
    """Whether the same element is used again while that changes the page."""
    limit: int | None = None
    close_selector: str | None = None
    """What is clicked afterwards."""


class SeedSettings(Part):
    """Secret values (passwords, cookie values, a proxy's credentials, credential headers) are sealed by intake."""

    scope: ScopeSettings = Field(default_factory=ScopeSettings)
    archive: ArchiveSettings = Field(default_factory=ArchiveSettings)
    metadata: Metadata = Field(default_factory=dict)
    time_limit: float | None = None
    max_pages: int | None = None
    ignore_robots: bool = False
    user_agent: str | None = None
    pdfs_only: bool = False
    video_capture: VideoCapture = "ENABLE_VIDEO_CAPTURE"
    render: Literal["never", "auto", "always"] = "never"
    default_render: Literal["auto", "scripted"] | None = None
    """Set if the job leaves `render` unset: the pages that are rendered where a browser can run in its sandbox."""
    behaviors: bool = True
    controls: tuple[Control, ...] = ()
    page_actions: tuple[PageActionSettings, ...] = ()
    browser_state: str | None = None
    """Cookies and local storage, as JSON in Playwright's format."""
    follow_nofollow: bool = False
    embeds_ignore_robots: bool = False
    embeds: bool = True
    sitemaps: bool = True
    guess_sitemap: bool = False
    max_stale_pages: int | None = None
    """None is the default, and 0 is no limit."""
    recrawl: bool = False
    delay: float | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    cookies: tuple[Cookie, ...] = ()
    basic_auth: BasicAuth | None = None
    proxy: str | None = None
    username: str | None = None
    password: str | None = None
    follow_logout_links: bool = False
