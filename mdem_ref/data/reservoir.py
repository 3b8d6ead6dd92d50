"""A uniform sample of a stream of any length, in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mdem_ref.base.arrays import Ints
from mdem_ref.base.schema import Examples, joined, learnable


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


@dataclass(frozen=True)
class RandomSample:
    """In random order, so that any slice of it is a uniform sample too."""

    rows: Examples
    positions: Ints  # In the stream, counting the rows that can be learned.
    seen: int


def draw_reservoir(chunks: Iterable[Examples], size: int, seed: int) -> RandomSample:
    """Up to `size` rows, in one pass over the chunks."""
    reservoir = Reservoir(size, np.random.default_rng([seed % 2**64, 2]))  # Apart from the noise's.
    held: list[Examples] = []
    for chunk in chunks:
        rows = np.flatnonzero(learnable(chunk))
        entering, kept = reservoir.offer(len(rows))
        held = [joined([*held, chunk.take(rows[entering])]).take(kept)]
    return RandomSample(held[0], reservoir.positions, reservoir.seen)
