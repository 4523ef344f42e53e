"""Each line of the crawl log."""

from hostwise_schemas.base import Part


class LogLine(Part):
    """One request, with its reply if it had one."""

    url: str
    at: str
    """When it was sent: ISO 8601, in UTC."""
    job: str
    kind: str
    """`page`, `embed`, `sitemap`, `robots`, or `browser` for what a rendered page, a login or a video asked for."""
    method: str = "GET"
    http_status: int | None = None
    content_type: str | None = None
    """The declared media type."""
    bytes: int = 0
    """Of the body, as it was sent."""
    seconds: float | None = None
    """From the name's lookup to the last byte."""
    digest: str | None = None
    """The body's SHA-1, as in WARC-Payload-Digest."""
    parent: str | None = None
    """The page that led to it."""
    seed: str
    hops: int = 0
    address: str | None = None
    location: str | None = None
    """A redirect's Location header."""
    truncated: str | None = None
    reason: str | None = None
    """Why there was no reply, or no usable one."""
    message: str | None = None
    slowed_by: str | None = None
    """What set the host's pace after this request."""
    warc: str | None = None
    """The WARC file that has its record."""
    offset: int | None = None
    """Where the record starts in that file."""
