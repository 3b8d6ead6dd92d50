"""What any learner should beat."""

from dataclasses import dataclass

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.kernels import blocks
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.online import ROW_BY_ROW, learnable

NO_CHANGE = "no-change"
_CELLS_AT_ONCE = 2**20


class Majority:
    """Always the heaviest class of the training rows, like Weka's ZeroR."""

    def fit(self, train: Examples) -> "_Constant":
        labelled = train.y != NO_LABEL
        classes = len(train.schema.classes)
        totals = np.bincount(train.y[labelled], train.weights[labelled], classes)
        return _Constant(int(totals.argmax()))

    def start(self, schema: Schema, window: int) -> "_RunningMajority":
        return _RunningMajority(np.zeros(len(schema.classes)))


class NoChange:
    """Always the last label seen. It is hard to beat on a stream whose labels come in runs."""

    def fit(self, train: Examples) -> "_Constant":
        labels = train.y[learnable(train)]
        return _Constant(int(labels[-1]) if len(labels) else NO_LABEL)

    def start(self, schema: Schema, window: int) -> "_LastLabel":
        return _LastLabel()


@dataclass(frozen=True)
class _Constant:
    label: int

    def predict(self, X: Floats) -> Ints:
        return np.full(len(X), self.label)


@dataclass
class _RunningMajority:
    totals: Floats
    method: str = ROW_BY_ROW

    def test_then_train(self, rows: Examples, learn: Bools) -> Ints:
        weights = np.where(learn & learnable(rows), rows.weights, 0)
        predicted = np.empty(len(rows), dtype=np.int64)
        for span in blocks(len(rows), _CELLS_AT_ONCE // len(self.totals)):
            added = np.zeros((span.stop - span.start, len(self.totals)))
            added[np.arange(len(added)), rows.y[span]] = weights[span]
            totals = np.vstack([self.totals, added]).cumsum(axis=0)
            before, self.totals = totals[:-1], totals[-1].copy()
            predicted[span] = np.where(before.any(axis=1), before.argmax(axis=1), NO_LABEL)
        return predicted


@dataclass
class _LastLabel:
    label: int = NO_LABEL
    method: str = ROW_BY_ROW

    def test_then_train(self, rows: Examples, learn: Bools) -> Ints:
        learn = learn & learnable(rows)
        labels = np.append(self.label, rows.y[learn])
        self.label = int(labels[-1])
        return np.asarray(labels[learn.cumsum() - learn])
