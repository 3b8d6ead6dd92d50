"""What is kept of one learner behind one filter on a stream, in memory that does not grow."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Bools, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.metrics import Confusion, Purge, ratio
from mdem_ref.evaluation.results import row_label

_MOST_STRETCHES = 80
_SHORTEST_STRETCH = 25


@dataclass(frozen=True)
class Stretch:
    """A run of scored rows: one point of the plot."""

    end: int  # Its last row, counted from 1.
    accuracy: float
    purged: float


@dataclass(frozen=True)
class StreamRecord:
    """It has a confusion matrix or an error."""

    dataset: str
    learner: str
    filter: str
    noise: float
    attribute_noise: float
    rows: int
    warm_up: int
    method: str = ""
    confusion: Confusion | None = None
    no_change_accuracy: float = math.nan
    seconds: float = math.nan  # Filtering, training and testing, with the warm-up.
    purge: Purge | None = None
    history: tuple[Stretch, ...] = ()
    windows: tuple[tuple[int, int], ...] = ()  # With an automatic window: (row, window chosen).
    error: str | None = None
    # On the rows that the filter kept, against their noisy labels. It flatters any filter, and is
    # shown only beside the paper's figures.
    kept_rows_accuracy: float = math.nan

    @property
    def label(self) -> str:
        return row_label(self.learner, self.filter)

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy if self.confusion else math.nan

    @property
    def kappa(self) -> float:
        return self.confusion.kappa if self.confusion else math.nan

    @property
    def kappa_temporal(self) -> float:
        """The share of no-change's errors that this avoids."""
        return ratio(self.accuracy - self.no_change_accuracy, 100 - self.no_change_accuracy)

    @property
    def macro_f1(self) -> float:
        return self.confusion.macro_f1 if self.confusion else math.nan

    @property
    def gain_ratio(self) -> float:
        return ratio(self.accuracy, self.seconds)

    def fields(self) -> dict[str, Any]:
        """The figures under their names in CSV and JSON."""
        names = (
            *("dataset", "learner", "filter", "method", "noise", "attribute_noise", "rows"),
            *("warm_up", "accuracy", "kappa", "kappa_temporal", "macro_f1", "seconds"),
            "gain_ratio",
        )
        fields = {name: getattr(self, name) for name in names}
        if self.purge:
            fields |= self.purge.fields(bool(self.noise or self.attribute_noise))
        if self.windows:
            fields |= {"window": self.windows[-1][1], "calibrations": len(self.windows)}
        return fields | {"error": self.error}


class Tally:
    """Adds up scored rows one by one, so that not even rounding depends on the blocks."""

    def __init__(self, classes: int) -> None:
        self.confusion = Confusion(np.zeros((classes, classes + 1)))
        self.on_kept_rows = Confusion(self.confusion.weights.copy())
        self.purge = Purge()
        self._stretch = _SHORTEST_STRETCH
        self._sums = np.zeros((3, _MOST_STRETCHES))  # Weight right, weight scored, rows purged.

    def add(self, truth: Examples, given: Ints, noisy: Bools, predicted: Ints, keep: Bools) -> None:
        """`given` are the labels with their noise."""
        labelled = truth.y != NO_LABEL
        # NO_LABEL is -1, which is also the column of the unclassified rows.
        cells = truth.y[labelled], predicted[labelled]
        np.add.at(self.confusion.weights, cells, truth.weights[labelled])
        kept = labelled & keep
        np.add.at(self.on_kept_rows.weights, (given[kept], predicted[kept]), truth.weights[kept])
        weights = truth.weights * labelled
        amounts = np.array([weights * (predicted == truth.y), weights, ~keep])
        done = self.purge.rows
        while amounts.size:
            if done == self._stretch * _MOST_STRETCHES:
                merged = self._sums[:, ::2] + self._sums[:, 1::2]
                self._sums = np.hstack([merged, np.zeros_like(merged)])
                self._stretch *= 2
            fitting, amounts = np.hsplit(amounts, [self._stretch * _MOST_STRETCHES - done])
            places = np.arange(done, done := done + fitting.shape[1]) // self._stretch
            for sums, amount in zip(self._sums, fitting, strict=True):
                np.add.at(sums, places, amount)
        self.purge += Purge.of(keep, noisy)

    def history(self, warm_up: int) -> tuple[Stretch, ...]:
        """A last stretch that is less than half full joins the one before it."""
        rows = self.purge.rows
        starts = np.arange(max(round(rows / self._stretch), 1))
        bounds = [*(starts * self._stretch).tolist(), rows]
        sums = np.add.reduceat(self._sums, starts, axis=1).T.tolist()
        return tuple(
            Stretch(warm_up + end, ratio(100 * right, scored), ratio(purged, end - start))
            for start, end, (right, scored, purged) in zip(bounds, bounds[1:], sums, strict=False)
        )
