"""The tables and conclusion of `stream`."""

from collections.abc import Sequence
from itertools import groupby

from mdem_ref.evaluation.metrics import MACRO_F1, USUAL_METRICS, Metric
from mdem_ref.evaluation.options import AUTO, WARM_UP
from mdem_ref.evaluation.prequential.design import StreamComparison
from mdem_ref.evaluation.prequential.loop import Smoothing
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Standings, is_best
from mdem_ref.learners.baselines import NO_CHANGE
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.reporting.charts.comparison import speed_chart
from mdem_ref.reporting.charts.score_curves import curve_charts
from mdem_ref.reporting.charts.streams import filter_name, stream_chart
from mdem_ref.reporting.document import Document, Table, brief, grouped, in_words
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
