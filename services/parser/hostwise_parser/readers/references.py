"""Turns the references in a document into absolute URLs (WHATWG URL), and collects them within a limit."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from hostwise_core.caches import memoize
from hostwise_core.content.charsets import encode_query
from hostwise_core.urls import resolve
from hostwise_parser.readers.reading import Reading
from hostwise_schemas.reasons import Reason

# Every link repeats the base, so a huge one would multiply the size of a page.
_MAX_BASE = 8192
_MAX_CHARACTERS = 16_000_000  # in the URLs and anchor texts of one reply
_MAX_REPEATS = 500_000
_TIMEOUT_REFRESH = 20  # seconds; a slower refresh is a session timeout, not a redirect
_MAX_CACHED = 300
# Most references need no work beyond a prefix: no dot segments, nothing to escape, and a plain lower-case host.
_PLAIN = re.compile(
    r"""(?:
        (?P<absolute>https?://(?:(?!xn--)[a-z0-9-]++\.)++(?!xn--)[a-z][a-z0-9-]*+/)
      | (?P<rooted>/(?!/))
      | (?=[\w~-][^/:]*+(?:/|\Z))
    )
    [\w~!$&()*+,;=:@/-]*+ (?: (?:(?<!/)\.|%(?!2[eE])) [\w~!$&()*+,;=:@/-]*+ )*+
    (?:\?[\w.~!$&()*+,;=:@%/?-]*+)?
    (?=\#|\Z)""",
    re.ASCII | re.X,
).match
_MAY_KEEP_PATH = re.compile(r"(?:[A-Za-z\x00- ]*+:)?[\x00- ]*+(?:[?#]|$)").match
_AUTHORITY = re.compile(r"[^:]+://(?:([^/?]*@)|[^/?])").match


def absolute(base: str, reference: str) -> str | None:
    """The URL without fragment or userinfo, or None if it is invalid or has no host."""
    url = resolve(base, reference)
    if url is None or not (authority := _AUTHORITY(url)):
        return None
    return url[: authority.start(1)] + url[authority.end(1) :] if authority[1] else url


@memoize(4_000_000, growth=3)
def _within_folder(folder: str, reference: str) -> str | None:
    """The URL, or the empty string if it depends on more of the base than its folder."""
    return "" if _MAY_KEEP_PATH(reference) else absolute(folder, reference)


class References:
    """Fills in the links and embeds of a reading."""

    __slots__ = ("_characters", "_embedded", "_folder", "_limit", "_origin", "base", "encoding", "reading", "url")

    def __init__(self, reading: Reading, url: str, limit: int) -> None:
        self.reading = reading
        self.url = self.base = self._folder = url
        self.encoding = "utf-8"
        self._limit = limit
        self._characters = 0
        self._embedded: set[str] = set()
        self.set_base(url)
        self.url = self.base

    def set_base(self, reference: str) -> None:
        """A base that is not a usable URL is ignored."""
        if reference != self.base or "@" in reference:
            base = absolute(self.url, reference)
            self.base = base if base and len(base) <= _MAX_BASE else self.url
        path = self.base.partition("?")[0]
        self._folder = path[: path.rfind("/") + 1] if path.count("/") > 2 else ""
        self._origin = "/".join(path.split("/", 3)[:3])

    def resolve(self, reference: str) -> str | None:
        if self._folder and (plain := _PLAIN(reference)):
            kind = plain.lastgroup
            return plain[0] if kind == "absolute" else (self._origin if kind else self._folder) + plain[0]
        if "?" in reference and not reference.isascii():
            path, mark, query = reference.partition("?")
            reference = path + mark + encode_query(query, self.encoding)
        if self._folder and len(reference) + len(self._folder) < _MAX_CACHED:
            url = _within_folder(self._folder, reference)
            if url != "":
                return url
        return absolute(self.base, reference)

    def add_link(self, url: str | None, text: str = "", *, nofollow: bool = False) -> bool:
        """Adds a link. Returns False if it is invalid, is the page itself, or does not fit within the limits."""
        if url is None or url == self.url:
            return False
        links = self.reading.links
        if url in links:
            if text and not links[url] and self.has_room(0, len(text)):
                links[url] = text
            if not nofollow:
                self.reading.nofollow_links.discard(url)
        elif self.has_room(len(links), len(url) + len(text)):
            links[url] = text
            if nofollow:
                self.reading.nofollow_links.add(url)
        else:
            return False
        return True

    def add_refresh(self, url: str | None, delay: float) -> None:
        reading, prompt = self.reading, delay < _TIMEOUT_REFRESH
        if url == self.url:
            reading.reloads |= prompt
        elif self.add_link(url) and prompt and reading.refresh is None:
            reading.refresh, reading.refresh_is_instant = url, delay <= 1

    def add_embed(self, reference: str | None) -> None:
        if not reference or reference.lstrip()[:1] in ("", "#") or reference.startswith("data:"):
            return
        url = self.resolve(reference)
        if url and url != self.url and url not in self._embedded and self.has_room(len(self._embedded), len(url)):
            self._embedded.add(url)
            self.reading.embeds.append(url)

    def distinct(self, found: Iterable[str]) -> Iterator[str]:
        """The references without repeats. Reading stops at a limit, since a small gzip can hold millions."""
        rest, most = iter(found), self._limit + _MAX_REPEATS
        yield from dict.fromkeys(islice(rest, most))
        if next(rest, None) is not None:
            self.reading.note_problem(Reason.TOO_MANY_LINKS, f"only its first {most:,} references are read")

    def allow_characters(self, more: int) -> None:
        """Raises the limit on characters for a sitemap or feed, whose URLs take no more room than its own text."""
        self._characters -= more

    def has_room(self, taken: int, characters: int) -> bool:
        """Whether one more fits. If not, the reading says so."""
        self._characters += characters
        if taken < self._limit and self._characters <= _MAX_CHARACTERS:
            return True
        limit = f"{_MAX_CHARACTERS:,} characters of links" if taken < self._limit else "parser.max_links"
        self.reading.note_problem(Reason.TOO_MANY_LINKS, f"it has more than {limit}")
        return False
