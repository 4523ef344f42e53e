"""A fetch that gave no usable reply."""

from hostwise_schemas.fetching import Capture
from hostwise_schemas.reasons import Reason


class FetchError(Exception):
    def __init__(self, reason: Reason, message: str, *, final: bool = False, capture: Capture | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.final = final
        """Another attempt would end the same way."""
        self.capture = capture
        """The part of a reply that did arrive."""
