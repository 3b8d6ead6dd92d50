"""The sliding window, its table of value pairs, and the loops that count and vote."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.errors import DataError
from mdem_ref.base.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.runtime.kernels import blocks, helper, kernel, kernel_input

Counts = NDArray[np.int32]

LABEL, LENGTH, FIRST = 0, 1, 2
TIE = 1e-9

MOST_CELLS = 100_000_000  # Pairs × (classes + 1): 4 bytes each, and 8 more under global memory.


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


class Contents(NamedTuple):
    """All that a window holds, apart from what can be counted from it again."""

    position: int  # Rows admitted so far.
    labels: Ints
    values: Ints  # (rows, attributes), numbered in one sequence and rising; then -1s.
    pairs: Ints  # (pairs, 2): the values u ≤ v of each pair that has sums.
    sums: Floats


class Window:
    """The latest rows and their counts, as in `Tables`. Attribute j has `sizes[j]` values."""

    def __init__(self, length: int, sizes: list[int], classes: int, remembers: bool) -> None:
        self.length, self.starts = length, np.cumsum([0, *sizes])
        values = int(self.starts[-1])
        pairs = values * (values + 1) // 2
        if (cells := pairs * (classes + 1)) > MOST_CELLS:
            raise DataError(
                f"{values:,} labels and bins with {classes:,} classes need a pair table of "
                f"{cells:,} counts, over IPPM's limit of {MOST_CELLS:,}. Use fewer attributes or "
                "bins, or leave out attributes with very many labels, such as row ids."
            )
        self.ring = np.zeros((1, FIRST + len(sizes)), np.int32)
        self.position = np.zeros(1, np.int64)
        self.class_sizes = np.zeros(classes, np.int64)
        self.counts = np.zeros((pairs, classes + 1), np.int32)
        self.sums = np.zeros((pairs if remembers else 0, classes + 2))

    def judge(
        self, values: Ints, y: Ints, admit_all: bool, neighbours: int | None, min_class: int
    ) -> tuple[Bools, Floats, Ints]:
        """Each row's verdict, scores and suggested class. The rows enter the window in turn."""
        (rows, width), classes, limit = values.shape, len(self.class_sizes), int(self.starts[-1])
        k = 0 if neighbours is None or neighbours >= limit else neighbours
        self._make_room(int(self.position[0]) + rows)
        settings = Settings(self.starts, self.length, admit_all, k, min_class)
        tables = Tables(self.ring, self.position, self.class_sizes, self.counts, self.sums)
        nearest = np.empty(k, np.int64)
        results = np.empty(rows, bool), np.zeros((rows, classes)), np.empty(rows, np.int64)
        steps = width * (width * (classes + 2) + (2 * limit if k else 0))
        run = judge_rows.choose(rows * steps)
        for block in blocks(rows, 2**25 // steps):
            inputs = values[block], kernel_input(y[block])
            run(*inputs, settings, tables, nearest, *(result[block] for result in results))
        return results

    def _make_room(self, rows: int) -> None:
        """Grow the ring to hold so many rows. A window longer than the stream costs nothing."""
        capacity = len(self.ring) - 1
        if capacity < min(rows, self.length):
            extra = min(max(rows, 2 * capacity), self.length) - capacity
            self.ring = np.pad(self.ring, ((0, extra), (0, 0)))

    def contents(self) -> Contents:
        position = int(self.position[0])
        ring = self.ring[: min(position, self.length)].astype(np.int64)
        values = ring[:, FIRST:]
        values[np.arange(values.shape[1]) >= ring[:, LENGTH, None]] = -1
        used = np.flatnonzero(self.sums.any(axis=1))
        first_pairs = np.cumsum(np.arange(self.starts[-1]))
        v = np.searchsorted(first_pairs, used, side="right") - 1
        pairs = np.stack([used - first_pairs[v], v], axis=1)
        return Contents(position, ring[:, LABEL], values, pairs, self.sums[used])

    def fill(self, contents: Contents) -> None:
        """Make an empty window hold these contents."""
        rows, width = contents.values.shape
        self._make_room(rows)
        self.position[0] = contents.position
        self.ring[:rows, LABEL], self.ring[:rows, FIRST:] = contents.labels, contents.values
        self.ring[:rows, LENGTH] = (contents.values >= 0).sum(axis=1)
        run = recount.choose(rows * width**2)
        for block in blocks(rows, 2**25 // width**2):
            run(self.ring[block], self.class_sizes, self.counts, self.sums[:0])
        u, v = contents.pairs.T
        self.sums[v * (v + 1) // 2 + u] = contents.sums

    def take_over(self, old: "Window", codes: list[Ints], classes: Ints) -> None:
        """Fill from a window with fewer labels or classes, given the new codes of its own."""
        contents = old.contents()
        renumbered = np.full(old.starts[-1] + 1, -1)
        for j, new in enumerate(codes):
            renumbered[old.starts[j] : old.starts[j] + len(new)] = self.starts[j] + new
        sums = np.zeros((len(contents.sums), self.sums.shape[1]))
        sums[:, [*classes, -2, -1]] = contents.sums
        values, pairs = renumbered[contents.values], renumbered[contents.pairs]
        self.fill(Contents(contents.position, classes[contents.labels], values, pairs, sums))

    def to_state(self) -> State:
        return {name: pack(np.array(part)) for name, part in self.contents()._asdict().items()}

    def restore(self, state: State) -> None:
        """Fill an empty window from what `to_state` gave, checking every index."""
        position = int(unpack_ints(state, "position", (1,), 0, 2**53)[0])
        rows, last = min(position, self.length), self.starts[-1] - 1
        labels = unpack_ints(state, "labels", (rows,), 0, len(self.class_sizes) - 1)
        values = unpack_ints(state, "values", (rows, len(self.starts) - 1), -1, last)
        pairs = unpack_ints(state, "pairs", (-1, 2), 0, last)
        sums = unpack_floats(state, "sums", (len(pairs), self.sums.shape[1]))
        before, after = values[:, :-1], values[:, 1:]
        if ((after >= 0) & ((before < 0) | (after <= before))).any() or (np.diff(pairs) < 0).any():
            raise ValueError("the window's values are out of order")
        self.fill(Contents(position, labels, values, pairs, sums))
