"""Kernel ridge regression on the sample, for skewed attributes and classes with several modes.

Each row of the sample acts as a small sub-class, whose similarity to a row falls off exponentially
with their distance.
"""

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.mdem.auto.distance import Distance, Shorts
from mdem_ref.mdem.auto.linalg import whitener
from mdem_ref.mdem.auto.training import TrainingData

FALLOFF = 2.0  # Of the log similarity, over the mean distance between two rows.
RIDGE = 0.1
GAIN = 4.0  # Turns a fitted probability near one half into log odds.


class KernelRidge:
    """The expert that fits each class, as 0 or 1, by similarities to the rows of the sample."""

    def __init__(self, training: TrainingData) -> None:
        self._distance, self._marginals = Distance(training), training.marginals
        self._shares = training.weights / training.weights.sum()
        self._means: dict[int, Floats] = {}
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
        gaps = self._marginals.unexpected_gaps(X)[:, self._distance.attributes]
        for place in np.flatnonzero(gaps.any(axis=0)):
            similarities[gaps[:, place]] *= self._mean_similarity(int(place))
        votes: Floats = similarities @ self._coefficients
        return votes

    def _mean_similarity(self, place: int) -> Floats:
        """To each row of the sample in one attribute, over the values that it might have had."""
        if place not in self._means:
            self._means[place] = self._shares @ self._similarities(self._distance.along(place))
        return self._means[place]

    def _similarities(self, distances: Shorts) -> Floats:
        similarities: Floats = np.multiply(distances, self._slope)
        return np.exp(similarities, out=similarities)
