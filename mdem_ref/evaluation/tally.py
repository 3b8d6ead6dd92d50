"""What is kept of a learner's answers on test rows. Every metric is computed from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.confusion import Confusion
from mdem_ref.learners.predictions import concatenate
from mdem_ref.learners.protocol import Prediction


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
