"""What a model keeps of its training values, to notice rows that are unlike them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.base.sparse import Matrix, extremes, missing_counts


@dataclass(frozen=True)
class Ranges:
    """Each attribute's lowest and highest value in training, and how often it was missing."""

    rows: int
    missing: Ints
    low: Floats
    high: Floats

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(0, np.zeros(width, np.int64), np.full(width, np.inf), np.full(width, -np.inf))

    def including(self, X: Matrix) -> "Ranges":
        return self.plus(Ranges(X.shape[0], missing_counts(X), *extremes(X)))

    def plus(self, other: "Ranges", places: list[int] | slice = slice(None)) -> "Ranges":
        """Of the rows of both. `places` are these columns among the other's."""
        return Ranges(
            self.rows + other.rows,
            self.missing + other.missing[places],
            np.fmin(self.low, other.low[places]),
            np.fmax(self.high, other.high[places]),
        )

    def to_state(self) -> State:
        arrays = {name: pack(getattr(self, name)) for name in ("missing", "low", "high")}
        return {"rows": self.rows, **arrays}

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        rows = int(state["rows"])
        low, high = (unpack_floats(state, key, (width,), finite=False) for key in ("low", "high"))
        return cls(rows, unpack_ints(state, "missing", (width,), 0, rows), low, high)
