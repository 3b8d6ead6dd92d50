"""Counts of right and wrong: a learner's confusion matrix, and what a filter purged."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else math.nan


@dataclass(frozen=True, eq=False)
class Confusion:
    """Weight by actual (rows) and predicted class. A last column has the unclassified rows."""

    weights: Floats

    @classmethod
    def empty(cls, classes: int) -> Self:
        return cls(np.zeros((classes, classes + 1)))

    @classmethod
    def of(cls, rows: Examples, predicted: Ints) -> Self:
        return cls.empty(len(rows.schema.classes)).plus(rows.y, predicted, rows.weights)

    def plus(self, actual: Ints, predicted: Ints, weights: Floats) -> Self:
        """The matrix with these rows added one by one, so no rounding depends on the chunks."""
        totals, columns = self.weights.copy(), self.weights.shape[1]
        labelled = actual != NO_LABEL
        cells = actual * columns + np.where(predicted == NO_LABEL, columns - 1, predicted)
        np.add.at(totals.reshape(-1), cells[labelled], weights[labelled])
        return type(self)(totals)

    @property
    def accuracy(self) -> float:
        """Per cent. An unclassified row counts as wrong."""
        return ratio(100 * self.weights.trace(), self.weights.sum())

    @property
    def kappa(self) -> float:
        """Cohen's kappa, over the classified rows as in Weka."""
        square = self.weights[:, :-1]
        if not (total := square.sum()):
            return math.nan
        chance = float(square.sum(axis=0) @ square.sum(axis=1)) / total**2
        return float((square.trace() / total - chance) / (1 - chance)) if chance < 1 else 1.0

    @property
    def balanced_accuracy(self) -> float:
        """Per cent: the mean recall of the classes that occur."""
        return 100 * float(self.recall[self.support > 0].mean())

    @property
    def mcc(self) -> float:
        """Matthews' correlation for any number of classes (Gorodkin, 2004); 0 for a constant."""
        shares = self.weights / self.weights.sum()
        actual, predicted = shares.sum(axis=1), shares.sum(axis=0)
        if np.count_nonzero(actual) < 2 or np.count_nonzero(predicted) < 2:
            return 0.0
        spread = (1 - actual @ actual) * (1 - predicted @ predicted)
        return ratio(shares.trace() - actual @ predicted[:-1], math.sqrt(max(spread, 0)))

    @property
    def support(self) -> Floats:
        return np.asarray(self.weights.sum(axis=1))

    @property
    def precision(self) -> Floats:
        return _shares(self.weights.diagonal(), self._predicted)

    @property
    def recall(self) -> Floats:
        return _shares(self.weights.diagonal(), self.support)

    @property
    def f1(self) -> Floats:
        return _shares(2 * self.weights.diagonal(), self.support + self._predicted)

    @property
    def macro_f1(self) -> float:
        """Over the classes that occur or are predicted. One that is never found counts as 0."""
        f1 = self.f1
        return ratio(np.nansum(f1), int((~np.isnan(f1)).sum()))

    def per_class(self, classes: Sequence[str]) -> dict[str, dict[str, float]]:
        names = ("precision", "recall", "f1", "support")
        figures = {name: getattr(self, name).tolist() for name in names}
        return {
            label: {name: figures[name][code] for name in names}
            for code, label in enumerate(classes)
        }

    def by_label(self, classes: Sequence[str]) -> dict[str, dict[str, float]]:
        """Weight by actual, then predicted class. Unclassified rows, if any, go under "?"."""
        unclassified = "?"
        while unclassified in classes:
            unclassified += "?"
        columns = [*classes, unclassified] if self.weights[:, -1].any() else classes
        return {
            actual: dict(zip(columns, weights, strict=False))
            for actual, weights in zip(classes, self.weights.tolist(), strict=True)
        }

    @property
    def _predicted(self) -> Floats:
        return np.asarray(self.weights[:, :-1].sum(axis=0))


def _shares(parts: Floats, wholes: Floats) -> Floats:
    return np.array([ratio(part, whole) for part, whole in zip(parts, wholes, strict=True)])


@dataclass(frozen=True)
class Purge:
    """Counts of the rows that a filter judged."""

    rows: int = 0
    purged: int = 0
    flipped: int = 0
    caught: int = 0  # Flipped and purged.

    @classmethod
    def of(cls, keep: Bools, flipped: Bools) -> Self:
        return cls(len(keep), int((~keep).sum()), int(flipped.sum()), int((flipped & ~keep).sum()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def fields(self, noisy: bool) -> dict[str, float]:
        """The share purged and, with noise, how well it was found; as CSV and JSON name them."""
        figures = {"purged": ratio(self.purged, self.rows)}
        if noisy:
            figures["noise_precision"] = ratio(self.caught, self.purged)
            figures["noise_recall"] = ratio(self.caught, self.flipped)
            figures["noise_f1"] = ratio(2 * self.caught, self.purged + self.flipped)
        return figures
