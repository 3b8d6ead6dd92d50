"""Whether the labels that contradict a learner can be told from an overlap of the classes.

Wrong labels are as common where the learner is sure as where it is not. Overlap thins out as it
gets surer. So a rate of contradictions shows wrong labels only where it has levelled off, and
the surest rows are then beyond doubt. docs/spec/audit.md states the tests.
"""

import numpy as np

from mdem_ref.base.arrays import TIE, Bools, Floats, Ints

HIGHEST_RATE = 0.35  # Between two classes. Nearer a half, noise looks like no pattern at all.

_MOST_OVERLAP = 1 / 4  # Two bell curves that nearly coincide give 0.41, and far ones 0.
_MOST_FALL = 1 / 10
_LUCK = 2.5  # Standard errors.
_LEAST_NOISE = 1 / 4  # As a share of all the contradictions.
_SWAMPED = 2  # Up to this many times the common rate, most such labels are flips.
_FEWEST_BACK = 3  # The rows that show a pair to be confused both ways.


def separable_pairs(confidence: Floats, predicted: Ints, y: Ints, classes: int) -> Bools:
    """[k, j]: whether rows of class k that are wrongly labelled j can be told from overlap.

    `confidence` is the probability of the predicted class, from a model that has not seen the row.
    The table as a whole must pass, and so must the rows of the pair.
    """
    counts = np.zeros((3, classes, classes))  # All rows, the surer half and the surest quarter.
    for k in np.unique(predicted):
        sureness, labels = confidence[predicted == k], y[predicted == k]
        cuts = np.sort(sureness)[[0, (len(labels) - 1) // 2, 3 * (len(labels) - 1) // 4]]
        for part, cut in enumerate(cuts):
            counts[part, k] = np.bincount(labels[sureness >= cut * (1 - TIE)], minlength=classes)
    right, predictions = counts.diagonal(axis1=1, axis2=2), counts.sum(axis=2, keepdims=True)
    total = predictions.sum(axis=(1, 2))
    wrong = total - right.sum(axis=1)
    if not (_levels_off(wrong, total, classes, margin=1) and _reaches_sure_rows(wrong)):
        return np.zeros((classes, classes), np.bool_)

    mixed = counts + counts.mT
    rows = np.maximum(mixed + right[:, :, None] + right[:, None, :], 1)
    # The table has given the proof. Asking it again of a pair's few rows would spare plain noise.
    level = _levels_off(mixed, rows, 2, margin=0) & _reaches_sure_rows(counts)
    level &= ~_lopsided(counts[1], predictions[1])
    # A small class can be lost in a large one while few of the pair's rows are contradicted.
    overall, floor, _ = mixed / rows
    sizes = counts[0] + right[0]
    smaller = np.minimum(sizes, sizes.T) / rows[0]
    shown = level & (2 * np.maximum(overall - floor, 0) < smaller - floor - TIE)
    np.fill_diagonal(shown, False)
    # Flips can swamp it too. Then the rate that the other pairs show explains its label.
    common = counts[1][shown].sum() / max((predictions[1] * shown).sum(), 1)
    return np.asarray(shown | level & (counts[0] <= _SWAMPED * common * predictions[0] + TIE))


def _levels_off(contradictions: Floats, rows: Floats, classes: int, margin: float) -> Bools:
    """Both arrays count, along their first axis, in all rows, the half and the quarter.

    The classes must be apart by a `margin` of so many standard errors.
    """
    overall, floor, surest = contradictions / np.maximum(rows, 1)
    guessing = 1 - 1 / classes
    smoothed = (contradictions[1] + 0.5) / (rows[1] + 1)
    error = np.sqrt(smoothed * (1 - smoothed) / (rows[0] + 1))
    apart = np.maximum(overall - floor, 0) + margin * error <= _MOST_OVERLAP * (guessing - floor)
    slight = _MOST_FALL * np.minimum(floor, guessing - floor)
    level = floor - surest <= np.maximum(_LUCK * np.sqrt(2) * error, slight)
    return np.asarray(apart & level & (floor <= 2 * HIGHEST_RATE * guessing))


def _lopsided(counts: Floats, predictions: Floats) -> Bools:
    """Whether a pair is confused both ways, and one way over twice as often.

    Plain noise runs both ways alike, or one way. This is the mark of a risk factor instead, as when
    70% of smokers and 5% of the others are ill.
    """
    rows = np.maximum(predictions, 1)
    rate = counts / rows
    variance = rate * (1 - rate) / rows
    margin = np.maximum(_LUCK * np.sqrt(variance + variance.T), rate.T)
    exceeds = (rate - rate.T > margin + TIE) & (counts.T >= _FEWEST_BACK)
    return np.asarray(exceeds | exceeds.T)


def _reaches_sure_rows(contradictions: Floats) -> Bools:
    """The surer half holds half of the flips, so twice its count is about all of them."""
    return np.asarray(2 * (contradictions[1] + 1) >= _LEAST_NOISE * contradictions[0])
