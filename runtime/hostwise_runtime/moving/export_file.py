"""The file of `hostwise jobs export`: gzipped lines of JSON. It is read and written as a stream."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from hostwise_core.durability import sync_file, sync_folder
from hostwise_core.errors import InputError, OutputError
from hostwise_schemas.base import FORMAT
from hostwise_schemas.moving import ExportEnd, ExportStart, Line

_LINE: TypeAdapter[Line] = TypeAdapter(Line)
_MAX_LINE = 64 << 20
_TAIL = 256


def write(path: Path, chunks: Iterable[bytes]) -> bool:
    """Replaces the file only with a whole export. Returns False if the job changed meanwhile."""
    draft, tail = path.with_name(f"{path.name}.{os.getpid()}.open"), b""
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            with gzip.GzipFile("", "wb", 1, file) as packed:
                for chunk in chunks:
                    packed.write(chunk)
                    tail = (tail + chunk[-_TAIL:])[-_TAIL:]
            file.flush()
            sync_file(file.fileno())
        try:
            if ExportEnd.model_validate_json(tail.rstrip().rpartition(b"\n")[2]).changed:
                return False
        except ValidationError:
            raise OutputError(f"the export broke off, so {path} was not written") from None
        draft.replace(path)
        sync_folder(path.parent)
        return True
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def read(path: Path) -> Iterator[tuple[Line, int]]:
    """Each line with its size. Raises InputError, at the latest at the end, for a file that is not a whole export."""
    number, line = 0, None
    try:
        with gzip.open(path) as file:
            for number, text in enumerate(iter(lambda: file.readline(_MAX_LINE), b""), 1):
                before, line = line, _LINE.validate_json(text)
                if isinstance(line, ExportStart) != (number == 1) or isinstance(before, ExportEnd):
                    raise _refusal(path, number)
                if line.v > FORMAT:
                    raise InputError(f"{path} was written by a newer version of Hostwise. Nothing was imported")
                yield line, len(text)
    except EOFError:
        line = None
    except (gzip.BadGzipFile, zlib.error, ValidationError):
        raise _refusal(path, number) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if not isinstance(line, ExportEnd) or line.changed or line.lines != number - 1:
        raise InputError(f"{path} is cut short. Nothing was imported")


def _refusal(path: Path, number: int) -> InputError:
    fault = f"is damaged near line {number:,}" if number > 1 else "was not written by `hostwise jobs export`"
    return InputError(f"{path} {fault}. Nothing was imported")
