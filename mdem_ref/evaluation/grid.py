"""Learners by datasets: what a run or an Experimenter file holds, and how its cells stand."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.lineup import Entry, Lineup
from mdem_ref.evaluation.results import is_best, row_label
from mdem_ref.evaluation.statistics.ranking import Ranking
from mdem_ref.evaluation.statistics.t_test import Outcome, TTest, check_alpha, paired_t_test
from mdem_ref.evaluation.stream.design import StreamDesign
from mdem_ref.learners.baselines import MAJORITY, NO_CHANGE, Majority
from mdem_ref.learners.filters import FilterSpec

Status = Literal["done", "partial", "missing", "failed"]


@dataclass(frozen=True)
class Cell:
    """One learner behind one filter on one dataset. Unless it is whole, it has no figures."""

    dataset: str
    learner: str
    filter: str
    noise: float
    done: int
    planned: int
    error: str | None = None
    figures: Mapping[str, Any] = field(default_factory=dict)  # As CSV and JSON name them.
    fold_accuracies: Mapping[Any, float] = field(default_factory=dict)
    test_to_train: float = math.nan
    confusion: Mapping[str, Mapping[str, float]] | None = None

    @property
    def label(self) -> str:
        return row_label(self.learner, self.filter)

    @property
    def is_baseline(self) -> bool:
        return self.learner.lower() in (MAJORITY, NO_CHANGE)

    @property
    def status(self) -> Status:
        if self.error:
            return "failed"
        return "done" if self.done == self.planned else "partial" if self.done else "missing"

    @property
    def accuracy(self) -> float:
        return float(self.figures.get("accuracy", math.nan))

    def t_test(self, other: "Cell") -> TTest | None:
        if other is self:
            return None
        return paired_t_test(self.fold_accuracies, other.fold_accuracies, self.test_to_train)


@dataclass(frozen=True)
class Level:
    """The cells at one noise level. Levels share their datasets, so no test pools them."""

    noise: float
    cells: Mapping[tuple[str, str], Cell]  # By dataset and label, with none left out.
    reference: str
    alpha: float

    @cached_property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(dataset for dataset, _ in self.cells))

    @cached_property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(label for _, label in self.cells))

    def column(self, label: str) -> list[Cell]:
        return [self.cells[dataset, label] for dataset in self.datasets]

    def is_best(self, cell: Cell) -> bool:
        return is_best(cell.accuracy, (self.cells[cell.dataset, x].accuracy for x in self.labels))

    def t_test(self, cell: Cell, against: str | None = None) -> TTest | None:
        return cell.t_test(self.cells[cell.dataset, against or self.reference])

    def tally(self, label: str, against: str | None = None) -> Counter[Outcome]:
        tests = (self.t_test(cell, against) for cell in self.column(label))
        return Counter(test.outcome(self.alpha) for test in tests if test)

    @cached_property
    def rivals(self) -> list[str]:
        """Baselines stay out: by coming last everywhere, one would make any test significant."""
        return [label for label in self.labels if not self.column(label)[0].is_baseline]

    @cached_property
    def ranking(self) -> Ranking | None:
        """Of the learners with any result, on the datasets where all of those have one."""
        scores = np.array(
            [[self.cells[d, label].accuracy for label in self.rivals] for d in self.datasets]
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


@dataclass(frozen=True)
class Grid:
    cells: Sequence[Cell]
    design: Design | StreamDesign | None = None  # Without its noise. None for an Experimenter file.
    repeats: int = 1
    datasets: Sequence[Mapping[str, Any]] = ()  # Each one's name, sizes, path and hashes.
    versions: Mapping[str, str] = field(default_factory=dict)
    job: str | None = None

    def levels(self, against: str | None, alpha: float) -> Iterator[Level]:
        check_alpha(alpha)
        reference = self._reference(against)
        for noise in dict.fromkeys(cell.noise for cell in self.cells):
            cells = {(c.dataset, c.label): c for c in self.cells if c.noise == noise}
            yield Level(noise, cells, reference, alpha)

    def _reference(self, against: str | None) -> str:
        """Chosen as `compare` chooses it, which looks at the names alone."""
        cells = sorted(self.cells, key=lambda cell: cell.is_baseline)
        names = dict.fromkeys((cell.learner, cell.filter) for cell in cells)
        entries = (Entry(learner, Majority(), FilterSpec(name)) for learner, name in names)
        return Lineup(tuple(entries)).reference(against).label
