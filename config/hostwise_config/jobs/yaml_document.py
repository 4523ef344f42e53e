"""YAML read into JSON values, remembering the line of every key.

It is built straight from libyaml's events. That is fast, lets depth and alias expansion be bounded, and keeps
`password: 0012345` from turning into an octal number.
"""

import json
import math
import re
from typing import Any

import yaml

from hostwise_config.jobs.diagnostics import Diagnostic, KeyPath
from hostwise_core.errors import InputError

_MAX_DEPTH = 50
_MAX_ALIASED_VALUES = 5_000_000
_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", *(_TAG + name for name in ("str", "timestamp", "python/unicode", "python/str"))}
_TEXT_KEYS = {"id", "username", "password", "basic_auth", "substring", "regex", "value", "name", "warc-prefix"}
_TEXT_MAPS = {"headers", "cookies", "buckets"}
_FREE_FORM = {"metadata", "behavior_parameters"}
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class YamlDocument:
    def __init__(self, text: str, name: str) -> None:
        """Raises InputError naming the line."""
        self.repeated_keys: list[Diagnostic] = []
        self._name = name
        self._lines: dict[int, tuple[object, dict[str | int, int]]] = {}  # By id; holding the value keeps that unique.
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = self._aliased_values = 0
        try:
            self._loader = _Loader(re.sub(r"(?m)^[ \t]+$", "", text))
            self.value = self._document()
        except yaml.YAMLError as error:
            self.value = self._as_json(text, error)

    def line_of(self, path: KeyPath) -> int | None:
        """The line of the key, or of as much of the path to it as exists."""
        value, line = self.value, None
        for step in path:
            lines = self._lines.get(id(value), (None, {}))[1]
            if step not in lines:
                break
            value, line = value[step], lines[step]
        return line

    def _document(self) -> Any:
        value = None
        while not isinstance(event := self._loader.get_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                found = self._value(self._loader.get_event(), ())
                if value is not None and found is not None:
                    raise self._error(event, "a second YAML document starts here; a file holds one job")
                value = value if found is None else found
        return value

    def _value(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._aliased(event)
        if len(path) > _MAX_DEPTH:
            raise self._error(event, f"is nested more than {_MAX_DEPTH} deep")
        before = self._values
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event, path)
        else:
            value = self._mapping(path) if isinstance(event, yaml.MappingStartEvent) else self._sequence(path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _aliased(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, "`*` refers to an anchor that is not defined above; put text like this in quotes")
        value, size = self._anchors[event.anchor]
        self._values += size
        self._aliased_values += size
        if self._aliased_values > _MAX_ALIASED_VALUES:
            raise self._error(event, f"aliases expand to more than {_MAX_ALIASED_VALUES} values")
        return value

    def _sequence(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        lines: dict[str | int, int] = {}
        while not isinstance(event := self._loader.get_event(), yaml.SequenceEndEvent):
            lines[len(items)] = _line(event)
            items.append(self._value(event, (*path, len(items))))
        self._lines[id(items)] = items, lines
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        lines: dict[str | int, int] = {}
        merged: list[Any] = []
        while not isinstance(event := self._loader.get_event(), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be text; put a value that starts with `{` or `[` in quotes")
            key = event.value
            if key == "<<" and event.implicit[0]:
                value = self._value(self._loader.get_event(), path)
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(source, dict) for source in merged):
                    raise self._error(event, "`<<` takes keys with values")
                continue
            if key in entries:
                self.repeated_keys.append(Diagnostic((*path, key), f"replaces the same key on line {lines[key]}"))
            entries[key], lines[key] = self._value(self._loader.get_event(), (*path, key)), _line(event)
        for source in merged:
            entries |= {key: value for key, value in source.items() if key not in entries}
            lines = self._lines[id(source)][1] | lines
        self._lines[id(entries)] = entries, lines
        return entries

    def _scalar(self, event: Any, path: KeyPath) -> Any:
        tag = event.tag or self._loader.resolve(yaml.ScalarNode, event.value, event.implicit)
        if tag in _TEXT_TAGS:
            return event.value
        if tag == _TAG + "null":
            return None
        if event.tag is None and (_is_text(path) or tag in (_TAG + "value", _TAG + "merge")):
            return event.value
        if tag not in (_TAG + "bool", _TAG + "int", _TAG + "float"):
            raise self._error(event, "`!` starts a YAML tag; put text like this in quotes")
        try:
            value = self._loader.yaml_constructors[tag](self._loader, yaml.ScalarNode(tag, event.value))
            return value if math.isfinite(value) else event.value
        except (ValueError, LookupError, OverflowError):
            return event.value

    def _error(self, event: Any, text: str) -> InputError:
        return InputError(f"{self._name}:{_line(event)}: {text}")

    def _as_json(self, text: str, error: yaml.YAMLError) -> Any:
        """JSON is nearly YAML: libyaml refuses its escaped surrogate pairs and some of its tabs."""
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise InputError(f"{self._name}:{_syntax_error(text, error)}") from None


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _is_text(path: KeyPath) -> bool:
    if not path or not _FREE_FORM.isdisjoint(path):
        return False
    return path[-1] in _TEXT_KEYS or (len(path) > 1 and path[-2] in _TEXT_MAPS)


def _syntax_error(text: str, error: yaml.YAMLError) -> str:
    """Without the line's text, which may hold a password."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        control = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        number = text.count("\n", 0, control.start() if control else 0) + 1
        return f"{number}: not valid YAML: it holds a control character"
    lines = text.split("\n")
    number = min(error.problem_mark.line + 1, len(lines))
    message = f"{number}: not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line + 1 != number:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    if re.match(r"[ -]*[\t\xa0]", lines[number - 1]):
        return f"{message}; indent with plain spaces, not tabs or no-break spaces"
    if lines[number - 1].startswith("```"):
        return f"{message}; remove the Markdown fence"
    if no_break := re.search(r"[:-]\xa0", text):
        line = text.count("\n", 0, no_break.start()) + 1
        return f"{message}; line {line} has a no-break space where a plain one is needed"
    if "escape" in str(error.problem):
        return f"{message}; put text that has backslashes in single quotes"
    return message
