"""The report on a grid of learners and datasets."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mdem_ref.core.wording import plural
from mdem_ref.evaluation.metrics import USUAL_METRICS
from mdem_ref.evaluation.rows import Row, mean
from mdem_ref.evaluation.standings import Grid, Standings
from mdem_ref.reporting.charts.critical_difference import critical_difference_chart
from mdem_ref.reporting.charts.speed import speed_chart
from mdem_ref.reporting.document import Chart, Document, Table, brief, failures, fixed, in_words
from mdem_ref.reporting.tables import ranks
from mdem_ref.reporting.tables import rows as shared
from mdem_ref.reporting.tables.rows import at_noise

_DETAILS = {
    "kappa_temporal": "Kappa-temporal",
    "seconds": "CPU seconds for one repeat",
    "purged": "Share of training rows purged",
    "noise_f1": "The filter's F1 at finding the noise",
}
_MOST_CONFUSION_CELLS = 20_000  # More would make the page slow to open.


def grid_document(
    grid: Grid, levels: Sequence[Standings], confusion: bool = False, rerun: str = ""
) -> Document:
    tables, charts, conclusion = [], [], []
    details: list[Table] = []
    for level in levels:
        main, summary = _main_table(grid, level), ranks.summary_table(level)
        if summary.rows:
            tables += [main, summary]
        else:
            tables.append(replace(main, notes=[*main.notes, *summary.notes]))
        (details if grid.metrics == USUAL_METRICS else tables).extend(_metric_tables(level))
        details += [*ranks.pair_tables(level), *_detail_tables(level)]
        charts += _speed_charts(level)
        conclusion.append(ranks.conclusion(level))
    if diagram := rank_diagram(levels):
        charts.insert(0, diagram)
    records = {id(row): record for level in levels for row, record in _records(level, confusion)}
    sizes = (plural(len(levels[0].rivals), "learner"), plural(len(levels[0].datasets), "dataset"))
    return Document(
        title=" on ".join(sizes),
        tables=[
            *tables,
            *(shared.confusion_tables(grid.rows, with_noise=True) if confusion else []),
        ],
        records=[records[id(row)] for row in grid.rows],
        conclusion=[*conclusion, *_unfinished(grid)],
        charts=charts,
        appendix=[*details, *_provenance(grid), *([] if confusion else _unasked_confusions(grid))],
        rerun=rerun,
    )


def rank_diagram(levels: Sequence[Standings]) -> Chart | None:
    """For the levels that have enough datasets."""
    rankings = {
        f"{plural(len(r.datasets), 'dataset')}{at_noise(level.noise)}; "
        f"Nemenyi's test at {level.alpha:g}": r
        for level in levels
        if (r := level.ranking) and r.testable
    }
    return critical_difference_chart(rankings) if rankings else None


def _unfinished(grid: Grid) -> list[str]:
    sentences = []
    if lacking := sum(row.status in ("partial", "missing") for row in grid.rows):
        sentences.append(
            f"The run is unfinished: {lacking:,} of {len(grid.rows):,} cells lack results."
        )
    if failed := sum(row.status == "failed" for row in grid.rows):
        sentences.append(f"Of the {len(grid.rows):,} cells, {failed:,} failed.")
    return [" ".join([*sentences, "Such a cell counts in no figure."])] if sentences else []


def _matrix(level: Standings, title: str, shown: Callable[[Row], str], *notes: str) -> Table:
    def text(row: Row) -> str:
        if row.status == "partial":
            return f"partial {row.done}/{row.planned}"
        return shown(row) if row.status == "done" else row.status

    cells = [[dataset, *map(text, level.on(dataset))] for dataset in level.datasets]
    return Table(title + at_noise(level.noise), ["Dataset", *level.labels], cells, notes)


def _main_table(grid: Grid, level: Standings) -> Table:
    def shown(row: Row) -> str:
        return shared.deciding_cell(level, row, shared.MARKS[level.outcome(row)])

    notes = ["From an Experimenter file. Accuracy pools the folds of each run."]
    if level.design:
        notes = [f"{level.design.describe([dataset['rows'] for dataset in grid.datasets])}."]
    if reason := level.paired_test.why_none:
        notes.append(f"No difference on one dataset is tested for significance: {reason}.")
    else:
        untested = [r.dataset for r in level.column(level.reference) if math.isnan(level.score(r))]
        if untested != level.datasets:
            notes.append(shared.marks_note(level))
        if untested:
            notes.append(
                f"Nothing is tested on {in_words(untested)}, where {level.reference} has no "
                "result. --against names another learner."
            )
    if any(row.status in ("partial", "missing") for row in level.rows):
        notes.append("A partial or missing cell lacks some or all of its tasks, and has no figure.")
    notes += shared.gap_notes(level.rows, [level.metric])
    notes += failures((row.label, row.dataset, row.error) for row in level.rows)
    table = _matrix(level, level.metric.title, shown, *notes)
    return replace(table, text_columns=range(len(table.header)))  # Marks must not shift digits.


def _metric_tables(level: Standings) -> Iterator[Table]:
    for metric in level.metrics[1:]:
        notes = shared.gap_notes(level.rows, [metric])
        yield _matrix(level, metric.title, partial(shared.figure, metric=metric), *notes)


def _detail_tables(level: Standings) -> Iterator[Table]:
    def shown(name: str, row: Row) -> str:
        if name not in row.figures:
            return ""
        return brief(row[name]) if name == "seconds" else fixed(row[name], 3)

    for name, title in _DETAILS.items():
        if any(name in row.figures for row in level.rows):
            yield _matrix(level, title, partial(shown, name))


def _speed_charts(level: Standings) -> list[Chart]:
    """Means are taken over the same datasets for every learner."""
    datasets, key = level.ranking.datasets if level.ranking else level.datasets, level.metric.key
    totals = []
    for label in level.labels:
        rows = [level.cells[dataset, label] for dataset in datasets]
        figures = {key: mean(r[key] for r in rows), "seconds": sum(r["seconds"] for r in rows)}
        totals.append(replace(rows[0], figures=figures))
    if all(math.isnan(row["seconds"] + row[key]) for row in totals):
        return []
    place = f"Mean and total over {plural(len(datasets), 'dataset')}{at_noise(level.noise)}"
    return [speed_chart(place, totals, level.metric)]


def _provenance(grid: Grid) -> Iterator[Table]:
    if grid.datasets:
        rows = [
            [d["name"], f"{d['rows']:,}", f"{d['attributes']:,}", f"{len(d['classes']):,}", start]
            for d in grid.datasets
            for start in [d["file_hash"][:16]]
        ]
        header = ["Dataset", "Rows", "Attributes", "Classes", "File's SHA-256 begins"]
        yield Table("Data", header, rows)
    if grid.versions:
        yield Table("Versions", ["Of", "Version"], list(grid.versions.items()), (), (0, 1))


def _unasked_confusions(grid: Grid) -> list[Table]:
    rows = [
        r for r in grid.rows if len(r.classes) <= shared.MOST_CLASSES_UNASKED and not r.is_baseline
    ]
    if sum(len(row.classes) ** 2 for row in rows) <= _MOST_CONFUSION_CELLS:
        return shared.confusion_tables(rows, with_noise=True)
    return [Table("Confusion matrices", [""], [], ["They are many. Add --confusion to see them."])]


def _records(level: Standings, confusion: bool) -> Iterator[tuple[Row, dict[str, Any]]]:
    ranking = level.ranking
    adjusted = ranking.holm_against(level.reference) if ranking else {}
    for row in level.rows:
        across = {
            "status": row.status,
            "mean_rank": ranking and ranking.mean_ranks.get(row.label),
            "holm_p": adjusted.get(row.label),
            "friedman_p": ranking.friedman[1] if ranking and ranking.testable else None,
        }
        matrix = {"confusion": row.matrix} if confusion and row.confusion else {}
        yield row, {**level.fields(row), **across, **matrix}
