"""A forest of extremely randomised trees on the large sample, packed for prediction.

Each row that helps to fit the blend is left out of a third of the trees, which then vote on it.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.auto_mdem.moments import ratio
from mdem_ref.methods.auto_mdem.training import TrainingData
from mdem_ref.methods.auto_mdem.tree import LEAF, Tree, grown_tree, hashed, ranges, steps_to_grow
from mdem_ref.runtime.kernels import expect_work, helper, hint_at_compiling, kernel

# A row goes to the node `left`, or to the next one. With no value, it goes to left + `by_default`.
# A leaf leads to itself.
_NODE = np.dtype(
    [("value", "f8"), ("left", "u4"), ("column", "u2"), ("nominal", "?"), ("by_default", "?")]
)
Nodes = NDArray[np.void]

GROUPS = 3  # Of rows, by their hashes. A tree leaves out one of them.
SHARE_FLOOR = 0.03  # Added to each share of the votes: a few trees' worth.
_SLOW_STEPS = 10_000_000  # About two seconds without numba.


class _Leaves(NamedTuple):
    """Node n has the entries from `firsts[n]` up to `firsts[n + 1]`."""

    firsts: NDArray[np.uint32]
    classes: NDArray[np.uint32]
    shares: Floats


class PackedTrees:
    """The nodes of several trees end to end, with the share of each class in each leaf.

    `nominal` marks the columns that hold labels. `y` and `weights` are those of the training rows.
    """

    def __init__(self, trees: Iterable[Tree], nominal: Bools, y: Ints, weights: Floats) -> None:
        parts = [(_nodes(tree, nominal), *_leaf_shares(tree, y, weights)) for tree in trees]
        self._nodes, counts, classes, shares = map(np.concatenate, zip(*parts, strict=True))
        sizes = np.array([len(nodes) for nodes, *_ in parts])
        self._spans = np.column_stack([sizes.cumsum() - sizes, sizes.cumsum()])
        self._nodes["left"] += self._spans[:, 0].astype(np.uint32).repeat(sizes)
        firsts = np.append(0, counts.cumsum())
        self._leaves = _Leaves(firsts.astype(np.uint32), classes.astype(np.uint32), shares)
        self._width = int(y.max()) + 1

    def summed_shares(self, X: Floats, trees: slice) -> Floats:
        """(rows, classes): the shares in the leaves that rows of columns X reach in these trees."""
        sums, spans = np.zeros((len(X), self._width)), self._spans[trees].copy()
        add = _add_shares.choose(3 * len(X) * len(spans))
        add(X, spans, self._nodes, self._leaves, sums)
        return sums


def _nodes(tree: Tree, nominal: Bools) -> Nodes:
    """The tree's nodes. Missing values go the way of a random training row of the node."""
    nodes, splits = np.zeros(len(tree.column), _NODE), np.flatnonzero(tree.column != LEAF)
    nodes["value"], nodes["left"] = np.inf, np.arange(len(nodes))
    for field in "value", "left", "column":
        nodes[field][splits] = getattr(tree, field)[splits]
    nodes["nominal"][splits] = nominal[tree.column[splits]]
    drawn = hashed(hashed(tree.key, splits), -1) % tree.size[splits]
    nodes["by_default"][splits] = drawn >= tree.size[tree.left[splits]]
    return nodes


def _leaf_shares(tree: Tree, y: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """How many classes each node holds (0 unless a leaf); then those classes, and their shares."""
    leaves = np.flatnonzero(tree.column == LEAF)
    sizes = tree.size[leaves]
    rows, leaf = tree.rows[ranges(tree.start[leaves], sizes)], leaves.repeat(sizes)
    runs = np.flatnonzero(np.diff(leaf, prepend=-1) | np.diff(y[rows], prepend=-1))
    leaf, sums = leaf[runs], np.add.reduceat(weights[rows], runs)
    shares = sums / np.bincount(leaf, sums)[leaf]
    return np.bincount(leaf, minlength=len(tree.column)), y[rows[runs]], shares


def _add_shares_by_levels(
    X: Floats, spans: Ints, nodes: Nodes, leaves: _Leaves, sums: Floats
) -> None:
    firsts, classes, shares = leaves
    rows, at = np.tile(np.arange(len(X)), len(spans)), spans[:, 0].repeat(len(X))
    moving = np.arange(len(at))
    while len(moving):
        here = at[moving]
        node = nodes.take(here)
        values = X[rows[moving], node["column"]]
        right = np.where(node["nominal"], values == node["value"], values > node["value"])
        at[moving] = child = node["left"] + (right | np.isnan(values) & node["by_default"])
        moving = moving[child != here]
    counts = firsts[at + 1].astype(np.int64) - firsts[at]
    entries = ranges(firsts[at], counts)
    np.add.at(sums, (rows.repeat(counts), classes[entries]), shares[entries])


@helper
def _child(node: Any, value: float) -> Any:
    if np.isnan(value):
        return node["left"] + node["by_default"]
    return node["left"] + (value == node["value"] if node["nominal"] else value > node["value"])


@kernel(plain=_add_shares_by_levels)
def _add_shares(X: Floats, spans: Ints, nodes: Nodes, leaves: _Leaves, sums: Floats) -> float:
    """Add to `sums` the shares in each row's leaf, in the trees whose nodes are in `spans`.

    Its time goes on waiting for memory. So rows go down a tree side by side, and for many rows the
    tree is first read in order, into the cache. Returning what was read keeps that from being
    optimised away.
    """
    firsts, classes, shares = leaves
    at, moving, read = np.empty(len(X), np.uint32), np.empty(len(X), np.uint32), 0.0
    for root, end in spans:
        if end - root < 64 * len(X):
            for node in range(root, end - 1, 4):
                read += nodes[node]["left"] + classes[firsts[node]] + shares[firsts[node]]
        for row in range(len(X)):
            at[row], moving[row] = root, row
        count = len(X)
        while count:
            for _ in range(4):
                for row in moving[:count]:
                    at[row] = _child(nodes[at[row]], X[row, nodes[at[row]]["column"]])
            still = 0
            for row in moving[:count]:
                moving[still] = row
                still += nodes[at[row]]["left"] != at[row]
            count = still
        for row in range(len(X)):
            for entry in range(firsts[at[row]], firsts[at[row] + 1]):
                sums[row, classes[entry]] += shares[entry]
    return read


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
