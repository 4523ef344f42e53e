"""Finds and applies a document's character encoding, by the WHATWG Encoding, HTML and CSS Syntax standards.

Encodings go by their WHATWG names, in lower case.
"""

import codecs
import re
from functools import cache
from typing import Literal

import webencodings

from hostwise_core.caches import memoize
from hostwise_core.content.multibyte import CODECS, decode_multibyte, encode_euc_jp
from hostwise_core.content.sniffing import UNMARKED_UTF16, ContentType

Syntax = Literal["html", "xml", "css", "text"]

_MARKS = {b"\xef\xbb\xbf": "utf-8", b"\xff\xfe": "utf-16le", b"\xfe\xff": "utf-16be"}
# The web has these letters where Python's codecs have none, or a box-drawing character.
_ADDED_LETTERS = {"koi8-u": {0xAE: "\u045e", 0xBE: "\u040e"}, "windows-1255": {0xCA: "\u05ba"}}
_GUESSES = {
    "cp1251": "windows-1251",
    "koi8_r": "koi8-r",
    "cp1253": "windows-1253",
    "cp1255": "windows-1255",
    "cp1256": "windows-1256",
    "cp932": "shift_jis",
    "euc_jp": "euc-jp",
    "gb18030": "gb18030",
    "big5": "big5",
    "cp949": "euc-kr",
}
# The standard's first look covers 1024 bytes, but a browser starts again when it meets a later declaration.
_DECLARATION_REACH = 1 << 16
_SAMPLE = 1 << 14

_META = re.compile(
    rb"""<(?:!(?=--).*?(?:-->|\Z)|(script|style|title|textarea)[\s>].*?(?:</\1|\Z)"""
    rb"""|(meta[\s/])?(?(2)|[a-z])((?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+))""",
    re.I | re.S,
)
_ATTRIBUTE = re.compile(rb"""([^\s/=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_CHARSET_IN_CONTENT = re.compile(rb"""charset\s*=\s*["']?([^\s;"']+)""")
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]{0,200}?encoding\s*=\s*["']([^"'>]{1,40})""")
_CSS_DECLARATION = re.compile(rb'@charset "([^"]{1,40})";')
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
_PAIR_IN_A_WORD = re.compile(rb"(?<=[A-Za-z][a-z])[\xc0-\xff]{2}(?=[a-z])")  # as in Größe and atenção


def find_encoding(data: bytes, header: ContentType, syntax: Syntax) -> str:
    """By the byte order mark, else the header's charset, else the document's own declaration, else a guess."""
    return (
        _MARKS.get(data[:3])
        or _MARKS.get(data[:2])
        or (header.charset and _lookup(header.charset))
        or UNMARKED_UTF16.get(data[:4])
        or _declared(data, syntax)
        or _guess(data, header.stray_charset)
    )


def decode(data: bytes, encoding: str) -> str:
    """A bad byte becomes U+FFFD and spoils nothing else."""
    if encoding == "replacement":
        return "\ufffd" if data else ""
    if encoding.startswith("windows-") or encoding in _ADDED_LETTERS:
        return codecs.charmap_decode(data, "replace", _table(encoding))[0]
    text = decode_multibyte(data, encoding) if encoding in CODECS else _codec(encoding).decode(data, "replace")[0]
    return text.removeprefix("\ufeff")


def to_utf8(data: bytes, encoding: str) -> bytes:
    """UTF-8 passes through unchecked."""
    return data.removeprefix(codecs.BOM_UTF8) if encoding == "utf-8" else decode(data, encoding).encode()


def encode_query(query: str, encoding: str) -> str:
    """Percent-encodes the non-ASCII characters of a URL's query as a page in this encoding does."""
    if encoding in ("utf-8", "utf-16le", "utf-16be", "replacement"):
        return query

    def escape(run: re.Match[str]) -> str:
        is_euc_jp = encoding == "euc-jp"
        octets = encode_euc_jp(run[0]) if is_euc_jp else _codec(encoding).encode(run[0], "xmlcharrefreplace")[0]
        text = "".join(chr(octet) if 0x20 < octet < 0x7F else f"%{octet:02X}" for octet in octets)
        return re.sub(r"&#(\d+);", r"%26%23\1%3B", text).replace("#", "%23")

    return re.sub(r"[^\x00-\x7f]+", escape, query)


@memoize(200_000)
def _lookup(label: str) -> str | None:
    found = webencodings.lookup(label.strip("'\" ")) if label.isascii() else None
    return found.name if found else None


def _codec(encoding: str) -> codecs.CodecInfo:
    return (webencodings.lookup(encoding) or webencodings.UTF8).codec_info


@cache
def _table(encoding: str) -> str:
    """On the web, the unassigned bytes below 0xA0 stand for the control characters of the same numbers."""
    table = _codec(encoding).decode(bytes(range(256)), "replace")[0]
    controls = {octet: chr(octet) for octet in range(0xA0) if table[octet] == "\ufffd"}
    changes = controls | _ADDED_LETTERS.get(encoding, {})
    return "".join(changes.get(octet, char) for octet, char in enumerate(table))


def _declared(data: bytes, syntax: Syntax) -> str | None:
    if syntax == "text":
        return None
    found = _from_meta(data) if syntax == "html" else None
    if not found and (declaration := (_CSS_DECLARATION if syntax == "css" else _XML_DECLARATION).match(data)):
        found = _lookup(declaration[1].decode("latin-1"))
    if found in ("utf-16le", "utf-16be"):  # it was readable as ASCII, so it is not UTF-16
        return "utf-8"
    return "windows-1252" if found == "x-user-defined" else found


def _from_meta(data: bytes) -> str | None:
    end = _DECLARATION_REACH
    if b"charset" not in data[:1024] and b"charset" not in data[:end].lower():
        return None
    for tag in _META.finditer(data, 0, end):
        if tag[2] and (found := _from_attributes(tag[3])):
            return found
    return None


@memoize(200_000)  # a site's pages share their declaration
def _from_attributes(source: bytes) -> str | None:
    attributes = {name: b"".join(value) for name, *value in reversed(_ATTRIBUTE.findall(source.lower()))}
    label = attributes.get(b"charset")
    if label is None and attributes.get(b"http-equiv") == b"content-type":
        within = _CHARSET_IN_CONTENT.search(attributes.get(b"content", b""))
        label = within[1] if within else None
    return _lookup(label.rstrip(b"/").decode("latin-1")) if label else None


def _guess(data: bytes, label: str | None) -> str:
    if data.isascii():
        return "utf-8"
    text = data.decode("utf-8", "replace")
    bad = text.count("\ufffd")
    # Legacy text forms valid UTF-8 sequences only by chance, so mostly valid means UTF-8 with stray bytes.
    if not bad or len(text) - len(text.encode("ascii", "ignore")) - bad >= bad:
        return "utf-8"
    if label and (named := _lookup(label)):
        return named
    first = _HIGH_BYTES.search(data)
    start = first.start() if first else 0
    sample = data[start : start + _SAMPLE]
    runs = _HIGH_BYTES.findall(_PAIR_IN_A_WORD.sub(b"\xe9", data[max(start - 2, 0) : start] + sample))
    if sum(map(len, runs)) < 1.5 * len(runs):  # lone accented letters among ASCII ones
        return "windows-1252"
    from charset_normalizer import from_bytes

    best = from_bytes(re.sub(rb"<[^<>]*>", b" ", sample), cp_isolation=list(_GUESSES)).best()
    return _GUESSES.get(best.encoding if best else "", "windows-1252")
