"""A saved model's answers against the classes that a file gives, a chunk at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError
from mdem_ref.evaluation.confusion import Confusion
from mdem_ref.evaluation.metrics import Metric, need_scores
from mdem_ref.evaluation.tally import Answers, Tally
from mdem_ref.learners.estimators import ranked
from mdem_ref.learners.protocol import Prediction

UNKNOWN_CLASS = "(not in training)"


@dataclass(frozen=True)
class Scores:
    """Each metric's figure by its key, why any of them is NaN, and the confusion matrix."""

    metrics: Sequence[Metric]
    figures: dict[str, float]
    gaps: dict[str, str]
    matrix: dict[str, dict[str, float]]  # By actual, then predicted class.


@dataclass
class Scorer:
    """Classes that the model does not know count as one more class, which it never predicts."""

    classes: Sequence[str]
    metrics: Sequence[Metric]
    _confusion: Confusion | None = None
    _answers: list[Answers] = field(default_factory=list)  # Only if a metric ranks the rows.

    def add(self, actual: NDArray[Any], weights: Floats, prediction: Prediction) -> None:
        """Count some rows. In `actual`, -1 is no class, and codes past `classes` are unknown.

        Scores that are no probabilities are displacements, as `SavedModel.answer` gives them.
        """
        actual = np.minimum(actual, len(self.classes))
        so_far = self._confusion or Confusion.empty(len(self.classes) + 1)
        self._confusion = so_far.plus(actual, prediction.codes, weights)
        if need_scores(self.metrics):
            if prediction.scores is not None and not prediction.is_probability:
                prediction = ranked(prediction.codes, prediction.scores)
            self._answers.append(Answers(np.arange(len(actual)), actual, weights, prediction))

    def scores(self) -> Scores | None:
        """Of the rows so far. None if no row has a class that the model knows."""
        if self._confusion is None or not self._confusion.weights[:-1].any():
            return None
        tally, figures, gaps = self._tally(self._confusion), {}, dict[str, str]()
        for metric in self.metrics:
            try:
                figures[metric.key], gap = metric.value(tally), metric.obstacle(tally)
            except DataError as error:  # The costs have no row for the unknown class.
                figures[metric.key], gap = math.nan, error.cause.rstrip(".")
            gaps |= {metric.key: gap} if gap else {}
        return Scores(self.metrics, figures, gaps, tally.confusion.by_label(tally.classes))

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
