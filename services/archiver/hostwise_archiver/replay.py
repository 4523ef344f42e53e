"""Answers requests from closed WARC files, by the rules of pywb."""

import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hostwise_archiver.sinks import names
from hostwise_archiver.sinks.cdxj import Entry, url_key
from hostwise_archiver.sinks.request_bodies import lookup_of
from hostwise_core.files import FileStore
from hostwise_core.urls import resolve
from hostwise_schemas.fetching import Capture

_MAX_HEAD = 1 << 20
_MAX_CANDIDATES = 1000
_FILE_NAME = re.compile(r"/[^/?]+\.(?!(?:aspx?|jsp|php|pl|exe|dll)$)[^/?.]+$")
_QUERY_IS_IGNORED = ("application/dash+xml", "application/x-mpegurl", "application/vnd.apple.mpegurl")
_CHANGES_WITH_EACH_LOAD = re.compile(
    r"(?:_|cb|uncache)=\d+|utm_[^=]+=.+|callback=jsonp.+|\w+=jquery\d+_\d+|\w*(?:bust|ts)\w*=1\d{12,15}"
)


class Replay:
    """The index is copied to a temporary database on disk. WARC files are looked for in each of `stores`."""

    def __init__(self, stores: Sequence[FileStore], entries: Iterable[Entry]) -> None:
        self._stores = stores
        self._database = sqlite3.connect("")
        self._database.row_factory = sqlite3.Row
        self._database.execute("CREATE TABLE records (key, timestamp, url, mime, digest, filename, offset)")
        fields = ("url", "mime", "digest", "filename", "offset")
        rows = ((entry.key, entry.timestamp, *(str(entry.fields.get(key)) for key in fields)) for entry in entries)
        self._database.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        self._database.execute("CREATE INDEX by_key ON records (key)")
        self._database.execute("CREATE INDEX by_digest ON records (digest) WHERE mime != 'warc/revisit'")

    def close(self) -> None:
        self._database.close()

    def reply(
        self, url: str, timestamp: str, limit: int, method: str = "GET", content_type: str = "", body: bytes = b""
    ) -> Capture | None:
        """The capture nearest to `timestamp`, with up to `limit` bytes of its body."""
        key = url_key(lookup_of(url, "GET" if method == "HEAD" else method, content_type, body).url)
        rows = self._rows("key = ?", key) or self._similar(key, method)
        for row in sorted(rows, key=lambda row: abs(int(row["timestamp"][:14]) - int(timestamp))):
            capture = self._read(row, limit)
            if capture and not _redirects_to_itself(capture, key):
                return capture
        return None

    def _rows(self, condition: str, *values: str) -> list[sqlite3.Row]:
        query = f"SELECT * FROM records WHERE {condition} ORDER BY rowid DESC LIMIT {_MAX_CANDIDATES}"
        return self._database.execute(query, values).fetchall()

    def _similar(self, key: str, method: str) -> list[sqlite3.Row]:
        """Those whose query differs in a way that replay tools ignore. A POST that sent something else is not one."""
        path = key.partition("?")[0]
        rows = self._rows("key = ? OR (key >= ? AND key < ?)", path, f"{path}?", f"{path}@")
        is_file = method in ("GET", "HEAD") and _FILE_NAME.search(path.partition(")")[2])
        return [
            row
            for row in rows
            if _stable_part(row["key"]) == _stable_part(key)
            or ("__wb_method" not in row["key"] and (is_file or row["mime"] in _QUERY_IS_IGNORED))
        ]

    def _read(self, row: sqlite3.Row, limit: int) -> Capture | None:
        capture = read_record(self._stores, row["filename"], int(row["offset"]), limit)
        if capture is None or row["mime"] != "warc/revisit":
            return capture
        for original in self._rows("digest = ? AND mime != 'warc/revisit'", row["digest"]):
            if payload := read_record(self._stores, original["filename"], int(original["offset"]), limit):
                return capture.model_copy(update={"body": payload.body, "size": payload.size})
        return None


def read_record(stores: Sequence[FileStore], filename: str, offset: int, limit: int) -> Capture | None:
    """None if no store has the file, or the record is damaged."""
    for files in stores:
        try:
            chunks = files.read(names.warc_name(filename.removesuffix(".warc.gz")), offset)
            return _capture_of(_member(chunks, limit + _MAX_HEAD), limit)
        except FileNotFoundError:
            continue
        except (zlib.error, ValueError, KeyError, IndexError):
            return None
    return None


def _member(chunks: Iterator[bytes], limit: int) -> bytes:
    inflater, data = zlib.decompressobj(wbits=31), bytearray()
    for chunk in chunks:
        data += inflater.decompress(chunk, limit - len(data))
        if inflater.eof or len(data) >= limit:
            break
    return bytes(data)


def _capture_of(record: bytes, limit: int) -> Capture:
    front, _, block = record.partition(b"\r\n\r\n")
    warc = _fields(front.decode("latin-1"))
    length = int(warc["content-length"])
    fields: dict[str, Any] = {"kind": "resource", "headers": {"content-type": warc["content-type"]}}
    start = 0
    if warc["warc-type"] not in ("resource", "metadata"):
        start = end.end() if (end := re.search(rb"\r?\n\r?\n", block)) else length
        head = block[:start].decode("latin-1")
        fields = {"status": int(head.split(None, 2)[1]), "head": head, "headers": _fields(head)}
    body = block[start : min(length, start + limit)]
    url, record_id = warc["warc-target-uri"], warc["warc-record-id"]
    return Capture(url=url, record_id=record_id, started_at=0, body=body, size=length - start, **fields)


def _fields(head: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    for line in head.split("\n")[1:]:
        name, colon, value = line.partition(":")
        if colon:
            name = name.strip().lower()
            fields[name] = f"{fields[name]}\n{value.strip()}" if name in fields else value.strip()
    return fields


def _stable_part(key: str) -> tuple[str, list[str]]:
    path, _, query = key.partition("?")
    return path, [pair for pair in query.split("&") if pair and not _CHANGES_WITH_EACH_LOAD.fullmatch(pair)]


def _redirects_to_itself(capture: Capture, key: str) -> bool:
    """As from `/a` to `/a/`, or from http to https, which have one key."""
    target = resolve(capture.url, capture.headers.get("location", "")) if 300 <= capture.status < 400 else None
    return target is not None and url_key(target) == key
