"""A forest of extremely randomised trees on the large sample, for boundaries of any shape.

Each row that helps to fit the blend is left out of a third of the trees, which then vote on it.
"""

import math
from functools import cache

import numpy as np

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.core.kernels import expect_work, hint_at_compiling
from mdem_ref.mdem.auto.descent import PackedTrees
from mdem_ref.mdem.auto.marginals import ratio
from mdem_ref.mdem.auto.training import TrainingData
from mdem_ref.mdem.auto.tree import Tree, grown_tree, hashed, steps_to_grow

GROUPS = 3  # Of rows, by their hashes. A tree leaves out one of them.
SHARE_FLOOR = 0.03  # Added to each share of the votes: a few trees' worth.
_SLOW_STEPS = 10_000_000  # About two seconds without numba.


class SplitColumns:
    """What trees split: the attributes that vary in the sample, then flags for missing numbers."""

    def __init__(self, training: TrainingData) -> None:
        X, marginals = training.X, training.marginals
        missing = np.isnan(X)
        self._flagged = marginals.numeric[marginals.ever_missing[marginals.numeric]]
        self._fill = np.where(marginals.ever_missing, -1, np.nan)
        for attribute in self._flagged:
            seen = np.sort(X[~missing[:, attribute], attribute])
            self._fill[attribute] = seen[len(seen) // 2] if len(seen) else 0
        values = self._all(X)
        varies = values.min(axis=0) < values.max(axis=0)
        self._used = np.flatnonzero(varies) if varies.any() else np.zeros(1, np.int64)
        self.nominal = np.isin(self._used, list(marginals.labels))
        self.of_sample = np.ascontiguousarray(values.T[self._used])

    def of(self, X: Floats) -> Floats:
        """(rows, columns). NaN is left only in attributes that were never missing in training."""
        return self._all(X).take(self._used, axis=1)

    def _all(self, X: Floats) -> Floats:
        if not (missing := np.isnan(X)).any() and not len(self._flagged):
            return X
        return np.hstack([np.where(missing, self._fill, X), missing[:, self._flagged]])


class Forest:
    """The expert that averages the class shares in the leaves that a row reaches.

    Args:
        training: The large sample, and `columns` its columns.
        judged: Which of its rows get `left_out_votes`.
        trees: How many to grow, a multiple of GROUPS.
        fewest: The fewest rows that a node needs to be split.
    """

    def __init__(
        self, training: TrainingData, columns: SplitColumns, judged: Bools, trees: int, fewest: int
    ) -> None:
        self._columns, self._thinning = columns, training.thinning
        y, weights, width = training.y, training.weights, len(columns.nominal)
        tries = min((width + 1) // 2, math.isqrt(4 * width))
        steps = trees * steps_to_grow(len(y), tries)
        expect_work(steps // 2)
        if steps > _SLOW_STEPS:
            _hint_once()
        # Rows that differ only in class go out together, or each would speak against the other.
        groups = np.where(
            np.isin(training.hashes, training.hashes[judged]), training.hashes % GROUPS, -1
        )
        # A row that weighs less than one is left to fewer trees, as splits only count rows.
        chances = weights / min(weights.mean(), 1)
        light = np.flatnonzero(chances < 1)

        def tree(number: int) -> Tree:
            key, used = hashed(fewest, number), groups != number % GROUPS
            used[light] &= hashed(hashed(key, -2), light) / 2**32 < chances[light]
            rows = np.flatnonzero(used)
            return grown_tree(columns.of_sample, columns.nominal, y, rows, key, tries, fewest)

        self._trees = PackedTrees(map(tree, range(trees)), columns.nominal, y, weights)
        self.left_out_votes = np.empty((np.count_nonzero(judged), len(training.totals)))
        for group in range(GROUPS):
            own = groups[judged] == group
            self.left_out_votes[own] = self._votes(
                training.X[judged][own], slice(group, None, GROUPS)
            )

    def votes(self, X: Floats) -> Floats:
        """(rows, classes): floored log probabilities."""
        return self._votes(X, slice(None))

    def _votes(self, X: Floats, trees: slice) -> Floats:
        sums = self._trees.summed_shares(self._columns.of(X), trees) * self._thinning
        return np.log(ratio(sums, sums.sum(axis=1, keepdims=True)) + SHARE_FLOOR)


@cache
def _hint_once() -> None:
    hint_at_compiling("mdem-auto grows its trees about ten times as fast with the fast extra.")
