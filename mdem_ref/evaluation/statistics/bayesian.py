"""Bayesian tests (Benavoli, Corani, Demšar and Zaffalon, 2017).

Each takes one learner's leads over another, and a region of practical equivalence: a lead from
-rope to +rope is too small to matter.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.core.errors import DataError
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.statistics.ranking import SAME

SAMPLES = 50_000
_PRIOR_WEIGHT = 0.5  # Of one imagined dataset on which the learners tie.


class Posterior(NamedTuple):
    """The probabilities that a learner is better than another, equivalent, and worse."""

    better: float = math.nan
    equivalent: float = math.nan
    worse: float = math.nan


def choose_rope(rope: float | None, metric: Metric) -> float:
    """The given one, in the metric's own units; or else a hundredth of the usual scale."""
    if rope is None:
        return 1.0 if metric.per_cent else 0.01
    if not (isinstance(rope, int | float | np.number) and 0 <= rope < math.inf):
        raise DataError(
            f"rope must be a difference in {metric.name} of 0 or more, such as "
            f"{choose_rope(None, metric):g}, not {rope!r}."
        )
    return float(rope)


def correlated_t_test(leads: Sequence[float], test_to_train: float, rope: float) -> Posterior:
    """On two or more folds of one dataset. The mean lead follows the corrected t-test's curve."""
    from scipy.special import stdtr

    count, mean = len(leads), float(np.mean(leads))
    scale = math.sqrt((1 / count + test_to_train) * np.var(leads, ddof=1))
    if scale <= SAME:
        better, worse = float(mean > rope + SAME), float(-mean > rope + SAME)
    else:
        better, worse = (float(stdtr(count - 1, (lead - rope) / scale)) for lead in (mean, -mean))
    return Posterior(better, max(1 - better - worse, 0.0), worse)


def signed_rank_test(leads: Sequence[float], rope: float, seed: int) -> Posterior:
    """Across datasets, with a lead on each.

    Each sample weighs the datasets at random, and votes for the region in which the means of
    pairs of leads have the most weight. A mean on a border counts half on each side.
    """
    with_prior = np.array([0.0, *leads])
    if np.abs(with_prior).max() <= SAME:
        return Posterior(0.0, 1.0, 0.0)
    means = (with_prior[:, None] + with_prior) / 2
    weights = _sampled_weights(len(leads), seed)

    def weight_above(margins: Floats) -> Floats:
        counted = (margins > SAME) + (np.abs(margins) <= SAME) / 2
        return np.asarray(np.einsum("ij,ij->i", weights @ counted, weights))

    better, worse = weight_above(means - rope), weight_above(-means - rope)
    votes = np.argmax([better, 1 - better - worse, worse], axis=0)
    return Posterior(*(np.bincount(votes, minlength=3) / SAMPLES).tolist())


@lru_cache(maxsize=1)
def _sampled_weights(datasets: int, seed: int) -> Floats:
    """RandomState gives the same numbers in every release of NumPy."""
    return np.random.RandomState(seed % 2**32).dirichlet([_PRIOR_WEIGHT] + [1] * datasets, SAMPLES)
