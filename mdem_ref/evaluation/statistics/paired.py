"""Tests of whether two learners differ on one dataset."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.rows import LearnerResult

Outcome = Literal["win", "tie", "loss"]


@dataclass(frozen=True)
class Difference:
    lead: float  # Above 0 if the first learner did better.
    p_value: float

    def outcome(self, alpha: float) -> Outcome:
        if self.p_value > alpha:
            return "tie"
        return "win" if self.lead > 0 else "loss"


@dataclass(frozen=True)
class PairedTest:
    """A test by its name, or the reason why none suits."""

    name: str = ""
    of: Callable[[LearnerResult, LearnerResult, Metric], Difference | None] = lambda *_: None
    why_none: str = ""


def leads(ours: LearnerResult, theirs: LearnerResult, metric: Metric) -> list[float]:
    """By how much `ours` is better, on each part on which both have a figure."""
    mine, others = (row.by_part.get(metric.key, {}) for row in (ours, theirs))
    return [metric.sign * (mine[part] - others[part]) for part in mine if part in others]


def corrected_t_test(differences: Sequence[float], test_to_train: float) -> Difference:
    """Nadeau and Bengio's (2003), as in Weka's Experimenter: two-sided, on two or more folds.

    Folds share training rows, so their results are not independent. The ratio of test rows to
    training rows widens the variance for that.
    """
    from scipy.special import stdtr

    count = len(differences)
    mean, variance = statistics.fmean(differences), statistics.variance(differences)
    if variance == 0:
        return Difference(mean, 1.0 if mean == 0 else 0.0)
    t = mean / math.sqrt((1 / count + test_to_train) * variance)
    return Difference(mean, float(2 * stdtr(count - 1, -abs(t))))


def _on_folds(ours: LearnerResult, theirs: LearnerResult, metric: Metric) -> Difference | None:
    differences = leads(ours, theirs, metric)
    return corrected_t_test(differences, ours.test_to_train) if len(differences) > 1 else None


CORRECTED_T_TEST = PairedTest("corrected t-test", _on_folds)


def _row_by_row(ours: LearnerResult, theirs: LearnerResult, metric: Metric) -> Difference | None:
    """On the rows that only one of the two gets right: exact, or for unequal weights by z."""
    from scipy.special import bdtr

    if not (ours.repeats and theirs.repeats):
        return None
    mine, others = ours.repeats[0].answers, theirs.repeats[0].answers
    if mine is None or others is None:
        return None
    right = [each.prediction.codes == each.actual for each in (mine.labelled(), others.labelled())]
    gains = mine.labelled().weights * (right[0].astype(float) - right[1])
    if not len(gains := gains[gains != 0]):
        return Difference(0.0, 1.0)
    if abs(gains).min() == abs(gains).max():
        fewer = int(min((gains > 0).sum(), (gains < 0).sum()))
        return Difference(float(gains.sum()), min(2 * float(bdtr(fewer, len(gains), 0.5)), 1.0))
    return Difference(
        float(gains.sum()), math.erfc(abs(gains.sum()) / math.sqrt(2 * gains @ gains))
    )


MCNEMARS_TEST = PairedTest("McNemar's test", _row_by_row)
