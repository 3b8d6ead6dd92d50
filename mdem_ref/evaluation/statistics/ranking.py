"""Learners compared across datasets, by their ranks (Demšar, 2006)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdem_ref.core.arrays import Floats

FEWEST_DATASETS = 5  # Our choice: the tests are approximations that need a sample.
SAME = 1e-9  # Equal figures can differ in their last bits.


def ranks(scores: Floats) -> Floats:
    """Within each row: 1 for the highest score. Equal scores share the mean of their ranks."""
    leads = scores[:, None, :] - scores[:, :, None]
    return np.asarray((leads > SAME).sum(axis=2) + ((abs(leads) <= SAME).sum(axis=2) + 1) / 2)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for step, place in enumerate(np.argsort(p_values)):
        highest = max(highest, (len(p_values) - step) * p_values[place])
        adjusted[place] = min(highest, 1.0)
    return adjusted


@dataclass(frozen=True)
class Ranking:
    """Two or more learners, on datasets for which each of them has a score."""

    learners: Sequence[str]
    datasets: Sequence[str]
    scores: Floats  # (datasets, learners).
    alpha: float

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        """Best first."""
        means = zip(self.learners, ranks(self.scores).mean(axis=0).tolist(), strict=True)
        return dict(sorted(means, key=lambda pair: pair[1]))

    @property
    def datasets_needed(self) -> int:
        """With fewer, even the same order on every dataset could be chance."""
        unanimous = 1 + math.ceil(-math.log(self.alpha) / math.lgamma(len(self.learners) + 1))
        return max(unanimous, FEWEST_DATASETS)

    @property
    def testable(self) -> bool:
        return len(self.datasets) >= self.datasets_needed

    @cached_property
    def friedman(self) -> tuple[float, float]:
        """The chi-squared statistic, corrected for ties, and its p-value."""
        from scipy.special import chdtrc

        freedom = len(self.learners) - 1
        centred = ranks(self.scores) - (len(self.learners) + 1) / 2
        if not centred.any():
            return 0.0, 1.0
        statistic = float(freedom * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum())
        return statistic, float(chdtrc(freedom, statistic))

    @property
    def differs(self) -> bool:
        """Whether Friedman's test finds any difference. No later test counts unless it does."""
        return self.testable and self.friedman[1] <= self.alpha

    def holm_against(self, reference: str) -> dict[str, float]:
        """Each other learner's adjusted p-value, by the z-test on its mean rank."""
        if not self.testable or reference not in self.learners:
            return {}
        others = [name for name in self.learners if name != reference]
        gaps = [abs(self.mean_ranks[name] - self.mean_ranks[reference]) for name in others]
        p_values = [math.erfc(gap / self._standard_error / math.sqrt(2)) for gap in gaps]
        return dict(zip(others, holm(p_values), strict=True))

    @cached_property
    def critical_difference(self) -> float:
        """Nemenyi's: two mean ranks differ if they are further apart than this."""
        from scipy.stats import studentized_range

        q = float(studentized_range.ppf(1 - self.alpha, len(self.learners), np.inf))
        return q / math.sqrt(2) * self._standard_error

    def groups(self) -> list[list[str]]:
        """The longest runs of two or more learners, by mean rank, that cannot be told apart."""
        names, means = list(self.mean_ranks), self.mean_ranks
        reach = self.critical_difference if self.differs else math.inf
        groups: list[list[str]] = []
        for place, first in enumerate(names):
            run = [name for name in names[place:] if means[name] - means[first] <= reach]
            if len(run) > 1 and not (groups and run[-1] == groups[-1][-1]):
                groups.append(run)
        return groups

    @property
    def _standard_error(self) -> float:
        count = len(self.learners)
        return math.sqrt(count * (count + 1) / (6 * len(self.datasets)))
