"""Scores blocks with the weights and the boosted trees that scripts/train_main_content has learned.

model.npz was trained on the development split of WCXB, the Web Content Extraction Benchmark (© 2026 Murrough Foley,
CC BY 4.0). It holds numbers only.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hostwise_parser.documents.main_content.blocks import Head, Layout
from hostwise_parser.documents.main_content.features import describe, with_vocabulary
from hostwise_parser.documents.main_content.tokens import BUCKETS, Floats

FILE = Path(__file__).with_name("model.npz")
LEAVES = 16
_BLOCKS_AT_ONCE = 256
_SURE, _LEAST_IN_ARTICLE = 0.8, 0.62

Arrays = Mapping[str, NDArray[Any]]


class Forest:
    """All trees are evaluated at once, as in QuickScorer (Lucchese and others, 2015).

    A split that goes right rules out the leaves to its left, and a block ends in the first leaf that remains.
    """

    def __init__(self, arrays: Arrays) -> None:
        self._features, self._thresholds = arrays["features"], arrays["thresholds"][:, None]
        self._tests, self._ruled_out = arrays["tests"], arrays["ruled_out"][:, :, None]
        self._values = arrays["values"].ravel()
        self._first_leaves = np.arange(0, len(self._values), LEAVES, dtype=np.uint16)[:, None]

    def scores(self, rows: Floats) -> Floats:
        starts = range(0, rows.shape[1], _BLOCKS_AT_ONCE)
        return np.concatenate([self._scores(rows[:, at : at + _BLOCKS_AT_ONCE]) for at in starts])

    def _scores(self, rows: Floats) -> Floats:
        goes_right = (rows[self._features] > self._thresholds).astype(np.uint16)
        gone = np.zeros((len(self._first_leaves), rows.shape[1]), np.uint16)
        for tests, ruled_out in zip(self._tests, self._ruled_out, strict=True):
            gone |= goes_right.take(tests, 0) * ruled_out
        leaves = np.bitwise_count(gone & ~(gone + np.uint16(1)))
        scores: Floats = self._values.take(self._first_leaves + leaves).sum(0)
        return scores


class Model:
    def __init__(self, arrays: Arrays) -> None:
        self._weights = np.zeros((3, BUCKETS), np.float32)
        self._weights.ravel()[arrays["buckets"]] = arrays["weights"]
        self._forest = Forest(arrays)

    def judge(self, layout: Layout, head: Head) -> tuple[list[float], float]:
        """For each block the probability that it is main content, and the least that is worth keeping."""
        page = describe(layout, head)
        chances = 1 / (1 + np.exp(-self._forest.scores(with_vocabulary(page, self._weights))))
        least = best_threshold(chances, page.lengths)
        expected = chances * page.lengths
        # An article's own text scores high, so what is in doubt there is mostly a caption, a teaser or a notice.
        if head.kind == "article" and head.has_date and (chances * expected).sum() > _SURE * expected.sum():
            least = max(least, _LEAST_IN_ARTICLE)
        return chances.tolist(), least


@cache
def trained_model() -> Model:
    with np.load(FILE) as arrays:
        return Model(arrays)


def best_threshold(chances: Floats, lengths: Floats) -> float:
    """The one with the best expected F1. A page with no sure block so gets its likeliest ones."""
    order = np.argsort(-chances)
    found = (chances * lengths)[order].cumsum()
    return float(chances[order[(found / (lengths[order].cumsum() + found[-1])).argmax()]])
