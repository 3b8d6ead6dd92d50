"""The sliding window, and the table of value pairs that is counted from it."""

from typing import NamedTuple

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.errors import DataError
from mdem_ref.core.kernels import blocks, kernel_input
from mdem_ref.core.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.ippm.kernels import FIRST, LABEL, LENGTH, Settings, Tables, judge_rows, recount

MOST_CELLS = 100_000_000  # Pairs × (classes + 1): 4 bytes each, and 8 more under global memory.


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
