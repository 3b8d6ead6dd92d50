"""The tables and conclusion of `calibrate`: each learner's window, and the points behind it."""

import math
from collections.abc import Sequence
from typing import Any

from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.design import describe_noise
from mdem_ref.evaluation.window_size import SizeCurve, WindowSizing
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.reporting.charts.streams import window_size_chart
from mdem_ref.reporting.document import Document, Table, brief, fixed, in_words
from mdem_ref.reporting.table_options import DEFAULT_OPTIONS, Column, TableOptions
from mdem_ref.reporting.tables import parts


def window_size_document(
    sizing: WindowSizing, points: bool = False, options: TableOptions = DEFAULT_OPTIONS
) -> Document:
    curves, floor = sizing.curves, sizing.design.floor
    measure = sizing.measure_name
    measured = [curve for curve in curves if not curve.error]
    if floor is None:
        title, findings = "windows, in rows", crossing_findings(measured, measure)
    else:
        title = f"the smallest windows that stay at {floor:g} or above"
        findings = _floor_findings(measured, floor)
    offered = window_size_columns(floor, sizing.sample_rows, measure, curves[0].stream_rows)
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
    rows = (curve_values(curve, floor, columns[0]) for curve in curves)
    table = parts.table_of(f"{sizing.dataset}: {title}", [parts.LEARNER, *columns], rows, notes)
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
        *describe_noise(Noise.of(design.noise), design.attribute_noise),
        f"seed {design.seed}",
        f"the class is {sizing.class_column!r}",
    ]
    return "; ".join(parts)


def _rows(rows: int | None) -> str:
    return f"{rows:,}" if rows else "none"


def window_size_columns(
    floor: float | None, sample_rows: int = 0, measure: str = "", stream_rows: int = 0
) -> list[Column]:
    """The columns for a floor, or else for the crossing. The other arguments word the notes."""
    shrinks = (
        f"The window shrinks by a fifth at a time, until {measure} (Score) falls below the floor."
    )
    if floor is not None:
        return [
            Column("window", "Window", _rows, shrinks),
            Column("score", "Score", parts.decimals(2, missing=""), shrinks),
            Column("largest", f"At {sample_rows:,} rows", parts.decimals(2)),
        ]
    crossing = (
        f"Crossing: the rows at which the trend lines of {measure} (Score) and time efficiency "
        "meet."
    )
    eoq = (
        f"EOQ window: sqrt(2DK/h), with D = {stream_rows:,} rows, K the fixed time in efficiency "
        "points, and h the score's slope in points a row."
    )
    return [
        Column("window", "Crossing", _rows, crossing),
        Column("share", "Share %", lambda share: fixed(100 * share, 0, missing=""), crossing),
        Column("score", "Score", parts.decimals(1, missing=""), crossing),
        Column("eoq_window", "EOQ window", _rows, eoq),
        Column("K", "K", parts.decimals(1), eoq),
        Column("h", "h", "{:.2g}".format, eoq),
    ]


def curve_values(curve: SizeCurve, floor: float | None, first: Column) -> dict[str, Any]:
    """A learner's row. If it failed, the `first` column says so."""
    if curve.error:
        return {"learner": curve.learner, first.name: "failed"}
    return {"learner": curve.learner, "largest": curve.points[0].score, **curve.figures(floor)}


def crossing_findings(curves: Sequence[SizeCurve], measure: str) -> list[str]:
    """Which learners have no crossing or no usable EOQ window, and why."""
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
