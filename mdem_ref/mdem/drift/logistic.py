"""Two uses of logistic regression: experts on the attributes, and the blend of all votes.

Both learn by an extended Kalman filter. It takes the weights to wander a little with each row, and
keeps the covariance of its doubt about them, which sets the size and direction of each step. The
covariance returns towards its prior, so it stays bounded when an input stays constant.
"""

import math

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.arrivals import MISSING
from mdem_ref.core.kernels import helper
from mdem_ref.mdem.drift.interpreted import kernel_with
from mdem_ref.mdem.drift.part import Block, Experts, Part, Shapes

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

    def _shapes(self) -> Shapes:
        return {
            "slopes": (len(_WANDER), self.classes, _INPUTS),
            "covariances": (len(_WANDER), _INPUTS, _INPUTS),
        }

    def vote(self, block: Block, votes: Floats, first: int) -> None:
        scratch = np.empty(_INPUTS), np.empty(_INPUTS), np.empty(self.classes)
        _regress.choose(len(block) * 200 * (10 + self.classes))(
            block.features, block.z_scores, block.labels, block.weights, block.previous,
            block.features_before, block.classes_before, votes, first, *scratch,
            *self.arrays.values(),
        )  # fmt: skip
        self._level_off(block, votes, first)


class Blend(Part):
    """A weight for each of so many experts, the same for all classes."""

    def __init__(self, experts: int) -> None:
        super().__init__(experts)
        self.arrays["weights"] += _BLEND_START / experts

    def _shapes(self) -> Shapes:
        return {"weights": (self.width,), "covariance": (1, self.width, self.width)}

    def probabilities(
        self, block: Block, votes: Floats, lessons: tuple[Ints, Floats, int] | None = None
    ) -> Floats:
        """(rows, classes), from votes of (rows, classes, experts), on which it also learns.

        `lessons` gives other votes to learn on: their rows in order, the votes, and their classes.
        """
        probabilities = np.zeros(votes.shape[:2])
        scratch = np.empty(self.width), np.empty(self.width), np.empty(votes.shape[1])
        _blend.choose(len(block) * self.width * (5 + 2 * self.classes))(
            votes, block.labels, block.weights, block.classes_before, lessons is None,
            *(lessons or (block.labels, votes, 0)), probabilities, *scratch, *self.arrays.values(),
        )  # fmt: skip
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


def _kalman_step_with_numpy(
    covariances: Floats, which: int, size: int, x: Floats, curvature: float, prior: float,
    wander: float, gain: Floats,
) -> None:  # fmt: skip
    covariance, x = np.asarray(covariances)[which, :size, :size], np.asarray(x)[:size]
    terms = x[:, None] * covariance
    terms[0] += prior * x
    step = np.add.accumulate(terms)[-1]  # Unlike `sum`, it adds in order.
    damping = 1 / (1 + curvature * np.add.accumulate(x * step).item(-1))
    np.asarray(gain)[:size] = step * damping
    step *= math.sqrt(curvature * damping)
    covariance -= step[:, None] * step
    covariance *= 1 - wander


@kernel_with(_kalman_step=_kalman_step_with_numpy)
def _regress(
    features: Ints, z_scores: Floats, labels: Ints, weights: Floats, previous: Ints,
    features_before: Ints, classes_before: Ints, votes: Floats, first: int, x: Floats, gain: Floats,
    scores: Floats, slopes: Floats, covariances: Floats,
) -> None:  # fmt: skip
    for i in range(len(labels)):
        label, classes = labels[i], classes_before[i]
        size = min(1 + _LABEL_INPUTS + features_before[i], _INPUTS)
        for e in range(len(_WANDER)):
            for b in range(size):
                x[b] = 0.0
            x[0] = 1.0
            if _TAKES_LABEL[e]:
                x[1 + previous[i, 0] % _LABEL_INPUTS] = 1.0
            for j in range(features.shape[1]):
                if features[i, j] != MISSING:
                    place = 1 + _LABEL_INPUTS + features[i, j] % _FEATURE_INPUTS
                    x[place] += z_scores[_Z_SCORES[e], i, j]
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
            curvature = weights[i] * max(impurity, _LEAST_CURVATURE)
            _kalman_step(covariances, e, size, x, curvature, _PRIOR_VARIANCE, _WANDER[e], gain)
            for c in range(classes):
                error = weights[i] * ((c == label) - scores[c])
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


@kernel_with(_kalman_step=_kalman_step_with_numpy)
def _blend(
    votes: Floats, labels: Ints, row_weights: Floats, classes_before: Ints, from_votes: bool,
    lesson_rows: Ints, lessons: Floats, lesson_classes: int, probabilities: Floats,
    gradient: Floats, gain: Floats, shares: Floats, weights: Floats, covariance: Floats,
) -> None:  # fmt: skip
    size, taught = len(weights), 0
    for i in range(len(labels)):
        label, classes, lesson = labels[i], classes_before[i], i
        _weigh(votes, i, classes, weights, shares)
        for c in range(classes):
            probabilities[i, c] = shares[c]
        if not from_votes:
            if taught == len(lesson_rows) or lesson_rows[taught] != i:
                continue
            lesson, classes, taught = taught, lesson_classes, taught + 1
            _weigh(lessons, lesson, classes, weights, shares)
        if label == MISSING or label >= classes:
            continue
        for e in range(size):
            gradient[e] = lessons[lesson, label, e]
        for c in range(classes):
            for e in range(size):
                gradient[e] -= shares[c] * lessons[lesson, c, e]
        weight = row_weights[i]
        _kalman_step(covariance, 0, size, gradient, weight, _BLEND_VARIANCE, _BLEND_WANDER, gain)
        for e in range(size):
            weights[e] += weight * gain[e]
