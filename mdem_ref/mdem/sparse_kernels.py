"""Evolving MDEM of order 1 on sparse rows.

Measure values from the base row. A class with the count n and the total S in a column then gives
a value x the term (n·x − S) / (n + 1), and a new row changes S only where it has entries. The
columns of a group share their n, so one sum of their squared totals, its length, serves them all.
"""

import math

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.kernels import kernel
from mdem_ref.mdem.rules import CANCELLED, TIE, UNSCORED


@kernel(scalar=True)
def evolve(
    starts: Ints,
    columns: Ints,
    values: Floats,
    gap_starts: Ints,
    gaps: Ints,
    groups: Ints,
    factors: Floats,
    totals: Floats,
    counts: Floats,
    lengths: Floats,
    longest: Floats,
    present: Floats,
    row: Floats,
    slack: float,
    winners: Ints,
    scores: Floats,
) -> None:
    """Predict each row, and add it to the class that won. `scores` gets the squared scores.

    `gaps` are the groups that rows lack. `longest` is the most that each length has been, which
    bounds its rounding. `present` (ones, by group) and `row` (zeros, by column) are room to work.
    """
    for i in range(len(winners)):
        for e in range(gap_starts[i], gap_starts[i + 1]):
            present[gaps[e]] = 0.0
        for e in range(starts[i], starts[i + 1]):
            row[columns[e]] = values[e]
        lowest = math.inf
        for c in range(len(totals)):
            total, most = 0.0, 0.0
            for g in range(len(present)):
                share = present[g] / (counts[c, g] + 1)
                total += lengths[c, g] * share * share
                most += longest[c, g] * share * share
            for e in range(starts[i], starts[i + 1]):
                j = columns[e]
                n = counts[c, groups[j]]
                scale = factors[j] / (n + 1)
                without, term = totals[c, j] * scale, (n * values[e] - totals[c, j]) * scale
                total += term * term - without * without
            if not CANCELLED * most <= total < math.inf:
                total = 0.0
                for j in range(len(row)):
                    n = counts[c, groups[j]]
                    term = (n * row[j] - totals[c, j]) / (n + 1) * factors[j] * present[groups[j]]
                    total += term * term
            if not total < math.inf:
                winners[i] = UNSCORED
                return
            scores[i, c] = total
            lowest = min(lowest, total)
        c, limit = 0, math.sqrt(lowest) * TIE + slack
        while math.sqrt(scores[i, c]) > limit:
            c += 1
        winners[i] = c
        for e in range(starts[i], starts[i + 1]):
            j, g = columns[e], groups[columns[e]]
            before = totals[c, j] * factors[j]
            totals[c, j] += values[e]
            after = totals[c, j] * factors[j]
            lengths[c, g] += after * after - before * before
            longest[c, g] = max(longest[c, g], lengths[c, g])
            row[j] = 0.0
        for g in range(len(present)):
            counts[c, g] += present[g]
            present[g] = 1.0
