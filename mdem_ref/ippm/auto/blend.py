"""Blends the experts' votes into probabilities of a row's true class, by logistic regression.

With p the true class's probabilities, K classes and a noise rate r, a label is seen with
probability (1 - r) p + r (1 - p) / (K - 1). The weights are fitted to that, so they need not
shrink to account for the flips. No weight is negative.
"""

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.kernels import kernel
from mdem_ref.core.saving import State, pack, unpack_floats
from mdem_ref.ippm.auto.experts import ATTRIBUTE_EXPERTS, RECENT

# The experts on recent labels start with no weight.
_PRIOR_WEIGHTS = np.array([1.5 / ATTRIBUTE_EXPERTS] * ATTRIBUTE_EXPERTS + [0.0] * len(RECENT))
_PRIOR_PRECISION = 4.0  # The precision of a normal prior around the starting weights.
_EXPERTS = len(_PRIOR_WEIGHTS)


def label_probability(true: Floats, noise_rate: float, classes: int) -> Floats:
    """The probability of seeing a label, from that of its being true."""
    signal = _noise_shrinkage(noise_rate, classes)
    return signal * true + (1 - signal) / classes + 1e-12


def _noise_shrinkage(noise_rate: float, classes: int) -> float:
    """The factor by which flips shrink every difference between probabilities."""
    return 1 - noise_rate * classes / max(classes - 1, 1)


class NoiseAwareBlend:
    """The experts' weights, and a quadratic approximation of past rows' log likelihood.

    `curvature` is its Fisher information matrix, and `information` is that matrix times the
    weights at which the approximation peaks.
    """

    def __init__(self) -> None:
        self.curvature: Floats = np.zeros((_EXPERTS, _EXPERTS))
        self.information: Floats = np.zeros(_EXPERTS)
        self.weights: Floats = _PRIOR_WEIGHTS

    def probabilities(self, votes: Floats, noise_rate: float) -> Floats:
        """(rows, classes), from votes of (experts, rows, classes)."""
        terms = self.weights[:, None, None] * votes
        total = terms[0]
        for term in terms[1:]:  # The same order for any shape.
            total += term
        # This keeps the weights valid when the noise rate changes.
        total /= _noise_shrinkage(noise_rate, votes.shape[2])
        odds = np.exp(total - total.max(axis=1, keepdims=True))
        shares: Floats = odds / odds.sum(axis=1, keepdims=True)
        return shares

    def learn(self, votes: Floats, labels: Ints, noise_rate: float, fading: float) -> None:
        """Take one step of Fisher scoring, after multiplying the past's weight by `fading`."""
        true = self.probabilities(votes, noise_rate)
        classes = true.shape[1]
        seen = label_probability(true, noise_rate, classes)
        centred = votes - np.einsum("erc,rc->er", votes, true)[:, :, None]
        gradients = centred * (true / seen)
        weighted = (gradients * np.sqrt(seen)).reshape(_EXPERTS, -1)
        curvature = weighted @ weighted.T
        gradient = gradients[:, np.arange(len(labels)), labels].sum(axis=1)
        self.curvature = fading * self.curvature + curvature
        self.information = fading * self.information + curvature @ self.weights + gradient
        self.weights = np.empty(_EXPERTS)
        _solve_without_negatives.choose(_EXPERTS**3)(
            self.curvature + _PRIOR_PRECISION * np.eye(_EXPERTS),
            self.information + _PRIOR_PRECISION * _PRIOR_WEIGHTS,
            np.arange(_EXPERTS),
            np.empty((_EXPERTS, _EXPERTS + 1)),
            self.weights,
        )

    def to_state(self) -> State:
        return {
            "curvature": pack(self.curvature),
            "pull": pack(self.information),
            "weights": pack(self.weights),
        }

    def restore(self, state: State) -> None:
        self.curvature = unpack_floats(state, "curvature", [_EXPERTS, _EXPERTS])
        self.information = unpack_floats(state, "pull", [_EXPERTS])
        self.weights = unpack_floats(state, "weights", [_EXPERTS])


@kernel(scalar=True)
def _solve_without_negatives(
    matrix: Floats, target: Floats, heard: Ints, work: Floats, weights: Floats
) -> None:
    """Solve for the weights, dropping the most negative one until none is negative.

    The matrix is symmetric and positive definite, so elimination needs one triangle and no pivots.
    """
    for size in range(len(heard), 0, -1):
        for a in range(size):
            for b in range(a, size):
                work[a, b] = matrix[heard[a], heard[b]]
            work[a, size] = target[heard[a]]
        for a in range(size):
            for below in range(a + 1, size):
                factor = work[a, below] / work[a, a]
                for b in range(below, size + 1):
                    work[below, b] -= factor * work[a, b]
        worst = size - 1
        for a in range(size - 1, -1, -1):
            for b in range(a + 1, size):
                work[a, size] -= work[a, b] * weights[heard[b]]
            weights[heard[a]] = work[a, size] / work[a, a]
            worst = a if weights[heard[a]] <= weights[heard[worst]] else worst
        if not weights[heard[worst]] < 0:
            return
        weights[heard[worst]] = 0.0
        for a in range(worst, size - 1):
            heard[a] = heard[a + 1]
