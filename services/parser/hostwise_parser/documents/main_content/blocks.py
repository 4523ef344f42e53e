"""Cuts a page into blocks: the runs of text that a browser would set on lines of their own."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

BOLD, ITALIC, CODE, SUPERSCRIPT, SUBSCRIPT, STRUCK, BREAK, IMAGE = (1 << bit for bit in range(8))

Attributes = dict[str, str | None]
Style = tuple[int, Attributes | None, Attributes | None]
"""The bits above, the attributes of the link around the text, and those of the image if it is one."""


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


HEADINGS = _names("h1 h2 h3 h4 h5 h6")
PREFORMATTED = _names("pre listing xmp plaintext")
_STRUCTURES = HEADINGS | PREFORMATTED | _names("ul ol menu li blockquote table tr td th")
_BOXES = _STRUCTURES | _names(
    "address article aside body caption center dd details dialog div dl dt fieldset figcaption figure footer form "
    "header hgroup legend main nav noscript p search section summary"
)
_SKIPPED = _names(
    "-comment head script style title template svg iframe noembed noframes select datalist textarea input source "
    "link meta rp rt video audio canvas map hr"
)
_STYLES = {
    **dict.fromkeys(("b", "strong"), BOLD),
    **dict.fromkeys(("i", "em"), ITALIC),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), CODE),
    **dict.fromkeys(("s", "del", "strike"), STRUCK),
    "sup": SUPERSCRIPT,
    "sub": SUBSCRIPT,
}
_HOLDING_TEXT = HEADINGS | _names("p li td th dd dt")
_INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I).search
_UNREAD_INLINE = re.compile(
    r"sr-only|screen-?reader|visually-?hidden|headerlink|mw-editsection|katex-html|material-(?:icons|symbols)"
).search
_LINE_NUMBERS = re.compile(r"(?:^|\s)(?:linenos?|lnt?|gutter|line-numbers-rows|rouge-gutter)(?:\s|$)").search
_NO_STYLE: Style = (0, None, None)


@dataclass(frozen=True, slots=True)
class Head:
    """What the page says about itself."""

    title: str = ""
    description: str = ""
    kind: str = ""
    """Its `og:type`."""


@dataclass(slots=True, eq=False)
class Structure:
    """An element that Markdown has a form for: a heading, list, item, quote, code block, table, row or cell."""

    tag: str
    node: LexborNode
    parent: "Structure | None"
    box: int
    children: "list[Structure]" = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Block:
    text: str
    """With its white space collapsed. Empty if the block has only images."""
    pieces: list[str]
    styles: list[Style]
    """One for each piece."""
    box: int
    structure: Structure | None
    position: int
    """How many blocks with text come before it."""
    names: str
    """The tags and classes of its inline elements."""
    link_length: int


@dataclass(slots=True)
class Layout:
    """A page's blocks, and its boxes: the block-level elements around them, as columns in document order."""

    blocks: list[Block] = field(default_factory=list)
    texts: list[Block] = field(default_factory=list)
    """The blocks that have text. Box number n holds `texts[starts[n]:ends[n]]`."""
    tags: list[str] = field(default_factory=lambda: ["html"])
    names: list[str] = field(default_factory=lambda: [""])
    """Each box's class, id, role and itemprop."""
    parents: list[int] = field(default_factory=lambda: [0])
    starts: list[int] = field(default_factory=lambda: [0])
    ends: list[int] = field(default_factory=lambda: [0])
    hidden: list[int] = field(default_factory=list)
    """The boxes that the markup hides."""


class _Run:
    """The inline content since the last block ended."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.pieces: list[str] = []
        self.styles: list[Style] = []
        self.names: list[str] = []

    def end(self, box: int, structure: Structure | None) -> None:
        pieces, styles, layout = self.pieces, self.styles, self.layout
        text = " ".join("".join(pieces).split())
        if text or any(style[0] & IMAGE for style in styles):
            if len(pieces) == 1:
                linked = len(text) if styles[0][1] else 0
            else:
                linked = sum([len(piece.strip()) for piece, style in zip(pieces, styles, strict=True) if style[1]])
            block = Block(text, pieces[:], styles[:], box, structure, len(layout.texts), " ".join(self.names), linked)
            layout.blocks.append(block)
            if text:
                layout.texts.append(block)
        pieces.clear()
        styles.clear()
        self.names.clear()


def lay_out(root: LexborNode, *, with_navigation: bool = False) -> Layout:
    """One walk over the tree. It is the larger part of the cost, so it makes few calls."""
    layout = Layout()
    tags, names, parents, starts, ends = layout.tags, layout.names, layout.parents, layout.starts, layout.ends
    texts, run = layout.texts, _Run(layout)
    pieces, styles, inline_names = run.pieces, run.styles, run.names
    box, style = 0, _NO_STYLE
    structure: Structure | None = None
    above: list[tuple[LexborNode, int, Style, Structure | None]] = []
    node = root.first_child
    while True:
        if node is None:
            if not above:
                break
            node, outer_box, style, outer_structure = above.pop()
            if outer_box != box:
                if pieces:
                    run.end(box, structure)
                ends[box] = len(texts)
                box, structure = outer_box, outer_structure
            node = node.next
            continue
        text = node.text_content
        if text is not None:
            if pieces or not text.isspace():
                pieces.append(text)
                styles.append(style)
            node = node.next
            continue
        tag = node.tag or "-comment"
        if tag in _SKIPPED:
            if tag == "hr" and pieces:
                run.end(box, structure)
            node = node.next
            continue
        child = node.first_child
        if child is None and tag != "td" and tag != "th":
            if tag == "img":
                pieces.append("")
                styles.append((style[0] | IMAGE, style[1], node.attributes))
            elif pieces and (tag in _BOXES or (tag == "br" and styles[-1][0] == BREAK)):
                run.end(box, structure)
            elif pieces and tag == "br":
                _break_line(run, box, structure)
            node = node.next
            continue
        attributes = node.attributes
        name = attributes.get("class") or ""
        hidden = "hidden" in attributes or ("style" in attributes and _INVISIBLE(attributes["style"] or ""))
        if tag in _BOXES or tag == "button" or ("-" in tag and not pieces and tags[box] not in _HOLDING_TEXT):
            if tag == "button" and (pieces or tags[box] in _HOLDING_TEXT) and "copy" not in name:
                above.append((node, box, style, structure))
                inline_names.append(tag)
                node = child
                continue
            if pieces:
                run.end(box, structure)
            role = attributes.get("role")
            if (not with_navigation and (tag == "nav" or role == "navigation") and _is_menu(node)) or (
                tag == "td" and _LINE_NUMBERS(name)
            ):
                node = node.next
                continue
            if role or "id" in attributes or "itemprop" in attributes:
                name = f"{name} {attributes.get('id') or ''} {role or ''} {attributes.get('itemprop') or ''}"
            above.append((node, box, style, structure))
            parents.append(box)
            box = len(tags)
            tags.append(tag)
            names.append(name)
            starts.append(len(texts))
            ends.append(0)
            if hidden:
                layout.hidden.append(box)
            if tag in _STRUCTURES:
                structure = Structure(tag, node, structure, box)
                if structure.parent:
                    structure.parent.children.append(structure)
                if tag in PREFORMATTED:
                    pieces.append(_code_text(node))
                    styles.append(_NO_STYLE)
                    child = None
        elif (hidden or (name and _UNREAD_INLINE(name))) and "-" not in tag:
            node = node.next
            continue
        elif tag == "math":
            pieces.append(_formula(node, attributes))
            styles.append((CODE, style[1], None))
            node = node.next
            continue
        else:
            above.append((node, box, style, structure))
            if pieces and pieces[-1][-1:].isalnum() and _starts_word(node, tag, style, pieces[-1]):
                pieces.append(" ")
                styles.append(style)
            if tag == "a":
                if "href" in attributes:
                    style = (style[0], attributes, None)
            elif tag in _STYLES:
                style = (style[0] | _STYLES[tag], style[1], None)
            if not pieces and inline_names and not name:
                inline_names.clear()
            inline_names.append(f"{tag} {name}" if name else tag)
        node = child
    if pieces:
        run.end(box, structure)
    ends[0] = len(texts)
    return layout


def _break_line(run: _Run, box: int, structure: Structure | None) -> None:
    """Two line breaks in a row end a paragraph."""
    if len(run.pieces) > 1 and run.styles[-2][0] == BREAK and run.pieces[-1].isspace():
        run.end(box, structure)
    else:
        run.pieces.append("\n")
        run.styles.append((BREAK, None, None))


def _is_menu(node: LexborNode) -> bool:
    """A `nav` whose end tag is missing holds the rest of the page."""
    return node.css_first("main,h1") is None


def _starts_word(node: LexborNode, tag: str, style: Style, before: str) -> bool:
    """Style sheets set apart neighbours such as `<span>Price</span><span>12</span>`, whose text would run together."""
    if style[0] & CODE or tag in _STYLES or (previous := node.prev) is None or not previous.is_element_node:
        return False
    first = ((node.first_child and node.first_child.text_content) or "A")[:1]
    return len(before) > 1 and (first.isupper() or (first.isdigit() != before[-1].isdigit()) or tag == "a")


def _formula(node: LexborNode, attributes: Attributes) -> str:
    source = node.css_first("annotation")
    return attributes.get("alttext") or (source.text() if source else node.text(separator=" "))


def _code_text(pre: LexborNode) -> str:
    """Highlighters end lines with `br` or with a `div` for each, and add line numbers and buttons."""
    parts: list[str] = []
    above: list[tuple[LexborNode, bool]] = []
    node = pre.first_child
    while node is not None or above:
        if node is None:
            node, is_line = above.pop()
            if is_line and parts and not parts[-1].endswith("\n"):
                parts.append("\n")
        elif (text := node.text_content) is not None:
            parts.append(text)
        elif (tag := node.tag or "-comment") == "br":
            parts.append("\n")
        elif tag not in _SKIPPED and tag != "button" and not _LINE_NUMBERS(node.attributes.get("class") or ""):
            above.append((node, tag in _BOXES))
            node = node.first_child
            continue
        node = node.next
    return "".join(parts)
