"""A page's whole text, with its lines.

The parser lays the text out in one call. Before that, the elements that it would indent, pad or run together are
changed into ones that it leaves plain.
"""

import re

from turbohtml import Element, Node, Text

from hostwise_parser.documents.main_content.blocks import HIDING_STYLE, PREFORMATTED
from hostwise_parser.readers import elements
from hostwise_parser.readers.html.tree import Elements

HIDDEN = (
    "[hidden],[style]:is([style*=none i][style*=display i],[style*=hidden i][style*=visibility i]),"
    "[class*=sortkey],td>span:is([class~=hidden],[class~=hide],[class~=d-none])"
)
"""Selects the elements that `is_hidden` may be true of. `[style]` spares most elements four tests."""

_MARK = "\0"  # which the parser never leaves in a page's own text
_LINE_ENDS = re.compile("\n?\0+")
_SOFT_HYPHEN = "\xad"

_CELLS = ("td", "th")
_SPACED = ("button", "text")
_OTHER_BLOCKS = elements.SEPARATING - elements.BLOCKS_OF_TEXT - {*_CELLS, *PREFORMATTED, *_SPACED, "option"}
_USUAL_BLOCKS = ("div", "li", "p", "pre")  # a selector tries its names in order
_BLOCKS = ",".join([*_USUAL_BLOCKS, *sorted(elements.BLOCKS_OF_TEXT - {*_USUAL_BLOCKS, "br"})])
_WITHIN_INLINE = f":not({_BLOCKS},body,tbody)>:is({_BLOCKS})"
_HIDING_CLASSES = frozenset(("hidden", "hide", "d-none"))
_SHOWN_ON_SOME_SCREENS = re.compile(r":(?:inline|block|flex|grid|table)|\bd-\w+-")
_MAX_SORT_KEY = 60
_NUMERIC_KEY = re.compile(r"\S*\d\S*")
_EXPONENT = re.compile(r"(?!(?:st|nd|rd|th|e|er|re|ère|ème|eme|o|a|º|ª|TM|SM)\b)[-+−–]?[^\W_]")
_MAX_STEPS = 4


def collapse(text: str) -> str:
    """The text on one line, with single spaces."""
    if "  " not in text and text.isprintable():
        return text.strip(" ")
    return b" ".join(text.replace(_SOFT_HYPHEN, "").encode().split()).decode()


def mark_lines(page: Elements, hidden: list[Element]) -> None:
    """Takes what is not seen out of the tree, and marks where words and lines end."""
    for node in page.any_of(elements.UNSEEN):
        node.extract()
    for node in filter(is_hidden, hidden):
        if is_sort_key(node):
            node.extract()
        elif node.tag not in elements.SEPARATING and node.tag != "html":
            _surround(node, " ")
    for node in page.named("sup"):
        _mark_superscript(node)
    for node in page.named("sub"):
        if _edge(node, first=True)[:1].isdigit() and _text_before(node)[-1:].isdigit():
            node.insert(0, Text("_"))
    for node in page.any_of(_OTHER_BLOCKS):
        node.tag = "div"
    for node in page.any_of(PREFORMATTED):
        node.tag = "pre"
    for node in page.any_of(_SPACED):
        _surround(node, " ")
    for node in page.named("option"):  # it keeps its name, by which jump menus are read
        node.insert(0, Element("br"))
        node.append(Element("br"))
    for node in page.any_of(_CELLS):
        node.insert(0, Text(" "))
    for node in page.root.select(_WITHIN_INLINE):  # `to_text` would go on in the same line after these
        node.insert_after(Element("br"))


def _surround(node: Element, mark: str) -> None:
    if node.parent is not None:
        node.insert_before(Text(mark))
        node.insert_after(Text(mark))


def text_of(page: Elements) -> str:
    """The text of a tree that `mark_lines` has marked. Links in preformatted text are gone afterwards."""
    outermost = [node for node in page.any_of(PREFORMATTED) if node.parent and not node.parent.closest("pre")]
    verbatim = [_preformatted(node) for node in outermost]
    for number, node in enumerate(outermost):
        node.text = f"{_MARK}{number}{_MARK}" if verbatim[number] else ""
    lines = page.root.to_text().replace(_SOFT_HYPHEN, "").replace("\v", " ").split("\n")
    parts = "\n".join(filter(None, lines)).split(_MARK)
    parts[1::2] = [verbatim[int(number)] for number in parts[1::2]]
    return "".join(parts)


def _preformatted(pre: Element) -> str:
    for node in pre.select(f"{_BLOCKS},br"):
        _surround(node, _MARK)
    return _LINE_ENDS.sub("\n", pre.text.replace(_SOFT_HYPHEN, "")).lstrip("\n").rstrip(" \t\n\r\f")


def is_hidden(node: Element) -> bool:
    classes = node.attr("class") or ""
    return (
        "hidden" in node.attrs
        or "sortkey" in classes
        or not (_HIDING_CLASSES.isdisjoint(classes.split()) or _SHOWN_ON_SOME_SCREENS.search(classes))
        or HIDING_STYLE(node.attr("style") or "") is not None
    )


def is_sort_key(node: Element) -> bool:
    """Whether a hidden element is there only for a script to sort by. Other hidden text, such as an answer, is content.

    A sort key is a short piece of bare text: beside something visible in a table cell, or a number before a value.
    """
    holder = node[0] if len(node) == 1 and _tag(node[0]) == "span" else node
    if len(holder) != 1 or not isinstance(child := holder[0], Text) or len(key := child.data) > _MAX_SORT_KEY:
        return False
    if node.tag not in elements.SEPARATING and _NUMERIC_KEY.fullmatch(key.strip()) and _is_followed(node):
        return True
    if (parent := node.parent) is None or key.rstrip().endswith((".", "?", "。")):
        return False
    is_in_cell = _tag(parent if _tag(parent) in elements.SEPARATING else parent.parent) in _CELLS
    return is_in_cell and bool(node.next_sibling or node.previous_sibling or parent.next_sibling)


def _tag(node: Node | None) -> str:
    return node.tag if isinstance(node, Element) else ""


def _is_followed(node: Element) -> bool:
    following = node.next_sibling
    if isinstance(following, Text) and following.data.isspace():
        following = following.next_sibling
    return following is not None and _tag(following) not in elements.SEPARATING


def _mark_superscript(node: Element) -> None:
    """2<sup>31</sup> becomes 2^31. Ordinals such as 1st, and marks such as [1], stay as they are."""
    if not _EXPONENT.match(_edge(node, first=True)):
        return
    if _text_before(node)[-1:].strip():
        node.insert(0, Text("^"))
    if _edge(node.next_sibling, first=True)[:1].isalnum():
        node.append(Text(" "))


def _text_before(node: Node) -> str:
    for _ in range(_MAX_STEPS):
        if node.previous_sibling or node.parent is None or _tag(node.parent) in elements.SEPARATING:
            break
        node = node.parent
    return _edge(node.previous_sibling, first=False)


def _edge(node: Node | None, *, first: bool) -> str:
    """The first or last piece of text in an inline node."""
    for _ in range(_MAX_STEPS):
        if isinstance(node, Text):
            return node.data
        if node is None or _tag(node) in elements.SEPARATING:
            break
        node = node[0 if first else -1] if len(node) else None
    return ""
