"""The built-in URL filters."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import unquote_plus

from pydantic import BaseModel, ConfigDict, Field, ModelWrapValidatorHandler, PlainValidator, model_validator

from hostwise_core import reserved_metadata
from hostwise_core.patterns import Pattern
from hostwise_core.plugins.base import Source, UrlFilter
from hostwise_core.plugins.parameters import (
    ForbiddingRegexes,
    HostName,
    HostNames,
    Regex,
    Regexes,
    Texts,
    has_value,
    regex_from,
)
from hostwise_core.urls import host_of, is_address, registered_domain, target_of

_HASH = re.compile(r"[0-9a-fA-F]{32}")


class Length(UrlFilter):
    """Rejects long URLs, and paths that repeat a segment."""

    max_length: int | None = Field(default=None, ge=1)
    """The most characters."""
    max_repeats: int | None = Field(default=None, ge=1)
    """How often one segment may occur in the path."""

    def filter(self, url: str, source: Source) -> str | None:
        if self.max_length and len(url) > self.max_length:
            return None
        if self.max_repeats:
            segments = [segment for segment in target_of(url).partition("?")[0].split("/") if segment]
            if len(segments) > len(set(segments)) and max(Counter(segments).values()) > self.max_repeats:
                return None
        return url


class Depth(UrlFilter):
    """Rejects links too far from the seed. A redirect or an embed is as deep as its page."""

    max_depth: int = Field(default=-1, ge=-1)
    """0 is the seeds alone, and -1 is no limit. `max.depth` in a page's metadata replaces it."""

    def filter(self, url: str, source: Source) -> str | None:
        if source.via in ("redirect", "embed"):
            return url
        own = reserved_metadata.max_depth(source.metadata)
        return None if 0 <= (self.max_depth if own is None else own) <= source.hops else url


class Host(UrlFilter):
    """Rejects by host name. A listed name covers its subdomains."""

    same: Literal["host", "domain"] | None = None
    """A link must have the `host` or the registered `domain` of the page that holds it."""
    allow: HostNames = frozenset()
    """If any are listed, all others are rejected."""
    deny: HostNames = frozenset()
    """Rejected even if allowed."""

    def filter(self, url: str, source: Source) -> str | None:
        host = host_of(url)
        if self.same == "host" and host != host_of(source.url):
            return None
        if self.same == "domain" and registered_domain(host) != registered_domain(host_of(source.url)):
            return None
        if self.allow and self.allow.isdisjoint(_domains_of(host)):
            return None
        return None if self.deny and not self.deny.isdisjoint(_domains_of(host)) else url


class AllowDeny(UrlFilter):
    """Rejects by regexes, each searched for anywhere in the URL."""

    allow: Regexes = ()
    """If any are listed, one must be found."""
    deny: ForbiddingRegexes = ()
    """None may be found."""

    def filter(self, url: str, source: Source) -> str | None:
        if self.allow and not any(regex.search(url) for regex in self.allow):
            return None
        return None if any(regex.search(url) for regex in self.deny) else url


class _Rule(NamedTuple):
    accepts: bool
    regex: Pattern
    with_query: bool = True


def _signed_rule(line: object) -> _Rule:
    if not isinstance(line, str) or not line.startswith(("+", "-")):
        raise ValueError(f"expected + or - and then a regex, not {line!r}")
    return _Rule(line[0] == "+", regex_from(line[1:], forbids=line[0] == "-"))


def _path_rule(line: object) -> _Rule:
    match = re.fullmatch(r"(allow|deny)path(query)? (.+)", str(line), re.IGNORECASE)
    if not match:
        raise ValueError(f"expected AllowPath, DenyPath, AllowPathQuery or DenyPathQuery and a regex, not {line!r}")
    accepts = match[1].lower() == "allow"
    return _Rule(accepts, regex_from(match[3].strip(), forbids=not accepts), bool(match[2]))


_PathRules = tuple[Annotated[_Rule, PlainValidator(_path_rule)], ...]


class RegexRules(UrlFilter):
    """The first rule found in the URL decides. A URL in which none is found is rejected."""

    rules: tuple[Annotated[_Rule, PlainValidator(_signed_rule)], ...]
    """Each `+REGEX` to accept or `-REGEX` to reject."""

    def filter(self, url: str, source: Source) -> str | None:
        for rule in self.rules:
            if rule.regex.search(url):
                return url if rule.accepts else None
        return None


class PathRules(UrlFilter):
    """Lists of `AllowPath`, `DenyPath`, `AllowPathQuery` and `DenyPathQuery` rules, such as `DenyPath ^/tmp/`. A URL is
    rejected if, in any list that applies to it, the first rule found denies it."""

    hosts: dict[HostName, _PathRules] = Field(default_factory=dict)
    """Lists by exact host."""
    domains: dict[HostName, _PathRules] = Field(default_factory=dict)
    """Lists by domain, subdomains included."""
    metadata: dict[Annotated[str, Field(pattern="=")], _PathRules] = Field(default_factory=dict)
    """Lists by `key=value` in the metadata of the page that holds the link."""
    everywhere: _PathRules = ()
    """The list for every URL."""

    def filter(self, url: str, source: Source) -> str | None:
        host, target = host_of(url), target_of(url)
        path = target.partition("?")[0]
        for rules in (
            self.hosts.get(host, ()),
            *(self.domains.get(domain, ()) for domain in _domains_of(host)),
            *(rules for pair, rules in self.metadata.items() if has_value(source.metadata, *pair.split("=", 1))),
            self.everywhere,
        ):
            first = next((rule for rule in rules if rule.regex.search(target if rule.with_query else path)), None)
            if first and not first.accepts:
                return None
        return url


class Replacement(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    pattern: Regex
    replacement: str = ""

    @model_validator(mode="wrap")
    @classmethod
    def _groups_exist(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        rule = validate(given)
        if isinstance(given, dict):
            regex_from(f"{given['pattern']}|").sub(rule.replacement, "")  # with `|`, it always matches
        return rule


class Rewrite(UrlFilter):
    """Replaces every match of each regex, in order."""

    rules: tuple[Replacement, ...]
    r"""Each `{pattern, replacement}`. `\1` in a replacement is the first group."""

    def filter(self, url: str, source: Source) -> str | None:
        for rule in self.rules:
            url = rule.pattern.sub(rule.replacement, url)
        return url or None


class RemoveQueryParameters(UrlFilter):
    """Removes query parameters, and leaves the others as they were written."""

    names: Texts = ()
    """A final `*` matches any ending, as in `utm_*`."""
    hashes: bool = False
    """Whether to remove those whose value is 32 hexadecimal digits."""
    sort: bool = False
    """Whether to sort the rest by name."""

    def filter(self, url: str, source: Source) -> str | None:
        front, _, query = url.partition("?")
        if not query:
            return url
        kept = [pair for pair in query.split("&") if not self._removes(pair)]
        if self.sort:
            kept.sort(key=lambda pair: pair.partition("=")[0])
        return f"{front}?{'&'.join(kept)}" if kept else front

    def _removes(self, pair: str) -> bool:
        name, _, value = pair.partition("=")
        name = unquote_plus(name)
        if self.hashes and _HASH.fullmatch(value):
            return True
        return any(name.startswith(listed[:-1]) if listed.endswith("*") else name == listed for listed in self.names)


class SourceMetadata(UrlFilter):
    """Rejects every link of a page that has certain metadata."""

    deny: dict[str, str | bool | int | float]
    """Keys and their values, in any case. One is enough."""

    def filter(self, url: str, source: Source) -> str | None:
        return None if any(has_value(source.metadata, key, value) for key, value in self.deny.items()) else url


class SitemapsOnly(UrlFilter):
    """Rejects the links in ordinary pages, which leaves sitemaps, feeds, redirects and embeds. A site whose
    robots.txt names no sitemap keeps its links, and its pages get `foundSitemap=false` in their metadata."""

    def filter(self, url: str, source: Source) -> str | None:
        return url if source.via != "link" or reserved_metadata.site_lacks_sitemap(source.metadata) else None


def _domains_of(host: str) -> Iterator[str]:
    """The host, and each domain above it."""
    yield host
    if not is_address(host):
        while host := host.partition(".")[2]:
            yield host
