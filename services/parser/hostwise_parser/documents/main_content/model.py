"""Scores blocks with the weights and the boosted trees that scripts/train_main_content has learned.

model.npz was trained on the development split of WCXB, the Web Content Extraction Benchmark (© 2026 Murrough Foley,
CC BY 4.0). It holds numbers only.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hostwise_parser.documents.main_content.blocks import Head, Layout
from hostwise_parser.documents.main_content.features import ROLES, Description, describe
from hostwise_parser.documents.main_content.tokens import Floats
from hostwise_parser.documents.main_content.vocabulary import KINDS, Arrays, Vocabulary

FILE = Path(__file__).with_name("model.npz")
LEAVES = 16
_BLOCKS_AT_ONCE = 256
_SURE, _LEAST_IN_STORY = 0.8, 0.6
_INSETS = [ROLES[role] for role in ("related", "promotion", "aside", "comments")]
_CAPTIONS = [ROLES[role] for role in ("caption", "byline")]


class Judgement(NamedTuple):
    chances: list[float]
    """For each block, the probability that it is main content."""
    least: float
    """The least that is worth keeping."""
    kind: str
    """One of `KINDS`, or `story` for a piece of news or a blog post."""
    captions: list[bool]
    """For each block, whether it is in a figure or a byline."""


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
        self._vocabulary, self._forest = Vocabulary(arrays), Forest(arrays)

    def judge(self, layout: Layout, head: Head) -> Judgement:
        page = describe(layout, head)
        kinds = self._vocabulary.kinds(page)
        chances = 1 / (1 + np.exp(-self._forest.scores(self._vocabulary.rows(page, kinds))))
        return judgement(page, head, kinds, chances)


def judgement(page: Description, head: Head, kinds: Floats, chances: Floats) -> Judgement:
    least = best_threshold(chances, page.lengths)
    # A box that holds the surest paragraph is no inset, whatever its name.
    surest = (chances**4 * np.minimum(page.lengths, 400)).argmax()
    apart = page.roles < page.roles[:, surest, None]
    kind = "story" if _is_story(head, dict(zip(KINDS, kinds, strict=True))) else KINDS[kinds.argmax()]
    expected = chances * page.lengths
    # A story's own text scores high, so what is in doubt there is mostly a teaser, a notice or a comment.
    if kind == "story" and (chances * expected).sum() > _SURE * expected.sum():
        least = min(max(least, _LEAST_IN_STORY), float(chances[surest]))
        chances = np.where(apart[_INSETS].any(0), chances**3, chances)
    return Judgement(chances.tolist(), least, kind, np.logical_or(*apart[_CAPTIONS]).tolist())


def _is_story(head: Head, kinds: dict[str, float]) -> bool:
    """The page has to say so, and not to read like a thread or a manual, which may say so too."""
    claims = (head.kind == "article") + head.has_date
    return claims > 0 and kinds["article"] + 0.25 * claims > 0.75 and max(kinds["forum"], kinds["documentation"]) < 0.4


@cache
def trained_model() -> Model:
    with np.load(FILE) as arrays:
        return Model(arrays)


def best_threshold(chances: Floats, lengths: Floats) -> float:
    """The one with the best expected F1. A page with no sure block so gets its likeliest ones."""
    order = np.argsort(-chances)
    found = (chances * lengths)[order].cumsum()
    return float(chances[order[(found / (lengths[order].cumsum() + found[-1])).argmax()]])
