"""Caches that are bounded in bytes. A limit on the count is not enough, since sites choose how large an entry is."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from functools import cache, wraps
from typing import Any, Generic, TypeVar, cast

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
F = TypeVar("F", bound=Callable[..., Any])

_ENTRY_SIZE = 250  # a slot in a dictionary, and the tuples around its key and value


class BoundedCache(Generic[K, V]):
    """Drops the least recently used entries past either limit. The newest always stays."""

    def __init__(
        self, max_bytes: int, max_entries: int = sys.maxsize, on_evict: Callable[[K, V], object] | None = None
    ) -> None:
        self._max_bytes, self._max_entries, self._on_evict = max_bytes, max_entries, on_evict
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self.size = 0

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[K]:
        return iter(self._entries)

    def get(self, key: K) -> V | None:
        if (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: K, value: V, size: int) -> None:
        """`size` is the memory that the key and the value take together."""
        self.discard(key)
        self._entries[key] = value, size + _ENTRY_SIZE
        self.size += size + _ENTRY_SIZE
        while len(self._entries) > 1 and (self.size > self._max_bytes or len(self._entries) > self._max_entries):
            oldest, (evicted, freed) = self._entries.popitem(last=False)
            self.size -= freed
            if self._on_evict:
                self._on_evict(oldest, evicted)

    def discard(self, key: K) -> None:
        if entry := self._entries.pop(key, None):
            self.size -= entry[1]

    def clear(self) -> None:
        self._entries.clear()
        self.size = 0


def memoize(max_bytes: int, *, growth: int = 1) -> Callable[[F], F]:
    """`functools.cache` with a limit in bytes, for a function of text. It starts again when it is full.

    A result is taken to be at most `growth` times the size of the positional arguments. Only a miss runs Python code.
    """

    def decorate(function: F) -> F:
        used = 0

        @cache
        @wraps(function)
        def cached(*arguments: Any, **options: Any) -> Any:
            nonlocal used
            result = function(*arguments, **options)
            size = _ENTRY_SIZE + (1 + growth) * sum(map(sys.getsizeof, arguments))
            if (used := used + size) > max_bytes:
                cached.cache_clear()
                used = size
            return result

        return cast(F, cached)

    return decorate
