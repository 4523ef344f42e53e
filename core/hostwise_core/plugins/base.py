"""The plug-in base classes. A plug-in is a pydantic model whose fields are its parameters."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from hostwise_schemas import descriptions
from hostwise_schemas.base import Metadata
from hostwise_schemas.changes import Change
from hostwise_schemas.documents import Document, Outlink
from hostwise_schemas.seeds import Seed

if TYPE_CHECKING:
    from lxml.etree import _Element
    from playwright.async_api import Page as BrowserPage


class Plugin(BaseModel):
    """Checked and made at start-up. Set up state in `model_post_init`, and release it in `close`."""

    model_config = ConfigDict(extra="forbid", defer_build=True, use_attribute_docstrings=descriptions.wanted)

    def close(self) -> None:
        """Called once, when the service stops."""


@dataclass(frozen=True, slots=True)
class Source:
    """Where a link was found."""

    url: str
    metadata: Mapping[str, object]
    hops: int
    """From the seed to the page that holds the link."""
    via: Literal["link", "embed", "redirect", "sitemap", "feed"] = "link"


class UrlFilter(Plugin):
    @abstractmethod
    def filter(self, url: str, source: Source) -> str | None:
        """Returns the URL or a rewritten one to accept it, and None to reject it. Raising rejects it too."""


@dataclass(slots=True)
class Page:
    """A parsed HTML page, which a filter changes in place."""

    url: str
    """Where the page was read: in a browser, after any navigation."""
    content: bytes
    """The body, after content decoding."""
    title: str
    """The document's `title`."""
    text: str
    """The document's `text`."""
    metadata: Metadata
    """The document's `metadata`. Its values must fit JSON."""
    outlinks: list[Outlink]
    """The links to follow, and the document's `outlinks`. A URL that is added may be relative."""
    dom: _Element | None = None
    """An lxml tree, there only if a filter sets `needs_dom`. Changing it does not change the text."""
    markdown: str | None = None
    """The document's `markdown`."""


class ParseFilter(Plugin):
    needs_dom: ClassVar[bool] = False

    @abstractmethod
    def filter(self, page: Page) -> None: ...


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    metadata: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Response:
    body: bytes = b""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    metadata: Metadata = field(default_factory=dict)
    """Added to the page's metadata."""


class Protocol(Plugin):
    """Fetches URLs in place of the HTTP client. Delays and connection caps still apply."""

    @abstractmethod
    async def fetch(self, request: Request) -> Response:
        """Raising counts as a FETCH_ERROR, which is retried."""

    async def robots(self, url: str) -> str | None:
        """The robots.txt text for this URL's site. None has `fetch` asked for /robots.txt."""
        return None


class PageAction(Plugin):
    """Runs in the browser after navigation and before the DOM is read."""

    @abstractmethod
    async def apply(self, page: BrowserPage, metadata: Metadata) -> None:
        """What it puts in `metadata` reaches the document. Raising is logged, and the next action runs."""


@dataclass(slots=True)
class FetchResult:
    """A reply, as a stage sees it. A stage may set `status` and `reason`, and add to `metadata` and `discovered`."""

    url: str
    """The URL that was requested."""
    job: str
    """The job's id."""
    http_status: int
    """The status code of the reply."""
    headers: Mapping[str, str]
    """By lower-case name. The values of a repeated header are joined by newlines."""
    content: bytes
    """The body after content decoding, up to `parser.max_size`."""
    metadata: Metadata
    """The seed's keys and the URL's own. It becomes the document's `metadata`."""
    status: Literal["FETCHED", "REDIRECTION", "FETCH_ERROR", "ERROR"]
    """What the URL becomes: FETCHED, REDIRECTION, FETCH_ERROR (which is retried) or ERROR."""
    reason: str
    """Why, as `hostwise urls` shows it."""
    discovered: list[str] = field(default_factory=list)
    """URLs to treat as links of this page."""


class Stage(Plugin):
    """A consumer of fetch results and documents. After a crash it may see one twice."""

    def on_result(self, result: FetchResult) -> None:
        """Sees every reply before it is parsed."""

    def on_document(self, document: Document) -> Document | None:
        """Returns the document, changed or not, or None to drop it."""
        return document


class Sink(Plugin):
    """Keeps a copy of the crawl's current documents, such as a search index."""

    @abstractmethod
    def write(self, changes: Sequence[Change]) -> Mapping[str, str] | None:
        """Returns once the changes are durable, with a reason for each id that can never be stored.

        If it raises, the crawl waits and the changes come again. They may also come again after a crash.
        """


class SeedSource(Plugin):
    @abstractmethod
    def seeds(self) -> AsyncIterator[Seed]:
        """Yields seeds as they come. An embedded crawl does not finish before this does."""

    def acknowledge(self, seeds: Sequence[Seed]) -> None:
        """These seeds are durable: no crash can lose them now."""


@dataclass(frozen=True, slots=True)
class Sample:
    name: str
    labels: Mapping[str, str]
    value: float


class MetricsSink(Plugin):
    @abstractmethod
    def write(self, at: float, samples: Sequence[Sample]) -> None:
        """Called every `metrics.interval` seconds, and once more at the end."""
