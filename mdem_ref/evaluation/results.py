"""The result of one learner behind one filter on one dataset, and the records behind it."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from mdem_ref.base.errors import plural
from mdem_ref.data.noise import NO_NOISE, Noise
from mdem_ref.evaluation.confusion import Confusion, Purge, ratio
from mdem_ref.evaluation.metrics import USUAL_METRICS, Metric, distinct
from mdem_ref.evaluation.tally import Tally
from mdem_ref.learners.baselines import is_baseline
from mdem_ref.learners.filters import NO_FILTER


class Part(NamedTuple):
    """A fold of a repeat, or a pass along a stream. Both count from 1."""

    repeat: int = 1
    fold: int = 1


class Failure(NamedTuple):
    """Why a learner has no result."""

    cause: str
    is_out_of_memory: bool = False

    @classmethod
    def of(cls, error: BaseException) -> Self:
        cause = " ".join(str(error).split()) or type(error).__name__
        return cls(cause, isinstance(error, MemoryError))


@dataclass(frozen=True, kw_only=True)
class Record:
    """What a learner gave on one part: a tally or a failure. Each design adds its own fields."""

    part: Part = Part()  # noqa: RUF009  (It is immutable.)
    tally: Tally | None = None
    purge: Purge | None = None
    failure: Failure | None = None
    interpreted: bool = False  # Whether its times are of kernels that were not compiled.

    @property
    def error(self) -> str | None:
        return self.failure.cause if self.failure else None


def row_label(learner: str, filter_name: str) -> str:
    return learner if filter_name == NO_FILTER else f"{learner} + {filter_name}"


@dataclass(frozen=True)
class LearnerResult:
    """A row of a table. It has figures only if every planned part is done, and none failed."""

    dataset: str
    learner: str
    filter: str = NO_FILTER
    noise: Noise = NO_NOISE
    planned: int = 1
    done: int = 0
    error: str | None = None
    spec: str | None = None  # What a short name stands for.
    evolves: bool | None = None  # Whether it learned from the test rows; None if it could not.
    records: Sequence[Any] = ()  # Of the design's own kind. An Experimenter file has none.
    figures: Mapping[str, Any] = field(default_factory=dict)  # As CSV and JSON name them.
    by_part: Mapping[str, Mapping[Any, float]] = field(default_factory=dict)  # By metric's key.
    gaps: Mapping[str, str] = field(default_factory=dict)  # Why a metric has no figure.
    test_to_train: float = math.nan
    class_column: str = ""  # Empty if it was not recorded.
    filter_spec: str | None = None  # What the filter's short name stands for.
    honest: "LearnerResult | None" = None  # If this is the Explorer's result, which leaks.

    @property
    def judged(self) -> "LearnerResult":
        """The result that decides the best, the marks and the ranks."""
        return self.honest or self

    def beside(self, honest: Self) -> Self:
        """This row with its honest result. If either failed, the row has."""
        return replace(self, honest=honest, error=self.error or honest.error)

    def measured(self, records: Iterable[Record], metrics: Sequence[Metric]) -> Self:
        """This row with these records, and the metrics' figures from them."""
        ordered = sorted(records, key=lambda record: record.part)
        errors = [record.error for record in ordered if record.failure]
        done = len(ordered) - len(errors)
        row = replace(self, records=ordered, done=done, error=next(iter(errors), None))
        figures, by_part, gaps = dict[str, Any](), {}, {}
        for metric in row.about_its_classes(distinct([*USUAL_METRICS, *metrics])):
            figures |= {"positive": metric.positive} if metric.of_one_class else {}
            figures[metric.key] = mean(metric.value(tally) for tally in row.repeats)
            if obstacle := next(filter(None, map(metric.obstacle, row.repeats)), None):
                gaps[metric.key] = obstacle
            elif row.repeats:
                values = {r.part: metric.value(r.tally) for r in ordered if r.tally}
                by_part[metric.key] = {p: v for p, v in values.items() if not math.isnan(v)}
        return replace(row, figures=figures, by_part=by_part, gaps=gaps)

    def about_its_classes(self, metrics: Sequence[Metric]) -> Sequence[Metric]:
        """The metrics with the overall rarest class as positive, so that all parts share it."""
        if not self.confusion:
            return metrics
        return [metric.about_rarest(self.classes, self.confusion.support) for metric in metrics]

    @property
    def label(self) -> str:
        return row_label(self.learner, self.filter)

    @property
    def place(self) -> str:
        """Its dataset, with any noise."""
        return f"{self.dataset} (noise {self.noise.spec})" if self.noise else self.dataset

    @property
    def is_baseline(self) -> bool:
        return is_baseline(self.learner)

    @property
    def status(self) -> Literal["done", "partial", "missing", "failed"]:
        if self.error:
            return "failed"
        return "done" if self.done == self.planned else "partial" if self.done else "missing"

    def __getitem__(self, name: str) -> float:
        """A figure by its field's name, or NaN."""
        return math.nan if (figure := self.figures.get(name)) is None else float(figure)

    def spread(self, metric: Metric) -> float:
        """The standard deviation between the parts."""
        values = self.by_part.get(metric.key, {}).values()
        return statistics.stdev(values) if len(values) > 1 else math.nan

    @cached_property
    def repeats(self) -> list[Tally]:
        """Each repeat's parts pooled."""
        parts: dict[int, list[Tally]] = {}
        for record in self.records if self.status == "done" else ():
            parts.setdefault(record.part.repeat, []).append(record.tally)
        return [Tally.pooled(each) for each in parts.values()]

    @property
    def classes(self) -> Sequence[str]:
        return self.repeats[0].classes if self.repeats else ()

    @cached_property
    def confusion(self) -> Confusion | None:
        """The confusion matrix: a mean over the repeats, so that it adds up to the dataset."""
        if not self.repeats:
            return None
        total: Any = sum(tally.confusion.weights for tally in self.repeats)
        return Confusion(total / len(self.repeats))

    @property
    def matrix(self) -> dict[str, dict[str, float]]:
        """Its confusion matrix by actual and then predicted label; empty if it has none."""
        return self.confusion.by_label(self.classes) if self.confusion else {}

    @property
    def purge(self) -> Purge | None:
        purges = [record.purge for record in self.records if record.purge]
        return sum(purges, Purge()) if purges and self.status == "done" else None

    def identity(self) -> dict[str, Any]:
        return {"dataset": self.dataset, "learner": self.learner, "filter": self.filter}

    def fields(self) -> dict[str, Any]:
        keys = [*self.honest.by_part, *self.honest.gaps] if self.honest else []
        beside = {f"honest_{key}": self.judged[key] for key in keys}
        return {**self.identity(), **self.noise.fields(), **self.figures, **beside}


def tuned_values(rows: Iterable[LearnerResult]) -> str:
    """What tune(...) chose, the commonest first, as in "5 in 7 folds; 3 in 3 folds"."""
    chosen = Counter(getattr(record, "tuned", None) for row in rows for record in row.records)
    return "; ".join(f"{each} in {plural(n, 'fold')}" for each, n in chosen.most_common() if each)


def mean(values: Iterable[float]) -> float:
    """The mean, or NaN if there are no values."""
    values = list(values)
    return ratio(math.fsum(values), len(values))
