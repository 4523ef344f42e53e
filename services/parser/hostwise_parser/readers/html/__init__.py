"""Reads the text, metadata, links and embeds of an HTML page (WHATWG HTML)."""

import re
from collections.abc import Iterator

from turbohtml import Element, Node

from hostwise_core.content.challenges import firewall_in_page
from hostwise_core.content.script_built import AMPLE_TEXT, has_script, loads_more, looks_script_built
from hostwise_core.content.xhtml import as_html
from hostwise_parser.documents.html import describe
from hostwise_parser.readers.elements import FORMATTING
from hostwise_parser.readers.html import tree
from hostwise_parser.readers.html.embeds import WITH_BACKGROUND, read_embeds
from hostwise_parser.readers.html.flattening import flatten
from hostwise_parser.readers.html.head import read_head
from hostwise_parser.readers.html.links import CLICKABLE, LinkReader
from hostwise_parser.readers.html.text import HIDDEN, mark_lines, text_of
from hostwise_parser.readers.html.tree import Elements
from hostwise_parser.readers.options import NeedsIsolation, ReadOptions
from hostwise_parser.readers.references import References
from hostwise_schemas.reasons import Reason

_MAX_SHARED_TAGS = 20_000  # with more, a page could hold up the others for a second
_MAX_NESTED_DOCUMENTS = 8
_MAX_IMAGES = 200
_PLACEHOLDER = re.compile(r"\{\{|\$\{|%7B%7B|\$%7B")


def read_html(html: bytes, references: References, options: ReadOptions, *, is_xml: bool = False) -> None:
    """Fills in the reading of `references` from `html`, which is UTF-8."""
    reading = references.reading
    if options.isolated and len(start := tree.within_limits(html)) < len(html):
        html = start
        limits = f"{tree.MAX_BYTES:,} bytes or {tree.MAX_ELEMENTS:,} elements"
        reading.note_problem(Reason.TOO_LARGE_TO_PARSE, f"only the first {limits} of a page are read")
    if is_xml:
        html = as_html(html)
    if not options.isolated and len(html) > _MAX_SHARED_TAGS and html.count(b"<") > _MAX_SHARED_TAGS:
        raise NeedsIsolation
    root = _tree_of(html.decode(errors="replace"), options)
    page = Elements(root)
    reading.language = (root.attr("lang") or root.attr("xml:lang") or "").strip() or None
    read_head(page, references, options.agents | {"robots"} if options.obey_meta else frozenset())
    describe(page, references, markdown=options.markdown)
    links = LinkReader(references)
    _read_references(page, links, references, options)
    reading.text = text_of(page)
    # The end of each address is kept, since `data:` URLs of one format all start alike.
    reading.images = [(img.attr("data-src") or img.attr("src") or "")[-500:] for img in page.named("img")[:_MAX_IMAGES]]
    links.read_redirects(page)
    reading.firewall = reading.firewall or firewall_in_page(html, reading.text)
    if page.named("script") and ((is_short := len(reading.text) < AMPLE_TEXT) or options.may_load_more):
        reading.script_built = looks_script_built(html) if is_short else loads_more(html) and has_script(html)
    _read_nested(page, links, references, options)


def _tree_of(html: str, options: ReadOptions) -> Element:
    return tree.build(flatten(html, FORMATTING) if options.flatten else html)


def _read_references(page: Elements, links: LinkReader, references: References, options: ReadOptions) -> None:
    """Collects the embeds and links, and marks the tree's lines for `text_of`."""
    # Elements that matter for an attribute are found in one query, since each query walks the whole tree.
    query = f"{HIDDEN},{CLICKABLE},{WITH_BACKGROUND}" if options.embeds else f"{HIDDEN},{CLICKABLE}"
    selected = page.select(query)
    if options.embeds:
        read_embeds(page, selected, references)
    mark_lines(page, selected)
    links.read(page, selected)


def _nested_roots(pages: list[Elements], options: ReadOptions) -> Iterator[Node]:
    documents = [source for page in pages for frame in page.named("iframe") if (source := frame.attr("srcdoc"))]
    if not options.isolated and sum(source.count("<") for source in documents) > _MAX_SHARED_TAGS:
        raise NeedsIsolation
    yield from (content for page in pages for content in page.templates if len(content))
    yield from (_tree_of(source, options) for source in documents)


def _read_nested(page: Elements, links: LinkReader, references: References, options: ReadOptions) -> None:
    """Templates and srcdoc frames give links and embeds, apart from placeholders for a script to fill in."""
    if not (page.templates or page.named("iframe")):
        return
    reading = references.reading
    own_links, own_embeds, pages = len(reading.links), len(reading.embeds), [page]
    for _ in range(_MAX_NESTED_DOCUMENTS):
        roots, pages = _nested_roots(pages, options), []
        for nested in map(Elements, roots):
            _read_references(nested, links, references, options)
            if nested.templates or nested.named("iframe"):
                pages.append(nested)
    for url in filter(_PLACEHOLDER.search, list(reading.links)[own_links:]):
        del reading.links[url]
        reading.nofollow_links.discard(url)
    reading.embeds[own_embeds:] = [url for url in reading.embeds[own_embeds:] if not _PLACEHOLDER.search(url)]
