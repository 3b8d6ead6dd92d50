"""Curves of one class against the rest as a threshold falls, and the areas under them."""

import math
from collections.abc import Callable

import numpy as np

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.tally import Tally


def threshold_steps(positive: Bools, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weight of positive and of negative rows at each distinct score, highest first."""
    ranks = np.unique(np.where(np.isnan(scores), -math.inf, scores), return_inverse=True)[1]
    hits, misses = (np.bincount(ranks, weights * each)[::-1] for each in (positive, ~positive))
    return hits.astype(np.float64), misses.astype(np.float64)


def roc_area(tally: Tally) -> float:
    """The chance that a row of a class outranks one of another. A tie counts half."""
    return _weighted_mean(
        tally,
        lambda hits, misses: ratio(misses @ (hits.cumsum() - hits / 2), hits.sum() * misses.sum()),
    )


def precision_recall_area(tally: Tally) -> float:
    """The mean precision at the rows of a class, which is also called average precision."""
    return _weighted_mean(
        tally,
        lambda hits, misses: ratio(hits @ (hits.cumsum() / (hits + misses).cumsum()), hits.sum()),
    )


def _weighted_mean(tally: Tally, area: Callable[[Floats, Floats], float]) -> float:
    """The classes' mean area, by their weight among the classified rows, as in the Explorer."""
    actual, scores, weights = tally.scored()
    sizes = tally.confusion.weights[:, :-1].sum(axis=1)
    total = sum(
        sizes[code] * area(*threshold_steps(actual == code, scores[:, code], weights))
        for code in np.flatnonzero(sizes)
    )
    return ratio(total, sizes.sum())
