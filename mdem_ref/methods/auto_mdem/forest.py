"""A forest of extremely randomised trees, grown in full on the large sample."""

import math

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.auto_mdem.columns import GAP, Bins
from mdem_ref.methods.auto_mdem.fitted import Fitted
from mdem_ref.methods.auto_mdem.moments import ratio
from mdem_ref.methods.auto_mdem.packed import LEAF, PackedTrees, Tree
from mdem_ref.methods.auto_mdem.sample import CELLS_FOR_THREADS
from mdem_ref.methods.auto_mdem.training import GROUPS, TrainingData
from mdem_ref.methods.auto_mdem.tree import grown_tree, hashed
from mdem_ref.runtime.threads import in_threads

SHARE_FLOOR = 0.03  # Added to each share of the votes: a few trees' worth.


class Forest(Fitted):
    """The expert in which each tree names one class. Tree t leaves out the group t mod GROUPS."""

    _thinning: Floats
    _trees: PackedTrees

    def __init__(self, training: TrainingData, trees: list[Tree]) -> None:
        self._thinning, self._trees = training.thinning, PackedTrees(trees)

    def votes(self, bins: Bins, group: int | None = None) -> Floats:
        """(rows, classes): floored log shares, of all trees or of those that left out a group."""
        trees = slice(None) if group is None else slice(group, None, GROUPS)
        sums = self._trees.sums(bins, len(self._thinning), trees) * self._thinning
        return np.log(ratio(sums, sums.sum(axis=1, keepdims=True)) + SHARE_FLOOR)


def random_trees(
    training: TrainingData, bins: Bins, nominal: Bools, groups: Ints, numbers: range
) -> list[Tree]:
    """The forest's trees of these numbers. `groups` says which of them leave out each row."""
    tries = min((len(bins) + 1) // 2, math.isqrt(4 * len(bins)))
    # A row that weighs less than one is left to fewer trees, as splits only count rows.
    chances = training.weights / min(training.weights.mean(), 1)
    light = np.flatnonzero(chances < 1)
    weights = np.floor(training.weights * (1024 / training.weights.mean()) + 1.4999).astype(int)

    def tree(number: int) -> Tree:
        key, used = hashed(GROUPS, number), groups != number % GROUPS
        used[light] &= hashed(hashed(key, -2), light) / 2**32 < chances[light]
        rows = np.flatnonzero(used) if used.any() else np.arange(len(used))
        column, value, left, start, size, order, _ = grown_tree(
            bins, nominal, training.y, rows, key, tries
        )
        splits, leaves = np.flatnonzero(column != LEAF), np.flatnonzero(column == LEAF)
        # A gap goes the way of a random row of the node, so the forest averages over both sides.
        gap_left = hashed(hashed(key, -3), splits) % size[splits] < size[left[splits]]
        is_label, cuts = nominal[column[splits]], value[splits]
        ranges = cuts + ~is_label, np.where(is_label, cuts, GAP - gap_left)
        # A leaf names the class of one of its rows, drawn by weight. Most have just one class.
        y, first, end = training.y[order], start[leaves], start[leaves] + size[leaves]
        mixed = np.flatnonzero(y[first] != y[end - 1])
        before = np.append(0, weights[order].cumsum())
        low, high = before[first[mixed]], before[end[mixed]]
        tickets = low + hashed(hashed(key, -3), leaves[mixed]) % (high - low)
        first[mixed] = before.searchsorted(tickets, "right") - 1
        return Tree(column, *ranges, y[first], np.ones((len(leaves), 1), np.int8))

    return in_threads(tree, numbers, bins.size > CELLS_FOR_THREADS)
