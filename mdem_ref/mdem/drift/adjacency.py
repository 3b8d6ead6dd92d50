"""Whether a row comes right after the last learned one, or long after, as when labels are late.

Rows that are only predicted leave no trace, so the model cannot count them. But where the latest
rows say much about the next, the attributes usually move slowly too. So a logistic regression
learns to tell, from how far each attribute lies from an earlier row's, whether that row is the one
just before or some tens of rows back.
"""

import math

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.arrivals import MISSING
from mdem_ref.core.kernels import kernel
from mdem_ref.mdem.drift.part import Block, Part, Shapes

_MOST_ATTRIBUTES = 32
_ROWS = 128
_NEAREST_BACK = 8
_BINS = 16
_STEP = 0.1
_PRIOR_LOG_ODDS = 1.0  # That a row is the very next, unless a delay is given.
_ROWS_PER_LOG_ODDS = 8  # Of a given delay.
_LEAST_AGREEMENT = 0.1  # Between the attributes and the last label, as either can be wrong.


class Adjacency(Part):
    """The latest rows, and a weight for each attribute and size of difference."""

    def _shapes(self) -> Shapes:
        width = min(self.width, _MOST_ATTRIBUTES)
        return {"rows": (_ROWS, width), "weights": (width, _BINS)}

    def mix(self, block: Block, near: Floats, far: Floats, history: Floats, delay: int) -> Floats:
        """Weigh two sets of probabilities by the chance that each row is the very next.

        Args:
            near, far: (rows, classes), for the very next row and for a much later one.
            history: (rows, classes), how much likelier the last label makes each class.
            delay: How many rows late the labels are said to come.
        """
        mixed, bins = np.zeros(near.shape), np.empty(_MOST_ATTRIBUTES, np.int64)
        prior_odds = math.exp(_PRIOR_LOG_ODDS - delay / _ROWS_PER_LOG_ODDS)
        _mix.choose(len(block) * (300 + 4 * near.shape[1]))(
            block.nominal, block.features, block.z_scores[0], block.labels, block.rows_before,
            block.classes_before, near, far, history, prior_odds, mixed, bins,
            *self.arrays.values(),
        )  # fmt: skip
        return mixed


@kernel(scalar=True)
def _mix(
    nominal: Bools, features: Ints, z_scores: Floats, labels: Ints, rows_before: Ints,
    classes_before: Ints, near: Floats, far: Floats, history: Floats, prior_odds: float,
    mixed: Floats, bins: Ints, stored: Floats, weights: Floats,
) -> None:  # fmt: skip
    width = len(weights)
    for i in range(len(labels)):
        rows, learn = rows_before[i], labels[i] != MISSING
        for distant in range(2 if learn else 1):  # Against the last row, then an older one.
            back = _NEAREST_BACK + rows * 37 % (_ROWS - _NEAREST_BACK) if distant else 1
            log_odds = 0.0
            for j in range(width):
                value = features[i, j] + 1.0 if nominal[j] else z_scores[i, j]
                difference = abs(value - stored[(rows - back) % _ROWS, j])
                size = min(math.sqrt(difference) * _BINS / 2, _BINS - 1.0)
                bins[j] = int(difference > 0) if nominal[j] else int(size)
                log_odds += weights[j, bins[j]]
            odds = math.exp(min(log_odds, 30.0))
            if not distant:
                agreement = _LEAST_AGREEMENT
                for c in range(classes_before[i]):
                    agreement += far[i, c] * history[i, c]
                share = 1 - 1 / (1 + prior_odds * odds * agreement)
                for c in range(classes_before[i]):
                    mixed[i, c] = share * near[i, c] + (1 - share) * far[i, c]
            if learn and rows >= _ROWS:
                error = 1 / (1 + odds) - distant
                for j in range(width):
                    weights[j, bins[j]] += _STEP * error / math.sqrt(width)
        if learn:
            for j in range(width):
                stored[rows % _ROWS, j] = features[i, j] + 1.0 if nominal[j] else z_scores[i, j]
