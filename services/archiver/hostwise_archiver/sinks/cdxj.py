"""CDXJ index lines, under the keys that pywb and ReplayWeb.page look up."""

import json
import re
import string
from collections.abc import Iterator
from json.encoder import encode_basestring_ascii as quoted
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_to_bytes

from hostwise_archiver.sinks.dedup import Original
from hostwise_archiver.sinks.request_bodies import lookup_of_stored
from hostwise_core.caches import memoize
from hostwise_core.files import FileStore
from hostwise_schemas.fetching import Capture, Fetched

REFERS_TO = "refers_to_filename"
"""In a revisit's line, the WARC that holds the payload."""
REFERS_TO_URL, REFERS_TO_DATE = "refers_to_url", "refers_to_timestamp"
PAGE = "page"
"""Marks a page's own capture. Its value is the page's route, such as `#/guide`, or else empty."""
SEED = "seed"
RENDERING = "rendering"
"""The offset of the record of what a browser made of the page."""

_PARTS = re.compile(r"(https?)://(?:[^/?]*@)?([^/?]*)([^?]*)\??(.*)", re.DOTALL)
_AUTHORITY = re.compile(r"(?:www\d*\.)?\[?(.*?)\]?\.*(?::(\d+))?")
_DEFAULT_PORTS = {"http": "80", "https": "443"}
_KEPT = string.punctuation.replace("%", "").replace("#", "")
_ESCAPABLE = re.compile(r'[^!"$&-~]')
_PATH_SESSION = re.compile(r"(?<=/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/(?=[^?]+\.aspx)")
_QUERY_SESSIONS = [
    re.compile(rf"(.*){parameter}(?:&|$)")
    for parameter in (
        "jsessionid=[0-9a-z]{32}",
        "phpsessid=[0-9a-z]{32}",
        "sid=[0-9a-z]{32}",
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    )
]
_NOT_DIGITS = str.maketrans("", "", "-T:")


class Entry(NamedTuple):
    key: str
    timestamp: str
    fields: dict[str, Any]


class Place(NamedTuple):
    """Where a capture's record is."""

    stem: str
    offset: int
    length: int
    rendering_offset: int | None = None


def index_line(fetched: Fetched, url: str, date: str, digest: str, place: Place, original: Original | None) -> bytes:
    """`original` is what a revisit refers to."""
    capture, key_url, more = fetched.capture, url, ""
    assert capture
    stem, offset, length, rendering_offset = place
    mime = "warc/revisit" if original else capture.media_type or "unk"
    if original:
        more += f', "{REFERS_TO}": {quoted(original.stem + ".warc.gz")}, "{REFERS_TO_URL}": {quoted(original.url)}'
        more += f', "{REFERS_TO_DATE}": "{_timestamp(original.date)}"'
    if rendering_offset is not None:
        more += f', "{RENDERING}": "{rendering_offset}"'
    if capture.request and not capture.request.startswith("GET "):
        key_url, method, body = lookup_of_stored(url, capture.request)
        more += f', "method": {quoted(method)}' + (f', "requestBody": {quoted(body)}' if body else "")
    elif _is_page(fetched, capture):
        _, mark, route = fetched.request.url.partition("#")
        more += f', "{PAGE}": {quoted(mark + route)}'
        if any(route.role == "page" and not route.hops for route in fetched.request.routes):
            more += f', "{SEED}": "true"'
    return (
        f'{url_key(key_url)} {_timestamp(date)} {{"url": {quoted(url)}, '
        f'"mime": {quoted(mime)}, "status": "{capture.status}", "digest": "{digest}", "length": "{length}", '
        f'"offset": "{offset}", "filename": {quoted(stem + ".warc.gz")}{more}}}\n'
    ).encode()


def _timestamp(date: str) -> str:
    return date[:19].translate(_NOT_DIGITS)


def _is_page(fetched: Fetched, capture: Capture) -> bool:
    if fetched.aside or fetched.verdict or fetched.request.routes[0].role != "page":
        return False
    return 200 <= capture.status < 300 and (fetched.rendered is not None or "html" in capture.media_type)


def entry_of(line: bytes) -> Entry | None:
    """None for what is not an index line."""
    try:
        key, timestamp, text = line.decode().split(" ", 2)
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return Entry(key, timestamp, fields) if isinstance(fields, dict) and timestamp.isdecimal() else None


def entries_in(files: FileStore, name: str) -> Iterator[Entry]:
    return filter(None, map(entry_of, lines_in(files, name)))


def lines_in(files: FileStore, name: str) -> Iterator[bytes]:
    rest = b""
    for chunk in files.read(name):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line + b"\n" for line in lines)


def url_key(url: str) -> str:
    """The Wayback form of a SURT: `https://www.Example.org/A/?b&a` is `org,example)/a?a&b`."""
    if not (parts := _PARTS.match(url)):
        return url
    scheme, authority, path, query = parts.groups()
    path = _escaped_once(path).lower()
    if "/." in path or "//" in path:
        path = _without_dots(path)
    if ".aspx" in path:
        path = _PATH_SESSION.sub("", path)
    key = f"{_host_key(scheme, authority)}){path.removesuffix('/') or '/'}"
    return f"{key}?{query}" if query and (query := _query_key(query)) else key


def _query_key(query: str) -> str:
    query = _escaped_once(query).lower()
    for session in _QUERY_SESSIONS if "id" in query else ():
        if found := session.match(query):
            query = found[1] + query[found.end() :]
    return "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))


@memoize(2_000_000)
def _host_key(scheme: str, authority: str) -> str:
    parts = _AUTHORITY.fullmatch(authority.lower())
    assert parts, "it matches any line"
    host, port = parts.groups()
    return ",".join(reversed(host.split("."))) + (f":{port}" if port not in (None, _DEFAULT_PORTS[scheme]) else "")


def _escaped_once(text: str) -> str:
    if not _ESCAPABLE.search(text):
        return text
    raw = text.encode()
    while (plainer := unquote_to_bytes(raw)) != raw:
        raw = plainer
    return quote(raw, safe=_KEPT)


def _without_dots(path: str) -> str:
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == ".." and kept:
            kept.pop()
        elif segment != ".":
            kept.append(segment)
    return "".join(f"/{segment}" for segment in kept if segment)
