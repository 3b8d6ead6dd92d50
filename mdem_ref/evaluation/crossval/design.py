"""The design that tests on held-out rows: its checks, its folds and its figures."""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Ints
from mdem_ref.base.errors import DataError, note, option, option_name, warn
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples
from mdem_ref.base.sparse import check_dense
from mdem_ref.base.words import Vocabulary
from mdem_ref.checks.copies import copy_groups
from mdem_ref.data.noise import NO_NOISE, LabelNoise, Noise
from mdem_ref.data.preprocessing import parse_steps
from mdem_ref.data.selection import (
    Source,
)
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.crossval.fold import FoldRecord, checked_pair, make_fold
from mdem_ref.evaluation.crossval.leaks import warn_of_leaks
from mdem_ref.evaluation.crossval.loading import load_for_split
from mdem_ref.evaluation.design import Design, Trial, check_classes, describe_noise
from mdem_ref.evaluation.lineup import Entry, check_filters, has_estimator
from mdem_ref.evaluation.metrics import ACCURACY, Metric
from mdem_ref.evaluation.options import DEFAULT_FOLDS, CompareOptions, FoldOptions
from mdem_ref.evaluation.results import LearnerResult, Part, tuned_values
from mdem_ref.evaluation.splits import (
    TESTED,
    Pairs,
    PercentageSplit,
    RandomFolds,
    Split,
    balanced_order,
    choose_split,
    make_split,
    rows_at,
)
from mdem_ref.evaluation.statistics import CORRECTED_T_TEST, MCNEMARS_TEST, PairedTest
from mdem_ref.learners.baselines import MAJORITY, is_baseline
from mdem_ref.learners.filters import NO_FILTER, FilterSpec
from mdem_ref.learners.texts import check_kinds

_THINNING_DRAWS = 2  # Keeps its random numbers apart from those of the noise.


@dataclass(frozen=True, kw_only=True)
class CrossValidation(FoldOptions, Design):
    """Testing on held-out rows: Weka's folds, unless `split` is a share, a name or a Split."""

    noise: Noise = NO_NOISE
    train_size: float = 1.0  # Of each fold's training rows, for a curve: a share, or a number.

    command = "compare"
    baselines = (MAJORITY,)
    record_type = FoldRecord
    always_stored = ("folds", "stratify", "preprocess")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds != DEFAULT_FOLDS and not hasattr(self.splitter, "count"):
            raise DataError(
                f"{option_name('folds')} has no use with this split ({self.splitter.name}). "
                "Leave it out."
            )

    @classmethod
    def of(cls, options: CompareOptions) -> Self:
        if isinstance(options.cv, int):  # As in scikit-learn.
            options = replace(options, folds=options.cv, cv=None)
        return options.part(cls, split=choose_split(options))

    @cached_property
    def splitter(self) -> Split:
        return make_split(self.split, self.folds, self.stratify)

    @property
    def keeps_order(self) -> bool:
        """Whether each fold trains and tests in the order of the rows."""
        return getattr(self.splitter, "keeps_order", False)

    @property
    def is_random(self) -> bool:
        """Whether the test rows are ours to draw, and not chosen by the user."""
        return isinstance(self.splitter, RandomFolds | PercentageSplit)

    def load(self, source: Source | Examples, options: CompareOptions) -> Examples:
        """The dataset, with the copies of a row in one group.

        ARFF with copies or row ids is taken as the Explorer takes it, and has `honest` rows too.
        """
        if isinstance(source, Examples):
            return source if source.honest else self._with_copies_together(source)
        reading, in_place = options.reading(source, options.test), has_estimator(options.learners)
        data, explorers = load_for_split(source, reading, options.groups, options.test, in_place)
        data = self._with_copies_together(data, " for the honest figure" * (explorers is not None))
        return data if explorers is None or explorers is data else replace(explorers, honest=data)

    def _with_copies_together(self, data: Examples, for_what: str = "") -> Examples:
        if not self.is_random or data.groups is not None or (groups := copy_groups(data)) is None:
            return data
        copies = len(data) - int(groups.max()) - 1
        note(
            f"{copies:,} of the {len(data):,} rows repeat an earlier one. Copies are kept in one "
            f"fold{for_what}.",
            data.schema.source or data.schema.name,
        )
        return replace(data, groups=groups)

    def check(self, data: Examples, lineup: Sequence[Entry]) -> int:
        check_classes(data)
        learners = {entry.learner.name: entry.learner.learner for entry in lineup}
        rivals = {name: each for name, each in learners.items() if not is_baseline(name)}
        check_kinds(data.schema, rivals or learners)
        parse_steps(self.preprocess, data.schema)
        try:
            # These words serve the checks alone. Each fold chooses its own.
            worded = Vocabulary.of_rows(data).applied_to(data) if data.schema.words else data
            if any(entry.filter.kind != NO_FILTER for entry in lineup):
                check_dense(worded.matrix)
            if self.preprocess:
                check_dense(data.matrix)
            folds = self.splitter.folds(data, self.seed_of(1))
            checked_pair(folds[0] if len(folds) else ((), ()), len(data))
        except DataError as error:
            raise DataError(error.cause, data.schema.name) from None
        check_filters(lineup, worded)
        if not data.honest:  # Else only the leaks that are left in those rows matter.
            warn_of_leaks(data, folds, self.split == "test", self.is_random)
        in_order = self.keeps_order or self.split == "test"
        misled = (e.learner.name for e in lineup if e.learner.method.needs_order and not in_order)
        for name in dict.fromkeys(misled):
            warn(
                f"{name} is for rows in time order, and cross-validation shuffles them. "
                "Use mdem-auto here, or mdem stream."
            )
        return len(folds)

    def trials(self, data: Examples) -> Callable[[Part, FilterSpec], Trial]:
        lock = threading.Lock()

        @lru_cache(maxsize=1)
        def drawn(seed: int) -> tuple[Pairs, Ints]:
            folds, rows = self.splitter.folds(data, seed), data
            if self.split == "test":  # Its rows and classes have no say in the noise.
                rows = replace(data, y=np.where(data.groups == TESTED, NO_LABEL, data.y))
            return folds, LabelNoise(self.noise, seed).apply(rows).y

        def trial(part: Part, filter_spec: FilterSpec) -> Trial:
            with lock:
                folds, labels = drawn(self.seed_of(part.repeat))
            train, test = checked_pair(folds[part.fold - 1], len(data))
            pair = self._thinned(train, data.y, part), test
            fold = make_fold(data, part, pair, labels, self.preprocess, filter_spec)
            return replace(fold, keeps_order=self.keeps_order).evaluate

        return trial

    def _thinned(self, train: Ints, y: Ints, part: Part) -> Ints:
        """`train_size` of these rows, in their order: the latest in time order, else at random.

        The rows of a smaller size are among those of a larger one.
        """
        rows = rows_at(self.train_size, len(train))
        if self.keeps_order or rows == len(train):
            return train[-rows:]
        seeds = [self.seed_of(part.repeat) % 2**64, _THINNING_DRAWS, part.fold - 1]
        order = np.random.default_rng(seeds).permutation(len(train))
        if self.stratify:
            order = order[balanced_order(y[train[order]])]
        return train[np.sort(order[:rows])]

    def row(
        self, blank: LearnerResult, records: Iterable[FoldRecord], metrics: Sequence[Metric]
    ) -> LearnerResult:
        row = blank.measured(records, metrics)
        figures: dict[str, Any] = {}
        spreads = {metric.key: metric for metric in (ACCURACY, metrics[0])}
        for key, value in row.figures.items():
            figures[key] = value
            if key in spreads:
                figures[f"{key}_sd"] = row.spread(spreads[key])

        def per_repeat(name: str) -> float:
            return ratio(math.fsum(getattr(r, name) for r in row.records), len(row.repeats))

        figures["train_seconds"] = per_repeat("train_seconds") + per_repeat("filter_seconds")
        figures["test_seconds"] = per_repeat("test_seconds")
        figures["seconds"] = figures["train_seconds"] + figures["test_seconds"]
        figures["gain_ratio"] = ratio(figures["accuracy"], figures["seconds"])
        figures |= row.purge.fields(bool(row.noise)) if row.purge else {}
        figures |= {"tuned": tuned} if (tuned := tuned_values([row])) else {}
        test_to_train = ratio(per_repeat("test_rows"), per_repeat("train_rows"))
        return replace(row, figures=figures, test_to_train=test_to_train)

    def describe(self, sizes: Sequence[int]) -> str:
        times = f"{self.repeats} × " if self.repeats > 1 else ""
        name = f"{times}{self.splitter.name}"
        parts = [f"{name[0].upper()}{name[1:]}, seed {self.seed}", *describe_noise(self.noise)]
        if self.preprocess:
            parts.append(f"preprocessing fitted on training rows: {', '.join(self.preprocess)}")
        return "; ".join(parts)

    def paired_test(self, metric: Metric) -> PairedTest:
        split = self.splitter
        if reason := getattr(split, "untestable", ""):
            return PairedTest(why_none=reason)
        if getattr(split, "is_fixed", False) and self.repeats > 1:
            return PairedTest(why_none="the repeats test the same rows again")
        if not getattr(split, "has_one_fold", False) or self.repeats > 1:
            return CORRECTED_T_TEST
        if metric.key == ACCURACY.key:
            return MCNEMARS_TEST
        is_fixed = getattr(split, "is_fixed", False)
        advice = "" if is_fixed else f". Add {option('repeats', 10)} for a t-test"
        return PairedTest(why_none=f"one test set has a test of accuracy alone{advice}")
