"""Scope rules, and the order in which they decide: scheme, hops, blocks, accepts, hops off."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from hostwise_core.patterns import compile_pattern
from hostwise_core.scope.canonical import Canonical, canonical, is_under
from hostwise_core.urls import in_domain, is_address
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import Rule, ScopeSettings

WEB_SCHEMES = frozenset({"http", "https"})


class Decision(NamedTuple):
    in_scope: bool
    hops_off: int
    """How many hops outside the scope the link is."""
    reason: str
    rule: str
    """The deciding rule in words."""


_UNDER_SEED = Decision(True, 0, Reason.OK, "under the seed's URL")
NO_RULE = Decision(False, 0, Reason.OUT_OF_SCOPE, "not under the seed's URL, and no accept rule matches")


class RuleSet:
    """Rules of which any may match."""

    def __init__(self, rules: Sequence[Rule], *, forbids: bool = False) -> None:
        # Block lists run to thousands of domains, so a rule that names one is found by the URL's host.
        self._by_domain: dict[str, list[_CompiledRule]] = {}
        self._for_any_host: list[_CompiledRule] = []
        for position, rule in enumerate(rules):
            group = self._by_domain.setdefault(rule.domain, []) if rule.domain else self._for_any_host
            group.append(_CompiledRule(position, rule, forbids))
        self._empty = not rules

    def first_match(self, url: str, parent: str | None = None) -> str | None:
        """The first rule that matches, in words."""
        return None if self._empty else self.match_canonical(canonical(url), parent)

    def match_canonical(self, url: Canonical, parent: str | None) -> str | None:
        rules = self._for_any_host
        if self._by_domain:
            domain = url.host
            while domain:
                if domain in self._by_domain:
                    rules = sorted(rules + self._by_domain[domain], key=lambda rule: rule.position)
                domain = "" if is_address(domain) else domain.partition(".")[2]
        for rule in rules:
            if rule.matches(url, parent):
                return rule.words
        return None


class Scope:
    def __init__(self, settings: ScopeSettings, schemes: frozenset[str] = WEB_SCHEMES) -> None:
        self._has_rules = bool(settings.accepts or settings.blocks)
        self.depends_on_parent = any(rule.parent_url_regex for rule in (*settings.accepts, *settings.blocks))
        self._accepts = RuleSet(settings.accepts)
        self._blocks = RuleSet(settings.blocks, forbids=True)
        self._schemes = tuple(f"{scheme}:" for scheme in sorted(schemes))
        self._max_hops = settings.max_hops
        self._max_hops_off = settings.max_hops_off

    def decide(self, url: str, prefixes: tuple[str, ...], parent: str | None, hops: int, hops_off: int) -> Decision:
        """Judges a normalized link. `hops` and `hops_off` are those of the page that it is on."""
        if not url.startswith(self._schemes):
            return Decision(False, 0, Reason.UNSUPPORTED_SCHEME, f"only {' '.join(self._schemes)} links are followed")
        if self._max_hops is not None and hops >= self._max_hops:
            return Decision(False, 0, Reason.MAX_HOPS, f"scope.max_hops is {self._max_hops}")
        if self._has_rules:
            forms = canonical(url)
            if block := self._blocks.match_canonical(forms, parent):
                return Decision(False, 0, Reason.SCOPE_BLOCK, f"scope.blocks {block}")
            if f"{forms.ssurt}?".startswith(prefixes):
                return _UNDER_SEED
            if accept := self._accepts.match_canonical(forms, parent):
                return Decision(True, 0, Reason.OK, f"scope.accepts {accept}")
        elif is_under(url, prefixes):
            return _UNDER_SEED
        if not self._max_hops_off:
            return NO_RULE
        limit = f"scope.max_hops_off is {self._max_hops_off}"
        if hops_off < self._max_hops_off:
            return Decision(True, hops_off + 1, Reason.OK, limit)
        return Decision(False, 0, Reason.OUT_OF_SCOPE, f"{NO_RULE.rule}; {limit}")


class _CompiledRule:
    def __init__(self, position: int, rule: Rule, forbids: bool) -> None:
        self.position = position
        self.words = "{" + ", ".join(f"{name}: {value}" for name, value in rule if value) + "}"
        self._domain = rule.domain
        self._substring, self._ssurt, self._surt = rule.substring or "", rule.ssurt or "", rule.surt or ""
        self._regex = compile_pattern(rule.regex, forbids=forbids) if rule.regex else None
        self._parent_regex = compile_pattern(rule.parent_url_regex, forbids=forbids) if rule.parent_url_regex else None

    def matches(self, url: Canonical, parent: str | None) -> bool:
        return (
            self._substring in url.url
            and url.ssurt.startswith(self._ssurt)
            and url.surt.startswith(self._surt)
            and (not self._domain or in_domain(url.host, self._domain))
            and (not self._regex or self._regex.fullmatch(url.url))
            and (not self._parent_regex or (parent is not None and self._parent_regex.fullmatch(_parent_url(parent))))
        )


@lru_cache(maxsize=16)
def _parent_url(parent: str) -> str:
    return canonical(parent).url
