"""Each class's moments: of single attributes, and of how they vary together.

The co-moments are those of features: each number, a 0/1 flag for its being missing if it ever was,
and a 0/1 flag for each label. A missing number stands at the overall mean. That mean moves as rows
arrive, but the flag's co-moments say how to move the old rows with it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.auto_mdem.fitted import Fitted

FARTHEST = 1e30  # In spans. A wilder value is no more telling, and its square must not overflow.

VALUE, MISSING = -2, -1
Feature = tuple[int, int]  # An attribute, and VALUE, MISSING or one of its labels.

MOST_LABELS = 64  # An attribute with more has no features.
MOST_FEATURES = 512
MOST_CELLS = 4_000_000  # Of classes × features²: 32 MB.


def ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, and 0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


class Scales(Fitted):
    """The part of the Marginals by which rows are measured."""

    ever_missing: Bools
    numeric: Ints
    centre: Floats
    span: Floats

    def scaled(self, values: Floats) -> Floats:
        """Numeric attributes as spans from the centre. A constant one is 0; missing stays NaN."""
        with np.errstate(over="ignore"):
            return ratio(values - self.centre, self.span).clip(-FARTHEST, FARTHEST)

    def unexpected_gaps(self, X: Floats) -> Bools:
        """(rows, attributes): True where a number is missing that never was in training."""
        never_missing = np.zeros(len(self.ever_missing), bool)
        never_missing[self.numeric] = ~self.ever_missing[self.numeric]
        gaps: Bools = np.isnan(X) & never_missing
        return gaps


@dataclass(frozen=True)
class Marginals(Scales):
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
    def numeric(self) -> Ints:  # type: ignore[override]
        """The places of the numeric attributes."""
        return np.delete(np.arange(len(self.ever_missing)), list(self.labels))

    @cached_property
    def seen_labels(self) -> dict[int, Ints]:
        """The codes that have occurred, for each nominal attribute."""
        return {key: np.flatnonzero(table.any(axis=0)) for key, table in self.labels.items()}

    @cached_property
    def span(self) -> Floats:  # type: ignore[override]
        """The highest less the lowest value of each numeric attribute."""
        return np.nan_to_num(self.high - self.low)

    @cached_property
    def centre(self) -> Floats:  # type: ignore[override]
        """The mean over all classes."""
        origin = np.nan_to_num(self.low)
        share = ratio(self.count, self.count.sum(axis=0))
        centre: Floats = origin + (share * (self.mean - origin)).sum(axis=0)
        return centre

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


def features_of(marginals: Marginals) -> list[Feature]:
    """The features of these attributes: numbers, then missing flags, then labels."""
    numeric = marginals.numeric.tolist()
    features = [(attribute, VALUE) for attribute in numeric]
    features += [(attribute, MISSING) for attribute in numeric if marginals.ever_missing[attribute]]
    for attribute, labels in marginals.seen_labels.items():
        if len(labels) <= MOST_LABELS:
            features += [(attribute, label) for label in labels.tolist()]
    return features


def too_wide(marginals: Marginals) -> bool:
    """Whether to drop the co-moments. It stays true, so the order of rows cannot matter."""
    width = len(marginals.numeric) + int(marginals.ever_missing[marginals.numeric].sum())
    width += sum(min(len(labels), MOST_LABELS) for labels in marginals.seen_labels.values())
    return width > MOST_FEATURES or len(marginals.weight) * width**2 > MOST_CELLS


def feature_values(X: Floats, marginals: Scales, features: list[Feature] | Ints) -> Floats:
    """(rows, features). Numbers are in spans from the centre, and flags are 0 or 1."""
    values = marginals.scaled(X[:, marginals.numeric])
    values[np.isnan(values)] = 0
    attributes, levels = np.array(features[values.shape[1] :], dtype=np.int64).reshape(-1, 2).T
    flagged = X[:, attributes]
    return np.hstack([values, np.where(levels == MISSING, np.isnan(flagged), flagged == levels)])


@dataclass(frozen=True)
class CoMoments:
    """Each class's mean and covariance of the features."""

    features: list[Feature]
    mean: Floats  # (classes, features)
    covariance: Floats  # (classes, features, features)

    @classmethod
    def of(cls, X: Floats, y: Ints, weights: Floats, marginals: Marginals) -> Self | None:
        """The co-moments of these rows, whose own marginals are `marginals`; None if too wide."""
        if too_wide(marginals):
            return None
        features = features_of(marginals)
        all_values = feature_values(X, marginals, features)
        mean = np.zeros((len(marginals.weight), len(features)))
        covariance = np.zeros((*mean.shape, len(features)))
        for label in np.unique(y):
            own = y == label
            values = all_values[own]
            share = ratio(weights[own], weights[own].sum())
            mean[label] = share @ values
            values -= mean[label]
            values *= np.sqrt(share)[:, None]
            covariance[label] = values.T @ values
        return cls(features, mean, covariance)

    def moved(self, old: Marginals, new: Marginals) -> Self:
        """The same rows, in the features, centres and spans of `new`."""
        features = features_of(new)
        places = {feature: place for place, feature in enumerate(self.features)}
        absent = len(places)  # The place of a feature that was 0 in all of these rows.
        source = [places.get(feature, absent) for feature in features]
        gap = [places.get((attribute, MISSING), absent) for attribute, _ in features]
        flags = (0, len(features) - len(new.numeric))
        stretch = np.pad(ratio(old.span, new.span), flags, constant_values=1)
        shift = np.pad(np.where(np.isnan(old.low), 0, new.scaled(old.centre)), flags)

        def mapped(array: Floats) -> Floats:
            padded = np.concatenate([array, np.zeros((*array.shape[:-1], 1))], axis=-1)
            result: Floats = padded[..., source] * stretch - padded[..., gap] * shift
            return result

        return type(self)(features, mapped(self.mean) + shift, mapped(mapped(self.covariance).mT))

    def merged(self, other: Self, share: Floats) -> Self:
        """The co-moments of both. `share` is the part of each class's weight that `other` has."""
        step = other.mean - self.mean
        theirs = share[:, None, None]
        between = theirs * step[:, :, None] * step[:, None, :]
        covariance = (1 - theirs) * (self.covariance + between) + theirs * other.covariance
        return replace(self, mean=self.mean + share[:, None] * step, covariance=covariance)
