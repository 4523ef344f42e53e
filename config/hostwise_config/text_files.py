"""Text files as editors and spreadsheets save them: any BOM, UTF-16, any line ending, legacy 8-bit text."""

import codecs
import io
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from hostwise_core.errors import InputError

log = logging.getLogger(__name__)

_MAX_CHARACTERS = 256_000_000
_MAX_LINE = 16_000_000
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16's, with which it begins.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a ZIP archive or an office document (.xlsx, .docx, .ods); save it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an office document (.xls, .doc); save it as CSV or plain text",
    b"{\\rtf": "rich text; save it as plain text",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"%PDF-": "a PDF; save it as plain text",
}
_UNDECODED = re.compile("[\udc80-\udcff]")


def name_of(path: Path) -> str:
    """What a message calls the file."""
    return "standard input" if str(path) == "-" else str(path)


def read_text(path: Path) -> str:
    """The whole file, with `\\n` for each line ending. `-` is standard input."""
    with _opened(path) as file:
        text = file.read(_MAX_CHARACTERS)
        if file.read(1):
            raise InputError(f"{name_of(path)}: is larger than {_MAX_CHARACTERS // 1_000_000} MB")
    if _UNDECODED.search(text):
        _warn_of_legacy_text(path)
        text = "\n".join(map(_from_legacy, text.split("\n")))
    return text.lstrip("\ufeff").removesuffix("\x1a")


def read_lines(path: Path) -> Iterator[str]:
    """Each line without its ending, blank ones included. `-` is standard input."""
    warned = False
    with _opened(path) as file:
        while line := file.readline(_MAX_LINE):
            if len(line) == _MAX_LINE:
                raise InputError(f"{name_of(path)}: has a line longer than {_MAX_LINE // 1_000_000} MB")
            if not line.isascii():
                if not warned and _UNDECODED.search(line):
                    warned = True
                    _warn_of_legacy_text(path)
                line = _from_legacy(line).lstrip("\ufeff")  # Files joined by `cat` have a BOM at each seam.
            yield line.rstrip("\n\x1a")


@contextmanager
def _opened(path: Path) -> Iterator[io.TextIOWrapper]:
    try:
        with ExitStack() as stack:
            raw = (
                cast(io.BufferedReader, sys.stdin.buffer) if str(path) == "-" else stack.enter_context(path.open("rb"))
            )
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(raw)
            encoding = _encoding(raw.peek(64)[:64], path)
            file = io.TextIOWrapper(raw, encoding, "surrogateescape" if encoding == "utf-8" else "strict")
            stack.callback(file.detach)  # Or it would close standard input.
            yield file
    except OSError as error:
        raise InputError(f"{name_of(path)}: cannot be read: {error.strerror or error}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{name_of(path)}: is damaged {error.encoding} text: {error.reason}") from None


def _encoding(start: bytes, path: Path) -> str:
    for bom, encoding in _BOMS:
        if start.startswith(bom):
            return encoding
    for signature, what in _NOT_TEXT.items():
        if start.startswith(signature):
            raise InputError(f"{name_of(path)}: is {what}")
    if start.count(0) < 2:  # One stray NUL spoils only its own line.
        return "utf-8"
    even, odd = start[::2].count(0), start[1::2].count(0)
    if min(even, odd) == 0 and max(even, odd) > len(start) // 4:
        return "utf-16-le" if odd else "utf-16-be"
    raise InputError(f"{name_of(path)}: is not a text file")


def _from_legacy(line: str) -> str:
    if not _UNDECODED.search(line):
        return line
    return line.encode("utf-8", "surrogateescape").decode("cp1252", "replace")


def _warn_of_legacy_text(path: Path) -> None:
    log.warning("%s is not UTF-8 and is read as Windows-1252. If that is wrong, save it as UTF-8.", name_of(path))
