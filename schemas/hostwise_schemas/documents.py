"""The `documents` topic, and each line of the document files."""

from pydantic import Field

from hostwise_schemas.base import Message, Metadata, Part


class Outlink(Part):
    url: str
    text: str = ""


class Document(Message):
    """One indexable page, as plain JSON."""

    url: str
    job: str
    title: str = ""
    text: str = ""
    language: str | None = None
    description: str | None = None
    canonical_url: str | None = None
    outlinks: list[Outlink] = Field(default_factory=list)
    metadata: Metadata = Field(default_factory=dict)
    fetched_at: str
    """ISO 8601, in UTC."""
    http_status: int
    content_type: str
    warc_record_id: str | None = None
    """The WARC-Record-ID of the response or revisit record, if one is written."""
    stored_at: str | None = None
    """Set only on the topic, when `text` and `outlinks` were cut to fit a message. The document files hold it whole."""
