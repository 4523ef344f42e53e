"""Tells tables of data from tables that only lay a page out, and writes the former."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, takewhile

from turbohtml import Element

from hostwise_parser.documents.main_content.blocks import BOLD, PREFORMATTED, Layout, Structure

_MAX_COLUMNS = 100  # for the empty cells that are added, so that a short table cannot give a long text
_LONG_CELL = 500
_BLOCKS_IN_CELL = 6
_NO_DISPLAY = re.compile(r"display\s*:\s*none", re.I).search


def rows_of(table: Structure, layout: Layout) -> list[Structure]:
    return [row for row in layout.children[table] if row.tag == "tr" and layout.children[row]]


def holds_data(table: Structure, layout: Layout) -> bool:
    rows = rows_of(table, layout)
    if not any(len(layout.children[row]) > 1 for row in rows) or table.node.attr("role") == "presentation":
        return False
    cells = [cell for row in rows for cell in layout.children[row]]
    has_headers = any(cell.tag == "th" for cell in cells)
    for cell in cells:
        blocks = layout.texts[layout.starts[cell.box] : layout.ends[cell.box]]
        for inner in layout.children[cell]:
            if inner.tag == "table" or (inner.tag in ("h1", "h2") and not has_headers):
                return False
            if inner.tag in PREFORMATTED and any("\n" in block.pieces[0].strip() for block in blocks):
                return False
        if not has_headers and (len(blocks) > _BLOCKS_IN_CELL or sum(len(each.text) for each in blocks) > _LONG_CELL):
            return False
    return has_headers or len(rows) > 1


def write_table(table: Structure, layout: Layout, text_of: Callable[[Structure], str]) -> str:
    """A cell that spans several is followed by empty ones, so that every value stays in its column."""
    rows = sorted(rows_of(table, layout), key=lambda row: _section(row) == "tfoot")
    sections = groupby(rows, lambda row: row.node.parent)
    grid = [line for _, section in sections for line in _lines(section, layout, text_of)]
    width = max(map(len, grid)) or 1
    header = grid.pop(0) if _is_header(rows[0], layout) else []
    lines = [header + [""] * (width - len(header)), ["---"] * width]
    lines += [line + [""] * (min(width, _MAX_COLUMNS) - len(line)) for line in grid]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _lines(rows: Iterable[Structure], layout: Layout, text_of: Callable[[Structure], str]) -> Iterator[list[str]]:
    """Of one `thead`, `tbody` or `tfoot`, at whose end every span ends."""
    covered_until: dict[int, float] = {}
    number = 0
    for row in rows:
        number += 1 + (_empty_rows_before(row) if covered_until else 0)
        line: list[str] = []
        for cell in layout.children[row]:
            node, attributes = cell.node, cell.node.attrs
            if "hidden" in attributes or ("style" in attributes and _NO_DISPLAY(node.attr("style") or "")):
                continue  # a browser gives it no column
            while covered_until.get(len(line), 0) > number:
                line.append("")
            first = len(line)
            line.append(text_of(cell).replace("|", "\\|"))
            if "colspan" in attributes or "rowspan" in attributes:
                line += [""] * (min(first + _span(node.attr("colspan")), _MAX_COLUMNS) - len(line))
                for column in range(first, min(len(line), _MAX_COLUMNS)):
                    covered_until[column] = number + (_span(node.attr("rowspan")) or math.inf)
        yield line


def _empty_rows_before(row: Structure) -> int:
    """Spans count them. Editors leave one where all of a row's cells are merged with those above."""
    before = (node for node in row.node.previous_siblings if isinstance(node, Element) and node.tag == "tr")
    return sum(1 for _ in takewhile(lambda node: node.select_one("td,th") is None, before))


def _section(row: Structure) -> str | None:
    return parent.tag if isinstance(parent := row.node.parent, Element) else None


def _span(value: str | None) -> int:
    value = (value or "").strip()
    return int(value) if value.isdecimal() and len(value) < 6 else 1


def _is_header(row: Structure, layout: Layout) -> bool:
    cells = layout.children[row]
    filled = [cell.tag for cell in cells if layout.ends[cell.box] > layout.starts[cell.box]]
    if cells[-1].tag == "th" or filled[-2:] == ["th", "th"] or _section(row) == "thead":
        return True
    blocks = layout.texts[layout.starts[row.box] : layout.ends[row.box]]
    return all(block.styles[0][0] & BOLD for block in blocks)
