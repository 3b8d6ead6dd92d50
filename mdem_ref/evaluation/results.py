"""From per-fold records to the rows of a comparison table."""

import math
import operator
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from mdem_ref.evaluation.crossval.fold import FoldRecord
from mdem_ref.evaluation.metrics import Confusion, Purge, ratio
from mdem_ref.evaluation.statistics.t_test import TTest, paired_t_test
from mdem_ref.learners.filters import NO_FILTER


def row_label(learner: str, filter_name: str) -> str:
    return learner if filter_name == NO_FILTER else f"{learner} + {filter_name}"


@dataclass(frozen=True)
class Result:
    """One learner behind one filter on one dataset. If any fold failed, it has no figures."""

    dataset: str
    learner: str
    filter: str
    noise: float
    records: tuple[FoldRecord, ...]

    @property
    def label(self) -> str:
        return row_label(self.learner, self.filter)

    @cached_property
    def error(self) -> str | None:
        return next((record.error for record in self.records if record.error), None)

    @cached_property
    def repeats(self) -> list[Confusion]:
        """Each repeat's folds pooled, as in the Explorer."""
        pooled: dict[int, list[Confusion]] = defaultdict(list)
        for record in self.records:
            if record.confusion is not None and not self.error:
                pooled[record.repeat].append(record.confusion)
        return [reduce(operator.add, folds) for folds in pooled.values()]

    @cached_property
    def fold_accuracies(self) -> dict[tuple[int, int], float]:
        """By (repeat, fold). A fold with no labelled test row has none."""
        return {
            (record.repeat, record.fold): record.confusion.accuracy
            for record in self.records
            if record.confusion is not None and record.confusion.weights.any() and not self.error
        }

    @property
    def confusion(self) -> Confusion | None:
        """The mean over the repeats, so that it adds up to the dataset."""
        if not self.repeats:
            return None
        return Confusion(reduce(operator.add, self.repeats).weights / len(self.repeats))

    @property
    def purge(self) -> Purge | None:
        purges = [record.purge for record in self.records if record.purge]
        return sum(purges, Purge()) if purges and not self.error else None

    @cached_property
    def accuracy(self) -> float:
        return _mean([repeat.accuracy for repeat in self.repeats])

    @property
    def accuracy_sd(self) -> float:
        """Between folds."""
        accuracies = self.fold_accuracies.values()
        return statistics.stdev(accuracies) if len(accuracies) > 1 else math.nan

    @property
    def kappa(self) -> float:
        return _mean([repeat.kappa for repeat in self.repeats])

    @property
    def macro_f1(self) -> float:
        return _mean([repeat.macro_f1 for repeat in self.repeats])

    @property
    def train_seconds(self) -> float:
        """Of all the folds of one repeat, with the filter's time."""
        return self._per_repeat(r.train_seconds + r.filter_seconds for r in self.records)

    @property
    def test_seconds(self) -> float:
        return self._per_repeat(record.test_seconds for record in self.records)

    @property
    def seconds(self) -> float:
        return self.train_seconds + self.test_seconds

    @property
    def gain_ratio(self) -> float:
        return ratio(self.accuracy, self.seconds)

    def _per_repeat(self, seconds: Iterable[float]) -> float:
        return ratio(math.fsum(seconds), len(self.repeats))

    @property
    def test_to_train(self) -> float:
        test_rows = sum(record.test_rows for record in self.records)
        return ratio(test_rows, sum(record.train_rows for record in self.records))

    def t_test(self, other: "Result") -> TTest | None:
        return paired_t_test(self.fold_accuracies, other.fold_accuracies, self.test_to_train)

    def fields(self) -> dict[str, Any]:
        """The figures under their names in CSV and JSON."""
        names = (
            *("dataset", "learner", "filter", "noise", "accuracy", "accuracy_sd", "kappa"),
            *("macro_f1", "train_seconds", "test_seconds", "seconds", "gain_ratio"),
        )
        purge = self.purge.fields(self.noise > 0) if self.purge else {}
        return {name: getattr(self, name) for name in names} | purge


def _mean(values: Sequence[float]) -> float:
    return ratio(math.fsum(values), len(values))


def collect_results(records: Iterable[FoldRecord]) -> list[Result]:
    """One Result per table row, in the order in which each first appears."""
    rows: dict[tuple[str, str, str, float], list[FoldRecord]] = defaultdict(list)
    for record in records:
        rows[record.dataset, record.learner, record.filter, record.noise].append(record)
    in_order = operator.attrgetter("repeat", "fold")
    return [Result(*key, tuple(sorted(folds, key=in_order))) for key, folds in rows.items()]


def is_best(accuracy: float, rivals: Iterable[float]) -> bool:
    """Equal accuracies can differ in their last bits, having been summed in another order."""
    return not math.isnan(accuracy) and not any(rival > accuracy + 1e-9 for rival in rivals)
