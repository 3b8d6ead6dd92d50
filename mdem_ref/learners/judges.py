"""The classic filters' own learners: a pruned tree, nearest neighbours and a linear discriminant.

They need only NumPy and SciPy, so a filter gives the same verdicts whichever extras are installed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.schema import Examples
from mdem_ref.learners.protocol import Learner, Model, Prediction
from mdem_ref.learners.scikit import OneHotEncoding
from mdem_ref.runtime.kernels import blocks
from mdem_ref.runtime.timing import untimed

_BINS, _DEEPEST, _SMALLEST_LEAF = 32, 40, 2
_CONFIDENCE = 0.25  # Of pruning, as in C4.5.
_WIDEST_FOR_KD_TREE = 12
_DISTANCES_AT_ONCE = 2**21
_RIDGE = 1e-6

Rule = Callable[[Floats], Ints]  # From rows to their classes.


def unit_encoding(train: Examples) -> Callable[[Examples], Floats]:
    """Rows as numbers, in which a column's range, like two unequal labels, is a distance of 1."""
    encoding = OneHotEncoding(train, keep_gaps=False)
    X = encoding(train)
    lowest, units = X.min(axis=0), np.ptp(X, axis=0)
    units[train.schema.width - len(train.schema.nominal) :] = np.sqrt(2)
    return lambda rows: (encoding(rows) - lowest) / np.where(units > 0, units, np.inf)


@dataclass(frozen=True)
class Judge(Learner):
    """A learner from a function of encoded rows, classes and weights that returns a Rule."""

    learn: Callable[[Floats, Ints, Floats], Rule]

    def fit(self, train: Examples) -> Model:
        encoding, (classes, y) = unit_encoding(train), np.unique(train.y, return_inverse=True)
        rule = self.learn(encoding(train), y, train.weights / train.weights.mean())
        return _Verdicts(lambda rows: classes[rule(encoding(rows))])


@dataclass(frozen=True)
class _Verdicts(Model):
    classify: Callable[[Examples], Ints]

    def predict_rows(self, rows: Examples) -> Prediction:
        return Prediction(self.classify(rows))


def nearest_rows(known: Floats, asked: Floats, count: int) -> Ints:
    """For each asked row, the `count` nearest of the known, the nearest first."""
    with untimed():
        from scipy.spatial import KDTree

    if known.shape[1] <= _WIDEST_FOR_KD_TREE:
        return np.reshape(KDTree(known).query(asked, count)[1], (-1, count))
    halves, found = (known**2).sum(axis=1) / 2, []
    for span in blocks(len(asked), max(_DISTANCES_AT_ONCE // len(known), 1)):
        # Rounded, so that the earlier of two equally near rows wins on any machine.
        distances, nearest = (halves - asked[span] @ known.T).round(9), []
        for _ in range(count):
            nearest.append(distances.argmin(axis=1))
            distances[np.arange(len(distances)), nearest[-1]] = np.inf
        found.append(np.column_stack(nearest))
    return np.concatenate(found)


def _nearest_neighbour(X: Floats, y: Ints, weights: Floats) -> Rule:
    return lambda asked: y[nearest_rows(X, asked, 1)[:, 0]]


def _discriminant(X: Floats, y: Ints, weights: Floats) -> Rule:
    members = (y == np.arange(y.max() + 1)[:, np.newaxis]) * weights
    sizes = members.sum(axis=1)
    means = members @ X / sizes[:, np.newaxis]
    gaps = X - means[y]
    scatter = (gaps.T * weights) @ gaps / sizes.sum()
    ridge = _RIDGE * scatter.diagonal() + _RIDGE**2
    slopes = np.linalg.solve(scatter + np.diag(ridge), means.T)
    offsets = np.log(sizes) - (means * slopes.T).sum(axis=1) / 2
    return lambda asked: (asked @ slopes + offsets).argmax(axis=1)


class _Node(NamedTuple):
    errors: float  # C4.5's pessimistic estimate.
    label: int
    column: int = 0
    cut: float = 0.0
    children: "tuple[_Node, ...]" = ()

    def classify(self, X: Floats, rows: Ints, labels: Ints) -> Ints:
        labels[rows] = self.label
        is_high = X[rows, self.column] > self.cut
        for child, side in zip(self.children, (~is_high, is_high), strict=False):
            child.classify(X, rows[side], labels)
        return labels


def _cuts(values: Floats) -> Floats:
    """Where a column may be split: between its values or, if they are many, at quantiles."""
    if len(distinct := np.unique(values)) > _BINS:
        return np.quantile(values, np.arange(1, _BINS) / _BINS)
    return (distinct[1:] + distinct[:-1]) / 2


def _tree(X: Floats, y: Ints, weights: Floats) -> Rule:
    """Splits in two by information gain, and prunes a subtree that promises no fewer errors."""
    with untimed():
        from scipy.special import betaincinv, xlogy

    cuts, width = [_cuts(values) for values in X.T], X.shape[1]
    bins = np.column_stack([each.searchsorted(X[:, j]) for j, each in enumerate(cuts)])
    cells = bins + _BINS * np.arange(width)

    def grown(rows: Ints, depth: int) -> _Node:
        classes, own = np.unique(y[rows], return_inverse=True)
        totals = np.bincount(own, weights[rows])
        size, right = totals.sum(), totals.max()
        errors = size * betaincinv(size - right + 1, right, 1 - _CONFIDENCE)
        leaf = _Node(errors, classes[totals.argmax()])
        if size - right <= 1 or depth == _DEEPEST:  # Pruning would undo a split for one row.
            return leaf
        places = (cells[rows] + own[:, np.newaxis] * width * _BINS).ravel()
        counts = np.bincount(places, weights[rows].repeat(width), len(totals) * width * _BINS)
        below = counts.reshape(-1, width, _BINS).cumsum(axis=2)
        sides = np.stack([below, below[:, :, -1:] - below])
        sizes = sides.sum(axis=1)
        entropy = (xlogy(sizes, sizes) - xlogy(sides, sides).sum(axis=1)).sum(axis=0)
        entropy[sizes.min(axis=0) < _SMALLEST_LEAF] = np.inf
        column, cut = divmod(int(entropy.round(9).argmin()), _BINS)
        if np.isinf(entropy[column, cut]):
            return leaf
        is_high = bins[rows, column] > cut
        low, high = grown(rows[~is_high], depth + 1), grown(rows[is_high], depth + 1)
        split = _Node(low.errors + high.errors, leaf.label, column, cuts[column][cut], (low, high))
        return split if split.errors < leaf.errors else leaf

    root = grown(np.arange(len(y)), 0)
    return lambda asked: root.classify(asked, np.arange(len(asked)), np.empty(len(asked), np.int64))


TREE, NEIGHBOUR, DISCRIMINANT = map(Judge, (_tree, _nearest_neighbour, _discriminant))
