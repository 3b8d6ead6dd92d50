"""The tables, charts and conclusion of a comparison."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.result import Comparison
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.rows import Row
from mdem_ref.evaluation.standings import Standings
from mdem_ref.learners.baselines import MAJORITY
from mdem_ref.reporting.charts.score_curves import curve_charts
from mdem_ref.reporting.charts.speed import speed_chart
from mdem_ref.reporting.document import BestMark, Document, Table, brief, count, fixed, in_words
from mdem_ref.reporting.table_options import (
    DEFAULT_OPTIONS,
    Column,
    TableOptions,
    column_notes,
    table_of,
)
from mdem_ref.reporting.tables import parts
from mdem_ref.reporting.tables.learners import learner_notes
from mdem_ref.reporting.tables.pairwise import pairwise_tables

_TIMES = {"train_seconds": "Train", "test_seconds": "Test", "gain_ratio": "Gain"}


def check_columns(options: TableOptions, metrics: Sequence[Metric]) -> None:
    """Refuses, before any work, a column that the table will not have."""
    options.check(Column(name, heading, ()) for name, heading in _headings(metrics).items())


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


def _headings(metrics: Sequence[Metric]) -> dict[str, str]:
    first, *others = metrics
    return (
        {first.key: first.heading, "sd": "SD", "marks": ""}
        | {m.key: m.heading for m in others}
        | _TIMES
    )


def _main_table(data: Examples, comparison: Comparison, options: TableOptions) -> Table:
    standings = comparison.standings
    rows = standings.on(data.schema.name)
    filtered = ", with the filter in Train" if any(row.purge for row in rows) else ""
    has_folds = rows[0].planned > comparison.design.repeats
    times = f"Times are CPU seconds{' for one pass over the folds' * has_folds}{filtered}."
    key = {
        **{metric.key: metric.note for metric in standings.metrics},
        "sd": f"SD is between {'folds' if has_folds else 'repeats'}.",
        "marks": _marks_note(standings, rows),
        "train_seconds": times,
        "test_seconds": times,
        "gain_ratio": "Gain is accuracy per second.",
    }
    cells = [{} if row.error else _cells(standings, row) for row in rows]
    headings = _headings(standings.metrics)
    if not options.columns and all(row.planned == 1 for row in rows):
        del headings["sd"]  # One test set has none.
    first, *others = options.chosen(
        [
            Column(
                name, heading, [each.get(name, "") for each in cells], key[name], name == "marks"
            )
            for name, heading in headings.items()
        ]
    )
    failed = ["failed" if row.error else cell for row, cell in zip(rows, first.cells, strict=True)]
    columns = [replace(first, cells=failed), *others]
    notes = [
        f"{comparison.design.describe([len(data)])}.",
        *learner_notes(standings, rows),
        " ".join(column_notes(sorted(columns, key=lambda column: column.name != "marks"))),
        *parts.gap_notes(rows, standings.metrics),
        *parts.failure_notes(rows),
    ]
    names = Column("learner", "Learner", [row.label for row in rows], is_text=True)
    title = parts.sizes_title(data.schema, len(data))
    if not has_folds and (fold := rows[0].records[0]).test_rows:
        title = parts.sizes_title(data.schema, fold.train_rows, fold.test_rows)
    return table_of(title, [names, *columns], list(filter(None, notes)))


def _marks_note(standings: Standings, rows: Sequence[Row]) -> str:
    against = standings.reference
    if reason := standings.paired_test.why_none:
        return f"No difference is tested for significance: {reason}."
    if any(map(standings.outcome, rows)):
        return parts.marks_note(standings)
    if any(row.error and row.label == against for row in rows):
        return f"No row is tested: {against} failed. Choose another with --against."
    return f"No row could be tested against {against}."


def _cells(standings: Standings, row: Row) -> dict[str, str]:
    first, *others = standings.metrics
    mark = parts.MARKS[standings.outcome(row)]
    return {
        first.key: parts.deciding_cell(standings, row),
        "sd": fixed(row.spread(first), first.digits),
        "marks": BestMark(f"{mark} {BestMark.WORD}".strip()) if standings.is_best(row) else mark,
        **{metric.key: parts.figure(row, metric) for metric in others},
        **{name: brief(row[name]) for name in _TIMES},
    }


def _per_class_table(dataset: str, rows: Sequence[Row]) -> Table:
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


def _record(standings: Standings, row: Row, confusion: bool, per_class: bool) -> dict[str, Any]:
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
            score = parts.figure_in_words(row, metric)
            sentences.append(f"Always naming the majority class scores {score}.")
    if any(map(standings.outcome, rows)):
        for outcome, word in (("win", "better"), ("loss", "worse")):
            found = in_words([row.label for row in rows if standings.outcome(row) == outcome])
            sentences.append(f"Significantly {word} than {standings.reference}: {found or 'none'}.")
    return " ".join([*sentences, *parts.failure_sentences(rows)])
