"""A job file as it is written: Brozzler's keys, their legacy spellings, and Hostwise's own."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from hostwise_schemas import descriptions
from hostwise_schemas.browser_state import BrowserState
from hostwise_schemas.job_values import (
    Count,
    Limits,
    Line,
    Regex,
    Text,
    Time,
    as_cookie_list,
    as_credentials,
    check_header_name,
    check_job_id,
    check_proxy,
    check_regex,
    check_sitemaps,
    check_warc_prefix,
    empty_as,
    refuse_state_path,
    short_for,
)

LEGACY_CONDITIONS = {"STRING_MATCH": "substring", "SURT_MATCH": "surt", "REGEX_MATCH": "regex"}


class Entry(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, defer_build=True, use_attribute_docstrings=descriptions.wanted
    )


class RuleEntry(Entry):
    """Matches when all of its conditions do. They are compared with the canonical URL."""

    domain: str | None = None
    """The host is this or a subdomain of it."""
    substring: Text | None = None
    """The URL contains this."""
    regex: Regex | None = None
    """The whole URL matches."""
    ssurt: str | None = None
    """The URL's SSURT starts with this."""
    surt: str | None = None
    """The URL's SURT starts with this."""
    parent_url_regex: Regex | None = None
    """The whole URL of the page that holds the link matches."""
    url_match: Literal["STRING_MATCH", "SURT_MATCH", "REGEX_MATCH"] | None = None
    """With `value`, the legacy spelling of `substring`, `surt` or `regex`."""
    value: Text | None = None
    """Goes with `url_match`."""

    @model_validator(mode="after")
    def _check_legacy_spelling(self, info: ValidationInfo) -> Self:
        if (self.url_match is None) != (self.value is None):
            raise ValueError("url_match and value go together")
        if self.url_match and getattr(self, LEGACY_CONDITIONS[self.url_match]):
            raise ValueError(
                f"url_match {self.url_match} and {LEGACY_CONDITIONS[self.url_match]} say the same; keep one"
            )
        if self.url_match == "REGEX_MATCH" and self.value:
            check_regex(self.value, info)
        return self


Rules = Annotated[list[RuleEntry], BeforeValidator(empty_as(list), json_schema_input_type=list[RuleEntry] | None)]


class ScopeEntry(Entry):
    """Which links are followed, besides those under the seed's URL."""

    accepts: Rules = Field(default_factory=list)
    """Links that match any of these are in scope."""
    blocks: Rules = Field(default_factory=list)
    """Links that match any of these are out of scope, whatever accepts them."""
    max_hops: Count | None = None
    """The most links between the seed and a page."""
    max_hops_off: Count | None = None
    """How many links are followed past the last page that was in scope."""
    surt: str | None = None
    """The legacy spelling of one more accept rule."""


class BucketEntry(Entry):
    bucket: Text
    """The name that captures are counted under."""
    tally_domains: list[str] | None = Field(default=None, alias="tally-domains")
    """Domains that are also counted apart, as `BUCKET:DOMAIN`."""


NamedBucket = Annotated[BucketEntry, BeforeValidator(short_for("bucket"), json_schema_input_type=str | BucketEntry)]


class StatsEntry(Entry):
    model_config = ConfigDict(extra="allow")

    buckets: list[NamedBucket] | None = None
    """The counters that each capture adds to."""


class MimeFilterEntry(Entry):
    regex: Regex
    """Matched against the start of the Content-Type."""
    type: Literal["REJECT", "LIMIT"]
    """REJECT leaves out what matches, and LIMIT what does not."""


class WarcproxMeta(Entry):
    """How captures are named, counted and limited. Other keys are only passed on to a warcprox."""

    model_config = ConfigDict(extra="allow")

    warc_prefix: Annotated[Text, AfterValidator(check_warc_prefix)] | None = Field(default=None, alias="warc-prefix")
    """Starts the names of WARC files. `-` writes none."""
    stats: StatsEntry | None = None
    limits: Limits | None = None
    """Ends the seeds that count in a bucket once it is this full. 0 is no limit."""
    soft_limits: Limits | None = Field(default=None, alias="soft-limits")
    """Turns away only the URLs that would count in a full bucket."""
    blocks: Rules = Field(default_factory=list)
    """No request is made for a URL that matches, even an embed."""
    mime_type_filters: list[MimeFilterEntry] | None = Field(default=None, alias="mime-type-filters")
    """Which responses are written."""
    dedup_buckets: dict[str, Literal["rw", "ro"]] | None = Field(default=None, alias="dedup-buckets")
    """Where earlier copies of a payload are looked for (`ro`), and also noted (`rw`)."""
    dedup_bucket: Text | None = Field(default=None, alias="dedup-bucket")
    """The legacy spelling of one `rw` bucket."""
    captures_bucket: Text | None = Field(default=None, alias="captures-bucket")
    """An older spelling of `dedup-bucket`."""
    metadata: dict[str, Any] | None = None
    """Free-form."""


class CookieEntry(Entry):
    name: Annotated[Line, Field(pattern=r"^[^;=]*$")]
    value: Annotated[Line, Field(pattern=r"^[^;]*$")]
    domain: Line | None = None
    """By default the seed's host. A leading dot includes subdomains."""
    subdomains: bool = False
    path: Line = "/"
    secure: bool = False
    """Sent only over https."""
    expires: float | None = None
    """In seconds since 1970."""


class BasicAuthEntry(Entry):
    username: Line
    password: Text
    hosts: list[str] = Field(default_factory=list)
    """Where it is sent. By default the seed's own site."""


class PageActionEntry(Entry):
    use: str
    """The name of an installed page action."""
    params: dict[str, Any] = Field(default_factory=dict)


NamedAction = Annotated[
    PageActionEntry, BeforeValidator(short_for("use"), json_schema_input_type=str | PageActionEntry)
]


class Inherited(Entry):
    """Keys for a seed, or at the top for all seeds."""

    metadata: dict[str, Any] | None = None
    """Free-form."""
    time_limit: Time | None = None
    """For each seed, from its start, pauses left out. 0 is no limit."""
    ignore_robots: bool | None = None
    """Whether robots.txt is left unread."""
    user_agent: Line | None = None
    """The User-Agent header."""
    warcprox_meta: Annotated[
        WarcproxMeta | None,
        BeforeValidator(
            lambda v: None if v is False else v, json_schema_input_type=WarcproxMeta | Literal[False] | None
        ),
    ] = None
    scope: Annotated[
        ScopeEntry, BeforeValidator(empty_as(dict), json_schema_input_type=ScopeEntry | Literal[False] | None)
    ] = None  # type: ignore[assignment]  # Only what is set is ever read.
    behavior_parameters: dict[str, Any] | None = None
    """As in Brozzler: `actions` lists elements to click, each by its `selector`."""
    behaviors: bool | None = None
    """Whether rendered pages are scrolled and their controls opened. By default they are."""
    page_actions: list[NamedAction] | None = None
    """Run on each rendered page, each a name or `{use, params}`. They imply `render: always`, unless that is set."""
    browser_state: Annotated[
        BrowserState | None, BeforeValidator(refuse_state_path, json_schema_input_type=str | BrowserState | None)
    ] = None
    """The path of a file from `hostwise login`, relative to the job file, or its contents."""
    follow_nofollow: bool | None = None
    """Whether links marked `nofollow` are followed. `ignore_robots` implies it."""
    embeds_ignore_robots: bool | None = None
    """Whether a page's embeds are fetched though robots.txt denies them."""
    render: Literal["never", "auto", "always"] | None = None
    """Whether pages are run in a browser. `auto` renders those that look script-built, and is the default."""
    embeds: bool | None = None
    """Whether images, scripts, styles and media are fetched. By default they are."""
    sitemaps: Annotated[bool | Literal["guess"] | None, WrapValidator(check_sitemaps)] = None
    """Whether the sitemaps that robots.txt names are followed. By default they are, unless `max_hops` is set.
    `guess` also tries /sitemap.xml where it names none."""
    max_stale_pages: Count | None = None
    """Pages in a row without new content, after which their links are set aside. 60 by default, and 0 is no limit."""
    recrawl: bool | None = None
    """Whether pages are fetched again on the schedule, for ever."""
    max_pages: Count | None = None
    """For each seed. 0 is no limit."""
    delay: Time | None = None
    """Between requests to a host."""
    headers: dict[Annotated[str, AfterValidator(check_header_name)], Line | None] | None = None
    """More request headers. Null removes an inherited one."""
    cookies: Annotated[
        list[CookieEntry],
        BeforeValidator(as_cookie_list, json_schema_input_type=str | dict[str, Text] | list[CookieEntry] | None),
    ] = Field(default_factory=list)
    """Names with values, a list of cookies, or the path of a cookies.txt file, relative to the job file."""
    basic_auth: (
        Annotated[BasicAuthEntry, BeforeValidator(as_credentials, json_schema_input_type=str | BasicAuthEntry)] | None
    ) = None
    """`user:password`, or `username`, `password` and `hosts`."""
    proxy: Annotated[Line, AfterValidator(check_proxy)] | None = None
    """`scheme://[user:password@]host:port`."""
    follow_logout_links: bool | None = None
    """Whether a logged-in crawl follows links that look as if they end the session."""


class SeedEntry(Inherited):
    url: str
    """Where the crawl starts. Without a scheme it means https."""
    username: Text | None = None
    """For login forms."""
    password: Text | None = None
    """For login forms. It implies `render: always`."""
    video_capture: str | None = None
    """ENABLE_VIDEO_CAPTURE, DISABLE_VIDEO_CAPTURE, BLOCK_VIDEO_MIME_TYPES or DISABLE_YTDLP_CAPTURE."""


class JobWide(Inherited):
    max_claimed_sites: Count | None = None
    """The most seeds that are crawled at once. 0 is no limit."""
    priority: float | None = Field(default=None, ge=0.001, le=1000)
    """A weight. Jobs share a busy host or cluster in proportion to theirs."""
    output_prefix: Annotated[Text, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9._-]{0,99}$")] | None = None
    """Starts the names of all the job's files."""
    index_suffix: Annotated[Text, Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,99}$")] | None = None
    """Gives the job an index of its own, named `index.name`, a hyphen and this."""
    pdfs_only: bool | None = None
    """Whether only PDFs are archived. Links in HTML are still followed."""


class Defaults(JobWide):
    """The `defaults` setting."""

    video_capture: str | None = None


class JobFile(JobWide):
    """A Hostwise or Brozzler job."""

    id: Annotated[Text, AfterValidator(check_job_id)] | None = None
    """Unique in a deployment. By default one is made up."""
    seeds: list[Annotated[SeedEntry, BeforeValidator(short_for("url"), json_schema_input_type=str | SeedEntry)]] = (
        Field(default_factory=list)
    )
    """Each a URL, or `url` with settings of its own."""
