"""From out-of-fold probabilities to the rates of mislabelling, and to each row's true class.

A wrong label turns up as often where the learner is sure as where it is not, while classes that
overlap are confused mostly where it is unsure. So the rates are read from the surer half of the
rows. docs/spec/audit.md states every step.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mdem_ref.base.arrays import TIE, Bools, Floats, Ints, first_highest
from mdem_ref.methods.overlap import HIGHEST_RATE

_FEWEST_ROWS = 5  # That a class needs to be learned.
_STRONG_LIFT = 1.5

STEPS = 20
_PRIOR = 5.0  # The pull toward the power that the flips call for, and toward no shifts.


@dataclass(frozen=True)
class Contradictions:
    """Counts of shape (classes, classes): [k, j] is of the rows that are predicted to be k."""

    labelled: Floats  # Those labelled j.
    sure: Floats  # The half of them to which the learner gives j the least probability.
    sure_labelled: Floats  # Those of that half that are labelled j.
    lift: Floats  # The mean probability of j in those labelled j, over its mean in them all.

    @classmethod
    def of(cls, probabilities: Floats, predicted: Ints, labels: Bools) -> Self:
        counts = np.zeros((4, labels.shape[1], labels.shape[1]))
        for k in np.unique(predicted):
            own = predicted == k
            chances, labelled = probabilities[own], labels[own]
            sure, sizes = _lower_half(chances), labelled.sum(axis=0)
            lift = (chances * labelled).sum(axis=0) / np.maximum(sizes, 1) / chances.mean(axis=0)
            counts[:, k] = sizes, sure.sum(axis=0), (sure & labelled).sum(axis=0), lift
        return cls(*counts)

    def predicted_well(self) -> Bools:
        """The classes that the learner finds more often than guessing would."""
        counts = self.labelled
        chosen, sizes = counts.sum(axis=1), counts.sum(axis=0)
        return _beats_guessing(counts.diagonal(), chosen, sizes, counts.sum(), errors=2)

    def ranked_well(self) -> Bools:
        """[k, j]: whether the label j gathers in the half of k's rows where it is likelier."""
        rows = np.maximum(self.labelled.sum(axis=1, keepdims=True), 1)
        right = self.labelled - self.sure_labelled
        return _beats_guessing(right, rows - self.sure, self.labelled, rows, errors=2.5)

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
        recognised: The classes that the learner predicts or ranks better than guessing would.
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
    # A rare class can be ranked well and yet never be the likeliest. Its labels among the sure rows
    # may be flips or overlap, so half count. If its ranking is weak, they count only where there is
    # no other rate, and its rows are not flagged.
    ranked = np.outer(found, ~found) & counts.ranked_well()
    strong = ranked & (counts.lift > _STRONG_LIFT)
    weak = ranked & ~strong & (common == 0)
    sure_rates = counts.sure_labelled / np.maximum(counts.sure, 1)
    rates = np.maximum(rates, (strong / 2 + weak) * sure_rates)
    rates = np.where(same, 0, np.maximum(rates, TIE))  # Above 0, so that every row gets a rank.
    matrix = rates + np.diag(np.maximum(1 - rates.sum(axis=1), 0.05))
    # A label with under half of the rows that flips alone would bring it was not made by them.
    sizes = counts.labelled.sum(axis=0)
    rare = (sizes < _FEWEST_ROWS) | (~found & (2 * sizes < common * (len(y) - sizes)))
    rare |= weak.any(axis=0)
    return FlipRates(matrix, rare, counts.predicted_well() | (ranked | ranked.T).any(axis=0))


def _beats_guessing(
    right: Floats, chosen: Floats, labelled: Floats, rows: Floats, errors: float
) -> Bools:
    """Whether the chosen rows have a label more often than luck explains, by so many errors."""
    share = labelled / rows
    error = np.sqrt(chosen * share * (1 - share) * (1 - chosen / rows))
    return np.asarray((right >= _FEWEST_ROWS) & (right - chosen * share > errors * error + TIE))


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
    guessing = 1 / len(logs)
    # Heavy noise says little of the power, but flips shrink probabilities by a known factor.
    shrinking = (flip_rates.diagonal()[y].mean() - guessing) / (1 - guessing)
    usual = float(0.8 / np.clip(shrinking, 0.2, 0.8))
    power, shifts = usual, np.zeros(len(logs))
    for _ in range(STEPS):
        before = _normalised(np.exp(power * logs + shifts[:, None]))
        gain = _normalised(before * likelihood) - before
        centred = logs - np.einsum("kr,kr->r", before, logs)
        spread = np.einsum("kr,kr,kr->", before, centred, centred)
        step = (np.einsum("kr,kr->", gain, logs) - _PRIOR * (power - usual)) / (spread + _PRIOR)
        power = float(np.clip(power + np.clip(step, -0.5, 0.5), 0.1, 5))
        spreads = np.einsum("kr,kr->k", before, 1 - before)
        shifts += 0.5 * np.clip((gain.sum(axis=1) - _PRIOR * shifts) / (spreads + _PRIOR), -1, 1)
    return _normalised(np.exp(power * logs + shifts[:, None]) * likelihood).T


def _normalised(odds: Floats) -> Floats:
    odds /= odds.sum(axis=0)
    return odds
