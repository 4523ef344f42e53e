"""Says whether a job would follow a link, and by which rule. It needs no network."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel, NonNegativeInt, ValidationError

from hostwise_config.jobs.seed_urls import parse_seed_url, trimmed
from hostwise_core.errors import InputError
from hostwise_core.scope.automatic import seed_prefixes
from hostwise_core.scope.rules import Decision
from hostwise_core.seed_rules import SeedRules
from hostwise_core.urls import normalize, resolve
from hostwise_schemas.jobs import JobSpec
from hostwise_schemas.reasons import Reason


class _Link(BaseModel):
    url: str
    parent: str | None = None
    hops: NonNegativeInt | None = None
    hops_off: NonNegativeInt | None = None


class SeedScope(NamedTuple):
    url: str
    prefixes: tuple[str, ...]
    rules: SeedRules

    def holds(self, page: str) -> bool:
        decision = self.rules.scope.decide(page, self.prefixes, None, -1, 0)  # -1 hops passes any max_hops
        return page == self.url or (decision.in_scope and not decision.hops_off)

    def decide(self, url: str, parent: str | None, link: _Link) -> Decision:
        decision = self.rules.scope.decide(url, self.prefixes, parent or self.url, link.hops or 0, link.hops_off or 0)
        if decision.in_scope and self.rules.blocks and (block := self.rules.blocks.first_match(url)):
            return decision._replace(rule=f"{decision.rule}, but warcprox_meta.blocks {block} stops the request")
        return decision


def seed_scopes(job: JobSpec, schemes: frozenset[str]) -> Iterator[SeedScope]:
    shared = SeedRules(job.settings, schemes)
    for seed in job.seeds:
        rules = SeedRules(seed.settings, schemes) if seed.settings else shared
        yield SeedScope(seed.url, seed_prefixes(seed.url, exact=seed.exact), rules)


def judge_link(line: str, seeds: list[SeedScope], schemes: frozenset[str]) -> dict[str, Any]:
    """`line` is a URL, or JSON with `url` and perhaps `parent`, `hops` and `hops_off`."""
    written = line
    try:
        link = _link(line)
        written = link.url
        parent = normalize(link.parent) if link.parent else None
        if link.parent and not parent:
            raise InputError("the parent is not an absolute URL")
        url = _absolute(link.url, parent, schemes)
    except InputError as error:
        return {"url": written, "in_scope": False, "reason": Reason.INVALID_URL, "rule": str(error), "seed": None}
    # A page that no seed holds was reached by hops off or a redirect, and any seed may have led there.
    asked = [seed for seed in seeds if parent and seed.holds(parent)] or seeds
    decisions = ((seed.decide(url, parent, link), seed) for seed in asked)
    decision, seed = min(decisions, key=lambda pair: rank(pair[0]))
    return {
        "url": written,
        "in_scope": decision.in_scope,
        "reason": decision.reason,
        "rule": decision.rule,
        "seed": seed.url,
    }


def _link(line: str) -> _Link:
    try:
        return _Link.model_validate_json(line) if line.startswith("{") else _Link(url=trimmed(line))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(": ".join([*map(str, first["loc"]), first["msg"]])) from None


def _absolute(url: str, parent: str | None, schemes: frozenset[str]) -> str:
    """A link is relative to its parent. Without one it is read as a seed is, so that it needs no scheme."""
    absolute = resolve(parent, url) if parent else normalize(url)
    if absolute and (parent or not re.match(r"[\w.-]+:\d+(?:/|$)", url)):
        return absolute
    return parse_seed_url(url, schemes)[0]


def rank(decision: Decision) -> tuple[bool, int, bool]:
    """Sorts the best first: in scope, then by hops off, then a refusal by a rule before a plain `out_of_scope`."""
    return not decision.in_scope, decision.hops_off, decision.reason == Reason.OUT_OF_SCOPE
