"""Reports a change of concept when mistakes become much more frequent than they have been.

It watches the blend, and the experts with the longest memories, which a change hurts for longest.
The test is Page's CUSUM, for a few sizes of change at once. Each sum is the log likelihood ratio of
"the odds of a mistake have lately been multiplied by this factor" against "they have not".
Mistakes often come in runs, so the usual rate is kept apart for the rows that follow one.
"""

import math

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.arrivals import MISSING
from mdem_ref.core.kernels import kernel
from mdem_ref.mdem.drift.part import Array, Block, Part

_FACTORS = (2.0, 8.0)
_THRESHOLD = math.log(200_000)
_HORIZON = 1000.0  # Of the usual rate of mistakes.
_SETTLING = 100  # Rows after a report, or after the start, that only measure the usual rate.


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
