"""The trees of a forest or a booster, end to end: as they are saved, and as rows go down them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Ints
from mdem_ref.methods.auto_mdem.columns import GAP, Bins
from mdem_ref.methods.auto_mdem.fitted import Fitted
from mdem_ref.runtime.kernels import kernel

LEAF = -1
_STEPS_AT_ONCE = 6


class Tree(NamedTuple):
    """Nodes are numbered level by level, left before right, so their order gives the shape."""

    column: Ints  # By node; LEAF in a leaf.
    low: Ints  # By split: a row goes right if its bin is from `low` to `high`.
    high: Ints
    first: Ints  # By leaf: it adds its `values` to the classes from this one on.
    values: Ints  # (leaves, as many classes in every leaf)


class _Nodes(NamedTuple):
    """Arrays by node. A leaf leads to itself."""

    left: NDArray[np.uint32]  # The right child is the next node.
    tests: NDArray[np.uint32]  # The column × 2¹⁶ + (high − low) × 2⁸ + low.
    leaf: NDArray[np.uint32]
    first: NDArray[np.int32]  # These two are by leaf.
    values: NDArray[np.int32]


class PackedTrees(Fitted):
    """Adds up the values of the leaves that a row reaches."""

    sizes: Ints  # The nodes in each tree.
    _column: NDArray[np.int16]
    _low: NDArray[np.uint8]
    _high: NDArray[np.uint8]
    _first: NDArray[np.int32]
    _values: NDArray[np.int32]

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.sizes = np.array([len(tree.column) for tree in trees])
        kinds = np.int16, np.uint8, np.uint8, np.int32, np.int32
        self._column, self._low, self._high, self._first, self._values = (
            np.concatenate(parts, dtype=kind, casting="unsafe")
            for parts, kind in zip(zip(*trees, strict=True), kinds, strict=True)
        )

    @cached_property
    def _nodes(self) -> _Nodes:
        """Raises ValueError unless every path ends in a leaf, as the kernel checks no index."""
        splits = np.flatnonzero(self._column != LEAF)
        leaves, ends = np.flatnonzero(self._column == LEAF), self.sizes.cumsum()
        trees = ends.searchsorted(splits, "right")
        children = trees + 1 + 2 * np.arange(len(splits))
        if not (
            np.array_equal(2 * np.bincount(trees, minlength=len(ends)) + 1, self.sizes)
            and (children > splits).all()
            and ends[-1] == len(self._column)
            and self._first.shape == leaves.shape == self._values.shape[:-1]
        ):
            raise ValueError("its trees are not whole")
        left, tests, leaf = np.zeros((3, len(self._column)), np.uint32)
        low = self._low.astype(np.uint32)
        left[splits] = children
        tests[splits] = self._column[splits].astype(np.uint32) << 16 | self._high - low << 8 | low
        left[leaves], tests[leaves], leaf[leaves] = leaves - 1, GAP << 8, np.arange(len(leaves))
        return _Nodes(left, tests, leaf, self._first, self._values)

    @cached_property
    def _needs(self) -> tuple[int, int]:
        """The columns and the classes that the nodes refer to."""
        if self._first.min() < 0:
            raise ValueError("its trees are not whole")
        columns = max(int(self._nodes.tests.max() >> 16) + 1, 1)
        return columns, int(self._first.max()) + self._values.shape[1]

    def sums(self, bins: Bins, classes: int, trees: slice = slice(None)) -> Ints:
        """(rows, classes), over these trees."""
        if self._needs[0] > len(bins) or self._needs[1] > classes:
            raise ValueError("its trees do not fit its columns and classes")
        sums = np.zeros((bins.shape[1], classes), np.int64)
        roots = (self.sizes.cumsum() - self.sizes)[trees].copy()
        add = _add_leaves.choose(len(sums) * len(roots))
        add(np.ascontiguousarray(bins.T), roots, self._nodes, sums)
        return sums


def _add_leaves_by_levels(rows: Bins, roots: Ints, nodes: _Nodes, sums: Ints) -> None:
    left, tests, leaf, first, values = nodes
    everyone = np.arange(len(rows))
    for some in np.array_split(roots, len(roots) * len(rows) // 2**16 + 1):
        starts, at = np.tile(everyone * rows.shape[1], len(some)), some.repeat(len(rows))
        moving = np.arange(len(at))
        while len(moving):
            here = at[moving]
            test = tests[here]
            offset = (rows.take(starts[moving] + (test >> 16)) - test).astype(np.uint8)
            at[moving] = child = left[here] + (offset <= (test >> 8).astype(np.uint8))
            moving = moving[child != here]
        cells = np.tile(everyone * sums.shape[1], len(some)) + first[leaf[at]]
        for place, added in enumerate(values[leaf[at]].T):
            sums += np.bincount(cells + place, added, sums.size).astype(int).reshape(sums.shape)


@kernel(plain=_add_leaves_by_levels)
def _add_leaves(rows: Bins, roots: Ints, nodes: _Nodes, sums: Ints) -> None:
    """Rows go down a tree side by side, with no branch, so none waits for another's memory."""
    left, tests, leaf, first, values = nodes
    at, moving = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    for root in roots:
        count = len(rows)
        for place in range(count):
            at[place], moving[place] = root, place
        while count:
            for _ in range(_STEPS_AT_ONCE):
                for place in range(count):
                    node = at[place]
                    test = tests[node]
                    offset = np.uint8(rows[moving[place], np.uint32(test >> 16)] - test)
                    at[place] = left[node] + (offset <= np.uint8(test >> 8))
            still = 0
            for place in range(count):
                node, row = at[place], moving[place]
                if tests[node] == GAP << 8:
                    own = leaf[node]
                    for c in range(values.shape[1]):
                        sums[row, np.uint32(first[own] + c)] += values[own, c]
                else:
                    at[still], moving[still] = node, row
                    still += 1
            count = still
