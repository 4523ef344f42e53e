"""The `urls` and `fetched` topics."""

from typing import Literal

from pydantic import Field

from hostwise_schemas.base import Message, Metadata, Part
from hostwise_schemas.lineage import Pace, Route


class Validators(Part):
    """The last whole capture of a URL, for conditional requests and revisit records."""

    etag: str | None = None
    last_modified: str | None = None
    record_id: str | None = None
    captured_at: float


class FetchRequest(Message):
    type: Literal["request"] = "request"
    job: str
    profile: str = ""
    url: str
    turn: int = 0
    """Counts the answers that this URL has had. The first answer to a turn wins."""
    revision: int = 0
    """Counts the changes to `routes`."""
    rank: int = 0
    """Lower goes first."""
    routes: tuple[Route, ...]
    """The first one's seed supplies the settings."""
    counted: bool = False
    """It has had a reply, so it is among its seed's `max_pages` already."""
    admitted: bool | None = None
    """Whether it holds a place under `max_pages`."""
    fingerprint: str | None = None
    """The fingerprint of its last document. A document with the same one is not written again."""
    metadata: Metadata | None = None
    validators: Validators | None = None
    delay: float | None = None
    """The host's last known delay, which a fetcher that takes over waits out."""
    job_version: int | None = None
    """Set once the job has changed, so that no service takes a job that runs again for finished."""
    site_answered: bool | None = None
    """Whether its origin has ever answered this job, and so is worth waiting for."""
    failures: int | None = None
    """Its failed attempts in a row."""
    queue: str | None = None
    """The address that a fetcher resolved, when queues go by IP."""

    def newest_serial(self) -> int:
        return max(self.job_version or 0, *(route.serial for route in self.routes))


class Capture(Part):
    """One request and its reply as they crossed the wire, or a resource that the crawler made."""

    kind: Literal["response", "resource"] = "response"
    url: str
    record_id: str
    """The WARC-Record-ID that it gets, such as `<urn:uuid:…>`."""
    started_at: float
    seconds: float | None = None
    """How long the exchange took."""
    address: str | None = None
    """The peer's IP address."""
    protocol: str | None = None
    """`http/1.0`, `http/1.1`, `h2` or `h2c`. The request and the head are in HTTP/1's form whichever it was."""
    request: str = ""
    """The request line, headers and body, as Latin-1, with secrets masked."""
    status: int = 200
    head: str = ""
    """The status line and headers through the blank line, as Latin-1."""
    headers: dict[str, str]
    """By lower-case name, as Latin-1. Repeats are joined by a newline."""
    body: bytes = Field(default=b"", exclude=True)
    """Without chunking, and still content-encoded. On Kafka it follows the JSON."""
    body_at: str | None = None
    """Where a large body is instead: an absolute local path, or a name in the output store."""
    size: int = 0
    """Of the body, in bytes."""
    truncated: Literal["length", "time", "disconnect", "unspecified"] | None = None
    live_stream: bool | None = None
    """Whether it was cut because it would never have ended."""

    @property
    def media_type(self) -> str:
        """The declared type, in lower case and without parameters."""
        return self.headers.get("content-type", "").rpartition("\n")[2].partition(";")[0].strip().lower()


class FailedRequest(Part):
    """A request that got no reply, for the crawl log."""

    url: str
    method: str = "GET"
    started_at: float
    seconds: float
    reason: str
    message: str | None = None


class Verdict(Part):
    """How a request ended, when that does not follow from a reply's status."""

    result: Literal["FETCH_ERROR", "ERROR", "DEFERRED", "SKIPPED"]
    reason: str
    message: str | None = None
    until: float | None = None
    """When to try again, if DEFERRED."""


class BrowsingReport(Part):
    """What else a page's time in the browser gave."""

    routes: dict[str, str] = Field(default_factory=dict)
    """Pages that the page's script shows by a fragment or by `pushState`, each with its link's text."""
    requests: int = 0
    bytes: int = 0
    logged_in: bool | None = None
    """For a seed with a password, whether a login has worked so far."""
    problem: str | None = None
    """The reason why the page is not whole."""
    message: str | None = None


class Fetched(Message):
    type: Literal["fetched"] = "fetched"
    request: FetchRequest
    capture: Capture | None = None
    verdict: Verdict | None = None
    """Outranks the capture's status."""
    aside: bool = False
    """A capture made on the way, such as robots.txt. It is archived, and does not answer the request."""
    for_robots: bool | None = None
    """Whether that was a request for robots.txt, or for where it redirects."""
    failed_request: FailedRequest | None = None
    """Sent aside, in place of a capture."""
    archive: bool = True
    """False when the job does not capture this type."""
    rendered: Capture | None = None
    """The DOM as UTF-8 HTML, under the browser's last address. It is parsed, and archived in a `metadata` record."""
    needs_no_browser: bool | None = None
    """The fetcher has looked for signs of a script-built page and found none, so the parser need not look."""
    reread: bool | None = None
    """It comes from a WARC file. It is parsed again, and answers no request."""
    loaded: tuple[str, ...] = ()
    """What the browser fetched for the page."""
    browsing: BrowsingReport | None = None
    sitemaps: tuple[str, ...] = ()
    """Named by the host's robots.txt."""
    metadata: Metadata | None = None
    """Added by a protocol or by page actions."""
    pace: Pace | None = None

    def newest_serial(self) -> int:
        return self.request.newest_serial()
