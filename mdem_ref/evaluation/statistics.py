"""Whether learners differ by more than chance: rank tests, paired tests and Bayesian tests.

A lead is by how much one learner beats another, on a fold or a dataset. The Bayesian tests take a
region of practical equivalence too: a lead from -rope to +rope is too small to matter.
"""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.results import LearnerResult

FEWEST_DATASETS = 5  # Our choice: the tests are approximations that need a sample.
SAME = 1e-9  # Equal figures can differ in their last bits.

# Up to so many datasets the p-value is exact. They are SciPy's limits, so that the two agree.
_MOST_EXACT, _MOST_EXACT_WITH_TIES = 50, 13

Outcome = Literal["win", "tie", "loss"]

SAMPLES = 50_000
_PRIOR_WEIGHT = 0.5  # Of one imagined dataset on which the learners tie.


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
        """The fewest datasets for a test. On fewer, one order on all could be chance."""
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
        """Nemenyi's critical difference: mean ranks that are further apart differ."""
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


class SignedRanks(NamedTuple):
    """The sums of the ranks of a learner's wins and of its losses, and the two-sided p-value."""

    ahead: float
    behind: float
    p_value: float


def wilcoxon_test(leads: Sequence[float]) -> SignedRanks:
    """Wilcoxon's signed-rank test. The smallest lead has rank 1, and leads of 0 are left out."""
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


def datasets_for_wilcoxon(tests: int, alpha: float) -> int:
    """The fewest datasets on which a win on all is significant, after Holm's adjustment."""
    return max(1 + math.ceil(math.log2(tests / alpha)), FEWEST_DATASETS)


@dataclass(frozen=True)
class Difference:
    lead: float  # Above 0 if the first learner did better.
    p_value: float

    def outcome(self, alpha: float) -> Outcome:
        if self.p_value > alpha:
            return "tie"
        return "win" if self.lead > 0 else "loss"


def _no_test(*_: object) -> None:
    return None


@dataclass(frozen=True)
class PairedTest:
    """A test by its name, or the reason why none suits."""

    name: str = ""
    of: Callable[[LearnerResult, LearnerResult, Metric], Difference | None] = _no_test
    why_none: str = ""


def leads(ours: LearnerResult, theirs: LearnerResult, metric: Metric) -> list[float]:
    """By how much `ours` is better, on each part on which both have a figure."""
    mine, others = (row.by_part.get(metric.key, {}) for row in (ours, theirs))
    return [metric.sign * (mine[part] - others[part]) for part in mine if part in others]


def corrected_t_test(differences: Sequence[float], test_to_train: float) -> Difference:
    """Nadeau and Bengio's (2003) t-test, as in Weka: two-sided, on two or more folds.

    Folds share training rows, so their results are not independent. The ratio of test rows to
    training rows widens the variance for that.
    """
    from scipy.special import stdtr

    count = len(differences)
    mean, variance = statistics.fmean(differences), statistics.variance(differences)
    if variance == 0:
        return Difference(mean, 1.0 if mean == 0 else 0.0)
    t = mean / math.sqrt((1 / count + test_to_train) * variance)
    return Difference(mean, float(2 * stdtr(count - 1, -abs(t))))


def _on_folds(ours: LearnerResult, theirs: LearnerResult, metric: Metric) -> Difference | None:
    differences = leads(ours, theirs, metric)
    return corrected_t_test(differences, ours.test_to_train) if len(differences) > 1 else None


CORRECTED_T_TEST = PairedTest("corrected t-test", _on_folds)


def _row_by_row(ours: LearnerResult, theirs: LearnerResult, metric: Metric) -> Difference | None:
    """McNemar's test: exact, or a z-test if the rows' weights are unequal."""
    from scipy.special import bdtr

    if not (ours.repeats and theirs.repeats):
        return None
    mine, others = ours.repeats[0].answers, theirs.repeats[0].answers
    if mine is None or others is None:
        return None
    right = [each.prediction.codes == each.actual for each in (mine.labelled(), others.labelled())]
    gains = mine.labelled().weights * (right[0].astype(float) - right[1])
    if not len(gains := gains[gains != 0]):
        return Difference(0.0, 1.0)
    if abs(gains).min() == abs(gains).max():
        fewer = int(min((gains > 0).sum(), (gains < 0).sum()))
        return Difference(float(gains.sum()), min(2 * float(bdtr(fewer, len(gains), 0.5)), 1.0))
    return Difference(
        float(gains.sum()), math.erfc(abs(gains.sum()) / math.sqrt(2 * gains @ gains))
    )


MCNEMARS_TEST = PairedTest("McNemar's test", _row_by_row)


class Posterior(NamedTuple):
    """The probabilities that a learner is better than another, equivalent, and worse."""

    better: float = math.nan
    equivalent: float = math.nan
    worse: float = math.nan


def choose_rope(rope: float | None, metric: Metric) -> float:
    """The given rope, in the metric's own units; or else a hundredth of the metric's scale."""
    if rope is None:
        return 1.0 if metric.per_cent else 0.01
    if not (isinstance(rope, int | float | np.number) and 0 <= rope < math.inf):
        raise DataError(
            f"rope must be a difference in {metric.name} of 0 or more, such as "
            f"{choose_rope(None, metric):g}, not {rope!r}."
        )
    return float(rope)


def correlated_t_test(leads: Sequence[float], test_to_train: float, rope: float) -> Posterior:
    """The Bayesian correlated t-test, on two or more folds of one dataset."""
    from scipy.special import stdtr

    count, mean = len(leads), float(np.mean(leads))
    scale = math.sqrt((1 / count + test_to_train) * np.var(leads, ddof=1))
    if scale <= SAME:
        better, worse = float(mean > rope + SAME), float(-mean > rope + SAME)
    else:
        better, worse = (float(stdtr(count - 1, (lead - rope) / scale)) for lead in (mean, -mean))
    return Posterior(better, max(1 - better - worse, 0.0), worse)


def signed_rank_test(leads: Sequence[float], rope: float, seed: int) -> Posterior:
    """The Bayesian signed-rank test, given a lead on each dataset.

    Each sample weighs the datasets at random, and votes for the region in which the means of
    pairs of leads have the most weight. A mean on a border counts half on each side.
    """
    with_prior = np.array([0.0, *leads])
    if np.abs(with_prior).max() <= SAME:
        return Posterior(0.0, 1.0, 0.0)
    means = (with_prior[:, None] + with_prior) / 2
    weights = _sampled_weights(len(leads), seed)

    def weight_above(margins: Floats) -> Floats:
        counted = (margins > SAME) + (np.abs(margins) <= SAME) / 2
        return np.asarray(np.einsum("ij,ij->i", weights @ counted, weights))

    better, worse = weight_above(means - rope), weight_above(-means - rope)
    votes = np.argmax([better, 1 - better - worse, worse], axis=0)
    return Posterior(*(np.bincount(votes, minlength=3) / SAMPLES).tolist())


@lru_cache(maxsize=1)
def _sampled_weights(datasets: int, seed: int) -> Floats:
    """Dirichlet weights, from RandomState, which gives the same in every release of NumPy."""
    return np.random.RandomState(seed % 2**32).dirichlet([_PRIOR_WEIGHT] + [1] * datasets, SAMPLES)
