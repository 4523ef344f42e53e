"""Small neural networks that score each block by its own features and by what they make of the blocks around it."""

from typing import NamedTuple

import numpy as np

from hostwise_parser.documents.main_content.features import Description
from hostwise_parser.documents.main_content.tokens import Floats
from hostwise_parser.documents.main_content.vocabulary import Arrays

LAYERS = ("own", "own_bias", "told", "joint", "joint_bias", "score", "score_bias")
_BLOCKS_AT_ONCE = 16  # for a larger product, numpy's BLAS wakes threads that use more CPU than they save


class Surroundings:
    """For each block: the one before, the one after, two boxes around it, the page, and the blocks set like it.

    Each is a range of `order`, which has the blocks as they come and then again sorted by their template.
    """

    def __init__(self, page: Description) -> None:
        outline, template, count = page.outline, page.templates[1], len(page.lengths)
        place, (near, _, far, *_) = np.arange(count), outline.groups
        alike = count + template  # a template's number is the place of its first block, once they are sorted
        self.order = np.concatenate([place, template.argsort()])
        ranges = [
            (np.maximum(place - 1, 0), place),
            (place + 1, np.minimum(place + 2, count)),
            (outline.starts[near], outline.ends[near]),
            (outline.starts[far], outline.ends[far]),
            (0 * place, 0 * place + count),
            (alike, alike + np.bincount(template)[template]),
        ]
        self.starts, self.ends = np.array(ranges).transpose(1, 2, 0).copy()
        self.weights = np.sqrt(page.lengths)[self.order, None]
        self.scales = 1 / np.maximum(self._sums(self.weights), 1)

    def means(self, values: Floats) -> Floats:
        """For each block, the mean of each column in each of its surroundings."""
        sums = self._sums(values.take(self.order, 0) * self.weights)
        sums *= self.scales
        return sums.reshape(len(values), -1)

    def _sums(self, values: Floats) -> Floats:
        running = np.zeros((len(values) + 1, values.shape[1]), np.float32)
        values.cumsum(0, out=running[1:])
        return np.asarray(running.take(self.ends, 0) - running.take(self.starts, 0))


class Activity(NamedTuple):
    """Each layer's values, with a row for each block."""

    own: Floats
    heard: Floats
    """A block's own values, and what its surroundings have told."""
    joint: Floats
    scores: Floats


class Network:
    def __init__(self, layers: Arrays) -> None:
        self.layers = layers

    def activity(self, inputs: Floats, surroundings: Surroundings) -> Activity:
        layers = self.layers
        own = np.maximum(_product(inputs, layers["own"]) + layers["own_bias"], 0)
        heard = np.concatenate([own, surroundings.means(_product(own, layers["told"]))], 1)
        joint = np.maximum(_product(heard, layers["joint"]) + layers["joint_bias"], 0)
        return Activity(own, heard, joint, np.einsum("ij,j->i", own + joint, layers["score"]) + layers["score_bias"])


class Committee:
    """Networks that were trained alike but for chance. Their mean errs less than any one of them."""

    def __init__(self, arrays: Arrays) -> None:
        members = zip(*(arrays[name] for name in LAYERS), strict=True)
        self._networks = [Network(dict(zip(LAYERS, member, strict=True))) for member in members]

    def scores(self, page: Description, inputs: Floats) -> Floats:
        """For each block, the log-odds that it is main content."""
        surroundings = Surroundings(page)
        scores = np.array([network.activity(inputs, surroundings).scores for network in self._networks])
        return np.asarray(scores.sum(0) / len(scores))


def _product(rows: Floats, weights: Floats) -> Floats:
    whole = len(rows) - len(rows) % _BLOCKS_AT_ONCE
    stacked = rows[:whole].reshape(-1, _BLOCKS_AT_ONCE, len(weights)) @ weights
    return np.concatenate([stacked.reshape(whole, weights.shape[1]), rows[whole:] @ weights])
