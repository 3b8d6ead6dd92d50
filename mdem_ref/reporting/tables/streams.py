"""The documents of `stream` and `calibrate`: a run along a stream, and the choice of its window."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.design import describe_noise
from mdem_ref.evaluation.metrics import MACRO_F1, USUAL_METRICS, Metric
from mdem_ref.evaluation.options import AUTO, WARM_UP
from mdem_ref.evaluation.prequential.design import StreamComparison
from mdem_ref.evaluation.prequential.loop import Smoothing
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Standings, is_best
from mdem_ref.evaluation.window_size import SizeCurve, WindowSizing
from mdem_ref.learners.baselines import NO_CHANGE
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.reporting.charts.comparison import speed_chart
from mdem_ref.reporting.charts.score_curves import curve_charts
from mdem_ref.reporting.charts.streams import filter_name, stream_chart, window_size_chart
from mdem_ref.reporting.document import Document, Table, brief, fixed, grouped, in_words
from mdem_ref.reporting.table_options import DEFAULT_OPTIONS, Column, TableOptions
from mdem_ref.reporting.tables import parts
from mdem_ref.reporting.tables.filters import gain_tables

_MOST_WINDOWS_LISTED = 8
_MOST_CHANGES_LISTED = 12


def stream_document(
    outcome: StreamComparison,
    confusion: bool = False,
    smooth: Smoothing = None,
    options: TableOptions = DEFAULT_OPTIONS,
) -> Document:
    name, rows, standings = outcome.schema.name, outcome.rows, outcome.standings
    details = parts.confusion_tables(rows)
    is_narrow = len(outcome.schema.classes) <= parts.MOST_CLASSES_UNASKED
    curves, chart_notes = curve_charts([(name, rows)])
    tables = [
        _main_table(outcome, options),
        *parts.purge_tables(f"{name}: {parts.PURGED}", rows, outcome.design.noisy, filter_name),
        *gain_tables([standings]),
        *_window_tables(outcome),
        *change_tables(name, rows),
        *(details if confusion else []),
    ]
    return Document(
        title=f"Learners on the stream {name}",
        tables=options.titled(tables),
        records=[
            outcome.fields(row) | ({"confusion": row.matrix or None} if confusion else {})
            for row in rows
        ],
        conclusion=_conclusion(name, standings),
        charts=[stream_chart(outcome, smooth), speed_chart(name, rows, standings.metric), *curves],
        chart_notes=chart_notes,
        appendix=details if is_narrow and not confusion else [],
    )


def stream_columns(metrics: Sequence[Metric], filtered: bool = False) -> list[Column]:
    temporal = (
        "Kappa-t (temporal) is above 0 for a learner that beats no-change, which repeats the last "
        "label."
    )
    times = f"Seconds are CPU time{', with the filter' * filtered}."
    return [
        *parts.metric_columns(metrics),
        Column("kappa_temporal", "Kappa-t", parts.decimals(3), temporal),
        Column("seconds", "Seconds", brief, times),
        parts.GAIN,
        Column("method", "Learns"),
    ]


def _main_table(outcome: StreamComparison, options: TableOptions) -> Table:
    standings, rows, length = outcome.standings, outcome.rows, int(outcome.rows[0]["rows"])
    metrics = standings.metrics
    if metrics == USUAL_METRICS and not options.columns:
        metrics = [metric for metric in metrics if metric != MACRO_F1]
    options.check(offered := stream_columns(metrics, filtered=any(row.purge for row in rows)))
    title, method = parts.sizes_title(outcome.schema, length), outcome.design.describe([length])
    return parts.results_table(title, standings, rows, options.chosen(offered), method)


def _latest(items: Sequence[str], most: int, separator: str) -> str:
    return separator.join(["…"] * (len(items) > most) + list(items[-most:]))


def change_tables(name: str, rows: Sequence[LearnerResult]) -> list[Table]:
    """One table for the stream `name`, or none if no learner reports changes of concept."""
    reports = {r.label: r.figures["changes"] for r in rows if "changes" in r.figures}
    cells = [
        [label, f"{len(changes):,}", _latest(list(map(str, changes)), _MOST_CHANGES_LISTED, ", ")]
        for label, changes in reports.items()
    ]
    note = "A change is reported at the row that revealed it, some rows after it began."
    if any(len(changes) > _MOST_CHANGES_LISTED for changes in reports.values()):
        note += " JSON and CSV list the earlier ones too."
    if any(len(row.records) > 1 for row in rows):
        note += " These are the first repeat's."
    title = f"{name}: changes of concept"
    return [Table(title, ["Learner", "Changes", "At rows"], cells, [note], (0, 2))] if cells else []


def _window_tables(outcome: StreamComparison) -> list[Table]:
    if outcome.design.window != AUTO:
        return []
    cells = []
    for row in outcome.rows:
        windows = [window for _, window in row.records[0].windows]
        if changes := [f"{window:,}" for window, _ in groupby(windows)]:
            chosen = _latest(changes, _MOST_WINDOWS_LISTED, " → ")
            cells.append([row.label, f"{len(windows):,}", chosen])
    note = (
        f"The window is {WARM_UP:,} until the first calibration, after row {WARM_UP:,}. When it "
        "changes, the filter and the learner start afresh from the latest rows."
    )
    title = f"{outcome.schema.name}: automatic windows"
    return [Table(title, ["Learner", "Calibrations", "Windows chosen"], cells, [note], (0, 2))]


def _conclusion(dataset: str, standings: Standings) -> list[str]:
    metric, score = standings.metric, standings.score
    scored = [row for row in standings.rows if not (row.error or metric.key in row.gaps)]
    learners = [row for row in scored if not row.is_baseline]
    sentences = []
    if best := [row for row in learners if is_best(score(row), map(score, learners))]:
        sentences.append(parts.best_sentence(dataset, best, metric))
    for row in (row for row in scored if row.is_baseline):
        is_no_change = row.learner.lower() == NO_CHANGE
        doing = "Repeating the last label" if is_no_change else "Always naming the majority class"
        doing += "" if row.filter == NO_FILTER else f" behind the filter {row.filter}"
        unbeaten = learners and all(score(each) <= score(row) for each in learners)
        ending = ", which no learner beats" if unbeaten else ""
        figure = parts.figure_in_words(row[metric.key], metric)
        sentences.append(f"{doing} scores {figure}{ending}.")
    sentences += parts.failure_sentences(standings.rows)
    return [" ".join(sentences), *_filter_effects(learners, metric)]


def _filter_effects(learners: Sequence[LearnerResult], metric: Metric) -> list[str]:
    plain = {row.learner: row[metric.key] for row in learners if row.filter == NO_FILTER}
    digits = 1 if metric.per_cent else 3
    changes = grouped(
        (row.filter, f"{row[metric.key] - plain[row.learner]:+z.{digits}f} for {row.learner}")
        for row in learners
        if row.filter != NO_FILTER and row.learner in plain
    )
    unit = ", in points," if metric.per_cent else ""
    return [
        f"The filter {name} changes {metric.name}{unit} by {in_words(each)}."
        for name, each in changes.items()
    ]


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
