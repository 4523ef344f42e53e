"""Tells tables of data from tables that only lay a page out, and writes the former."""

from collections.abc import Callable

from hostwise_parser.documents.main_content.blocks import BOLD, PREFORMATTED, Layout, Structure

_MAX_COLUMNS = 100  # for the empty cells that are added, so that a short table cannot give a long text
_LONG_CELL = 500
_BLOCKS_IN_CELL = 6


def rows_of(table: Structure, layout: Layout) -> list[Structure]:
    return [row for row in layout.children[table] if row.tag == "tr" and layout.children[row]]


def holds_data(table: Structure, layout: Layout) -> bool:
    rows = rows_of(table, layout)
    if not any(len(layout.children[row]) > 1 for row in rows) or table.node.attributes.get("role") == "presentation":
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
    rows, grid = rows_of(table, layout), []
    covered_until: dict[int, int] = {}
    for number, row in enumerate(rows):
        line: list[str] = []
        for cell in layout.children[row]:
            while covered_until.get(len(line), 0) > number:
                line.append("")
            attributes, first = cell.node.attributes, len(line)
            line.append(text_of(cell).replace("|", "\\|"))
            if "colspan" in attributes or "rowspan" in attributes:
                line += [""] * (min(first + _span(attributes.get("colspan")), _MAX_COLUMNS) - len(line))
                for column in range(first, min(len(line), _MAX_COLUMNS)):
                    covered_until[column] = number + _span(attributes.get("rowspan"))
        grid.append(line)
    width = max(map(len, grid))
    header = grid.pop(0) if _is_header(rows[0], layout) else []
    lines = [header + [""] * (width - len(header)), ["---"] * width]
    lines += [line + [""] * (min(width, _MAX_COLUMNS) - len(line)) for line in grid]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _span(value: str | None) -> int:
    value = (value or "").strip()
    return max(int(value), 1) if value.isdecimal() and len(value) < 6 else 1


def _is_header(row: Structure, layout: Layout) -> bool:
    section = row.node.parent
    if layout.children[row][-1].tag == "th" or (section is not None and section.tag == "thead"):
        return True
    blocks = layout.texts[layout.starts[row.box] : layout.ends[row.box]]
    return all(block.styles[0][0] & BOLD for block in blocks)
