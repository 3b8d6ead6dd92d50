"""Two uses of logistic regression: experts on the attributes, and the blend of all votes.

Both learn by an extended Kalman filter. It takes the weights to wander a little with each row, and
keeps the covariance of its doubt about them, which sets the size and direction of each step. The
covariance returns towards its prior, so it stays bounded when an input stays constant.
"""

import math
from typing import NamedTuple

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.methods.arrivals import MISSING
from mdem_ref.methods.drift_mdem.part import Array, Block, Experts, Part
from mdem_ref.runtime.kernels import helper, kernel

_LABEL_INPUTS = 4  # Further classes, and further features, share inputs.
_FEATURE_INPUTS = 43
_INPUTS = 1 + _LABEL_INPUTS + _FEATURE_INPUTS
# For each expert: how fast its weights wander, which z-scores it takes, and if it takes a label.
_WANDER = (1e-5, 1e-3, 1e-2, 1e-3)
_Z_SCORES = (0, 0, 0, 1)
_TAKES_LABEL = (0, 0, 1, 1)
_PRIOR_VARIANCE = 2.0
_LEAST_CURVATURE = 0.05

_BLEND_WANDER = 1e-4
_BLEND_VARIANCE = 0.02
_BLEND_START = 1.2  # The sum of the starting weights.


class Regressions(Experts):
    """Multinomial logistic regressions. The classes of each share one covariance."""

    count = len(_WANDER)
    slowest = (0,)

    def _declared(self) -> dict[str, Array]:
        return {
            "slopes": Array((len(_WANDER), self.classes, _INPUTS)),
            "covariances": Array((len(_WANDER), _INPUTS, _INPUTS)),
        }

    def vote(self, block: Block, votes: Floats, first: int) -> None:
        scratch = np.empty(_INPUTS), np.empty(_INPUTS), np.empty(self.classes)
        run = _regress.choose(len(votes) * _INPUTS * (150 + 12 * self.classes))
        run(block, votes, first, *scratch, **self.arrays)
        self._level_off(block, votes, first)


class Lessons(NamedTuple):
    """The votes that a blend learns from."""

    rows: Ints  # Of the block, in order.
    votes: Floats  # (those rows, classes, experts)
    classes: Ints  # How many the voters knew at each of those rows.
    are_own: bool  # Whether they are the very votes that it blends.


class KalmanBlend(Part):
    """A weight for each of `width` experts, the same for all classes."""

    def _declared(self) -> dict[str, Array]:
        return {
            "weights": Array((self.width,), start=_BLEND_START / self.width),
            "covariance": Array((1, self.width, self.width)),
        }

    def probabilities(self, block: Block, votes: Floats, lessons: Lessons) -> Floats:
        """(rows, classes), from votes of (rows, classes, experts). It learns as it goes."""
        probabilities = np.zeros(votes.shape[:2])
        scratch = np.empty(self.width), np.empty(self.width), np.empty(votes.shape[1])
        run = _blend.choose(len(votes) * self.width * (2 * self.width + 2 * self.classes))
        run(block, votes, lessons, probabilities, *scratch, **self.arrays)
        return probabilities


@helper
def _softmax(scores: Floats, classes: int) -> None:
    top, total = -math.inf, 0.0
    for c in range(classes):
        top = max(top, scores[c])
    for c in range(classes):
        scores[c] = math.exp(max(scores[c] - top, -30.0))
        total += scores[c]
    for c in range(classes):
        scores[c] /= total


@helper
def _kalman_step(
    covariances: Floats, which: int, size: int, x: Floats, curvature: float, prior: float,
    wander: float, gain: Floats,
) -> None:  # fmt: skip
    """Observe input `x`, and leave in `gain` the weights' step for an error of 1.

    The covariance is stored less its prior, `prior` times the identity. `x` is overwritten.
    """
    for b in range(size):
        gain[b] = prior * x[b]
    for a in range(size):
        factor = x[a]
        if factor != 0:
            for b in range(size):
                gain[b] += factor * covariances[which, a, b]
    variance = 0.0
    for b in range(size):
        variance += x[b] * gain[b]
    damping = 1 / (1 + curvature * variance)
    root, kept = math.sqrt(curvature * damping), 1 - wander
    for b in range(size):
        x[b] = root * gain[b]
        gain[b] *= damping
    for a in range(size):
        factor = x[a]
        for b in range(size):
            covariances[which, a, b] = kept * (covariances[which, a, b] - factor * x[b])


@kernel(scalar=True)
def _regress(
    block: Block, votes: Floats, first: int, x: Floats, gain: Floats, scores: Floats,
    slopes: Floats, covariances: Floats,
) -> None:  # fmt: skip
    for i in range(len(block.labels)):
        label, classes = block.labels[i], block.classes_before[i]
        size = min(1 + _LABEL_INPUTS + block.features_before[i], _INPUTS)
        for e in range(len(_WANDER)):
            for b in range(size):
                x[b] = 0.0
            x[0] = 1.0
            if _TAKES_LABEL[e]:
                x[1 + block.previous[i, 0] % _LABEL_INPUTS] = 1.0
            for j in range(block.features.shape[1]):
                if block.features[i, j] != MISSING:
                    place = 1 + _LABEL_INPUTS + block.features[i, j] % _FEATURE_INPUTS
                    x[place] += block.z_scores[_Z_SCORES[e], i, j]
            for c in range(classes):
                score = 0.0
                for b in range(size):
                    score += slopes[e, c, b] * x[b]
                scores[c] = votes[i, c, first + e] = score
            if label == MISSING or label >= classes:
                continue
            _softmax(scores, classes)
            impurity = 1.0
            for c in range(classes):
                impurity -= scores[c] * scores[c]
            curvature = block.weights[i] * max(impurity, _LEAST_CURVATURE)
            _kalman_step(covariances, e, size, x, curvature, _PRIOR_VARIANCE, _WANDER[e], gain)
            for c in range(classes):
                error = block.weights[i] * ((c == label) - scores[c])
                for b in range(size):
                    slopes[e, c, b] += error * gain[b]


@helper
def _weigh(votes: Floats, i: int, classes: int, weights: Floats, probabilities: Floats) -> None:
    for c in range(classes):
        score = 0.0
        for e in range(len(weights)):
            score += weights[e] * votes[i, c, e]
        probabilities[c] = score
    _softmax(probabilities, classes)


@kernel(scalar=True)
def _blend(
    block: Block, votes: Floats, lessons: Lessons, probabilities: Floats, gradient: Floats,
    gain: Floats, shares: Floats, weights: Floats, covariance: Floats,
) -> None:  # fmt: skip
    size, lesson = len(weights), -1
    for i in range(len(block.labels)):
        _weigh(votes, i, block.classes_before[i], weights, shares)
        for c in range(block.classes_before[i]):
            probabilities[i, c] = shares[c]
        if lesson + 1 == len(lessons.rows) or lessons.rows[lesson + 1] != i:
            continue
        lesson += 1
        label, classes = block.labels[i], lessons.classes[lesson]
        if not lessons.are_own:
            _weigh(lessons.votes, lesson, classes, weights, shares)
        if label == MISSING or label >= classes:
            continue
        for e in range(size):
            gradient[e] = lessons.votes[lesson, label, e]
        for c in range(classes):
            for e in range(size):
                gradient[e] -= shares[c] * lessons.votes[lesson, c, e]
        weight = block.weights[i]
        _kalman_step(covariance, 0, size, gradient, weight, _BLEND_VARIANCE, _BLEND_WANDER, gain)
        for e in range(size):
            weights[e] += weight * gain[e]
