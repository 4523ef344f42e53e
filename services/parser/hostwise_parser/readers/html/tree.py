"""Builds a page's tree within limits, and sorts its elements by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, islice

import turbohtml
from turbohtml import Element, Node

from hostwise_parser.readers import elements
from hostwise_parser.readers.html.flattening import flatten, without_frameset
from hostwise_parser.readers.html.templates import take_templates

MAX_BYTES = 16_000_000
MAX_ELEMENTS = 200_000

_MAX_DEPTH = 512  # the parser's limit, as in browsers. An element that deep gets no content, not even a script
_SELDOM_REACHED = 64
_LEFT_OPEN = 20  # so many of one name around each other lack their end tags
_MAX_FLATTENINGS = 4
_MAX_COPIED = 20_000_000  # characters
_LINE_END = re.compile(r"\r\n?|\n")
_TAG_START = re.compile(rb"<(?:[^/]|/(?i:p|br)(?![a-zA-Z]))")  # a stray </p> or </br> makes an element too


class Elements:
    """The elements below a root that the readers look for. What its templates hold is taken out of the tree."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self._sort()
        self.templates: list[Node] = []
        if self.named("template"):
            self.templates = take_templates(root)
            self._sort()

    def _sort(self) -> None:
        self._nodes = list(self.root.iter_elements(elements.KNOWN))
        self._by_name = by_name = defaultdict[str, list[Element]](list)
        for node in self._nodes:
            by_name[node.tag].append(node)

    def named(self, name: str) -> list[Element]:
        return self._by_name.get(name, [])

    def any_of(self, names: Iterable[str]) -> list[Element]:
        """The elements with any of these names, grouped by name."""
        return list(chain.from_iterable(filter(None, map(self._by_name.get, names))))

    def select(self, query: str) -> list[Element]:
        """Those that a CSS selector matches, which the root may be one of."""
        root = self.root
        return [root, *root.select(query)] if isinstance(root, Element) and root.matches(query) else root.select(query)

    def in_order(self, names: Collection[str]) -> list[Element]:
        """The elements with any of these names, in document order."""
        if len(self._by_name.keys() & names) < 2:
            return self.any_of(names)
        return [node for node in self._nodes if node.tag in names]


def within_limits(html: bytes) -> bytes:
    """The start of a page that is past the limits, up to a tag. Any other page is returned whole."""
    if len(html) > MAX_BYTES:
        end = html.rfind(b"<", MAX_BYTES - 10_000, MAX_BYTES)
        html = html[: end if end > 0 else MAX_BYTES]
    may_have_more = len(html) > 2 * MAX_ELEMENTS and html.count(b"<") > MAX_ELEMENTS
    if may_have_more and (excess := next(islice(_TAG_START.finditer(html), MAX_ELEMENTS, None), None)):
        return html[: excess.start()]
    return html


def build(html: str) -> Element:
    """The `html` element. Time and memory follow the number of tags, whatever the markup."""
    root = _parse(html)
    if any(isinstance(part, Element) and part.tag == "frameset" for part in root):
        root = _parse(html := without_frameset(html))
    for _ in range(_MAX_FLATTENINGS):
        if not ((deep := _at_depth(root, _SELDOM_REACHED)) and (deepest := _at_depth(root, _MAX_DEPTH))):
            break
        around = Counter(node.tag for node in deepest.ancestors if isinstance(node, Element))
        start, left_open = _offset(html, deep), (name for name, count in around.items() if count >= _LEFT_OPEN)
        root = _parse(html := html[:start] + flatten(html[start:], left_open))
    _limit_copies(root, len(html))
    return root


def _parse(html: str) -> Element:
    root = turbohtml.parse(html, allow_declarative_shadow_roots=False).root
    assert root is not None
    return root


def _at_depth(root: Element, depth: int) -> Element | None:
    found = root.xpath_one("/*" * depth)
    return found if isinstance(found, Element) else None


def _offset(html: str, node: Element) -> int:
    """Where its start tag is, or that of the nearest ancestor that has one."""
    positions = (each.position for each in (node, *node.ancestors))
    line, column = next(filter(None, positions), (1, 0))
    return max((end.end() for end in islice(_LINE_END.finditer(html), line - 1)), default=0) + column


def _limit_copies(root: Element, size: int) -> None:
    """A formatting element that is left open is copied into every later block, and its attributes may be huge."""
    formatting = list(root.iter_elements(elements.FORMATTING))
    harmless = _MAX_COPIED // (size + 1)  # copies, even if the whole page is one tag
    if len(formatting) <= harmless or len(formatting) - len({node.position for node in formatting}) <= harmless:
        return
    sizes: dict[object, int] = {}
    room = _MAX_COPIED
    for node in formatting:
        if node.position not in sizes:
            sizes[node.position] = len(repr(node.attrs.copy()))
        elif (room := room - sizes[node.position]) < 0:
            node.unwrap()
