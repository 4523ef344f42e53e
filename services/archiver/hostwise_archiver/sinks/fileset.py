"""The life of an output file: open, sealed, published."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from prometheus_client import Counter

from hostwise_archiver.sinks import names
from hostwise_archiver.sinks.appender import Appender
from hostwise_archiver.sinks.contents import Contents, FileEnd
from hostwise_archiver.sorting import sorted_lines
from hostwise_config.settings.output import Output
from hostwise_core.durability import sync_file, sync_folder
from hostwise_core.errors import FileLostError
from hostwise_core.files import FileStore, Folder, failure
from hostwise_core.store import NUMBER, Store
from hostwise_core.topics import Clock

log = logging.getLogger(__name__)

_CLOSED = Counter("hostwise_archiver_files_closed", "Files given their final names.", ["kind"])
_CLOSED_IN = {folder: _CLOSED.labels(folder) for folder in ("warc", *names.LINE_FOLDERS)}


class Key(NamedTuple):
    job: str
    folder: str
    """`warc`, or one of `names.LINE_FOLDERS`."""
    prefix: str = ""


@dataclass(slots=True)
class OutputFile:
    key: Key
    stem: str
    opened_at: float
    data: Appender
    index: Appender | None
    """A WARC's CDXJ lines, in the order of writing."""
    delivered: bool = False
    """Whether `data` has its final name."""
    new_urls: list[str] = field(default_factory=list)
    """What it has gained since the last commit."""

    @property
    def parts(self) -> tuple[Appender, ...]:
        return (self.data, self.index) if self.index else (self.data,)


class FileSet:
    """One owner's unpublished files."""

    def __init__(
        self,
        settings: Output,
        files: FileStore,
        store: Store,
        owner: str,
        work_dir: Path,
        clock: Clock,
        resumable: bool,
    ) -> None:
        self._settings, self._files, self._owner = settings, files, owner
        self._clock, self._resumable = clock, resumable
        self._root = files.root if isinstance(files, Folder) else work_dir
        self._synced_lengths = store.table("archive_open", NUMBER)
        self._published_lengths = store.table("archive_closed", NUMBER, cached=256)
        self.contents = Contents(store, self._root)
        self.open: dict[Key, OutputFile] = {}
        """Oldest first."""
        self._unpublished: dict[str, OutputFile] = {}
        self._on_disk: set[str] = set()
        """The stems of the files whose folder has been synced since they were made."""

    def new(self, key: Key) -> OutputFile:
        """It joins the set with its first `note_addition`."""
        return self._file(key, names.new_stem(key.prefix or key.job, key.job, self._owner, self._clock()))

    def add_line(self, key: Key, line: bytes, url: str | None = None) -> None:
        file = self.open.get(key) or self.new(key)
        file.data.append(line)
        self.note_addition(file, url)

    def note_addition(self, file: OutputFile, url: str | None = None) -> None:
        """`url` is what has to be fetched again if the addition is lost."""
        if url and self._resumable:
            file.new_urls.append(url)
        if file.stem not in self._unpublished:
            self.open[file.key] = self._unpublished[file.stem] = file
        if file.data.length >= self._settings.max_file_size:
            del self.open[file.key]
        elif len(self.open) > self._settings.max_open_files:
            del self.open[next(iter(self.open))]

    def holds(self, stem: str, offset: int) -> bool:
        """Whether a record that was written there has been neither cut off nor abandoned."""
        file = self._unpublished.get(stem)
        return offset < (file.data.length if file else self._published_lengths.get(stem) or 0)

    def has_files(self) -> bool:
        return bool(self._unpublished)

    def seal(self, job: str | None) -> None:
        self.open = {key: file for key, file in self.open.items() if job not in (None, key.job)}

    def due(self) -> bool:
        oldest = next(iter(self.open.values()), None)
        return len(self._unpublished) > len(self.open) or (oldest is not None and self._is_past_max_age(oldest))

    def flush(self) -> None:
        self._close_damaged()
        for part in self._parts():
            part.flush()

    def sync(self) -> None:
        self._close_damaged()
        for part in self._parts():
            part.sync()
        fresh = (self._unpublished[stem] for stem in self._unpublished.keys() - self._on_disk)
        self._sync_folders({part.path.parent for file in fresh for part in file.parts})
        self._on_disk = set(self._unpublished)
        self.open = {key: file for key, file in self.open.items() if not self._is_past_max_age(file)}
        for file in self._unpublished.values() if self._resumable else ():
            self._record(file)

    def publish(self) -> None:
        """In the order of opening, so that a revisit's original tends to appear first."""
        for file in list(self._unpublished.values()):
            if self.open.get(file.key) is not file and all(part.synced for part in file.parts):
                self._publish(file)

    def _record(self, file: OutputFile) -> None:
        """Notes the synced file's length and contents, for the next commit."""
        if self._synced_lengths.get(file.data.path.name) == file.data.length:
            return
        for part in file.parts:
            self._synced_lengths.put(part.path.name, part.length)
        end = FileEnd(job=file.key.job, folder=file.key.folder, length=file.data.length)
        end.index_length = file.index.length if file.index else 0
        self.contents.add(file.stem, end, file.new_urls)
        file.new_urls = []

    def _close_damaged(self) -> None:
        """Finds the files that someone has deleted or cut since they were last written."""
        for file in list(self._unpublished.values()):
            if file.delivered or len(intact := [part for part in file.parts if part.intact]) == len(file.parts):
                continue
            if not self._resumable:
                raise FileLostError(f"{file.data.path}, or its index, was deleted or cut short")
            for part in intact:
                part.sync()
            self._record(file)
            del self._unpublished[file.stem]
            self.open = {key: each for key, each in self.open.items() if each is not file}
            self._repair([file.stem])

    def abandon(self) -> None:
        """Where `recover` is going to resume the files, they stay on disk."""
        for part in () if self._resumable else self._parts():
            part.discard()
        self.open, self._unpublished, self._on_disk = {}, {}, set()

    def _repair(self, stems: list[str]) -> None:
        """Cuts these files back to what is whole, and closes those that no one is writing."""
        try:
            left_open = self._left_open()
            was_open, moved = {file.stem for file in left_open}, self._settings.closed_files_move
            whole = {stem: self.contents.repair(stem, may_have_moved=moved and stem not in was_open) for stem in stems}
            for file in left_open:
                data = file.data.path
                if file.stem not in whole and not (data.exists() or data.with_suffix("").exists()):
                    log.error("%s is gone, and the version that wrote it kept no list of what it held", data.name)
                self._resume(file)
        except OSError as error:
            raise failure("recover", error.filename or self._root, error) from error
        for stem, length in whole.items():
            if length is not None:
                self._published_lengths.put(stem, length)  # so that no revisit refers to a lost record

    def _left_open(self) -> list[OutputFile]:
        """Those that were open at a commit, and that no one is writing now."""
        files = []
        for name, _ in self._synced_lengths.scan():
            if name.endswith(ending := f".warc.gz{names.OPEN}"):
                files.append(self._file(Key("", "warc"), name.removesuffix(ending)))
            elif name.endswith(ending := f".jsonl{names.OPEN}"):
                folders = (each for each in names.LINE_FOLDERS if (self._root / each / name).exists())
                files.append(self._file(Key("", next(folders, "documents")), name.removesuffix(ending)))
        return [file for file in files if file.stem not in self._unpublished]

    def recover(self) -> None:
        self._repair(self.contents.stems())
        try:
            for folder in names.FOLDERS:
                for path in (self._root / folder).glob(f"*{names.OPEN}"):
                    if (parsed := names.parse_name(path.name)) and parsed.owner == self._owner:
                        path.unlink(missing_ok=True)
        except OSError as error:
            raise failure("recover", error.filename or self._root, error) from error

    def _file(self, key: Key, stem: str) -> OutputFile:
        def part(name: str) -> Appender:
            return Appender(self._root / f"{name}{names.OPEN}")

        if key.folder != "warc":
            return OutputFile(key, stem, self._clock(), part(names.lines_name(key.folder, stem)), None)
        return OutputFile(key, stem, self._clock(), part(names.warc_name(stem)), part(names.index_name(stem)))

    def _parts(self) -> Iterator[Appender]:
        return (part for file in self._unpublished.values() for part in file.parts)

    def _is_past_max_age(self, file: OutputFile) -> bool:
        return self._clock() - file.opened_at >= self._settings.max_file_age

    def _resume(self, file: OutputFile) -> None:
        """Cuts the file back to the last commit. A part that is gone was lost, or published before the crash."""
        for part in file.parts:
            part.length = self._synced_lengths.get(part.path.name) or 0
            if part.path.exists():
                with part.path.open("r+b") as stream:
                    part.length = stream.truncate(min(stream.seek(0, os.SEEK_END), part.length))
                    sync_file(stream.fileno())
        if file.data.path.exists():
            self._publish(file)
        else:
            self._finish(file)

    def _publish(self, file: OutputFile) -> None:
        """Can be repeated after a failure at any step."""
        if not file.delivered:
            self._deliver(file.data.path, file.data.path)
            file.delivered = True
        self._finish(file)

    def _finish(self, file: OutputFile) -> None:
        """The index follows its WARC, so that it never points at a file that is not there."""
        if file.index:
            if file.index.path.exists():
                self._deliver_sorted(file.index.path)
            self._published_lengths.put(file.stem, file.data.length)
        if isinstance(self._files, Folder):
            self._sync_folders({part.path.parent for part in file.parts})
        for part in file.parts:
            part.discard()
            self._synced_lengths.delete(part.path.name)
        self._unpublished.pop(file.stem, None)
        _CLOSED_IN[file.key.folder].inc()

    def _deliver_sorted(self, unsorted: Path) -> None:
        index = Appender(unsorted.with_suffix(f".sorted{names.OPEN}"))
        try:
            with unsorted.open("rb") as lines:
                index.stream(sorted_lines(lines, unsorted.parent))
            index.sync()
            self._deliver(index.path, unsorted)
        except OSError as error:
            raise failure("sort", unsorted, error) from error
        finally:
            index.discard()

    def _deliver(self, source: Path, open_path: Path) -> None:
        final = open_path.with_suffix("")
        try:
            if isinstance(self._files, Folder):
                source.replace(final)
            else:
                self._files.put_file(source, final.relative_to(self._root).as_posix())
        except OSError as error:
            raise failure("publish", source, error) from error

    @staticmethod
    def _sync_folders(folders: set[Path]) -> None:
        for folder in folders:
            try:
                sync_folder(folder)
            except FileNotFoundError:
                continue  # its files have been moved away
            except OSError as error:
                raise failure("sync", folder, error) from error
