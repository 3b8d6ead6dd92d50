"""MDEM on sparse rows, at a cost that follows their entries and not their width.

Every row is taken as a base row with a few changes. The base has 0 for a number and the first
label of a nominal attribute. What the base adds to a sum is worked out once, and each row then
corrects that for its own entries.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.sparse import Matrix, dense, entries
from mdem_ref.methods.mdem.block_kernels import decide
from mdem_ref.methods.mdem.indicators import Indicators
from mdem_ref.methods.mdem.kernels import Moments, Scoring
from mdem_ref.runtime.kernels import blocks

_ENTRIES_AT_ONCE = 2**20
_ROWS_AT_ONCE = 4096
_CANCELLED = 1e-3  # A row's squared score is added up afresh below this share of the base's.


class Changes(NamedTuple):
    """How rows differ from the base, in MDEM's columns."""

    rows: Ints
    columns: Ints
    values: Floats
    gap_rows: Ints  # With the next: the attributes that rows lack.
    gaps: Ints


@dataclass(frozen=True)
class BaseRow:
    """The base row. It stays within the training range, or its terms would swamp the others."""

    indicators: Indicators
    values: Floats
    far: Ints  # The numeric attributes whose range is away from 0. Every row lists them.

    @classmethod
    def of(cls, indicators: Indicators, bounds: Floats | None = None) -> "BaseRow":
        nominal, firsts = indicators.is_nominal, indicators.starts[:-1]
        values, far = np.zeros(indicators.width), np.empty(0, np.int64)
        values[firsts[nominal & (np.diff(indicators.starts) > 0)]] = 1.0
        if bounds is not None:
            low, high = bounds[:, firsts[numeric := np.flatnonzero(~nominal)]]
            far = numeric[(low <= high) & ((low > 0) | (high < 0))]
            values[firsts[far]] = bounds[0, firsts[far]]
        return cls(indicators, values, far)

    def blocks(self, X: Matrix) -> list[slice]:
        per_row = X.size // max(X.shape[0], 1) + len(self.far) + 1
        return blocks(X.shape[0], min(_ENTRIES_AT_ONCE // per_row, _ROWS_AT_ONCE))

    def changes(self, X: Matrix) -> Changes:
        rows, attributes, values = entries(X)
        if len(self.far):
            near = ~np.isin(attributes, self.far)
            rows = np.append(rows[near], np.repeat(np.arange(X.shape[0]), len(self.far)))
            attributes = np.append(attributes[near], np.tile(self.far, X.shape[0]))
            values = np.append(values[near], dense(X[:, self.far]))
        missing, firsts = np.isnan(values), self.indicators.starts[attributes]
        nominal = self.indicators.is_nominal[attributes]
        number, label = ~missing & ~nominal, ~missing & nominal
        # Another label takes the 1 from the first label's column to its own.
        own = firsts[label] + values[label].astype(np.int64)
        return Changes(
            np.concatenate([rows[number], rows[label], rows[label]]),
            np.concatenate([firsts[number], firsts[label], own]),
            np.concatenate([values[number], np.zeros(len(own)), np.ones(len(own))]),
            rows[missing],
            attributes[missing],
        )


@np.errstate(over="ignore", invalid="ignore")
def summarise(indicators: Indicators, X: Matrix, y: Ints, w: Floats, moments: Moments) -> None:
    """Fill in empty moments, all but the pooled ones, in two passes as for dense rows."""
    sums, sizes, bounds = moments
    base, classes, width = BaseRow.of(indicators), len(sizes), indicators.width
    rows, columns, values, gap_rows, gaps = base.changes(X)
    cells, gap_cells, weights = y[rows] * width + columns, y[gap_rows] * X.shape[1] + gaps, w[rows]

    def by_cell(amounts: Floats | None) -> Floats:
        return np.bincount(cells, amounts, classes * width).reshape(classes, width).astype(float)

    def lacking(amounts: Floats | None) -> Floats:
        totals = np.bincount(gap_cells, amounts, classes * X.shape[1]).reshape(classes, X.shape[1])
        return totals.astype(float)[:, indicators.attributes]

    sizes[:] = np.bincount(y, w, classes)
    # Whether any row has the base value is settled by whole numbers, as weights round.
    at_base = np.bincount(y, None, classes)[:, None] - lacking(None) - by_cell(None) > 0
    listed, known = by_cell(weights), sizes[:, None] - lacking(w[gap_rows])
    rest = np.where(at_base, np.maximum(known - listed, w.min()), 0.0)
    counts = np.where(known == sizes[:, None], known, listed + rest)
    origins = np.zeros(classes * width)
    origins[cells] = values
    origins = np.where(at_base, base.values, origins.reshape(classes, width))
    delta = values - origins.take(cells)
    means = by_cell(weights * delta) / np.where(counts > 0, counts, 1.0)
    sums[:classes, 0], sums[:classes, 1], sums[:classes, -1] = counts, means, origins
    delta -= means.take(cells)
    power, of_rest = weights * delta, rest * -means
    for k in range(2, sums.shape[1] - 1):
        power *= delta
        of_rest *= -means
        sums[:classes, k] = by_cell(power) + of_rest
    bounds[:, at_base.any(axis=0)] = base.values[at_base.any(axis=0)]
    np.minimum.at(bounds[0], columns, values)
    np.maximum.at(bounds[1], columns, values)


@np.errstate(over="ignore", invalid="ignore")
def classify(base: BaseRow, X: Matrix, scoring: Scoring, winners: Ints, scores: Floats) -> None:
    """As `block_kernels.classify`."""
    terms, factors, candidates = scoring.terms, scoring.factors, scoring.candidates
    indicators, totals = base.indicators, np.empty((len(candidates), X.shape[0]))
    of_base = [squared_terms(terms[c], factors, base.values) for c in candidates]
    of_attributes = [np.bincount(indicators.attributes, each, X.shape[1]) for each in of_base]
    wholes = np.array([each.sum() for each in of_base])
    for block in base.blocks(X):
        rows, columns, values, gap_rows, gaps = base.changes(X[block])
        for place, c in enumerate(candidates):
            added = (
                squared_terms(terms[c][columns], factors[columns], values) - of_base[place][columns]
            )
            total = totals[place, block]
            total[:] = wholes[place] + np.bincount(rows, added, len(total))
            total -= np.bincount(gap_rows, of_attributes[place][gaps], len(total))
    # Where the corrections take back nearly all, too few digits are left: add up afresh.
    doubtful = ~(totals >= _CANCELLED * wholes[:, None])
    for row in np.flatnonzero(doubtful.any(axis=0)).tolist():
        x = indicators.expand(X[row : row + 1])[0]
        for place in np.flatnonzero(doubtful[:, row]).tolist():
            totals[place, row] = squared_terms(terms[candidates[place]], factors, x)[x == x].sum()
    decide(totals, scoring, winners, scores)


def squared_terms(terms: Floats, factors: Floats, x: Floats) -> Floats:
    """What each value adds to a squared score. `terms` has the polynomial of each."""
    *coefficients, origin, mean = np.moveaxis(terms, -1, 0)
    delta, term = x - origin - mean, coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        term = term * delta + coefficient
    return np.asarray(np.square(term * factors))
