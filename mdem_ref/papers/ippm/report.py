"""The tables of the IPPM paper's experiment."""

import math
from collections.abc import Iterator
from typing import Any

from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.papers.ippm.chart import accuracy_time_chart
from mdem_ref.papers.ippm.claims import GAIN_RATIOS, claims_table, conclusion
from mdem_ref.papers.ippm.study import (
    BATCH,
    INCREMENTAL,
    OUR_ADMISSION,
    PAPERS_ADMISSION,
    IppmStudy,
    Stage,
)
from mdem_ref.reporting.charts.calibration import window_size_chart
from mdem_ref.reporting.document import Document, Table, brief, fixed
from mdem_ref.reporting.table_options import Column
from mdem_ref.reporting.tables.calibration import (
    crossing_findings,
    curve_values,
    window_size_columns,
)
from mdem_ref.reporting.tables.parts import LEARNER, purge_tables, table_of

CHART_NAMES = ["ippm-calibration", "ippm-accuracy-time"]
_TITLES = {BATCH: "Table 1, 10-fold cross-validation", INCREMENTAL: "Table 2, incremental"}
_FIGURES = ("accuracy", "kept_rows_accuracy", "seconds", "gain_ratio")
_KEY = (
    "Fair: accuracy on every test row, against its true label. Kept rows: accuracy scored on kept "
    "rows only, against their noisy labels, which flatters a filter. Gain is Fair per CPU second. "
    "* marks the paper's admission rule, by which only kept rows enter the filter's window."
)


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
