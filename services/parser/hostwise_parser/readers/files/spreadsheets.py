"""What anydoc misreads in tables as people save them: a decimal comma, and a title above the header row."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice

_SEPARATOR_HINT = re.compile(r'"?sep=([^"\r\n])"?\r?\n')  # for Excel, which does not show it
_QUOTED = re.compile(r'"[^"]*"')
_PARTS_CELLS = re.compile(r"(?<!\d),(?! )|,(?![\d ])").search  # a comma that is in no number and no sentence
_SAMPLE_SIZE, _SAMPLE_ROWS = 1 << 16, 50

_HEADLESS = re.compile(r"^\|(?:  \|){2,}\n(?P<rule>\|(?: --- \|)+)\n(?P<rows>(?:\|.*\n){2,12})", re.M)
_CELL = re.compile(r" ((?:[^|\\]|\\.)*?) \|")
_LABEL = re.compile(r"[^\W\d_]|^(?:19|20)\d\d\b").search
_BLOCK_MARK = re.compile(r"^\d+(?=[.)](?: |$))|^(?=[#>+=~-])")


def with_plain_separator(rows: str) -> str:
    """CSV in which commas separate the cells, if anydoc might choose wrongly. It takes the comma where both fit."""
    hint = _SEPARATOR_HINT.match(rows)
    rows = rows[hint.end() :] if hint else rows
    if separator := hint[1] if hint else _separator_beside_commas(rows):
        with suppress(csv.Error):  # a huge cell
            table = csv.reader(io.StringIO(rows, newline=""), delimiter=separator)
            csv.writer(plain := io.StringIO()).writerows(table)
            return plain.getvalue()
    return rows


def _separator_beside_commas(rows: str) -> str | None:
    lines = _QUOTED.sub("", rows[:_SAMPLE_SIZE]).splitlines()
    with_commas = list(islice((line for line in lines if "," in line), _SAMPLE_ROWS))
    if not with_commas or any(map(_PARTS_CELLS, with_commas)):
        return None
    return next((each for each in "\t;" if all(each in line for line in with_commas)), None)


def with_titles_above_tables(markdown: str) -> str:
    """A table whose first rows hold one cell each gets an empty header from anydoc, though the next row is one."""
    return _HEADLESS.sub(_lift_titles, markdown)


def _lift_titles(table: re.Match[str]) -> str:
    lines, titles = table["rows"].split("\n"), list[str]()
    for number, line in enumerate(lines):
        cells = _CELL.findall(line, 1)
        if len(filled := list(filter(None, cells))) <= 1:
            titles += (_BLOCK_MARK.sub(r"\g<0>\\", title) for title in filled)
        elif titles and all(map(_LABEL, filled)) and 2 * len(filled) > len(cells):
            return "\n\n".join([*titles, "\n".join([line, table["rule"], *lines[number + 1 :]])])
        else:
            break
    return table[0]
