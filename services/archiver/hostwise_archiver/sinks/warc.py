"""WARC 1.1 records, each its own gzip member."""

import json
import re
import time
import zlib
from base64 import b32encode
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha1
from http.client import responses
from typing import Any, NamedTuple
from urllib.parse import quote
from uuid import NAMESPACE_URL, uuid4, uuid5

from isal import isal_zlib

from hostwise_core.version import __version__
from hostwise_schemas.base import Metadata
from hostwise_schemas.fetching import Capture

RESPONSE_TYPE = "application/http; msgtype=response"
_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"
_END = b"\r\n\r\n"
_GZIP = 31
_NOT_PRINTABLE = re.compile(r"[^!-~]")
_TRANSFER_ENCODING = re.compile(r"(?<=\n)(?=transfer-encoding[ \t]*:)", re.IGNORECASE)


class Digests(NamedTuple):
    block: str
    payload: str
    size: int
    """Of the payload."""


def digests(head: bytes, body: Iterable[bytes]) -> Digests:
    block, payload, size = sha1(head), sha1(), 0
    for chunk in body:
        block.update(chunk)
        payload.update(chunk)
        size += len(chunk)
    return Digests(_labelled(block.digest()), _labelled(payload.digest()), size)


def _labelled(digest: bytes) -> str:
    return f"sha1:{b32encode(digest).decode()}"


def date_of(moment: float) -> str:
    second, micros = divmod(round(moment * 1e6), 1_000_000)
    return f"{_second(second)}.{micros:06}Z"


@lru_cache(maxsize=64)
def _second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def target_of(url: str) -> str:
    """The URL, escaped so that nothing in it can end a header line or split an index line."""
    return _NOT_PRINTABLE.sub(lambda match: quote(match[0], errors="replace"), url)


def http_head(capture: Capture) -> bytes:
    """The body is stored without chunking, so the header that announces chunks is renamed."""
    head = capture.head
    if not head:  # from a protocol plug-in that has no wire form
        lines = (f"{name}: {value}\r\n" for name, values in capture.headers.items() for value in values.split("\n"))
        head = f"HTTP/1.1 {capture.status} {responses.get(capture.status, '')}\r\n{''.join(lines)}\r\n"
    if "transfer-encoding" in capture.headers:
        head = _TRANSFER_ENCODING.sub("X-Crawler-", head)
    return head.encode("latin-1", "replace")


def resource_type(capture: Capture) -> str:
    declared = capture.headers.get("content-type", "").rpartition("\n")[2]
    return declared if declared and declared.isprintable() else "application/octet-stream"


def capture_fields(capture: Capture, url: str, date: str) -> str:
    """What a capture's records share."""
    address = f"WARC-IP-Address: {capture.address}\r\n" if capture.address else ""
    protocol = f"WARC-Protocol: {capture.protocol}\r\n" if capture.protocol else ""
    return f"WARC-Date: {date}\r\nWARC-Target-URI: {url}\r\n{address}{protocol}"


def revisit_fields(profile: str, record_id: str, url: str, date: str) -> str:
    refers_to = f"WARC-Refers-To: {record_id}\r\n" if record_id else ""
    return (
        f"WARC-Profile: {_PROFILES}{profile}\r\n{refers_to}"
        f"WARC-Refers-To-Target-URI: {url}\r\nWARC-Refers-To-Date: {date}\r\n"
    )


def header(kind: str, record_id: str, fields: str, content_type: str, block_digest: str, length: int) -> bytes:
    return (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {record_id}\r\n{fields}"
        f"WARC-Block-Digest: {block_digest}\r\nContent-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


def small_record(kind: str, record_id: str, fields: str, content_type: str, block: bytes) -> bytes:
    """A record with a short block. It is compressed at level 1, since a higher level would gain nothing."""
    front = header(kind, record_id, fields, content_type, _labelled(sha1(block).digest()), len(block))
    return member(front, block, 1)


def request_record(capture: Capture, fields: str) -> bytes:
    """Its id derives from the reply's, so a replayed message gives the same record."""
    record_id = f"<{uuid5(NAMESPACE_URL, capture.record_id).urn}>"
    fields = f"{fields}WARC-Concurrent-To: {capture.record_id}\r\n"
    block = capture.request.encode("latin-1", "replace")
    return small_record("request", record_id, fields, "application/http; msgtype=request", block)


def warcinfo_record(filename: str, job: str, metadata: Metadata, now: float) -> bytes:
    facts = {
        "software": f"hostwise/{__version__}",
        "format": "WARC File Format 1.1",
        "isPartOf": job if job.isprintable() else json.dumps(job),
    } | ({"metadata": json.dumps(metadata, default=str)} if metadata else {})
    block = "".join(f"{name}: {value}\r\n" for name, value in facts.items()).encode()
    fields = f"WARC-Date: {date_of(now)}\r\nWARC-Filename: {filename}\r\n"
    return small_record("warcinfo", f"<{uuid4().urn}>", fields, "application/warc-fields", block)


def member(front: bytes, body: bytes, level: int) -> bytes:
    return _deflater(level).compress(b"".join((front, body, _END)), level, _GZIP)  # type: ignore[no-any-return]


def streamed_member(front: bytes, body: Iterable[bytes], level: int) -> Iterator[bytes]:
    compressor = _deflater(level).compressobj(level, wbits=_GZIP)
    yield compressor.compress(front)
    yield from map(compressor.compress, body)
    yield compressor.compress(_END) + compressor.flush()


def _deflater(level: int) -> Any:
    return isal_zlib if level <= isal_zlib.ISAL_BEST_COMPRESSION else zlib
