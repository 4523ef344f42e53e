"""Remembers the links already sent. Most links on a page are on many others, and status needs each only a few times."""

from collections.abc import Collection, Hashable, Iterable

_SENT_AT = (1, 2, 4, 8)  # The later sightings raise the URL's priority.
_LAST_COUNTED = _SENT_AT[-1] + 1
_ENTRY_LENGTH = 200  # A longer link counts as several entries, so the size is a bound in bytes too.
_TABLE_ENTRIES = 4


class Sightings:
    """How often each link has been seen on routes of one kind."""

    __slots__ = ("_cache", "_older", "_recent")

    def __init__(self, cache: "SentLinks", recent: dict[str, int], older: dict[str, int]) -> None:
        self._cache, self._recent, self._older = cache, recent, older

    def __contains__(self, link: str) -> bool:
        return link in self._recent or link in self._older

    def __len__(self) -> int:
        return len(self._recent)

    def note(self, link: str) -> bool:
        """Counts a sighting, and returns whether it is one to send."""
        count = self._recent.get(link)
        if count == _LAST_COUNTED:
            return False
        if count is None:
            count = self._older.get(link, 0)
            self._cache.entries += 1 + len(link) // _ENTRY_LENGTH
        self._recent[link] = count = min(count + 1, _LAST_COUNTED)
        return count in _SENT_AT

    def note_new(self, links: Iterable[str]) -> list[str]:
        """Counts a sighting of each link that was never seen before, and returns those links."""
        recent, older = self._recent, self._older
        new = {link: 1 for link in links if link not in recent and link not in older}
        recent.update(new)
        self._cache.entries += _entries(new)
        return list(new)

    def settle(self, links: Collection[str]) -> None:
        """Marks links as never to be sent."""
        self._recent.update(dict.fromkeys(links, _LAST_COUNTED))
        self._cache.entries += _entries(links)

    def among(self, links: Collection[str]) -> set[str]:
        """Those of the links that have been seen before."""
        return {*filter(self._recent.__contains__, links), *filter(self._older.__contains__, links)}

    def unsettled(self, links: Iterable[str]) -> list[str]:
        """The links that may still be sent. Most have been seen too often for that."""
        count_of = self._recent.get
        return [link for link in links if count_of(link) != _LAST_COUNTED]


def _entries(links: Collection[str]) -> int:
    return len(links) + sum([length // _ENTRY_LENGTH for length in map(len, links) if length >= _ENTRY_LENGTH])


class SentLinks:
    """Two generations of entries. The older is dropped when the newer has half of `size`."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._recent: dict[Hashable, dict[str, int]] = {}
        self._older: dict[Hashable, dict[str, int]] = {}
        self.entries = 0

    def sightings(self, kind: tuple[Hashable, ...]) -> Sightings:
        """The table for one kind of route. `kind` has all that could make status treat a link differently."""
        if self.entries > self._size // 2:
            self._recent, self._older, self.entries = {}, self._recent, 0
        if kind not in self._recent:
            self._recent[kind] = {}
            self.entries += _TABLE_ENTRIES + len(repr(kind)) // _ENTRY_LENGTH
        return Sightings(self, self._recent[kind], self._older.get(kind, {}))
