"""A page's whole text, with its lines.

Marks are put into the tree where lines end, so that the parser can gather all the text in one call. Each mark has a
NUL, which the parser never leaves in a page's own text.
"""

import re
from collections import deque
from itertools import repeat

from selectolax.lexbor import LexborNode

from hostwise_parser.documents.main_content.blocks import HIDING_STYLE
from hostwise_parser.readers import elements
from hostwise_parser.readers.html.tree import Elements

HIDDEN = (
    "[hidden],[style]:is([style*=none i][style*=display i],[style*=hidden i][style*=visibility i]),"
    "[class*=sortkey],td>span:is([class~=hidden],[class~=hide],[class~=d-none])"
)
"""Selects the elements that `is_hidden` may be true of. `[style]` spares most elements four tests."""

_LINE_END = b"\0"
_PRE_START, _PRE_END = b"\0\1\0", b"\0\2\0"
_PRE_MARK = re.compile(b"\0([\1\2])\0")
_TO_SPACES = bytes.maketrans(b"\t\n\v\f\r", b"     ")
_MARKS_TO_SPACES = bytes.maketrans(b"\0\1\2", b"   ")
_LINE_ENDS = re.compile(b"\n?\0+")
_SOFT_HYPHEN = "\xad"

_CELLS = ("td", "th")
_PREFORMATTED = ("pre", "listing", "xmp", "plaintext")
_SPACED = ("button", "text")
_BLOCKS = tuple(elements.SEPARATING - {*_CELLS, *_PREFORMATTED, *_SPACED, "br", "hr"})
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
    return b" ".join(text.replace(_SOFT_HYPHEN, "").encode().translate(_MARKS_TO_SPACES).split()).decode()


def mark_lines(page: Elements, hidden: list[LexborNode]) -> None:
    """Takes what is not seen out of the tree, and marks where words and lines end."""
    for node in page.any_of(elements.UNSEEN):
        node.decompose(recursive=False)
    for node in filter(is_hidden, hidden):
        if is_sort_key(node):
            node.decompose(recursive=False)
        elif node.tag not in elements.SEPARATING and node.parent and node.tag != "html":
            _surround([node], b" ", b" ")
    for node in page.named("sup"):
        _mark_superscript(node)
    for node in page.named("sub"):
        if _edge(node, first=True)[:1].isdigit() and _text_before(node)[-1:].isdigit():
            node.insert_before(b"_")
    _surround(page.any_of(_BLOCKS), _LINE_END, _LINE_END)
    _surround(page.any_of(_PREFORMATTED), _PRE_START, _PRE_END)
    _surround(page.any_of(_SPACED), b" ", b" ")
    _surround(page.any_of(("br", "hr")), _LINE_END)
    _surround(page.any_of(_CELLS), b" ")


def _surround(nodes: list[LexborNode], before: bytes, after: bytes = b"") -> None:
    deque(map(LexborNode.insert_before, nodes, repeat(before)), maxlen=0)
    if after:
        deque(map(LexborNode.insert_after, nodes, repeat(after)), maxlen=0)


def text_of(root: LexborNode) -> str:
    """The text of a tree that `mark_lines` has marked."""
    text = root.text().replace(_SOFT_HYPHEN, "").encode()
    if b"\1" not in text and b"\2" not in text:  # a far quicker search than the pattern's
        return _lines(text).decode()
    parts = _PRE_MARK.split(text)
    blocks, depth = [_lines(parts[0])], 0
    for mark, part in zip(parts[1::2], parts[2::2], strict=True):
        depth = depth + 1 if mark == b"\1" else max(depth - 1, 0)
        blocks.append(_LINE_ENDS.sub(b"\n", part).lstrip(b"\n").rstrip() if depth else _lines(part))
    return b"\n".join(filter(None, blocks)).decode()


def _lines(text: bytes) -> bytes:
    lines = map(bytes.strip, text.translate(_TO_SPACES).split(_LINE_END))
    text = b"\n".join(filter(None, lines))
    return b" ".join(filter(None, map(bytes.strip, filter(None, text.split(b"  ")))))  # quicker than a cut at each word


def is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    classes = attributes.get("class") or ""
    return (
        "hidden" in attributes
        or "sortkey" in classes
        or not (_HIDING_CLASSES.isdisjoint(classes.split()) or _SHOWN_ON_SOME_SCREENS.search(classes))
        or HIDING_STYLE(attributes.get("style") or "") is not None
    )


def is_sort_key(node: LexborNode) -> bool:
    """Whether a hidden element is there only for a script to sort by. Other hidden text, such as an answer, is content.

    A sort key is a short piece of bare text: beside something visible in a table cell, or a number before a value.
    """
    child = node.first_child
    if child is not None and child.next is None and child.tag == "span":
        child = child.first_child
    if child is None or child.next is not None or not (key := child.text_content) or len(key) > _MAX_SORT_KEY:
        return False
    if node.tag not in elements.SEPARATING and _NUMERIC_KEY.fullmatch(key.strip()) and _is_followed(node):
        return True
    ancestor = node.parent
    if ancestor is not None and ancestor.tag not in elements.SEPARATING:
        ancestor = ancestor.parent
    if ancestor is None or ancestor.tag not in _CELLS or key.rstrip().endswith((".", "?", "。")):
        return False
    return node.next is not None or node.prev is not None or (node.parent is not None and node.parent.next is not None)


def _is_followed(node: LexborNode) -> bool:
    following = node.next
    if following is not None and following.is_empty_text_node:
        following = following.next
    return following is not None and following.tag not in elements.SEPARATING


def _mark_superscript(node: LexborNode) -> None:
    """2<sup>31</sup> becomes 2^31. Ordinals such as 1st, and marks such as [1], stay as they are."""
    if not _EXPONENT.match(_edge(node, first=True)):
        return
    if _text_before(node)[-1:].strip():
        node.insert_before(b"^")
    if _edge(node.next, first=True)[:1].isalnum():
        node.insert_after(b" ")


def _text_before(node: LexborNode) -> str:
    for _ in range(_MAX_STEPS):
        if node.prev is not None or node.parent is None or node.parent.tag in elements.SEPARATING:
            break
        node = node.parent
    return _edge(node.prev, first=False)


def _edge(node: LexborNode | None, *, first: bool) -> str:
    """The first or last piece of text in an inline node."""
    for _ in range(_MAX_STEPS):
        if node is None or node.tag in elements.SEPARATING:
            break
        if node.is_text_node:
            return node.text_content or ""
        node = node.first_child if first else node.last_child
    return ""
