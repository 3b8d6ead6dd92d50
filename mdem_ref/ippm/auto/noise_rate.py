"""Estimates the share of wrong labels from the rows that the filter was surest of.

Where the class is beyond doubt, only a flip can make a label differ from the prediction. So the
rate of such differences among the surest predictions is the noise rate, or a little above it.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.saving import State, pack, unpack_floats, unpack_ints

_STANDARD_ERRORS = 7.0  # Thousands of cuts are tried, and a short lucky one must not win.
_ASSUMED_RIGHT = 100  # Rows counted as right beforehand, so that little evidence gives a low rate.
_FEWEST_RIGHT = 5
_HIGHEST_RATE = 0.49  # From one half on, no label would be likelier right than wrong.


@dataclass
class PredictionLog:
    """The latest predictions, each made before its label was seen.

    A prediction's `confidence` is the probability that it gave to the predicted class.
    """

    confidence: Floats = field(default_factory=lambda: np.empty(0))
    predicted: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    labels: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def __post_init__(self) -> None:
        self._order = np.argsort(-self.confidence, kind="stable")  # The surest, then the oldest.

    def add(self, probabilities: Floats, labels: Ints, limit: int) -> None:
        """Log probabilities of (rows, classes) with their labels, and keep the latest `limit`."""
        total = len(self.labels) + len(labels)
        order = np.append(self._order, np.arange(len(self.labels), total)) - max(total - limit, 0)
        self.confidence = np.append(self.confidence, probabilities.max(axis=1))[-limit:]
        self.predicted = np.append(self.predicted, probabilities.argmax(axis=1))[-limit:]
        self.labels = np.append(self.labels, labels)[-limit:]
        order = order[order >= 0]  # Nearly sorted already, and so quick to sort.
        self._order = order[np.argsort(-self.confidence[order], kind="stable")]

    def noise_rate(self, classes: int) -> float:
        """The estimated share of wrong labels; 0 unless two classes are recognised."""
        recognised = self._recognised(classes)
        if recognised.sum() < 2:
            return 0.0
        order = self._order
        if not recognised.all():
            order = order[(recognised[self.predicted] & recognised[self.labels])[order]]
        # The bound falls with each hit, so the best cut is just before a miss, or at the end.
        rows = np.flatnonzero(np.append((self.predicted != self.labels)[order], True))
        misses = np.arange(len(rows), dtype=np.float64)[rows > 0]
        rows = rows[rows > 0]
        cut = _upper_bound(misses, rows).argmin()
        share = misses[cut] / (rows[cut] + _ASSUMED_RIGHT)
        # Flips to the other classes were not counted, and are taken to be as common.
        wrong = share * (classes - 1) / (recognised.sum() - 1)
        return min(float(wrong / (wrong + 1 - share)), _HIGHEST_RATE)

    def _recognised(self, classes: int) -> Bools:
        """The classes that, when predicted, turn up as often as any other, give or take chance.

        A class that the attributes do not reveal is scattered among the rest just as flips are.
        Its rows must not pass for noise.
        """
        confusion = np.bincount(self.predicted * classes + self.labels, minlength=classes**2)
        confusion = confusion.reshape(classes, classes)
        right = confusion.diagonal().copy()
        np.fill_diagonal(confusion, 0)
        rival = confusion.max(axis=1)
        recognised: Bools = (right >= _FEWEST_RIGHT) & (right > rival - np.sqrt(right + rival))
        return recognised

    def to_state(self) -> State:
        return {
            "sureness": pack(self.confidence),
            "predicted": pack(self.predicted),
            "labels": pack(self.labels),
        }

    @classmethod
    def from_state(cls, state: State, classes: int) -> Self:
        confidence = unpack_floats(state, "sureness", [-1])
        return cls(
            confidence,
            unpack_ints(state, "predicted", confidence.shape, 0, classes - 1),
            unpack_ints(state, "labels", confidence.shape, 0, classes - 1),
        )


def _upper_bound(misses: Floats, rows: Ints) -> Floats:
    """Wilson's bound on the share of misses."""
    spread = np.sqrt(misses * (rows - misses) / rows + _STANDARD_ERRORS**2 / 4)
    bound: Floats = (misses + _STANDARD_ERRORS**2 / 2 + _STANDARD_ERRORS * spread) / (
        rows + _STANDARD_ERRORS**2
    )
    return bound
