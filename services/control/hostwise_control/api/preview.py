"""Checks a job as it is typed, and says what its scope would take. It reads no file and makes no request."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hostwise_config.jobs.diagnostics import Diagnostic, JobError
from hostwise_config.jobs.loading import named_files
from hostwise_config.jobs.merging import build_job
from hostwise_config.jobs.permissions import check_allowed
from hostwise_config.jobs.scope_check import rank, seed_scopes
from hostwise_config.jobs.seeds import check_seed, parse_seed
from hostwise_config.jobs.warnings import find_warnings
from hostwise_config.jobs.yaml_document import YamlDocument
from hostwise_config.settings import Settings
from hostwise_core.errors import InputError
from hostwise_core.scope.automatic import describe_prefix, seed_prefixes
from hostwise_schemas.api import Draft, JudgedLink, LineProblem, Preview, Submission
from hostwise_schemas.jobs import JobSpec, SeedSpec
from hostwise_schemas.seed_settings import SeedSettings

_SHOWN = 20
_SEEDS_JUDGED = 1000
_NO_FILES = "a pasted job cannot name a file. Start it from the command line"


def preview(draft: Draft, settings: Settings) -> Preview:
    result = Preview()
    spec = (_read_urls if draft.format == "urls" else _read_job_file)(draft.text, settings, result)
    result.problems, result.warnings = result.problems[:_SHOWN], result.warnings[:_SHOWN]
    if result.problems or spec is None:
        result.submission = None
        return result
    result.seed_count = len(spec.seeds)
    prefixes = (seed_prefixes(seed.url, exact=seed.exact)[0] for seed in spec.seeds[:_SHOWN])
    result.prefixes = list(dict.fromkeys(map(describe_prefix, prefixes)))
    result.rules = list(_rules(spec.settings))[:_SHOWN]
    for seed in spec.seeds[:_SHOWN]:
        own = [rule for rule in _rules(seed.settings or spec.settings) if rule not in result.rules]
        result.rules += (f"{rule}, for {seed.url}" for rule in own[:_SHOWN])
    result.links = list(_judged(draft.links, spec, settings)) if draft.links else []
    return result


def check_job_allowed(spec: JobSpec, settings: Settings) -> None:
    for each in (spec.settings, *(seed.settings for seed in spec.seeds if seed.settings)):
        check_allowed(each, settings)


def _read_urls(text: str, settings: Settings, result: Preview) -> JobSpec:
    spec, lines = build_job({}, settings.defaults, need_seeds=False), list[Any]()
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                spec.seeds.append(SeedSpec(url=check_seed(parse_seed(line, settings.plugins.schemes), settings).url))
                lines.append(line.strip())
            except InputError as error:
                result.problems.append(LineProblem(line=number, text=str(error)))
    if not lines and not result.problems:
        result.problems.append(LineProblem(line=1, text="a job needs at least one URL"))
    result.submission = Submission(seeds=lines)
    return spec


def _read_job_file(text: str, settings: Settings, result: Preview) -> JobSpec | None:
    try:
        source = YamlDocument(text, "")
    except InputError as error:
        for message in str(error).splitlines():
            line, words = re.findall(r"(?s)^(?::(\d+))?(?::\d+)?:? *(.*)", message)[0]
            result.problems.append(LineProblem(line=int(line) if line else None, text=words))
        return None

    def located(problems: list[Diagnostic]) -> list[LineProblem]:
        found = (LineProblem(line=source.line_of(problem.path), text=str(problem)) for problem in problems[:_SHOWN])
        return sorted(found, key=lambda problem: problem.line or 0)

    if not isinstance(document := source.value, dict):
        result.problems = [LineProblem(line=1, text="a job file has keys, such as `seeds`")]
        return None
    try:
        if refused := [Diagnostic(path, _NO_FILES) for path, _, _ in named_files(document)]:
            raise JobError(refused)
        spec = build_job(document, settings.defaults, schemes=settings.plugins.schemes)
        check_job_allowed(spec, settings)
    except JobError as error:
        result.problems = located(list(error.errors))
        return None
    except InputError as error:
        key = str(error).rpartition("does not list ")[2].partition(",")[0]
        result.problems = [LineProblem(line=source.line_of((key,)) if key in document else None, text=str(error))]
        return None
    result.warnings = located([*source.repeated_keys, *find_warnings(document, spec)])
    result.submission = Submission(job=document)
    return spec


def _rules(settings: SeedSettings) -> Iterator[str]:
    scope = settings.scope
    for verb, rules in (("also takes", scope.accepts), ("leaves out", scope.blocks + settings.archive.blocks)):
        for rule in rules[:_SHOWN]:
            yield f"{verb} {' and '.join(f'{name} {value}' for name, value in rule if value)}"
    if scope.max_hops is not None:
        yield f"goes up to {scope.max_hops} links from a seed"
    if scope.max_hops_off:
        yield f"goes up to {scope.max_hops_off} links outside the scope"
    if settings.max_pages:
        yield f"takes up to {settings.max_pages:,} pages for each seed"


def _judged(links: list[str], spec: JobSpec, settings: Settings) -> Iterator[JudgedLink]:
    schemes = settings.plugins.schemes
    seeds = list(islice(seed_scopes(spec, schemes), _SEEDS_JUDGED))
    for link in links:
        try:
            url = parse_seed(link, schemes).url
        except InputError as error:
            yield JudgedLink(url=link, in_scope=False, rule=str(error))
            continue
        best = min((seed.rules.scope.decide(url, seed.prefixes, seed.url, 0, 0) for seed in seeds), key=rank)
        yield JudgedLink(url=url, in_scope=best.in_scope, rule=best.rule)
