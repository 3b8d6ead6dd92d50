"""What a model keeps of its training values, to notice rows that are unlike them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.histograms import Histogram, histograms_for, with_rows
from mdem_ref.base.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.base.schema import CLASS, Examples
from mdem_ref.base.sparse import Matrix, extremes, missing_counts


@dataclass(frozen=True)
class Ranges:
    """Each attribute's lowest and highest value in training, and how often it was missing.

    `histograms` are of the class and of some attributes, by their index.
    """

    rows: int
    missing: Ints
    low: Floats
    high: Floats
    histograms: dict[int, Histogram] = field(default_factory=dict)

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(0, np.zeros(width, np.int64), np.full(width, np.inf), np.full(width, -np.inf))

    def including(self, X: Matrix, rows: Examples | None = None) -> "Ranges":
        """With these values too. The histograms count `rows`, which are those of X."""
        ranges = self.plus(Ranges(X.shape[0], missing_counts(X), *extremes(X)))
        if rows is None:
            return ranges
        histograms = self.histograms if self.rows else histograms_for(rows)
        return replace(ranges, histograms=with_rows(histograms, rows))

    def plus(self, other: "Ranges", places: list[int] | slice = slice(None)) -> "Ranges":
        """Of the rows of both, with no histograms. `places` are these columns among the other's."""
        return Ranges(
            self.rows + other.rows,
            self.missing + other.missing[places],
            np.fmin(self.low, other.low[places]),
            np.fmax(self.high, other.high[places]),
        )

    def to_state(self) -> State:
        arrays = {name: pack(getattr(self, name)) for name in ("missing", "low", "high")}
        histograms = [[j, each.to_state()] for j, each in self.histograms.items()]
        return {"rows": self.rows, **arrays, "histograms": histograms}

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        rows = int(state["rows"])
        low, high = (unpack_floats(state, key, (width,), finite=False) for key in ("low", "high"))
        histograms = {int(j): Histogram.from_state(each) for j, each in state.get("histograms", ())}
        if not all(CLASS <= j < width for j in histograms):
            raise ValueError("a histogram is of no column")
        return cls(rows, unpack_ints(state, "missing", (width,), 0, rows), low, high, histograms)
