"""What any learner should beat."""

from dataclasses import dataclass

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.data.examples import NO_CLASS, Examples


class Majority:
    """Always the heaviest class of the training rows, like Weka's ZeroR."""

    def fit(self, train: Examples) -> "_Constant":
        labelled = train.y != NO_CLASS
        classes = len(train.schema.classes)
        totals = np.bincount(train.y[labelled], train.weights[labelled], classes)
        return _Constant(int(totals.argmax()))


@dataclass(frozen=True)
class _Constant:
    label: int

    def predict(self, X: Floats) -> Ints:
        return np.full(len(X), self.label)
