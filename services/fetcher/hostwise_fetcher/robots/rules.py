"""What one robots.txt says to one crawler (RFC 9309).

protego's public interface cannot name the deciding rule, and fails 22 of the 400 cases in Google's test suite.
"""

import math
import re
import string
import sys
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from hostwise_core.urls import resolve, target_of

_MAX_SITEMAPS = 1000
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_NEEDS_NORMALIZING = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~:/?\[\]@!&()+,;=-]")
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_LEADING_JUNK = re.compile(rb"(?:\xef\xbb?\xbf?|\xef|\xc3\xaf\xc2\xbb\xc2\xbf)*")  # marks: whole, cut or encoded twice
_PASTED_SPACES = re.compile(rb"(?:^|(?<=:))(?: *+\xc2\xa0)++|\xc2\xa0(?=\s*+$)")  # no-break ones, from a web page
_RECORD = re.compile(  # with common misspellings, and with or without the colon
    r"(?:(?P<agent>user[- \t]*agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    r"|(?P<delay>crawl[- \t]+delay)|(?P<sitemap>site-?maps?))(?:\s*:|\s|$)",
    re.IGNORECASE,
)
_AGENT = re.compile(r"([a-z_-]*)[\w-]*")
_DELAY = re.compile(r"(\d+(?:[.,]\d*)?|\.\d+)\s*(?:s|secs?|seconds?)?;?")


_Rule = tuple[int, bool, str, str, str]
"""Its length, whether it allows, its pattern, that as it was written, and its longest piece. The greater rule wins."""


@dataclass(slots=True)
class _Group:
    """The merged groups of one user agent."""

    found: bool = False
    rules: dict[tuple[str, str], None] = field(default_factory=dict)
    delay: float | None = None


class RobotsRules:
    """The rules are packed into one string, in about twice the file's size. An object for each takes 40 times that.

    Rules whose patterns share the text before the first `*` form a block, which is found by that text's hash. A block's
    first line has, for each rule, a piece of text that any match must contain. The rules follow, strongest first.
    """

    __slots__ = ("_blocks", "_hashes", "_lengths", "_offsets", "crawl_delay", "sitemaps", "size")

    def __init__(
        self, rules: Iterable[tuple[str, str]] = (), crawl_delay: float | None = None, sitemaps: tuple[str, ...] = ()
    ) -> None:
        """Each rule is a field, `allow` or `disallow`, and its pattern."""
        self.crawl_delay, self.sitemaps = crawl_delay, sitemaps
        by_hash: dict[int, list[_Rule]] = {}
        lengths = set()
        for name, written in rules:
            patterns = _patterns(written)
            for pattern in patterns:
                prefix, *pieces = pattern.removesuffix("$").split("*")
                lengths.add(len(prefix))
                rule = len(patterns[0]), name == "allow", pattern, written, max(pieces, key=len, default="")
                by_hash.setdefault(hash(prefix), []).append(rule)
        self._lengths = array("L", sorted(lengths))
        self._hashes = array("q", sorted(by_hash))
        blocks = [_block(by_hash[each]) for each in self._hashes]
        self._offsets = array("L", accumulate(map(len, blocks), initial=0))
        self._blocks = "".join(blocks)
        self.size = sum(map(sys.getsizeof, (self._blocks, self._hashes, self._lengths, self._offsets, *sitemaps)))
        """The memory that they take, in bytes."""

    @classmethod
    def parse(cls, data: bytes, agents: frozenset[str], url: str, *, cut: bool = False) -> "RobotsRules":
        """The rules for the product tokens `agents` in the file at `url`. If it was `cut`, its last line is dropped."""
        ours, anyones = _Group(), _Group()
        current: dict[bool, _Group] = {}
        sitemaps: dict[str, None] = {}
        after_rule = False
        for name, value in _records(data, cut):
            if name == "agent":
                if after_rule:
                    current, after_rule = {}, False
                is_ours = _names_us(value, agents)
                if is_ours or value.split()[:1] == ["*"]:
                    current[is_ours] = ours if is_ours else anyones
                    current[is_ours].found = True
            elif name == "sitemap":
                if value and len(sitemaps) < _MAX_SITEMAPS and (sitemap := _sitemap_url(url, value)):
                    sitemaps[sitemap] = None
            elif name == "delay":  # like any other extension, it does not end the list of agents
                for group in current.values():
                    if group.delay is None:  # a later one may be meant for the agents named in between
                        group.delay = _seconds(value)
            else:
                after_rule = True
                if value.startswith(("/", "*")):
                    for group in current.values():
                        group.rules[name, value] = None
        chosen = ours if ours.found else anyones
        return cls(chosen.rules, chosen.delay, tuple(sitemaps))

    def denies(self, url: str) -> str | None:
        """The line that forbids the URL, or None if it may be fetched."""
        if not self._blocks:
            return None
        target, hashes = _normalize_escapes(target_of(url)), self._hashes
        best = 0, True, ""
        for length in self._lengths:
            if length > len(target):
                break
            at = bisect_left(hashes, wanted := hash(target[:length]))
            if at < len(hashes) and hashes[at] == wanted:
                block = self._blocks[self._offsets[at] : self._offsets[at + 1]]
                best = max(best, _strongest_match(block, target) or best)
        _, allows, written = best
        return None if allows or target == "/robots.txt" else f"Disallow: {written}"


def _block(rules: list[_Rule]) -> str:
    rules.sort(reverse=True)
    lines = (
        f"{octets} {allows:d} {pattern} {'' if written == pattern else written}"
        for octets, allows, pattern, written, _ in rules
    )
    return "\n".join((" ".join([rule[-1] for rule in rules]), *lines))


def _strongest_match(block: str, target: str) -> tuple[int, bool, str] | None:
    pieces, *lines = block.split("\n")
    for piece, line in zip(pieces.split(" "), lines, strict=True):
        if piece in target:
            octets, allows, pattern, written = line.split(" ", 3)
            if _matches(pattern, target):
                return int(octets), allows == "1", written or pattern
    return None


def _matches(pattern: str, target: str) -> bool:
    """Takes the first place where each piece fits, so unlike a regular expression it never backtracks."""
    prefix, *pieces = pattern.removesuffix("$").split("*")
    if not target.startswith(prefix):
        return False
    start, end = len(prefix), len(target)
    if pattern.endswith("$"):
        if not pieces:
            return start == end
        if not target.endswith(last := pieces.pop(), start):
            return False
        end -= len(last)
    for piece in pieces:
        if (found := target.find(piece, start, end)) < 0:
            return False
        start = found + len(piece)
    return True


ALLOW_ALL = RobotsRules()


def _records(data: bytes, cut: bool) -> Iterator[tuple[str, str]]:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16", "replace").encode()
    lines = _LEADING_JUNK.sub(b"", data, count=1).splitlines()
    if cut and not data.endswith((b"\n", b"\r")):
        del lines[-1:]
    for line in lines:
        record = line.partition(b"#")[0]
        if not record.isascii():
            record = _NOT_ASCII.sub(lambda octet: b"%%%02X" % ord(octet[0]), _PASTED_SPACES.sub(b" ", record))
        if (found := _RECORD.match(text := record.decode().strip())) and found.lastgroup:
            yield found.lastgroup, text[found.end() :].strip()


def _names_us(value: str, agents: frozenset[str]) -> bool:
    """The standard's tokens end at the first digit, but some crawlers' names do not."""
    token = _AGENT.match(value.lower())
    return token is not None and (token[0] in agents or token[1] in agents)


def _seconds(value: str) -> float | None:
    number = _DELAY.fullmatch(value.lower())
    seconds = float(number[1].replace(",", ".")) if number else math.inf
    return seconds if math.isfinite(seconds) else None


def _sitemap_url(base: str, value: str) -> str | None:
    url = resolve(base, value)
    return url if url and url.startswith(("http://", "https://")) else None


def _patterns(written: str) -> list[str]:
    """The pattern, normalized as URLs are for comparing, and any second form that it also matches."""
    anchor = "$" if written.endswith("$") else ""
    pattern = "*".join(map(_normalize_escapes, written.removesuffix("$").split("*"))) + anchor
    path, mark, query = pattern.partition("?")
    escaped = path + mark + query.replace(":", "%3A").replace("/", "%2F")  # the example in section 2.2.2
    return [pattern] if escaped == pattern else [pattern, escaped]


def _normalize_escapes(text: str) -> str:
    """Writes equal octets in one way. An escaped delimiter, such as %2F, still differs from the plain one."""
    return _NEEDS_NORMALIZING.sub(_normalize_escape, text)


def _normalize_escape(found: re.Match[str]) -> str:
    text = found[0]
    if len(text) == 1:
        return "".join(f"%{octet:02X}" for octet in text.encode(errors="replace"))
    char = chr(int(text[1:], 16))
    return char if char in _UNRESERVED else text.upper()
