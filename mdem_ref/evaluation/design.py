"""What cross-validation and streams have in common, so that a job need not tell them apart."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mdem_ref.base.errors import DataError, option
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.base.specs import DEFAULT_WINDOW
from mdem_ref.data.noise import BOUNDARY, NO_NOISE, PAIR, RATED_KINDS, Noise
from mdem_ref.data.selection import Source
from mdem_ref.evaluation.lineup import Entry, Learners, filter_specs, has_estimator, learner_specs
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.options import (
    CalibrateOptions,
    CompareOptions,
    RepeatOptions,
    StreamOptions,
)
from mdem_ref.evaluation.results import LearnerResult, Part, Record
from mdem_ref.evaluation.statistics import PairedTest
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.runtime.kernels import loading_numba

MAX_CLASSES = 1000  # Every part keeps a confusion matrix.

Progress = Callable[[int, int | None], None]  # Is told what is done, and the total if known.
Trial = Callable[[LearnerSpec, bool], Record]  # Runs a learner, and may keep its answers.


@dataclass(frozen=True, kw_only=True)
class Design(RepeatOptions, ABC):
    """How rows are split and scored: the base of CrossValidation and Prequential."""

    command: ClassVar[str]
    baselines: ClassVar[tuple[str, ...]]
    record_type: ClassVar[type[Record]]
    always_stored: ClassVar[tuple[str, ...]]  # The settings that are kept even at their defaults.

    noise: Noise = NO_NOISE

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "noise", Noise.of(self.noise))

    @classmethod
    def of(cls, options: Any) -> Self:
        """The design that a command's options ask for."""
        design: Self = options.part(cls)
        return design

    def seed_of(self, repeat: int) -> int:
        """A repeat's seed. Repeats count from 1, as the Experimenter's runs do."""
        return self.seed + repeat - 1

    @property
    def noisy(self) -> bool:
        return bool(self.noise)

    def settings(self) -> dict[str, Any]:
        """Its fields, less those at their defaults, so that a new option changes no stored key."""
        stored = {"repeats", "seed", "noise", *self.always_stored}
        return {
            name: value
            for name, value in self.keywords(noise=self.noise.setting).items()
            if name in stored or value != getattr(type(self), name)
        }

    def lineup(
        self,
        learners: Learners = None,
        filters: Any = None,
        window: Any = DEFAULT_WINDOW,
        freeze: bool = False,
    ) -> list[Entry]:
        """Each learner behind each filter, after the baselines that are not among them."""
        specs = filter_specs(filters, window)
        chosen = learner_specs(learners, self.command, freeze=freeze)
        entries = [Entry(learner, spec) for learner in chosen for spec in specs]
        asked = {entry.label.lower() for entry in entries}
        return [Entry(LearnerSpec.of(b)) for b in self.baselines if b not in asked] + entries

    def lineup_of(self, options: CompareOptions | StreamOptions) -> list[Entry]:
        """The lineup that the options ask for. While Java starts, numba loads if it is needed."""
        learners, filters = options.learners, options.filters
        needs_numba = (
            learners is None or filters not in (None, ()) or "mdem" in str(learners).lower()
        )
        with loading_numba() if needs_numba else nullcontext():
            return self.lineup(learners, filters, options.window, options.freeze)

    def parts(self, folds: int) -> list[Part]:
        """The parts of all the repeats, given how many each has."""
        return [Part(1 + r, 1 + fold) for r in range(self.repeats) for fold in range(folds)]

    @abstractmethod
    def load(self, source: Source, options: Any) -> Examples:
        """All the rows of a dataset, with whatever the design needs to know of them."""

    @abstractmethod
    def check(self, data: Examples, lineup: Sequence[Entry]) -> int:
        """Refuses, before any work, what it cannot run. Returns the parts of one repeat."""

    @abstractmethod
    def trials(self, data: Examples) -> Callable[[Part, FilterSpec], Trial]:
        """A function that makes a part ready for any number of learners. Threads may share it."""

    @abstractmethod
    def row(
        self, blank: LearnerResult, records: Iterable[Any], metrics: Sequence[Metric]
    ) -> LearnerResult:
        """The result with its figures, from the records of the parts that are done."""

    @abstractmethod
    def describe(self, sizes: Sequence[int]) -> str:
        """The method in words, for beneath a table of datasets with so many rows."""

    @abstractmethod
    def paired_test(self, metric: Metric) -> PairedTest:
        """The significance test that suits it."""


def reading_for(
    options: CompareOptions | StreamOptions | CalibrateOptions, *sources: object
) -> ReadOptions:
    """How to read the sources. Ids stay for a user's estimator, which may count on positions."""
    return options.reading(*sources, keep_ids=options.keep_ids or has_estimator(options.learners))


def check_class_count(schema: Schema, least: int = 2) -> None:
    if not least <= len(schema.classes) <= MAX_CLASSES:
        raise DataError(
            f"the class {schema.target.name!r} has {len(schema.classes):,} labels, and the limit "
            f"is from 2 to {MAX_CLASSES:,}. Choose another column with {option('class_column')}.",
            schema.name,
        )


def check_classes(rows: Examples) -> None:
    """Refuses rows that do not have two classes to tell apart."""
    name, target = rows.schema.name, rows.schema.target
    if not len(rows):
        raise DataError("there are no rows to learn from.", name)
    check_class_count(rows.schema, least=0)
    if len(present := np.unique(rows.y[learnable(rows)])) < 2:
        found = f"only one class, {target.labels[present[0]]!r}" if len(present) else "no labels"
        raise DataError(
            f"the column {target.name!r} has {found}, and a comparison needs two classes. "
            f"Choose another column with {option('class_column')}.",
            name,
        )


def describe_noise(labels: Noise, attributes: float = 0.0) -> list[str]:
    how = {PAIR: " to the next class", BOUNDARY: " near a boundary"}.get(labels.kind, "")
    flips = f"{100 * labels.rate:g}% of training labels flipped{how}"
    if labels.kind not in RATED_KINDS:
        flips = f"training labels given {labels}"
    scrambles = f"{100 * attributes:g}% of training rows' attributes scrambled"
    return [flips] * bool(labels) + [scrambles] * bool(attributes)
