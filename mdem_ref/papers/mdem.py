"""The experiment of Nizam, PLOS ONE 20(12), 2025, doi 10.1371/journal.pone.0336933."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mdem_ref.base.errors import DataError, option
from mdem_ref.base.schema import Examples
from mdem_ref.data.preprocessing import preprocess
from mdem_ref.evaluation.crossval.run import compare
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.learners.baselines import MAJORITY
from mdem_ref.learners.estimators import MDEM_LEARNERS

if TYPE_CHECKING:
    pass


# What the paper does not mention is left at Weka's default.
LEARNERS = {
    **{name: name for name in (MAJORITY, *MDEM_LEARNERS)},
    "Logistic": "Logistic",
    "RandomForest": "RandomForest",
    "SVM": "SMO",
    **{f"kNN {k}": f"IBk -K {k}" for k in (3, 5, 7)},
    **{
        f"NN {layers}×5, {epochs}": f"MLP -H {','.join('5' * layers)} -N {epochs}"
        for layers in (1, 2, 3)
        for epochs in (50, 100, 150)
    },
}

# In the order of SETTINGS: MDEM of orders 1 to 4, and the best of the nineteen.
_PIMA_TABLE = (
    ((73.43, 70.51, 68.00, 68.29), "SVM", 76.63),
    ((73.57, 70.37, 68.00, 67.17), "Logistic", 77.47),
    ((73.44, 70.37, 67.74, 65.23), "SVM", 77.06),
    ((73.16, 70.93, 67.46, 64.81), "SVM", 77.48),
    ((73.99, 70.79, 68.01, 66.90), "Logistic", 77.33),
    ((73.02, 70.93, 67.03, 67.18), "Logistic", 77.05),
    ((73.85, 70.78, 67.31, 67.03), "Logistic", 77.75),
    ((73.85, 70.65, 67.18, 66.07), "RandomForest", 79.42),
)
_PIMA_TWO_FOLDS = {
    "Logistic": 74.83,
    "RandomForest": 75.94,
    "kNN 3": 69.82,
    "kNN 5": 70.38,
    "kNN 7": 72.32,
    "NN 1×5, 100": 66.48,
    "NN 3×5, 150": 74.55,
}
_PIMA_UNMEASURED = {1: 5, 2: 35, 3: 227, 4: 374, 5: 11}  # Zeros, by column.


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


def run_mdem_paper(data: Examples, seed: int, jobs: int | None, progress: Progress) -> MdemStudy:
    """Runs each setting the paper's way, and again with preprocessing fitted on training folds."""
    cleaning: tuple[str, ...] = ("impute",)
    if _is_pima(data):
        names = (data.schema.attributes[column].name for column in _PIMA_UNMEASURED)
        cleaning = (f"zeros={','.join(names)}", *cleaning)
    # The paper lists the outliers second, but only this order leaves its 719 rows.
    steps = ("outliers", *cleaning, "scale")
    kept_rows = preprocess(data, steps).train
    if len(kept_rows) < len(data) / 2:
        raise DataError(
            f"the paper's outlier filter leaves {len(kept_rows):,} of {len(data):,} rows, as it "
            f"does when attributes are nearly constant. Leave those out with {option('ignore')}.",
            data.schema.name,
        )
    total, before = 2 * len(LEARNERS) * sum(setting.folds for setting in SETTINGS), 0

    def run(rows: Examples, setting: Setting, steps: tuple[str, ...]) -> dict[str, LearnerResult]:
        nonlocal before
        comparison = compare(
            rows,
            LEARNERS,
            folds=setting.folds,
            stratify=setting.stratified,
            preprocess=steps,
            seed=seed,
            jobs=jobs,
            progress=lambda done, _: progress(before + done, total),
        )
        before += len(LEARNERS) * setting.folds
        return {row.learner: row for row in comparison.rows}

    return MdemStudy(
        dataset=data.schema.name,
        seed=seed,
        steps=steps,
        class_sizes={
            "As read": _class_sizes(data),
            "Outliers dropped first (used here)": _class_sizes(kept_rows),
            "Outliers dropped after imputing": _class_sizes(
                preprocess(data, (*cleaning, "outliers")).train
            ),
        },
        kept={setting: run(kept_rows, setting, ()) for setting in SETTINGS},
        fair={setting: run(data, setting, steps) for setting in SETTINGS},
        published=_published(data),
    )


def _class_sizes(data: Examples) -> Mapping[str, int]:
    return {label: int((data.y == code).sum()) for code, label in enumerate(data.schema.classes)}


def _is_pima(data: Examples) -> bool:
    """Whether this is the Pima data, going by its values, since copies rename the columns."""
    if data.X.shape != (768, 8):
        return False
    unmeasured = ((data.X == 0) | np.isnan(data.X)).sum(axis=0)
    return all(unmeasured[column] == zeros for column, zeros in _PIMA_UNMEASURED.items())


def _published(data: Examples) -> Published:
    if _is_pima(data):
        accuracies = {
            setting: dict(zip(MDEM_LEARNERS, mdem, strict=True)) | {best: accuracy}
            for setting, (mdem, best, accuracy) in zip(SETTINGS, _PIMA_TABLE, strict=True)
        }
        accuracies[Setting(2, stratified=False)] |= _PIMA_TWO_FOLDS
        return Published(accuracies, (83.19, 95.82), class_sizes=(477, 242))
    is_wisconsin = data.X.shape[1] == 9 and sorted(_class_sizes(data).values()) == [241, 458]
    return Published({}, (88.85, 96.41) if is_wisconsin else None)
