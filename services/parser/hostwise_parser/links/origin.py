"""A fetch result while the parser works on it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hostwise_core.catalog import JobView
from hostwise_schemas.base import Metadata
from hostwise_schemas.crawldb import RejectedLink
from hostwise_schemas.fetching import FetchRequest, Validators
from hostwise_schemas.seed_settings import SeedSettings


@dataclass(slots=True)
class Origin:
    request: FetchRequest
    view: JobView
    seed: SeedSettings
    """Those under which it was fetched."""
    url: str
    """What its links are relative to: the request's, unless a script led the browser elsewhere."""
    metadata: Metadata
    transferred: Metadata | None = None
    """The part that passes to its links."""
    links: Iterable[str] = ()
    sets_cookie: bool = False
    relative_numbers: bool = False
    record_links: set[str] | None = None
    """Those of its links in which what looks like a session id names a record. Worked out on first need."""

    # What goes into its outcome
    counts: dict[str, int] = field(default_factory=dict)
    rejected: list[RejectedLink] = field(default_factory=list)
    fingerprints: str | None = None
    expandable: bool = False
    stored: Metadata | None = None
    signature: str | None = None
    validators: Validators | None = None

    def count(self, name: str, number: int = 1) -> None:
        self.counts[name] = self.counts.get(name, 0) + number
