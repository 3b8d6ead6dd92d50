"""A stream's model for a learner that cannot update: it is fitted afresh on a sliding window."""

from collections.abc import Iterator

import numpy as np

from mdem_ref.base.arrays import Bools
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples, latest, learnable
from mdem_ref.learners.baselines import Majority
from mdem_ref.learners.protocol import Learner, Model, Prediction, concatenate, predict, unanswered
from mdem_ref.runtime.timing import untimed

_FEW_ROWS = 50  # Below this many, a learner may refuse a window and be none the worse for it.


class Refitting(Model):
    """Fits on the last `window` learned rows after every `every` labelled rows, learned or not.

    Before the first such fit it fits after 1, 2, 4, ... rows, so there is a model from the start.
    The majority class stands in for a learner that refuses so few.
    """

    def __init__(self, learner: Learner, window: int, every: int) -> None:
        self.method = f"refit every {every:,}"
        self._learner, self._window, self._every = learner, window, every
        self._seen = 0
        self._latest: Examples | None = None
        self._due: Examples | None = None  # The fit waits until a prediction needs it.
        self._model: Model | None = None

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        questions = (rows.take(span).take(asked[span]) for span in self._spans(rows, learn))
        parts = [self._predict(each) for each in questions if len(each)]
        with untimed():
            return concatenate(parts) if parts else unanswered(0, len(rows.schema.classes))

    def _spans(self, rows: Examples, learn: Bools) -> Iterator[slice]:
        """The runs of rows that share a model. Each is learned after it has been yielded."""
        counts = self._seen + np.cumsum(rows.y != NO_LABEL)
        learn, start = learn & learnable(rows), 0
        while start < len(rows):
            turn = self._next_turn()
            span = slice(start, min(int(counts.searchsorted(turn)) + 1, len(rows)))
            yield span
            with untimed():
                self._latest = latest(self._latest, rows.take(span).take(learn[span]), self._window)
            start, self._seen = span.stop, int(counts[span.stop - 1])
            if self._seen == turn and len(self._latest):
                self._due = self._latest

    def _next_turn(self) -> int:
        regular = (self._seen // self._every + 1) * self._every
        return min(regular, 1 << self._seen.bit_length()) if self._seen < self._every else regular

    def _predict(self, rows: Examples) -> Prediction:
        if self._due is not None:
            self._model, self._due = self._fit(self._due), None
        if self._model is None:
            return unanswered(len(rows), len(rows.schema.classes))
        return predict(self._model, rows)

    def _fit(self, train: Examples) -> Model:
        if (train.y == train.y[0]).all():
            return Majority().fit(train)
        self.refusal = None
        if len(train) >= min(_FEW_ROWS, self._window):
            return self._learner.fit(train)
        try:
            model = self._learner.fit(train)
            predict(model, train.take(slice(1)))  # k-NN with fewer than k rows fails only here.
        except Exception as error:
            self.refusal = error
            return Majority().fit(train)
        return model
