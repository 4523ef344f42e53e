"""Fits the networks by gradient descent, a few pages at a time, to the F1 of each page."""

import numpy as np
from fitting import Example
from scipy import sparse, special

from hostwise_parser.documents.main_content.network import LAYERS, Network, Surroundings

_NETWORKS, _WIDTH, _TOLD = 2, 64, 12
_ROUNDS, _PAGES_AT_ONCE = 7, 4
_RATE, _DECAY = 0.003, 0.1
_DROPPED = 0.15  # of a page's features, so that none is relied on
_F1_WEIGHT = 32  # against the cross-entropy, which keeps the scores near to odds
_STEEPEST = 12  # a page whose slope is steeper mostly has a wrong label, such as one that stops halfway

Layers = dict[str, np.ndarray]


class Lesson:
    """One page, made ready for many steps."""

    def __init__(self, example: Example, inputs: np.ndarray) -> None:
        self._example, self._inputs = example, inputs
        self.surroundings = around = Surroundings(example.page)
        means, size = np.arange(around.starts.size), len(around.order)
        opened, closed = (
            sparse.csr_array((around.scales.ravel(), (side.ravel(), means)), (size + 1, len(means)))
            for side in (around.starts, around.ends)
        )
        self._steps = (opened - closed)[:-1]
        self._unsorted = sparse.csr_array((around.weights.ravel(), (around.order, np.arange(size))))

    def slopes(self, network: Network, mask: np.ndarray) -> Layers:
        """Of the loss, by each weight."""
        layers, inputs = network.layers, self._inputs * mask
        own, heard, joint, scores = network.activity(inputs, self.surroundings)
        by_score = self._by_score(scores).astype(np.float32)
        by_sum = np.outer(by_score, layers["score"])
        by_joint = by_sum * (joint > 0)
        by_heard = by_joint @ layers["joint"].T
        by_told = self._unsorted @ (self._steps @ by_heard[:, _WIDTH:].reshape(-1, _TOLD)).cumsum(0)
        by_own = (by_sum + by_heard[:, :_WIDTH] + by_told @ layers["told"].T) * (own > 0)
        return {
            "own": inputs.T @ by_own,
            "own_bias": by_own.sum(0),
            "told": own.T @ by_told,
            "joint": heard.T @ by_joint,
            "joint_bias": by_joint.sum(0),
            "score": by_score @ (own + joint),
            "score_bias": by_score.sum(keepdims=True),
        }

    def _by_score(self, scores: np.ndarray) -> np.ndarray:
        """The F1 is that of keeping each block in part, by its probability."""
        each, chances = self._example, special.expit(scores.clip(-15, 15))
        words = chances @ each.sizes + each.wanted
        f1 = 2 * (chances * each.labels) @ each.sizes / words
        gains = each.sizes * (2 * each.labels - f1) / words
        return each.weights * (chances - each.labels) - _F1_WEIGHT * gains * chances * (1 - chances)


def fit_committee(examples: list[Example], inputs: list[np.ndarray]) -> Layers:
    """The arrays of a `Committee`, which takes its inputs without the scaling that they have here."""
    random = np.random.default_rng(0)
    sample = np.vstack([random.choice(each, 40) for each in inputs])
    centre, spread = sample.mean(0), sample.std(0) + 0.05
    lessons = [Lesson(example, (each - centre) / spread) for example, each in zip(examples, inputs, strict=True)]
    sizes = len(centre), lessons[0].surroundings.starts.shape[1]
    members = [_descend(Network(_random_layers(*sizes, random)), lessons, random) for _ in range(_NETWORKS)]
    layers = {name: np.array([member[name] for member in members]) for name in LAYERS}
    own = layers["own"] / spread[:, None]
    return layers | {"own": own, "own_bias": layers["own_bias"] - centre @ own}


def _random_layers(features: int, surroundings: int, random: np.random.Generator) -> Layers:
    shapes = {"own": (features, _WIDTH), "told": (_WIDTH, _TOLD), "joint": (_WIDTH + surroundings * _TOLD, _WIDTH)}
    shapes |= {"score": (_WIDTH,)}
    layers = {name: random.normal(0, 0.6 / shape[0] ** 0.5, shape) for name, shape in shapes.items()}
    layers |= {"own_bias": np.zeros(_WIDTH), "joint_bias": np.zeros(_WIDTH), "score_bias": np.zeros(1)}
    return {name: values.astype(np.float32) for name, values in layers.items()}


def _limited(slopes: Layers) -> Layers:
    length = sum(float(np.vdot(each, each)) for each in slopes.values()) ** 0.5
    return {name: each * (_STEEPEST / max(length, _STEEPEST)) for name, each in slopes.items()}


def _descend(network: Network, lessons: list[Lesson], random: np.random.Generator) -> Layers:
    """AdamW. The result is a running mean of the weights, which varies less than the last ones do."""
    order = np.concatenate([random.permutation(len(lessons)) for _ in range(_ROUNDS)])
    steps, features = len(order) // _PAGES_AT_ONCE, len(network.layers["own"])
    momentum, squares, mean = ({name: 0 * values for name, values in network.layers.items()} for _ in range(3))
    for step, pages in enumerate(np.array_split(order, steps), 1):
        masks = (random.random((len(pages), features)) > _DROPPED) / np.float32(1 - _DROPPED)
        slopes = [_limited(lessons[page].slopes(network, mask)) for page, mask in zip(pages, masks, strict=True)]
        rate = _RATE * min(1, step / 50) * (1 - 0.8 * step / steps)
        for name, values in network.layers.items():
            slope = sum(each[name] for each in slopes) + 1e-12  # numbers that fade towards zero are slow to work with
            momentum[name] += 0.1 * (slope - momentum[name])
            squares[name] += max(0.01, 1 / step) * (slope**2 - squares[name])
            values -= rate * (momentum[name] / (np.sqrt(squares[name]) + 1e-6) + _DECAY * values)
            mean[name] += max(1 / step, 4 / steps) * (values - mean[name])
    return mean
