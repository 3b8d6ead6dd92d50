"""The trees of a forest or a booster, end to end: as they are saved, and as rows go down them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Ints
from mdem_ref.methods.auto_mdem.columns import GAP, Bins
from mdem_ref.methods.auto_mdem.fitted import Fitted
from mdem_ref.runtime.kernels import kernel, kernel_input

LEAF = -1
_NEAR = 255  # The first nodes of a tree, which a byte can number.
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
        counts = np.diff(splits.searchsorted(ends), prepend=0)
        children = np.arange(len(ends)).repeat(counts) + 1 + 2 * np.arange(counts.sum())
        if not (
            np.array_equal(2 * counts + 1, self.sizes)
            and ends[-1] == len(self._column)
            and (children > splits).all()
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
        spans = np.column_stack([self.sizes.cumsum() - self.sizes, self.sizes])[trees].copy()
        add = _add_leaves.choose(bins.shape[1] * len(spans))
        add(kernel_input(bins), kernel_input(bins.T), spans, self._nodes, sums)
        return sums


def _add_leaves_by_levels(bins: Bins, rows: Bins, spans: Ints, nodes: _Nodes, sums: Ints) -> None:
    left, tests, leaf, first, values = nodes
    everyone = np.arange(len(rows))
    for some in np.array_split(spans[:, 0], len(spans) * len(rows) // 2**15 + 1):
        starts = np.tile(everyone * rows.shape[1], len(some))
        at, moving = some.repeat(len(rows)), np.arange(len(starts))
        while len(moving):
            here, own = at.take(moving), starts.take(moving)
            for _ in range(_STEPS_AT_ONCE):
                test = tests.take(here)
                offset = rows.take(own + (test >> 16)) - test.astype(np.uint8)
                here = left.take(here) + (offset <= (test >> 8).astype(np.uint8))
            at[moving] = here
            moving = moving[tests.take(here) != GAP << 8]
        reached = leaf.take(at)
        cells = np.tile(everyone * sums.shape[1], len(some)) + first.take(reached)
        for place, added in enumerate(values.take(reached, axis=0).T):
            sums += np.bincount(cells + place, added, sums.size).astype(int).reshape(sums.shape)


@kernel(plain=_add_leaves_by_levels)
def _add_leaves(bins: Bins, rows: Bins, spans: Ints, nodes: _Nodes, sums: Ints) -> None:
    """`rows` are the `bins` transposed, and `spans` each tree's root and size.

    Each of a tree's first nodes splits all the rows in one sweep, 32 bytes to a vector. Below
    those, rows go down side by side, with no branch, so none waits for another's memory.
    """
    left, tests, leaf, first, values = nodes
    near, ends = np.empty(len(rows), np.uint8), np.empty(len(rows), np.uint32)
    at, moving = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    for tree in range(len(spans)):
        root, size = spans[tree, 0], spans[tree, 1]
        for i in range(len(rows)):
            near[i] = 0
        for node in range(size if size < _NEAR else _NEAR):
            test, child = tests[root + node], left[root + node] - root
            if node < child < _NEAR:
                column, span = bins[test >> 16], np.uint8(test >> 8)
                to_left, to_right = np.uint8(child), np.uint8(child + 1)
                for i in range(len(rows)):
                    side = to_right if np.uint8(column[i] - test) <= span else to_left
                    near[i] = side if near[i] == np.uint8(node) else near[i]
        for i in range(len(rows)):
            ends[i] = at[i] = root + near[i]
            moving[i] = i
        count = len(rows) if size > _NEAR else 0
        while count:
            for _ in range(_STEPS_AT_ONCE):
                for place in range(count):
                    here = at[place]
                    test = tests[here]
                    offset = np.uint8(rows[moving[place], np.uint32(test >> 16)] - test)
                    at[place] = left[here] + (offset <= np.uint8(test >> 8))
            still = 0
            for place in range(count):
                here, row = at[place], moving[place]
                ends[row], at[np.uint32(still)], moving[np.uint32(still)] = here, here, row
                still += left[here] > here
            count = still
        for i in range(len(rows)):
            own = leaf[ends[i]]
            if values.shape[1] == 1:  # The compiler then makes a much shorter loop.
                sums[i, np.uint32(first[own])] += values[own, 0]
                continue
            for c in range(values.shape[1]):
                sums[i, np.uint64(first[own] + c)] += values[own, c]
