"""The corrected resampled t-test (Nadeau and Bengio, 2003), as Weka's Experimenter applies it."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mdem_ref.core.errors import DataError

DEFAULT_ALPHA = 0.05
Outcome = Literal["win", "tie", "loss"]


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise DataError(f"alpha must lie between 0 and 1, such as 0.05, not {alpha}.")


@dataclass(frozen=True)
class TTest:
    difference: float
    p_value: float

    def outcome(self, alpha: float) -> Outcome:
        if self.p_value > alpha:
            return "tie"
        return "win" if self.difference > 0 else "loss"


def paired_t_test(
    ours: Mapping[Any, float], theirs: Mapping[Any, float], test_to_train: float
) -> TTest | None:
    """Of two learners' accuracies by fold, on the folds that both have, if there are two."""
    differences = [ours[fold] - theirs[fold] for fold in ours if fold in theirs]
    return corrected_t_test(differences, test_to_train) if len(differences) > 1 else None


def corrected_t_test(differences: Sequence[float], test_to_train: float) -> TTest:
    """Two-sided, on two or more per-fold differences.

    Folds share training rows, so their results are not independent. The ratio of test rows to
    training rows widens the variance for that.
    """
    from scipy.special import stdtr

    count = len(differences)
    mean, variance = statistics.fmean(differences), statistics.variance(differences)
    if variance == 0:
        return TTest(mean, 1.0 if mean == 0 else 0.0)
    t = mean / math.sqrt((1 / count + test_to_train) * variance)
    return TTest(mean, float(2 * stdtr(count - 1, -abs(t))))
