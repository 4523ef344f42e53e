"""Fits the model's parts: weights for words and names, and boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass

import lightgbm
import numpy as np
from scipy import optimize, sparse, special

from hostwise_parser.documents.main_content.features import Description
from hostwise_parser.documents.main_content.model import LEAVES
from hostwise_parser.documents.main_content.tokens import BUCKETS, Tokens
from hostwise_parser.documents.main_content.vocabulary import KINDS, scored_tokens, telling_tokens

_LEAST_SITES = 5  # a word that fewer sites use gets no weight, so that nothing is learned about one site
_PENALTIES = (0.01, 0.05, 0.05, 0.02)
_KIND_PENALTY = 0.7
_ROWS = 90_000
_TREES = {
    "objective": "cross_entropy",
    "num_leaves": LEAVES,
    "learning_rate": 0.08,
    "feature_fraction": 0.25,
    "min_data_in_leaf": 150,
    "lambda_l2": 50,
    "max_bin": 31,
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}


@dataclass
class Example:
    site: str
    kind: str
    page: Description
    labels: np.ndarray
    weights: np.ndarray
    """How much each block can change its page's F1."""


def fit_vocabulary(examples: list[Example]) -> dict[str, np.ndarray]:
    """The arrays of a `Vocabulary`."""
    parts = zip(*(scored_tokens(each.page) for each in examples), strict=True)
    weights = np.concatenate([_regression(examples, tokens, part) for part, tokens in enumerate(parts)])
    buckets = np.flatnonzero(weights).astype(np.uint32)
    sites = _sites_using(examples, [each.page.words for each in examples])
    common = np.flatnonzero(2 * sites > len({each.site for each in examples})).astype(np.uint32)
    return {"buckets": buckets, "weights": weights[buckets].astype(np.float16), "common": common} | _fit_kinds(examples)


def _sites_using(examples: list[Example], tokens: Sequence[Tokens]) -> np.ndarray:
    """For each bucket, their number."""
    by_site: dict[str, list[np.ndarray]] = {}
    for each, its in zip(examples, tokens, strict=True):
        by_site.setdefault(each.site, []).append(its.buckets)
    sites = np.zeros(BUCKETS, np.intp)
    for its in by_site.values():
        sites[np.concatenate(its)] += 1  # once, however often a bucket is named
    return sites


def _fit_kinds(examples: list[Example]) -> dict[str, np.ndarray]:
    """A ridge regression on which tokens a page has."""
    buckets, columns = [], []
    for part, tokens in enumerate(zip(*(telling_tokens(each.page) for each in examples), strict=True)):
        known = np.flatnonzero(_sites_using(examples, tokens) >= 2 * _LEAST_SITES)
        present = np.array([np.isin(known, its.buckets, kind="table") for its in tokens], np.float32)
        columns.append(present / np.sqrt(present.sum(1, keepdims=True) + 5))
        buckets.append(part * BUCKETS + known)
    pages, wanted = np.hstack(columns), np.array([[each.kind == kind for kind in KINDS] for each in examples], float)
    weights = pages.T @ np.linalg.solve(pages @ pages.T + _KIND_PENALTY * np.eye(len(pages)), wanted)
    return {"kind_buckets": np.concatenate(buckets).astype(np.uint32), "kind_weights": weights.astype(np.float16)}


def _regression(examples: list[Example], tokens: Sequence[Tokens], part: int) -> np.ndarray:
    """A logistic one, on one of the parts of `scored_tokens`."""
    sites = _sites_using(examples, tokens)
    known = np.flatnonzero(sites >= _LEAST_SITES)
    counts = np.concatenate([its.counts for its in tokens]).astype(np.intp)
    entries = np.repeat(1 / np.sqrt(counts + 1), counts), np.concatenate([its.buckets for its in tokens])
    matrix = sparse.csr_array((*entries, np.append(0, counts.cumsum())), (len(counts), BUCKETS))[:, known]
    labels = np.concatenate([each.labels for each in examples])
    weights = np.concatenate(
        [np.sqrt(each.weights / len(each.weights)) if part != 1 else each.weights for each in examples]
    )
    starts = ends = np.arange(len(labels))
    ends = ends + 1
    if part == 1:  # a box counts for each of its blocks
        firsts = np.cumsum([0, *(len(each.labels) for each in examples)])
        starts = np.concatenate([each.page.outline.starts + at for each, at in zip(examples, firsts, strict=False)])
        ends = np.concatenate([each.page.outline.ends + at for each, at in zip(examples, firsts, strict=False)])
    size, penalty = len(labels) + 1, _PENALTIES[part]
    scale = 1 / np.sqrt(sites[known])  # evens out frequent and rare words, so that few steps are needed

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        values = scaled[1:] * scale
        own = matrix @ values
        scores = (np.bincount(starts, own, size) - np.bincount(ends, own, size))[:-1].cumsum() + scaled[0] / 30
        running = np.append(0, (weights * (special.expit(scores) - labels)).cumsum())
        slope = matrix.T @ (running[ends] - running[starts]) + penalty * values
        cost = (weights * (np.logaddexp(0, scores) - labels * scores)).sum() + penalty / 2 * (values**2).sum()
        return cost, np.append(running[-1] / 30, slope * scale)

    found = optimize.minimize(loss, np.zeros(len(known) + 1), jac=True, method="L-BFGS-B", options={"maxiter": 30})
    row = np.zeros(BUCKETS)
    row[known] = found.x[1:] * scale
    return row


def fit_forest(examples: list[Example], rows: list[np.ndarray], trees: int) -> dict[str, np.ndarray]:
    """The arrays of a `Forest`. Blocks that matter little are sampled, which saves most of the time."""
    weights = np.concatenate([each.weights for each in examples])
    chances = np.minimum(weights / weights.sum() * _ROWS, 1)
    taken = np.random.default_rng(0).random(len(weights)) < chances
    weights = weights[taken] / chances[taken]
    labels = np.concatenate([each.labels for each in examples])[taken]
    data = lightgbm.Dataset(np.hstack(rows).T[taken], labels, weight=weights / weights.mean())
    return _as_arrays(lightgbm.train(_TREES, data, trees))


def _as_arrays(booster: lightgbm.Booster) -> dict[str, np.ndarray]:
    trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    numbers: dict[tuple[int, float], int] = {}
    tests, ruled_out = np.zeros((2, LEAVES - 1, len(trees)), np.uint16)
    values = np.zeros((len(trees), LEAVES), np.float32)

    def add(node: dict, tree: int, first_leaf: int) -> int:
        """Returns the number of the leaf after the node's last."""
        if "leaf_value" in node:
            values[tree, first_leaf] = node["leaf_value"]
            return first_leaf + 1
        middle = add(node["left_child"], tree, first_leaf)
        tests[node["split_index"], tree] = numbers.setdefault((node["split_feature"], node["threshold"]), len(numbers))
        ruled_out[node["split_index"], tree] = (1 << middle) - (1 << first_leaf)
        return add(node["right_child"], tree, middle)

    for number, tree in enumerate(trees):
        add(tree, number, 0)
    features, thresholds = zip(*numbers, strict=True)
    arrays = {"features": np.array(features, np.uint16), "thresholds": np.array(thresholds, np.float32)}
    return arrays | {"tests": tests, "ruled_out": ruled_out, "values": values}
