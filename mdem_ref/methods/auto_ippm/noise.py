"""The share of wrong labels, and the blend of votes that allows for it.

Where the class is beyond doubt, only a flip can make a label differ from the prediction. So the
rate of such differences among the surest predictions is the noise rate, or a little above it.

With p the true class's probabilities, K classes and a noise rate r, a label is seen with
probability (1 - r) p + r (1 - p) / (K - 1). The weights are fitted to that, so they need not
shrink to account for the flips. No weight is negative.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.methods.auto_ippm.experts import ATTRIBUTE_EXPERTS, RECENT
from mdem_ref.methods.overlap import separable_pairs
from mdem_ref.runtime.kernels import kernel

_STANDARD_ERRORS = 7.0  # Thousands of cuts are tried, and a short lucky one must not win.
_ASSUMED_RIGHT = 100  # Rows counted as right beforehand, so that little evidence gives a low rate.
_FEWEST_RIGHT = 5
_HIGHEST_RATE = 0.49  # From one half on, no label would be likelier right than wrong.

# The experts on recent labels start with no weight.
_PRIOR_WEIGHTS = np.array([1.5 / ATTRIBUTE_EXPERTS] * ATTRIBUTE_EXPERTS + [0.0] * len(RECENT))
_PRIOR_PRECISION = 4.0  # The precision of a normal prior around the starting weights.
_EXPERTS = len(_PRIOR_WEIGHTS)


@dataclass
class PredictionLog:
    """The latest predictions, each made before its label was seen.

    A prediction's `confidence` is the probability that it gave to the predicted class.
    """

    confidence: Floats = field(default_factory=lambda: np.empty(0))
    predicted: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    labels: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def __post_init__(self) -> None:
        self._order = np.argsort(-self.confidence, kind="stable")  # The surest, then the oldest.

    def add(self, probabilities: Floats, labels: Ints, limit: int) -> None:
        """Log probabilities of (rows, classes) with their labels, and keep the latest `limit`."""
        total = len(self.labels) + len(labels)
        order = np.append(self._order, np.arange(len(self.labels), total)) - max(total - limit, 0)
        self.confidence = np.append(self.confidence, probabilities.max(axis=1))[-limit:]
        self.predicted = np.append(self.predicted, probabilities.argmax(axis=1))[-limit:]
        self.labels = np.append(self.labels, labels)[-limit:]
        order = order[order >= 0]  # Nearly sorted already, and so quick to sort.
        self._order = order[np.argsort(-self.confidence[order], kind="stable")]

    def noise_rate(self, classes: int) -> float:
        """The estimated share of wrong labels; 0 unless two classes are recognised."""
        recognised = self._recognised(classes)
        if recognised.sum() < 2:
            return 0.0
        order = self._order
        if not recognised.all():
            order = order[(recognised[self.predicted] & recognised[self.labels])[order]]
        # The bound falls with each hit, so the best cut is just before a miss, or at the end.
        rows = np.flatnonzero(np.append((self.predicted != self.labels)[order], True))
        misses = np.arange(len(rows), dtype=np.float64)[rows > 0]
        rows = rows[rows > 0]
        cut = _upper_bound(misses, rows).argmin()
        share = misses[cut] / (rows[cut] + _ASSUMED_RIGHT)
        # Flips to the other classes were not counted, and are taken to be as common.
        wrong = share * (classes - 1) / (recognised.sum() - 1)
        return min(float(wrong / (wrong + 1 - share)), _HIGHEST_RATE)

    def separable_pairs(self, classes: int) -> Bools:
        """[k, j]: whether rows of class k that are wrongly labelled j can be told from overlap."""
        return separable_pairs(self.confidence, self.predicted, self.labels, classes)

    def _recognised(self, classes: int) -> Bools:
        """The classes that, when predicted, turn up as often as any other, give or take chance.

        A class that the attributes do not reveal is scattered among the rest just as flips are.
        Its rows must not pass for noise.
        """
        confusion = np.bincount(self.predicted * classes + self.labels, minlength=classes**2)
        confusion = confusion.reshape(classes, classes)
        right = confusion.diagonal().copy()
        np.fill_diagonal(confusion, 0)
        rival = confusion.max(axis=1)
        recognised: Bools = (right >= _FEWEST_RIGHT) & (right > rival - np.sqrt(right + rival))
        return recognised

    def to_state(self) -> State:
        return {
            "sureness": pack(self.confidence),
            "predicted": pack(self.predicted),
            "labels": pack(self.labels),
        }

    @classmethod
    def from_state(cls, state: State, classes: int) -> Self:
        confidence = unpack_floats(state, "sureness", [-1])
        return cls(
            confidence,
            unpack_ints(state, "predicted", confidence.shape, 0, classes - 1),
            unpack_ints(state, "labels", confidence.shape, 0, classes - 1),
        )


def _upper_bound(misses: Floats, rows: Ints) -> Floats:
    """Wilson's bound on the share of misses."""
    spread = np.sqrt(misses * (rows - misses) / rows + _STANDARD_ERRORS**2 / 4)
    bound: Floats = (misses + _STANDARD_ERRORS**2 / 2 + _STANDARD_ERRORS * spread) / (
        rows + _STANDARD_ERRORS**2
    )
    return bound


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
