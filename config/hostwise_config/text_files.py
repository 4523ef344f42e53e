"""Text files as editors and spreadsheets save them: UTF-8, or UTF-16 with its mark, and any line ending."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

import webencodings

from hostwise_core.errors import InputError

_MAX_CHARACTERS = 256_000_000
_MAX_LINE = 16_000_000
_NOT_TEXT = {
    b"PK\x03\x04": "a ZIP archive or an office document (.xlsx, .docx, .ods); save it as CSV or plain text",
    b"\xd0\xcf\x11\xe0": "an office document (.xls, .doc); save it as CSV or plain text",
    b"{\\rtf": "rich text; save it as plain text",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"%PDF-": "a PDF; save it as plain text",
}
_WRONG_ENCODING = (
    "is not UTF-8, or UTF-16 with a byte order mark. Save it as UTF-8 (in Excel, CSV UTF-8), "
    "or convert it with `iconv -f ITS-ENCODING -t UTF-8`"
)


def name_of(path: Path) -> str:
    """What a message calls the file."""
    return "standard input" if str(path) == "-" else str(path)


def read_text(path: Path) -> str:
    """The whole file, with `\\n` for each line ending. `-` is standard input."""
    with _opened(path) as file:
        text = file.read(_MAX_CHARACTERS)
        if file.read(1):
            raise InputError(f"{name_of(path)}: is larger than {_MAX_CHARACTERS // 1_000_000} MB")
    return text.lstrip("\ufeff").removesuffix("\x1a")


def read_lines(path: Path) -> Iterator[str]:
    """Each line without its ending, blank ones included. `-` is standard input."""
    with _opened(path) as file:
        while line := file.readline(_MAX_LINE):
            if len(line) == _MAX_LINE:
                raise InputError(f"{name_of(path)}: has a line longer than {_MAX_LINE // 1_000_000} MB")
            yield line.lstrip("\ufeff").rstrip("\n\x1a")  # Files joined by `cat` have a mark at each seam.


@contextmanager
def _opened(path: Path) -> Iterator[io.TextIOWrapper]:
    try:
        with ExitStack() as stack:
            raw = (
                cast(io.BufferedReader, sys.stdin.buffer) if str(path) == "-" else stack.enter_context(path.open("rb"))
            )
            if not hasattr(raw, "peek"):
                raw = io.BufferedReader(raw)
            start, encoding = webencodings.decode(raw.peek(64)[:64], webencodings.UTF8)
            for signature, what in _NOT_TEXT.items():
                if raw.peek(64).startswith(signature):
                    raise InputError(f"{name_of(path)}: is {what}")
            if start.count("\0") > 1:  # UTF-16 without its mark would pass for UTF-8.
                raise InputError(f"{name_of(path)}: {_WRONG_ENCODING}")
            file = io.TextIOWrapper(raw, encoding.name)
            stack.callback(file.detach)  # Or it would close standard input.
            yield file
    except OSError as error:
        raise InputError(f"{name_of(path)}: cannot be read: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name_of(path)}: {_WRONG_ENCODING}") from None
