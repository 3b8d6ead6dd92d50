"""The tables, chart and conclusion of learning curves and noise curves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mdem_ref.data.noise import BOUNDARY, NO_NOISE, PAIR
from mdem_ref.evaluation.curves import NOISE, Curves
from mdem_ref.evaluation.metrics import USUAL_METRICS, Metric
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Standings
from mdem_ref.reporting.charts.comparison import line_chart, noise_charts
from mdem_ref.reporting.document import Document, Table, failures, fixed
from mdem_ref.reporting.table_options import DEFAULT_OPTIONS, Column, TableOptions
from mdem_ref.reporting.tables import parts

_SD = Column("sd", "SD")


def check_curve_columns(options: TableOptions, metrics: Sequence[Metric]) -> None:
    """Refuses, before any work, a name in `columns` that is no metric, SD or number."""
    words = [name for name in options.names([]) if not name[0].isdigit()]
    replace(options, columns=words).check([*parts.metric_columns(metrics), _SD])


def curves_document(curves: Curves, options: TableOptions = DEFAULT_OPTIONS) -> Document:
    """The document of `curve`. `columns` may name points to keep, and further tables to show."""
    levels = [point.standings for point in curves.points]
    first, dataset = levels[0].metric, levels[0].datasets[0]
    sizes = [point.train_rows for point in curves.points]
    if curves.over == NOISE:
        by, charts = "share of training labels flipped", noise_charts(levels, always=True)
        points = [Column(f"{v.noise.rate:g}", f"{100 * v.noise.rate:g}%") for v in levels]
        places = [str(level.noise) for level in levels]
    else:
        by = "number of training rows"
        charts = [line_chart(levels, [dataset], sizes, "training rows")]
        points = [Column(f"{size:.0f}", f"{size:,.0f}") for size in sizes]
        places = [f"{point.heading} training rows" for point in points]
    subjects = [*parts.metric_columns(levels[0].metrics), _SD]
    options.check([*points, *subjects])
    kept = [points.index(point) for point in options.named(points)] or range(len(points))

    def table(title: str, metric: Metric, notes: Sequence[str], of_sd: bool = False) -> Table:
        cells = [
            [label, *(_cell(levels[n], levels[n].column(label)[0], metric, of_sd) for n in kept)]
            for label in levels[0].labels
        ]
        header = ["Learner", *(points[n].heading for n in kept)]
        return Table(title, header, cells, notes, is_matrix=True)

    rows = [row for level in levels for row in level.rows]
    errors = ((r.label, at, r.error) for v, at in zip(levels, places, strict=True) for r in v.rows)
    notes = [*_method(curves, levels), *parts.gap_notes(rows, [first]), *failures(errors, "with")]
    main, further = table(f"{dataset}: {first.name} by {by}", first, notes), {}
    if any(not math.isnan(row.spread(first)) for row in rows):
        title = f"Standard deviation of {first.name} between folds"
        further[_SD.name] = table(title, first, (), of_sd=True)
    for metric in levels[0].metrics[1:]:
        further[metric.key] = table(metric.title, metric, parts.gap_notes(rows, [metric]))
    unasked = [_SD.name] if tuple(levels[0].metrics) == USUAL_METRICS else list(further)
    shown = [subject.name for subject in options.named(subjects)] or unasked
    return Document(
        title=f"{'Noise' if curves.over == NOISE else 'Learning'} curves on {dataset}",
        tables=options.titled([main, *(further[name] for name in shown if name in further)]),
        records=curves.records,
        conclusion=list(_conclusion(levels, places)),
        charts=charts,
        appendix=[each for name, each in further.items() if name not in shown],
    )


def _cell(level: Standings, row: LearnerResult, metric: Metric, of_sd: bool) -> str:
    if row.error:
        return "failed"
    if of_sd:
        return fixed(row.spread(metric), metric.digits)
    return parts.matrix_cell(level, row, metric)


def _method(curves: Curves, levels: Sequence[Standings]) -> Iterator[str]:
    last, rows = curves.points[-1], [row for level in levels for row in level.rows]
    design, metric = last.design, last.standings.metric
    if curves.over == NOISE:
        kind = f" The noise is {design.noise.kind} noise." * (design.noise.kind in (PAIR, BOUNDARY))
        design, how = replace(design, noise=NO_NOISE), f"Their labels are never flipped.{kind}"
    elif design.keeps_order:
        how = "A fold trains on its latest rows, and a size is the mean over the folds."
    else:
        how = "The training rows of each size are among those of the next."
    yield f"{design.describe([len(last.datasets[0])])}. Every point has the same test rows. {how}"
    yield from parts.class_notes(last.rows)
    yield from parts.learner_notes(last.standings, last.rows)
    if metric.note:
        yield metric.note
    if reason := last.standings.paired_test.why_none:
        yield f"No difference is tested for significance: {reason}."
    elif any(level.outcome(row) for level in levels for row in level.rows):
        yield f"{parts.marks_note(last.standings)} Each point is tested alone."
    if all(row.planned == 1 for row in rows):
        yield "One test set gives no standard deviation, and so no bands. Add --repeats 10."


def _conclusion(levels: Sequence[Standings], places: Sequence[str]) -> Iterator[str]:
    for end in dict.fromkeys([0, len(levels) - 1]):
        level = levels[end]
        if best := [row for row in level.rows if level.is_best(row)]:
            yield parts.best_sentence(f"{level.datasets[0]} with {places[end]}", best, level.metric)
