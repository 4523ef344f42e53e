"""CDXJ index lines, under the keys that pywb and ReplayWeb.page look up."""

import re
import string
from json.encoder import encode_basestring_ascii as quoted
from urllib.parse import quote, unquote_to_bytes

from hostwise_core.caches import memoize
from hostwise_schemas.fetching import Capture

REFERS_TO = "refers_to_filename"
"""In a revisit's line, the WARC that holds the payload."""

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


def index_line(
    capture: Capture, url: str, date: str, digest: str, stem: str, offset: int, length: int, original: str | None
) -> bytes:
    """`original` is the stem of the file that a revisit refers to."""
    mime = "warc/revisit" if original else capture.media_type or "unk"
    refers = f', "{REFERS_TO}": {quoted(original + ".warc.gz")}' if original else ""
    return (
        f'{url_key(_with_method(url, capture.request))} {date[:19].translate(_NOT_DIGITS)} {{"url": {quoted(url)}, '
        f'"mime": {quoted(mime)}, "status": "{capture.status}", "digest": "{digest}", "length": "{length}", '
        f'"offset": "{offset}", "filename": {quoted(stem + ".warc.gz")}{refers}}}\n'
    ).encode()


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


def _with_method(url: str, request: str) -> str:
    """Keeps the reply to a page's POST from answering for a GET."""
    if not request or request.startswith("GET "):
        return url
    head, _, body = request.partition("\r\n\r\n")
    form = f"&{body[:4096]}" if body and "application/x-www-form-urlencoded" in head else ""
    return f"{url}{'&' if '?' in url else '?'}__wb_method={head.partition(' ')[0]}{form}"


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
