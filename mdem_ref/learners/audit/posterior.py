"""The chance of each true class, given a row's values and its label."""

import numpy as np

from mdem_ref.core.arrays import Floats, Ints

STEPS = 20
_PRIOR = 5.0  # The pull toward leaving the probabilities as they are.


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
