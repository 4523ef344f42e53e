"""What an HTML page gives its document besides the text: the main content, the author and the date."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from hostwise_parser.documents.byline import find_byline
from hostwise_parser.documents.main_content import main_content
from hostwise_parser.documents.main_content.blocks import Head
from hostwise_parser.documents.not_found import is_not_found

if TYPE_CHECKING:
    from collections.abc import Iterator

    from turbohtml import Element

    from hostwise_parser.readers.html.tree import Elements
    from hostwise_parser.readers.reading import Reading
    from hostwise_parser.readers.references import References

_MARKED = ":is([itemprop~=author],[itemprop~=datePublished],a[rel~=author])"


def describe(page: Elements, references: References, *, markdown: bool) -> None:
    """Fills in the reading, which already has its title and description. Leaves the tree as it is."""
    reading, metas = references.reading, meta_tags(page)
    reading.not_found = is_not_found(page.root, reading.title, _openings(page))
    scripts = [node for node in page.named("script") if "ld+json" in (node.attr("type") or "").lower()]
    reading.author, reading.published = find_byline(metas, scripts, _marked(page), page.named("time"))
    if markdown and not reading.not_found:
        reading.markdown = main_content(page.root, head_of(reading, metas), references.resolve)


def _marked(page: Elements) -> Iterator[Element]:
    """The elements marked as an author or a date. Finding them takes a walk of the tree, so it is done on demand."""
    yield from page.select(_MARKED)


def meta_tags(page: Elements) -> dict[str, list[str]]:
    metas: dict[str, list[str]] = {}
    for node in page.named("meta"):
        if name := node.attr("name") or node.attr("property"):
            metas.setdefault(name.strip().lower(), []).append(node.attr("content") or "")
    return metas


def head_of(reading: Reading, metas: dict[str, list[str]]) -> Head:
    kind = metas.get("og:type", [""])[0].lower()
    return Head(reading.title, reading.description or "", kind, bool(reading.author), bool(reading.published))


def _openings(page: Elements) -> list[Element]:
    """The elements with which the content may begin."""
    headings = page.named("h1")[:2] + page.named("h2")[:1]
    return (
        headings
        or [*islice(page.root.iter_elements("h3"), 1), *islice(page.root.iter_elements("p"), 2)]
        or page.named("body")
    )
