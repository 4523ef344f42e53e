"""Keeps the fetcher within what this machine has."""

import logging
import resource

log = logging.getLogger(__name__)

_KEPT_FREE = 40  # descriptors for the event loop, workers, DNS and output files. The store has a quarter of the limit
_CALM_AFTER = 2


class Throttle:
    """How many connections the fetcher may use. It halves at a shortage, and then grows back."""

    def __init__(self, concurrency: int) -> None:
        self._most = concurrency
        self._allowed = float(concurrency)
        self._short_at: float | None = None

    def shortage(self, what: str, active: int, now: float) -> None:
        if self._short_at is None:
            log.warning("The crawl slows down, with nothing lost, because %s.", what)
        elif now - self._short_at < 1:
            return  # the requests that were under way fail together
        self._allowed, self._short_at = max(min(self._allowed, active) / 2, 1), now

    def limits(self, now: float) -> tuple[int, int]:
        """The most requests at once, and the most idle connections. Call it on each tick."""
        if self._short_at is not None and now - self._short_at > _CALM_AFTER:
            self._allowed = min(self._allowed * 1.01, self._most)
            if self._allowed == self._most:
                self._short_at = None
        # Read each time, since an operator can change it. A request may need two: for two addresses, or for its body.
        open_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        share = max((open_files * 3 // 4 - _KEPT_FREE) // 3, 1) if open_files > 0 else 1 << 20
        active = min(int(self._allowed), share)
        return active, share if self._short_at is None else active - 1
