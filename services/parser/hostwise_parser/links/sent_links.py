"""Remembers the links already sent. Most links on a page are on many others, and status need not hear of them again."""

from collections.abc import Hashable


class SentLinks:
    def __init__(self, size: int) -> None:
        self._size = size
        self._recent: dict[Hashable, dict[str, int]] = {}
        self._older: dict[Hashable, dict[str, int]] = {}
        self._count = 0

    def sightings(self, context: Hashable) -> tuple[dict[str, int], dict[str, int]]:
        """How often each link has been seen on routes of one kind: lately, and before that. Add to the first."""
        if self._count > self._size // 2:
            self._recent, self._older, self._count = {}, self._recent, 0
        if context not in self._recent:
            self._recent[context] = {}
            self._count += 4  # about what an empty table costs
        return self._recent[context], self._older.get(context, {})

    def added(self, count: int) -> None:
        self._count += count
