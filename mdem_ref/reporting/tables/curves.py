"""The tables, chart and conclusion of learning curves and noise curves."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from mdem_ref.evaluation.curves.result import Curves
from mdem_ref.evaluation.curves.run import NOISE
from mdem_ref.evaluation.curves.thinning import is_in_time_order
from mdem_ref.evaluation.metrics import USUAL_METRICS, Metric
from mdem_ref.evaluation.rows import Row
from mdem_ref.evaluation.standings import Standings
from mdem_ref.reporting.charts.curves import learning_chart, noise_charts
from mdem_ref.reporting.document import Best, Document, Table, fixed, in_words
from mdem_ref.reporting.tables import parts
from mdem_ref.reporting.tables.learners import learner_notes


def curves_document(curves: Curves) -> Document:
    levels = [point.comparison.standings for point in curves.points]
    first, *others = levels[0].metrics
    dataset, sizes = levels[0].datasets[0], [point.train_rows for point in curves.points]
    if curves.over == NOISE:
        by, headings = "share of training labels flipped", [f"{100 * s.noise:g}%" for s in levels]
        places, charts = [f"{each} noise" for each in headings], noise_charts(levels, always=True)
    else:
        by, headings = "number of training rows", [f"{size:,.0f}" for size in sizes]
        places = [f"{each} training rows" for each in headings]
        charts = [learning_chart(levels, sizes)]

    def table(title: str, shown: Callable[[Standings, Row], str], *notes: str) -> Table:
        cells = [
            [label, *("failed" if row.error else shown(s, row) for s, row in _line(levels, label))]
            for label in levels[0].labels
        ]
        return Table(title, ["Learner", *headings], cells, notes, is_matrix=True)

    rows = [row for level in levels for row in level.rows]
    notes = [*_method(curves, levels), *parts.gap_notes(rows, [first]), *_failures(levels, places)]
    tables = [table(f"{dataset}: {first.name} by {by}", _marked, *notes)]
    if any(not math.isnan(row.spread(first)) for row in rows):
        title = f"Standard deviation of {first.name} between folds"
        tables.append(table(title, lambda _, row: fixed(row.spread(first), first.digits)))
    details = [
        table(metric.title, partial(_figure, metric), *parts.gap_notes(rows, [metric]))
        for metric in others
    ]
    is_usual = tuple(levels[0].metrics) == USUAL_METRICS
    return Document(
        title=f"{'Noise' if curves.over == NOISE else 'Learning'} curves on {dataset}",
        tables=tables if is_usual else [*tables, *details],
        records=curves.records,
        conclusion=list(_conclusion(levels, places)),
        charts=charts,
        appendix=details if is_usual else (),
    )


def _line(levels: Sequence[Standings], label: str) -> list[tuple[Standings, Row]]:
    return [(level, level.column(label)[0]) for level in levels]


def _marked(level: Standings, row: Row) -> str:
    text = f"{parts.figure(row, level.metric)} {parts.MARKS[level.outcome(row)]}".strip()
    return Best(text) if level.is_best(row) else text


def _figure(metric: Metric, level: Standings, row: Row) -> str:
    return parts.figure(row, metric)


def _method(curves: Curves, levels: Sequence[Standings]) -> Iterator[str]:
    last, rows = curves.points[-1].comparison, [row for level in levels for row in level.rows]
    design, metric = last.design, last.standings.metric
    if curves.over == NOISE:
        design, how = replace(design, noise=0.0), "Their labels are never flipped."
    elif is_in_time_order(design.splitter):
        how = "A fold trains on its latest rows, and a size is the mean over the folds."
    else:
        how = "The training rows of each size are among those of the next."
    yield f"{design.describe([len(last.datasets[0])])}. Every point has the same test rows. {how}"
    yield from learner_notes(last.standings, last.rows)
    if metric.note:
        yield metric.note
    if reason := last.standings.paired_test.why_none:
        yield f"No difference is tested for significance: {reason}."
    elif any(level.outcome(row) for level in levels for row in level.rows):
        yield f"{parts.marks_note(last.standings)} Each point is tested alone."
    if all(row.planned == 1 for row in rows):
        yield "One test set gives no standard deviation, and so no bands. Add --repeats 10."


def _failures(levels: Sequence[Standings], places: Sequence[str]) -> list[str]:
    failed: dict[tuple[str, str], list[str]] = {}
    for level, place in zip(levels, places, strict=True):
        for row in level.rows:
            if row.error:
                failed.setdefault((row.label, row.error), []).append(place)
    return [f"{label} failed with {in_words(at)}: {why}" for (label, why), at in failed.items()]


def _conclusion(levels: Sequence[Standings], places: Sequence[str]) -> Iterator[str]:
    for end in dict.fromkeys([0, len(levels) - 1]):
        level = levels[end]
        if best := [row for row in level.rows if level.is_best(row)]:
            yield parts.best_sentence(f"{level.datasets[0]} with {places[end]}", best, level.metric)
