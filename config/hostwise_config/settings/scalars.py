"""Scalars as they were typed, so that the setting's type decides what `0123` means."""

import re
from typing import Any, Self

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?")


class Unquoted(str):
    """A scalar that was written without quotes, or a key with its line."""

    line: int | None

    def __new__(cls, text: str, line: int | None = None) -> Self:
        self = super().__new__(cls, text)
        self.line = line
        return self


def bare(text: str) -> Unquoted | None:
    return None if text in _NULLS else Unquoted(text)


def untyped(value: Any) -> Any:
    """What a value means where no type says otherwise: bare numbers and truth values stop being text."""
    if isinstance(value, dict):
        return {str(key): untyped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [untyped(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if number := _NUMBER.fullmatch(value):
        return float(value) if number[1] else int(value)
    return _TRUTHS.get(value.lower(), str(value))
