"""Wilcoxon's signed-rank test of two learners across datasets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdem_ref.evaluation.statistics.ranking import SAME, ranks

# Up to so many datasets the p-value is exact. They are SciPy's limits, so that the two agree.
_MOST_EXACT, _MOST_EXACT_WITH_TIES = 50, 13


class SignedRanks(NamedTuple):
    """The sums of the ranks of a learner's wins and of its losses, and the two-sided p-value."""

    ahead: float
    behind: float
    p_value: float


def wilcoxon_test(leads: Sequence[float]) -> SignedRanks:
    """Ranks the leads by size, 1 for the smallest. Leads of 0 are left out."""
    kept = np.array([lead for lead in leads if abs(lead) > SAME])
    if not len(kept):
        return SignedRanks(0.0, 0.0, 1.0)
    places = ranks(-np.abs(kept)[None])[0]
    ahead, behind = float(places[kept > 0].sum()), float(places[kept < 0].sum())
    has_ties = len(set(places)) < len(leads)
    if len(leads) > (_MOST_EXACT_WITH_TIES if has_ties else _MOST_EXACT):
        z = abs(ahead - behind) / math.sqrt(places @ places)
        return SignedRanks(ahead, behind, math.erfc(z / math.sqrt(2)))
    chances = np.ones(1)  # Of each doubled rank sum, if every sign is a toss of a coin.
    for step in np.rint(2 * places).astype(int):
        chances = (np.pad(chances, (0, step)) + np.pad(chances, (step, 0))) / 2
    tail = float(chances[: round(2 * min(ahead, behind)) + 1].sum())
    return SignedRanks(ahead, behind, min(2 * tail, 1.0))
