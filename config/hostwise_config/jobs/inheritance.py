"""Inheritance: from the defaults to the job, and from the job to each seed."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from hostwise_config.jobs.diagnostics import Diagnostic, JobError, KeyPath, errors_in
from hostwise_config.jobs.normalizing import Layer, updated_settings
from hostwise_config.jobs.page_actions import load_page_actions
from hostwise_config.jobs.seed_urls import parse_seed_url
from hostwise_config.plugin_loading import close_plugins
from hostwise_core.errors import InputError
from hostwise_core.patterns import compile_pattern
from hostwise_schemas.job_file import Defaults, JobFile
from hostwise_schemas.jobs import JobSpec, SeedSpec
from hostwise_schemas.seed_settings import PageActionSettings, SeedSettings

_BROZZLER_SCHEMES = frozenset({"http", "https", "ftp"})
_BROZZLER_KEYS = frozenset(
    {"id", "seeds", "max_claimed_sites", "pdfs_only", "url", "username", "password", "video_capture", "time_limit"}
    | {"ignore_robots", "user_agent", "metadata", "behavior_parameters", "warcprox_meta", "scope"}
    | {"priority", "output_prefix", "index_suffix"}  # not Brozzler's, but they must not change how pages are fetched
)

_Model = TypeVar("_Model", bound=BaseModel)


def checked_and_merged(
    document: Mapping[str, Any], defaults: Mapping[str, Any], need_seeds: bool, schemes: frozenset[str]
) -> JobSpec:
    inherited = _layer(_checked(Defaults, defaults, ("defaults",)), defaults) if defaults else {}
    # Brozzler renders every page. Rendering only those with a script gives the same result.
    inherited["default_render"] = "scripted" if _is_brozzler_job(document) else "auto"
    if not document and not need_seeds:
        return _without_seeds(None, inherited)
    written = _checked(JobFile, document, ())
    if need_seeds and not written.seeds:
        raise JobError([Diagnostic(("seeds",), "a job needs at least one seed")])
    top = _merged(inherited, _layer(written, document))
    job = _without_seeds(written.id, top)
    errors = list(_page_action_errors(written))
    times_seen: Counter[str] = Counter()
    schemes |= _BROZZLER_SCHEMES
    for index, entry in enumerate(written.seeds):
        try:
            url, credentials = parse_seed_url(entry.url, schemes)
        except InputError as error:
            errors.append(Diagnostic(("seeds", index, "url"), str(error)))
            continue
        own = _layer(entry, document["seeds"][index]) if len(entry.model_fields_set) > 1 else {}
        if credentials:
            own.setdefault("basic_auth", {"username": credentials[0], "password": credentials[1], "hosts": []})
        settings = updated_settings(job.settings, _merged(top, own), own) if own else None
        times_seen[url] += 1
        own_settings = settings if settings and settings != job.settings else None
        job.seeds.append(SeedSpec(url=url, settings=own_settings, exact=True, repeat=times_seen[url]))
    if errors:
        raise JobError(errors)
    return job


def _is_brozzler_job(document: Mapping[str, Any]) -> bool:
    """Whether Brozzler would accept it as it is."""
    seeds = document.get("seeds")
    if not (seeds and isinstance(seeds, list) and document.keys() <= _BROZZLER_KEYS):
        return False
    return all(isinstance(seed, dict) and seed.keys() <= _BROZZLER_KEYS for seed in seeds)


def _page_action_errors(written: JobFile) -> Iterator[Diagnostic]:
    holders = ((("seeds", index), seed) for index, seed in enumerate(written.seeds) if seed.page_actions)
    for path, holder in (((), written), *holders):
        entries = [PageActionSettings(use=entry.use, params=entry.params) for entry in holder.page_actions or ()]
        try:
            close_plugins(load_page_actions(entries))
        except InputError as error:
            yield Diagnostic((*path, "page_actions"), str(error).removeprefix("page_actions: "))


def _without_seeds(job_id: str | None, top: Layer) -> JobSpec:
    settings = updated_settings(SeedSettings(), top, top)
    claims, priority = top.get("max_claimed_sites") or None, top.get("priority") or 1
    names = {key: top.get(key) for key in ("output_prefix", "index_suffix")}
    return JobSpec(id=job_id, settings=settings, max_claimed_sites=claims, priority=priority, **names)


def _checked(model: type[_Model], document: Mapping[str, Any], root: KeyPath) -> _Model:
    try:
        # Settings may come from the environment, where everything is text.
        strict = False if root else None
        checked = model.model_validate(document, strict=strict, context={"compile": compile_pattern})
        to_json(document)
    except ValidationError as error:
        raise JobError(errors_in(error, root)) from None
    except PydanticSerializationError:
        raise JobError([Diagnostic(root, "holds text that is not Unicode, or is nested too deeply")]) from None
    return checked


def _layer(entry: BaseModel, as_written: Mapping[str, Any]) -> Layer:
    """The keys that were set, in their long forms."""
    layer = entry.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude={"id", "seeds", "url"})
    if layer.get("headers"):
        layer["headers"] = {name.lower(): (name, value) for name, value in layer["headers"].items()}
    if layer.get("basic_auth"):
        layer["basic_auth"].setdefault("hosts", [])
    if "warcprox_meta" in layer:
        layer["warcprox_meta_as_written"] = as_written["warcprox_meta"] or layer["warcprox_meta"]
    return layer


def _merged(outer: Layer, inner: Layer) -> Layer:
    """Credentials are replaced whole, or a seed's password could go to the job's hosts, and two sessions be mixed."""
    merged: Layer = _merged_value(outer, inner)
    return merged | {key: inner[key] for key in ("basic_auth", "browser_state") if key in inner}


def _merged_value(outer: Any, inner: Any) -> Any:
    """Dictionaries merge, lists join, and otherwise the inner value wins, even if it is null."""
    if isinstance(outer, dict) and isinstance(inner, dict):
        return outer | {key: _merged_value(outer.get(key), value) for key, value in inner.items()}
    if isinstance(outer, list) and isinstance(inner, list):
        return outer + inner
    return inner
