"""Turns a job's WARC records back into fetch results, for `hostwise reread`."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import ValidationError

from hostwise_archiver.pages import index_entries
from hostwise_archiver.replay import read_record
from hostwise_archiver.sinks import names, warc
from hostwise_archiver.sinks.cdxj import PAGE, REFERS_TO, RENDERING, Entry, entries_in
from hostwise_archiver.sinks.renderings import Rendering
from hostwise_core.files import FileStore
from hostwise_core.hash_routes import without_route
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.fetching import Capture, Fetched, FetchRequest

_MAX_RENDERING = 200_000_000
_NEVER_READ = ("audio/", "video/", "font/", "image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")


@dataclass
class RereadCounts:
    read: int = 0
    missing: int = 0
    """Documents whose reply is in no closed WARC file."""
    unarchived: int = 0
    """Documents made of a reply that was not archived."""


def stored_replies(
    stores: Sequence[FileStore], job: str, records: Iterable[UrlRecord], limit: int, counts: RereadCounts
) -> Iterator[Fetched]:
    """For each URL, the reply that was last read, with up to `limit` bytes of its body. The job's store comes first."""
    with closing(_Captures(stores, job, limit)) as captures:
        for record in filter(_was_read, records):
            if record.read_from == "":
                counts.unarchived += bool(record.has_document)
            elif fetched := captures.find(record):
                counts.read += 1
                yield fetched
            else:
                counts.missing += bool(record.has_document)


def _was_read(record: UrlRecord) -> bool:
    """A page that fails for now keeps its document. One that seems gone must not get it back."""
    status = record.http_status or 0
    answers = (200 <= status < 300 or status == 304) and record.status != "REDIRECTION"
    return not record.gone if record.has_document else answers


def _request_for(record: UrlRecord) -> FetchRequest:
    return FetchRequest(
        job=record.job,
        profile=record.profile,
        url=record.url,
        turn=record.turn,
        revision=record.revision,
        routes=record.routes,
        counted=True,
        fingerprint=record.fingerprint,
        metadata=record.metadata,
    )


class _Captures:
    """The job's 2xx captures, in a temporary database on disk."""

    def __init__(self, stores: Sequence[FileStore], job: str, limit: int) -> None:
        self._stores, self._limit = stores, limit
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.row_factory = sqlite3.Row
        self._database.executescript(
            "CREATE TABLE captures (url, timestamp, digest, filename, offset INTEGER, original, rendering INTEGER);"
            "CREATE INDEX by_url ON captures (url);"
            "CREATE TABLE payloads (filename, digest, offset INTEGER, PRIMARY KEY (filename, digest)) WITHOUT ROWID"
        )
        self._database.executemany(
            "INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?)", _rows(index_entries(stores[0], job))
        )
        self._indexed: set[str] = set()

    def close(self) -> None:
        self._database.close()

    def find(self, record: UrlRecord) -> Fetched | None:
        """The capture that was last read, or the newest if the record does not name one."""
        query = "SELECT * FROM captures WHERE url = ? ORDER BY timestamp DESC, filename DESC, offset DESC"
        for row in self._database.execute(query, (warc.target_of(record.url),)).fetchall():
            capture = read_record(self._stores, row["filename"], row["offset"], self._limit)
            if capture and record.read_from in (None, capture.record_id):
                payload = self._payload(row["original"], row["digest"]) if row["original"] else capture
                if payload is None:
                    return None
                capture.url, capture.body, capture.size = without_route(record.url), payload.body, payload.size
                capture.started_at = datetime.strptime(row["timestamp"], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
                fetched = Fetched(request=_request_for(record), capture=capture, reread=True)
                if row["rendering"] is None:
                    return fetched
                return self._rendered(fetched, row["filename"], row["rendering"])
        return None

    def _rendered(self, fetched: Fetched, filename: str, offset: int) -> Fetched | None:
        """None if the record is damaged. The page as it was sent must not replace its document."""
        stored = read_record(self._stores, filename, offset, _MAX_RENDERING)
        try:
            Rendering.model_validate_json(stored.body if stored else b"").restore(fetched)
        except ValidationError:
            return None
        return fetched

    def _payload(self, filename: str, digest: str) -> Capture | None:
        """What a revisit refers to, which may be in another job's file."""
        if filename not in self._indexed:
            self._indexed.add(filename)
            self._database.executemany("INSERT OR IGNORE INTO payloads VALUES (?, ?, ?)", self._payloads_in(filename))
        query = "SELECT offset FROM payloads WHERE filename = ? AND digest = ?"
        row = self._database.execute(query, (filename, digest)).fetchone()
        return read_record(self._stores, filename, row["offset"], self._limit) if row else None

    def _payloads_in(self, filename: str) -> Iterator[tuple[str, str, str]]:
        for files in self._stores:
            try:
                for entry in entries_in(files, names.index_name(filename.removesuffix(".warc.gz"))):
                    if REFERS_TO not in entry.fields:
                        yield filename, entry.fields["digest"], entry.fields["offset"]
            except FileNotFoundError:
                continue


def _rows(entries: Iterable[Entry]) -> Iterator[tuple[object, ...]]:
    for entry in entries:
        fields = entry.fields
        if fields["status"].startswith("2") and not fields["mime"].startswith(_NEVER_READ):
            place = fields["filename"], fields["offset"], fields.get(REFERS_TO), fields.get(RENDERING)
            yield fields["url"] + fields.get(PAGE, ""), entry.timestamp, fields["digest"], *place
