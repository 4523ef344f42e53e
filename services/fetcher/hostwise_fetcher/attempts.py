"""Remembers the attempts that a fetcher holds or has just finished, so that a re-sent request is not fetched twice."""

from hostwise_fetcher.task import Attempt

_GENERATION = 100_000


class Attempts:
    def __init__(self, keep_for: float, now: float) -> None:
        self._held: set[Attempt] = set()
        self._recent: set[int] = set()
        self._older: set[int] = set()
        self._keep_for, self._rotated_at = keep_for, now

    def __len__(self) -> int:
        return len(self._held)

    def take(self, attempt: Attempt) -> bool:
        """Returns whether it is new."""
        if attempt in self._held or (digest := hash(attempt)) in self._recent or digest in self._older:
            return False
        self._held.add(attempt)
        return True

    def finish(self, attempt: Attempt) -> None:
        self._held.discard(attempt)
        self._recent.add(hash(attempt))

    def drop(self, attempt: Attempt) -> None:
        self._held.discard(attempt)

    def age(self, now: float) -> None:
        """Forgets old attempts, so that a request whose answer was lost is fetched when it is sent again."""
        if len(self._recent) > _GENERATION or now - self._rotated_at > self._keep_for / 2:
            self._recent, self._older, self._rotated_at = set(), self._recent, now
