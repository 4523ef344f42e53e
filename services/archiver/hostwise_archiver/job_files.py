"""Reads a job's output back, while it is written or after."""

import json
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from hostwise_archiver.sinks import names
from hostwise_core.files import FileStore
from hostwise_core.files.base import local_chunks

_MAX_SCREENSHOT = 64 << 20


class _Since(FileStore):
    """Finds only the files that were written from some time on."""

    def __init__(self, files: FileStore, moment: float) -> None:
        self._files, self._moment, self.location = files, moment, files.location

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        return (entry for entry in self._files.list(prefix) if self._is_recent(*entry))

    def written_at(self, name: str) -> float | None:
        at = self._files.written_at(name)
        return at if at is not None and self._is_recent(name, at) else None

    def _is_recent(self, name: str, written_at: float) -> bool:
        """The archiver's clock or the store's will do, so one that is behind hides nothing."""
        if written_at >= self._moment:
            return True
        parsed = names.parse_name(name)
        return parsed is not None and parsed.stamp >= names.stamp_of(self._moment)

    def read(self, name: str, start: int = 0) -> Iterator[bytes]:
        return self._files.read(name, start)

    def put_file(self, local: Path, name: str) -> None:
        self._files.put_file(local, name)

    def put_bytes(self, name: str, data: bytes) -> None:
        self._files.put_bytes(name, data)

    def delete(self, name: str) -> None:
        self._files.delete(name)


class JobFiles:
    """A job of None means all jobs."""

    def __init__(
        self,
        files: FileStore,
        scratch: Path | None = None,
        export: Callable[[FileStore, str, Path], None] | None = None,
    ) -> None:
        """`export` writes a job's WACZ."""
        self._files, self._scratch, self._export = files, scratch, export

    def since(self, moment: float) -> "JobFiles":
        """Without the files of a deleted job that had the same id, and perhaps another owner."""
        return JobFiles(_Since(self._files, moment), self._scratch, self._export)

    def closed(self, job: str) -> list[tuple[str, float]]:
        """Each name with its time of writing."""
        found = (entry for folder in names.FOLDERS for entry in self._files.list(f"{folder}/"))
        return sorted(entry for entry in found if _is_of(job, entry[0]) and not entry[0].endswith(names.OPEN))

    def read(self, job: str, name: str) -> Iterator[bytes]:
        """Raises FileNotFoundError unless it is one of `closed`."""
        if name.rpartition("/")[0] not in names.FOLDERS or not _is_of(job, name) or name.endswith(names.OPEN):
            raise FileNotFoundError(name)
        if self._files.written_at(name) is None:  # it may be an earlier job's
            raise FileNotFoundError(name)
        yield from self._files.read(name)

    def lines(self, job: str | None, folder: str) -> Iterator[bytes]:
        """Whole lines, many at a time, from the oldest file on. Open files are read as far as they go."""
        for name in self._names(job, folder):
            yield from self._whole_lines(name)

    def replay_checks(self, job: str) -> Iterator[bytes]:
        """The lines that `hostwise qa` wrote, many at a time."""
        if self._files.written_at(name := f"qa/{names.job_tag(job)}.jsonl") is not None:
            yield from self._whole_lines(name)

    def latest(self, job: str | None, folder: str, url: str) -> bytes | None:
        """The last line about a URL."""
        wanted = json.dumps(url, ensure_ascii=folder == "index").encode()
        for name in reversed(self._names(job, folder)):
            lines = (line for block in self._whole_lines(name) if wanted in block for line in block.splitlines())
            if found := [line for line in lines if wanted in line and _fields(line)["url"] == url]:
                return found[-1]
        return None

    def screenshot(self, job: str, url: str) -> bytes | None:
        if (line := self.latest(job, "index", f"screenshot:{url}")) is None:
            return None
        place, record, member = _fields(line), b"", zlib.decompressobj(wbits=31)
        for chunk in self._chunks(f"warc/{place['filename']}", int(place["offset"])):
            record += member.decompress(chunk, _MAX_SCREENSHOT)
            if member.eof or len(record) >= _MAX_SCREENSHOT:
                break
        return record.partition(b"\r\n\r\n")[2].removesuffix(b"\r\n\r\n") if member.eof else None

    def wacz(self, job: str) -> Iterator[bytes]:
        assert self._export, "these files were opened only to be read"
        with tempfile.TemporaryDirectory(prefix="wacz-", dir=self._scratch) as folder:
            self._export(self._files, job, package := Path(folder, "crawl.wacz"))
            yield from local_chunks(package)

    def _names(self, job: str | None, folder: str) -> list[str]:
        """Final names. It lists twice, since a file that is renamed during a listing may not show in it."""
        listed = {name.removesuffix(names.OPEN) for _ in range(2) for name, _ in self._files.list(f"{folder}/")}
        wanted = (name for name in listed if name.endswith((".jsonl", ".cdxj")) and _is_of(job, name))
        return sorted(wanted, key=lambda name: name.rsplit("-", 4)[1:])

    def _chunks(self, name: str, start: int = 0) -> Iterator[bytes]:
        for each in (name, name + names.OPEN, name):  # it may be closed between two tries
            with suppress(FileNotFoundError):
                yield from self._files.read(each, start)
                return

    def _whole_lines(self, name: str) -> Iterator[bytes]:
        rest = b""
        for chunk in self._chunks(name):
            lines, newline, rest = (rest + chunk).rpartition(b"\n")
            if newline:
                yield lines + newline


def _is_of(job: str | None, name: str) -> bool:
    parsed = names.parse_name(name)
    return parsed is not None and (job is None or parsed.job_tag == names.job_tag(job))


def _fields(line: bytes) -> dict[str, str]:
    """Of a JSON line, or of an index line, whose JSON follows a key and a time."""
    fields: dict[str, str] = json.loads(line if line.startswith(b"{") else line.split(b" ", 2)[2])
    return fields
