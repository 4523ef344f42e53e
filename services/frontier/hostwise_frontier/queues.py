"""Any number of priority queues on disk. Each is first-in, first-out within a rank, and needs only point reads."""

from bisect import insort
from collections.abc import Iterator

from pydantic_core import from_json, to_json

from hostwise_core.keys import queue_slot
from hostwise_core.store import NUMBER, TEXT, Codec, Store

_Levels = list[list[int]]  # [rank, head, tail] for each rank in use, lowest first


class PriorityQueues:
    def __init__(self, store: Store, name: str) -> None:
        self._levels = store.table(f"{name}.levels", Codec[_Levels](to_json, from_json), cached=16_384)
        self._slots = store.table(f"{name}.slots", TEXT)
        self._sizes = store.table("sizes", NUMBER, cached=8)
        self._name = name

    def __len__(self) -> int:
        """How many queues hold something."""
        return self._sizes.get(self._name) or 0

    def __contains__(self, queue: str) -> bool:
        return self._levels.get(queue) is not None

    def names(self) -> Iterator[str]:
        return (name for name, _ in self._levels.scan())

    def push(self, queue: str, rank: int, value: str) -> None:
        levels = self._levels.get(queue)
        if levels is None:
            levels = []
            self._sizes.put(self._name, len(self) + 1)
        for level in levels:
            if level[0] == rank:
                break
        else:
            insort(levels, level := [rank, 0, 0])
        self._slots.put(queue_slot(queue, rank, level[2]), value)
        level[2] += 1
        self._levels.put(queue, levels)

    def peek(self, queue: str) -> tuple[int, str] | None:
        """The rank and value of the first entry."""
        levels = self._levels.get(queue)
        if levels is None:
            return None
        rank, head, _ = levels[0]
        return rank, self._slots.get(queue_slot(queue, rank, head)) or ""

    def drop_first(self, queue: str) -> None:
        levels = self._levels.get(queue)
        assert levels
        level = levels[0]
        self._slots.delete(queue_slot(queue, level[0], level[1]))
        level[1] += 1
        if level[1] == level[2]:
            del levels[0]
        if levels:
            self._levels.put(queue, levels)
        else:
            self._levels.delete(queue)
            self._sizes.put(self._name, len(self) - 1)
