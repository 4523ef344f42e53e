"""Cuts a page into blocks: the runs of text that a browser would set on lines of their own."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from turbohtml import Element, Node, Text

BOLD, ITALIC, CODE, SUPERSCRIPT, SUBSCRIPT, STRUCK, BREAK, IMAGE = (1 << bit for bit in range(8))

Style = tuple[int, Element | None, Element | None]
"""The bits above, the link around the text, and the image if it is one."""


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


HEADINGS = _names("h1 h2 h3 h4 h5 h6")
PREFORMATTED = _names("pre listing xmp plaintext")
_STRUCTURES = HEADINGS | PREFORMATTED | _names("ul ol menu li blockquote table tr td th")
_BOXES = _STRUCTURES | _names(
    "address article aside body caption center dd details dialog div dl dt fieldset figcaption figure footer form "
    "header hgroup hr legend main nav noscript p search section summary"
)
_SKIPPED = _names(
    "head script style title template svg iframe noembed noframes select datalist textarea input source "
    "link meta rp rt video audio canvas map"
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
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I).search
_UNREAD = re.compile("sr-only|screen-reader|visually-hidden|mw-editsection|katex-html|material-(?:icon|symbol)").search
_LINE_NUMBERS = re.compile(
    r"(?:^|\s)(?:linenos?|lnt?|gutter|line-?number|line-numbers-rows|rouge-gutter|hljs-ln-numbers)(?:\s|$)"
).search
_LINE = re.compile(r"(?:^|\s)(?:code-|token-)?line(?:\s|$)").search
PLAIN: Style = (0, None, None)
_BREAK: Style = (BREAK, None, None)

# Tags and ARIA roles.
CONTENT = _names("main article section blockquote")
_MENUS = _names("nav navigation")
_FRAME = _MENUS | _names("header banner footer contentinfo aside complementary dialog")
_AFTER_CONTENT = _names("footer contentinfo dialog")
_NAMING = ("id", "role", "itemprop")
_MARKED = ",".join(f"[{name}]" for name in ("hidden", "style", *_NAMING))
_LONG_TEXT = 100_000
_MOST_SKIPS = 50  # each one searches all that is below it, which could be the whole page


@dataclass(frozen=True, slots=True)
class Head:
    """What the page says about itself."""

    title: str = ""
    description: str = ""
    kind: str = ""
    """Its `og:type`."""
    has_author: bool = False
    has_date: bool = False


@dataclass(slots=True, eq=False)
class Structure:
    """An element that Markdown has a form for: a heading, list, item, quote, code block, table, row or cell."""

    tag: str
    node: Element
    parent: "Structure | None"
    box: int
    number: int
    """How many others its parent has before it."""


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
    children: dict[Structure | None, list[Structure]] = field(default_factory=lambda: defaultdict(list))
    """Kept apart from the structures, since a cycle of references would keep the page's whole tree in memory."""


class _Run:
    """The inline content since the last block ended."""

    __slots__ = ("layout", "names", "pieces", "styles")

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.pieces: list[str] = []
        self.styles: list[Style] = []
        self.names: list[str] = []

    def end(self, box: int, structure: Structure | None) -> None:
        pieces, styles, layout = self.pieces, self.styles, self.layout
        text, linked, has_image = collapse("".join(pieces)), 0, False
        for at, (_, link, image) in enumerate(styles):
            if image is not None:
                has_image = True
            elif link:
                linked += len(pieces[at].strip() if len(pieces) > 1 else text)
        if text or has_image:
            block = Block(text, pieces[:], styles[:], box, structure, len(layout.texts), " ".join(self.names), linked)
            layout.blocks.append(block)
            if text:
                layout.texts.append(block)
        pieces.clear()
        styles.clear()
        self.names.clear()

    def break_line(self, box: int, structure: Structure | None) -> None:
        """Two line breaks in a row end a paragraph."""
        if self.styles[-1] is _BREAK or (self.pieces[-1].isspace() and self.styles[-2:-1] == [_BREAK]):
            self.end(box, structure)
        else:
            self.pieces.append("\n")
            self.styles.append(_BREAK)


def collapse(text: str) -> str:
    """Strips, and makes each run of white space one space. Most text needs no change, which is quicker to find out."""
    inner = text.strip()
    if len(inner) > _LONG_TEXT and "\n" in inner:  # a list of all its words would take twenty times its size
        inner = " ".join(filter(None, map(collapse, inner.split("\n"))))
    elif "  " in inner or not inner.isprintable():
        inner = " ".join(inner.split())
    return inner


def lay_out(root: Node) -> Layout:
    """Leaves out what the markup says is a menu, or the header, sidebar or footer of the whole page."""
    layout = _walk(root, _MOST_SKIPS)
    return layout if layout.texts else _walk(root, 0)


def _walk(root: Node, skips: int) -> Layout:
    """This is the largest part of the cost, so it is one loop that makes few calls."""
    layout = Layout()
    tags, names, parents, starts, ends = layout.tags, layout.names, layout.parents, layout.starts, layout.ends
    texts, run, marked = layout.texts, _Run(layout), set(root.select(_MARKED))
    pieces, styles, inline_names = run.pieces, run.styles, run.names
    box, style = 0, PLAIN
    content_box = 0  # the outermost open `main`, `article` or the like
    structure: Structure | None = None
    above: list[tuple[Iterator[Node], int, Style, Structure | None]] = []
    children = iter(root)
    while True:
        for node in children:
            if type(node) is Text:
                text = node.data
                if pieces or not text.isspace():
                    pieces.append(text)
                    styles.append(style)
                continue
            if type(node) is not Element or (tag := node.tag) in _SKIPPED:
                continue
            if not len(node) and tag != "td" and tag != "th":
                if tag == "img":
                    pieces.append("")
                    styles.append((style[0] | IMAGE, style[1], node))
                elif pieces and tag in _BOXES:
                    run.end(box, structure)
                elif pieces and tag == "br":
                    run.break_line(box, structure)
                continue
            name, is_marked = node.attr("class") or "", node in marked
            hidden = is_marked and ("hidden" in node.attrs or HIDING_STYLE(node.attr("style") or ""))
            if tag in _BOXES or ((tag == "button" or "-" in tag) and not pieces and tags[box] not in _HOLDING_TEXT):
                if pieces:
                    run.end(box, structure)
                part = (is_marked and node.attr("role")) or tag
                if skips and part in _FRAME and (not content_box or part in _MENUS):
                    skips -= 1
                    if not _holds_content(node, part, tags):
                        continue
                if tag == "td" and _LINE_NUMBERS(name) and not any(map(str.isalpha, node.text)):
                    continue
                above.append((children, box, style, structure))
                parents.append(box)
                box = len(tags)
                tags.append(tag)
                names.append(" ".join([name, *filter(None, map(node.attr, _NAMING))]) if is_marked else name)
                starts.append(len(texts))
                ends.append(0)
                if hidden:
                    layout.hidden.append(box)
                if not content_box and part in CONTENT:
                    content_box = box
                children = iter(node)
                if tag in _STRUCTURES:
                    siblings = layout.children[structure]
                    structure = Structure(tag, node, structure, box, len(siblings))
                    siblings.append(structure)
                    if tag in PREFORMATTED:
                        pieces.append(_code_text(node))
                        styles.append(PLAIN)
                        children = iter(())
                break
            if tag == "math":
                pieces.append(_formula(node))
                styles.append((CODE, style[1], None))
            elif not (hidden or (name and _is_unread(name))):
                above.append((children, box, style, structure))
                if pieces and pieces[-1][-1:].isalnum() and _starts_word(node, tag, style, pieces[-1]):
                    pieces.append(" ")
                    styles.append(style)
                if tag == "a":
                    if "href" in node.attrs:
                        style = (style[0], node, None)
                elif tag in _STYLES:
                    bits = style[0] | _STYLES[tag]
                    style = (bits & ~(BOLD | ITALIC) if bits & CODE else bits, style[1], None)
                inline_names.append(f"{tag} {name}" if name else tag)
                children = iter(node)
                break
        else:  # the element has ended
            if not above:
                break
            children, outer_box, style, outer_structure = above.pop()
            if outer_box != box:
                if pieces:
                    run.end(box, structure)
                elif inline_names:
                    inline_names.clear()
                ends[box] = len(texts)
                if box == content_box:
                    content_box = 0
                box, structure = outer_box, outer_structure
    if pieces:
        run.end(box, structure)
    ends[0] = len(texts)
    return layout


def _holds_content(frame: Element, part: str, tags_before: list[str]) -> bool:
    """Without its end tag, it holds the rest of the page. A late `h1` is only the title of a notice or the like."""
    is_late = part in _AFTER_CONTENT and ("h1" in tags_before or "main" in tags_before)
    return frame.select_one("main,[role=main]" if is_late else "main,h1,[role=main]") is not None


def _is_unread(classes: str) -> bool:
    """Whether an inline element is an icon, or has text only for screen readers."""
    return ("-" in classes and _UNREAD(classes) is not None) or classes == "headerlink"


def _starts_word(node: Element, tag: str, style: Style, before: str) -> bool:
    """Style sheets set apart neighbours such as `<span>Price</span><span>12</span>`, whose text would run together."""
    if style[0] & CODE or tag in _STYLES or not isinstance(node.previous_sibling, Element):
        return False
    inner = node[0]
    for _ in range(3):
        inner = inner[0] if len(inner) else inner
    if not isinstance(inner, Text) or not (first := inner.data[:1]).isalnum():
        return False
    return len(before) > 1 and (first.isupper() or (first.isdigit() != before[-1].isdigit()) or tag == "a")


def _formula(node: Element) -> str:
    source = node.select_one("annotation")
    return node.attr("alttext") or (source.text if source else " ".join(node.strings))


def _code_text(pre: Element) -> str:
    """Highlighters end lines with `br` or with an element for each, and add line numbers and buttons."""
    parts: list[str] = []
    above = [(iter(pre), False)]
    while above:
        node = next(above[-1][0], None)
        if node is None:
            if above.pop()[1] and parts and not parts[-1].endswith("\n"):
                parts.append("\n")
        elif isinstance(node, Text):
            parts.append(node.data)
        elif not isinstance(node, Element) or (tag := node.tag) in _SKIPPED or tag == "button":
            pass
        elif tag == "br":
            parts.append("\n")
        elif not _LINE_NUMBERS(name := node.attr("class") or ""):
            if "line" in name and _LINE(name) and parts and not parts[-1].endswith("\n") and _follows_line(node):
                parts.append("\n")
            above.append((iter(node), tag in _BOXES))
    return "".join(parts)


def _follows_line(node: Element) -> bool:
    return isinstance(before := node.previous_sibling, Element) and _LINE(before.attr("class") or "") is not None
