"""The tables, charts and conclusion of a comparison."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any

from mdem_ref.base.schema import Examples
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.crossval.run import Comparison
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Standings
from mdem_ref.learners.baselines import MAJORITY
from mdem_ref.reporting.charts.comparison import gain_charts, noise_charts, speed_chart
from mdem_ref.reporting.charts.score_curves import curve_charts
from mdem_ref.reporting.document import Document, Table, brief, count, in_words
from mdem_ref.reporting.table_options import DEFAULT_OPTIONS, Column, TableOptions
from mdem_ref.reporting.tables import parts
from mdem_ref.reporting.tables.filters import detection_tables, gain_conclusions, gain_tables
from mdem_ref.reporting.tables.significance import (
    pairwise_tables,
    rank_diagram,
    ranking_conclusion,
    summary_table,
)


def comparison_document(
    comparison: Comparison,
    confusion: bool = False,
    per_class: bool = False,
    options: TableOptions = DEFAULT_OPTIONS,
) -> Document:
    tables, conclusion, charts = [], [], []
    appendix: list[Table] = []
    levels, places = comparison.levels, []
    several = len(levels) > 1
    for standings, data in product(levels, comparison.datasets):
        rows = standings.on(data.schema.name)
        at = parts.at_noise(standings.noise) * several
        places.append((name := data.schema.name + at, rows))
        main = _main_table(
            data, standings, replace(comparison.design, noise=standings.noise), options
        )
        tables.append(replace(main, title=main.title + f",{at}" * bool(at)))
        tables += parts.purge_tables(f"{name}: {parts.PURGED}", rows, bool(standings.noise))
        if per_class:
            tables.append(_per_class_table(name, rows))
        if confusion:
            tables += parts.confusion_tables(rows, with_noise=several)
        elif len(data.schema.classes) <= parts.MOST_CLASSES_UNASKED:
            appendix += parts.confusion_tables(rows, with_noise=several)
        conclusion.append(_conclusion(name, rows, standings))
        charts.append(speed_chart(name, [row.judged for row in rows], standings.metric))
    names = comparison.standings.datasets
    if ranked := [level for level in levels if len(names) > 1 and level.ranking]:
        tables += (summary_table(level, DEFAULT_OPTIONS) for level in ranked)
        conclusion += map(ranking_conclusion, ranked)
        charts[:0] = filter(None, [rank_diagram(ranked)])
    tables += [*gain_tables(levels), *(detection_tables(levels) if len(names) > 1 else ())]
    pairwise = [pairwise_tables(level, options) for level in levels]
    asked, unasked = (chain(*each) for each in zip(*pairwise, strict=True))
    curves, chart_notes = curve_charts(places)
    subject = in_words(names) if len(names) < 4 else f"{len(names)} datasets"
    return Document(
        title=f"Learners compared on {subject}",
        tables=options.titled([*tables, *asked]),
        records=[_record(v, row, confusion, per_class) for v in levels for row in v.rows],
        conclusion=[*gain_conclusions(levels), *conclusion],
        charts=[*gain_charts(levels), *noise_charts(levels), *charts, *curves],
        chart_notes=chart_notes,
        appendix=[*unasked, *appendix],
    )


def comparison_columns(
    metrics: Sequence[Metric], sd_note: str = "", marks_note: str = "", times_note: str = ""
) -> list[Column]:
    first, *others = parts.metric_columns(metrics)
    return [
        first,
        Column("sd", "SD", first.show, sd_note),
        Column("marks", "", note=marks_note),
        *others,
        Column("train_seconds", "Train", brief, times_note),
        Column("test_seconds", "Test", brief, times_note),
        parts.GAIN,
    ]


def _main_table(
    data: Examples, standings: Standings, design: CrossValidation, options: TableOptions
) -> Table:
    rows = standings.on(data.schema.name)
    filtered = ", with the filter in Train" if any(row.purge for row in rows) else ""
    has_folds = rows[0].planned > design.repeats
    offered = comparison_columns(
        standings.metrics,
        f"SD is between {'folds' if has_folds else 'repeats'}.",
        _marks_note(standings, rows),
        f"Times are CPU seconds{' for one pass over the folds' * has_folds}{filtered}.",
    )
    columns = options.chosen(offered)
    if not options.columns and all(row.planned == 1 for row in rows):
        columns = [column for column in columns if column.name != "sd"]  # One test set has none.
    if data.honest:  # Whichever columns are chosen, the Explorer's figure never stands alone.
        after = max((n + 1 for n, c in enumerate(columns) if c in offered[:2]), default=0)
        columns = [*columns]
        columns.insert(after, Column(f"honest_{offered[0].name}", "Honest", offered[0].show))
    title = parts.sizes_title(data.schema, len(data))
    if not has_folds and (fold := rows[0].records[0]).test_rows:
        title = parts.sizes_title(data.schema, fold.train_rows, fold.test_rows)
    method = design.describe([len(data)])
    if design.is_random and data.groups is not None:
        method += "; copies of a row stay in one fold"
    return parts.results_table(title, standings, rows, columns, method)


def _marks_note(standings: Standings, rows: Sequence[LearnerResult]) -> str:
    against = standings.reference
    if reason := standings.paired_test.why_none:
        return f"No difference is tested for significance: {reason}."
    if any(map(standings.outcome, rows)):
        return parts.marks_note(standings)
    if any(row.error and row.label == against for row in rows):
        return f"No row is tested: {against} failed. Choose another with --against."
    return f"No row could be tested against {against}."


def _per_class_table(dataset: str, rows: Sequence[LearnerResult]) -> Table:
    scores = (Column(n, n.capitalize(), parts.decimals(3)) for n in ("precision", "recall", "f1"))
    columns = [parts.LEARNER, Column("class", "Class"), *scores, Column("support", "Rows", count)]
    records = (
        {"learner": row.label, "class": label, **figures}
        for row in rows
        if row.confusion
        for label, figures in row.confusion.per_class(row.classes).items()
    )
    return parts.table_of(f"{dataset}: by class", columns, records, ())


def _record(
    standings: Standings, row: LearnerResult, confusion: bool, per_class: bool
) -> dict[str, Any]:
    record = standings.fields(row)
    if row.confusion and per_class:
        record["per_class"] = row.confusion.per_class(row.classes)
    if row.confusion and confusion:
        record["confusion"] = row.matrix
    return record


def _conclusion(dataset: str, rows: Sequence[LearnerResult], standings: Standings) -> str:
    metric, sentences = standings.metric, []
    if best := [row for row in rows if standings.is_best(row)]:
        sentences.append(parts.best_sentence(dataset, best, metric))
    for row in rows:
        if row.label.lower() == MAJORITY and not row.error:
            score = parts.figure_in_words(row.judged[metric.key], metric)
            sentences.append(f"Always naming the majority class scores {score}.")
    if any(map(standings.outcome, rows)):
        for outcome, word in (("win", "better"), ("loss", "worse")):
            found = in_words([row.label for row in rows if standings.outcome(row) == outcome])
            sentences.append(f"Significantly {word} than {standings.reference}: {found or 'none'}.")
    return " ".join([*sentences, *parts.failure_sentences(rows)])
