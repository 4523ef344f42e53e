"""A seed list that a spreadsheet saved: finding its header row, and splitting the rows below."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from hostwise_config.jobs.seed_urls import parse_seed_url, trimmed
from hostwise_core.errors import InputError

NumberedLine = tuple[int, str]

_DELIMITERS = "\t,;|"
# Best first: a table with both `site` and `url` has its URLs in the second.
_URL_HEADINGS = [
    re.compile(heading, re.IGNORECASE)
    for heading in (
        r"(?:(?:seed|start)[ _-]?)?ur[li]s?",
        r"seeds?|links?|(?:web[ _-]?)?(?:site|address)(?:e?s)?|homepage|domains?|hosts?|\w+[ _-]url",
    )
]


class Table(NamedTuple):
    line: int
    """The header row's number."""
    delimiter: str
    columns: list[str]
    url_column: int


def find_table(start: list[NumberedLine], schemes: frozenset[str]) -> Table | None:
    """The header row is the last line above the first URL, and names a URL column or has as many cells as that row."""
    above: list[NumberedLine] = []
    first_row = ""
    for number, line in start:
        if not line.strip(' \t,;|"') or re.match(r'[\s"]*#(?![\t,;|"])', line):
            continue
        if line.lstrip().startswith("{"):
            break
        if any(_is_url(cell, schemes) for delimiter in _DELIMITERS for cell in _cells(line, delimiter)):
            first_row = line
            break
        above.append((number, line))
    for number, line in reversed(above):
        if table := _by_heading(number, line, first_row, schemes):
            return table
    return _by_shape(*above[-1], first_row, schemes) if above else None


def table_rows(
    lines: Iterator[NumberedLine], table: Table, report: Callable[[int, object], None]
) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something, with its line number. A quoted cell may run over several lines."""
    unread: deque[NumberedLine] = deque()
    taken: list[NumberedLine] = []

    def feed() -> Iterator[str]:
        while line := (unread.popleft() if unread else next(lines, None)):
            if taken or not line[1].lstrip().startswith("#") or (table.url_column > 0 and line[1][1:2].isdigit()):
                taken.append(line)
                yield line[1] + "\n"

    reader = partial(csv.reader, delimiter=table.delimiter, skipinitialspace=True)
    while True:
        taken.clear()
        try:
            row = next(reader(feed()), None)
            if len(taken) > 1:  # Only a strict reader tells a cell of several lines from a stray quote.
                next(reader((text for _, text in taken), strict=True))
        except csv.Error:
            # The stray quote has swallowed the rows after it, so they are read again.
            report(taken[0][0], "has a quote that is not closed, or a cell that is too long")
            unread.extendleft(reversed(taken[1:]))
            continue
        if row is None:
            return
        cells = [cell.strip() for cell in row]
        if any(cells) and cells != table.columns:
            yield taken[0][0], cells


def _by_heading(number: int, line: str, first_row: str, schemes: frozenset[str]) -> Table | None:
    for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
        columns = _cells(line, delimiter)
        holding_urls = _url_columns(first_row, delimiter, schemes)
        for heading in _URL_HEADINGS:
            named = [index for index, name in enumerate(columns) if heading.fullmatch(trimmed(name))]
            if heading is not _URL_HEADINGS[0] and holding_urls:
                named = [index for index in holding_urls if index in named]
            if named:
                return Table(number, delimiter, columns, named[0])
    return None


def _by_shape(number: int, line: str, first_row: str, schemes: frozenset[str]) -> Table | None:
    for delimiter in _DELIMITERS:
        columns = _cells(line, delimiter)
        holding_urls = _url_columns(first_row, delimiter, schemes)
        is_header = len(columns) > 1 and "=" not in line and "://" not in line
        if is_header and holding_urls and len(columns) == len(_cells(first_row, delimiter)):
            return Table(number, delimiter, columns, holding_urls[0])
    return None


def _url_columns(line: str, delimiter: str, schemes: frozenset[str]) -> list[int]:
    """The columns whose cell is a URL, starting with those that have a scheme."""
    cells = _cells(line, delimiter)
    return sorted((i for i, cell in enumerate(cells) if _is_url(cell, schemes)), key=lambda i: "://" not in cells[i])


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return []


def _is_url(cell: str, schemes: frozenset[str]) -> bool:
    try:
        _, credentials = parse_seed_url(cell, schemes)
    except InputError:
        return False
    return not credentials or "://" in cell  # an e-mail address would pass for a user name and a host
