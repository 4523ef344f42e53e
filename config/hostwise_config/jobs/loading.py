"""Reads a job file, and says in which line each error and warning is."""

import gc
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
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
from hostwise_config.settings import Settings
from hostwise_config.text_files import name_of, read_text
from hostwise_core.errors import InputError
from hostwise_schemas.jobs import JobSpec

log = logging.getLogger(__name__)

_FILE_KEYS: dict[str, tuple[Callable[[Path], Any], str, str]] = {
    "cookies": (read_cookie_file, "=", "a cookies.txt file, or names with values: {name: value}"),
    "browser_state": (read_state_file, "{", "the path of a file from `hostwise login`"),
}
"""The keys that may name a file: its reader, a character that marks pasted contents, and what the key takes."""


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

    errors = list(_read_in_files(document, path.parent))
    try:
        spec = build_job(document, defaults, need_seeds=need_seeds, schemes=schemes)
    except JobError as error:
        errors += error.errors
    if errors:
        raise InputError("\n".join(located(errors)))
    return LoadedJob(document, spec, located([*source.repeated_keys, *find_warnings(document, spec)]))


def load_and_warn(path: Path, settings: Settings, *, need_seeds: bool = False) -> LoadedJob:
    loaded = load_job_file(path, settings.defaults, need_seeds=need_seeds, schemes=settings.plugins.schemes)
    for warning in loaded.warnings:
        log.warning("%s", warning)
    return loaded


def _located(diagnostic: Diagnostic, name: str, line: int | None) -> str:
    if diagnostic.path[:1] == ("defaults",) and line is None:
        return str(diagnostic)  # It is in the settings, not in this file.
    return f"{name}:{line}: {diagnostic}" if line else f"{name}: {diagnostic}"


def named_files(document: dict[str, Any]) -> Iterator[tuple[KeyPath, dict[str, Any], str]]:
    """Each key whose value is a file's name: its path, the job or seed that holds it, and the key."""
    seeds = document["seeds"] if isinstance(document.get("seeds"), list) else []
    holders: list[tuple[KeyPath, Any]] = [((), document), *((("seeds", i), seed) for i, seed in enumerate(seeds))]
    for path, holder in holders:
        for key in _FILE_KEYS:
            if isinstance(holder, dict) and isinstance(holder.get(key), str):
                yield (*path, key), holder, key


def _read_in_files(document: dict[str, Any], folder: Path) -> Iterator[Diagnostic]:
    """Replaces each file's name with its contents, or with None if it cannot be read."""

    @cache
    def contents(key: str, name: str) -> Any:
        read, sign_of_contents, expected = _FILE_KEYS[key]
        if sign_of_contents in name or "\0" in name:  # Pasted contents are secret, so no message may repeat them.
            raise InputError(f"expected {expected}")
        return read(folder.absolute() / (Path(name).expanduser() if name.startswith("~/") else name))

    for path, holder, key in named_files(document):
        try:
            holder[key] = contents(key, holder[key])
        except InputError as error:
            holder[key] = None
            yield Diagnostic(path, str(error))
