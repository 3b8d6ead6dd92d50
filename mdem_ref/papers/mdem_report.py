"""The tables and charts of the MDEM paper's experiment, beside what the paper reports."""

import math
import statistics
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.standings import is_best
from mdem_ref.learners.baselines import MAJORITY
from mdem_ref.learners.estimators import MDEM_LEARNERS
from mdem_ref.papers.mdem import SETTINGS, MdemStudy, Setting
from mdem_ref.reporting.charts import COLOURS
from mdem_ref.reporting.document import Best, Chart, Document, Table, fixed
from mdem_ref.reporting.tables.parts import class_notes, decimals

if TYPE_CHECKING:
    from matplotlib.figure import Figure


CHART_NAMES = ["mdem-plain", "mdem-stratified"]
_KINDS = {False: "plain", True: "stratified"}
_MOMENTS = ("mean", "variance", "3rd moment", "4th moment")


def best_learner(accuracies: Mapping[str, float]) -> str | None:
    rivals = [name for name in accuracies if name != MAJORITY and not math.isnan(accuracies[name])]
    return max(rivals, key=accuracies.__getitem__, default=None)


def share_of_best(accuracies: Mapping[str, float], learner: str) -> float:
    """The learner's accuracy, in per cent of the best one's."""
    if (best := best_learner(accuracies)) is None or learner not in accuracies:
        return math.nan
    return ratio(100 * accuracies[learner], accuracies[best])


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
