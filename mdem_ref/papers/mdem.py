"""The experiment of Nizam, PLOS ONE 20(12), 2025, doi 10.1371/journal.pone.0336933, reported."""

import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdem_ref.base.errors import DataError, option
from mdem_ref.base.schema import Examples
from mdem_ref.data.preprocessing import preprocess
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.crossval.run import compare
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import is_best
from mdem_ref.learners.baselines import MAJORITY
from mdem_ref.learners.estimators import MDEM_LEARNERS
from mdem_ref.reporting.charts import COLOURS
from mdem_ref.reporting.document import Best, Chart, Document, Table, fixed
from mdem_ref.reporting.tables.parts import class_notes, decimals

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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

CHART_NAMES = ["mdem-plain", "mdem-stratified"]
_KINDS = {False: "plain", True: "stratified"}
_MOMENTS = ("mean", "variance", "3rd moment", "4th moment")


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
    """The learner's accuracy, in per cent of the best one's."""
    if (best := best_learner(accuracies)) is None or learner not in accuracies:
        return math.nan
    return ratio(100 * accuracies[learner], accuracies[best])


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


def mdem_paper_document(study: MdemStudy) -> Document:
    conclusion = _conclusion(study)
    return Document(
        title=f"The MDEM paper's experiment on {study.dataset}",
        tables=[
            _rows_table(study),
            *(_accuracy_table(study, stratified) for stratified in _KINDS),
            _means_table(study),
            _share_table(study, conclusion[0]),
        ],
        records=[_record(study, setting, name) for setting in SETTINGS for name in study.learners],
        conclusion=conclusion,
        charts=[_chart(study, stratified) for stratified in _KINDS],
    )


def _paper(study: MdemStudy, setting: Setting, learner: str) -> float:
    return study.published.accuracies.get(setting, {}).get(learner, math.nan)


def _paper_share(study: MdemStudy, setting: Setting, learner: str) -> float:
    return share_of_best(study.published.accuracies.get(setting, {}), learner)


def _table(study: MdemStudy, title: str, rows: list[list[str]], notes: Iterable[str]) -> Table:
    """A table of rows led by their header. The paper's columns go if it has no figures here."""
    shown = [c for c, name in enumerate(rows[0]) if name != "paper" or study.published.accuracies]
    header, *body = ([row[column] for column in shown] for row in rows)
    return Table(f"{study.dataset}: {title}", header, body, list(notes))


def _rows_table(study: MdemStudy) -> Table:
    classes = study.class_sizes["As read"]
    rows = [
        [stage, str(sum(sizes.values())), *map(str, sizes.values())]
        for stage, sizes in study.class_sizes.items()
    ]
    notes = class_notes(study.fair[SETTINGS[0]].values())
    notes.append(f"Preprocessing: {', '.join(study.steps)}.")
    if sizes := study.published.class_sizes:
        notes.append(f"The paper has {sum(sizes)} rows ({' and '.join(map(str, sizes))}).")
    return Table(f"{study.dataset}: rows", ["", "All", *classes], rows, notes)


def _accuracy_table(study: MdemStudy, stratified: bool) -> Table:
    settings = [setting for setting in SETTINGS if setting.stratified == stratified]
    accuracies = study.accuracies
    rows = [["Learner", *(text for s in settings for text in (f"{s.folds} folds", "paper"))]]
    for name in study.learners:
        rows.append([name])
        for setting in settings:
            ours = accuracies[setting][name]
            cell = Best if is_best(ours, accuracies[setting].values()) else str
            rows[-1] += [cell(fixed(ours, 2)), fixed(_paper(study, setting, name), 2, missing="")]
    notes = [
        f"Seed {study.seed}. As in the paper, all rows were preprocessed before the folds were "
        "made, so no outlier is tested. NN 2×5, 100 has two layers of 5 units and 100 epochs.",
        *(f"{name} failed: {error}" for name, error in study.failures.items()),
    ]
    return _table(study, f"accuracy scored on kept rows, {_KINDS[stratified]} folds", rows, notes)


def _means(study: MdemStudy, name: str) -> tuple[float, float, float]:
    """Over the settings: the paper's way, the paper's own, and the fair way."""
    return (
        statistics.fmean(study.kept[setting][name]["accuracy"] for setting in SETTINGS),
        statistics.fmean(_paper(study, setting, name) for setting in SETTINGS),
        statistics.fmean(study.fair[setting][name]["accuracy"] for setting in SETTINGS),
    )


def _means_table(study: MdemStudy) -> Table:
    rows = [["Learner", "Scored on kept rows", "paper", "Fair"]]
    rows += [[name, *map(decimals(2, missing=""), _means(study, name))] for name in study.learners]
    note = "Fair: preprocessing is fitted on training folds, and every row is tested."
    return _table(study, "mean accuracy over the eight settings", rows, [note])


def _share_table(study: MdemStudy, note: str) -> Table:
    rows = [["Folds", *(text for name in MDEM_LEARNERS for text in (name, "paper")), "Best"]]
    for setting, accuracies in study.accuracies.items():
        rows.append([f"{setting.folds} {_KINDS[setting.stratified]}"])
        for name in MDEM_LEARNERS:
            ours, theirs = share_of_best(accuracies, name), _paper_share(study, setting, name)
            rows[-1] += [fixed(ours, 2), fixed(theirs, 2, missing="")]
        rows[-1].append(best_learner(accuracies) or "")
    return _table(study, "MDEM as a percentage of the best learner, on kept rows", rows, [note])


def _record(study: MdemStudy, setting: Setting, name: str) -> dict[str, Any]:
    return {
        "dataset": study.dataset,
        "learner": name,
        **setting._asdict(),
        "accuracy": study.fair[setting][name]["accuracy"],
        "kept_rows_accuracy": study.kept[setting][name]["accuracy"],
        "paper_accuracy": _paper(study, setting, name),
        "share_of_best": share_of_best(study.accuracies[setting], name),
        "error": study.failures.get(name),
    }


def _conclusion(study: MdemStudy) -> list[str]:
    shares = [
        share_of_best(row, name) for row in study.accuracies.values() for name in MDEM_LEARNERS
    ]
    reach = f"MDEM reaches {min(shares):.2f}% to {max(shares):.2f}% of the best learner's accuracy."
    if claimed := study.published.share_range:
        reach += f" The paper has {claimed[0]:.2f}% to {claimed[1]:.2f}%."
    else:
        reach += " The paper has no figures for this dataset."
    means = {name: _means(study, name) for name in (*MDEM_LEARNERS, MAJORITY)}
    averages = (
        f"{name} {ours:.1f}%" + ("" if math.isnan(theirs) else f" (paper {theirs:.1f}%)")
        for name, (ours, theirs, _) in means.items()
    )
    return [reach, f"Scored on kept rows, the means over all settings are {', '.join(averages)}."]


def _chart(study: MdemStudy, stratified: bool) -> Chart:
    settings = [setting for setting in SETTINGS if setting.stratified == stratified]
    accuracies = study.accuracies

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for order, (name, moment) in enumerate(zip(MDEM_LEARNERS, _MOMENTS, strict=True)):
            places = [group + (order - 1.5) * 0.2 for group in range(len(settings))]
            ours = [share_of_best(accuracies[setting], name) for setting in settings]
            bars = axes.bar(places, ours, 0.19, color=COLOURS[order], label=f"{name}: {moment}")
            axes.bar_label(bars, fmt="%.1f", label_type="center", color="white", fontsize=8)
            if study.published.accuracies:
                theirs = [_paper_share(study, setting, name) for setting in settings]
                label = "the paper" if name == MDEM_LEARNERS[0] else None
                axes.plot(places, theirs, "D", color="black", markersize=5, label=label)
        axes.set_xticks(range(len(settings)), [f"{setting.folds} folds" for setting in settings])
        axes.set(ylim=(0, 102), ylabel="% of the best learner's accuracy\n(scored on kept rows)")
        axes.grid(visible=False, axis="x")
        figure.legend(loc="outside lower center", ncols=5, columnspacing=1, fontsize=9)

    title = f"{study.dataset}: MDEM against the best of 19 learners, {_KINDS[stratified]} folds"
    return Chart(title, draw)
