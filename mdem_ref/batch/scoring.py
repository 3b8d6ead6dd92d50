"""A saved model's answers against the classes that a file gives, a chunk at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.errors import DataError
from mdem_ref.base.threshold import class_code
from mdem_ref.evaluation.confusion import Confusion
from mdem_ref.evaluation.metrics import (
    AVERAGE_PRECISION,
    FEW_CLASSES,
    Metric,
    are_usual,
    need_scores,
    with_rare_class,
)
from mdem_ref.evaluation.tally import Answers, Tally, mean_precision
from mdem_ref.learners.estimators import ranked
from mdem_ref.learners.protocol import Prediction

UNKNOWN_CLASS = "(not in training)"
_MOST_STEPS, _MOST_PARTS = 200_000, 200
_MERGED_SHARE = 0.0002  # A merged step of a curve has at most this much of the weight above it.


@dataclass(frozen=True)
class Scores:
    """Each metric's figure by its key, why any of them is NaN, and the confusion matrix."""

    metrics: Sequence[Metric]
    figures: dict[str, float]
    gaps: dict[str, str]
    matrix: dict[str, dict[str, float]]  # By actual, then predicted class.


class _Curve:
    """A class's precision-recall curve in bounded memory. Only past _MOST_STEPS is it inexact."""

    def __init__(self) -> None:
        self._parts: list[Floats] = []  # Each has the scores, and the weights of hits and misses.

    def add(self, is_hit: Bools, scores: Floats, weights: Floats) -> None:
        ranking = np.where(np.isnan(scores), -np.inf, scores)
        self._parts.append(np.array([ranking, weights * is_hit, weights * ~is_hit]))
        if len(self._parts) > _MOST_PARTS or sum(p.shape[1] for p in self._parts) > _MOST_STEPS:
            self._parts = [self.steps()]

    def steps(self) -> Floats:
        """Those three rows, with each score once, highest first."""
        steps = np.hstack(self._parts)
        steps = steps[:, np.argsort(-steps[0], kind="stable")]
        steps = _merged(steps, steps[0])
        if steps.shape[1] <= _MOST_STEPS:
            return steps
        return _merged(steps, np.log((steps[1] + steps[2]).cumsum()) // _MERGED_SHARE)


def _merged(steps: Floats, keys: Floats) -> Floats:
    """Each run of equal keys as one step, at its middle score."""
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    middles = (starts + np.append(starts[1:], len(keys))) // 2
    return np.vstack([steps[0, middles], np.add.reduceat(steps[1:], starts, axis=1)])


@dataclass
class Scorer:
    """Classes that the model does not know count as one more class, which it never predicts.

    `sizes` are the classes' weights in training, which say whether one is rare, and which. Without
    them, the rows that are scored do.
    """

    classes: Sequence[str]
    metrics: Sequence[Metric]
    sizes: Floats | None = None
    _confusion: Confusion | None = None
    _answers: list[Answers] = field(default_factory=list)  # Only if a metric ranks the rows.

    def __post_init__(self) -> None:
        codes = list(range(len(self.classes)))
        if self.sizes is not None:
            self.metrics = self._settled(self.sizes)
        area = next((each for each in self.metrics if each.key == AVERAGE_PRECISION.key), None)
        may_be_added = self.sizes is None and len(codes) <= FEW_CLASSES and are_usual(self.metrics)
        if area and area.positive is not None:
            codes = [class_code(area.positive, self.classes)]
        self._curves = {code: _Curve() for code in codes if area or may_be_added}
        self._keeps_answers = need_scores([each for each in self.metrics if each is not area])

    def _settled(self, sizes: Floats) -> list[Metric]:
        metrics = with_rare_class(self.metrics, sizes)
        return [each.about_rarest(self.classes, sizes) for each in metrics]

    @property
    def needs_scores(self) -> bool:
        """Whether `add` reads the scores of rows that have a class."""
        return self._keeps_answers or bool(self._curves)

    def add(self, actual: NDArray[Any], weights: Floats, prediction: Prediction) -> None:
        """Count some rows. In `actual`, -1 is no class, and codes past `classes` are unknown.

        Scores that are no probabilities are displacements, as `SavedModel.answer` gives them.
        """
        actual = np.minimum(actual, len(self.classes))
        so_far = self._confusion or Confusion.empty(len(self.classes) + 1)
        self._confusion = so_far.plus(actual, prediction.codes, weights)
        if not self.needs_scores or not (counts := (actual >= 0) & (weights > 0)).any():
            return
        if prediction.scores is not None and not prediction.is_probability:
            prediction = ranked(prediction.codes, prediction.scores)
        answers = Answers(np.arange(len(actual)), actual, weights, prediction).take(counts)
        if self._keeps_answers:
            self._answers.append(answers)
        if (scores := answers.prediction.scores) is None:
            self._curves = {}
            return
        for code, curve in self._curves.items():
            curve.add(answers.actual == code, scores[:, code], answers.weights)

    def scores(self) -> Scores | None:
        """Of the rows so far. None if no row has a class that the model knows."""
        if self._confusion is None or not self._confusion.weights[:-1].any():
            return None
        tally, figures, gaps = self._tally(self._confusion), {}, dict[str, str]()
        sizes = self._confusion.support[:-1] if self.sizes is None else self.sizes
        for metric in (metrics := self._settled(sizes)):
            if metric.key == AVERAGE_PRECISION.key and self._curves:
                curve = self._curves[class_code(metric.positive, self.classes)]
                figures[metric.key] = mean_precision(*curve.steps()[1:])
                continue
            try:
                figures[metric.key], gap = metric.value(tally), metric.obstacle(tally)
            except DataError as error:  # The costs have no row for the unknown class.
                figures[metric.key], gap = math.nan, error.cause.rstrip(".")
            gaps |= {metric.key: gap} if gap else {}
        return Scores(metrics, figures, gaps, tally.confusion.by_label(tally.classes))

    def _tally(self, confusion: Confusion) -> Tally:
        answers = Answers.joined(self._answers) if self._answers else None
        if not confusion.weights[-1].any():
            known = np.delete(confusion.weights[:-1], len(self.classes), axis=1)
            return Tally(self.classes, Confusion(known), answers)
        if answers and (made := answers.prediction).scores is not None:
            never = 0.0 if made.is_probability else -np.inf
            scores = np.column_stack([made.scores, np.full(len(made.codes), never)])
            answers = replace(answers, prediction=replace(made, scores=scores))
        return Tally((*self.classes, UNKNOWN_CLASS), confusion, answers)
