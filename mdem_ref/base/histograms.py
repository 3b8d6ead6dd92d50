"""How a column's values are spread, in a few bins that the first rows of training fix."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.labels import Labels, label_text
from mdem_ref.base.saving import State, pack, unpack_floats
from mdem_ref.base.schema import CLASS, Examples
from mdem_ref.base.sparse import dense, fullest_columns

_MOST_BINS, _MOST_COLUMNS = 20, 200
_FEWEST_ROWS = 10  # On either side of a cut, or with a label. So no bin is about one row.
_ROWS_AT_ONCE = 5000  # A longer chunk is sampled.


@dataclass(frozen=True)
class Histogram:
    """The weight of the numbers between `cuts`, or of each of `labels` and then of all others.

    `rows` is their effective number, which unequal weights lower. A missing value is in no bin.
    """

    cuts: Floats
    labels: tuple[str, ...]
    weights: Floats
    rows: float = 0.0

    @classmethod
    def for_values(cls, values: Floats, labels: Labels | None) -> Self | None:
        """Empty bins for values like these, or None if they are too few or all alike."""
        distinct, counts = np.unique(values[values == values], return_counts=True)
        if labels is not None:
            commonest = np.argsort(-counts, kind="stable")[:_MOST_BINS]
            codes = distinct[commonest[counts[commonest] >= _FEWEST_ROWS]]
            texts = tuple(label_text(labels[int(code)]) for code in codes)
            return cls(np.empty(0), texts, np.zeros(len(texts) + 1)) if texts else None
        below, rows = counts.cumsum(), int(counts.sum())
        if not len(gaps := np.flatnonzero(np.minimum(below, rows - below) >= _FEWEST_ROWS)):
            return None
        aims = np.linspace(0, rows, min(_MOST_BINS, rows // _FEWEST_ROWS) + 1)[1:-1]
        gaps = np.unique(gaps[np.abs(below[gaps] - aims[:, None]).argmin(axis=1)])
        cuts = list(map(_round_between, distinct[gaps].tolist(), distinct[gaps + 1].tolist()))
        return cls(np.array(cuts), (), np.zeros(len(cuts) + 1))

    @property
    def shares(self) -> Floats:
        return self.weights / (float(self.weights.sum()) or 1)

    def emptied(self) -> Self:
        return replace(self, weights=np.zeros(len(self.weights)), rows=0.0)

    def including(self, values: Floats, labels: Labels | None, weights: Floats) -> Self:
        """With these values too. Where the column has `labels`, they are its codes."""
        is_known = values == values
        values, weights = values[is_known], weights[is_known]
        if not weights.any():
            return self
        if labels is None:
            bins = np.searchsorted(self.cuts, values)
        else:
            places = {text: place for place, text in enumerate(self.labels)}
            codes, inverse = np.unique(values.astype(np.int64), return_inverse=True)
            texts = (label_text(labels[code]) for code in codes.tolist())
            bins = np.array([places.get(text, len(places)) for text in texts])[inverse]
        counted, rows = np.bincount(bins, weights, len(self.weights)), effective_rows(weights)
        new = counted.sum() / (counted.sum() + self.weights.sum())
        rows = 1 / (new**2 / rows + (1 - new) ** 2 / (self.rows or 1))
        return replace(self, weights=self.weights + counted, rows=float(rows))

    def to_state(self) -> State:
        bins = {"labels": list(self.labels)} if self.labels else {"cuts": pack(self.cuts)}
        return bins | {"weights": pack(self.weights), "rows": round(self.rows, 2)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        labels = tuple(map(str, state.get("labels", ())))
        cuts = np.empty(0) if labels else unpack_floats(state, "cuts", [-1])
        weights = unpack_floats(state, "weights", [len(labels) + len(cuts) + 1])
        return cls(cuts, labels, weights, float(state["rows"]))


def effective_rows(weights: Floats) -> float:
    """How many rows of equal weight would measure a share as well as these do."""
    return float(1 / np.sum((weights / weights.sum()) ** 2)) if weights.any() else 0.0


def _round_between(low: float, high: float) -> float:
    """A number of few digits, so that a cut is no row's value."""
    half = high / 2 - low / 2
    return round(low + half, -math.floor(math.log10(half))) if half else low


def sampled(rows: Examples, most: int = _ROWS_AT_ONCE) -> Examples:
    """At most so many of the rows, at random, with weights that stand for them all."""
    if len(rows) <= most:
        return rows
    drawn = rows.take(np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False)))
    return replace(drawn, weights=drawn.weights * (len(rows) / most))


def histograms_for(rows: Examples) -> dict[int, Histogram]:
    """Empty ones for the class and the columns of numbers or labels, by the column's index."""
    if len(rows := sampled(rows)) < _FEWEST_ROWS:
        return {}
    chosen = fullest_columns(rows.matrix, _MOST_COLUMNS)[1][:_MOST_COLUMNS].tolist()
    chosen = [j for j in chosen if rows.schema.attributes[j].kind in ("numeric", "nominal")]
    found = {j: Histogram.for_values(*each) for j, each in _columns(rows, chosen).items()}
    return {j: each for j, each in found.items() if each}


def with_rows(histograms: Mapping[int, Histogram], rows: Examples) -> dict[int, Histogram]:
    """The same histograms, with these rows counted too."""
    if not histograms:
        return {}
    columns = _columns(rows := sampled(rows), list(histograms))
    return {j: each.including(*columns[j], rows.weights) for j, each in histograms.items()}


def _columns(rows: Examples, chosen: list[int]) -> dict[int, tuple[Floats, Labels | None]]:
    """The values and labels of these columns, and of the class."""
    chosen = [j for j in chosen if j != CLASS]
    values = zip(chosen, dense(rows.matrix[:, chosen]).T, strict=True)
    columns = {j: (each, rows.schema.labels[j]) for j, each in values}
    return columns | {CLASS: (rows.labels, rows.schema.classes)}
