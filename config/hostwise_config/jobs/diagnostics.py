"""Errors and warnings about a job, each with the key that it concerns."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from hostwise_config.settings.keys import dotted, item_type_of, model_of
from hostwise_core.errors import InputError
from hostwise_schemas import job_file

KeyPath = tuple[str | int, ...]

_MOST_SHOWN = 100
_HOMES: dict[type[BaseModel], str] = {
    job_file.ScopeEntry: "under `scope`",
    job_file.JobFile: "at the top of the job",
    job_file.SeedEntry: "on a seed",
    job_file.WarcproxMeta: "under `warcprox_meta`",
    job_file.RuleEntry: "in a rule under `scope.accepts` or `scope.blocks`",
}
_WORDING = {
    "missing": "is required",
    "list_type": "expected a list, with `- ` before each item",
    "dict_type": "expected keys with values",
    "model_type": "expected keys with values",
    "string_type": "expected text",
    "bool_type": "expected true or false, without quotes",
    "int_type": "expected a whole number, without quotes",
}
_PATTERNS = {
    "output_prefix": "expected up to 100 letters, digits, `.`, `_` or `-`, and not `.` or `-` first",
    "index_suffix": "expected up to 100 lower-case letters, digits, `.`, `_` or `-`, and a letter or digit first",
    **dict.fromkeys(("name", "value"), "holds a `;` or `=` that would end it early"),
}


class Diagnostic(NamedTuple):
    path: KeyPath
    text: str

    def __str__(self) -> str:
        key = dotted(self.path)
        key = key if key.isprintable() else repr(key)
        return f"{key}: {self.text}" if key else self.text


class JobError(InputError):
    def __init__(self, errors: Sequence[Diagnostic]) -> None:
        super().__init__("\n".join(abridged([str(each) for each in errors])))
        self.errors = errors


def abridged(lines: list[str]) -> list[str]:
    """Cuts a long list short. A generated job file can repeat one error for each of its seeds."""
    return lines if len(lines) <= _MOST_SHOWN else [*lines[:_MOST_SHOWN], f"and {len(lines) - _MOST_SHOWN} more"]


def keys_of(entry: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in entry.model_fields.items()]


def nearest(word: str, choices: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word, list(choices), n=1, cutoff=0.7)), None)


def errors_in(error: ValidationError, root: KeyPath = ()) -> list[Diagnostic]:
    """No message repeats the input, which may hold a password."""
    details = error.errors(include_input=False, include_url=False)
    # Looking for the nearest key is slow, and pointless for what will not be shown.
    return [_error(detail, root, explain=index < _MOST_SHOWN) for index, detail in enumerate(details)]


def _error(detail: ErrorDetails, root: KeyPath, *, explain: bool) -> Diagnostic:
    path = root + tuple(step for step in detail["loc"] if step != "[key]")
    if detail["type"] == "extra_forbidden" or "headers" in path[-2:-1]:
        path = (*path[:-1], _without_value(str(path[-1])))
    if detail["type"] == "extra_forbidden":
        return Diagnostic(path, _unknown_key(path) if explain else "unknown key")
    text = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    if detail.get("ctx") == {"ge": 0}:
        text = "cannot be negative"
    elif detail["type"] == "string_pattern_mismatch":
        text = _PATTERNS.get(str(path[-1]), text)
    return Diagnostic(path, _WORDING.get(detail["type"], text))


def _without_value(key: str) -> str:
    """`password:secret`, with no space, is all one key to YAML."""
    return re.sub(r"(?s)(?<=[:=]).+", "…", key)[:80]


def _unknown_key(path: KeyPath) -> str:
    key = str(path[-1])
    if key.endswith("…"):
        return "unknown key; a colon and a space go between a key and its value"
    if key.startswith(("\xa0", "\u3000")):
        return "is indented with no-break spaces; use plain ones"
    for entry, where in _HOMES.items():
        if key in keys_of(entry):
            return f"is not allowed here; it belongs {where}"
    keys = keys_of(_entry_at(path[:-1]))
    if meant := nearest(key.lower(), keys):
        return f"unknown key; did you mean `{meant}`?"
    return f"unknown key; the keys here are {', '.join(sorted(keys))}"


def _entry_at(path: KeyPath) -> type[BaseModel]:
    """The model of the mapping at this place in a job file, or in the `defaults` setting."""
    entry: type[BaseModel] = job_file.Defaults if path[:1] == ("defaults",) else job_file.JobFile
    for step in path:
        for name, field in entry.model_fields.items():
            if step == (field.alias or name):
                entry = model_of(item_type_of(field.annotation) or field.annotation) or entry
    return entry
