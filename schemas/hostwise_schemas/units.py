"""Times and sizes as people write them: `90`, `90s`, `2h`, `100MB`."""

import math
import re
from typing import Annotated

from pydantic import BeforeValidator, Field

_QUANTITY = re.compile(r"\s*(-?[\d_]*\.?\d+(?:e[+-]?\d+)?)\s*([a-z]*)\s*", re.IGNORECASE)
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES = {"": 1, "b": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("b", 1000), ("ib", 1024))
}


def _quantity(value: object, units: dict[str, float] | dict[str, int], expected: str) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
        return value
    if isinstance(value, str) and (match := _QUANTITY.fullmatch(value)) and match[2].lower() in units:
        return _quantity(float(match[1]) * units[match[2].lower()], units, expected)
    raise ValueError(f"expected {expected}, not {value!r}")


def _seconds(value: object) -> float:
    return _quantity(value, _SECONDS, "a time in seconds, or one such as 90s, 10m or 2h")


def _interval(value: object) -> float:
    seconds = -1 if value == "never" else _seconds(value)
    if seconds < 0 and seconds != -1:
        raise ValueError(f"expected a time, or -1 for none, not {value!r}")
    return seconds


def _size(value: object) -> int:
    return int(_quantity(value, _BYTES, "a size in bytes, or one such as 500kB or 100MB"))


Seconds = Annotated[float, Field(ge=0), BeforeValidator(_seconds)]
Interval = Annotated[float, BeforeValidator(_interval)]
"""Seconds, or -1 for "never" or "no limit"."""
Size = Annotated[int, Field(ge=0), BeforeValidator(_size)]
