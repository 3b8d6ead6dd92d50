"""Cheap predictors of a row's label. Each votes on a scale like that of log odds.

Votes are arrays of (experts, rows, classes). A row's vote must not depend on which other rows it
is asked with, but BLAS and `sum` add in an order that depends on the shape. So what they add here
are whole numbers, or multiples of a power of two, whose sums are exact in any order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.methods.arrivals import MISSING
from mdem_ref.methods.auto_ippm.ranks import HORIZONS, RANKS, SPAN, RankedRows
from mdem_ref.runtime.kernels import helper, kernel, kernel_input

RECENT = np.array([1, 4, 16, 64])
NEAREST = np.array([2, 8, 32])
ATTRIBUTE_EXPERTS = len(HORIZONS) + len(NEAREST) + 1
LOG_ODDS = 4.0  # Their slope against a probability, at one half.

_RIDGE = 2.0 * SPAN**2
_PRIOR_ROWS = 5  # For each class, in a count of naive Bayes.
_BINS = 8
_MOST_CELLS = 2**17

Reals = NDArray[np.floating[Any]]

_MOST_NEIGHBOURS = 4096
_MOST_ATTRIBUTES_IN_32_BITS = 64  # Their sums stay below 2²⁴, and so exact.
_GROUPS = 64


def _rounded_for_exact_sums(values: Floats) -> Floats:
    return np.rint(values * 2.0**24) / 2.0**24


def one_hot(labels: Ints, classes: int) -> Floats:
    """(rows, classes), with 1 at each row's label and 0 elsewhere."""
    return np.equal.outer(labels, np.arange(classes)).astype(np.float64)


def recent_votes(labels: Ints, before: Ints, classes: int) -> Floats:
    """Each class's share of the latest labels. Row i comes after `before[i]` of `labels`."""
    totals = np.zeros((len(labels) + 1, classes))
    np.cumsum(one_hot(labels, classes), axis=0, out=totals[1:])
    counts = totals[before] - totals[np.maximum(before - RECENT[:, None], 0)]
    votes: Floats = LOG_ODDS / 2 * counts / RECENT[:, None, None]
    return votes


def ridge_slopes(squares: Floats, products: Floats) -> Floats:
    """Ridge regression of the label on the ranks, for each horizon. Points times these are votes.

    Flips at random only shrink the slopes, so it learns from noisy labels as from fewer clean ones.
    """
    penalty = _RIDGE * np.eye(squares.shape[1])
    penalty[0, 0] = 0
    return _rounded_for_exact_sums(LOG_ODDS * np.linalg.solve(squares + penalty, products))


class WindowNaiveBayes:
    """How much likelier each bin or label of a row has made each class in the window."""

    def __init__(self, window: RankedRows, shares: Floats) -> None:
        cells, classes = self._cells(window), len(shares)
        # Entry 0 says nothing. It serves missing values, and all that the window lacks.
        self._entries = np.zeros(cells.max() + 2, np.int64)
        counts = np.zeros((min(len(self._entries), 1 + cells.size), classes), np.int64)
        count = _count_cells.choose(cells.size)
        counts = counts[: count(cells, kernel_input(window.labels), self._entries, counts)]
        smoothed = counts + _PRIOR_ROWS * classes * shares
        self._log_ratios = _rounded_for_exact_sums(
            np.log(smoothed / smoothed.sum(axis=1, keepdims=True) / shares)
        )
        self._log_ratios[0] = 0

    @staticmethod
    def _cells(rows: RankedRows) -> Ints:
        cells = np.empty(rows.features.shape, np.int64)
        find = _find_cells.choose(cells.size)
        find(kernel_input(rows.features), kernel_input(rows.levels), cells)
        return cells

    def votes(self, rows: RankedRows) -> Floats:
        """(1, rows, classes): the log ratios of a row's attributes, summed."""
        entries = self._entries.take(self._cells(rows).T, mode="clip")
        # Attributes overlap in what they tell, so their plain sum would be far too sure.
        votes: Floats = self._log_ratios.take(entries, axis=0).sum(axis=0)[None] / np.sqrt(
            len(entries)
        )
        return votes


@kernel(scalar=True)
def _find_cells(features: Ints, levels: NDArray[np.int8], cells: Ints) -> None:
    for i in range(len(features)):
        for j in range(features.shape[1]):
            place = min((levels[i, 0, j] + RANKS) // (SPAN // _BINS), _BINS - 1)
            cell = 1 + (features[i, j] * _BINS + place) % _MOST_CELLS
            cells[i, j] = 0 if features[i, j] == MISSING else cell


@kernel(scalar=True)
def _count_cells(cells: Ints, labels: Ints, entries: Ints, counts: Ints) -> int:
    """Give each cell that occurs an entry, count its labels, and return the number of entries."""
    used = 1
    for i in range(len(cells)):
        for j in range(cells.shape[1]):
            cell = cells[i, j]
            if cell and not entries[cell]:
                entries[cell], used = used, used + 1
            counts[entries[cell], labels[i]] += 1
    return used


class WindowNeighbours:
    """Votes by the nearest rows of the window. Of equally near rows, the newer counts first."""

    def __init__(self, window: RankedRows, features: int, classes: int) -> None:
        rows = window[-_MOST_NEIGHBOURS:]
        points = rows.points(features, horizons=1)[0, ::-1]
        self._labels, self._classes = kernel_input(rows.labels[::-1]), classes
        narrow = rows.features.shape[1] <= _MOST_ATTRIBUTES_IN_32_BITS
        # A point times these gives its squared distances, less a constant.
        self._slopes: Reals = points.T.astype(np.float32 if narrow else np.float64, order="C")
        np.einsum("cr,cr->r", self._slopes[1:], self._slopes[1:], out=self._slopes[0])
        self._slopes[1:] *= -2

    def votes(self, points: Floats) -> Floats:
        """(len(NEAREST), rows, classes), from the first horizon of the points."""
        distances = points[0].astype(self._slopes.dtype) @ self._slopes
        counts = np.zeros((len(NEAREST), len(distances), self._classes), np.int64)
        _count_nearest.choose(distances.size // 50)(distances, self._labels, NEAREST, counts)
        votes: Floats = LOG_ODDS * counts / (NEAREST[:, None, None] + 4)  # Few rows prove little.
        return votes


def _count_with_numpy(distances: Reals, labels: Ints, sizes: Ints, counts: Ints) -> None:
    keys = distances * np.float64(len(labels)) + np.arange(len(labels))
    most = min(sizes[-1], len(labels))
    keys.partition(most - 1)
    ages = np.sort(keys[:, :most]).astype(np.int64) % len(labels)
    places = labels[ages.T] + counts.shape[2] * np.arange(len(ages))
    for size, totals in zip(sizes, counts, strict=True):
        totals.flat[:] = np.bincount(places[:size].ravel(), minlength=totals.size)


@kernel(plain=_count_with_numpy)
def _count_nearest(distances: Reals, labels: Ints, sizes: Ints, counts: Ints) -> None:
    """Count each row's labels among as many of the nearest as each of `sizes`. Ties go by place."""
    most = min(sizes[-1], len(labels))
    minima, ages = np.empty(_GROUPS, distances.dtype), np.empty(len(labels) + 1, np.uint32)
    keys = np.empty(len(labels), np.int64)
    for i in range(len(distances)):
        bound, found = _bound(distances, i, most, minima), np.uint32(0)
        for age in range(len(labels)):
            ages[found] = age
            found += np.uint32(distances[i, age] <= bound)
        for k in range(np.int64(found)):
            key, at = np.int64(distances[i, ages[k]]) * _MOST_NEIGHBOURS + ages[k], min(k, most)
            while at > 0 and keys[at - 1] > key:
                keys[at], at = keys[at - 1], at - 1
            keys[at] = key
        for each in range(len(sizes)):
            for k in range(min(sizes[each], most)):
                counts[each, i, labels[keys[k] % _MOST_NEIGHBOURS]] += 1


@helper
def _bound(distances: Reals, i: int, count: int, minima: Reals) -> Any:
    """A bound on the `count` least distances: the `count`-th least of the groups' minima."""
    for group in range(_GROUPS):
        minima[group] = np.inf
    for start in range(0, distances.shape[1], _GROUPS):
        part = distances[i, start : start + _GROUPS]
        for group in range(len(part)):
            minima[group] = part[group] if part[group] < minima[group] else minima[group]
    bound = minima[0] + np.inf
    for group in range(_GROUPS):
        if minima[group] < bound:
            within = 0
            for other in range(_GROUPS):
                within += minima[other] <= minima[group]
            bound = minima[group] if within >= count else bound
    return bound
