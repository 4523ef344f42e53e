"""URLs and header fields as they are written in a request. No text given here can start a new line there."""

import re
from base64 import b64encode
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from hostwise_core.caches import memoize
from hostwise_core.urls import normalize
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

Fields = dict[str, tuple[str, str]]
"""Each name and value, by the name in lower case."""

TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_URL = re.compile(r"([^:/?#]*:(?://[^/?#]*)?)([^#]*)")
_NOT_IN_TARGET = re.compile(r"[^!-~]+")
_PORTS = {"http": 80, "https": 443}
_RESERVED = frozenset(
    {"host", "connection", "keep-alive", "content-length", "transfer-encoding", "te", "trailer", "upgrade", "expect"}
    | {"proxy-authorization", "proxy-connection", "warcprox-meta"}
)


class Origin(NamedTuple):
    scheme: str
    host: str
    """Without brackets or a final dot."""
    port: int
    authority: str
    """The value of the Host header."""
    authorization: str | None
    """From a user name and password in the URL."""

    @property
    def size(self) -> int:
        """About how much memory it takes."""
        return 300 + 2 * len(self.authority) + len(self.authorization or "")


def split_url(url: str) -> tuple[Origin, str]:
    """The origin, and the target as it is written. Only what cannot be sent at all is escaped."""
    match = _URL.match(url)
    if match is None:
        raise FetchError(Reason.UNSUPPORTED_SCHEME, "the URL has no scheme", final=True)
    front, target = match.groups()
    if _NOT_IN_TARGET.search(target):
        target = _NOT_IN_TARGET.sub(lambda found: quote(found[0], errors="replace"), target)
    return _origin(front), target if target.startswith("/") else f"/{target}"


@memoize(10_000_000, growth=4)
def _origin(front: str) -> Origin:
    scheme = front.partition(":")[0].lower()
    if scheme not in _PORTS:
        raise FetchError(Reason.UNSUPPORTED_SCHEME, f"{scheme[:40]}: URLs cannot be fetched over HTTP", final=True)
    parts = urlsplit(normalize(front) or "")
    if not (host := (parts.hostname or "").rstrip(".")):
        raise FetchError(Reason.DNS_FAILURE, "the URL's host or port is not valid", final=True)
    login, _, authority = parts.netloc.rpartition("@")
    authorization = basic(unquote(parts.username or ""), unquote(parts.password or "")) if login else None
    return Origin(scheme, host, _PORTS[scheme] if parts.port is None else parts.port, authority, authorization)


def basic(username: str, password: str) -> str:
    return "Basic " + b64encode(f"{username}:{password}".encode(errors="replace")).decode()


def as_latin1(text: str) -> str:
    """Text that came from a header goes back as the same bytes. Text beyond Latin-1 goes as UTF-8."""
    return text if text.isascii() or max(text) <= "\xff" else text.encode(errors="replace").decode("latin-1")


def checked_fields(headers: Mapping[str, str]) -> Fields:
    """Validates the headers, and drops those that only the client may set, such as Host."""
    fields = {}
    for name, value in headers.items():
        if name.lower() in _RESERVED or name.startswith(":"):
            continue
        value = value.strip(" \t\r\n")
        if not TOKEN.fullmatch(name) or CONTROL.search(value):
            message = f"the header {name[:60]!r} has a character that headers cannot hold"
            raise FetchError(Reason.PROTOCOL_ERROR, message, final=True)
        fields[name.lower()] = name, as_latin1(value)
    return fields


def lines(fields: Fields) -> str:
    """An empty value takes a header out."""
    return "".join([f"{name}: {value}\r\n" for name, value in fields.values() if value])
