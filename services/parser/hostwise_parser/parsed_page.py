"""A fetch result while the parser works on it."""

from dataclasses import dataclass, field

from hostwise_core.catalog import JobView
from hostwise_schemas.base import Metadata
from hostwise_schemas.crawldb import RejectedLink
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import FetchRequest, Validators
from hostwise_schemas.seed_settings import SeedSettings


@dataclass(slots=True)
class ParsedPage:
    request: FetchRequest
    view: JobView
    seed: SeedSettings
    """The settings of the seed under which it was fetched."""
    url: str
    """What its links are relative to: the request's, unless a script led the browser elsewhere."""
    metadata: Metadata
    transferred: Metadata | None = None
    """The part of the metadata that passes to its links."""
    sets_cookie: bool = False

    # What goes into its outcome
    counts: dict[str, int] = field(default_factory=dict)
    rejected: list[RejectedLink] = field(default_factory=list)
    fingerprints: str | None = None
    expandable: bool = False
    new_content: bool = False
    is_sitemap: bool = False
    stored: Metadata | None = None
    signature: str | None = None
    validators: Validators | None = None
    document: Document | None = None
    fingerprint: str | None = None
    withdrawn: str | None = None
    read_from: str | None = None

    def count(self, name: str, number: int = 1) -> None:
        self.counts[name] = self.counts.get(name, 0) + number
