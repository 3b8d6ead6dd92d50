"""Each class's statistics of single attributes. Every row counts, and merging is exact."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints

FARTHEST = 1e30  # In spans. A wilder value is no more telling, and its square must not overflow.


def ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, and 0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


@dataclass(frozen=True)
class Marginals:
    """Each class's weight, label counts, and means and variances of numbers."""

    weight: Floats  # (classes,)
    ever_missing: Bools  # (attributes,): whether a value was ever missing.
    labels: dict[int, Floats]  # Nominal attribute -> weight by (class, label).
    low: Floats  # (numeric,); NaN until a value is seen.
    high: Floats
    count: Floats  # (classes, numeric): the weight of the values that were not missing.
    mean: Floats
    variance: Floats  # In squared spans, so that no unit of measure overflows or vanishes.

    @classmethod
    def of(cls, X: Floats, y: Ints, weights: Floats, classes: int, nominal: dict[int, int]) -> Self:
        """The marginals of coded rows X with class codes y. `nominal` is as in a Schema."""
        missing = np.isnan(X)
        labels = {}
        for attribute, size in nominal.items():
            seen = ~missing[:, attribute]
            cells = y[seen] * size + X[seen, attribute].astype(np.int64)
            table = np.bincount(cells, weights[seen], classes * size)
            labels[attribute] = table.astype(np.float64).reshape(classes, size)
        values = np.delete(X, list(nominal), axis=1)
        low = np.fmin.reduce(values, axis=0, initial=np.nan)
        high = np.fmax.reduce(values, axis=0, initial=np.nan)
        origin, span = np.nan_to_num(low), np.nan_to_num(high - low)
        count, mean, variance = np.zeros((3, classes, values.shape[1]))
        for label in np.unique(y):
            own = y == label
            scaled = ratio(values[own] - origin, span)
            known = ~np.isnan(scaled)
            scaled[~known] = 0
            count[label] = weights[own] @ known
            mean[label] = ratio(weights[own] @ scaled, count[label])
            squares = (known * (scaled - mean[label])) ** 2
            variance[label] = ratio(weights[own] @ squares, count[label])
        weight = np.bincount(y, weights, classes).astype(np.float64)
        ever_missing = np.asarray(missing.any(axis=0))
        return cls(weight, ever_missing, labels, low, high, count, origin + mean * span, variance)

    @cached_property
    def numeric(self) -> Ints:
        """The places of the numeric attributes."""
        return np.delete(np.arange(len(self.ever_missing)), list(self.labels))

    @cached_property
    def seen_labels(self) -> dict[int, Ints]:
        """The codes that have occurred, for each nominal attribute."""
        return {key: np.flatnonzero(table.any(axis=0)) for key, table in self.labels.items()}

    @cached_property
    def span(self) -> Floats:
        """The highest less the lowest value of each numeric attribute."""
        return np.nan_to_num(self.high - self.low)

    @cached_property
    def centre(self) -> Floats:
        """The mean over all classes."""
        origin = np.nan_to_num(self.low)
        share = ratio(self.count, self.count.sum(axis=0))
        centre: Floats = origin + (share * (self.mean - origin)).sum(axis=0)
        return centre

    def scaled(self, values: Floats) -> Floats:
        """Numeric attributes as spans from the centre. A constant one is 0; missing stays NaN."""
        with np.errstate(over="ignore"):
            return ratio(values - self.centre, self.span).clip(-FARTHEST, FARTHEST)

    def unexpected_gaps(self, X: Floats) -> Bools:
        """(rows, attributes): True where a number is missing that never was in training."""
        gaps: Bools = np.isnan(X) & ~self.ever_missing
        gaps[:, list(self.labels)] = False
        return gaps

    def faded(self, factor: float) -> Self:
        """With every weight multiplied by `factor`."""
        labels = {attribute: table * factor for attribute, table in self.labels.items()}
        return replace(self, weight=self.weight * factor, count=self.count * factor, labels=labels)

    def merged(self, other: Self) -> Self:
        """The marginals of both sets of rows."""
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        span = np.nan_to_num(high - low)
        count = self.count + other.count
        mine, theirs = ratio(self.count, count), ratio(other.count, count)
        step = np.where(mine * theirs > 0, other.mean - self.mean, 0)
        variance = (
            mine * self.variance * ratio(self.span, span) ** 2
            + theirs * other.variance * ratio(other.span, span) ** 2
            + mine * theirs * ratio(step, span) ** 2
        )
        mean = np.where(mine > theirs, self.mean + theirs * step, other.mean - mine * step)
        labels = {key: table + other.labels[key] for key, table in self.labels.items()}
        weight, ever_missing = self.weight + other.weight, self.ever_missing | other.ever_missing
        return type(self)(weight, ever_missing, labels, low, high, count, mean, variance)
