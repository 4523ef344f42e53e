"""What every message has in common."""

from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter

from hostwise_schemas import descriptions

FORMAT = 1

M = TypeVar("M", bound=BaseModel)

Metadata = dict[str, Any]
"""A user's own keys, with JSON values. The few that the crawler obeys are in `hostwise_core.reserved_metadata`."""


class Part(BaseModel):
    """A piece of a message. Unknown fields are ignored, so that a newer writer can add some."""

    model_config = ConfigDict(extra="ignore", defer_build=True, use_attribute_docstrings=descriptions.wanted)


@cache
def adapter_of(model: type[M]) -> TypeAdapter[M]:
    return TypeAdapter(model)


def json_of(part: Part, *, exclude: set[str] | None = None, exclude_none: bool = False) -> bytes:
    """Like `model_dump_json`, without the pass that makes text of the bytes."""
    return adapter_of(type(part)).dump_json(part, exclude=exclude, exclude_none=exclude_none)


class Message(Part):
    """Embedded services share these objects, so nobody changes one after sending it."""

    v: int = FORMAT
    """The format version."""

    def newest_serial(self) -> int:
        """How far a reader must have read the `jobs` topic to understand this message."""
        return 0
