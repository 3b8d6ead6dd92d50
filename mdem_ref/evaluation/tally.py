"""What is kept of a learner's answers on test rows, and the areas under their curves."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples
from mdem_ref.evaluation.confusion import Confusion, ratio
from mdem_ref.learners.protocol import Prediction, concatenate


@dataclass(frozen=True)
class Answers:
    """Test rows, one by one, with what was predicted for them."""

    rows: Ints  # Their positions in the dataset.
    actual: Ints
    weights: Floats
    prediction: Prediction

    def take(self, rows: Ints | Bools) -> Self:
        made = self.prediction.take(rows)
        return type(self)(self.rows[rows], self.actual[rows], self.weights[rows], made)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.actual for part in parts]),
            np.concatenate([part.weights for part in parts]),
            concatenate([part.prediction for part in parts]),
        )

    def labelled(self) -> Self:
        return self.take((self.actual != NO_LABEL) & (self.weights > 0))


@dataclass(frozen=True)
class Tally:
    """The confusion matrix of some test rows and, if they were kept, the answers behind it."""

    classes: Sequence[str]
    confusion: Confusion
    answers: Answers | None = None
    positive: int = 0  # The code of the class that a metric of one class is about.

    @classmethod
    def of(cls, test: Examples, prediction: Prediction, rows: Ints | None = None) -> Self:
        """The tally of a prediction. It keeps the answers if the rows' positions are given."""
        answers = None if rows is None else Answers(rows, test.y, test.weights, prediction)
        return cls(test.schema.classes, Confusion.of(test, prediction.codes), answers)

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """The tally of all the parts' rows together, as the Explorer pools its folds."""
        weights: Any = sum(part.confusion.weights for part in parts)
        kept = [part.answers for part in parts if part.answers is not None]
        answers = Answers.joined(kept) if len(kept) == len(parts) else None
        return cls(parts[0].classes, Confusion(weights), answers)

    def scored(self) -> tuple[Ints, Floats, Floats]:
        """The labelled rows' actual classes, scores (rows, classes) and weights."""
        answers = self.answers and self.answers.labelled()
        if answers is None or answers.prediction.scores is None:
            raise ValueError('there are no scores. Give the metric needs="scores".')
        return answers.actual, answers.prediction.scores, answers.weights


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
    """The mean precision at the rows of a class, averaged over the classes."""
    return _weighted_mean(tally, mean_precision)


def average_precision(tally: Tally) -> float:
    """The precision-recall area of the positive class alone."""
    actual, scores, weights = tally.scored()
    code = tally.positive
    return mean_precision(*threshold_steps(actual == code, scores[:, code], weights))


def mean_precision(hits: Floats, misses: Floats) -> float:
    """The precision-recall area of what `threshold_steps` gives."""
    return ratio(hits @ (hits.cumsum() / (hits + misses).cumsum()), hits.sum())


def _weighted_mean(tally: Tally, area: Callable[[Floats, Floats], float]) -> float:
    """The classes' mean area, by their weight among the classified rows, as in the Explorer."""
    actual, scores, weights = tally.scored()
    sizes = tally.confusion.weights[:, :-1].sum(axis=1)
    total = sum(
        sizes[code] * area(*threshold_steps(actual == code, scores[:, code], weights))
        for code in np.flatnonzero(sizes)
    )
    return ratio(total, sizes.sum())
