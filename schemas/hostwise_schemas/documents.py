"""The `documents` topic, and each line of the document files."""

from pydantic import Field

from hostwise_schemas.base import Message, Metadata, Part


class Outlink(Part):
    url: str
    text: str = ""


class Document(Message):
    """One indexable page or file, as plain JSON."""

    id: str = ""
    """The same for one job and URL in every crawl: 32 hex digits."""
    url: str
    """The URL that was requested."""
    job: str
    """The job's id."""
    title: str = ""
    """The page's `title` element, or a file's own title."""
    text: str = ""
    """All of the visible text, menus included."""
    markdown: str | None = None
    """The main content, as CommonMark with tables. Null when `documents.markdown` is off."""
    content_hash: str = ""
    """The SHA-256, in hex, of `title`, a newline and `text`."""
    author: str | None = None
    """Who the page says wrote it. Commas separate several names."""
    published: str | None = None
    """When the page says it was published: an ISO 8601 date, with the time and zone if it gives them."""
    language: str | None = None
    """The language tag that the page or its headers give, or else the one detected in its text."""
    description: str | None = None
    """From the `description` or `og:description` meta tag."""
    canonical_url: str | None = None
    """From a `rel=canonical` link or header."""
    outlinks: list[Outlink] = Field(default_factory=list)
    """Each link's absolute `url` and its anchor `text`."""
    metadata: Metadata = Field(default_factory=dict)
    """The seed's keys, and those that plug-ins added."""
    fetched_at: str
    """ISO 8601, in UTC."""
    http_status: int
    """The status code of the reply."""
    content_type: str
    """The media type, without parameters."""
    warc_record_id: str | None = None
    """The WARC-Record-ID of the response or revisit record, if one is written."""
    stored_at: str | None = None
    """Set only on the topic, when the document was cut to fit a message. The document files hold it whole."""
