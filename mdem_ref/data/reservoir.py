"""A random sample of a stream of any length, in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Ints
from mdem_ref.base.schema import Examples, joined, learnable

_ROWS_OF_A_RARE_CLASS = 20  # Two for each of ten folds.


class Reservoir:
    """Chooses up to `size` rows, which the caller holds. Each draws a key, and the lowest stay.

    They are held in order of key, so any slice of them is a uniform sample too. The exception is a
    class that would have too few: up to `rare` of its rows stay, and they come last.

    Attributes:
        positions: Where each held row was in the stream.
        seen: How many rows have been offered.
    """

    def __init__(
        self, size: int, generator: np.random.Generator, rare: int = _ROWS_OF_A_RARE_CLASS
    ) -> None:
        self._size, self._generator, self._rare, self._keys = size, generator, rare, np.empty(0)
        self.positions, self._classes, self.seen = np.empty(0, np.int64), np.empty(0, np.int64), 0

    def offer(self, classes: Ints) -> tuple[Ints, Ints]:
        """Which new rows, of these classes, to append to those held; and which of all to keep."""
        held, rows = len(self._keys), len(classes)
        keys = np.append(self._keys, self._generator.random(rows))
        classes, order = np.append(self._classes, classes), keys.argsort(kind="stable")
        by_class = pd.Series(order).groupby(classes[order])
        # Rare classes may claim a quarter of the places.
        fewest = np.clip(self._size // (4 * max(by_class.ngroups, 1)), 1, self._rare)
        can_go = by_class.cumcount().to_numpy() >= fewest
        kept = order[np.sort(can_go.argsort(kind="stable")[: self._size])]
        self.positions = np.append(self.positions, self.seen + np.arange(rows))[kept]
        self._keys, self._classes, self.seen = keys[kept], classes[kept], self.seen + rows
        is_new = kept >= held
        return kept[is_new] - held, np.where(is_new, held + is_new.cumsum() - 1, kept)


@dataclass(frozen=True)
class RandomSample:
    """In the random order of a Reservoir."""

    rows: Examples
    positions: Ints  # In the stream, counting the rows that can be learned.
    seen: int


def draw_reservoir(chunks: Iterable[Examples], size: int, seed: int) -> RandomSample:
    """Up to `size` rows, with some of every class, in one pass over the chunks."""
    reservoir = Reservoir(size, np.random.default_rng([seed % 2**64, 2]))  # Apart from the noise's.
    held: list[Examples] = []
    for chunk in chunks:
        rows = np.flatnonzero(learnable(chunk))
        entering, kept = reservoir.offer(chunk.y[rows])
        held = [joined([*held, chunk.take(rows[entering])]).take(kept)]
    return RandomSample(held[0], reservoir.positions, reservoir.seen)
