"""Reads settings in YAML or JSON, and keeps each scalar as it was typed."""

import json
import logging
import re
from collections.abc import Iterator
from typing import Any

import yaml

from hostwise_config.settings.scalars import Unquoted, bare
from hostwise_core.errors import InputError

log = logging.getLogger(__name__)

_MAX_DEPTH = 40
_MAX_VALUES = 1_000_000
_COMMON_ERRORS = {
    r" *(```|~~~)": "it is a Markdown fence; remove it",
    r"\s*(//|/\*)": "a comment starts with #",
    r" *\t+ *[\w.-]+:": "it is indented with a tab; use spaces",
}


def parse_yaml(text: str, origin: str) -> Any:
    """Errors name the line and quote none of it, since it may hold a secret."""
    if "\xa0" in text:  # text pasted from a web page has no-break spaces where YAML needs plain ones
        text = re.sub(r"(?m)^[ \xa0-]+|(?<=:)\xa0+", lambda spaces: spaces[0].replace("\xa0", " "), text)
    if text.lstrip().startswith(("{", "[", '"')):
        try:  # JSON allows tabs and escapes that YAML does not
            return json.loads(text, parse_int=Unquoted, parse_float=Unquoted, parse_constant=Unquoted)
        except (ValueError, RecursionError):
            pass
    return _from_yaml(text, origin)


def _from_yaml(text: str, origin: str) -> Any:
    try:
        return _Builder(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), origin).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        cause = error.problem
        for number, written in enumerate(text.split("\n")[: line + 1]):
            if hint := next((what for start, what in _COMMON_ERRORS.items() if re.match(start, written)), None):
                line, cause = number, hint
                break
        raise InputError(f"{origin}, line {line + 1}: not valid YAML: {cause}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{origin}: not valid YAML: it holds a control character") from None


class _Builder:
    """Works from events, because that lets it bound nesting and what aliases expand to."""

    def __init__(self, events: Iterator[Any], origin: str) -> None:
        self._events = events
        self._origin = origin
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._node(event, 0)) is not None:
                if found is not None:
                    raise self._error(event, "a second YAML document starts here; give each its own file")
                found = value
        return found

    def _node(self, event: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH or self._count > _MAX_VALUES:
            raise self._error(event, "too large or too deeply nested")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, "an alias has no anchor; quote text that starts with *")
            value, size = self._anchors[event.anchor]
            self._count += size
            return value
        if event.tag and event.tag not in ("tag:yaml.org,2002:" + name for name in ("str", "map", "seq")):
            raise self._error(event, "YAML tags are not read; quote text that starts with !")
        before = self._count
        self._count += 1
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else bare(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be text; quote one that starts with * or a bracket")
            key, value = Unquoted(event.value, _line(event)), self._node(next(self._events), depth)
            if key == "<<":
                for parent in value if isinstance(value, list) else [value]:
                    if not isinstance(parent, dict):
                        raise self._error(event, "<< takes a mapping")
                    inherited = parent | inherited
            elif isinstance(value, dict) and isinstance(own.get(key), dict):
                own[key] = own[key] | value
            else:
                if key in own:
                    log.warning("%s, line %d: %s is given twice, and the last counts", self._origin, key.line, key)
                own[key] = value
        return inherited | own

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._origin}, line {_line(event)}: {cause}")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
