"""Builds a page's tree within limits, and sorts its nodes in one walk."""

import re
import signal
import time
from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import chain, islice

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from hostwise_parser.readers import elements
from hostwise_parser.readers.html.cost import may_be_costly
from hostwise_parser.readers.html.flattening import flatten
from hostwise_parser.readers.options import NeedsIsolation, ReadOptions

MAX_BYTES = 16_000_000
MAX_ELEMENTS = 200_000

_SLOW_CPU_SECONDS = 0.25
_MAX_CPU_SECONDS = 2
_MAX_NESTED_SHADOW_ROOTS = 8
_FIXED_IDS = 1024
_TAG_START = re.compile(rb"<(?:[^/]|/(?i:p|br)(?![a-zA-Z]))")  # a stray </p> or </br> makes an element too


def parse(html: bytes) -> LexborHTMLParser:
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


def _names_by_id(names: Iterable[str]) -> dict[int, str]:
    """The parser's ids for tags are quicker to get than names. It numbers unknown tags by their address."""
    tree = parse(b"")
    return {tag_id: name for name in names if (tag_id := tree.create_node(name).tag_id) < _FIXED_IDS}


_NAMES = _names_by_id(elements.KNOWN)


class Elements:
    """The elements below a root that the readers look for, by name."""

    def __init__(self, root: LexborNode) -> None:
        self.root = root
        self._by_name = by_name = defaultdict[str, list[LexborNode]](list)
        self._referring: list[tuple[str, LexborNode]] = []
        # One loop, while each node is in the processor's cache, is quicker than several that run no Python code.
        for node in root.traverse():
            if name := _NAMES.get(tag_id := node.tag_id) or (tag_id >= _FIXED_IDS and node.tag):
                by_name[name].append(node)
                if name in elements.REFERRING:
                    self._referring.append((name, node))

    def named(self, name: str) -> list[LexborNode]:
        return self._by_name.get(name, [])

    def any_of(self, names: Iterable[str]) -> list[LexborNode]:
        """The elements with any of these names, grouped by name."""
        return list(chain.from_iterable(filter(None, map(self._by_name.get, names))))

    def in_order(self, names: Container[str]) -> list[LexborNode]:
        """The elements with any of these names, in document order. The names must be in `REFERRING`."""
        return [node for name, node in self._referring if name in names]


def within_limits(html: bytes) -> bytes:
    """The start of a page that is past the limits, up to a tag. Any other page is returned whole."""
    if len(html) > MAX_BYTES:
        end = html.rfind(b"<", MAX_BYTES - 10_000, MAX_BYTES)
        html = html[: end if end > 0 else MAX_BYTES]
    may_have_more = len(html) > 2 * MAX_ELEMENTS and html.count(b"<") > MAX_ELEMENTS
    if may_have_more and (excess := next(islice(_TAG_START.finditer(html), MAX_ELEMENTS, None), None)):
        return html[: excess.start()]
    return html


def build(html: bytes, options: ReadOptions) -> Elements | None:
    if options.flatten:
        tree = parse(flatten(html))
    elif options.isolated:
        tree = _parse_or_die(html)
    elif may_be_costly(html):
        raise NeedsIsolation
    else:
        started = time.thread_time()
        tree = parse(html)
        if time.thread_time() - started > _SLOW_CPU_SECONDS:  # the estimates missed it, and the rest may be slower
            raise NeedsIsolation
    if tree.body is None:  # the parser drops everything but the frames from a frameset page
        tree = parse(flatten(html))
    if tree.root is None:
        return None
    page = Elements(tree.root)
    for _ in range(_MAX_NESTED_SHADOW_ROOTS):
        if not (shadow_roots := [node for node in page.named("template") if _is_shadow_root(node)]):
            break
        for template in shadow_roots:
            _attach_shadow_root(template)
        page = Elements(tree.root)
    return page


def _parse_or_die(html: bytes) -> LexborHTMLParser:
    """The parser cannot be interrupted, so a timer ends the process. It counts CPU time, which load does not change."""
    signal.setitimer(signal.ITIMER_PROF, _MAX_CPU_SECONDS)
    try:
        return parse(html)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _is_shadow_root(template: LexborNode) -> bool:
    attributes = template.attributes
    mode = (attributes.get("shadowrootmode") or attributes.get("shadowroot") or "").lower()
    # In SVG, an element of that name has children and no content.
    return mode in ("open", "closed") and template.first_child is None and bool(template.template_fragments())


def _attach_shadow_root(template: LexborNode) -> None:
    """Puts a declarative shadow root's content in its host, and the host's own children in their slots."""
    host, content = template.parent, template.template_fragments()[0]
    assigned = defaultdict[str, list[LexborNode]](list)
    for child in host.iter(include_text=True) if host else ():
        if child.mem_id != template.mem_id and child.tag != "template":
            assigned[child.attributes.get("slot") or ""].append(child)
    for slot in content.css("slot"):
        children = assigned.pop(slot.attributes.get("name") or "", [])
        if not all(child.is_empty_text_node for child in children):
            for child in children:
                slot.insert_before(child, move=True)
            slot.decompose(recursive=False)
    for child in list(content.iter(include_text=True)):
        template.insert_before(child, move=True)
    template.decompose(recursive=False)


def is_html(node: LexborNode) -> bool:
    """Whether it is an element of HTML, and not one of the same name in SVG or MathML. The parser does not tell."""
    ancestor = node.parent
    while ancestor is not None and (name := (ancestor.tag or "").lower()) not in elements.HOLDING_HTML:
        if name in elements.FOREIGN:
            return False
        ancestor = ancestor.parent
    return True
