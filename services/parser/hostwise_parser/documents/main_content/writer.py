"""Writes blocks as CommonMark with GitHub's tables, each in the lists, quotes and tables that are around it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from textwrap import dedent
from typing import NamedTuple

from turbohtml import Element

from hostwise_parser.documents.main_content.blocks import CODE, HEADINGS, PREFORMATTED, Block, Layout, Structure
from hostwise_parser.documents.main_content.inline import (
    InlineWriter,
    Resolver,
    as_paragraph,
    code_span,
    longest_backticks,
)
from hostwise_parser.documents.main_content.tables import holds_data, write_table

_MAX_NESTING = 9  # readers of Markdown give up at about this many lists within lists
_LISTS = ("ul", "ol")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:lang(?:uage)?-|highlight-(?:source-)?|brush:\s*|sourceCode\s+|src src-|^hljs (?=\w+$))([\w+#.-]+)"
)
_NO_LANGUAGE = frozenset(("default", "none", "undefined", "plain", "plaintext", "nohighlight"))
_IS_LANGUAGE = re.compile(r"[\w+#.-]{1,30}").fullmatch


class BlockContext(NamedTuple):
    """What is around a block."""

    containers: tuple[Structure, ...] = ()
    """List items and quotes, the outermost first."""
    heading: int = 0
    cell: Structure | None = None
    table: Structure | None = None
    """Only a table of data."""


class BlockContexts:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._known: dict[Structure | None, BlockContext] = {None: BlockContext()}

    def of(self, block: Block) -> BlockContext:
        if place := self._known.get(block.structure):
            return place
        unknown, structure = [], block.structure
        while structure is not None and structure not in self._known:
            unknown.append(structure)
            structure = structure.parent
        place = self._known[structure]
        for structure in reversed(unknown):
            place = self._known[structure] = self._within(place, structure)
        return place

    def _within(self, place: BlockContext, structure: Structure) -> BlockContext:
        tag = structure.tag
        if place.cell:
            return place
        if tag in HEADINGS:
            return BlockContext(place.containers, int(tag[1]))
        if tag in ("li", "blockquote") and len(place.containers) < _MAX_NESTING:
            return BlockContext((*place.containers, structure))
        if tag in _LISTS and (item := self._item_before(structure)) and len(place.containers) < _MAX_NESTING:
            return BlockContext((*place.containers, item))
        if tag == "table" and holds_data(structure, self._layout):
            return BlockContext(place.containers, table=structure)
        if place.table and tag in ("td", "th"):
            return BlockContext(place.containers, place.heading, structure, place.table)
        return place

    def _item_before(self, sublist: Structure) -> Structure | None:
        """Editors put a sublist after its item, not in it, and browsers show both alike."""
        if (owner := sublist.parent) is None or owner.tag not in _LISTS:
            return None
        before = self._layout.children[owner][max(sublist.number - _MAX_NESTING, 0) : sublist.number]
        return next((each for each in reversed(before) if each.tag == "li"), None)


def write(layout: Layout, blocks: list[Block], contexts: BlockContexts, resolve: Resolver) -> str:
    inline, page = InlineWriter(resolve), _Page(layout)
    placed = [(block, contexts.of(block)) for block in blocks]
    cells: dict[Structure, list[str]] = defaultdict(list)
    for block, place in placed:
        if place.cell:
            cells[place.cell].append(code_span(block.text) if _is_code(block) else inline.write(block))
    tables = set()
    for block, place in placed:
        if place.cell and place.table:
            if place.table in tables:
                continue
            tables.add(place.table)
            text = write_table(place.table, layout, lambda cell: " ".join(cells[cell]).replace("\n", " "))
        elif block.structure and _is_code(block):
            text = _fenced(block.pieces[0], _language(block.structure.node))
        elif place.heading:
            text = inline.write(block, is_heading=True).replace("\n", " ")
            text = text and f"{'#' * place.heading} {text[:-1]}" + ("\\#" if text[-1] == "#" else text[-1])
        elif block.styles[0][0] & CODE and (code := _lines_of_code(block)):
            text = _fenced(code, "")
        else:
            text = as_paragraph(inline.write(block))
        if text:
            page.add(text, place.containers)
    return "".join(page.parts)


class _Page:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._numbers: dict[Structure, int] = {}
        self.parts: list[str] = []
        self._open: tuple[Structure, ...] = ()
        self._markers: list[str] = []
        """How each open container began: `> `, `- ` or `1. `."""
        self._ends_in_table = False

    def add(self, text: str, containers: tuple[Structure, ...]) -> None:
        if not containers and not self._open:
            self.parts.append(f"\n\n{text}" if self.parts else text)
            return
        shared = 0
        while shared < min(len(containers), len(self._open)) and containers[shared] is self._open[shared]:
            shared += 1
        markers, is_tight = self._markers[:shared], False
        for depth, container in enumerate(containers[shared:], shared):
            before = self._open[depth] if depth == shared < len(self._open) else None
            markers.append(self._marker(container, before, self._markers[depth] if before else ""))
            if depth == shared and container.tag == "li":
                is_sublist = depth > 0 and containers[depth - 1].tag == "li" and not self._ends_in_table
                is_tight = before.parent is container.parent if before else is_sublist and markers[-1] in ("- ", "1. ")
        indents = [marker if marker == "> " else " " * len(marker) for marker in markers]
        outer, inner = "".join(indents[:shared]), "".join(indents)
        if self.parts:
            self.parts.append("\n" if is_tight else f"\n{outer.rstrip()}\n")
        self.parts += [outer, *markers[shared:], text.replace("\n", f"\n{inner}")]
        self._open, self._markers, self._ends_in_table = containers, markers, text.endswith("|")

    def _marker(self, container: Structure, before: Structure | None, marker_before: str) -> str:
        """A list that directly follows another takes the other kind of marker, or the two would be read as one."""
        if container.tag == "blockquote":
            return "> "
        owner = container.parent
        continues = before is not None and before.tag == "li" and before.parent is owner
        if owner is None or owner.tag != "ol":
            return marker_before if continues else "* " if marker_before == "- " else "- "
        if container not in self._numbers:
            self._numbers.update(_numbered(owner, [each for each in self._layout.children[owner] if each.tag == "li"]))
        end = marker_before[-2:] if continues else ") " if marker_before.endswith(". ") else ". "
        return f"{self._numbers[container]}{end}"


def _numbered(owner: Structure, items: list[Structure]) -> Iterator[tuple[Structure, int]]:
    """The numbers that a browser shows, since the text may refer to them."""
    step = -1 if "reversed" in owner.node.attrs else 1
    number = _number(owner.node.attr("start"), len(items) if step < 0 else 1)
    for item in items:
        number = _number(item.node.attr("value"), number)
        yield item, max(number, 0)
        number += step


def _number(written: str | None, default: int) -> int:
    written = (written or "").strip()
    return int(written) if written.isdecimal() and len(written) < 9 else default


def _is_code(block: Block) -> bool:
    return block.structure is not None and block.structure.tag in PREFORMATTED


def _lines_of_code(block: Block) -> str | None:
    """A `code` of several lines that stands alone is a listing, whose lines a style sheet keeps."""
    for piece, (bits, link, _) in zip(block.pieces, block.styles, strict=True):
        if (bits, link) != (CODE, None) and (bits or piece.strip()):
            return None
    code = "".join(block.pieces)
    return dedent(code) if "\n" in code.strip() else None


def _fenced(code: str, language: str) -> str:
    fence = "`" * max(3, longest_backticks(code) + 1)
    lines = code.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").lstrip("\n").rstrip()
    return f"{fence}{language}\n{lines}\n{fence}"


def _language(pre: Element) -> str:
    """Highlighters name it on the `code`, on the `pre`, or on one of the two elements around that."""
    code = next((child for child in pre if isinstance(child, Element) and child.tag == "code"), None)
    for node in (code, pre, *islice(pre.ancestors, 2)):
        if not isinstance(node, Element):
            continue
        named = _LANGUAGE.search(node.attr("class") or "")
        name = node.attr("data-language") or node.attr("data-lang") or (named[1] if named else "")
        if _IS_LANGUAGE(name) and name.lower() not in _NO_LANGUAGE:
            return name.lower()
    return ""
