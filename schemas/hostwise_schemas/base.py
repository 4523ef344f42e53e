"""What every message has in common."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from hostwise_schemas import descriptions

FORMAT = 1
_set = object.__setattr__

Metadata = dict[str, Any]
"""A user's own keys, with JSON values. Nothing in the crawler's control flow depends on them."""


class Part(BaseModel):
    """A piece of a message. Unknown fields are ignored, so that a newer writer can add some."""

    model_config = ConfigDict(extra="ignore", defer_build=True, use_attribute_docstrings=descriptions.wanted)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """The same as pydantic's in a fifth of the time, since a part has no private or extra fields."""
        if deep:
            return super().model_copy(update=update, deep=True)
        copy = object.__new__(type(self))
        _set(copy, "__dict__", {**self.__dict__, **update} if update else self.__dict__.copy())
        _set(copy, "__pydantic_fields_set__", self.__pydantic_fields_set__.union(update or ()))
        _set(copy, "__pydantic_extra__", None)
        _set(copy, "__pydantic_private__", None)
        return copy


class Message(Part):
    """Embedded services share these objects, so nobody changes one after sending it."""

    v: int = FORMAT
    """The format version."""

    def newest_serial(self) -> int:
        """How far a reader must have read the `jobs` topic to understand this message."""
        return 0
