"""Packs closed WARC files, their index and a list of pages into one WACZ file."""

import gzip
import json
import logging
import os
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from hostwise_archiver.pages import Page, ReadPage, archived_pages, stems_in
from hostwise_archiver.sinks import names
from hostwise_archiver.sinks.cdxj import REFERS_TO, lines_in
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
    files: FileStore,
    destination: Path,
    *,
    job: str | None = None,
    title: str | None = None,
    earlier: Sequence[FileStore] = (),
    read_page: ReadPage | None = None,
) -> WaczSummary:
    """Exports one job, with the files that its revisits refer to, or else everything. All of it is streamed."""
    if destination.is_dir():
        raise InputError(f"{destination} is a folder: name the file to write, such as {destination / 'crawl.wacz'}")
    stems = _stems_to_export(files, job, earlier)
    summary = WaczSummary(warcs=len(stems))
    partial = destination.with_name(f"{destination.name}.{os.urandom(4).hex()}{names.OPEN}")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(partial, "w") as archive, TemporaryFile(dir=partial.parent) as block_list:
            package = _Package(archive)
            for stem, store in stems.items():
                package.add(f"archive/{stem}.warc.gz", store.read(names.warc_name(stem)))
            lines = (line for stem, store in stems.items() for line in lines_in(store, names.index_name(stem)))
            package.add("indexes/index.cdx.gz", _index_blocks(sorted_lines(lines, partial.parent), block_list, summary))
            block_list.seek(0)
            package.add("indexes/index.idx", block_list)
            package.add("pages/pages.jsonl", _page_lines(archived_pages(files, job), read_page, summary))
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


def _stems_to_export(files: FileStore, job: str | None, earlier: Sequence[FileStore]) -> dict[str, FileStore]:
    """Each with the store that has it."""
    closed = {stem: store for store in (*earlier, files) for stem in _closed_stems(store)}
    own = stems_in(files, "warc/", ".warc.gz", job)
    for stem in own:
        if stem not in closed:
            log.warning("%s has no index and is left out", names.warc_name(stem))
    chosen = [stem for stem in own if stem in closed]
    if not chosen:
        whose = "" if job is None else f" of the job {job!r}"
        raise InputError(f"{files.location} holds no closed WARC files{whose}, so there is nothing to export")
    seen, marker = set(chosen), f'"{REFERS_TO}"'.encode()
    for stem in chosen:  # grows while it is read
        revisits = (line for line in lines_in(closed[stem], names.index_name(stem)) if marker in line)
        referred = {json.loads(line.split(b" ", 2)[2]).get(REFERS_TO, stem) for line in revisits}
        for original in {name.removesuffix(".warc.gz") for name in referred} - seen:
            seen.add(original)
            if original in closed:
                chosen.append(original)
            else:
                log.warning(
                    "revisits refer to %s, which is missing or still open. If it is an earlier crawl's, "
                    "name that crawl in output.dedup_against",
                    names.warc_name(original),
                )
    return {stem: closed[stem] for stem in sorted(chosen)}


def _closed_stems(files: FileStore) -> set[str]:
    return set(stems_in(files, "warc/", ".warc.gz")) & set(stems_in(files, "index/", ".cdxj"))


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


def _page_lines(pages: Iterable[Page], read_page: ReadPage | None, summary: WaczSummary) -> Iterator[bytes]:
    yield _json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages", "hasText": True})
    for page in pages:
        summary.pages += 1
        if page.text is None and read_page:
            page = read_page(page)
        line = {"id": page.id, "url": page.url, "ts": page.captured_at, "title": page.title or page.url}
        yield _json_line(line | {"seed": page.seed, "text": page.text or ""})


def _json_line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"
