"""The table, chart and conclusion of `calibrate`."""

import math
from collections.abc import Sequence

from mdem_ref.evaluation.calibration.measures import measure_title
from mdem_ref.evaluation.calibration.result import SizeCurve, WindowSizing
from mdem_ref.evaluation.design import describe_noise
from mdem_ref.evaluation.options import CalibrateOptions
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.reporting.charts.calibration import window_size_chart
from mdem_ref.reporting.document import Document, Table, brief, fixed, in_words
from mdem_ref.reporting.table_options import DEFAULT_OPTIONS, Column, TableOptions
from mdem_ref.reporting.tables import parts


def check_window_size_columns(options: TableOptions, design: CalibrateOptions) -> None:
    """Refuses, before any work, a column that the table will not have."""
    options.check(crossing_columns() if design.floor is None else _floor_columns(design.rows))


def window_size_document(
    sizing: WindowSizing, points: bool = False, options: TableOptions = DEFAULT_OPTIONS
) -> Document:
    curves, floor = sizing.curves, sizing.design.floor
    measure = measure_title(sizing.design.measure)
    measured = [curve for curve in curves if not curve.error]
    if floor is None:
        title, findings = "windows, in rows", crossing_findings(measured, measure)
        offered = crossing_columns(measure, curves[0].stream_rows)
        cells = {curve.learner: crossing_cells(curve) for curve in curves}
    else:
        title = f"the smallest windows that stay at {floor:g} or above"
        findings = _floor_findings(measured, floor)
        offered = _floor_columns(sizing.sample_rows, measure)
        cells = {curve.learner: _floor_cells(curve, floor) for curve in curves}
    options.check(offered)
    key = parts.column_notes(columns := options.chosen(offered))
    if floor is None:
        subject = (
            "Both rest on timings, and so vary"
            if len(key) > 1
            else "It rests on timings, and so varies"
        )
        key.append(f"{subject} between runs.")
    failures = [f"{curve.learner} failed: {curve.error}" for curve in curves if curve.error]
    notes = [*findings, " ".join(key), f"{_describe(sizing)}.", *failures]
    table = parts.learner_table(f"{sizing.dataset}: {title}", columns, cells, notes)
    details = [_points_table(sizing.dataset, curve, measure) for curve in measured]
    return Document(
        title=f"Windows calibrated on {sizing.dataset}",
        tables=options.titled([table, *(details if points else [])]),
        records=[
            sizing.fields(curve) | point
            for curve in curves
            for point in (_points(curve) if points else [{}])
        ],
        conclusion=[*_choices(measured, floor), *findings, *failures],
        charts=[window_size_chart(sizing.dataset, measured, measure, floor)],
        appendix=[] if points else details,
    )


def _points(curve: SizeCurve) -> list[dict[str, float]]:
    named = ({f"point_{k}": v for k, v in point.items()} for point in curve.point_fields())
    return list(named) or [{}]


def _describe(sizing: WindowSizing) -> str:
    design = sizing.design
    parts = [
        f"Reservoir samples of up to {sizing.sample_rows:,} rows, each tested on the same "
        f"{sizing.test_rows:,} other rows",
        *([] if design.filter.lower() == NO_FILTER else [f"filter {design.filter}"]),
        *describe_noise(design.noise, design.attribute_noise),
        f"seed {design.seed}",
    ]
    return "; ".join(parts)


def _rows(rows: float) -> str:
    return "none" if math.isnan(rows) else f"{max(rows, 1):,.0f}"


def crossing_columns(measure: str = "", stream_rows: int = 0) -> list[Column]:
    """The arguments are for the columns' notes."""
    crossing = (
        f"Crossing: the rows at which the trend lines of {measure} (Score) and time efficiency "
        "meet."
    )
    eoq = (
        f"EOQ window: sqrt(2DK/h), with D = {stream_rows:,} rows, K the fixed time in efficiency "
        "points, and h the score's slope in points a row."
    )
    return [
        Column("window", "Crossing", crossing),
        Column("share", "Share %", crossing),
        Column("score", "Score", crossing),
        Column("eoq_window", "EOQ window", eoq),
        Column("K", "K", eoq),
        Column("h", "h", eoq),
    ]


def crossing_cells(curve: SizeCurve) -> dict[str, str] | None:
    if curve.error:
        return None
    cells = {
        "window": _rows(curve.crossing),
        "eoq_window": _rows(curve.eoq_window),
        "K": fixed(curve.fixed_cost, 1),
        "h": f"{curve.row_cost:.2g}",
    }
    if not math.isnan(curve.crossing):
        cells["share"] = fixed(100 * curve.crossing / curve.points[0].rows, 0)
        cells["score"] = fixed(curve.score_line.at(curve.crossing), 1)
    return cells


def crossing_findings(curves: Sequence[SizeCurve], measure: str) -> list[str]:
    """Says plainly which windows do not exist."""
    findings = []
    for curve in (curve for curve in curves if math.isnan(curve.crossing)):
        size = curve.points[0].rows
        gap = curve.score_line.at(size) - curve.efficiency_line.at(size)
        why = f"{measure} stays {'above' if gap > 0 else 'below'} time efficiency"
        why = f"its {measure} is undefined on these test rows" if math.isnan(gap) else why
        findings.append(f"There is no crossing for {curve.learner}: {why}.")
    if lacking := [curve.learner for curve in curves if math.isnan(curve.eoq_window)]:
        findings.append(f"There is no EOQ window for {in_words(lacking)}: K or h is not positive.")
    if beyond := [curve.learner for curve in curves if curve.eoq_window > curve.stream_rows]:
        findings.append(f"The EOQ window is longer than the whole stream for {in_words(beyond)}.")
    return findings


def _floor_columns(sample_rows: int, measure: str = "") -> list[Column]:
    note = (
        f"The window shrinks by a fifth at a time, until {measure} (Score) falls below the floor."
    )
    return [
        Column("window", "Window", note),
        Column("score", "Score", note),
        Column("largest", f"At {sample_rows:,} rows"),
    ]


def _floor_cells(curve: SizeCurve, floor: float) -> dict[str, str] | None:
    if curve.error:
        return None
    cells = {"window": "none", "largest": fixed(curve.points[0].score, 2)}
    if last := curve.smallest_above(floor):
        cells |= {"window": _rows(last.rows), "score": fixed(last.score, 2)}
    return cells


def _floor_findings(curves: Sequence[SizeCurve], floor: float) -> list[str]:
    if below := [curve.learner for curve in curves if not curve.smallest_above(floor)]:
        return [f"There is no window for {in_words(below)}: the largest sample is below {floor:g}."]
    return []


def _choices(curves: Sequence[SizeCurve], floor: float | None) -> list[str]:
    windows = {curve.learner: curve.figures(floor)["window"] for curve in curves}
    found = [f"{window:,} rows for {name}" for name, window in windows.items() if window]
    opening = "The trend lines cross at" if floor is None else f"A score of {floor:g} needs"
    return [f"{opening} {in_words(found)}."] if found else []


def _points_table(dataset: str, curve: SizeCurve, measure: str) -> Table:
    rows = [
        [f"{point.rows:,}", fixed(point.score, 2), brief(point.seconds), fixed(efficiency, 1)]
        for point, efficiency in zip(curve.points, curve.efficiencies, strict=True)
    ]
    header = ["Rows", "Score", "Seconds", "Efficiency"]
    return Table(f"{curve.learner} on {dataset}: {measure} and time", header, rows, text_columns=())
