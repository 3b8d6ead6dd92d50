"""Rows like a suspect, for a person to compare it with. They play no part in the verdicts."""

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples

_BINS = 10


class SimilarRows:
    """Finds the nearest labelled rows. Numbers differ by rank, and labels by being unequal.

    Attributes:
        relevance: For each attribute, how much it says about the class. It weighs the distance.
    """

    def __init__(self, rows: Examples) -> None:
        self._nominal = rows.schema.nominal
        self._labelled = rows.y != NO_LABEL
        self._columns = [
            values if column in self._nominal else _ranks(values)
            for column, values in enumerate(rows.X.T)
        ]
        self.relevance = np.zeros(len(self._columns))
        for column, values in enumerate(self._columns):
            bins = values if column in self._nominal else np.floor(values * _BINS)
            self.relevance[column] = _association(bins[self._labelled], rows.y[self._labelled])

    def nearest(self, row: int, count: int) -> Ints:
        """Up to `count` other rows, the nearest first, and the earlier of two that tie."""
        distances = np.zeros(len(self._labelled))
        for column, values in enumerate(self._columns):
            if np.isnan(values[row]):
                gaps = 0.5 * ~np.isnan(values)
            else:
                gaps = np.abs(values - values[row])
                gaps = np.nan_to_num(np.sign(gaps) if column in self._nominal else gaps, nan=0.5)
            distances += self.relevance[column] * gaps
        others = np.flatnonzero(self._labelled & (np.arange(len(distances)) != row))
        if len(others) > count:
            others = others[distances[others] <= np.partition(distances[others], count)[count]]
        return others[np.argsort(distances[others], kind="stable")[:count]]


def _ranks(values: Floats) -> Floats:
    """The share of the known values that are lower, with equal ones counting half."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places] / max((~np.isnan(values)).sum(), 1)
    return np.where(np.isnan(values), np.nan, ranks)


def _association(bins: Floats, y: Ints) -> float:
    """The Gini impurity that knowing the bin removes, less what chance would. Never quite 0."""
    _, codes, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    classes = y.max() + 1
    pairs, counts = np.unique(codes * classes + y, return_counts=True)
    purity = ((np.bincount(y) / len(y)) ** 2).sum()
    gain = (counts**2 / sizes[pairs // classes]).sum() / len(y) - purity
    return float(max(gain - (1 - purity) * (len(sizes) - 1) / len(y), 1e-6))
