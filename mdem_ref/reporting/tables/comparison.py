"""The tables, charts and conclusion of a comparison."""

from collections.abc import Sequence
from typing import Any

from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.result import Comparison
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.evaluation.standings import Standings
from mdem_ref.learners.baselines import MAJORITY
from mdem_ref.reporting.charts.score_curves import curve_charts
from mdem_ref.reporting.charts.speed import speed_chart
from mdem_ref.reporting.document import BestMark, Document, Table, brief, count, fixed, in_words
from mdem_ref.reporting.table_options import DEFAULT_OPTIONS, Column, TableOptions
from mdem_ref.reporting.tables import parts
from mdem_ref.reporting.tables.learners import learner_notes
from mdem_ref.reporting.tables.pairwise import pairwise_tables


def check_columns(options: TableOptions, metrics: Sequence[Metric]) -> None:
    """Refuses, before any work, a column that the table will not have."""
    options.check(_columns(metrics))


def comparison_document(
    comparison: Comparison,
    confusion: bool = False,
    per_class: bool = False,
    options: TableOptions = DEFAULT_OPTIONS,
) -> Document:
    standings = comparison.standings
    tables, conclusion, charts = [], [], []
    appendix: list[Table] = []
    for data in comparison.datasets:
        name = data.schema.name
        rows = standings.on(name)
        tables.append(_main_table(data, comparison, options))
        if purges := {row.filter: row.purge for row in rows if row.purge}:
            tables.append(parts.purge_table(name, purges, comparison.design.noisy))
        if per_class:
            tables.append(_per_class_table(name, rows))
        if confusion:
            tables += parts.confusion_tables(rows)
        elif len(data.schema.classes) <= parts.MOST_CLASSES_UNASKED:
            appendix += parts.confusion_tables(rows)
        conclusion.append(_conclusion(name, standings))
        charts.append(speed_chart(name, rows, standings.metric))
    names = standings.datasets
    asked, unasked = pairwise_tables(standings, options)
    curves, chart_notes = curve_charts([(name, standings.on(name)) for name in names])
    subject = in_words(names) if len(names) < 4 else f"{len(names)} datasets"
    return Document(
        title=f"Learners compared on {subject}",
        tables=options.titled([*tables, *asked]),
        records=[_record(standings, row, confusion, per_class) for row in standings.rows],
        conclusion=conclusion,
        charts=[*charts, *curves],
        chart_notes=chart_notes,
        appendix=[*unasked, *appendix],
    )


def _columns(
    metrics: Sequence[Metric], sd_note: str = "", marks_note: str = "", times_note: str = ""
) -> list[Column]:
    first, *others = parts.metric_columns(metrics)
    return [
        first,
        Column("sd", "SD", sd_note),
        Column("marks", "", marks_note, is_text=True),
        *others,
        Column("train_seconds", "Train", times_note),
        Column("test_seconds", "Test", times_note),
        parts.GAIN,
    ]


def _main_table(data: Examples, comparison: Comparison, options: TableOptions) -> Table:
    standings = comparison.standings
    rows = standings.on(data.schema.name)
    filtered = ", with the filter in Train" if any(row.purge for row in rows) else ""
    has_folds = rows[0].planned > comparison.design.repeats
    offered = _columns(
        standings.metrics,
        f"SD is between {'folds' if has_folds else 'repeats'}.",
        _marks_note(standings, rows),
        f"Times are CPU seconds{' for one pass over the folds' * has_folds}{filtered}.",
    )
    columns = options.chosen(offered)
    if not options.columns and all(row.planned == 1 for row in rows):
        columns = [column for column in columns if column.name != "sd"]  # One test set has none.
    notes = [
        f"{comparison.design.describe([len(data)])}.",
        *learner_notes(standings, rows),
        " ".join(parts.column_notes(sorted(columns, key=lambda column: column.name != "marks"))),
        *parts.gap_notes(rows, standings.metrics),
        *parts.failure_notes(rows),
    ]
    title = parts.sizes_title(data.schema, len(data))
    if not has_folds and (fold := rows[0].records[0]).test_rows:
        title = parts.sizes_title(data.schema, fold.train_rows, fold.test_rows)
    cells = {row.label: None if row.error else _cells(standings, row) for row in rows}
    return parts.learner_table(title, columns, cells, notes)


def _marks_note(standings: Standings, rows: Sequence[LearnerResult]) -> str:
    against = standings.reference
    if reason := standings.paired_test.why_none:
        return f"No difference is tested for significance: {reason}."
    if any(map(standings.outcome, rows)):
        return parts.marks_note(standings)
    if any(row.error and row.label == against for row in rows):
        return f"No row is tested: {against} failed. Choose another with --against."
    return f"No row could be tested against {against}."


def _cells(standings: Standings, row: LearnerResult) -> dict[str, str]:
    mark = parts.MARKS[standings.outcome(row)]
    return {
        **parts.metric_cells(standings, row),
        "sd": fixed(row.spread(standings.metric), standings.metric.digits),
        "marks": BestMark(f"{mark} {BestMark.WORD}".strip()) if standings.is_best(row) else mark,
        **{name: brief(row[name]) for name in ("train_seconds", "test_seconds", "gain_ratio")},
    }


def _per_class_table(dataset: str, rows: Sequence[LearnerResult]) -> Table:
    cells = [
        [
            row.label,
            label,
            *(fixed(figures[name], 3) for name in ("precision", "recall", "f1")),
            count(figures["support"]),
        ]
        for row in rows
        if row.confusion
        for label, figures in row.confusion.per_class(row.classes).items()
    ]
    header = ["Learner", "Class", "Precision", "Recall", "F1", "Rows"]
    return Table(f"{dataset}: by class", header, cells, text_columns=(0, 1))


def _record(
    standings: Standings, row: LearnerResult, confusion: bool, per_class: bool
) -> dict[str, Any]:
    record = standings.fields(row)
    if row.confusion and per_class:
        record["per_class"] = row.confusion.per_class(row.classes)
    if row.confusion and confusion:
        record["confusion"] = row.matrix
    return record


def _conclusion(dataset: str, standings: Standings) -> str:
    rows, metric, sentences = standings.on(dataset), standings.metric, []
    if best := [row for row in rows if standings.is_best(row)]:
        sentences.append(parts.best_sentence(dataset, best, metric))
    for row in rows:
        if row.label.lower() == MAJORITY and not row.error:
            score = parts.figure_in_words(row[metric.key], metric)
            sentences.append(f"Always naming the majority class scores {score}.")
    if any(map(standings.outcome, rows)):
        for outcome, word in (("win", "better"), ("loss", "worse")):
            found = in_words([row.label for row in rows if standings.outcome(row) == outcome])
            sentences.append(f"Significantly {word} than {standings.reference}: {found or 'none'}.")
    return " ".join([*sentences, *parts.failure_sentences(rows)])
