"""What the readers find in one reply."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["html", "svg", "css", "script", "playlist", "sitemap", "feed", "text", "file", "other"]

MAX_FIELD = 10_000
"""Characters kept of a title, a description and the like."""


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
    """The language that the reply states."""
    detected_language: str | None = None
    """The language of the text, if the reply states none."""
    description: str | None = None
    canonical_url: str | None = None
    links: dict[str, str] = field(default_factory=dict)
    """Each URL with its first anchor text that is not empty, in document order. The page's own URL is left out."""
    nofollow_links: set[str] = field(default_factory=set)
    """The links that appear only with rel=nofollow."""
    embeds: list[str] = field(default_factory=list)
    """Empty if they were not asked for."""
    images: list[str] = field(default_factory=list)
    """The addresses of a page's first images as they are written, whether or not embeds were asked for."""
    entry_images: dict[str, list[str]] = field(default_factory=dict)
    """The images that a sitemap lists for each of its entries."""
    sitemaps: list[str] = field(default_factory=list)
    """The children of a sitemap index."""
    link_metadata: dict[str, dict[str, str]] = field(default_factory=dict)
    """By URL: `sitemap.lastModified`, `feed.title` and `feed.publishedDate`."""
    refresh: str | None = None
    """Where a refresh, or a script that only redirects, leads within 20 s, if to another page. It is a link too."""
    refresh_is_instant: bool = False
    """Whether that refresh comes within a second."""
    reloads: bool = False
    """Whether a refresh within 20 s leads to the page itself."""
    noindex: bool = False
    nofollow: bool = False
    not_found: bool = False
    """Whether the page only says that there is no such page."""
    script_built: bool = False
    firewall: str | None = None
    """The firewall whose challenge page this is."""
    problem: str | None = None
    """The `Reason` why a part was not read."""
    problem_message: str | None = None

    def note_problem(self, reason: str, message: str) -> None:
        """Records why a part was not read. The first cause stands."""
        if self.problem is None:
            self.problem, self.problem_message = str(reason), message[:1000]
