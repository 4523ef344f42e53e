"""Merges values from several sources into one Settings, remembering where each came from."""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any, get_args

from pydantic import BaseModel, SecretStr, ValidationError

from hostwise_config.settings import Settings
from hostwise_config.settings.keys import (
    alternatives,
    dotted,
    dotted_fields,
    item_type_of,
    model_of,
    nearest,
    value_type_of,
)
from hostwise_config.settings.masking import is_secret_name, without_credentials
from hostwise_config.settings.scalars import Unquoted, bare, untyped
from hostwise_core.errors import InputError

_Path = tuple[str | int, ...]

# `defaults` has no types here. Dots nest at its first levels, and below those they are part of a key.
_NESTING_DEFAULTS = (("defaults",), ("defaults", "warcprox_meta"))
_TEXT_DEFAULTS = re.compile(
    r"user_agent|proxy|basic_auth\.(username|password)|(headers|cookies)\..*|warcprox_meta\.warc-prefix"
)


class Argument(str):
    """Text from a command line or a variable. A text setting takes it as it is, and any other reads it as YAML."""


class Layers:
    """Later values win. Sections and maps merge key by key, and a list replaces the one before."""

    def __init__(self, stormcrawler_equivalent: Callable[[str], str | None] = lambda _: None) -> None:
        """`stormcrawler_equivalent` gives our name for one of its keys, for the error about an unknown key."""
        self._equivalent = stormcrawler_equivalent
        self._values: dict[str, Any] = {}
        self._origins: dict[_Path, str] = {}
        self.checks: list[Callable[[Settings], None]] = []
        """Each is called with the finished settings."""

    def add(self, values: Mapping[str, Any], origin: str) -> None:
        """Keys may be nested or dotted."""
        self._values = _merged(self._values, self._read(values, Settings, (), origin, None))

    def add_beneath(self, values: Mapping[str, Any]) -> None:
        """Adds values that override the defaults, but not what any source has set."""
        self._values = _merged(Layers()._read(values, Settings, (), "", None), self._values)

    def settings(self) -> Settings:
        try:
            settings = Settings.model_validate(self._values)
        except ValidationError as error:
            errors = {}
            for detail in error.errors():
                path, origin = self._source(detail["loc"])
                errors[path] = f"{origin}: {dotted(path)}: {_cause(path, detail)}"
            raise InputError("\n".join(errors.values())) from None
        if settings.defaults:
            self._check_defaults(settings.defaults)
        for check in self.checks:
            check(settings)
        return settings

    def _check_defaults(self, defaults: dict[str, Any]) -> None:
        from hostwise_config.jobs.diagnostics import errors_in
        from hostwise_core.patterns import compile_pattern
        from hostwise_schemas.job_file import Defaults

        try:
            Defaults.model_validate(defaults, context={"compile": compile_pattern})
        except ValidationError as error:
            errors = errors_in(error, ("defaults",))
            raise InputError("\n".join(f"{self._source(each.path)[1]}: {each}" for each in errors)) from None

    def _source(self, location: _Path) -> tuple[_Path, str]:
        for length in range(len(location), 0, -1):
            if origin := self._origins.get(location[:length]):
                return location[:length], origin
        return location, "settings"

    def _read(self, value: Any, annotation: Any, path: _Path, origin: str, line: int | None) -> Any:
        where = self._origins[path] = _at(origin, line)
        if path[:1] == ("defaults",) and _TEXT_DEFAULTS.fullmatch(dotted(path[1:])):
            annotation = str | None
        if isinstance(value, BaseModel) and model_of(annotation):
            value = {name: getattr(value, name) for name in value.model_fields_set}
        if isinstance(value, Argument):
            value = _parse_argument(value, annotation, f"{where}: {dotted(path)}")
        if (item_type := item_type_of(annotation)) and value is not None:
            items = value if isinstance(value, list | tuple | set | frozenset) else [value]
            return [self._read(item, item_type, (*path, n), origin, line) for n, item in enumerate(items)]
        if isinstance(value, Mapping):
            return self._read_mapping(value, annotation, path, origin, line)
        return _scalar(value, annotation)

    def _read_mapping(
        self, values: Mapping[Any, Any], annotation: Any, path: _Path, origin: str, line: int | None
    ) -> dict[str, Any]:
        result: dict[str, Any] = {}
        model = model_of(annotation)
        for written, value in values.items():
            key_line = getattr(written, "line", line)
            key, rest = _split_key(str(written), value, annotation, path)
            field = model.model_fields.get(key) if model else None
            inner = field.annotation if field else value_type_of(annotation) or Any
            if model and (not field or (rest and not (model_of(inner) or value_type_of(inner)))):
                cause = _unknown(str(written), value, model, path, self._equivalent)
                raise InputError(f"{_at(origin, key_line)}: {cause}")
            if value is None and not rest and model and _is_required_collection(inner):
                continue  # a heading whose lines are all commented out
            value = self._read({rest: value} if rest else value, inner, (*path, key), origin, key_line)
            result = _merged(result, {key: value})
        return result


def is_setting(key: str) -> bool:
    """Whether a dotted key names a section, a setting or an entry of a map."""
    model: type[BaseModel] | None = Settings
    annotation: Any = None
    for part in key.split("."):
        if model is None:
            return value_type_of(annotation) is not None
        if part not in model.model_fields:
            return False
        annotation = model.model_fields[part].annotation
        model = model_of(annotation)
    return True


def _split_key(key: str, value: Any, annotation: Any, path: _Path) -> tuple[str, str]:
    """The part of a dotted key that belongs to this level, and the rest."""
    if model_of(annotation) or path in _NESTING_DEFAULTS:
        first, _, rest = key.partition(".")
        return first, rest
    is_whole_entry = isinstance(value, Mapping | BaseModel) or (isinstance(value, Argument) and value.startswith("{"))
    if model_of(value_type_of(annotation)) and "." in key and not is_whole_entry:
        name, _, field = key.rpartition(".")
        return name, field
    return key, ""


def _is_required_collection(annotation: Any) -> bool:
    is_collection = model_of(annotation) or value_type_of(annotation) or item_type_of(annotation)
    return bool(is_collection) and type(None) not in get_args(annotation)


def _parse_argument(text: str, annotation: Any, origin: str) -> Any:
    stripped = text.strip()
    is_quoted = len(stripped) > 1 and stripped[0] == stripped[-1] and stripped[0] in "'\""
    may_nest = annotation is Any or model_of(annotation) or value_type_of(annotation) or item_type_of(annotation)
    if is_quoted or (may_nest and (stripped.startswith(("{", "[", "- ")) or "\n" in stripped or ": " in stripped)):
        from hostwise_config.settings.yaml_text import parse_yaml  # PyYAML takes 10 ms to import.

        return parse_yaml(str(text), origin)
    return bare(stripped)


def _scalar(value: Any, annotation: Any) -> Any:
    options = alternatives(annotation)
    takes_text = str in options or SecretStr in options
    if annotation is Any or (takes_text and bool in options):
        return untyped(value)
    if takes_text and isinstance(value, int | float | PurePath):
        return str(value).lower() if isinstance(value, bool) else str(value)
    return str(value) if isinstance(value, Unquoted) else value  # pydantic reads numbers and truth values from text


def _merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    result = dict(earlier)
    for key, value in later.items():
        both_maps = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = _merged(result[key], value) if both_maps else value
    return result


def _at(origin: str, line: int | None) -> str:
    return f"{origin}, line {line}" if line else origin


def _unknown(key: str, value: Any, model: type[BaseModel], path: _Path, equivalent: Callable[[str], str | None]) -> str:
    while isinstance(value, Mapping) and value:  # `politness: {delay: 2}` is nearest to `politeness.delay`
        inner, value = next(iter(value.items()))
        key = f"{key}.{inner}"
    wrong = dotted((*path, key))
    if run_on := re.match(r"[^:=]*(?=[:=])", wrong):  # what follows may be a secret
        return f"unknown key {run_on[0]}…. Write `key: value` in a file, and key=value after --set"
    if ours := equivalent(wrong):
        return f"unknown key {wrong}. That is StormCrawler's name for {ours}"
    candidates = [name for name, _ in dotted_fields(model, f"{dotted(path)}." if path else "")]
    if not any(isinstance(part, int) for part in path):
        candidates += [name for name, _ in dotted_fields(Settings)]
    return f"unknown key {wrong}. The nearest is {nearest(wrong, candidates)}"


def _cause(path: _Path, detail: Mapping[str, Any]) -> str:
    given, message = detail["input"], str(detail["msg"]).removeprefix("Value error, ")
    if detail["type"] == "missing":
        return f"{detail['loc'][-1]} is missing"
    if detail["type"] in ("model_type", "dict_type"):
        return "expected keys and values"
    message = message.replace("Input should be", "expected").partition(", unable to")[0]
    if not isinstance(given, str | int | float | None):
        return without_credentials(message)
    if any(is_secret_name(str(part)) for part in path[1:]) or path[0] == "secrets":
        return message.replace(str(given), "…") if given else message
    shown = "nothing" if given is None else repr(given)
    return without_credentials(message if detail["type"] == "value_error" else f"{message}, not {shown}")
