"""Replies in the form that a browser takes, and a cache of those that pages share."""

import re
import time
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from hostwise_core.caches import BoundedCache
from hostwise_core.content.charsets import find_encoding, to_utf8
from hostwise_core.content.css import css_references
from hostwise_core.content.encoding import decode_body
from hostwise_core.content.sniffing import parse_content_type
from hostwise_core.content.xhtml import as_html
from hostwise_core.files import read_body
from hostwise_core.urls import resolve
from hostwise_fetcher.transports.browser.xhtml import is_well_formed
from hostwise_schemas.fetching import Capture

_OF_THE_WIRE = frozenset(("connection", "content-encoding", "content-length", "transfer-encoding", "alt-svc"))
_NOT_SHARED = re.compile(r"no-store|no-cache|max-age=0*(?!\d)", re.IGNORECASE)
_MAX_AGE = re.compile(r"max-age=(\d{1,9})", re.IGNORECASE)
_DECLARES_ENCODING = re.compile(rb"<meta[^>]+charset|<\?xml[^>]+encoding", re.IGNORECASE)
_LONGEST_LIFE = 600
_ENTRY_OVERHEAD = 2000


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes
    """Decoded: Chromium does not decode a body that it is handed."""
    whole: bool

    @classmethod
    def of(cls, capture: Capture, limit: int) -> "Reply":
        body, problem = decode_body(read_body(capture, None, limit), capture.headers.get("content-encoding", ""), limit)
        headers = tuple(
            (name, value)
            for name, values in capture.headers.items()
            if name not in _OF_THE_WIRE
            for value in values.split("\n")
        )
        return cls(capture.status, headers, body, not (problem or capture.truncated or capture.size > limit))

    def as_page(self) -> "Reply":
        """The fetcher takes this for HTML, so the browser must show it, not download it or misread its letters."""
        declared = self.header("content-type")
        media_type = declared if "html" in declared.lower() else "text/html"
        if "charset" not in media_type.lower() and not _DECLARES_ENCODING.search(self.body, 0, 4096):
            with suppress(UnicodeDecodeError):
                self.body.decode()
                media_type += "; charset=utf-8"
        headers = tuple(field for field in self.headers if field[0] != "content-disposition")
        return replace(self, status=200, headers=headers)._labelled(media_type).as_document()

    def as_document(self) -> "Reply":
        """Corrected where the parser is more lenient than the browser, so that rendering loses nothing."""
        declared = parse_content_type(self.header("content-type"))
        if declared.media_type == "application/xhtml+xml":
            body = to_utf8(self.body, find_encoding(self.body, declared, "xml"))
            if not is_well_formed(body):
                return replace(self, body=as_html(body))._labelled("text/html; charset=utf-8")
        elif declared.media_type == "text/html" and declared.stray_charset:
            return self._labelled(f"text/html; charset={find_encoding(self.body, declared, 'html')}")
        return self

    def _labelled(self, content_type: str) -> "Reply":
        headers = (field for field in self.headers if field[0] != "content-type")
        return replace(self, headers=(*headers, ("content-type", content_type)))

    def style_references(self, url: str) -> Iterator[str]:
        """Of a style sheet. The browser fetches only those that the page's present state needs."""
        encoding = find_encoding(self.body, parse_content_type(self.header("content-type")), "css")
        for reference in css_references(to_utf8(self.body, encoding).decode(errors="replace")):
            if not reference.startswith(("#", "data:")) and (target := resolve(url, reference)):
                yield target

    def header(self, name: str) -> str:
        return ", ".join(value for key, value in self.headers if key == name)


class ReplyCache:
    """Each page has a new browser profile. Without this, each would fetch its site's scripts and styles again."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: BoundedCache[Hashable, tuple[Reply, float]] = BoundedCache(size)

    def get(self, key: Hashable) -> Reply | None:
        entry = self._entries.get(key)
        return entry[0] if entry and entry[1] >= time.monotonic() else None

    def offer(self, key: Hashable, reply: Reply) -> None:
        control, vary = reply.header("cache-control"), reply.header("vary").lower()
        personal = reply.header("set-cookie") or any(name in vary for name in ("cookie", "referer", "*"))
        size = len(reply.body) + sum(len(value) for _, value in reply.headers) + _ENTRY_OVERHEAD
        if reply.status != 200 or not reply.whole or personal or _NOT_SHARED.search(control) or size > self._size / 4:
            return
        life = min(int(age[1]), _LONGEST_LIFE) if (age := _MAX_AGE.search(control)) else _LONGEST_LIFE
        self._entries.put(key, (reply, time.monotonic() + life), size)
