"""The folder in which large bodies wait for the archiver."""

import resource
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hostwise_core.caches import BoundedCache
from hostwise_core.errors import OutputError
from hostwise_core.wording import amount
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

_MAX_REMEMBERED_BYTES = 8_000_000
_LEAST_ROOM_TO_CUT = 4_000_000
_FIRST_WAIT = 20


def empty_spool(state: Path) -> Path:
    """What an earlier run left there is fetched again."""
    spool = state.absolute() / "spool"
    shutil.rmtree(spool, ignore_errors=True)
    try:
        spool.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {spool}: {error.strerror}") from None
    return spool


class _Overflow(NamedTuple):
    written: int
    stated: int | None
    """Its Content-Length."""
    times: int
    at: float


class Spool:
    """Remembers the bodies that did not fit, so that none is downloaded again only to fill the disk again."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self.path, self._clock = path.absolute(), clock
        self._overflows: BoundedCache[str, _Overflow] = BoundedCache(_MAX_REMEMBERED_BYTES)

    def overflowed(self, url: str, written: int, stated: int | None) -> None:
        earlier = self._overflows.get(url)
        self._overflows.put(
            url, _Overflow(written, stated, earlier.times + 1 if earlier else 1, self._clock()), len(url)
        )

    def allowance(self, url: str, max_bytes: int | None) -> int | None:
        """How much of the body may be downloaded now. Raises FetchError if the request must wait for room."""
        if (overflow := self._overflows.get(url)) is None:
            return max_bytes
        needed = min(overflow.stated or 2 * overflow.written, max_bytes or sys.maxsize)
        room = self._room()
        # A quota does not show as a lack of room, so each further failure also doubles a wait.
        waited = overflow.times == 1 or self._clock() >= overflow.at + _FIRST_WAIT * 2 ** (overflow.times - 2)
        if room >= needed and waited:
            return max_bytes
        if overflow.stated is None and (usable := min(room, overflow.written)) >= _LEAST_ROOM_TO_CUT:
            return usable // 4  # It filled the disk by itself, and may be endless. Its WARC needs room too.
        raise FetchError(Reason.DISK_FULL, f"a body needs {amount(needed)} in {self.path}, which has no room for it")

    def fitted(self, url: str) -> None:
        self._overflows.discard(url)

    def _room(self) -> int:
        largest_file, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            free = shutil.disk_usage(self.path).free
        except OSError:
            return 0
        return free if largest_file == resource.RLIM_INFINITY else min(free, largest_file)
