"""What the readers find in one reply."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["html", "css", "sitemap", "feed", "text", "other"]


@dataclass(slots=True)
class Reading:
    """Every URL here is absolute, has a host, and has no fragment or userinfo."""

    kind: Kind
    media_type: str
    title: str = ""
    text: str = ""
    markdown: str | None = None
    author: str | None = None
    published: str | None = None
    language: str | None = None
    description: str | None = None
    canonical_url: str | None = None
    links: dict[str, str] = field(default_factory=dict)
    """Each URL with its first anchor text that is not empty, in document order. The page's own URL is left out."""
    nofollow_links: set[str] = field(default_factory=set)
    """The links that appear only with rel=nofollow."""
    relative_numbers: bool = False
    """Whether a link is relative and leads into a numbered folder, as `2/` does."""
    embeds: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    """The children of a sitemap index."""
    link_metadata: dict[str, dict[str, str]] = field(default_factory=dict)
    """By URL: `sitemap.lastModified`, `feed.title` and `feed.publishedDate`."""
    refresh: str | None = None
    """Where a Refresh header or meta element leads within 20 s, if to another page. It is among the links too."""
    reloads: bool = False
    """Whether such a refresh leads to the page itself."""
    noindex: bool = False
    nofollow: bool = False
    script_built: bool = False
    problem: str | None = None
    """The `Reason` why a part was not read."""
