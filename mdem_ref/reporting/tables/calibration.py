"""The table, chart and conclusion of a calibration."""

import math
from collections.abc import Sequence

from mdem_ref.evaluation.calibration.measures import measure_title
from mdem_ref.evaluation.calibration.result import Calibration, Curve
from mdem_ref.evaluation.design import describe_noise
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.reporting.charts.calibration import calibration_chart
from mdem_ref.reporting.document import Document, Table, brief, fixed, in_words

CROSSING_HEADER = ("Crossing", "Share %", "Score", "EOQ window", "K", "h")


def calibration_document(calibration: Calibration, points: bool = False) -> Document:
    curves, floor = calibration.curves, calibration.design.floor
    measure = measure_title(calibration.design.measure)
    measured = [curve for curve in curves if not curve.error]
    if floor is None:
        table, findings = _crossing_table(calibration), crossing_findings(measured, measure)
    else:
        table, findings = _floor_table(calibration, floor), _floor_findings(measured, floor)
    failures = [f"{curve.learner} failed: {curve.error}" for curve in curves if curve.error]
    notes = [*findings, *table.notes, f"{_describe(calibration)}.", *failures]
    details = [_points_table(calibration.dataset, curve, measure) for curve in measured]
    return Document(
        title=f"Windows calibrated on {calibration.dataset}",
        tables=[Table(table.title, table.header, table.rows, notes), *(details if points else [])],
        records=[
            calibration.fields(curve) | point
            for curve in curves
            for point in (_points(curve) if points else [{}])
        ],
        conclusion=[*_choices(measured, floor), *findings, *failures],
        charts=[calibration_chart(calibration.dataset, measured, measure, floor)],
        appendix=[] if points else details,
    )


def _points(curve: Curve) -> list[dict[str, float]]:
    named = ({f"point_{k}": v for k, v in point.items()} for point in curve.point_fields())
    return list(named) or [{}]


def _describe(calibration: Calibration) -> str:
    design = calibration.design
    parts = [
        f"Reservoir samples of up to {calibration.sample_rows:,} rows, each tested on the same "
        f"{calibration.test_rows:,} other rows",
        *([] if design.filter.lower() == NO_FILTER else [f"filter {design.filter}"]),
        *describe_noise(design.noise, design.attribute_noise),
        f"seed {design.seed}",
    ]
    return "; ".join(parts)


def _rows(rows: float | None) -> str:
    return "none" if rows is None or math.isnan(rows) else f"{max(rows, 1):,.0f}"


def crossing_cells(curve: Curve) -> list[str]:
    if curve.error:
        return ["failed", *[""] * 5]
    crossing, there = curve.crossing, ["", ""]
    if not math.isnan(crossing):
        share = 100 * crossing / curve.points[0].rows
        there = [fixed(share, 0), fixed(curve.score_line.at(crossing), 1)]
    costs = [fixed(curve.fixed_cost, 1), f"{curve.row_cost:.2g}"]
    return [_rows(crossing), *there, _rows(curve.eoq_window), *costs]


def _crossing_table(calibration: Calibration) -> Table:
    measure = measure_title(calibration.design.measure)
    header = ["Learner", *CROSSING_HEADER]
    note = (
        f"Crossing: the rows at which the trend lines of {measure} (Score) and time efficiency "
        f"meet. EOQ window: sqrt(2DK/h), with D = {calibration.curves[0].stream_rows:,} rows, K "
        "the fixed time in efficiency points, and h the score's slope in points a row. Both rest "
        "on timings, and so vary between runs."
    )
    rows = [[curve.learner, *crossing_cells(curve)] for curve in calibration.curves]
    return Table(f"{calibration.dataset}: windows, in rows", header, rows, [note])


def crossing_findings(curves: Sequence[Curve], measure: str) -> list[str]:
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


def _floor_table(calibration: Calibration, floor: float) -> Table:
    measure = measure_title(calibration.design.measure)
    rows = []
    for curve in calibration.curves:
        if curve.error:
            rows.append([curve.learner, "failed", "", ""])
            continue
        last = curve.smallest_above(floor)
        found = [_rows(last.rows), fixed(last.score, 2)] if last else ["none", ""]
        rows.append([curve.learner, *found, fixed(curve.points[0].score, 2)])
    header = ["Learner", "Window", "Score", f"At {calibration.sample_rows:,} rows"]
    note = (
        f"The window shrinks by a fifth at a time, until {measure} (Score) falls below the floor."
    )
    title = f"{calibration.dataset}: the smallest windows that stay at {floor:g} or above"
    return Table(title, header, rows, [note])


def _floor_findings(curves: Sequence[Curve], floor: float) -> list[str]:
    if below := [curve.learner for curve in curves if not curve.smallest_above(floor)]:
        return [f"There is no window for {in_words(below)}: the largest sample is below {floor:g}."]
    return []


def _choices(curves: Sequence[Curve], floor: float | None) -> list[str]:
    windows = {curve.learner: curve.figures(floor)["window"] for curve in curves}
    found = [f"{window:,} rows for {name}" for name, window in windows.items() if window]
    opening = "The trend lines cross at" if floor is None else f"A score of {floor:g} needs"
    return [f"{opening} {in_words(found)}."] if found else []


def _points_table(dataset: str, curve: Curve, measure: str) -> Table:
    rows = [
        [f"{point.rows:,}", fixed(point.score, 2), brief(point.seconds), fixed(efficiency, 1)]
        for point, efficiency in zip(curve.points, curve.efficiencies, strict=True)
    ]
    header = ["Rows", "Score", "Seconds", "Efficiency"]
    return Table(f"{curve.learner} on {dataset}: {measure} and time", header, rows, text_columns=())
