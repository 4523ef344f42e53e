"""Packs closed WARC files, their index and a list of pages into one WACZ file."""

import gzip
import json
import logging
import os
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from hostwise_archiver.sinks import names
from hostwise_archiver.sinks.cdxj import REFERS_TO
from hostwise_archiver.sorting import sorted_lines
from hostwise_core.errors import InputError
from hostwise_core.files import FileStore, failure
from hostwise_core.version import __version__

log = logging.getLogger(__name__)

_LINES_PER_BLOCK = 1024


@dataclass
class WaczSummary:
    warcs: int = 0
    records: int = 0
    """Those in the index: responses, revisits and resources."""
    pages: int = 0


def export_wacz(
    files: FileStore, destination: Path, *, job: str | None = None, title: str | None = None
) -> WaczSummary:
    """Exports one job, with the files that its revisits refer to, or else everything. All of it is streamed."""
    if destination.is_dir():
        raise InputError(f"{destination} is a folder: name the file to write, such as {destination / 'crawl.wacz'}")
    stems = _stems_to_export(files, job)
    summary = WaczSummary(warcs=len(stems))
    partial = destination.with_name(f"{destination.name}.{os.urandom(4).hex()}{names.OPEN}")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(partial, "w") as archive, TemporaryFile(dir=partial.parent) as block_list:
            package = _Package(archive)
            for stem in stems:
                package.add(f"archive/{stem}.warc.gz", files.read(names.warc_name(stem)))
            lines = (line for stem in stems for line in _lines(files, names.index_name(stem)))
            package.add("indexes/index.cdx.gz", _index_blocks(sorted_lines(lines, partial.parent), block_list, summary))
            block_list.seek(0)
            package.add("indexes/index.idx", block_list)
            package.add("pages/pages.jsonl", _pages(files, job, summary))
            package.describe(title or job)
        partial.replace(destination)
    except OSError as error:
        raise failure("export to", destination, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()
    return summary


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._resources: list[dict[str, Any]] = []

    def add(self, path: str, chunks: Iterable[bytes]) -> None:
        # A resource's name is unique and in lower case. Its path need not be.
        name = path.rpartition("/")[2].lower().encode("ascii", "replace").decode().replace("?", "_")
        self._resources.append({"name": name, "path": path} | self._write(path, chunks))

    def describe(self, title: str | None) -> None:
        manifest = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "software": f"hostwise/{__version__}",
            "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "resources": self._resources,
        } | ({"title": title} if title else {})
        written = self._write("datapackage.json", [_json_line(manifest)])
        self._write("datapackage-digest.json", [_json_line({"path": "datapackage.json", "hash": written["hash"]})])

    def _write(self, path: str, chunks: Iterable[bytes]) -> dict[str, Any]:
        """Gzip files are stored as they are, so that a reader can seek in them."""
        entry = zipfile.ZipInfo(path, time.gmtime()[:6])
        entry.compress_type = zipfile.ZIP_STORED if path.endswith(".gz") else zipfile.ZIP_DEFLATED
        entry.external_attr = 0o644 << 16
        digest = sha256()
        with self._archive.open(entry, "w", force_zip64=True) as stream:
            for chunk in chunks:
                stream.write(chunk)
                digest.update(chunk)
        return {"hash": f"sha256:{digest.hexdigest()}", "bytes": entry.file_size}


def _stems_to_export(files: FileStore, job: str | None) -> list[str]:
    warcs = _stems(files, "warc/", ".warc.gz")
    closed = warcs & _stems(files, "index/", ".cdxj")
    for stem in _of_job(warcs - closed, job):
        log.warning("%s has no index and is left out", names.warc_name(stem))
    chosen = _of_job(closed, job)
    if not chosen:
        whose = "" if job is None else f" of the job {job!r}"
        raise InputError(f"{files.location} holds no closed WARC files{whose}, so there is nothing to export")
    seen, marker = set(chosen), f'"{REFERS_TO}"'.encode()
    for stem in chosen:  # grows while it is read
        revisits = (line for line in _lines(files, names.index_name(stem)) if marker in line)
        referred = {json.loads(line.split(b" ", 2)[2]).get(REFERS_TO, stem) for line in revisits}
        for original in {name.removesuffix(".warc.gz") for name in referred} - seen:
            seen.add(original)
            if original in closed:
                chosen.append(original)
            else:
                log.warning("revisits refer to %s, which is missing or still open", names.warc_name(original))
    return sorted(chosen)


def _stems(files: FileStore, folder: str, ending: str) -> set[str]:
    return {name[len(folder) : -len(ending)] for name, _ in files.list(folder) if name.endswith(ending)}


def _of_job(stems: Iterable[str], job: str | None) -> list[str]:
    if job is None:
        return sorted(stems)
    tag = names.job_tag(job)
    return sorted(
        stem for stem in stems if (origin := names.origin_of(names.warc_name(stem))) and origin.job_tag == tag
    )


def _lines(files: FileStore, name: str) -> Iterator[bytes]:
    rest = b""
    for chunk in files.read(name):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line + b"\n" for line in lines)


def _index_blocks(lines: Iterator[bytes], block_list: IO[bytes], summary: WaczSummary) -> Iterator[bytes]:
    """Gzip blocks, with the first key of each in `block_list`, so that a reader loads only what it needs."""
    block_list.write(b"!meta 0 " + _json_line({"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"}))
    offset = 0
    while batch := list(islice(lines, _LINES_PER_BLOCK)):
        block = gzip.compress(b"".join(batch), 6, mtime=0)
        place = {"offset": offset, "length": len(block), "digest": f"sha256:{sha256(block).hexdigest()}"}
        block_list.write(b" ".join((*batch[0].split(b" ", 2)[:2], _json_line(place))))
        offset += len(block)
        summary.records += len(batch)
        yield block


def _pages(files: FileStore, job: str | None, summary: WaczSummary) -> Iterator[bytes]:
    yield _json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})
    for stem in _of_job(_stems(files, "documents/", ".jsonl"), job):
        for document in map(json.loads, _lines(files, names.documents_name(stem))):
            if record_id := document.get("warc_record_id"):
                summary.pages += 1
                page = {"id": record_id.strip("<>").removeprefix("urn:uuid:"), "url": document["url"]}
                yield _json_line(page | {"ts": document["fetched_at"], "title": document["title"] or document["url"]})


def _json_line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"
