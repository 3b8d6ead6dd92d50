"""How results stand against each other: the best, the marks, the ranks and the gains of filters."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError, did_you_mean
from mdem_ref.evaluation.design import Design
from mdem_ref.evaluation.metrics import (
    MACRO_F1,
    USUAL_METRICS,
    Metric,
    distinct,
    is_dominated,
    rare_class_metric,
)
from mdem_ref.evaluation.options import DEFAULT_ALPHA, DEFAULT_SEED
from mdem_ref.evaluation.results import LearnerResult, mean
from mdem_ref.evaluation.statistics import (
    CORRECTED_T_TEST,
    FEWEST_DATASETS,
    SAME,
    Difference,
    Outcome,
    Posterior,
    Ranking,
    SignedRanks,
    choose_rope,
    correlated_t_test,
    holm,
    leads,
    signed_rank_test,
    wilcoxon_test,
)
from mdem_ref.learners.filters import NO_FILTER

if TYPE_CHECKING:
    pass


def is_best(figure: float, rivals: Iterable[float]) -> bool:
    """Whether no rival is higher, beyond rounding."""
    return not math.isnan(figure) and not any(rival > figure + SAME for rival in rivals)


def for_rare_class(
    metrics: Sequence[Metric], rows: Sequence[LearnerResult], sizes: Sequence[Floats] = ()
) -> Sequence[Metric]:
    """The default metrics, led by another than accuracy if one class dominates a dataset.

    `sizes` are each dataset's class weights: by default, those of the tested rows. Macro F1 leads
    where a learner lacks the rare class's metric, as the baseline would win unopposed.
    """
    sizes = sizes or [row.confusion.support for row in rows if row.confusion]
    if not any(map(is_dominated, sizes)):
        return metrics
    key = rare_class_metric(*sizes).key
    usable = (m for m in metrics if m.key == key and not any(key in row.gaps for row in rows))
    return distinct([next(usable, MACRO_F1), *metrics])


def find_reference(rows: Sequence[LearnerResult], against: str | None, metric: Metric) -> str:
    """The label that others are tested against: by default the first that has the metric."""
    if against is None:
        unfit = {row.label for row in rows if row.is_baseline or metric.key in row.gaps}
        return next((row for row in rows if row.label not in unfit), rows[0]).label
    for name, row in [*((r.label, r) for r in rows), *((r.learner, r) for r in rows)]:
        if squeezed(name) == squeezed(against):
            return row.label
    labels = list(dict.fromkeys(row.label for row in rows))
    raise DataError(
        f"cannot test against {against!r}, which is no row of the table."
        f"{did_you_mean(against, labels)} The rows are {', '.join(labels)}."
    )


def squeezed(name: str) -> str:
    """A name as it is matched with what a user typed."""
    return "".join(name.lower().split())


@dataclass(frozen=True)
class FilterEffect:
    """What a filter does to one learner, over the datasets on which it ran with and without."""

    gains: Sequence[float]  # The figure with the filter, less that without.
    wins: int
    losses: int
    test: Difference | None
    holm_p: float = math.nan  # The test's p-value, adjusted for the learner's number of filters.
    outcome: Outcome | None = None

    @property
    def mean_gain(self) -> float:
        return mean(self.gains)


class Standings:
    """Learners by datasets at one noise level, judged by the first of `metrics`.

    `rows` has every learner on every dataset. `design` is None for an Experimenter file.
    `rope` is the largest difference that the Bayesian tests count as none.
    """

    def __init__(
        self,
        rows: Sequence[LearnerResult],
        design: Design | None,
        metrics: Sequence[Metric] = USUAL_METRICS,
        against: str | None = None,
        alpha: float = DEFAULT_ALPHA,
        rope: float | None = None,
    ) -> None:
        self.rows, self.design, self.metrics, self.alpha = rows, design, metrics, alpha
        self.metric, self.noise = metrics[0], rows[0].noise
        self.rope = choose_rope(rope, self.metric)
        self.reference = find_reference(rows, against, self.metric)
        self.paired_test = design.paired_test(self.metric) if design else CORRECTED_T_TEST
        self.cells = {(row.dataset, row.label): row for row in rows}
        self.datasets = list(dict.fromkeys(row.dataset for row in rows))
        self.labels = list(dict.fromkeys(row.label for row in rows))

    def on(self, dataset: str) -> list[LearnerResult]:
        return [self.cells[dataset, label] for label in self.labels]

    def column(self, label: str) -> list[LearnerResult]:
        return [self.cells[dataset, label] for dataset in self.datasets]

    def score(self, row: LearnerResult) -> float:
        """The deciding figure, negated if lower is better."""
        return self.metric.sign * row.judged[self.metric.key]

    def is_best(self, row: LearnerResult) -> bool:
        return is_best(self.score(row), map(self.score, self.on(row.dataset)))

    def difference(self, row: LearnerResult, against: str | None = None) -> Difference | None:
        other = self.cells[row.dataset, against or self.reference]
        return None if other is row else self.paired_test.of(row.judged, other.judged, self.metric)

    def outcome(self, row: LearnerResult, against: str | None = None) -> Outcome | None:
        difference = self.difference(row, against)
        return difference.outcome(self.alpha) if difference else None

    def outcomes(self, label: str, against: str | None = None) -> Counter[Outcome]:
        """A learner's wins, ties and losses over the datasets."""
        return Counter(filter(None, (self.outcome(row, against) for row in self.column(label))))

    def posterior(self, row: LearnerResult) -> Posterior | None:
        """The Bayesian correlated t-test against the reference, where the corrected one suits."""
        other = self.cells[row.dataset, self.reference]
        if other is row or self.paired_test != CORRECTED_T_TEST:
            return None
        found = leads(row.judged, other.judged, self.metric)
        if len(found) < 2 or not np.isfinite(found).all():
            return None
        return correlated_t_test(found, row.judged.test_to_train, self.rope)

    @cached_property
    def rivals(self) -> list[str]:
        """The labels without the baselines, which rank last and make any test significant."""
        return [label for label in self.labels if not self.column(label)[0].is_baseline]

    @cached_property
    def ranking(self) -> Ranking | None:
        """The ranks of the learners with any result, on the datasets where all have one."""
        scores = np.array(
            [[self.score(self.cells[d, label]) for label in self.rivals] for d in self.datasets]
        )
        learners = ~np.isnan(scores).all(axis=0)
        datasets = ~np.isnan(scores[:, learners]).any(axis=1)
        if learners.sum() < 2 or not datasets.any():
            return None
        return Ranking(
            [label for label, kept in zip(self.rivals, learners, strict=True) if kept],
            [dataset for dataset, kept in zip(self.datasets, datasets, strict=True) if kept],
            scores[np.ix_(datasets, learners)],
            self.alpha,
        )

    @cached_property
    def dataset_leads(self) -> dict[str, list[float]]:
        """Each rival's lead over the reference on the datasets that both have, if those suffice."""
        theirs, found = self.column(self.reference), {}
        for label in (label for label in self.rivals if label != self.reference):
            pairs = zip(self.column(label), theirs, strict=True)
            gaps = [self.score(row) - self.score(other) for row, other in pairs]
            found[label] = list(filter(math.isfinite, gaps))
        return {label: each for label, each in found.items() if len(each) >= FEWEST_DATASETS}

    @cached_property
    def wilcoxon(self) -> dict[str, SignedRanks]:
        """Wilcoxon's signed-rank test of each rival against the reference."""
        return {label: wilcoxon_test(each) for label, each in self.dataset_leads.items()}

    @cached_property
    def wilcoxon_holm(self) -> dict[str, float]:
        """Those tests' p-values, adjusted for their number."""
        adjusted = holm([test.p_value for test in self.wilcoxon.values()])
        return dict(zip(self.wilcoxon, adjusted, strict=True))

    @cached_property
    def signed_rank(self) -> dict[str, Posterior]:
        """The Bayesian signed-rank test of each rival against the reference."""
        seed = int(self.design.seed) if self.design else DEFAULT_SEED
        return {
            label: signed_rank_test(each, self.rope, seed)
            for label, each in self.dataset_leads.items()
        }

    def filter_gain(self, row: LearnerResult) -> float:
        """The row's deciding figure, less that of its learner with no filter."""
        plain = self.cells[row.dataset, row.learner]
        return row.judged[self.metric.key] - plain.judged[self.metric.key]

    @cached_property
    def filter_effects(self) -> dict[str, dict[str, FilterEffect]]:
        """By learner and then filter, for the learners that also ran with no filter."""
        found: dict[str, dict[str, FilterEffect]] = {}
        for row in self.on(self.datasets[0]):
            if row.filter != NO_FILTER and row.learner in self.labels:
                found.setdefault(row.learner, {})[row.filter] = self._filter_effect(row)
        for own in found.values():
            tests = {name: effect.test for name, effect in own.items() if effect.test}
            for name, p in zip(tests, holm([t.p_value for t in tests.values()]), strict=True):
                outcome = replace(tests[name], p_value=p).outcome(self.alpha)
                own[name] = replace(own[name], holm_p=p, outcome=outcome)
        return found

    def _filter_effect(self, row: LearnerResult) -> FilterEffect:
        """The filter's gains, tested by the paired test on one dataset, or Wilcoxon's on many."""
        gains = list(filter(math.isfinite, map(self.filter_gain, self.column(row.label))))
        ahead = [self.metric.sign * gain for gain in gains]
        test = self.difference(row, row.learner) if len(self.datasets) == 1 else None
        if len(gains) >= FEWEST_DATASETS:
            ranked = wilcoxon_test(ahead)
            test = Difference(ranked.ahead - ranked.behind, ranked.p_value)
        wins, losses = (sum(sign * lead > SAME for lead in ahead) for sign in (1, -1))
        return FilterEffect(gains, wins, losses, test)

    def filter_fields(self, row: LearnerResult) -> dict[str, Any]:
        """The row against its learner with no filter, under their names in CSV and JSON."""
        effect = self.filter_effects.get(row.learner, {}).get(row.filter)
        difference = effect and self.difference(row, row.learner)
        fields = {
            "filter_gain": effect and self.filter_gain(row),
            "filter_p": difference and difference.p_value,
            "filter_mean_gain": effect and effect.mean_gain,
            "filter_wins": effect and effect.wins,
            "filter_losses": effect and effect.losses,
            "filter_holm_p": effect and effect.holm_p,
        }
        return fields if self.filter_effects else {}

    def across_fields(self, label: str) -> dict[str, Any]:
        """A learner's rank and tests across the datasets, under their names in CSV and JSON."""
        ranking = self.ranking
        return {
            "mean_rank": ranking and ranking.mean_ranks.get(label),
            "holm_p": ranking and ranking.holm_against(self.reference).get(label),
            "friedman_p": ranking.friedman[1] if ranking and ranking.testable else None,
            "wilcoxon_p": self.wilcoxon[label].p_value if label in self.wilcoxon else math.nan,
            "wilcoxon_holm_p": self.wilcoxon_holm.get(label, math.nan),
            **_posterior_fields("signed_rank", self.signed_rank.get(label)),
        }

    def fields(self, row: LearnerResult) -> dict[str, Any]:
        """The row's figures and standing, under their names in CSV and JSON."""
        difference = self.difference(row)
        return row.fields() | {
            "best": self.is_best(row),
            "against": self.reference,
            "outcome": difference and difference.outcome(self.alpha),
            "p_value": difference.p_value if difference else math.nan,
            "error": row.error,
            "evolves": row.evolves,
            "class_column": row.class_column or None,
            "rope": self.rope,
            **_posterior_fields("bayes", self.posterior(row)),
            **self.filter_fields(row),
            **(self.across_fields(row.label) if len(self.datasets) > 1 else {}),
        }


def _posterior_fields(test: str, posterior: Posterior | None) -> dict[str, float]:
    return {f"{test}_{name}": p for name, p in (posterior or Posterior())._asdict().items()}


@dataclass(frozen=True)
class Grid:
    """The rows of a run or an Experimenter file, at any number of noise levels."""

    rows: Sequence[LearnerResult]
    design: Design | None = None  # Without its noise. None for an Experimenter file.
    metrics: Sequence[Metric] = USUAL_METRICS
    datasets: Sequence[Mapping[str, Any]] = ()  # Each one's name, sizes, path and hashes.
    versions: Mapping[str, str] = field(default_factory=dict)
    job: str | None = None
    left_out: Sequence[str] = ()  # The job's datasets that the run could not use.

    def levels(
        self, against: str | None, alpha: float, rope: float | None = None
    ) -> Iterator[Standings]:
        """The standings at each noise level. Levels share datasets, so no test pools them."""
        for noise in dict.fromkeys(row.noise for row in self.rows):
            rows = [row for row in self.rows if row.noise == noise]
            design = self.design and replace(self.design, noise=noise)
            yield Standings(rows, design, self.metrics, against, alpha, rope)

    def records(self, levels: Sequence[Standings]) -> list[dict[str, Any]]:
        """Each row's fields in CSV and JSON."""
        by_noise = {level.noise: level for level in levels}
        return [
            level.fields(row) | level.across_fields(row.label) | {"status": row.status}
            for row in self.rows
            for level in [by_noise[row.noise]]
        ]
