"""How the attributes vary together within each class. Every row counts, and merging is exact.

The co-moments are those of features: each number, a 0/1 flag for its being missing if it ever was,
and a 0/1 flag for each label. A missing number stands at the overall mean. That mean moves as rows
arrive, but the flag's co-moments say how to move the old rows with it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.mdem.auto.marginals import Marginals, ratio

VALUE, MISSING = -2, -1
Feature = tuple[int, int]  # An attribute, and VALUE, MISSING or one of its labels.

MOST_LABELS = 64  # An attribute with more has no features.
MOST_FEATURES = 512
MOST_CELLS = 4_000_000  # Of classes × features²: 32 MB.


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


def feature_values(X: Floats, marginals: Marginals, features: list[Feature]) -> Floats:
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
            residuals = (values - mean[label]) * np.sqrt(share)[:, None]
            covariance[label] = residuals.T @ residuals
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
