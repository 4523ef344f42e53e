"""Choosing from, matching and bounding a URL's metadata."""

from collections.abc import Mapping, Sequence

from pydantic_core import to_json

from hostwise_schemas.base import Metadata


def select(metadata: Metadata, patterns: Sequence[str]) -> Metadata:
    """The keys that are listed, or that start with what comes before a listed `*`."""
    prefixes = tuple(pattern[:-1] for pattern in patterns if pattern.endswith("*"))
    return {key: value for key, value in metadata.items() if key in patterns or key.startswith(prefixes)}


def values_of(metadata: Mapping[str, object], key: str) -> list[str]:
    """A key's values as text. JSON's `true` and a seed line's `true` are the same."""
    value = metadata.get(key)
    values = value if isinstance(value, list) else [] if value is None else [value]
    return [as_text(each) for each in values]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value, fallback=str).decode()


def bounded(metadata: Metadata | None, max_size: int) -> Metadata | None:
    """As many keys as fit, in order. None stands for no metadata."""
    kept: Metadata = {}
    for key, value in (metadata or {}).items():
        size = len(key) + len(to_json(value, fallback=str))
        if size <= max_size:
            kept[key] = value
            max_size -= size
    return kept or None
