"""A random sample of a stream of any length, in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.labels import NO_LABEL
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
        self._fewest, self._can_go = rare, np.empty(0, bool)

    def offer(self, classes: Ints) -> tuple[Ints, Ints]:
        """Which new rows, of these classes, to append to those held; and which of all to keep."""
        held, drawn = len(self._keys), self._generator.random(len(classes))
        offered = np.flatnonzero(drawn <= self._bars(classes))
        keys, seen = np.append(self._keys, drawn[offered]), self.seen + len(classes)
        classes, order = np.append(self._classes, classes[offered]), keys.argsort(kind="stable")
        by_class = pd.Series(order).groupby(classes[order])
        # Rare classes may claim a quarter of the places.
        self._fewest = np.clip(self._size // (4 * max(by_class.ngroups, 1)), 1, self._rare)
        can_go = by_class.cumcount().to_numpy() >= self._fewest
        places = np.sort(can_go.argsort(kind="stable")[: self._size])
        kept, self._can_go = order[places], can_go[places]
        self.positions = np.append(self.positions, self.seen + offered)[kept]
        self._keys, self._classes, self.seen = keys[kept], classes[kept], seen
        is_new = kept >= held
        return offered[kept[is_new] - held], np.where(is_new, held + is_new.cumsum() - 1, kept)

    def _bars(self, classes: Ints) -> Floats | float:
        """For each row, a key above which it cannot enter. That spares sorting most of them."""
        if len(self._keys) < self._size:
            return 1.0
        held, classes = self._classes - NO_LABEL, classes - NO_LABEL
        counts = np.bincount(held, minlength=classes.max(initial=0) + 1)
        if not counts[classes].all():  # A new class changes the places that each may claim.
            return 1.0
        bars = np.where(counts < self._fewest, 1, self._keys[self._can_go].max(initial=0))
        np.maximum.at(bars, held, self._keys)
        return np.asarray(bars[classes])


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
