"""Fits the weights of words and names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from hostwise_parser.documents.main_content.features import Description
from hostwise_parser.documents.main_content.tokens import BUCKETS, Tokens
from hostwise_parser.documents.main_content.vocabulary import KINDS, profile, scored_tokens, telling_tokens

_LEAST_SITES = 5  # a word that fewer sites use gets no weight, so that nothing is learned about one site
_PENALTIES = (0.01, 0.05, 0.05)
_KIND_PENALTY = 0.7
_PROFILE_WEIGHT = 0.045  # of each of its numbers, beside the tokens


@dataclass
class Example:
    site: str
    kind: str
    page: Description
    labels: np.ndarray
    weights: np.ndarray
    """How much each block can change its page's F1."""
    sizes: np.ndarray
    """Each block's words."""
    wanted: int
    """The words of the labelled text."""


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
    """A ridge regression on which tokens a page has, and on its profile."""
    buckets, columns = [], []
    for part, tokens in enumerate(zip(*(telling_tokens(each.page) for each in examples), strict=True)):
        known = np.flatnonzero(_sites_using(examples, tokens) >= 2 * _LEAST_SITES)
        present = np.array([np.isin(known, its.buckets, kind="table") for its in tokens], np.float32)
        columns.append(present / np.sqrt(present.sum(1, keepdims=True) + 5))
        buckets.append(part * BUCKETS + known)
    profiles = np.array([profile(each.page) for each in examples])
    centre, scale = profiles.mean(0), _PROFILE_WEIGHT / (profiles.std(0) + 0.05)
    pages = np.hstack([*columns, (profiles - centre) * scale])
    wanted = np.array([[each.kind == kind for kind in KINDS] for each in examples], float)
    weights = pages.T @ np.linalg.solve(pages @ pages.T + _KIND_PENALTY * np.eye(len(pages)), wanted)
    slopes = weights[-len(scale) :] * scale[:, None]
    return {
        "kind_buckets": np.concatenate(buckets).astype(np.uint32),
        "kind_weights": weights[: -len(scale)].astype(np.float16),
        "kind_slopes": slopes,
        "kind_bias": -centre @ slopes,
    }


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
