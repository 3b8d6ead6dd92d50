"""The tables and charts of the IPPM paper's experiment, beside what the paper reports."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

from mdem_ref.evaluation.results import LearnerResult, mean
from mdem_ref.learners.baselines import NO_CHANGE
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.papers.ippm import (
    BATCH,
    INCREMENTAL,
    OUR_ADMISSION,
    PAPERS_ADMISSION,
    IppmStudy,
    Stage,
)
from mdem_ref.reporting.charts import line_looks, log_x_axis
from mdem_ref.reporting.charts.streams import window_size_chart
from mdem_ref.reporting.document import Chart, Document, Table, brief, fixed, in_words, shortened
from mdem_ref.reporting.table_options import Column
from mdem_ref.reporting.tables.parts import LEARNER, class_notes, purge_tables, table_of
from mdem_ref.reporting.tables.window_size import (
    crossing_findings,
    curve_values,
    window_size_columns,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The shape tells batch from incremental, and an empty marker has no filter.
_WAYS = {
    (BATCH, NO_FILTER): ("batch, no filter", "s", "none"),
    (BATCH, "local"): ("batch, local", "s", "full"),
    (INCREMENTAL, NO_FILTER): ("incremental, no filter", "o", "none"),
    (INCREMENTAL, "local"): ("incremental, local", "o", "full"),
    (INCREMENTAL, "global"): ("incremental, global", "^", "full"),
}
_PANELS = {
    "accuracy": "Fair: every row, true labels",
    "kept_rows_accuracy": "Scored on kept rows, noisy labels",
}
_SHORTEST = 1e-4  # Milliseconds. A log scale has no place for 0.

GAIN_RATIOS = {
    "J48": {NO_FILTER: 4.7, "local": 13.4, "global": 5.5},
    "DecisionTable": {NO_FILTER: 6.1, "local": 15.3, "global": 7.7},
}
_CROSSINGS = {
    **dict.fromkeys(("J48", "DecisionTable"), "20–30%"),
    "IBk": "about 60%",
    **dict.fromkeys(("MLP", "SMO", "KStar", "LWL"), "almost 100%"),
}

CHART_NAMES = ["ippm-calibration", "ippm-accuracy-time"]
_TITLES = {BATCH: "Table 1, 10-fold cross-validation", INCREMENTAL: "Table 2, incremental"}
_FIGURES = ("accuracy", "kept_rows_accuracy", "seconds", "gain_ratio")
_KEY = (
    "Fair: accuracy on every test row, against its true label. Kept rows: accuracy scored on kept "
    "rows only, against their noisy labels, which flatters a filter. Gain is Fair per CPU second. "
    "* marks the paper's admission rule, by which only kept rows enter the filter's window."
)


def accuracy_time_chart(study: IppmStudy) -> Chart:
    """Accuracy against a row's time. As efficiency, all but three learners would sit at 100."""
    points = [
        (row, _WAYS[stage.mode, row.filter], max(1000 * row["seconds"] / stage.size, _SHORTEST))
        for stage in study.stages
        for row in stage.admitting(OUR_ADMISSION)
        if not (row.is_baseline or row.error)
    ]
    looks = line_looks([row for row, _, _ in points])
    colours = {row.learner: looks[row.label]["color"] for row, _, _ in points}
    most = {mode: max(p.size for p in study.stages if p.mode == mode) for mode, _ in _WAYS}
    cut = {row.learner for p in study.stages if p.size < most[p.mode] for row in p.rows}

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, (field, title) in zip(panels, _PANELS.items(), strict=True):
            for row, (_, marker, fill), time in points:
                colour = colours[row.learner]
                axes.plot(time, row[field], marker, color=colour, fillstyle=fill)
            axes.set(title=title, xlabel="CPU ms a row, log scale (right is faster)")
            log_x_axis(axes, [time for _, _, time in points], margin=2)
        first = panels[0]
        first.invert_xaxis()
        first.set_ylabel("Accuracy, %")
        for name, colour in colours.items():
            label = shortened(name, 30) + " (fewer rows)" * (name in cut)
            first.plot([], [], color=colour, linewidth=6, label=label)
        for name, marker, fill in _WAYS.values():
            first.plot([], [], marker, color="#555555", fillstyle=fill, label=name)
        figure.legend(loc="outside right center")

    return Chart(f"{study.dataset}: accuracy against time (upper right is best)", draw, (10.0, 4.8))


def claims_table(study: IppmStudy) -> Table:
    notes = [] if study.is_electricity else ["The paper's figures are for electricity."]
    header = ["Finding", "The paper", "Here"]
    rows = list(_claims(study))
    return Table(f"{study.dataset}: the paper's findings", header, rows, notes, (0, 1, 2))


def _claims(study: IppmStudy) -> Iterator[tuple[str, str, str]]:
    for curve in study.measured_curves:
        if curve.learner in _CROSSINGS:
            share = 100 * curve.crossing / curve.points[0].rows
            here = "none" if math.isnan(share) else f"{share:.0f}%"
            yield f"{curve.learner}'s lines cross at", _CROSSINGS[curve.learner], here
    plain, local, whole = (study.rows_of(INCREMENTAL, f) for f in (NO_FILTER, "local", "global"))
    if not plain.keys() & local.keys() & whole.keys():
        return
    papers = study.rows_of(INCREMENTAL, "local", PAPERS_ADMISSION)
    yield "Best accuracy", "about 90%", _best(study)
    yield "Local beats no filter in accuracy", "in general", _ahead(local, plain, "accuracy")
    yield "... with the paper's admission", "in general", _ahead(papers, plain, "accuracy")
    yield "Local beats no filter in gain", "all but NB", _ahead(local, plain, "gain_ratio")
    yield "Local beats global in gain", "all but NB", _ahead(local, whole, "gain_ratio")
    yield "Local beats global in accuracy", "all but NB", _ahead(local, whole, "accuracy")
    for name, gains in GAIN_RATIOS.items():
        if all(name in rows for rows in (plain, local, whole)):
            here = ", ".join(brief(rows[name]["gain_ratio"]) for rows in (plain, local, whole))
            yield f"{name}'s gain: none, local, global", ", ".join(map(str, gains.values())), here
    means = (_mean(rows) for rows in (study.rows_of(BATCH, "local"), local, plain))
    order = "Mean accuracy: batch local, incremental local, incremental none"
    yield order, "in that order", ", ".join(fixed(each, 1) for each in means)


def _mean(rows: Mapping[str, LearnerResult]) -> float:
    return mean(row["accuracy"] for row in rows.values())


def _best(study: IppmStudy) -> str:
    """The best accuracies under our admission rule. The paper's may keep one class alone."""
    ways = product((BATCH, INCREMENTAL), (NO_FILTER, "local", "global"))
    rows = [row for way in ways for row in study.rows_of(*way).values()]
    fair = max(row["accuracy"] for row in rows)
    kept = max(row["kept_rows_accuracy"] for row in rows)
    return f"{fair:.1f}% fair, {kept:.1f}% scored on kept rows"


def _ahead(
    ours: Mapping[str, LearnerResult], theirs: Mapping[str, LearnerResult], figure: str
) -> str:
    both = [name for name in ours if name in theirs]
    ahead = [name for name in both if ours[name][figure] > theirs[name][figure]]
    behind = [name for name in both if name not in ahead]
    if not (ahead and behind):
        return "all" if ahead else "none"
    return f"{len(ahead)} of {len(both)}: not {in_words(behind)}"


def conclusion(study: IppmStudy) -> list[str]:
    plain, local = (study.rows_of(INCREMENTAL, name) for name in (NO_FILTER, "local"))
    if not plain.keys() & local.keys():
        return ["No learner has a result."]
    papers = study.rows_of(INCREMENTAL, "local", PAPERS_ADMISSION)
    no_change = next(row for row in study.first_stage(INCREMENTAL).rows if row.label == NO_CHANGE)
    return [
        f"On the stream, the learners' mean accuracy is {_mean(plain):.1f}% with no filter, "
        f"{_mean(local):.1f}% behind the local one, and {_mean(papers):.1f}% if that follows the "
        f"paper's admission rule. Repeating the last label scores {no_change['accuracy']:.1f}%.",
        f"The best accuracy in either table is {_best(study)}. The paper reports about 90%"
        f"{'' if study.is_electricity else ' on electricity'}.",
        "Some of the experiment was scaled down, as the first table says."
        if study.scaled_down
        else "Nothing was scaled down.",
    ]


def ippm_paper_document(study: IppmStudy) -> Document:
    sizing = window_size_chart(study.dataset, study.measured_curves, "accuracy")
    return Document(
        title=f"The IPPM paper's experiment on {study.dataset}",
        tables=[
            _scale_table(study),
            _window_size_table(study),
            *(_stage_table(study, stage) for stage in study.stages),
            *_purge_table(study),
            claims_table(study),
        ],
        records=list(_records(study)),
        conclusion=conclusion(study),
        charts=[sizing, accuracy_time_chart(study)],
    )


def _scale_table(study: IppmStudy) -> Table:
    title = (
        f"{study.dataset}: {study.rows:,} rows, {100 * study.noise:g}% of training labels flipped, "
        f"seed {study.seed}"
    )
    rows = [[sentence] for sentence in study.scaled_down or ["Nothing."]]
    notes = [f"{name} failed: {error}" for name, error in study.failures.items()]
    notes += class_notes(study.stages[0].rows)
    return Table(title, ["Scaled down"], rows, notes)


def _window_size_table(study: IppmStudy) -> Table:
    columns = window_size_columns(floor=None)
    rows = [
        {"sample": sizing.sample_rows, **curve_values(curve, None, columns[0])}
        for sizing in study.sizings
        for curve in sizing.curves
    ]
    notes = [
        "Crossing: the rows, and their share of the sample, at which the trend lines of accuracy "
        "(Score) and time efficiency meet.",
        *crossing_findings(study.measured_curves, "accuracy"),
    ]
    columns = [LEARNER, Column("sample", "Sample", "{:,}".format), *columns]
    return table_of(f"{study.dataset}: calibration", columns, rows, notes)


def _stage_table(study: IppmStudy, stage: Stage) -> Table:
    papers = {row.label: row for row in stage.admitting(PAPERS_ADMISSION)}
    rows = [
        [
            row.label,
            *_accuracies(row),
            brief(row["seconds"]),
            brief(row["gain_ratio"]),
            *(_accuracies(papers[row.label]) if row.label in papers else ["", ""]),
        ]
        for row in stage.admitting(OUR_ADMISSION)
    ]
    refit = f", refit every {study.refit:,}" if stage.mode == INCREMENTAL else ""
    title = f"{_TITLES[stage.mode]}: {stage.size:,} rows, window {stage.window:,}{refit}"
    header = ["Learner", "Fair", "Kept rows", "Seconds", "Gain", "Fair*", "Kept rows*"]
    return Table(title, header, rows, [_KEY] if stage is study.first_stage(stage.mode) else [])


def _accuracies(row: LearnerResult) -> list[str]:
    if row.error:
        return ["failed", ""]
    return [fixed(row["accuracy"], 2), fixed(row["kept_rows_accuracy"], 2)]


def _purge_table(study: IppmStudy) -> list[Table]:
    stage = study.first_stage(INCREMENTAL)

    def starred(row: LearnerResult) -> str:
        return f"{row.filter}*" if row.figures["admit"] == PAPERS_ADMISSION else row.filter

    title = f"Table 2, {stage.size:,} rows: what the filters purged"
    return purge_tables(title, stage.rows, study.noise > 0, starred)


def _records(study: IppmStudy) -> Iterator[dict[str, Any]]:
    for stage in study.stages:
        for row in stage.rows:
            is_known = study.is_electricity and stage.mode == INCREMENTAL
            gains = GAIN_RATIOS.get(row.learner, {}) if is_known else {}
            yield {
                "dataset": study.dataset,
                "experiment": stage.mode,
                "learner": row.learner,
                "filter": row.filter,
                "admit": row.figures["admit"] if row.purge else None,
                "rows": stage.size,
                "window": stage.window,
                **{name: row[name] for name in _FIGURES},
                "paper_gain_ratio": gains.get(row.filter, math.nan),
                **(row.purge.fields(study.noise > 0) if row.purge else {}),
                "error": row.error,
            }
    for sizing in study.sizings:
        for curve in sizing.curves:
            yield {"experiment": "calibration"} | sizing.fields(curve)
