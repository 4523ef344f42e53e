"""Which version of HTTP each origin is asked in."""

from hostwise_core.caches import BoundedCache
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.wire import Origin
from hostwise_schemas.reasons import Reason

_MAX_BYTES = 4_000_000


class ResendError(FetchError):
    """The server did not act on the request, through no fault of the URL's. It can be sent on a new connection."""

    def __init__(self, message: str, reason: Reason = Reason.CONNECTION_LOST) -> None:
        super().__init__(reason, message)


class VersionRefusedError(ResendError):
    """The other version of HTTP may work."""

    def __init__(self, message: str, reason: Reason = Reason.PROTOCOL_ERROR) -> None:
        super().__init__(message, reason)


class Versions:
    def __init__(self, setting: str) -> None:
        self._setting = setting
        self._learnt: BoundedCache[Origin, bool] = BoundedCache(_MAX_BYTES)

    def wants_http2(self, origin: Origin) -> bool:
        """Without TLS there is no way to negotiate, so HTTP/2 is used there only after a refusal."""
        if (learnt := self._learnt.get(origin)) is not None:
            return learnt
        return self._setting == "2" and origin.scheme == "https"

    def refused(self, origin: Origin, *, http2: bool) -> bool:
        """Notes that the origin refused a version. Returns whether the other may be used."""
        if self._setting != "1.1":
            self._learnt.put(origin, not http2, origin.size)
        return self._setting != "1.1"
