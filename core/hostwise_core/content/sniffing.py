"""A reply's media type, by the WHATWG Fetch and MIME Sniffing standards."""

import re
from typing import NamedTuple

from hostwise_core.caches import memoize

_HEAD = 1445
_UNKNOWN = frozenset({"", "unknown/unknown", "application/unknown"})
# Old Apache versions gave these to every file that they did not know.
_DEFAULT_TEXT = frozenset(
    {"text/plain", "text/plain; charset=ISO-8859-1", "text/plain; charset=iso-8859-1", "text/plain; charset=UTF-8"}
)
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
UNMARKED_UTF16 = {b"<\0?\0": "utf-16le", b"\0<\0?": "utf-16be"}
"""UTF-16 without a byte order mark, known by the first bytes of its XML declaration."""

_VALUE = re.compile(r'(?:[^,\n"]+|"[^"\n]*"?)+')
_ESSENCE = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+/[\w!#$%&'*+.^`|~-]+)(?:[\s;(]|$)", re.ASCII)  # as browsers end it
_PARAMETER = re.compile(r';\s*([^;=]*)(?:=(?:"([^"]*)"?|([^;]*)))?')
_STRAY_CHARSET = re.compile(r"""charset\s*+[=:]\s*+["']?([\w.:-]++)""", re.I | re.ASCII)
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_HTML = re.compile(
    rb"\s*<(?:(?:!doctype\s+html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>]|!--)", re.I
)
_SIGNATURES = (
    (rb"\s*<\?xml", "text/xml"),
    (rb"%PDF-", "application/pdf"),
    (rb"%!PS-Adobe-", "application/postscript"),
    (rb"\0\0[\x01\x02]\0", "image/x-icon"),
    (rb"BM", "image/bmp"),
    (rb"GIF8[79]a", "image/gif"),
    (rb"RIFF....WEBPVP", "image/webp"),
    (rb"\x89PNG\r\n\x1a\n", "image/png"),
    (rb"\xff\xd8\xff", "image/jpeg"),
    (rb"FORM....AIFF", "audio/aiff"),
    (rb"ID3|\xff[\xfb\xf3\xf2]", "audio/mpeg"),
    (rb"OggS\0", "application/ogg"),
    (rb"MThd\0\0\0\x06", "audio/midi"),
    (rb"RIFF....AVI ", "video/avi"),
    (rb"RIFF....WAVE", "audio/wave"),
    (rb"....ftyp(?:....){0,16}mp4", "video/mp4"),
    (rb"\x1a\x45\xdf\xa3.{0,38}webm", "video/webm"),
    (rb"\x1f\x8b\x08", "application/x-gzip"),
    (rb"PK\x03\x04", "application/zip"),
    (rb"Rar!\x1a\x07\0", "application/x-rar-compressed"),
)


class ContentType(NamedTuple):
    media_type: str
    """In lower case. Empty if none is valid."""
    charset: str | None
    stray_charset: str | None
    """A charset that the header names outside a parameter. Browsers ignore it, so it is used only before guessing."""


@memoize(200_000)
def parse_content_type(header: str | None) -> ContentType:
    """Of several values the last valid one counts, and keeps the charset of an earlier one of the same type."""
    media_type, charset = "", None
    for value in _VALUE.findall(header or ""):
        essence = _ESSENCE.match(value)
        if not essence or essence[1] == "*/*":
            continue
        if essence[1].lower() != media_type:
            media_type, charset = essence[1].lower(), None
        labels = (quoted or bare for name, quoted, bare in _PARAMETER.findall(value) if name.lower() == "charset")
        charset = next(filter(None, labels), charset)
    stray = None if charset else _STRAY_CHARSET.search(header or "")
    return ContentType(media_type, charset, stray[1] if stray else None)


def sniff(content_type: str | None, data: bytes) -> str:
    """The declared type, unless it is missing or is a server's default for text on bytes that are not text."""
    declared = parse_content_type(content_type).media_type
    if declared in _UNKNOWN:
        head = ascii_head(data, _HEAD)
        return "text/html" if _HTML.match(head) else _by_signature(head)
    if content_type in _DEFAULT_TEXT and is_binary(data):
        found = _by_signature(data[:_HEAD])
        return "application/octet-stream" if found == "text/xml" else found
    return declared


def is_binary(data: bytes) -> bool:
    return not data.startswith(_UTF16_MARKS) and _BINARY.search(data, 0, _HEAD) is not None


def ascii_head(data: bytes, size: int) -> bytes:
    """The start of the data without its byte order mark, converted so that ASCII patterns match it."""
    if data.startswith(_UTF16_MARKS):
        return data[:size].decode("utf-16", "replace").encode()
    if encoding := UNMARKED_UTF16.get(data[:4]):
        return data[:size].decode(encoding, "replace").encode()
    return data[:size].removeprefix(b"\xef\xbb\xbf")


def _by_signature(head: bytes) -> str:
    for signature, media_type in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return media_type
    return "application/octet-stream" if is_binary(head) else "text/plain"
