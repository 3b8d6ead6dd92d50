"""The outcome of the MDEM paper's experiment, beside what the paper reports."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.learners.baselines import MAJORITY


class Setting(NamedTuple):
    folds: int
    stratified: bool


SETTINGS = [Setting(folds, stratified) for stratified in (False, True) for folds in (2, 3, 5, 7)]
Results = Mapping[Setting, Mapping[str, LearnerResult]]
Accuracies = Mapping[Setting, Mapping[str, float]]


@dataclass(frozen=True)
class Published:
    """What the paper says of one dataset."""

    accuracies: Accuracies
    share_range: tuple[float, float] | None  # MDEM as a percentage of the best.
    class_sizes: tuple[int, ...] = ()  # After preprocessing.


@dataclass(frozen=True)
class MdemStudy:
    dataset: str
    seed: int
    steps: tuple[str, ...]
    class_sizes: Mapping[str, Mapping[str, int]]  # By what was done to the rows, then by class.
    kept: Results  # The paper's way: preprocessed before the folds.
    fair: Results
    published: Published

    @property
    def learners(self) -> list[str]:
        return list(self.kept[SETTINGS[0]])

    @cached_property
    def accuracies(self) -> Accuracies:
        return {
            setting: {name: result["accuracy"] for name, result in results.items()}
            for setting, results in self.kept.items()
        }

    @cached_property
    def failures(self) -> dict[str, str]:
        return {
            name: result.error
            for results in (*self.kept.values(), *self.fair.values())
            for name, result in results.items()
            if result.error
        }


def best_learner(accuracies: Mapping[str, float]) -> str | None:
    rivals = [name for name in accuracies if name != MAJORITY and not math.isnan(accuracies[name])]
    return max(rivals, key=accuracies.__getitem__, default=None)


def share_of_best(accuracies: Mapping[str, float], learner: str) -> float:
    """Per cent."""
    if (best := best_learner(accuracies)) is None or learner not in accuracies:
        return math.nan
    return ratio(100 * accuracies[learner], accuracies[best])
