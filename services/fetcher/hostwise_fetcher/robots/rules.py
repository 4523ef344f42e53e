"""What one robots.txt says to one crawler (RFC 9309)."""

import math
import re
import string
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from hostwise_core.urls import resolve, target_of

_MAX_SITEMAPS = 1000
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_NEEDS_RESPELLING = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9._~:/?\[\]@!&()+,;=-]")
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_LEADING_JUNK = re.compile(rb"(?:\xef\xbb?\xbf?|\xef|\xc3\xaf\xc2\xbb\xc2\xbf)*")  # marks: whole, cut or encoded twice
_PASTED_SPACES = re.compile(rb"(?:^|(?<=:))(?: *+\xc2\xa0)++|\xc2\xa0(?=\s*+$)")  # no-break ones, from a web page
_AGENT = re.compile(r"([a-z_-]*)[\w-]*")
_DELAY = re.compile(r"(\d+(?:[.,]\d*)?|\.\d+)\s*(?:s|secs?|seconds?)?;?")


class _Rule(NamedTuple):
    """Of two rules that match, the greater decides."""

    octets: int
    allows: bool
    line: str


_NO_RULE = _Rule(0, True, "")


@dataclass(slots=True)
class _Group:
    """The merged groups of one user agent."""

    found: bool = False
    rules: dict[tuple[str, str], None] = field(default_factory=dict)
    delay: float | None = None


class RobotsRules:
    __slots__ = ("_lengths", "_prefixes", "_wildcards", "crawl_delay", "sitemaps")

    def __init__(
        self, rules: Iterable[tuple[str, str]] = (), crawl_delay: float | None = None, sitemaps: tuple[str, ...] = ()
    ) -> None:
        """Each rule is a field, `allow` or `disallow`, and its pattern."""
        self.crawl_delay = crawl_delay
        self.sitemaps = sitemaps
        self._prefixes: dict[str, _Rule] = {}
        self._wildcards: list[tuple[_Rule, str, Callable[[str], bool]]] = []
        for name, written in rules:
            patterns = _patterns(written)
            rule = _Rule(len(patterns[0]), name == "allow", f"{name.capitalize()}: {written}")
            for pattern in patterns:
                self._add(pattern, rule)
        self._lengths = sorted({len(prefix) for prefix in self._prefixes})
        self._wildcards.sort(key=lambda entry: entry[0], reverse=True)

    def _add(self, pattern: str, rule: _Rule) -> None:
        if "*" in pattern or pattern.endswith("$"):
            from hostwise_fetcher.robots.protego_hooks import matcher

            longest_literal = max(pattern.removesuffix("$").split("*"), key=len)
            self._wildcards.append((rule, longest_literal, matcher(pattern)))
        else:
            self._prefixes[pattern] = max(rule, self._prefixes.get(pattern, _NO_RULE))

    @classmethod
    def parse(cls, data: bytes, agents: frozenset[str], url: str, *, cut: bool = False) -> "RobotsRules":
        """The rules for the product tokens `agents` in the file at `url`. If it was `cut`, its last line is dropped."""
        ours, anyones = _Group(), _Group()
        current: dict[bool, _Group] = {}
        sitemaps: dict[str, None] = {}
        after_rule = False
        for name, value in _records(data, cut):
            if name == "user-agent":
                if after_rule:
                    current, after_rule = {}, False
                is_ours = _names_us(value, agents)
                if is_ours or value.split()[:1] == ["*"]:
                    current[is_ours] = ours if is_ours else anyones
                    current[is_ours].found = True
            elif name == "sitemap":
                if value and len(sitemaps) < _MAX_SITEMAPS and (sitemap := _sitemap_url(url, value)):
                    sitemaps[sitemap] = None
            elif name == "crawl-delay":  # like any other extension, it does not end the list of agents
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
        if not self._lengths and not self._wildcards:
            return None
        target = _respell(target_of(url))
        best = _NO_RULE
        for length in self._lengths:
            if length > len(target):
                break
            rule = self._prefixes.get(target[:length])
            if rule and rule > best:
                best = rule
        for rule, literal, matches in self._wildcards:
            if literal in target and rule > best and matches(target):
                best = rule
                break
        return None if best.allows or target == "/robots.txt" else best.line


ALLOW_ALL = RobotsRules()


def _records(data: bytes, cut: bool) -> Iterator[tuple[str, str]]:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16", "replace").encode()
    lines = _LEADING_JUNK.sub(b"", data, count=1).splitlines()
    if cut and not data.endswith((b"\n", b"\r")):
        del lines[-1:]
    if not lines:
        return
    from hostwise_fetcher.robots.protego_hooks import read_line

    for line in lines:
        if record := _PASTED_SPACES.sub(b" ", line.partition(b"#")[0]).strip():
            name, value = read_line(_NOT_ASCII.sub(lambda octet: b"%%%02X" % ord(octet[0]), record).decode())
            if name:
                yield name, value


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
    """The pattern in the spelling that URLs are compared in, and any second spelling that it stands for."""
    anchor = "$" if written.endswith("$") else ""
    pattern = "*".join(map(_respell, written.removesuffix("$").split("*"))) + anchor
    path, mark, query = pattern.partition("?")
    escaped = path + mark + query.replace(":", "%3A").replace("/", "%2F")  # the example in section 2.2.2
    return [pattern] if escaped == pattern else [pattern, escaped]


def _respell(text: str) -> str:
    """One spelling for equal octets. An escaped delimiter stays apart from the bare one."""
    return _NEEDS_RESPELLING.sub(_respell_one, text)


def _respell_one(found: re.Match[str]) -> str:
    text = found[0]
    if len(text) == 1:
        return "".join(f"%{octet:02X}" for octet in text.encode(errors="replace"))
    char = chr(int(text[1:], 16))
    return char if char in _UNRESERVED else text.upper()
