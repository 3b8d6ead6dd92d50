"""What the checks for leaks need of a file that is read chunk by chunk, in bounded memory."""

from collections.abc import Sequence

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.repeats import NOTABLE_SHARE, beyond_chance, row_hashes, sample_size
from mdem_ref.data.reservoir import Reservoir
from mdem_ref.data.suspects import Suspect, suspect_columns


class LeakSample:
    """Two samples of the labelled rows: one at random, and one that keeps equal rows together."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self.attributes, self.rows = attributes, 0
        self._size = sample_size(len(attributes))
        self._reservoir = Reservoir(self._size, np.random.default_rng(0))
        learned = [j for j, attribute in enumerate(attributes) if attribute.kind != "string"]
        self._learned = slice(None) if len(learned) == len(attributes) else learned
        # Each keeps the rows of the lowest keys, with the class as the last column.
        self._drawn = np.empty((0, len(attributes) + 1))
        self._distinct, self._hashes = np.empty((0, len(learned) + 1)), np.empty(0, np.uint64)
        self._counts: Floats = np.empty(0)

    def add(self, X: Floats, y: Ints) -> None:
        if not (labelled := y >= 0).all():
            X, y = X[labelled], y[labelled]
        self.rows += len(y)
        self._add_at_random(X, y)
        self._add_by_hash(X[:, self._learned], y)

    def _add_at_random(self, X: Floats, y: Ints) -> None:
        new, kept = self._reservoir.offer(len(y))
        self._drawn = np.concatenate([self._drawn, np.column_stack([X[new], y[new]])])[kept]

    def _add_by_hash(self, X: Floats, y: Ints) -> None:
        hashes = row_hashes(X, y.astype(float))
        new = hashes <= (self._hashes[-1] if len(self._hashes) == self._size else 2**64 - 1)
        hashes, first, kinds = np.unique(
            np.concatenate([self._hashes, hashes[new]]), return_index=True, return_inverse=True
        )
        counts = np.bincount(kinds, np.concatenate([self._counts, np.ones(new.sum())]))
        rows = np.concatenate([self._distinct, np.column_stack([X[new], y[new]])])
        self._distinct = rows[first[: self._size]]
        self._hashes, self._counts = hashes[: self._size], counts[: self._size].astype(float)

    def repeated_share(self) -> float:
        """The share of the rows that have an equal row, or 0 if chance would explain them."""
        counts, rows = self._counts, self._distinct
        repeated, least = counts > 1, NOTABLE_SHARE * counts.sum()
        if counts[repeated].sum() <= least:
            return 0.0
        is_sample = bool(counts.sum() < self.rows)
        copied = beyond_chance(rows[:, :-1], rows[:, -1], self.rows, is_sample=is_sample)
        if counts[repeated & copied].sum() <= least:
            return 0.0
        return float(counts[repeated].sum() / counts.sum())

    def suspects(self) -> list[Suspect]:
        X, y = self._drawn[:, :-1], self._drawn[:, -1].astype(np.int64)
        return list(suspect_columns(X, y, self.attributes, self.rows))
