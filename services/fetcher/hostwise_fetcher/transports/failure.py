"""A fetch that gave no usable reply."""

import errno
import os
import sys
from ssl import SSLError

from hostwise_schemas.fetching import Capture
from hostwise_schemas.reasons import Reason

OWN_TROUBLES = (Reason.DISK_FULL, Reason.NO_RESOURCES)
"""No fault of the site's, so they cost no attempt."""
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.EADDRINUSE)


class FetchError(Exception):
    """One that is made while handling a lack of descriptors, ports or memory gets the reason `no_resources`.

    Any step can run out of those, and would otherwise blame the site, as a DNS or TLS failure for example.
    """

    def __init__(self, reason: Reason, message: str, *, final: bool = False) -> None:
        if shortage := _shortage_behind(sys.exception()):
            reason, message, final = Reason.NO_RESOURCES, shortage, False
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.final = final
        """Another attempt would end the same way."""
        self.capture: Capture | None = None
        """The part of a reply that did arrive."""


def _shortage_behind(error: BaseException | None) -> str | None:
    while error is not None:
        if isinstance(error, FetchError) and error.reason == Reason.NO_RESOURCES:
            return error.message
        if isinstance(error, MemoryError):
            return "this machine is out of memory"
        if isinstance(error, OSError) and error.errno in _SHORTAGES and not isinstance(error, SSLError):
            return f"this machine is short of resources: {os.strerror(error.errno).lower()}"
        error = error.__cause__ or error.__context__
    return None
