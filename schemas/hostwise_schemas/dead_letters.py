"""The `dead-letters` topic."""

from typing import Literal

from hostwise_schemas.base import Message


class DeadLetter(Message):
    """A message that could not be processed. It keeps the original's key."""

    type: Literal["dead_letter"] = "dead_letter"
    topic: str
    partition: int
    offset: int
    service: str
    at: float
    reason: str
    value: str
    """The original, in Base64."""
    cut: bool = False
    """The original was too large to keep whole, so it cannot be replayed."""
