"""Detects a change of concept, and whether labels come late.

It watches the blend, and the experts with the longest memories, which a change hurts for longest.
The test is Page's CUSUM, for a few sizes of change at once. Each sum is the log likelihood ratio of
"the odds of a mistake have lately been multiplied by this factor" against "they have not".
Mistakes often come in runs, so the usual rate is kept apart for the rows that follow one.

Rows that are only predicted leave no trace, so the model cannot count them. But where the latest
rows say much about the next, the attributes usually move slowly too. So a logistic regression
learns to tell, from how far each attribute lies from an earlier row's, whether that row is the one
just before or some tens of rows back.
"""

import math

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.arrivals import MISSING
from mdem_ref.methods.drift_mdem.part import Array, Block, Part
from mdem_ref.runtime.kernels import helper, kernel

_FACTORS = (2.0, 8.0)
_THRESHOLD = math.log(200_000)
_HORIZON = 1000.0  # Of the usual rate of mistakes.
_SETTLING = 100  # Rows after a report, or after the start, that only measure the usual rate.

_MOST_ATTRIBUTES = 32
_ROWS = 128
_NEAREST_BACK = 8
_BINS = 16
_STEP = 0.1
_PRIOR_LOG_ODDS = 1.0  # That a row is the very next, unless a delay is given.
_ROWS_PER_LOG_ODDS = 8  # Of a given delay.
_LEAST_AGREEMENT = 0.1  # Between the attributes and the last label, as either can be wrong.


class ChangeDetector(Part):
    """For a blend and each of `experts`: its rate of mistakes, and the evidence of a rise."""

    def __init__(self, experts: Ints) -> None:
        self._experts = experts
        super().__init__(len(experts) + 1)

    def _declared(self) -> dict[str, Array]:
        return {
            "rows": Array((1,)),  # Those learned since the last report.
            "mistaken": Array((self.width,), limit=2),  # Whether each was wrong on the last row.
            "counts": Array((self.width, 2)),  # After a right answer, and after a mistake.
            "rates": Array((self.width, 2)),
            "sums": Array((self.width, len(_FACTORS))),
        }

    def alarms(self, block: Block, votes: Floats, probabilities: Floats) -> Bools:
        """Mark the rows that bring a report, given all votes and the blend's probabilities."""
        alarms = np.zeros(len(block.labels), bool)
        run = _watch.choose(len(votes) * self.width * (10 + self.classes))
        run(block, votes, self._experts, probabilities, alarms, **self.arrays)
        return alarms


@kernel(scalar=True)
def _watch(
    block: Block, votes: Floats, experts: Ints, probabilities: Floats, alarms: Bools,
    rows: Floats, mistaken: Ints, counts: Floats, rates: Floats, sums: Floats,
) -> None:  # fmt: skip
    for i in range(len(block.labels)):
        if block.labels[i] == MISSING:
            continue
        rows[0] += 1
        for e in range(len(rates)):
            best, chosen = -math.inf, MISSING
            for c in range(block.classes_before[i]):
                score = votes[i, c, experts[e]] if e < len(experts) else probabilities[i, c]
                if score > best:
                    best, chosen = score, c
            wrong, last = int(chosen != block.labels[i]), mistaken[e]
            mistaken[e] = wrong
            counts[e, last] = min(counts[e, last] + 1, _HORIZON)
            if rows[0] > _SETTLING:
                rate = rates[e, last] + (0.5 - rates[e, last]) / counts[e, last]  # Never 0.
                for k in range(len(_FACTORS)):
                    ratio = (_FACTORS[k] if wrong else 1.0) / (1 + (_FACTORS[k] - 1) * rate)
                    sums[e, k] = max(sums[e, k] + math.log(ratio), 0.0)
                    if sums[e, k] > _THRESHOLD:
                        alarms[i] = True
            rate = rates[e, last] + (wrong - rates[e, last]) / counts[e, last]
            rates[e, last] = rate if rate > 1e-12 else 0.0
        if alarms[i]:
            rows[0] = 0.0
            for e in range(len(rates)):
                counts[e, 0] = counts[e, 1] = 0.0
                for k in range(len(_FACTORS)):
                    sums[e, k] = 0.0


class Adjacency(Part):
    """The latest rows, and a weight for each attribute and size of difference."""

    def _declared(self) -> dict[str, Array]:
        width = min(self.width, _MOST_ATTRIBUTES)
        return {"rows": Array((_ROWS, width)), "weights": Array((width, _BINS))}

    def mix(self, block: Block, near: Floats, far: Floats, history: Floats, delay: int) -> Floats:
        """Weigh two sets of probabilities by the chance that each row is the very next.

        Args:
            near, far: (rows, classes), for the very next row and for a much later one.
            history: (rows, classes), how much likelier the last label makes each class.
            delay: How many rows late the labels are said to come.
        """
        mixed, bins = np.zeros(near.shape), np.empty(_MOST_ATTRIBUTES, np.int64)
        prior_odds = math.exp(_PRIOR_LOG_ODDS - delay / _ROWS_PER_LOG_ODDS)
        run = _mix.choose(len(near) * (300 + 4 * near.shape[1]))
        run(block, near, far, history, prior_odds, mixed, bins, **self.arrays)
        return mixed


@helper
def _value(block: Block, i: int, j: int) -> float:
    return float(block.features[i, j] + 1.0 if block.nominal[j] else block.z_scores[0, i, j])


@kernel(scalar=True)
def _mix(
    block: Block, near: Floats, far: Floats, history: Floats, prior_odds: float, mixed: Floats,
    bins: Ints, rows: Floats, weights: Floats,
) -> None:  # fmt: skip
    width = len(weights)
    for i in range(len(block.labels)):
        count, learn = block.rows_before[i], block.labels[i] != MISSING
        for distant in range(2 if learn else 1):  # Against the last row, then an older one.
            back = _NEAREST_BACK + count * 37 % (_ROWS - _NEAREST_BACK) if distant else 1
            log_odds = 0.0
            for j in range(width):
                difference = abs(_value(block, i, j) - rows[(count - back) % _ROWS, j])
                size = min(math.sqrt(difference) * _BINS / 2, _BINS - 1.0)
                bins[j] = int(difference > 0) if block.nominal[j] else int(size)
                log_odds += weights[j, bins[j]]
            odds = math.exp(min(log_odds, 30.0))
            if not distant:
                agreement = _LEAST_AGREEMENT
                for c in range(block.classes_before[i]):
                    agreement += far[i, c] * history[i, c]
                share = 1 - 1 / (1 + prior_odds * odds * agreement)
                for c in range(block.classes_before[i]):
                    mixed[i, c] = share * near[i, c] + (1 - share) * far[i, c]
            if learn and count >= _ROWS:
                error = 1 / (1 + odds) - distant
                for j in range(width):
                    weights[j, bins[j]] += _STEP * error / math.sqrt(width)
        if learn:
            for j in range(width):
                rows[count % _ROWS, j] = _value(block, i, j)
