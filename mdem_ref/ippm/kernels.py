"""IPPM's inner loops."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.kernels import helper, kernel

Counts = NDArray[np.int32]

LABEL, LENGTH, FIRST = 0, 1, 2
TIE = 1e-9


class Settings(NamedTuple):
    starts: Ints  # The number of each attribute's first value, and then the number of values.
    window: int
    admit_all: bool
    neighbours: int  # 0 for all.
    min_class: int


class Tables(NamedTuple):
    """A window's rows, and what is counted from them.

    The values of all attributes are numbered in one sequence, and the pair u ≤ v is row
    v(v + 1)/2 + u of the tables. `counts[pair]` has the window's count by class, then their total.

    Under global memory, `sums[pair]` has the confidences by class summed over window positions,
    then the number of positions in that sum, then the position up to which it is summed. A
    confidence holds until its pair's counts change, so only then need the sum be updated.

    A row is held as its label, its number of values, and those values in rising order.
    """

    ring: Counts  # The window's rows. Its last place holds the row at hand.
    position: Ints  # (1,): the rows admitted so far.
    class_sizes: Ints
    counts: Counts
    sums: Floats  # Empty for local memory.


@kernel(scalar=True)
def judge_rows(
    values: Ints, y: Ints, settings: Settings, tables: Tables, nearest: Ints,
    keep: Bools, scores: Floats, suggested: Ints,
) -> None:  # fmt: skip
    """Judge each row, then slide the window. `nearest` is room to work."""
    starts, window, admit_all, neighbours, min_class = settings
    ring, position, class_sizes, counts, sums = tables
    classes, new, limit = len(class_sizes), len(ring) - 1, starts[len(starts) - 1]
    for i in range(len(values)):
        label, end, now = y[i], FIRST, position[0]
        for j in range(values.shape[1]):
            if values[i, j] >= 0:
                ring[new, end] = starts[j] + values[i, j]
                end += 1
        ring[new, LABEL], ring[new, LENGTH] = label, end - FIRST

        for a in range(FIRST, end):
            v = ring[new, a]
            _vote(counts, sums, _pair(v, v), now, 1.0, scores, i)
            if neighbours == 0:
                for b in range(FIRST, a):
                    _vote(counts, sums, _pair(ring[new, b], v), now, 2.0, scores, i)
            elif neighbours > 1:
                lowest = _lowest_rank(counts, sums, v, limit, neighbours - 1, nearest)
                for b in range(FIRST, end):
                    u = ring[new, b]
                    if u != v and _rank(counts, sums, v, u, limit) >= lowest:
                        _vote(counts, sums, _pair(min(u, v), max(u, v)), now, 1.0, scores, i)

        keep[i], suggested[i] = True, label
        if label < 0:
            continue
        best = 0.0
        for c in range(classes):
            best = max(best, scores[i, c])
        if scores[i, label] < best - TIE and class_sizes[label] >= min_class:
            keep[i] = False
            for c in range(classes - 1, -1, -1):
                if scores[i, c] >= best - TIE:
                    suggested[i] = c

        if keep[i] or admit_all:
            place = now % window
            if now >= window:
                _count(ring, place, -1, now, class_sizes, counts, sums)
            for a in range(end):
                ring[place, a] = ring[new, a]
            _count(ring, place, 1, now, class_sizes, counts, sums)
            position[0] = now + 1


@helper
def _pair(u: int, v: int) -> int:
    return (v * (v + 1) >> 1) + u


@helper
def _vote(
    counts: Counts, sums: Floats, pair: int, now: int, times: float, scores: Floats, i: int
) -> None:
    classes = scores.shape[1]
    total = counts[pair, classes]
    if len(sums) == 0:
        share = times / max(total, 1)
        for c in range(classes):
            scores[i, c] += counts[pair, c] * share
        return
    pending = now - sums[pair, classes + 1] if total > 0 else 0.0
    share, each = times / max(sums[pair, classes] + pending, 1.0), pending / max(total, 1)
    for c in range(classes):
        scores[i, c] += (sums[pair, c] + counts[pair, c] * each) * share


@helper
def _count(
    ring: Counts, place: int, change: int, now: int, class_sizes: Ints, counts: Counts, sums: Floats
) -> None:
    classes, label = len(class_sizes), ring[place, LABEL]
    class_sizes[label] += change
    for a in range(FIRST, FIRST + ring[place, LENGTH]):
        first_pair = _pair(0, ring[place, a])
        for b in range(FIRST, a + 1):
            pair = first_pair + ring[place, b]
            if len(sums):
                if counts[pair, classes] > 0:
                    pending = now - sums[pair, classes + 1]
                    each = pending / counts[pair, classes]
                    for c in range(classes):
                        sums[pair, c] += counts[pair, c] * each
                    sums[pair, classes] += pending
                sums[pair, classes + 1] = now
            counts[pair, label] += change
            counts[pair, classes] += change


@helper
def _rank(counts: Counts, sums: Floats, v: int, u: int, limit: int) -> int:
    """Higher for a nearer neighbour u of v, with no ties; 0 if the pair has no confidence."""
    pair, classes = _pair(min(u, v), max(u, v)), counts.shape[1] - 1
    if counts[pair, classes] > 0 or (len(sums) > 0 and sums[pair, classes] > 0):
        return int(counts[pair, classes] * limit + limit - u)
    return 0


@helper
def _lowest_rank(counts: Counts, sums: Floats, v: int, limit: int, k: int, nearest: Ints) -> int:
    """The rank of the k-th nearest of the other values."""
    for place in range(k):
        nearest[place] = 0
    for u in range(limit):
        rank = _rank(counts, sums, v, u, limit)
        if u != v and rank > nearest[k - 1]:
            place = k - 1
            while place > 0 and nearest[place - 1] < rank:
                nearest[place] = nearest[place - 1]
                place -= 1
            nearest[place] = rank
    return int(nearest[k - 1])


@kernel(scalar=True)
def recount(ring: Counts, class_sizes: Ints, counts: Counts, no_sums: Floats) -> None:
    """Add every row of `ring` to the counts."""
    for place in range(len(ring)):
        _count(ring, place, 1, 0, class_sizes, counts, no_sums)
