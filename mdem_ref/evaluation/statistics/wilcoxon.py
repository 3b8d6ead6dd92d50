"""Wilcoxon's signed-rank test of two learners across datasets."""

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
    from scipy import stats

    kept = np.array([lead for lead in leads if abs(lead) > SAME])
    if not len(kept):
        return SignedRanks(0.0, 0.0, 1.0)
    places = ranks(-np.abs(kept)[None])[0]  # SciPy's own would part leads that differ by rounding.
    signed, has_ties = np.sign(kept) * places, len(set(places)) < len(leads)
    if len(leads) > (_MOST_EXACT_WITH_TIES if has_ties else _MOST_EXACT):
        p_value = stats.wilcoxon(signed, method="approx").pvalue
    elif has_ties and len(kept) > 1:
        # All ways to sign the ranks, as in stats.wilcoxon, whose statistic is far slower.
        p_value = stats.permutation_test(
            [signed], np.sum, permutation_type="samples", n_resamples=2**_MOST_EXACT_WITH_TIES
        ).pvalue
    else:
        p_value = stats.wilcoxon(signed, method="exact").pvalue
    return SignedRanks(float(places[kept > 0].sum()), float(places[kept < 0].sum()), float(p_value))
