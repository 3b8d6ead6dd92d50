"""The audit from start to end, and the audit as a filter."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from mdem_ref.core.arrays import TIE, Bools, Floats, Ints, first_highest
from mdem_ref.core.errors import DataError, option
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.audit import LEARNER, THRESHOLD
from mdem_ref.learners.audit.flip_rates import flip_rates
from mdem_ref.learners.audit.folds import Folds, deal_folds, with_sorted_labels
from mdem_ref.learners.audit.posterior import true_class_chances
from mdem_ref.learners.predictions import predict
from mdem_ref.learners.protocol import Learner, Method
from mdem_ref.learners.registry import create_learner

MOST_CELLS = 50_000_000  # Rows times classes. The audit holds several arrays of that size.
_LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Findings:
    """What the audit makes of some rows, in their order.

    Attributes:
        p_wrong: The chance that each label is wrong; 0 for a row without one.
        suggested: Each row's likeliest class other than its label, or -1 if there is none.
        flagged: Whether `p_wrong` is above the threshold.
        expected: (classes, classes): how many rows of true class k are estimated to be labelled j.
        recognised: For each class, whether the learner finds it more often than guessing would.
    """

    p_wrong: Floats
    suggested: Ints
    flagged: Bools
    expected: Floats
    recognised: Bools


@dataclass(frozen=True)
class LabelAudit:
    """Judges each label by a model that has not seen it. It is also a Filter."""

    learner: Learner
    threshold: float = THRESHOLD

    def __post_init__(self) -> None:
        if not (isinstance(self.threshold, Real) and 0 < self.threshold < 1):
            raise DataError(
                f"the threshold is a chance between 0 and 1, such as 0.8, not {self.threshold!r}."
            )

    def keep(self, rows: Examples) -> Bools:
        """Whether each row escapes being flagged."""
        return ~self.judge(rows).flagged

    def judge(self, rows: Examples) -> Findings:
        """The findings on these rows. Their order, and that of any labels, plays no part."""
        classes = len(rows.schema.classes)
        p_wrong, suggested = np.zeros(len(rows)), np.full(len(rows), NO_LABEL)
        expected, recognised = np.zeros((classes, classes)), np.zeros(classes, np.bool_)
        labelled = np.flatnonzero(rows.y != NO_LABEL)
        if len(np.unique(rows.y[labelled])) > 1:
            _check_size(len(labelled), classes)
            recoded, new_codes = with_sorted_labels(rows.take(labelled))
            folds = deal_folds(recoded)
            recoded, places = recoded.take(folds.order), labelled[folds.order]
            present, y = np.unique(recoded.y, return_inverse=True)
            codes = np.argsort(new_codes)[present]
            probabilities = _out_of_fold(self.learner, recoded, folds)[:, present]
            rates = flip_rates(probabilities, y)
            others = true_class_chances(probabilities, y, rates.matrix)
            others[np.arange(len(y)), y] = 0
            others[rates.rare[y]] *= THRESHOLD  # They are ranked, but not flagged.
            recognised[codes] = rates.recognised
            p_wrong[places] = np.minimum(others.sum(axis=1), 1)
            suggested[places] = codes[first_highest(others)]
            expected[np.ix_(codes, codes)] = [np.bincount(y, chances) for chances in others.T]
        flagged = p_wrong > self.threshold + TIE
        return Findings(p_wrong, suggested, flagged, expected, recognised)


def _check_size(rows: int, classes: int) -> None:
    if max(rows, classes) * classes > MOST_CELLS:
        raise DataError(
            f"{rows:,} rows of {classes:,} classes are too many to audit: rows times classes may "
            f"be {MOST_CELLS:,}. Check {option('class_column')}, or audit the file in parts."
        )


def _out_of_fold(learner: Learner, rows: Examples, folds: Folds) -> Floats:
    """Each row's probabilities from the other folds. Rows with equal values share their mean."""
    classes = len(rows.schema.classes)
    probabilities = np.full((len(rows), classes), 1 / classes)
    for fold in np.unique(folds.folds):
        test = folds.folds == fold
        train = folds.taught & ~test
        if rows.weights[train].any():
            answer = predict(learner.fit(rows.take(train)), rows.take(test))
            if answer.scores is None or not answer.is_probability:
                raise DataError(
                    "the audit needs probabilities, and this learner gives none. "
                    "Use one that does, such as mdem-auto, NB or RandomForest."
                )
            probabilities[test] = answer.scores
    if not np.isfinite(probabilities).all():
        raise DataError("the learner gave a probability that is not a number. Try another.")
    sizes = np.bincount(folds.groups)
    means = np.add.reduceat(probabilities, sizes.cumsum() - sizes) / sizes[:, None]
    return np.maximum(means, _LEAST_PROBABILITY)[folds.groups]


def _filter(schema: Schema, learner: str = LEARNER, threshold: float = THRESHOLD) -> LabelAudit:
    return LabelAudit(create_learner(learner), threshold)


METHOD = Method("audit", _filter, {"learner": str, "threshold": float}, needs_all_rows=True)
