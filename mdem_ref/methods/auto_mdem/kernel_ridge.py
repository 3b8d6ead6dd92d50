"""Kernel ridge regression on the sample, and the distance between rows that it uses.

Two labels are equal or not. Two numbers differ by their ranks in the sample, which tames a skewed
attribute, plus their share of its range, which keeps the gaps between clusters. Distances are
16-bit whole numbers: exact on every machine, and quick.

Each row of the sample acts as a small sub-class, whose similarity to a row falls off exponentially
with their distance.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.auto_mdem.fitted import Fitted
from mdem_ref.methods.auto_mdem.moments import Scales
from mdem_ref.methods.auto_mdem.training import TrainingData, whitener

MOST_ATTRIBUTES = 64
BINS = 8  # In which a numeric attribute's information is measured.
LONGEST = 32_000

Shorts = NDArray[np.int16]

FALLOFF = 2.0  # Of the log similarity, over the mean distance between two rows.
RIDGE = 0.1
GAIN = 4.0  # Turns a fitted probability near one half into log odds.


class _Numbers:
    """A numeric attribute, as the sample shows it. `bins` has 0 for a missing value."""

    def __init__(self, values: Floats, seen: Floats) -> None:
        self._seen = seen
        filled, ranks = self._ranked(values)
        self.bins = np.where(np.isnan(values), 0, (ranks * BINS).astype(np.int64) + 1)
        self._own = self._positions(filled, ranks)

    def coordinates(self, length: int, values: Floats | None = None) -> Shorts:
        """Of `values`, or of the sample's own. From 0 to twice `length`."""
        positions = self._own if values is None else self._positions(*self._ranked(values))
        return np.rint(positions * length).astype(np.int16)

    def _ranked(self, values: Floats) -> tuple[Floats, Floats]:
        """A missing number stands at the median."""
        seen = self._seen
        values = np.where(np.isnan(values), seen[len(seen) // 2], values.clip(seen[0], seen[-1]))
        ranks = (seen.searchsorted(values) + seen.searchsorted(values, "right")) / (2 * len(seen))
        return values, ranks

    def _positions(self, values: Floats, ranks: Floats) -> Floats:
        positions: Floats = ranks + (values - self._seen[0]) / (self._seen[-1] - self._seen[0])
        return positions


class _Labels:
    """A nominal attribute. `bins` has 0 for a missing label, and 1 for any not in the sample."""

    def __init__(self, values: Floats, seen: Floats) -> None:
        self._seen = np.append(seen[:-1][seen[:-1] < seen[1:]], [seen[-1], np.inf])
        self.bins = self._binned(values)

    def coordinates(self, length: int, values: Floats | None = None) -> Shorts:
        return (self.bins if values is None else self._binned(values)).astype(np.int16)

    def _binned(self, values: Floats) -> Ints:
        missing = np.isnan(values)
        places = self._seen.searchsorted(np.where(missing, 0, values))
        return np.where(self._seen[places] == values, places + 2, ~missing)


class Distance(Fitted):
    """Measures rows against the sample, on the attributes that tell most of the class."""

    _marginals: Scales
    attributes: Ints
    _lengths: Ints
    _seen: list[Floats]  # Each one's values in the sample, in rising order.
    _sample: Shorts  # (attributes, rows): the sample's coordinates.

    def __init__(self, training: TrainingData) -> None:
        axes: list[tuple[int, Floats, _Numbers | _Labels]] = []
        candidates = _candidates(training)
        columns = np.ascontiguousarray(training.X.T[candidates])
        for attribute, values in zip(candidates.tolist(), columns, strict=True):
            seen = np.sort(values[~np.isnan(values)])
            varies = len(seen) and seen[0] < seen[-1]
            if attribute not in training.marginals.labels:
                if varies:
                    axes.append((attribute, seen, _Numbers(values, seen)))
            elif varies or 0 < len(seen) < len(values):
                axes.append((attribute, seen, _Labels(values, seen)))
        relevances = np.array([_relevance(axis.bins, training) for *_, axis in axes])
        best = np.argsort(-relevances.round(9), kind="stable")[:MOST_ATTRIBUTES]
        lengths = relevances[best] / relevances[best].sum() * LONGEST / 2
        self._marginals, self._lengths = training.marginals, np.rint(lengths).astype(np.int64)
        self.attributes = np.array([axes[each][0] for each in best], np.int64)
        self._seen = [axes[each][1] for each in best]
        self._sample = np.empty((len(best), len(training.X)), np.int16)
        for place, each in enumerate(best):
            self._sample[place] = axes[each][2].coordinates(self._lengths[place])

    @cached_property
    def _axes(self) -> list[tuple[int, _Numbers | _Labels, int]]:
        is_number, none = np.isin(self.attributes, self._marginals.numeric), np.zeros(0)
        parts = zip(self.attributes, is_number, self._seen, self._lengths, strict=True)
        return [(j, (_Numbers if n else _Labels)(none, seen), size) for j, n, seen, size in parts]

    def within_sample(self) -> Shorts:
        """(rows of the sample, rows of the sample)."""
        return self._between(self._sample, self._sample.shape[1])

    def gaps(self, X: Floats) -> Bools:
        """(rows, `attributes`): True where a number is missing that never was in training."""
        return self._marginals.unexpected_gaps(X)[:, self.attributes]

    def to_sample(self, X: Floats) -> Shorts:
        """(rows, rows of the sample). A number that is missing for the first time adds nothing."""
        coordinates = [
            axis.coordinates(length, X[:, column]) for column, axis, length in self._axes
        ]
        distances, gaps = self._between(coordinates, len(X)), self.gaps(X)
        for place in np.flatnonzero(gaps.any(axis=0)):
            rows = gaps[:, place]
            distances[rows] -= np.abs(coordinates[place][rows, None] - self._sample[place])
        return distances

    def along(self, place: int) -> Shorts:
        """The part of `within_sample` that comes from the number `attributes[place]`."""
        distances: Shorts = np.abs(self._sample[place][:, None] - self._sample[place])
        return distances

    def _between(self, coordinates: Iterable[Shorts], rows: int) -> Shorts:
        distances, part = np.zeros((2, rows, self._sample.shape[1]), np.int16)
        for (_, axis, length), these, those in zip(
            self._axes, coordinates, self._sample, strict=True
        ):
            if isinstance(axis, _Labels):
                np.multiply(these[:, None] != those, np.int16(length), out=part)
            else:
                np.abs(np.subtract(these[:, None], those, out=part), out=part)
            distances += part
        return distances


def _candidates(training: TrainingData) -> Ints:
    """The attributes, less the mostly zero numbers that cannot be among the most telling.

    Where at most one value in BINS is above 0 and the rest are 0, those share the top bin. So the
    relevance of all such attributes comes from one product, which spares a loop over every word.
    """
    X, weights = training.X, training.weights[:, None] * training.membership
    counts, numeric = np.count_nonzero(X, axis=0), training.marginals.numeric
    is_rare = (X.min(axis=0) == 0) & (counts > 0) & (counts * BINS <= len(X))
    if len(rare := numeric[is_rare[numeric]]) <= MOST_ATTRIBUTES:
        return np.arange(X.shape[1])
    total = weights.sum()
    above, by_class = (weights.T @ (X > 0))[:, rare] / total, weights.sum(axis=0) / total
    table = np.stack([above, by_class[:, None] - above]).clip(1e-300)
    chances = table.sum(axis=1, keepdims=True) * by_class[:, None]
    information = (table * np.log(table / chances.clip(1e-300))).sum(axis=(0, 1))
    information = (information - (len(by_class) - 1) / (2 * total)).clip(0)
    least = np.sort(information)[-MOST_ATTRIBUTES] - 1e-6  # Far more than any rounding.
    constant = numeric[counts[numeric] == 0]
    return np.delete(np.arange(X.shape[1]), np.append(rare[information < least], constant))


def _relevance(bins: Ints, training: TrainingData) -> float:
    """The root of the mutual information with the class, less what chance alone would show.

    It is never 0, as an attribute may tell nothing alone and much together with another.
    """
    classes = len(training.totals)
    table = np.bincount(bins * classes + training.y, training.weights, (bins.max() + 1) * classes)
    total = table.sum()
    table = table.reshape(-1, classes) / total
    by_bin, by_class = table.sum(axis=1), table.sum(axis=0)
    information = _entropy(by_bin) + _entropy(by_class) - _entropy(table)
    chance = (np.count_nonzero(by_bin) - 1) * (classes - 1) / (2 * total)
    return float(np.sqrt(max(information - chance, 0) + 2 / min(total, len(bins))))


def _entropy(shares: Floats) -> float:
    shares = shares[shares > 0]
    return float(-shares @ np.log(shares))


class KernelRidge(Fitted):
    """The expert that fits each class, as 0 or 1, by similarities to the rows of the sample."""

    _distance: Distance
    _slope: float
    _shares: Floats  # Of each row in the sample's weight.
    _coefficients: Floats

    def __init__(self, training: TrainingData) -> None:
        self._distance, self._shares = Distance(training), training.weights / training.weights.sum()
        distances = self._distance.within_sample()
        self._slope = -FALLOFF / (float(distances.mean()) or 1)
        similarities = self._similarities(distances)
        weights = np.minimum(training.weights, 1e6)  # Or equal rows of two classes are singular.
        noise = RIDGE / weights
        similarities[np.diag_indices_from(similarities)] += noise
        white = whitener(similarities)
        targets = GAIN * (training.membership - 1 / len(training.totals))
        self._coefficients = white @ (white.T @ targets)

        leverage = (1 - noise * np.vecdot(white, white)) * training.left_out_share
        self.left_out_votes = targets - self._coefficients * (noise / (1 - leverage))[:, None]

    def votes(self, X: Floats) -> Floats:
        """(rows, classes): fitted probabilities, stretched to the scale of log odds."""
        similarities = self._similarities(self._distance.to_sample(X))
        gaps = self._distance.gaps(X)
        for place in np.flatnonzero(gaps.any(axis=0)):
            similarities[gaps[:, place]] *= self._mean_similarity(int(place))
        votes: Floats = similarities @ self._coefficients
        return votes

    @cached_property
    def _means(self) -> dict[int, Floats]:
        return {}

    def _mean_similarity(self, place: int) -> Floats:
        """To each row of the sample in one attribute, over the values that it might have had."""
        if place not in self._means:
            self._means[place] = self._shares @ self._similarities(self._distance.along(place))
        return self._means[place]

    def _similarities(self, distances: Shorts) -> Floats:
        similarities: Floats = np.multiply(distances, self._slope)
        return np.exp(similarities, out=similarities)
