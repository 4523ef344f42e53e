"""The features that depend on what training has learned about words and class names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hostwise_parser.documents.main_content.features import Description, last_where, shifted, window_sums
from hostwise_parser.documents.main_content.tokens import BUCKETS, Floats, Tokens

Arrays = Mapping[str, NDArray[Any]]

KINDS = ("article", "collection", "documentation", "forum", "listing", "product", "service")


def scored_tokens(page: Description) -> tuple[Tokens, ...]:
    """Those whose weights say whether a block is content."""
    return page.words, page.box_names, page.inline_names


def telling_tokens(page: Description) -> tuple[Tokens, ...]:
    """Those whose weights say what kind of page it is."""
    return page.words, page.box_names, page.head_words


def profile(page: Description) -> Floats:
    """The mean of each feature over the page's text. It tells a thread from an article whatever their words."""
    return np.asarray(np.einsum("ij,j->i", page.rows, page.lengths / page.lengths.sum()))


class Vocabulary:
    def __init__(self, arrays: Arrays) -> None:
        self._weights = np.zeros((3, BUCKETS), np.float32)
        self._weights.ravel()[arrays["buckets"]] = arrays["weights"]
        self._is_rare = np.ones(BUCKETS, np.bool_)
        self._is_rare[arrays["common"]] = False
        self._kind_slopes, self._kind_bias = arrays["kind_slopes"], arrays["kind_bias"]
        self._kind_weights = np.vstack([np.zeros(len(KINDS)), arrays["kind_weights"]])
        self._kind_rows = np.zeros((3, BUCKETS), np.uint16)
        self._kind_rows.ravel()[arrays["kind_buckets"]] = np.arange(1, len(self._kind_weights))

    def kinds(self, page: Description) -> Floats:
        """For each of `KINDS`, about how likely the page is to be one."""
        scores = profile(page) @ self._kind_slopes + self._kind_bias
        for tokens, rows in zip(telling_tokens(page), self._kind_rows, strict=True):
            is_present = np.zeros(len(self._kind_weights), np.bool_)
            is_present[rows.take(tokens.buckets)] = True
            present = is_present[1:].nonzero()[0] + 1
            scores += self._kind_weights.take(present, 0).sum(0) / np.sqrt(len(present) + 5)
        return np.asarray(scores)

    def inputs(self, page: Description, kinds: Floats) -> Floats:
        """All of the page's features, with a row for each block."""
        outline, lengths = page.outline, page.lengths
        words, boxes, inline = (
            tokens.sums(row.take(tokens.buckets)) / np.sqrt(tokens.counts + 1)
            for tokens, row in zip(scored_tokens(page), self._weights, strict=True)
        )
        path = outline.path_sums(boxes)
        scores = np.array([words, path])
        rows = [*scores, inline, path - (path * lengths).sum() / lengths.sum(), path - path.max()]
        rows += [boxes[outline.boxes], outline.path_sums(np.minimum(boxes, 0)), outline.path_minimum(boxes)]
        rows += [*shifted(scores, 1), *shifted(scores, -1), window_sums(words, 3)]
        means = outline.box_sums(scores) / np.maximum(outline.ends - outline.starts, 1)
        for group in outline.groups[:3]:
            rows += [*means.take(group, 1), words[outline.starts[group]]]
        for template in page.templates:
            rows += [np.bincount(template, words)[template] / np.bincount(template)[template]]

        section = last_where(page.heading_levels > 0)
        rows += [words[section], words[last_where((page.heading_levels == 1) | (page.heading_levels == 2))]]
        rows += [np.bincount(section, words * lengths)[section] / np.bincount(section, lengths)[section]]
        after_title = (page.heading_levels > 0) & (np.arange(len(words)) > page.title_at)
        rows += [np.minimum.accumulate(np.where(after_title, words, 9)), *self._topic(page)]
        learned = np.concatenate([rows, kinds[:, None].repeat(len(words), 1)], dtype=np.float32)
        return np.concatenate([page.rows.T, np.arcsinh(learned).T], 1)

    def _topic(self, page: Description) -> list[Floats]:
        """Whether a block, and the boxes around it, say something new, and say it about the page's subject."""
        words, outline, lengths = page.words, page.outline, page.lengths
        is_rare, in_head = self._is_rare.take(words.buckets), np.zeros(BUCKETS, np.bool_)
        in_head[page.head_words.buckets] = True
        coarse = words.buckets >> 3
        uses = np.log(np.bincount(coarse).take(coarse), dtype=np.float32)
        rare = words.sums(is_rare)
        named = is_rare & in_head.take(words.buckets)
        on_subject = np.array([words.sums(is_rare * uses), words.sums(named)]) / (rare + 1)
        on_subject /= (on_subject * lengths).sum(1, keepdims=True) / lengths.sum() + 1e-3
        shares = np.array([words.sums(words.repeats()), words.counts - rare]) / (words.counts + 1)
        own = np.vstack([on_subject, shares])
        means = outline.box_sums(own * lengths) / (outline.box_sums(lengths) + 1)
        return [*own, *means.take(outline.groups[0], 1), *means.take(outline.groups[2], 1)]
