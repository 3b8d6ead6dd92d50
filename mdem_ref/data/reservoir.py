"""A uniform sample of a stream of any length, in one pass."""

import numpy as np

from mdem_ref.core.arrays import Ints


class Reservoir:
    """Chooses up to `size` rows, which the caller holds. Each draws a key, and the lowest stay.

    They are held in order of key, so any slice of them is a uniform sample too.

    Attributes:
        positions: Where each held row was in the stream.
        seen: How many rows have been offered.
    """

    def __init__(self, size: int, generator: np.random.Generator) -> None:
        self._size, self._generator, self._keys = size, generator, np.empty(0)
        self.positions, self.seen = np.empty(0, np.int64), 0

    def offer(self, rows: int) -> tuple[Ints, Ints]:
        """Which of so many new rows to append to those held, and which of them all to keep."""
        keys = self._generator.random(rows)
        is_full = len(self._keys) == self._size
        entering = np.flatnonzero(keys < (self._keys.max(initial=0) if is_full else 1))
        keys = np.append(self._keys, keys[entering])
        kept = keys.argsort(kind="stable")[: self._size]
        self.positions = np.append(self.positions, self.seen + entering)[kept]
        self._keys, self.seen = keys[kept], self.seen + rows
        return entering, kept
