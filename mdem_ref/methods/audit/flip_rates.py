"""From out-of-fold probabilities to the rates of mislabelling, and to each row's true class.

A wrong label turns up as often where the learner is sure as where it is not, while classes that
overlap are confused mostly where it is unsure. So the rates are read from the surer half of the
rows. docs/audit-method.md states every step.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mdem_ref.base.arrays import TIE, Bools, Floats, Ints, first_highest
from mdem_ref.methods.overlap import HIGHEST_RATE

_FEWEST_ROWS = 5  # That a class needs to be learned.

STEPS = 20
_PRIOR = 5.0  # The pull toward leaving the probabilities as they are.


@dataclass(frozen=True)
class Contradictions:
    """Counts of shape (classes, classes): [k, j] is of the rows that are predicted to be k."""

    labelled: Floats  # Those labelled j.
    sure: Floats  # The half of them to which the learner gives j the least probability.
    sure_labelled: Floats  # Those of that half that are labelled j.

    @classmethod
    def of(cls, probabilities: Floats, predicted: Ints, labels: Bools) -> Self:
        counts = np.zeros((3, labels.shape[1], labels.shape[1]))
        for k in np.unique(predicted):
            own = predicted == k
            sure, labelled = _lower_half(probabilities[own]), labels[own]
            counts[:, k] = labelled.sum(axis=0), sure.sum(axis=0), (sure & labelled).sum(axis=0)
        return cls(*counts)

    def recognised(self) -> Bools:
        """The classes that the learner finds more often than guessing would."""
        right, rows = self.labelled.diagonal(), self.labelled.sum()
        predicted, share = self.labelled.sum(axis=1), self.labelled.sum(axis=0) / rows
        error = np.sqrt(predicted * share * (1 - share) * (1 - predicted / rows))
        return np.asarray((right >= _FEWEST_ROWS) & (right - predicted * share > 2 * error + TIE))

    def evenly_spread(self) -> Bools:
        """The classes whose rows carry each of three or more other labels about as often.

        Random flips do that, and they can swamp small classes until the learner finds none.
        """
        classes = len(self.labelled)
        others = self.labelled[~np.eye(classes, dtype=np.bool_)].reshape(classes, -1)
        least, most = others.min(axis=1), others.max(axis=1)
        even = (least >= 20) & (most <= 2 * least) & (2 * most <= self.labelled.diagonal())
        return np.asarray(even & (classes >= 4))


@dataclass(frozen=True)
class FlipRates:
    """The noise that the labels show.

    Attributes:
        matrix: The chance [k, j] that a row of class k is labelled j.
        rare: The classes that are too rare to learn, and so look wrong whatever they are.
        recognised: The classes that the learner finds more often than guessing would.
    """

    matrix: Floats
    rare: Bools
    recognised: Bools


def flip_rates(probabilities: Floats, y: Ints) -> FlipRates:
    """`probabilities` is (rows, classes), and every class has a row in `y`."""
    same = np.eye(probabilities.shape[1], dtype=np.bool_)
    predicted, labels = first_highest(probabilities), same[y]
    counts = Contradictions.of(probabilities, predicted, labels)
    # A class that the learner hardly ever finds is contradicted whether or not it is mislabelled.
    found = counts.labelled.diagonal() >= _FEWEST_ROWS
    telling = (np.outer(found, found) | counts.evenly_spread()[:, None]) & ~same
    cells = telling[predicted]
    common = _common_rate(probabilities[cells], labels[cells], len(same)) if cells.any() else 0.0
    rates = np.maximum(_sparing_small_classes(common, counts), telling * _one_way(counts))
    rates = np.where(same, 0, np.maximum(rates, TIE))  # Above 0, so that every row gets a rank.
    matrix = rates + np.diag(np.maximum(1 - rates.sum(axis=1), 0.05))
    # A label with under half of the rows that flips alone would bring it was not made by them.
    sizes = counts.labelled.sum(axis=0)
    rare = (sizes < _FEWEST_ROWS) | (~found & (2 * sizes < common * (len(y) - sizes)))
    return FlipRates(matrix, rare, counts.recognised())


def _common_rate(probabilities: Floats, given: Bools, classes: int) -> float:
    """How often a label is `given` where the learner finds it least likely."""
    unlikely = _lower_half(probabilities)
    hits = np.sort(probabilities[unlikely & given])
    enough = max(40, len(hits) // 5)
    # Among many classes even the lower half can overlap, so go as far out as the counts allow.
    if classes > 2 and len(hits) > enough:
        unlikely = probabilities <= hits[enough - 1] * (1 + TIE)
    rate = (given[unlikely].sum() + 0.5) / (unlikely.sum() + 1)
    return float(min(rate, 2 * HIGHEST_RATE / classes))


def _lower_half(values: Floats) -> Bools:
    """In each column, the values up to the median and those that tie with it."""
    middle = len(values) // 2
    return np.asarray(values <= np.partition(values, middle, axis=0)[middle] * (1 + TIE))


def _sparing_small_classes(common: float, counts: Contradictions) -> Floats:
    """The common rate, lowered into a smaller class whose own rows do not bear it out."""
    sure = np.maximum(counts.sure, 1)
    predicted = np.maximum(counts.labelled.sum(axis=1, keepdims=True), 1)
    ceiling = counts.sure_labelled / sure + np.sqrt(common * (1 - common) / sure)
    overlap = counts.labelled / predicted - common - 2 * np.sqrt(common / predicted)
    lowered = np.minimum(common, ceiling) - np.maximum(overlap, 0)
    sizes = counts.labelled.sum(axis=0)
    spared = (5 * sizes < 4 * sizes[:, None]) & ~counts.evenly_spread()[:, None]
    return np.where(spared, np.maximum(lowered.T, 0.3 * common), common)


def _one_way(counts: Contradictions) -> Floats:
    """Each pair's own rate, as far as overlap and chance cannot explain it.

    It is read from the sure half, and from all the rows. A few flips can fall mostly among the
    unsure rows by luck, so the second reading takes for overlap only a rise that luck cannot make.
    """
    predicted = np.maximum(counts.labelled.sum(axis=1, keepdims=True), 1)
    sure = np.maximum(counts.sure, 1)
    unsure = np.maximum(predicted - sure, 1)
    rate, whole = counts.sure_labelled / sure, counts.labelled / predicted
    rise = (counts.labelled - counts.sure_labelled) / unsure - rate
    # Chance alone lifts the largest of all the pairs' rates by up to this many standard errors.
    errors = np.sqrt(2 * np.log(rate.size - len(rate)))

    back = whole.T - np.minimum(rate, rate.T)
    overlap = (np.maximum(rise, 0) + np.maximum(back, 0)) / 2
    of_sure = rate - overlap - errors * np.sqrt(rate * (1 - rate) / sure)

    variance = whole * (1 - whole)
    luck = 2 * np.sqrt(variance * (1 / sure + 1 / unsure))
    of_all = whole - np.maximum(rise - luck, 0) - whole.T / 2
    of_all -= errors * np.sqrt(variance / predicted)

    best = np.maximum(of_sure * (counts.sure_labelled >= 3), of_all * (counts.labelled >= 3))
    return np.asarray(np.minimum(best, HIGHEST_RATE))


def true_class_chances(probabilities: Floats, y: Ints, flip_rates: Floats) -> Floats:
    """(rows, classes), by Bayes' rule.

    A learner that is trained on wrong labels hedges. So its probabilities are first raised to a
    power and shifted by class, in the way that best explains the labels under `flip_rates`.
    """
    logs = np.ascontiguousarray(np.log(probabilities).T)  # Rows last, where NumPy is quickest.
    likelihood = flip_rates[:, y]
    power, shifts = 1.0, np.zeros(len(logs))
    for _ in range(STEPS):
        before = _normalised(np.exp(power * logs + shifts[:, None]))
        gain = _normalised(before * likelihood) - before
        centred = logs - np.einsum("kr,kr->r", before, logs)
        spread = np.einsum("kr,kr,kr->", before, centred, centred)
        step = (np.einsum("kr,kr->", gain, logs) - _PRIOR * (power - 1)) / (spread + _PRIOR)
        power = float(np.clip(power + np.clip(step, -0.5, 0.5), 0.1, 5))
        spreads = np.einsum("kr,kr->k", before, 1 - before)
        shifts += 0.5 * np.clip((gain.sum(axis=1) - _PRIOR * shifts) / (spreads + _PRIOR), -1, 1)
    return _normalised(np.exp(power * logs + shifts[:, None]) * likelihood).T


def _normalised(odds: Floats) -> Floats:
    odds /= odds.sum(axis=0)
    return odds
