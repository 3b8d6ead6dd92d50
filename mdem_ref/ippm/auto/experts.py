"""Cheap predictors of a row's label. Each votes on a scale like that of log odds.

Votes are arrays of (experts, rows, classes). A row's vote must not depend on which other rows it
is asked with, but BLAS and `sum` add in an order that depends on the shape. So what they add here
are whole numbers, or multiples of a power of two, whose sums are exact in any order.
"""

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.arrivals import MISSING
from mdem_ref.core.kernels import kernel, kernel_input
from mdem_ref.ippm.auto.rows import HORIZONS, RANKS, SPAN, Rows

RECENT = np.array([1, 4, 16, 64])
NEAREST = np.array([2, 8, 32])
ATTRIBUTE_EXPERTS = len(HORIZONS) + len(NEAREST) + 1

_LOG_ODDS = 4.0  # Their slope against a probability, at one half.
_RIDGE = 2.0 * SPAN**2
_PRIOR_ROWS = 5  # For each class, in a count of naive Bayes.
_BINS = 8
_MOST_CELLS = 2**17
_MOST_NEIGHBOURS = 4096


def _rounded_for_exact_sums(values: Floats) -> Floats:
    return np.rint(values * 2.0**24) / 2.0**24


def one_hot(labels: Ints, classes: int) -> Floats:
    """(rows, classes), with 1 at each row's label and 0 elsewhere."""
    return np.equal.outer(labels, np.arange(classes)).astype(np.float64)


def with_constant(points: Floats) -> Floats:
    """Points of (horizons, rows, coordinates) with a first coordinate of 1, for the intercept."""
    return np.concatenate([np.ones((*points.shape[:2], 1)), points], axis=2)


def recent_votes(labels: Ints, before: Ints, classes: int) -> Floats:
    """Each class's share of the latest labels. Row i comes after `before[i]` of `labels`."""
    totals = np.zeros((len(labels) + 1, classes))
    np.cumsum(one_hot(labels, classes), axis=0, out=totals[1:])
    counts = totals[before] - totals[np.maximum(before - RECENT[:, None], 0)]
    votes: Floats = _LOG_ODDS / 2 * counts / RECENT[:, None, None]
    return votes


class LeastSquares:
    """Ridge regression of the label on the ranks, once for each horizon.

    Flips at random only shrink its slopes, so it learns from noisy labels as from fewer clean ones.
    """

    def __init__(self, squares: Floats, products: Floats) -> None:
        penalty = _RIDGE * np.eye(squares.shape[1])
        penalty[0, 0] = 0
        self._slopes = _rounded_for_exact_sums(
            _LOG_ODDS * np.linalg.solve(squares + penalty, products)
        )

    def votes(self, points: Floats) -> Floats:
        """(horizons, rows, classes), from points of (horizons, rows, coordinates)."""
        return with_constant(points) @ self._slopes


class Neighbours:
    """The labels of the window's nearest rows. Of equally near rows, the newer counts first."""

    def __init__(self, window: Rows, features: int, classes: int) -> None:
        rows = window[: -_MOST_NEIGHBOURS - 1 : -1]
        points = rows.points(features, horizons=1)[0]
        self._labels, self._classes = rows.labels, classes
        # A key is a squared distance, less a constant, with the row's age in its low digits.
        self._slopes = -2.0 * _MOST_NEIGHBOURS * points.T
        self._offsets = _MOST_NEIGHBOURS * np.einsum("rc,rc->r", points, points) + np.arange(
            len(rows)
        )

    def votes(self, points: Floats) -> Floats:
        """(len(NEAREST), rows, classes). Distances use the first horizon of `points`."""
        keys = points[0] @ self._slopes
        keys += self._offsets
        counts = np.minimum(NEAREST, keys.shape[1])
        keys.partition(counts[-1] - 1)
        ages = np.sort(keys[:, : counts[-1]]).astype(np.int64) % _MOST_NEIGHBOURS
        places = self._labels[ages.T] + self._classes * np.arange(len(ages))
        size = len(ages) * self._classes
        totals = np.array([np.bincount(places[:count].ravel(), minlength=size) for count in counts])
        totals = totals.reshape(len(counts), len(ages), self._classes)
        votes: Floats = _LOG_ODDS * totals / (NEAREST[:, None, None] + 4)  # Few rows prove little.
        return votes


class NaiveBayes:
    """How much likelier each bin or label of a row has made each class in the window."""

    def __init__(self, window: Rows, shares: Floats) -> None:
        cells, classes = self._cells(window), len(shares)
        seen = np.bincount(cells.ravel(), minlength=2) > 0
        seen[0] = True
        # Entry 0 says nothing. It serves missing values, and all that the window lacks.
        self._entries = np.append(np.where(seen, np.cumsum(seen) - 1, 0), 0)
        places = self._entries[cells] * classes + window.labels[:, None]
        counts = np.bincount(places.ravel(), minlength=seen.sum() * classes).reshape(-1, classes)
        smoothed = counts + _PRIOR_ROWS * classes * shares
        self._log_ratios = _rounded_for_exact_sums(
            np.log(smoothed / smoothed.sum(axis=1, keepdims=True) / shares)
        )
        self._log_ratios[0] = 0

    @staticmethod
    def _cells(rows: Rows) -> Ints:
        cells = np.empty(rows.features.shape, np.int64)
        find = _find_cells.choose(cells.size // 20)
        find(kernel_input(rows.features), kernel_input(rows.levels), cells)
        return cells

    def votes(self, rows: Rows) -> Floats:
        """(1, rows, classes): the log ratios of a row's attributes, summed."""
        entries = self._entries.take(self._cells(rows).T, mode="clip")
        # Attributes overlap in what they tell, so their plain sum would be far too sure.
        votes: Floats = self._log_ratios.take(entries, axis=0).sum(axis=0)[None] / np.sqrt(
            len(entries)
        )
        return votes


def _find_cells_with_numpy(features: Ints, levels: NDArray[np.int8], cells: Ints) -> None:
    bins = np.minimum((levels[:, 0] + RANKS) // (SPAN // _BINS), _BINS - 1)
    cells[:] = np.where(features == MISSING, 0, 1 + (features * _BINS + bins) % _MOST_CELLS)


@kernel(plain=_find_cells_with_numpy, scalar=True)
def _find_cells(features: Ints, levels: NDArray[np.int8], cells: Ints) -> None:
    for i in range(len(features)):
        for j in range(features.shape[1]):
            place = min((levels[i, 0, j] + RANKS) // (SPAN // _BINS), _BINS - 1)
            cell = 1 + (features[i, j] * _BINS + place) % _MOST_CELLS
            cells[i, j] = 0 if features[i, j] == MISSING else cell
