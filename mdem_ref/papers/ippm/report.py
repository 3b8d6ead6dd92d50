"""The tables of the IPPM paper's experiment."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mdem_ref.papers.ippm.chart import accuracy_time_chart
from mdem_ref.papers.ippm.claims import GAIN_RATIOS, claims_table, conclusion
from mdem_ref.papers.ippm.study import (
    BATCH,
    INCREMENTAL,
    OUR_ADMISSION,
    PAPERS_ADMISSION,
    Cell,
    IppmStudy,
    Part,
)
from mdem_ref.reporting.charts.calibration import calibration_chart
from mdem_ref.reporting.document import Document, Table, brief, fixed
from mdem_ref.reporting.tables.calibration import CROSSING_HEADER, crossing_cells, crossing_findings
from mdem_ref.reporting.tables.comparison import purge_table

CHART_NAMES = ["ippm-calibration", "ippm-accuracy-time"]
_TITLES = {BATCH: "Table 1, 10-fold cross-validation", INCREMENTAL: "Table 2, incremental"}
_KEY = (
    "Fair: accuracy on every test row, against its true label. Kept rows: accuracy scored on kept "
    "rows only, against their noisy labels, which flatters a filter. Gain is Fair per CPU second. "
    "* marks the paper's admission rule, by which only kept rows enter the filter's window."
)


def ippm_paper_document(study: IppmStudy) -> Document:
    curves = [curve for curve in study.curves if not curve.error]
    return Document(
        title=f"The IPPM paper's experiment on {study.dataset}",
        tables=[
            _scale_table(study),
            _calibration_table(study),
            *(_part_table(study, part) for part in study.parts),
            *_purge_table(study),
            claims_table(study),
        ],
        records=list(_records(study)),
        conclusion=conclusion(study),
        charts=[calibration_chart(study.dataset, curves, "accuracy"), accuracy_time_chart(study)],
    )


def _scale_table(study: IppmStudy) -> Table:
    title = (
        f"{study.dataset}: {study.rows:,} rows, {100 * study.noise:g}% of training labels flipped, "
        f"seed {study.seed}"
    )
    rows = [[sentence] for sentence in study.scaled_down or ["Nothing."]]
    notes = [f"{name} failed: {error}" for name, error in study.failures.items()]
    return Table(title, ["Scaled down"], rows, notes)


def _calibration_table(study: IppmStudy) -> Table:
    rows = [
        [curve.learner, f"{calibration.sample_rows:,}", *crossing_cells(curve)]
        for calibration in study.calibrations
        for curve in calibration.curves
    ]
    notes = [
        "Crossing: the rows, and their share of the sample, at which the trend lines of accuracy "
        "(Score) and time efficiency meet.",
        *crossing_findings([curve for curve in study.curves if not curve.error], "accuracy"),
    ]
    header = ["Learner", "Sample", *CROSSING_HEADER]
    return Table(f"{study.dataset}: calibration", header, rows, notes)


def _part_table(study: IppmStudy, part: Part) -> Table:
    papers = {cell.label: cell for cell in part.cells if cell.admit == PAPERS_ADMISSION}
    rows = [
        [
            cell.label,
            *_accuracies(cell),
            brief(cell.seconds),
            brief(cell.gain_ratio),
            *(_accuracies(papers[cell.label]) if cell.label in papers else ["", ""]),
        ]
        for cell in part.cells
        if cell.admit == OUR_ADMISSION
    ]
    refit = f", refit every {study.refit:,}" if part.mode == INCREMENTAL else ""
    title = f"{_TITLES[part.mode]}: {part.rows:,} rows, window {part.window:,}{refit}"
    header = ["Learner", "Fair", "Kept rows", "Seconds", "Gain", "Fair*", "Kept rows*"]
    is_first = part is next(each for each in study.parts if each.mode == part.mode)
    return Table(title, header, rows, [_KEY] if is_first else [])


def _accuracies(cell: Cell) -> list[str]:
    if cell.error:
        return ["failed", ""]
    return [fixed(cell.accuracy, 2), fixed(cell.kept_rows_accuracy, 2)]


def _purge_table(study: IppmStudy) -> list[Table]:
    part = next(part for part in study.parts if part.mode == INCREMENTAL)
    purges = {
        cell.filter + "*" * (cell.admit == PAPERS_ADMISSION): cell.purge
        for cell in part.cells
        if cell.purge
    }
    title = f"Table 2, {part.rows:,} rows: what the filters purged"
    return [replace(purge_table("", purges, study.noise > 0), title=title)] if purges else []


def _records(study: IppmStudy) -> Iterator[dict[str, Any]]:
    for part in study.parts:
        for cell in part.cells:
            is_known = study.is_electricity and part.mode == INCREMENTAL
            gains = GAIN_RATIOS.get(cell.learner, {}) if is_known else {}
            yield {
                "dataset": study.dataset,
                "experiment": part.mode,
                "learner": cell.learner,
                "filter": cell.filter,
                "admit": cell.admit if cell.purge else None,
                "rows": part.rows,
                "window": part.window,
                "accuracy": cell.accuracy,
                "kept_rows_accuracy": cell.kept_rows_accuracy,
                "seconds": cell.seconds,
                "gain_ratio": cell.gain_ratio,
                "paper_gain_ratio": gains.get(cell.filter, math.nan),
                **(cell.purge.fields(study.noise > 0) if cell.purge else {}),
                "error": cell.error,
            }
    for calibration in study.calibrations:
        for curve in calibration.curves:
            yield {"experiment": "calibration"} | calibration.fields(curve)
