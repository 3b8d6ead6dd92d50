"""ROC and reliability curves, from the answers that a row's repeats kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.evaluation.areas import threshold_steps
from mdem_ref.evaluation.tally import Tally

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201) ** 2  # Closest where a good curve is steepest.
BINS = 10


class RocCurve(NamedTuple):
    """The true positive rate at each of FALSE_POSITIVE_RATES, and the exact area."""

    heights: Floats
    area: float


class Reliability(NamedTuple):
    """For each bin that has rows: the mean probability, how often it came true, and its share."""

    stated: Floats
    observed: Floats
    shares: Floats


def roc_curves(repeats: Sequence[Tally]) -> dict[int, RocCurve]:
    """By class code: that class against the rest, as the mean over the repeats."""
    curves: dict[int, list[RocCurve]] = {}
    for tally in repeats:
        actual, scores, weights = tally.scored()
        present = np.unique(actual).tolist()
        for code in present if len(present) > 1 else ():
            steps = threshold_steps(actual == code, scores[:, code], weights)
            true, false = (np.append(0, each.cumsum() / each.sum()) for each in steps)
            area = float(np.diff(false) @ (true[1:] + true[:-1]) / 2)
            heights = np.interp(FALSE_POSITIVE_RATES, false, true)
            curves.setdefault(code, []).append(RocCurve(heights, area))
    return {code: mean_curve(each) for code, each in curves.items()}


def mean_curve(curves: Sequence[RocCurve], weights: Floats | None = None) -> RocCurve:
    """The mean height at each false positive rate. Its area is the mean of the areas."""
    return RocCurve(
        np.average([curve.heights for curve in curves], axis=0, weights=weights),
        float(np.average([curve.area for curve in curves], weights=weights)),
    )


def reliability(repeats: Sequence[Tally], code: int | None = None) -> Reliability:
    """Of the probability of this class, or else of each row's likeliest. It pools the repeats."""
    sums = np.zeros((3, BINS))
    for tally in repeats:
        actual, scores, weights = tally.scored()
        named = scores.argmax(axis=1) if code is None else np.full(len(actual), code)
        stated = scores[np.arange(len(actual)), named]
        bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], stated)
        weights, stated = weights * ~np.isnan(stated), np.nan_to_num(stated)
        sums += [np.bincount(bins, weights * each, BINS) for each in (stated, actual == named, 1)]
    stated, observed, sizes = sums[:, sums[2] > 0]
    return Reliability(stated / sizes, observed / sizes, sizes / sizes.sum())
