"""A reply's real media type, where the server's label is wrong or says nothing."""

import re
from collections.abc import Mapping

from hostwise_core.content.sniffing import UNMARKED_UTF16, is_binary, parse_content_type, sniff

PDF = "application/pdf"
MARKDOWN = "text/markdown"
CSV = "text/csv"
BINARY = "application/octet-stream"

_OFFICE_XML = "application/vnd.openxmlformats-officedocument."
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument."
_BY_EXTENSION = {
    "doc": "application/msword",
    "docx": f"{_OFFICE_XML}wordprocessingml.document",
    "docm": "application/vnd.ms-word.document.macroenabled.12",
    "ppt": "application/vnd.ms-powerpoint",
    "pptx": f"{_OFFICE_XML}presentationml.presentation",
    "ppsx": f"{_OFFICE_XML}presentationml.slideshow",
    "pptm": "application/vnd.ms-powerpoint.presentation.macroenabled.12",
    "xls": "application/vnd.ms-excel",
    "xlsx": f"{_OFFICE_XML}spreadsheetml.sheet",
    "xlsm": "application/vnd.ms-excel.sheet.macroenabled.12",
    "odt": f"{_OPEN_DOCUMENT}text",
    "odp": f"{_OPEN_DOCUMENT}presentation",
    "ods": f"{_OPEN_DOCUMENT}spreadsheet",
    "epub": "application/epub+zip",
    "rtf": "application/rtf",
}
OFFICE = frozenset(_BY_EXTENSION.values())
FILES = OFFICE | {PDF, MARKDOWN, CSV}
"""The media types that have a built-in file reader."""

_TEXT_BY_EXTENSION = {"md": MARKDOWN, "markdown": MARKDOWN, "csv": CSV, "tsv": CSV}
_ALIASES = {
    "application/x-pdf": PDF,
    "text/x-markdown": MARKDOWN,
    "application/csv": CSV,
    "text/x-csv": CSV,
    "text/comma-separated-values": CSV,
    "text/tab-separated-values": CSV,
    "text/rtf": "application/rtf",
}
_VAGUE = re.compile(r"text/plain|.*(?:octet-stream|download|/binary|/unknown|/zip|/x-zip-compressed)")
_ZIP, _OLE = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_STATED_IN_ZIP = re.compile(rb"mimetype(application/(?:epub\+zip|vnd\.oasis\.opendocument\.[a-z]++))")
_PART_IN_ZIP = re.compile(rb"PK\x03\x04.{26}(word|ppt|xl)/", re.S)
_BY_PART = {b"word": "docx", b"ppt": "pptx", b"xl": "xlsx"}
_FILE_NAME = re.compile(r"""filename\*?\s*=\s*"?([^";\n]*)""", re.I)
_PDF_START = re.compile(rb"%PDF-\d\.\d\s+%[\x80-\xff]")
_JSON_FEED = re.compile(rb'"version"\s*:\s*"https?:[\\/]+jsonfeed\.org')
_HEAD = 1445
_CONTROLS = bytes([*range(9), 11, *range(14, 27), *range(28, 32)])
_HTML_TAG = re.compile(rb"<(?:!doctype|html|head|body|title|meta|script|div|table|a href|p>)", re.I)


def media_type_of(url: str, headers: Mapping[str, str], data: bytes) -> str:
    content_type = headers.get("content-type")
    media_type = sniff(content_type, data)
    media_type = _ALIASES.get(media_type, media_type)
    is_vague = _VAGUE.fullmatch(media_type) is not None
    if not (is_vague or media_type in ("text/html", "application/xhtml+xml") or media_type in FILES):
        return media_type
    if _is_pdf(data):
        return PDF
    if media_type in FILES:  # sites send their error pages under the type of the file that was asked for
        is_page = media_type != MARKDOWN and sniff(None, data) == "text/html"
        return "text/html" if is_page else media_type
    if data.startswith((_ZIP, _OLE, b"{\\rtf")):
        return _office_type(data) or _BY_EXTENSION.get(_extension(url, headers)) or sniff(None, data)
    if is_vague:
        return media_type if is_binary(data) else _TEXT_BY_EXTENSION.get(_extension(url, headers), media_type)
    if _is_mostly_binary(data) and "16" not in (parse_content_type(content_type).charset or ""):
        found = sniff(None, data)
        return BINARY if found.startswith("text/") else found
    return media_type


def is_json_feed(media_type: str, start: bytes) -> bool:
    return media_type.endswith("json") and (
        media_type.endswith("/feed+json") or bool(_JSON_FEED.search(start, 0, _HEAD))
    )


def _is_pdf(data: bytes) -> bool:
    """Viewers accept a kilobyte of other text first, such as a warning from the script that sent it."""
    if (start := data.find(b"%PDF-", 0, 1024)) < 0:
        return False
    before = data[:start].strip(b"\xef\xbb\xbf \t\r\n")
    return not before or (_PDF_START.match(data, start) is not None and not _HTML_TAG.search(before))


def _office_type(data: bytes) -> str | None:
    if stated := _STATED_IN_ZIP.match(data, 30):
        return stated[1].decode()
    if part := _PART_IN_ZIP.search(data, 0, 1 << 16):
        return _BY_EXTENSION[_BY_PART[part[1]]]
    return None


def _extension(url: str, headers: Mapping[str, str]) -> str:
    named = _FILE_NAME.search(headers.get("content-disposition", ""))
    return (named[1] if named else url.partition("?")[0]).rpartition(".")[2].strip().lower()


def _is_mostly_binary(data: bytes) -> bool:
    """A stray control character does not make a page binary. In compressed data one byte in ten is one."""
    head = data[:_HEAD]
    controls, few = len(head) - len(head.translate(None, _CONTROLS)), max(len(head) // 40, 2)
    if not controls or data[:4] in UNMARKED_UTF16 or not is_binary(data):
        return False
    if not sniff(None, data).startswith(("text/", BINARY)):  # a file's signature, whatever text the file holds
        return True
    if controls <= few:
        return False
    if controls - head.count(0) <= few and head.lstrip(b"\0 \r\n\t").startswith(b"<"):  # padded, or UTF-16
        return False
    return not _HTML_TAG.search(data, 0, 4 * _HEAD)
