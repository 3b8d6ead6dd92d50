"""The report on a grid of learners and datasets."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from mdem_ref.base.errors import plural
from mdem_ref.evaluation.metrics import USUAL_METRICS, Metric
from mdem_ref.evaluation.results import LearnerResult, mean
from mdem_ref.evaluation.standings import Grid, Standings, is_best
from mdem_ref.reporting.charts.comparison import gain_charts, noise_charts, speed_chart
from mdem_ref.reporting.charts.score_curves import curve_charts
from mdem_ref.reporting.document import (
    Best,
    Chart,
    Document,
    Table,
    brief,
    failures,
    fixed,
    in_words,
)
from mdem_ref.reporting.table_options import DEFAULT_OPTIONS, Column, TableOptions
from mdem_ref.reporting.tables import parts
from mdem_ref.reporting.tables.filters import detection_tables, gain_conclusions, gain_tables
from mdem_ref.reporting.tables.parts import at_noise, learner_notes
from mdem_ref.reporting.tables.significance import (
    pair_tables,
    pairwise_tables,
    rank_diagram,
    ranking_conclusion,
    summary_columns,
    summary_table,
)
from mdem_ref.reporting.tables.streams import change_tables

_DETAILS = {
    "kappa_temporal": "Kappa-temporal",
    "seconds": "CPU seconds for one repeat",
    "purged": "Share of training rows purged",
    "noise_f1": "The filter's F1 at finding the noise",
}
_FOLDS = re.compile(r" folds?(?=;|$)")  # The heading has the word.
_MOST_COLUMNS = 16  # More learners than this go down the page.
_MOST_CONFUSION_CELLS = 20_000  # More would make the page slow to open.


def grid_document(
    grid: Grid,
    levels: Sequence[Standings],
    confusion: bool = False,
    rerun: str = "",
    options: TableOptions = DEFAULT_OPTIONS,
) -> Document:
    options.check([c for v in levels for c in [*_learners(v), *summary_columns(v)]])
    tables, charts, conclusion = [], [], []
    details: list[Table] = []
    for level in levels:
        main, summary = _main_table(grid, level, options), summary_table(level, options)
        if summary.rows:
            tables += [main, summary]
        else:
            tables.append(replace(main, notes=[*main.notes, *summary.notes]))
        for metric in level.metrics[1:]:
            table = _metric_table(level, metric, options, parts.gap_notes(level.rows, [metric]))
            (details if grid.metrics == USUAL_METRICS else tables).append(table)
        asked, unasked = pairwise_tables(level, options)
        tables += asked
        details += [*unasked, *pair_tables(level), *_detail_tables(level)]
        charts += _speed_charts(level)
        conclusion.append(ranking_conclusion(level))
    gains, detection = gain_tables(levels), detection_tables(levels)
    tables = [*gains, *detection, *tables] if gains else [*tables, *detection]
    tables += _tuning_tables(levels)
    if diagram := rank_diagram(levels):
        charts.insert(0, diagram)
    places = [(name + at_noise(v.noise), v.on(name)) for v in levels for name in v.datasets]
    curves, chart_notes = curve_charts(places)
    tables += [table for place in places for table in change_tables(*place)]
    tables += parts.confusion_tables(grid.rows, with_noise=True) if confusion else []
    records = [
        record | ({"confusion": row.matrix} if confusion and row.confusion else {})
        for row, record in zip(grid.rows, grid.records(levels), strict=True)
    ]
    sizes = (plural(len(levels[0].rivals), "learner"), plural(len(levels[0].datasets), "dataset"))
    return Document(
        title=" on ".join(sizes),
        tables=options.titled(tables),
        records=records,
        conclusion=[*gain_conclusions(levels), *conclusion, *_unfinished(grid)],
        charts=[*gain_charts(levels), *noise_charts(levels), *charts, *curves],
        chart_notes=chart_notes,
        appendix=[*details, *_provenance(grid), *([] if confusion else _unasked_confusions(grid))],
        rerun=rerun,
    )


def _unfinished(grid: Grid) -> list[str]:
    sentences = []
    if lacking := sum(row.status in ("partial", "missing") for row in grid.rows):
        sentences.append(
            f"The run is unfinished: {lacking:,} of {len(grid.rows):,} cells lack results."
        )
    if failed := sum(row.status == "failed" for row in grid.rows):
        sentences.append(f"Of the {len(grid.rows):,} cells, {failed:,} failed.")
    return [" ".join([*sentences, "Such a cell counts in no figure."])] if sentences else []


def _learners(level: Standings) -> list[Column]:
    return [Column(label, label) for label in level.labels]


def _matrix(
    level: Standings,
    title: str,
    shown: Callable[[LearnerResult], str],
    notes: Sequence[str] = (),
    labels: Sequence[str] = (),
) -> Table:
    def text(row: LearnerResult) -> str:
        if row.status == "partial":
            return f"partial {row.done}/{row.planned}"
        return shown(row) if row.status == "done" else row.status

    labels = labels or level.labels
    cells = [[d, *(text(level.cells[d, label]) for label in labels)] for d in level.datasets]
    title, header = title + at_noise(level.noise), ["Dataset", *labels]
    tiers = {row.label: (row.learner, row.filter) for row in level.rows if not row.is_baseline}
    if len({name for _, name in tiers.values()}) < 2:
        tiers = {}
    return Table(title, header, cells, notes, is_matrix=True, tiers=tiers)


def _metric_table(
    level: Standings, metric: Metric, options: TableOptions, notes: Sequence[str]
) -> Table:
    labels = [column.name for column in options.chosen(_learners(level))]
    notes = list(notes)
    if len(labels) < len(level.labels) and metric == level.metric:
        hidden = in_words([label for label in level.labels if label not in labels])
        notes.append(f"Not shown, but counted for the best and the ranks: {hidden}.")
    if options.sd:
        notes.append(_sd_note(level, metric))
    shown = partial(parts.matrix_cell, level, metric=metric, sd=options.sd)
    table = _matrix(level, metric.title, shown, notes, labels)
    if options.mean:
        table = _with_means(table, level, metric)
    if len(labels) > max(_MOST_COLUMNS, len(level.datasets)):
        header, *rows = zip(["Learner", *labels], *table.rows, strict=True)
        table = replace(table, header=header, rows=rows, totals=0, tiers={})
    return replace(table, text_columns=range(len(table.header)))  # Marks must not shift digits.


def _sd_note(level: Standings, metric: Metric) -> str:
    if all(math.isnan(row.spread(metric)) for row in level.rows):
        return "There is no standard deviation: that takes several folds or repeats."
    units = "repeats" if level.design and level.rows[0].planned == level.design.repeats else "folds"
    return f"After ± comes the standard deviation between the {units}."


def _with_means(table: Table, level: Standings, metric: Metric) -> Table:
    """The table with a row of means, over the same datasets for each learner with any figure."""
    figures = np.array([[row.judged[metric.key] for row in level.on(d)] for d in level.datasets])
    has_gap = np.isnan(figures[:, ~np.isnan(figures).all(axis=0)]).any(axis=1)
    left_out = list(compress(level.datasets, has_gap))
    means = dict(zip(level.labels, map(mean, figures[~has_gap].T), strict=True))

    def cell(label: str) -> str:
        text = fixed(means[label], metric.digits)
        best = is_best(metric.sign * means[label], (metric.sign * m for m in means.values()))
        return Best(text) if best and metric == level.metric else text

    notes = [f"The mean leaves out {in_words(left_out)}, where some learner has no figure."]
    rows = [*table.rows, ["Mean", *map(cell, table.header[1:])]]
    return replace(table, rows=rows, totals=1, notes=[*table.notes, *notes * bool(left_out)])


def _main_table(grid: Grid, level: Standings, options: TableOptions) -> Table:
    notes = ["From an Experimenter file. Accuracy pools the folds of each run."]
    if level.design:
        notes = [f"{level.design.describe([dataset['rows'] for dataset in grid.datasets])}."]
    if grid.left_out:
        notes.append(f"The run could not use, and left out: {in_words(grid.left_out)}.")
    notes += [*parts.class_notes(level.rows), *learner_notes(level, level.rows, tuning=False)]
    if reason := level.paired_test.why_none:
        notes.append(f"No difference on one dataset is tested for significance: {reason}.")
    else:
        untested = [r.dataset for r in level.column(level.reference) if math.isnan(level.score(r))]
        if untested != level.datasets:
            notes.append(parts.marks_note(level))
        if untested:
            notes.append(
                f"Nothing is tested on {in_words(untested)}, where {level.reference} has no "
                "result. --against names another learner."
            )
    if any(row.status in ("partial", "missing") for row in level.rows):
        notes.append("A partial or missing cell lacks some or all of its tasks, and has no figure.")
    notes += parts.gap_notes(level.rows, [level.metric])
    notes += failures((row.label, row.dataset, row.error) for row in level.rows)
    return _metric_table(level, level.metric, options, notes)


def _tuning_tables(levels: Sequence[Standings]) -> list[Table]:
    noises = [level.noise for level in levels]
    rows = [
        {"noise": level.noise.name_beside(noises), "learner": label, "tuned": _FOLDS.sub("", text)}
        for level in levels
        for label, text in parts.tuned(level.rows).items()
    ]
    columns = [Column("noise", "Noise")] * any(noises)
    columns += [parts.LEARNER, Column("tuned", "Chosen, in how many folds")]
    return [parts.table_of("What tune chose", columns, rows, ())] if rows else []


def _detail_tables(level: Standings) -> Iterator[Table]:
    def shown(name: str, row: LearnerResult) -> str:
        if name not in row.figures:
            return ""
        return brief(row[name]) if name == "seconds" else fixed(row[name], 3)

    for name, title in _DETAILS.items():
        if any(name in row.figures for row in level.rows):
            yield _matrix(level, title, partial(shown, name))


def _speed_charts(level: Standings) -> list[Chart]:
    """The mean figure against the total time, over the same datasets for every learner."""
    datasets, key = level.ranking.datasets if level.ranking else level.datasets, level.metric.key
    totals = []
    for label in level.labels:
        rows = [level.cells[dataset, label].judged for dataset in datasets]
        figures = {key: mean(r[key] for r in rows), "seconds": sum(r["seconds"] for r in rows)}
        totals.append(replace(rows[0], figures=figures))
    if all(math.isnan(row["seconds"] + row[key]) for row in totals):
        return []
    place = f"Mean and total over {plural(len(datasets), 'dataset')}{at_noise(level.noise)}"
    return [speed_chart(place, totals, level.metric)]


def _provenance(grid: Grid) -> Iterator[Table]:
    rows = []
    for dataset in grid.datasets:
        sizes = (dataset["rows"], dataset["attributes"], len(dataset["classes"]))
        rows.append([dataset["name"], *(f"{size:,}" for size in sizes), dataset["file_hash"][:16]])
    if rows:
        header = ["Dataset", "Rows", "Attributes", "Classes", "File's SHA-256 begins"]
        yield Table("Data", header, rows)
    if grid.versions:
        yield Table("Versions", ["Of", "Version"], list(grid.versions.items()), (), (0, 1))


def _unasked_confusions(grid: Grid) -> list[Table]:
    rows = [
        r for r in grid.rows if len(r.classes) <= parts.MOST_CLASSES_UNASKED and not r.is_baseline
    ]
    if sum(len(row.classes) ** 2 for row in rows) <= _MOST_CONFUSION_CELLS:
        return parts.confusion_tables(rows, with_noise=True)
    return [Table("Confusion matrices", [""], [], ["They are many. Add --confusion to see them."])]
