"""The two baselines that a learner should beat: the majority class, and the last label."""

from dataclasses import dataclass

import numpy as np

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.learners.protocol import Learner, Method, Model, Prediction
from mdem_ref.runtime.kernels import blocks

MAJORITY, NO_CHANGE = "majority", "no-change"
_CELLS_AT_ONCE = 2**20


class Majority(Learner):
    """Always the heaviest class of the training rows, like Weka's ZeroR."""

    def fit(self, train: Examples) -> "_Constant":
        labelled = train.y != NO_LABEL
        classes = len(train.schema.classes)
        totals = np.bincount(train.y[labelled], train.weights[labelled], classes)
        return _Constant(int(totals.argmax()), _smoothed(totals.astype(np.float64)))

    def start(self, schema: Schema, window: int) -> "_RunningMajority":
        return _RunningMajority(np.zeros(len(schema.classes)))


class NoChange(Learner):
    """Always the last label seen. It is hard to beat on a stream whose labels come in runs."""

    def fit(self, train: Examples) -> "_Constant":
        labels = train.y[learnable(train)]
        label = int(labels[-1]) if len(labels) else NO_LABEL
        return _Constant(label, np.arange(len(train.schema.classes)) == label, False)

    def start(self, schema: Schema, window: int) -> "_LastLabel":
        return _LastLabel()


@dataclass(frozen=True)
class _Constant(Model):
    label: int
    scores: Floats | Bools
    is_probability: bool = True

    def predict_rows(self, rows: Examples) -> Prediction:
        scores = np.tile(self.scores.astype(np.float64), (len(rows), 1))
        return Prediction(np.full(len(rows), self.label), scores, self.is_probability)


def _smoothed(totals: Floats) -> Floats:
    """Each class's share, with one row added to each as in ZeroR."""
    return np.asarray((totals + 1) / (totals + 1).sum(axis=-1, keepdims=True))


@dataclass
class _RunningMajority(Model):
    totals: Floats

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        weights = np.where(learn & learnable(rows), rows.weights, 0)
        predicted = np.empty(len(rows), dtype=np.int64)
        shares = np.empty((len(rows), len(self.totals)))
        for span in blocks(len(rows), _CELLS_AT_ONCE // len(self.totals)):
            added = np.zeros((span.stop - span.start, len(self.totals)))
            added[np.arange(len(added)), rows.y[span]] = weights[span]
            totals = np.vstack([self.totals, added]).cumsum(axis=0)
            before, self.totals = totals[:-1], totals[-1].copy()
            predicted[span] = np.where(before.any(axis=1), before.argmax(axis=1), NO_LABEL)
            shares[span] = _smoothed(before)
        return Prediction(predicted, shares, is_probability=True).where(asked)


@dataclass
class _LastLabel(Model):
    label: int = NO_LABEL

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        learn = learn & learnable(rows)
        labels = np.append(self.label, rows.y[learn])
        self.label = int(labels[-1])
        codes = labels[learn.cumsum() - learn]
        scores = codes[:, None] == np.arange(len(rows.schema.classes))
        return Prediction(codes, scores.astype(np.float64)).where(asked)


METHODS = Method(MAJORITY, Majority), Method(NO_CHANGE, NoChange, needs_order=True)


def is_baseline(learner: str) -> bool:
    """Whether a table's row is of a baseline, behind any filter or none."""
    return learner.lower() in (MAJORITY, NO_CHANGE)
