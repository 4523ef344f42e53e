"""What keeps a copy of the crawl in step: the `changes` topic, and each line of the deletion files."""

from typing import Literal

from hostwise_schemas.base import Message
from hostwise_schemas.documents import Document


class Change(Message):
    """Tells a sink to store a document under its id, or to remove that id."""

    type: Literal["change"] = "change"
    id: str
    url: str
    job: str
    version: int
    """Larger than that of every earlier change to this id."""
    document: Document | None = None
    """None to remove it."""


class Deletion(Message):
    """A URL had a document, and has none now."""

    type: Literal["deletion"] = "deletion"
    id: str
    url: str
    job: str
    reason: str
    """Such as `not_found`, `moved` or `noindex`."""
    deleted_at: str
    """ISO 8601, in UTC."""


class IndexUpdate(Message):
    """On the `status` topic, from the partition of a URL's host to that of its registered domain."""

    type: Literal["index_update"] = "index_update"
    job: str
    serial: int
    """The serial of the job's first entry."""
    url: str
    document: Document | None = None
    """None if it is gone."""
    fingerprint: str | None = None
    known: bool = True
    """Whether the URL had a document before, which a sink may hold."""
    resend: bool = False
    """Whether sinks get it even if it has not changed."""

    def newest_serial(self) -> int:
        return self.serial


class IndexEntry(Message):
    """What status keeps of a URL's document, to choose among duplicates. It is on the `crawldb` topic."""

    type: Literal["index_entry"] = "index_entry"
    job: str
    url: str
    fingerprint: str | None = None
    """None once the document is gone."""
    content: str | None = None
    """The content hash. None for a page with no text, which is nobody's duplicate."""
    canonical: str | None = None
    """The URL in the same registered domain that it declares as canonical, which may be its own."""
    gives_way: bool = False
    """Whether the canonical page is indexed in its place."""
    fetched_at: str = ""
    warc_record_id: str | None = None
    indexed: bool = False
    version: int = 0
    """The version of its last change."""
    kept: Document | None = None
    """The document, if it may have to be indexed later without another request."""
