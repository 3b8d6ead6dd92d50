"""Grows one extremely randomised tree (Geurts, Ernst and Wehenkel, 2006).

A node tries one random split on each of a few attributes, and keeps the one with the least Gini
impurity. Its random numbers are hashes of whole numbers, and it compares splits by counts of rows,
so every machine grows the same tree. Nodes are numbered level by level from 0, left before right.

The work is written twice: as loops for numba, and a level at a time for NumPy.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.auto_mdem.columns import GAP, Bins
from mdem_ref.methods.auto_mdem.packed import LEAF
from mdem_ref.runtime.kernels import helper, kernel

DEEPEST = 64  # Bounds the time on values that split off one row at a time.
_STEPS_PER_TRY = 3  # What a row costs NumPy for each attribute tried, at all levels together.


@helper
def hashed(key: Any, number: Any) -> Any:
    """32 random bits from a key of 32 bits and a whole number, or from arrays of them."""
    bits = (key + (number + 1) * 0x61C88647) & 0xFFFFFFFF
    bits = ((bits >> 16) ^ bits) * 0x45D9F3B & 0xFFFFFFFF
    bits = ((bits >> 16) ^ bits) * 0x45D9F3B & 0xFFFFFFFF
    return (bits >> 16) ^ bits


class GrownTree(NamedTuple):
    """Arrays by node. A row goes right if it has the label `value`, or a bin above `value`."""

    column: Ints  # LEAF in a leaf.
    value: Ints
    left: Ints  # The right child is the next node.
    start: Ints  # The node's training rows are rows[start : start + size].
    size: Ints
    rows: NDArray[np.uint32]
    key: int


class _Growth(NamedTuple):
    columns: Bins
    nominal: Bools
    y: Ints
    order: Ints  # In which a node tries the columns, from a random start.
    tries: int
    scratch: NDArray[np.uint32]  # (2, rows)


def _ranges(starts: NDArray[Any], sizes: Ints) -> Ints:
    """The ranges with these starts and sizes, end to end."""
    places: Ints = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
    return places


def grown_tree(
    columns: Bins, nominal: Bools, y: Ints, rows: Ints, key: int, tries: int
) -> GrownTree:
    """The tree of `rows`, which are in order of class.

    `key` sets all of its random choices. A node compares `tries` splits.
    """
    order = np.argsort(hashed(hashed(key, -1), np.arange(len(columns))), kind="stable")
    column, value, left, start, size = np.zeros((5, 2 * len(rows) + 1), np.int64)
    size[0], own = len(rows), rows.astype(np.uint32)
    growth = _Growth(columns, nominal, y, order, tries, np.empty((2, len(rows)), np.uint32))
    grow = _grow.choose(len(rows) * (tries + 2) * _STEPS_PER_TRY)
    nodes = grow(growth, GrownTree(column, value, left, start, size, own, key))
    return GrownTree(
        column[:nodes], value[:nodes], left[:nodes], start[:nodes], size[:nodes], own, key
    )


def _grow_by_levels(growth: _Growth, tree: GrownTree) -> int:
    columns, nominal, y, order, tries, _ = growth
    column, value, left, start, size, rows, key = tree
    column[:] = LEAF
    level, nodes = np.zeros(1, np.int64), 1
    for _ in range(DEEPEST):
        level = level[y[rows[start[level]]] != y[rows[start[level] + size[level] - 1]]]
        keys, best, tried = hashed(key, level), np.zeros(len(level)), np.zeros(len(level), np.int64)
        searching, group = np.arange(len(level)), None
        for turn in range(len(order)):
            if not len(searching):
                break
            these = level[searching]
            if group is None or len(these) < len(group.sizes):
                group = _Nodes(rows, y, start[these], size[these])
            candidates = order[(keys[searching] + turn) % len(order)]
            values = group.values(columns, candidates)
            cuts = group.cuts(values, nominal[candidates], hashed(keys[searching], turn))
            purity = group.purity(group.goes_right(values, nominal[candidates], cuts))
            better = purity > best[searching]
            column[these[better]], value[these[better]] = candidates[better], cuts[better]
            best[searching[better]] = purity[better]
            tried[searching] += purity > 0
            searching = searching[tried[searching] < tries]
        level = level[best > 0]
        if not len(level):
            break
        group = _Nodes(rows, y, start[level], size[level])
        values = group.values(columns, column[level])
        right = group.goes_right(values, nominal[column[level]], value[level])
        sides = 2 * np.arange(len(level)).repeat(group.sizes) + right
        rows[group.places] = group.rows[np.argsort(sides, kind="stable")]
        children = np.arange(nodes, nodes + 2 * len(level))
        left[level], size[children] = children[::2], np.bincount(sides)
        start[children] = start[level].repeat(2)
        start[children[1::2]] += size[children[::2]]
        level, nodes = children, nodes + len(children)
    return nodes


class _Nodes:
    """The rows of several nodes, end to end. A run is the rows of one class in one node."""

    def __init__(self, rows: NDArray[Any], y: Ints, starts: Ints, sizes: Ints) -> None:
        self.sizes, self._firsts = sizes, sizes.cumsum() - sizes
        self.places = _ranges(starts, sizes)
        self.rows = rows[self.places].astype(np.int64)
        labels, opens_run = y.take(self.rows), np.ones(len(self.rows) + 1, np.bool_)
        opens_run[1:-1], opens_run[self._firsts] = labels[1:] != labels[:-1], True
        bounds = opens_run.nonzero()[0]
        self._runs, self._run_sizes = bounds[:-1], bounds[1:] - bounds[:-1]
        self._first_runs = self._runs.searchsorted(self._firsts)

    def values(self, columns: Bins, chosen: Ints) -> Bins:
        values: Bins = columns.take((chosen * columns.shape[1]).repeat(self.sizes) + self.rows)
        return values

    def cuts(self, values: Bins, nominal: Bools, bits: Ints) -> Ints:
        low = np.minimum.reduceat(values, self._firsts)
        high = np.maximum.reduceat(values, self._firsts)
        labels = values[self._firsts + bits % self.sizes]
        cuts: Ints = np.where(nominal, labels, low + ((high - low) * bits >> 32))
        return cuts

    def goes_right(self, values: Bins, nominal: Bools, cuts: Ints) -> Bools:
        by_row = cuts.astype(np.uint8).repeat(self.sizes)
        if not nominal.any():
            return values > by_row
        return np.where(nominal.repeat(self.sizes), values == by_row, values > by_row)

    def purity(self, goes_right: Bools) -> Floats:
        right = np.add.reduceat(goes_right, self._runs, dtype=np.int64)
        rights, right_squares, left_squares = (
            np.add.reduceat(counts, self._first_runs)
            for counts in (right, right**2, (self._run_sizes - right) ** 2)
        )
        lefts = self.sizes - rights
        purity = left_squares / np.maximum(lefts, 1) + right_squares / np.maximum(rights, 1)
        return np.where(lefts * rights > 0, purity, 0)


@helper
def _goes_right(value: np.uint8, is_label: bool, cut: int) -> Any:
    """In one comparison for either kind of column: below the range, the difference wraps round."""
    return np.uint64(np.int64(value) - (cut + 1 - is_label)) <= np.uint64(0 if is_label else GAP)


@helper
def _random_cut(values: Bins, rows: NDArray[Any], is_label: bool, bits: int) -> Any:
    """One of the rows' labels, or a bin among theirs."""
    if is_label:
        return np.int64(values[rows[np.uint32(bits) % np.uint32(len(rows))]])
    low, high = np.int64(GAP), np.int64(0)
    for place in range(len(rows)):
        value = np.int64(values[rows[place]])
        low, high = value if value < low else low, value if value > high else high
    return low + ((high - low) * bits >> 32)


@helper
def _purity(rights: NDArray[Any], run_ends: NDArray[Any], runs: int) -> float:
    """Each side's squared class counts over its size: the more, the less Gini impurity.

    `rights` counts the rows that go right, up to each row.
    """
    begin = before = right_squares = left_squares = np.int64(0)
    for run in range(runs):
        end = np.int64(run_ends[run])
        right = np.int64(rights[np.uint64(end - 1)]) - before
        right_squares += right * right
        left_squares += (end - begin - right) * (end - begin - right)
        begin, before = end, before + right
    return float(left_squares / (begin - before) + right_squares / before)


@helper
def _partition(rows: NDArray[Any], values: Bins, is_label: bool, cut: int, spare: Any) -> int:
    """Put the rows that go left first, keep the order on each side, and count the left ones."""
    lefts = rights = 0
    for place in range(len(rows)):
        row = rows[place]
        right = _goes_right(values[row], is_label, cut)
        rows[np.uint64(lefts)] = spare[np.uint64(rights)] = row
        lefts += 1 - right
        rights += right
    for place in range(rights):
        rows[np.uint64(lefts + place)] = spare[place]
    return lefts


@kernel(plain=_grow_by_levels, scalar=True)
def _grow(growth: _Growth, tree: GrownTree) -> int:
    """Fill in a tree that has only its root, and return its number of nodes.

    Most nodes have few rows, and their time goes on leaving loops. So there are few loops.
    """
    columns, nominal, y, order, tries, scratch = growth
    column, value, left, start, size, rows, key = tree
    run_ends, rights = scratch[0], scratch[1]
    node, nodes, depth, level_end = -1, 1, 0, 1
    while node + 1 < nodes:
        node += 1
        if node == level_end:
            depth, level_end = depth + 1, nodes
        column[node] = LEAF
        own = rows[start[node] : start[node] + size[node]]
        if y[own[0]] == y[own[-1]] or depth == DEEPEST:
            continue
        runs, latest = 0, y[own[0]]
        for place in range(len(own)):
            run_ends[np.uint64(runs)], label = place, y[own[place]]
            runs, latest = runs + (label != latest), label
        run_ends[runs] = len(own)
        node_key, best, tried = hashed(key, node), 0.0, 0
        for turn in range(len(order)):
            candidate = order[np.uint64(node_key + turn) % np.uint64(len(order))]
            values, is_label, count = columns[candidate], nominal[candidate], 0
            cut = _random_cut(values, own, is_label, hashed(node_key, turn))
            for place in range(len(own)):
                count += _goes_right(values[own[place]], is_label, cut)
                rights[place] = count
            if not 0 < count < len(own):
                continue
            purity = _purity(rights, run_ends, runs + 1)
            if purity > best:
                best, column[node], value[node] = purity, candidate, cut
            tried += 1
            if tried == tries:
                break
        if best > 0:
            chosen = column[node]
            lefts = _partition(own, columns[chosen], nominal[chosen], value[node], rights)
            left[node] = nodes
            start[nodes], start[nodes + 1] = start[node], start[node] + lefts
            size[nodes], size[nodes + 1] = lefts, len(own) - lefts
            nodes += 2
    return nodes
