"""The tree of a page's boxes as arrays, for sums over a box's blocks and over the boxes around a block."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hostwise_parser.documents.main_content.blocks import Layout
from hostwise_parser.documents.main_content.tokens import Floats, Integers

_GROUPS = 5


def _integers(values: list[int]) -> Integers:
    return np.fromiter(values, np.intp, len(values))  # quicker than `np.array`, which looks at them twice


class Outline:
    def __init__(self, layout: Layout) -> None:
        parents, self.starts, self.ends = map(_integers, (layout.parents, layout.starts, layout.ends))
        self.boxes = _integers([block.box for block in layout.texts])
        """The box directly around each block."""
        self._jumps = [parents]  # each box's ancestor 1, 2, 4, 8… levels up
        while (further := self._jumps[-1][self._jumps[-1]]).any():
            self._jumps.append(further)
        sizes = self.ends - self.starts
        outermost = np.where(sizes[parents] == sizes, parents, np.arange(len(parents)))
        for _ in self._jumps:
            outermost = outermost[outermost]
        larger = parents[outermost]
        self.groups: list[Integers] = [np.where(sizes[self.boxes] > 1, self.boxes, larger[self.boxes])]
        """For each block, the smallest box that holds others too, then the next that holds more, and so on."""
        for _ in range(_GROUPS - 1):
            self.groups.append(larger[self.groups[-1]])

    def box_sums(self, rows: NDArray[Any]) -> NDArray[Any]:
        """For each box, the sum over its blocks."""
        running = np.zeros((*rows.shape[:-1], rows.shape[-1] + 1))
        rows.cumsum(-1, np.float64, running[..., 1:])
        return np.asarray(running.take(self.ends, -1) - running.take(self.starts, -1))

    def path_sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each block, the sum over the boxes around it."""
        size = len(self.boxes) + 1
        return (np.bincount(self.starts, values, size) - np.bincount(self.ends, values, size))[:-1].cumsum()

    def path_minimum(self, values: Floats) -> Floats:
        """For each block, the least value among the boxes around it."""
        for jump in self._jumps:
            values = np.minimum(values, values.take(jump, 0))
        return values.take(self.boxes, 0)

    def shared_with(self, block: int, sizes: Floats) -> Floats:
        """For each block, the size of the smallest box that holds both it and `block`."""
        return self.path_minimum(np.where((self.starts <= block) & (block < self.ends), sizes, 1))
