"""One foreign file on its way into the settings, and the conversions that its values need."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hostwise_config.settings.layers import Layers
from hostwise_core.errors import InputError

Renamed = Mapping[str, tuple[str, Callable[[Any], Any]]]
"""Their key to ours, with the conversion of its value."""


class Translation:
    def __init__(self, path: Path, own: Mapping[str, Any], layers: Layers, context: Mapping[str, Any]) -> None:
        """`context` holds the keys of all of that crawler's files together."""
        self.path = path
        self.own = own
        self.context = context
        self._layers = layers
        self._used: set[str] = set()

    def rename(self, table: Renamed) -> None:
        for theirs, (ours, convert) in table.items():
            if self.takes(theirs):
                self.put(theirs, {ours: self.get(theirs, convert)})

    def takes(self, *keys: str) -> str | None:
        """Marks the keys as having a meaning, and returns the first that this file sets."""
        self._used.update(keys)
        return next((key for key in keys if key in self.own), None)

    def get(self, key: str, convert: Callable[[Any], Any], default: Any = None) -> Any:
        with self.errors_of(key):
            return convert(self.context[key]) if key in self.context else default

    def put(self, because_of: str, values: Mapping[str, Any]) -> None:
        self._layers.add(values, self._origin(because_of))

    @contextmanager
    def errors_of(self, key: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self.error(key, str(error)) from None

    def error(self, key: str, cause: str) -> InputError:
        return InputError(f"{self._origin(key)}: {cause}")

    def used(self) -> list[str]:
        return [key for key in self.own if key in self._used]

    def unused(self) -> list[str]:
        """The keys that no translator took, with a hint after each that looks misspelt."""
        from difflib import get_close_matches

        hints = {key: get_close_matches(key, self._used, 1, 0.93) for key in self.own if key not in self._used}
        return [f"{key} (did you mean {close[0]}?)" if close else key for key, close in hints.items()]

    def _origin(self, key: str) -> str:
        line = next((getattr(written, "line", None) for written in self.own if written == key), None)
        return f"{self.path}, line {line}: {key}" if line else f"{self.path}: {key}"


def text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError("expected one value")
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def texts(value: Any) -> list[str]:
    """A list, or one value that stands for a list."""
    return [text(item) for item in (value if isinstance(value, list) else [value]) if item is not None]


def comma_separated(value: Any) -> list[str]:
    return [stripped for item in texts(value) for part in item.split(",") if (stripped := part.strip())]


def number(value: Any) -> float:
    try:
        if math.isfinite(result := float(text(value))):
            return result
    except ValueError:
        pass
    raise ValueError(f"expected a number, not {value!r}")


def whole(value: Any) -> int:
    if not (result := number(value)).is_integer():
        raise ValueError(f"expected a whole number, not {value!r}")
    return int(result)


def truth(value: Any) -> bool:
    word = text(value).lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError(f"expected true or false, not {value!r}")
    return word in ("true", "yes", "on")


def negated(value: Any) -> bool:
    return not truth(value)


def milliseconds(value: Any) -> float:
    return number(value) / 1000


def seconds_or_never(value: Any) -> float:
    return -1 if number(value) < 0 else number(value)


def minutes_or_never(value: Any) -> float:
    return -1 if number(value) < 0 else number(value) * 60


def size_or_none(value: Any) -> int | None:
    return None if whole(value) < 0 else whole(value)


def choice(meanings: Mapping[str, str]) -> Callable[[Any], str]:
    def convert(value: Any) -> str:
        for name, meaning in meanings.items():
            if name.lower() == text(value).lower():
                return meaning
        raise ValueError(f"expected {' or '.join(meanings)}, not {value!r}")

    return convert
