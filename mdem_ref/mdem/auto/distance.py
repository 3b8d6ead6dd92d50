"""The distance between two rows: a sum over attributes, weighted by what each tells of the class.

Two labels are equal or not. Two numbers differ by their ranks in the sample, which tames a skewed
attribute, plus their share of its range, which keeps the gaps between clusters. Distances are
16-bit whole numbers: exact on every machine, and quick.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.mdem.auto.evidence import Evidence

MOST_ATTRIBUTES = 64
BINS = 8  # In which a numeric attribute's information is measured.
LONGEST = 32_000


@dataclass(frozen=True)
class _Axis:
    attribute: int
    seen: Floats  # Its values in the sample, sorted.
    nominal: bool

    def ranks(self, values: Floats) -> Floats:
        below, up_to = self.seen.searchsorted(values), self.seen.searchsorted(values, "right")
        return (below + up_to) / (2 * len(self.seen))

    def bins(self, values: Floats) -> Ints:
        """0 for a missing value. All labels that the sample lacks share the bin 1."""
        if self.nominal:
            places = self.seen.searchsorted(values).clip(max=len(self.seen) - 1)
            bins = np.where(self.seen[places] == values, places + 2, 1)
        else:
            bins = (self.ranks(values) * BINS).astype(np.int64) + 1
        return np.where(np.isnan(values), 0, bins)

    def positions(self, values: Floats) -> Floats:
        """From 0 to 2. A missing number stands at the median."""
        low, median, high = self.seen[[0, len(self.seen) // 2, -1]]
        values = np.where(np.isnan(values), median, values.clip(low, high))
        positions: Floats = self.ranks(values) + (values - low) / (high - low or 1)
        return positions


class Distance:
    def __init__(self, evidence: Evidence) -> None:
        axes, worths = [], []
        for attribute, values in enumerate(evidence.X.T):
            seen = np.sort(values[~np.isnan(values)])
            nominal = attribute in evidence.margins.labels
            if len(seen) and (seen[0] < seen[-1] or (nominal and len(seen) < len(values))):
                axes.append(_Axis(attribute, np.unique(seen) if nominal else seen, nominal))
                worths.append(_worth(axes[-1].bins(values), evidence))
        best = np.argsort(-np.round(worths, 9), kind="stable")[:MOST_ATTRIBUTES]
        total = sum(worths[each] for each in best)
        self._axes = [(axes[each], round(worths[each] / total * LONGEST / 2)) for each in best]
        self._sample, self._rows = self._coordinates(evidence.X), len(evidence.X)

    def within_sample(self) -> NDArray[np.int16]:
        return self._between(self._sample, self._rows)

    def to_sample(self, X: Floats) -> NDArray[np.int16]:
        """(rows, rows of the sample)."""
        return self._between(self._coordinates(X), len(X))

    def _between(self, coordinates: list[NDArray[np.int16]], rows: int) -> NDArray[np.int16]:
        distances, part = np.zeros((2, rows, self._rows), np.int16)
        for (axis, length), these, those in zip(self._axes, coordinates, self._sample, strict=True):
            if axis.nominal:
                np.multiply(these[:, None] != those, np.int16(length), out=part)
            else:
                np.abs(np.subtract(these[:, None], those, out=part), out=part)
            distances += part
        return distances

    def _coordinates(self, X: Floats) -> list[NDArray[np.int16]]:
        return [
            (
                axis.bins(X[:, axis.attribute])
                if axis.nominal
                else np.rint(axis.positions(X[:, axis.attribute]) * length)
            ).astype(np.int16)
            for axis, length in self._axes
        ]


def _worth(bins: Ints, evidence: Evidence) -> float:
    """The root of the mutual information with the class, less what chance alone would show.

    It is never 0, as an attribute may tell nothing alone and much together with another.
    """
    classes = len(evidence.totals)
    table = np.bincount(bins * classes + evidence.y, evidence.weights, (bins.max() + 1) * classes)
    total = table.sum()
    table = table.reshape(-1, classes) / total
    by_bin, by_class = table.sum(axis=1), table.sum(axis=0)
    information = _entropy(by_bin) + _entropy(by_class) - _entropy(table)
    chance = (np.count_nonzero(by_bin) - 1) * (classes - 1) / (2 * total)
    return float(np.sqrt(max(information - chance, 0) + 2 / min(total, len(bins))))


def _entropy(shares: Floats) -> float:
    shares = shares[shares > 0]
    return float(-shares @ np.log(shares))
