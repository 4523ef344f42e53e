"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from hostwise_schemas.api import UrlRow
from hostwise_schemas.report import BrokenLink

_URL_COLUMNS = [name for name in UrlRow.model_fields if name != "metadata"]
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_ROWS_AT_ONCE = 500


def urls_csv(rows: Iterable[UrlRow]) -> Iterator[bytes]:
    return _csv(_URL_COLUMNS, ([getattr(row, name) for name in _URL_COLUMNS] for row in rows))


def broken_links_csv(links: Iterable[BrokenLink]) -> Iterator[bytes]:
    rows = (
        (link.url, link.http_status, link.reason, link.message, link.linked_from_count, page)
        for link in links
        for page in link.linked_from
    )
    return _csv(("url", "http_status", "reason", "message", "linked_from_count", "linked_from"), rows)


def _csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    remaining, encoding = chain([columns], rows), "utf-8-sig"  # Excel needs the mark to read UTF-8
    while batch := list(islice(remaining, _ROWS_AT_ONCE)):
        # Text is always quoted, so that a spreadsheet which splits at semicolons starts no cell inside it.
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in batch)
        yield text.getvalue().encode(encoding)
        encoding = "utf-8"


def _cell(value: object) -> object:
    """An apostrophe makes a spreadsheet take the rest as text."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
