"""Reads the text, metadata, links and embeds of an HTML page (WHATWG HTML)."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from hostwise_core.content.script_built import AMPLE_TEXT, looks_script_built
from hostwise_parser.readers import directives, elements
from hostwise_parser.readers.css import css_references
from hostwise_parser.readers.location import is_prompt, refresh_reference
from hostwise_parser.readers.references import References
from hostwise_parser.readers.tangles import flatten, is_tangled

_MAX_ANCHOR_TEXT = 1000
_MAX_NESTED_DOCUMENTS = 8
_MAX_BASES = 100
_FIXED_NUMBERS = 1024
_SRCSET_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)", re.ASCII)
_NUMBERED_FOLDER = re.compile(r"(?:\./)?[0-9]++/")
_PLACEHOLDER = re.compile(r"\{\{|\$\{|%7B%7B|\$%7B")
_SHORT_TEXT = 200
_TO_SPACES = bytes.maketrans(b"\t\n\v\f\r", b"     ")
_STYLED = '[style*="("],[background]'

_Attributes = dict[str, str | None]


def _parse(html: bytes) -> LexborHTMLParser:
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


def _number_tags(names: frozenset[str]) -> dict[int, str]:
    """The parser's fixed numbers for tags, which are quicker to get than names. It numbers unknown tags by address."""
    tree = _parse(b"")
    numbers = {tree.create_node(name).tag_id: name for name in names}
    return {number: name for number, name in numbers.items() if number < _FIXED_NUMBERS}


# Cells, rows and breaks need fewer spaces, since no text can come between their end and the next space.
_SPACE_BEFORE = frozenset(_number_tags(frozenset({"td", "th", "br", "hr"})))
_SPACE_AROUND = frozenset(_number_tags(elements.SEPARATING - {"tr"})) - _SPACE_BEFORE
_UNSEEN = elements.UNSEEN
_NOTABLE_NAMES = _UNSEEN | set(elements.EMBEDDING) | {"a", "area", "base", "link", "meta", "template", "svg"}
_NOTABLE = _number_tags(_NOTABLE_NAMES)
_PLAIN = frozenset(range(_FIXED_NUMBERS)) - _SPACE_BEFORE - _SPACE_AROUND - _NOTABLE.keys()


def read_html(html: bytes, references: References, robots_names: frozenset[str]) -> None:
    """`html` is UTF-8. The robots meta elements that have one of `robots_names` are obeyed."""
    page = _Page(references, robots_names)
    tree, notable = _prepare(html)
    if tree.root is None:
        return
    reading = references.reading
    page.read_head(tree.root, notable)
    page.read_references(tree.root, notable)
    reading.text = _collapse(tree.root.text())
    reading.script_built = page.has_script and len(reading.text) < AMPLE_TEXT and looks_script_built(html)
    page.read_nested()


def _collapse(text: str) -> str:
    """Strips and collapses ASCII whitespace. Cutting long text at runs of spaces is quicker than at every word."""
    if len(text) < _SHORT_TEXT:
        if text.isprintable() and "  " not in text:
            return text.strip(" ")
        return b" ".join(text.encode().split()).decode()
    pieces = text.encode().translate(_TO_SPACES).split(b"  ")
    return b" ".join(filter(None, map(bytes.strip, filter(None, pieces)))).decode()


def _prepare(html: bytes) -> tuple[LexborHTMLParser, list[tuple[str, LexborNode]]]:
    if not is_tangled(html):
        tree = _parse(html)
        notable = _survey(tree.root) if tree.root else []
        if tree.body is not None:
            return tree, notable
    # The parser drops everything but the frames from a frameset page, which has no body.
    tree = _parse(flatten(html))
    return tree, _survey(tree.root) if tree.root else []


def _survey(root: LexborNode) -> list[tuple[str, LexborNode]]:
    """The one walk over all elements: puts spaces where words end, and returns the elements that say more."""
    notable = []
    blocks = []
    for node in root.traverse():
        number = node.tag_id
        if number in _PLAIN:
            continue
        if number in _SPACE_AROUND:
            blocks.append(node)
        elif number in _NOTABLE:
            notable.append((_NOTABLE[number], node))
        elif number in _SPACE_BEFORE:
            node.insert_before(b" ")
        else:
            name = node.tag or ""
            if name in _NOTABLE_NAMES:
                notable.append((name, node))
            elif name in elements.SEPARATING:
                blocks.append(node)
    for node in blocks:
        node.insert_before(b" ")
        node.insert_after(b" ")
    return notable


def _is_html(node: LexborNode) -> bool:
    """Whether it is an element of HTML, and not its namesake in SVG or MathML. The parser does not tell."""
    ancestor = node.parent
    while ancestor is not None and (name := (ancestor.tag or "").lower()) not in elements.HOLDING_HTML:
        if name in elements.FOREIGN:
            return False
        ancestor = ancestor.parent
    return True


def _srcset(value: str | None) -> Iterator[str]:
    return (candidate[1].rstrip(",") for candidate in _SRCSET_CANDIDATE.finditer(value or ""))


class _Page:
    def __init__(self, references: References, robots_names: frozenset[str]) -> None:
        self.references = references
        self.reading = references.reading
        self.robots_names = robots_names
        self.has_script = False
        self.settled: set[str] = set()
        """References, without their fragments, to which a further anchor could add nothing."""
        self.nested: list[LexborNode | str] = []

    def read_head(self, root: LexborNode, notable: list[tuple[str, LexborNode]]) -> None:
        """What concerns the whole page, wherever in it that stands."""
        titles, bases, metas = [], [], []
        after_svg = False
        for name, node in notable:
            if name == "a":
                continue
            if name == "meta":
                metas.append(node.attributes)
            elif name == "title":
                titles.append(node)
            elif name == "base" and "href" in node.attributes:
                bases.append(node)
            elif name == "svg" and not titles:
                after_svg = True
        in_svg = {title.mem_id for title in root.css("svg title")} if after_svg else set()
        title = next((title for title in titles if title.mem_id not in in_svg), None)
        if title is not None:
            self.reading.title = _collapse(title.text())
        if base := next(filter(_is_html, bases[:_MAX_BASES]), None):
            self.references.set_base(base.attributes["href"] or "")
        attributes = root.attributes
        self.reading.language = (attributes.get("lang") or attributes.get("xml:lang") or "").strip() or None
        self._read_metas(metas)

    def _read_metas(self, metas: list[_Attributes]) -> None:
        reading = self.reading
        social_description = None
        for meta in metas:
            content = meta.get("content")
            if not content:
                continue
            name = (meta.get("name") or meta.get("property") or "").strip().lower()
            pragma = (meta.get("http-equiv") or "").strip().lower()
            if name in self.robots_names:
                directives.obey(reading, content)
            elif name == "description":
                reading.description = reading.description or _collapse(content) or None
            elif name == "og:description":
                social_description = social_description or _collapse(content) or None
            elif pragma == "content-language":
                reading.language = reading.language or content.partition(",")[0].strip() or None
            elif pragma == "refresh" and (reference := refresh_reference(content)) is not None:
                url = self.references.resolve(reference) if reference else self.references.url
                self.references.add_refresh(url, prompt=is_prompt(content))
        reading.description = reading.description or social_description

    def read_references(self, root: LexborNode, notable: list[tuple[str, LexborNode]]) -> None:
        """Also takes out of the tree the text that a reader does not see."""
        references = self.references
        styled = root.css(_STYLED)
        unseen = [entry for entry in notable if entry[0] in _UNSEEN]
        sheets = [node.text(deep=False) for name, node in unseen if name == "style"]
        for _, node in unseen:
            node.decompose(recursive=False)
        settled = self.settled
        for name, node in notable:
            if name == "a" or name == "area":
                attributes = node.attributes
                href = attributes.get("href") or attributes.get("xlink:href")
                if href or "href" in attributes:
                    reference = (href or "").partition("#")[0]
                    if reference not in settled:
                        self._read_anchor(node, attributes, href or "#", reference)
            elif name == "link":
                self._read_link(node.attributes)
            elif name in elements.EMBEDDING:
                self._read_embedding(name, node.attributes)
            elif name == "template":
                self.nested += node.template_fragments()
        for node in styled:
            attributes = node.attributes
            references.add_embed(attributes.get("background"))
            sheets.append(attributes.get("style") or "")
        for sheet in sheets:
            for reference in css_references(sheet):
                references.add_embed(reference)

    def _read_anchor(self, node: LexborNode, attributes: _Attributes, href: str, reference: str) -> None:
        references, reading = self.references, self.reading
        url = references.resolve(href) if reference else references.base
        if url is not None and url != references.url:
            text = reading.links.get(url) or _collapse(node.text()[:_MAX_ANCHOR_TEXT]) or _alternative_text(node)
            if ("0" <= reference < ":" or "./0" <= reference < "./:") and _NUMBERED_FOLDER.match(reference):
                reading.relative_numbers = True
            rel = attributes.get("rel")
            nofollow = rel is not None and "nofollow" in rel.lower().replace(",", " ").split()
            references.add_link(url, text, nofollow=nofollow)
            if nofollow or not text:
                return
        if not reference or reference[-1] > " ":  # a space counts before a fragment, and not at the very end
            self.settled.add(reference)

    def _read_link(self, attributes: _Attributes) -> None:
        references = self.references
        relations = (attributes.get("rel") or "").lower().split()
        href = attributes.get("href")
        if not elements.EMBED_RELATIONS.isdisjoint(relations):
            references.add_embed(href)
            if "imagesrcset" in attributes:
                for reference in _srcset(attributes["imagesrcset"]):
                    references.add_embed(reference)
        elif href and not elements.LINK_RELATIONS.isdisjoint(relations):
            url = references.resolve(href)
            references.add_link(url, nofollow="nofollow" in relations)
            if "canonical" in relations:
                self.reading.canonical_url = self.reading.canonical_url or url

    def _read_embedding(self, name: str, attributes: _Attributes) -> None:
        references = self.references
        if name == "script":
            self.has_script = True
        elif name == "input" and (attributes.get("type") or "").lower() != "image":
            return
        elif name in ("frame", "iframe"):
            if source := attributes.get("src"):
                references.add_link(references.resolve(source))
            if document := attributes.get("srcdoc"):
                self.nested.append(document)
        for attribute in elements.EMBEDDING[name]:
            if value := attributes.get(attribute):
                for reference in _srcset(value) if attribute == "srcset" else (value,):
                    references.add_embed(reference)

    def read_nested(self) -> None:
        """Templates and srcdoc frames give links and embeds, apart from placeholders for a script to fill in."""
        if not self.nested:
            return
        reading = self.reading
        links, embeds = len(reading.links), len(reading.embeds)
        for _ in range(_MAX_NESTED_DOCUMENTS):
            documents, self.nested = self.nested, []
            for document in documents:
                root = _parse(flatten(document.encode())).root if isinstance(document, str) else document
                if root is not None:
                    self.read_references(root, _survey(root))
        for url in filter(_PLACEHOLDER.search, list(reading.links)[links:]):
            del reading.links[url]
            reading.nofollow_links.discard(url)
        reading.embeds[embeds:] = [url for url in reading.embeds[embeds:] if not _PLACEHOLDER.search(url)]


def _alternative_text(anchor: LexborNode) -> str:
    """The `alt` of an area, or of the image that a link consists of."""
    labels = (node.attributes.get("alt") for node in (anchor, *anchor.iter()))
    return _collapse(next(filter(None, labels), "")[:_MAX_ANCHOR_TEXT])
