"""Scores blocks with the weights and the networks that scripts/train_main_content has learned.

model.npz was trained on the development split of WCXB, the Web Content Extraction Benchmark (© 2026 Murrough Foley,
CC BY 4.0). It holds numbers only.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hostwise_parser.documents.main_content.blocks import Head, Layout
from hostwise_parser.documents.main_content.features import ROLES, Description, describe
from hostwise_parser.documents.main_content.network import Committee
from hostwise_parser.documents.main_content.story import LEAST_PROSE
from hostwise_parser.documents.main_content.tokens import Floats
from hostwise_parser.documents.main_content.vocabulary import KINDS, Arrays, Vocabulary

FILE = Path(__file__).with_name("model.npz")
_SURE, _LEAST_IN_STORY = 0.8, 0.6
_RULED_OUT, _LEAST_CONTENT = 0.05, 5  # a chance, and the characters expected. Below both, the page has only its frame
_LARGE_MENU = 0.3  # of the page's text
_MAY_BE = 0.3  # of a kind
_INSETS = [ROLES[role] for role in ("related", "promotion", "aside", "comments")]
_CAPTIONS = [ROLES[role] for role in ("caption", "byline")]


class Judgement(NamedTuple):
    chances: list[float]
    """For each block, the probability that it is main content."""
    least: float
    """The least that is worth keeping. No block reaches it on a page that has no content."""
    kind: str
    """One of `KINDS`, or `story` for a piece of news or a blog post."""
    captions: list[bool]
    """For each block, whether it is in a figure or a byline."""


class Model:
    def __init__(self, arrays: Arrays) -> None:
        self._vocabulary, self._committee = Vocabulary(arrays), Committee(arrays)

    def judge(self, layout: Layout, head: Head) -> Judgement:
        page = describe(layout, head)
        kinds = self._vocabulary.kinds(page)
        scores = self._committee.scores(page, self._vocabulary.inputs(page, kinds))
        return judgement(page, head, kinds, 1 / (1 + np.exp(-scores.clip(-15, 15))))


def judgement(page: Description, head: Head, kinds: Floats, chances: Floats) -> Judgement:
    # A box that holds the surest paragraph is no inset, whatever its name. A long comment must not outweigh it.
    surest = (chances**8 * np.minimum(page.lengths, LEAST_PROSE)).argmax()
    apart = page.roles < page.roles[:, surest, None]
    # A manual's tables score high even in a menu. A menu that is much of the page may be what the page is for.
    if kinds[KINDS.index("documentation")] > _MAY_BE:
        menus = apart[ROLES["navigation"]] & (page.roles[ROLES["navigation"]] < _LARGE_MENU)
        chances = np.where(menus, chances**3 / 4, chances)
    is_thread = kinds[KINDS.index("forum")] > max(_MAY_BE, kinds[KINDS.index("article")] / 2)
    if is_thread:
        chances = _with_replies(page, chances)
    is_empty = chances @ page.lengths < _LEAST_CONTENT and chances.max() < _RULED_OUT
    least = _RULED_OUT if is_empty else best_threshold(chances, page.lengths)
    kind = "story" if not is_thread and _is_story(head, dict(zip(KINDS, kinds, strict=True))) else KINDS[kinds.argmax()]
    expected = chances * page.lengths
    # A story's own text scores high, so what is in doubt there is mostly a teaser, a notice or a comment.
    if kind == "story" and (chances * expected).sum() > _SURE * expected.sum():
        least = min(max(least, _LEAST_IN_STORY), float(chances[surest]))
        chances = np.where(apart[_INSETS].any(0), chances**5, chances)
    return Judgement(chances.tolist(), least, kind, np.logical_or(*apart[_CAPTIONS]).tolist())


def _with_replies(page: Description, chances: Floats) -> Floats:
    """Replies look like an article's comments, but have the classes of the posts that are kept, at whatever depth."""
    alike = np.unique(page.classes, return_inverse=True)[1]
    usual = (np.bincount(alike, chances * page.lengths) / np.bincount(alike, page.lengths))[alike]
    return np.where(page.lengths > LEAST_PROSE, np.maximum(chances, usual), chances)


def _is_story(head: Head, kinds: dict[str, float]) -> bool:
    """The page has to say so, and not to read like a manual, which may say so too."""
    claims = (head.kind == "article") + head.has_date
    return claims > 0 and kinds["article"] + 0.25 * claims > 0.75 and kinds["documentation"] < 0.4


@cache
def trained_model() -> Model:
    with np.load(FILE) as arrays:
        return Model(arrays)


def best_threshold(chances: Floats, lengths: Floats) -> float:
    """The one with the best expected F1. A page with no sure block so gets its likeliest ones."""
    order = np.argsort(-chances)
    found = (chances * lengths)[order].cumsum()
    return float(chances[order[(found / (lengths[order].cumsum() + found[-1])).argmax()]])
