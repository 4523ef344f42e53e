"""The `status` topic, and the `crawldb` topic that status makes of it."""

from typing import Literal

from hostwise_schemas.base import Message, Metadata, Part
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Validators
from hostwise_schemas.lineage import Pace, Route

Result = Literal["FETCHED", "REDIRECTION", "FETCH_ERROR", "ERROR", "DEFERRED", "SKIPPED"]


class Links(Message):
    """URLs of one host, all reached by the same route."""

    type: Literal["links"] = "links"
    job: str
    profile: str = ""
    route: Route
    urls: list[str]
    metadata: Metadata | None = None
    """For all of them."""
    own_metadata: dict[str, Metadata] | None = None
    """By URL."""
    seeds: bool = False
    """Whether a user gave them."""
    repeats: int | None = None
    """Seeds that were given again while they waited to start. They are only counted."""
    refetch: bool = False
    looped: bool = False
    """A redirect led back here. It may have set a cookie on the way, so one more request is made."""

    def newest_serial(self) -> int:
        return self.route.serial


class Outcome(Message):
    """The answer to one turn of a URL. It is sent after the page's links have been acknowledged."""

    type: Literal["outcome"] = "outcome"
    job: str
    profile: str = ""
    url: str
    turn: int
    revision: int = 0
    result: Result
    reason: str
    message: str | None = None
    source: str | None = None
    """The service or plug-in that found the fault."""
    http_status: int | None = None
    until: float | None = None
    expandable: bool = False
    """Whether another route could get more out of the page."""
    new_content: bool | None = None
    """Whether it brought new content, though the page that links to it had not."""
    is_sitemap: bool | None = None
    """Whether it was read as one."""
    signature: str | None = None
    """Changes when the content does."""
    validators: Validators | None = None
    metadata: Metadata | None = None
    """To be stored with the URL."""
    counts: dict[str, int] | None = None
    """To be added to the job's counters."""
    links: str | None = None
    """As in `PageLinks`."""
    document: Document | None = None
    """The page's document, changed or not."""
    fingerprint: str | None = None
    """Changes when the document does."""
    withdrawn: str | None = None
    """Why a page that was read whole has no document, such as `noindex`."""
    read_from: str | None = None
    """As in `UrlRecord`."""
    reread: bool | None = None
    """It comes from a WARC file, so only what it says of the document counts."""
    pace: Pace | None = None


class RejectedLink(Part):
    url: str
    reason: str
    rule: str
    parent: str | None = None


class Rejections(Message):
    """Links of one host that were not followed, for `hostwise explain`."""

    type: Literal["rejections"] = "rejections"
    job: str
    links: list[RejectedLink]


class Rejection(Message):
    """Kept in a fixed number of slots per job and partition, so a later one may replace it."""

    type: Literal["rejection"] = "rejection"
    job: str
    link: RejectedLink


class PageLinks(Message):
    """What a page linked to or embedded when it was last read. Reports find a broken link's referrers in these."""

    type: Literal["page_links"] = "page_links"
    job: str
    url: str
    links: str
    """Base64 of little-endian 32-bit numbers: each link's CRC-32, and then each one's Adler-32."""


class Cut(Part):
    """A page's links that one limit kept out."""

    links: int
    limit: int
    """The limit's value at the time."""


class UrlRecord(Message):
    """All that is known of one URL in one job and profile."""

    type: Literal["url"] = "url"
    job: str
    profile: str = ""
    url: str
    status: str = "DISCOVERED"
    reason: str = "queued"
    message: str | None = None
    source: str | None = None
    http_status: int | None = None
    next_fetch: float | None = None
    """None when it is not going to be fetched."""
    pending: bool = True
    """Whether the job waits for it."""
    waiting_for: str | None = None
    """Why it was put back."""
    parked: str | None = None
    """The limit or rule that set it aside. A job update may bring it back."""
    admitted: bool = False
    """Whether it holds a place under `max_pages`."""
    turn: int = 0
    attempts: int = 0
    """Answered requests, in all."""
    failures: int = 0
    """FETCH_ERRORs in a row."""
    robots_failures: int | None = None
    """Failed requests for robots.txt that it has waited out since its last answer."""
    routes: tuple[Route, ...]
    revision: int = 0
    bumps: int = 0
    """How often it was found again while it waited."""
    expandable: bool = True
    is_sitemap: bool | None = None
    """Whether its last reply was read as one."""
    looped: bool | None = None
    """Whether it has had its one more request after a redirect loop."""
    cuts: dict[str, Cut] | None = None
    """By reason. A retry fetches the page again if one of these limits has been raised."""
    has_document: bool | None = None
    """Whether it has one now."""
    fingerprint: str | None = None
    """That of its document. Empty if the file that held the document was lost."""
    content: str | None = None
    """The start of the `content_hash` that sinks have for it."""
    earlier_content: str | None = None
    """What `content` was before it last changed."""
    read_from: str | None = None
    """The WARC record of the reply that was last read. Empty if that was not archived."""
    gone: str | None = None
    """Why its document was deleted. While `has_document` is true, the deletion has not been made yet."""
    was_held: bool | None = None
    """Whether the last refresh that ended held its deletion back."""
    change: Literal["new", "changed", "gone"] | None = None
    """What has become of its document since the job's latest refresh began."""
    refresh: int | None = None
    """The number of the last refresh that checked it."""
    recheck: bool | None = None
    """Whether it waits to be checked for changes, which a conditional request can do."""
    fetched_at: float | None = None
    interval: float | None = None
    """The adaptive recrawl interval."""
    signature: str | None = None
    validators: Validators | None = None
    metadata: Metadata | None = None
    pace: Pace | None = None

    def newest_serial(self) -> int:
        return max(route.serial for route in self.routes)
