"""Which URLs each output file holds, so that what a lost or shortened file held can be fetched again.

Each commit adds one entry for each file that grew. A file can be cut at the end of any entry, between two records.
"""

import json
import logging
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from hostwise_archiver.sinks import names
from hostwise_archiver.sinks.appender import Appender
from hostwise_core import keys
from hostwise_core.durability import sync_file
from hostwise_core.keys import FilePartKey
from hostwise_core.store import NUMBER, Store, model_codec
from hostwise_schemas.base import Part

log = logging.getLogger(__name__)

_PAST_THE_END = 10**15 - 1
_ENTRIES_AT_ONCE = 20
_GZIP_START = b"\x1f\x8b"


class Lost(NamedTuple):
    job: str
    urls: list[str]
    documents: bool
    """Whether their documents were lost, rather than their captures."""


class FileEnd(Part):
    """A file's state at a commit."""

    job: str
    folder: str
    length: int
    index_length: int = 0
    urls: list[str] | None = None
    """What it gained with that commit."""


class Contents:
    def __init__(self, store: Store, root: Path) -> None:
        self._root = root
        self._files = store.table("archive_files", model_codec(FileEnd))
        self._entries = store.table("archive_contents", model_codec(FileEnd))
        self._lost_after = store.table("archive_lost", NUMBER)
        self._any_lost = True

    def add(self, stem: str, end: FileEnd, urls: list[str]) -> None:
        self._files.put(stem, end)
        self._entries.put(FilePartKey.of(stem, end.length), entry := end.model_copy())
        entry.urls = urls

    def add_revisit(self, original_stem: str, job: str, url: str) -> None:
        """Its payload is in the original's file, so it is lost with any part of that."""
        entry = FileEnd(job=job, folder="warc", length=_PAST_THE_END, urls=[url])
        self._entries.put(FilePartKey.of(original_stem, _PAST_THE_END, url), entry)

    def stems(self) -> list[str]:
        return [stem for stem, _ in self._files.scan()]

    def repair(self, stem: str, *, may_have_moved: bool) -> int | None:
        """Cuts the file back to a commit if it is damaged, and then returns up to where it is whole and indexed."""
        end = self._files.get(stem)
        assert end
        name = names.warc_name(stem) if end.folder == "warc" else names.lines_name(end.folder, stem)
        data, index = self._find(name), self._find(names.index_name(stem))
        size = end.length if may_have_moved and not data else _size(data)
        index_size = end.index_length if may_have_moved and not index else _size(index)
        if size >= end.length and index_size >= end.index_length:
            return None
        name, left = (name, data) if size < end.length else (names.index_name(stem), index)
        remedy = " What it held is fetched again." if end.folder in ("warc", "documents") else ""
        log.warning("%s %s.%s", self._root / name, "was cut short" if left else "is gone", remedy)
        return self._cut(stem, end, data, size, index, index_size)

    def _find(self, name: str) -> Path | None:
        return next((path for path in (self._root / f"{name}{names.OPEN}", self._root / name) if path.exists()), None)

    def _cut(self, stem: str, end: FileEnd, data: Path | None, size: int, index: Path | None, index_size: int) -> int:
        if index and index.suffix != names.OPEN and index_size < end.index_length:
            index_size = 0  # a closed index is sorted, so any record's line may be among the lost
        in_data = whole = FileEnd(job=end.job, folder=end.folder, length=0)
        entries = (entry for _, entry in self._entries.scan(keys.prefix(stem)))
        for in_data in takewhile(lambda entry: entry.length <= size, entries):
            whole = in_data if in_data.index_length <= index_size else whole
        if data and size < end.length:
            _truncate(data, in_data.length, is_warc=end.folder == "warc")
        if index:
            _drop_index_lines(index, whole.length)
        self._files.put(stem, FileEnd(job=end.job, folder=end.folder, length=whole.length, index_length=_size(index)))
        self._lost_after.put(stem, whole.length)
        self._any_lost = True
        return whole.length

    def take_lost(self) -> list[Lost]:
        """Some of what `repair` found to be lost. It is forgotten with the next commit."""
        for stem, whole in self._lost_after.scan() if self._any_lost else ():
            later = self._entries.scan(keys.prefix(stem), FilePartKey.of(stem, whole + 1))
            if entries := list(islice(later, _ENTRIES_AT_ONCE)):
                for key, _ in entries:
                    self._entries.delete(key)
                return [Lost(each.job, each.urls or [], each.folder == "documents") for _, each in entries]
            self._lost_after.delete(stem)
        self._any_lost = False
        return []


def _size(path: Path | None) -> int:
    return path.stat().st_size if path and path.exists() else 0


def _truncate(path: Path, length: int, *, is_warc: bool) -> None:
    """A file in which no record starts there was rewritten by someone, and is left as it is."""
    with path.open("r+b") as file:
        file.seek(length if is_warc else max(length - 1, 0))
        at_a_record = _GZIP_START.startswith(file.read(2)) if is_warc else not length or file.read(1) == b"\n"
        if at_a_record:
            file.truncate(length)
            sync_file(file.fileno())
    if at_a_record and not length:
        path.unlink()


def _drop_index_lines(path: Path, from_offset: int) -> None:
    kept = Appender(path.with_name(f"{path.name}.kept{names.OPEN}"))
    with path.open("rb") as lines:
        kept.stream(line for line in lines if line.endswith(b"}\n") and _offset(line) < from_offset)
    kept.sync()
    kept.path.replace(path)
    if not kept.length:
        path.unlink()


def _offset(index_line: bytes) -> int:
    return int(json.loads(index_line.split(b" ", 2)[2])["offset"])
