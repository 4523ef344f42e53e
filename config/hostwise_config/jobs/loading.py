"""Reads a job file, and says in which line each error and warning is."""

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from hostwise_config.jobs.browser_state import read_state_file
from hostwise_config.jobs.cookie_files import read_cookie_file
from hostwise_config.jobs.diagnostics import Diagnostic, JobError, KeyPath, abridged
from hostwise_config.jobs.merging import build_job
from hostwise_config.jobs.warnings import find_warnings
from hostwise_config.jobs.yaml_document import YamlDocument
from hostwise_config.text_files import name_of, read_text
from hostwise_core.errors import InputError
from hostwise_schemas.jobs import JobSpec


@dataclass(frozen=True)
class LoadedJob:
    document: dict[str, Any]
    """The file as JSON values, with the files that it names read in. This is what the API takes."""
    spec: JobSpec
    warnings: list[str]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large job is millions of objects and no garbage. Scanning them as they pile up takes 40% of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def load_job_file(
    path: Path, defaults: Mapping[str, Any], *, need_seeds: bool = True, schemes: frozenset[str] = frozenset()
) -> LoadedJob:
    """Raises InputError with a line for each error. The keywords are those of `build_job`."""
    name = name_of(path)
    source = YamlDocument(read_text(path), name)
    document = source.value
    if not isinstance(document, dict):
        found = "is empty" if document is None else "is not a job file"
        raise InputError(f"{name}:1: {found}; a job has keys, such as `seeds`. A list of URLs goes after --seeds")

    def located(diagnostics: Iterable[Diagnostic]) -> list[str]:
        by_line = sorted(((source.line_of(p.path), p) for p in diagnostics), key=lambda pair: pair[0] or 0)
        return abridged([_located(each, name, line) for line, each in by_line])

    errors = [*_read_in_cookie_files(document, path.parent), *_read_in_browser_states(document, path.parent)]
    try:
        spec = build_job(document, defaults, need_seeds=need_seeds, schemes=schemes)
    except JobError as error:
        errors += error.errors
    if errors:
        raise InputError("\n".join(located(errors)))
    return LoadedJob(document, spec, located([*source.repeated_keys, *find_warnings(document, spec)]))


def _located(diagnostic: Diagnostic, name: str, line: int | None) -> str:
    if diagnostic.path[:1] == ("defaults",) and line is None:
        return str(diagnostic)  # It is in the settings, not in this file.
    return f"{name}:{line}: {diagnostic}" if line else f"{name}: {diagnostic}"


def _file_names(document: dict[str, Any], key: str) -> Iterator[tuple[KeyPath, dict[str, Any], str]]:
    """Where the job or a seed gives `key` as text."""
    seeds = document["seeds"] if isinstance(document.get("seeds"), list) else []
    holders: list[tuple[KeyPath, Any]] = [((), document), *((("seeds", i), seed) for i, seed in enumerate(seeds))]
    for path, holder in holders:
        if isinstance(holder, dict) and isinstance(name := holder.get(key), str):
            yield path, holder, name


def _relative_to(folder: Path, name: str) -> Path:
    return folder.absolute() / (Path(name).expanduser() if name.startswith("~/") else name)


def _read_in_browser_states(document: dict[str, Any], folder: Path) -> Iterator[Diagnostic]:
    read = cache(read_state_file)
    for path, holder, name in _file_names(document, "browser_state"):
        holder["browser_state"] = None
        try:
            if "{" in name or "\0" in name:  # Pasted contents, which must not be repeated in a message.
                raise InputError("expected the path of a file from `hostwise login`")
            holder["browser_state"] = read(_relative_to(folder, name))
        except InputError as error:
            yield Diagnostic((*path, "browser_state"), str(error))


def _read_in_cookie_files(document: dict[str, Any], folder: Path) -> Iterator[Diagnostic]:
    read = cache(read_cookie_file)
    for path, holder, name in _file_names(document, "cookies"):
        holder["cookies"] = []
        if "=" in name or "\0" in name:  # A pasted Cookie header, which must not be repeated in a message.
            yield Diagnostic((*path, "cookies"), "expected a cookies.txt file, or names with values: {name: value}")
            continue
        try:
            holder["cookies"] = read(_relative_to(folder, name))
        except InputError as error:
            yield Diagnostic((*path, "cookies"), str(error))
