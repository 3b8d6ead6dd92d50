"""Blends the experts' votes into probabilities of a row's true class, by logistic regression.

With p the true class's probabilities, K classes and a noise rate r, a label is seen with
probability (1 - r) p + r (1 - p) / (K - 1). The weights are fitted to that, so they need not
shrink to account for the flips. No weight is negative.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.saving import State, pack, unpack_floats
from mdem_ref.ippm.auto.experts import ATTRIBUTE_EXPERTS, RECENT

# Recent labels have no say until they earn it.
_START = np.array([1.5 / ATTRIBUTE_EXPERTS] * ATTRIBUTE_EXPERTS + [0.0] * len(RECENT))
_FIRMNESS = 4.0  # The precision of a normal prior around the starting weights.
_EXPERTS = len(_START)


def as_seen(true: Floats, noise_rate: float, classes: int) -> Floats:
    """The probability of seeing a label, from that of its being true."""
    signal = _signal(noise_rate, classes)
    return signal * true + (1 - signal) / classes + 1e-12


def _signal(noise_rate: float, classes: int) -> float:
    """The factor by which flips shrink every difference between probabilities."""
    return 1 - noise_rate * classes / max(classes - 1, 1)


@dataclass
class Blend:
    """Past rows are summed up in a quadratic approximation of their log likelihood."""

    curvature: Floats = field(default_factory=lambda: np.zeros((_EXPERTS, _EXPERTS)))
    pull: Floats = field(default_factory=lambda: np.zeros(_EXPERTS))
    weights: Floats = field(default_factory=_START.copy)

    def probabilities(self, votes: Floats, noise_rate: float) -> Floats:
        total = np.zeros(votes.shape[1:])
        for weight, vote in zip(self.weights, votes, strict=True):  # The same order for any shape.
            total += weight * vote
        total /= _signal(noise_rate, votes.shape[2])  # So the weights hold when the rate changes.
        odds = np.exp(total - total.max(axis=1, keepdims=True))
        shares: Floats = odds / odds.sum(axis=1, keepdims=True)
        return shares

    def learn(self, votes: Floats, labels: Ints, noise_rate: float, fading: float) -> None:
        """One step of Fisher scoring."""
        true = self.probabilities(votes, noise_rate)
        classes = true.shape[1]
        seen = as_seen(true, noise_rate, classes)
        centred = votes - np.einsum("erc,rc->er", votes, true)[:, :, None]
        gradients = centred * (true / seen)
        weighted = (gradients * np.sqrt(seen)).reshape(_EXPERTS, -1)
        curvature = weighted @ weighted.T
        gradient = gradients[:, np.arange(len(labels)), labels].sum(axis=1)
        self.curvature = fading * self.curvature + curvature
        self.pull = fading * self.pull + curvature @ self.weights + gradient
        self.weights = _solve_without_negatives(
            self.curvature + _FIRMNESS * np.eye(_EXPERTS), self.pull + _FIRMNESS * _START
        )

    def to_state(self) -> State:
        return {name: pack(array) for name, array in vars(self).items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            unpack_floats(state, "curvature", [_EXPERTS, _EXPERTS]),
            unpack_floats(state, "pull", [_EXPERTS]),
            unpack_floats(state, "weights", [_EXPERTS]),
        )


def _solve_without_negatives(matrix: Floats, target: Floats) -> Floats:
    """Silence the expert with the most negative weight, until none has one."""
    matrix, target = matrix.copy(), target.copy()
    while (weights := np.linalg.solve(matrix, target)).min() < 0:
        worst = weights.argmin()
        matrix[worst], matrix[:, worst], target[worst] = 0, 0, 0
        matrix[worst, worst] = 1
    return np.asarray(weights, np.float64)
