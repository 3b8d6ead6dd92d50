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
from mdem_ref.methods.auto_mdem.columns import Bins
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
    rows: Ints
    key: int


class _Growth(NamedTuple):
    columns: Bins
    nominal: Bools
    y: Ints
    order: Ints  # In which a node tries the columns, from a random start.
    tries: int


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
    size[0], rows = len(rows), rows.copy()
    room = GrownTree(column, value, left, start, size, rows, key)
    grow = _grow.choose(len(rows) * (tries + 2) * _STEPS_PER_TRY)
    nodes = grow(_Growth(columns, nominal, y, order, tries), room)
    return GrownTree(
        column[:nodes], value[:nodes], left[:nodes], start[:nodes], size[:nodes], rows, key
    )


def _grow_by_levels(growth: _Growth, tree: GrownTree) -> int:
    columns, nominal, y, order, tries = growth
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

    def __init__(self, rows: Ints, y: Ints, starts: Ints, sizes: Ints) -> None:
        self.sizes, self._firsts = sizes, sizes.cumsum() - sizes
        self.places = _ranges(starts, sizes)
        self.rows = rows[self.places]
        opens_run = np.diff(y[self.rows], prepend=-1) != 0
        opens_run[self._firsts] = True
        self._runs = np.flatnonzero(opens_run)
        self._run_sizes = np.diff(self._runs, append=len(self.rows))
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
def _purity(values: Bins, run_ends: Ints, runs: int, is_label: bool, cut: int) -> float:
    """Each side's squared class counts over its size: the more, the less Gini impurity.

    It is 0 if a side is empty.
    """
    begin = rights = right_squares = left_squares = 0
    for run in range(runs):
        right, own = 0, values[begin : run_ends[run]]
        for place in range(len(own)):
            right += own[place] == cut if is_label else own[place] > cut
        rights += right
        right_squares += right * right
        left_squares += (len(own) - right) * (len(own) - right)
        begin = run_ends[run]
    if rights in (0, begin):
        return 0.0
    return left_squares / (begin - rights) + right_squares / rights


@helper
def _partition(rows: Ints, values: Bins, is_label: bool, cut: int, spare: Ints) -> int:
    """Put the rows that go left first, keep the order on each side, and count the left ones."""
    lefts = rights = 0
    for place in range(len(rows)):
        row = rows[place]
        right = values[row] == cut if is_label else values[row] > cut
        rows[lefts] = spare[rights] = row
        lefts += 1 - right
        rights += right
    for place in range(rights):
        rows[lefts + place] = spare[place]
    return lefts


@helper
def _random_cut(source: Bins, rows: Ints, is_label: bool, bits: int, values: Bins) -> Any:
    """Copy the rows' values from `source` to `values`, and pick a label or a bin among them."""
    low = high = source[rows[0]]
    for place in range(len(rows)):
        values[place] = number = source[np.uint64(rows[place])]
        low, high = min(low, number), max(high, number)
    if is_label:
        return values[bits % len(rows)]
    return np.uint8(low + (np.int64(high - low) * bits >> 32))


@kernel(plain=_grow_by_levels)
def _grow(growth: _Growth, tree: GrownTree) -> int:
    """Fill in a tree that has only its root, and return its number of nodes."""
    columns, nominal, y, order, tries = growth
    column, value, left, start, size, rows, key = tree
    values, scratch = np.empty(len(rows), np.uint8), np.empty(len(rows), np.int64)
    depth = np.zeros(len(column), np.int64)
    node, nodes = -1, 1
    while node + 1 < nodes:
        node += 1
        column[node] = LEAF
        own = rows[start[node] : start[node] + size[node]]
        if y[own[0]] == y[own[-1]] or depth[node] == DEEPEST:
            continue
        runs = 0
        for place in range(1, len(own)):
            scratch[runs] = place
            runs += y[own[place]] != y[own[place - 1]]
        scratch[runs] = len(own)
        node_key, best, tried = hashed(key, node), 0.0, 0
        for turn in range(len(order)):
            candidate = order[(node_key + turn) % len(order)]
            is_label = nominal[candidate]
            cut = _random_cut(columns[candidate], own, is_label, hashed(node_key, turn), values)
            purity = _purity(values, scratch, runs + 1, is_label, cut)
            if purity > best:
                best, column[node], value[node] = purity, candidate, cut
            tried += purity > 0
            if tried == tries:
                break
        if best > 0:
            chosen = column[node]
            lefts = _partition(own, columns[chosen], nominal[chosen], value[node], scratch)
            left[node] = nodes
            start[nodes], start[nodes + 1] = start[node], start[node] + lefts
            size[nodes], size[nodes + 1] = lefts, len(own) - lefts
            depth[nodes] = depth[nodes + 1] = depth[node] + 1
            nodes += 2
    return nodes
