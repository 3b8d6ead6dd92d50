"""Kernel ridge regression on the sample, for skewed attributes and classes with several modes.

Each row of the sample acts as a small sub-class, whose pull falls off exponentially with distance.
"""

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.mdem.auto.distance import Distance, Shorts
from mdem_ref.mdem.auto.evidence import Evidence
from mdem_ref.mdem.auto.linalg import whitener

FALLOFF = 2.0  # Of the log of the pull, over the mean distance between two rows.
RIDGE = 0.1
GAIN = 4.0  # Turns a fitted probability near one half into log odds.


class KernelRidge:
    def __init__(self, evidence: Evidence) -> None:
        self._distance = Distance(evidence)
        distances = self._distance.within_sample()
        self._slope = -FALLOFF / (float(distances.mean()) or 1)
        pulls = self._pulls(distances)
        weights = np.minimum(evidence.weights, 1e6)  # Or equal rows of two classes are singular.
        noise = RIDGE / weights
        pulls[np.diag_indices_from(pulls)] += noise
        white = whitener(pulls)
        targets = GAIN * (evidence.membership - 1 / len(evidence.totals))
        self._coefficients = white @ (white.T @ targets)

        leverage = (1 - noise * np.vecdot(white, white)) * evidence.share_out
        self.left_out = targets - self._coefficients * (noise / (1 - leverage))[:, None]

    def votes(self, X: Floats) -> Floats:
        votes: Floats = self._pulls(self._distance.to_sample(X)) @ self._coefficients
        return votes

    def _pulls(self, distances: Shorts) -> Floats:
        pulls: Floats = np.multiply(distances, self._slope)
        return np.exp(pulls, out=pulls)
