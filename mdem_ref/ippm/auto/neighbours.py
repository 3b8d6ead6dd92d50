"""The expert that votes with the labels of the nearest rows in the window."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.kernels import helper, kernel, kernel_input
from mdem_ref.ippm.auto.experts import LOG_ODDS, NEAREST
from mdem_ref.ippm.auto.rows import RankedRows

Reals = NDArray[np.floating[Any]]

_MOST_NEIGHBOURS = 4096
_MOST_ATTRIBUTES_IN_32_BITS = 64  # Their sums stay below 2²⁴, and so exact.
_GROUPS = 64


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
