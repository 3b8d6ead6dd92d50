"""Estimates the share of wrong labels from the rows that the filter was surest of.

Where the class is beyond doubt, only a flip can make a label differ from the prediction. So the
rate of such differences among the surest predictions is the noise rate, or a little above it.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.saving import State, pack, unpack_floats, unpack_ints

_SEARCH = 7.0  # Standard errors. Thousands of cuts are tried, and a short lucky one must not win.
_ASSUMED_RIGHT = 100  # Rows counted as right beforehand, so that little evidence gives a low rate.
_FEWEST_RIGHT = 5
_HIGHEST = 0.49  # From one half on, no label would be likelier right than wrong.


@dataclass
class TrackRecord:
    """The latest predictions, each made before its label was seen."""

    sureness: Floats = field(default_factory=lambda: np.empty(0))
    predicted: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    labels: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def add(self, probabilities: Floats, labels: Ints, limit: int) -> None:
        self.sureness = np.append(self.sureness, probabilities.max(axis=1))[-limit:]
        self.predicted = np.append(self.predicted, probabilities.argmax(axis=1))[-limit:]
        self.labels = np.append(self.labels, labels)[-limit:]

    def noise_rate(self, classes: int) -> float:
        recognised = self._recognised(classes)
        if recognised.sum() < 2:
            return 0.0
        usable = recognised[self.predicted] & recognised[self.labels]
        order = np.argsort(-self.sureness[usable], kind="stable")
        misses = np.cumsum((self.predicted != self.labels)[usable][order])
        rows = np.arange(1.0, len(misses) + 1)
        cut = _upper_bound(misses, rows).argmin()
        share = misses[cut] / (rows[cut] + _ASSUMED_RIGHT)
        # Flips to the other classes were not counted, and are taken to be as common.
        wrong = share * (classes - 1) / (recognised.sum() - 1)
        return min(float(wrong / (wrong + 1 - share)), _HIGHEST)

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
        return {name: pack(array) for name, array in vars(self).items()}

    @classmethod
    def from_state(cls, state: State, classes: int) -> Self:
        sureness = unpack_floats(state, "sureness", [-1])
        return cls(
            sureness,
            unpack_ints(state, "predicted", sureness.shape, 0, classes - 1),
            unpack_ints(state, "labels", sureness.shape, 0, classes - 1),
        )


def _upper_bound(misses: Ints, rows: Floats) -> Floats:
    """Wilson's bound on the share of misses."""
    spread = np.sqrt(misses * (rows - misses) / rows + _SEARCH**2 / 4)
    bound: Floats = (misses + _SEARCH**2 / 2 + _SEARCH * spread) / (rows + _SEARCH**2)
    return bound
