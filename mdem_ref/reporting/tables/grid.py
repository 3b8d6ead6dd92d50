"""The report on a grid of learners and datasets."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mdem_ref.core.wording import plural
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.grid import Cell, Grid, Level
from mdem_ref.reporting.charts.critical_difference import critical_difference_chart
from mdem_ref.reporting.charts.speed import speed_chart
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
from mdem_ref.reporting.tables import ranks
from mdem_ref.reporting.tables.comparison import (
    MARKS,
    confusion_table,
    describe_design,
    describe_marks,
)
from mdem_ref.reporting.tables.stream import describe_stream

_DETAILS = {
    "kappa": "Kappa",
    "kappa_temporal": "Kappa-temporal",
    "seconds": "CPU seconds for one repeat",
    "purged": "Share of training rows purged",
    "noise_f1": "The filter's F1 at finding the noise",
}
_MOST_CLASSES = 30
_MOST_CONFUSION_CELLS = 20_000  # More would make the page slow to open.


def grid_document(
    grid: Grid, levels: Sequence[Level], confusion: bool = False, rerun: str = ""
) -> Document:
    tables, details, charts, conclusion = [], [], [], []
    for level in levels:
        accuracy, summary = _accuracy_table(grid, level), ranks.summary_table(level)
        if summary.rows:
            tables += [accuracy, summary]
        else:
            tables.append(replace(accuracy, notes=[*accuracy.notes, *summary.notes]))
        details += [*ranks.pair_tables(level), *_figure_tables(level)]
        charts += _speed_charts(level)
        conclusion.append(ranks.conclusion(level))
    if diagram := rank_diagram(levels):
        charts.insert(0, diagram)
    records = {id(cell): record for level in levels for cell, record in _records(level, confusion)}
    sizes = (plural(len(levels[0].rivals), "learner"), plural(len(levels[0].datasets), "dataset"))
    return Document(
        title=" on ".join(sizes),
        tables=[*tables, *(_confusion_tables(grid.cells) if confusion else [])],
        records=[records[id(cell)] for cell in grid.cells],
        conclusion=[*conclusion, *_unfinished(grid)],
        charts=charts,
        appendix=[*details, *_provenance(grid), *([] if confusion else _unasked_confusions(grid))],
        rerun=rerun,
    )


def rank_diagram(levels: Sequence[Level]) -> Chart | None:
    """For the levels that have enough datasets."""
    rankings = {
        f"{plural(len(r.datasets), 'dataset')}{ranks.at_noise(level.noise)}; "
        f"Nemenyi's test at {level.alpha:g}": r
        for level in levels
        if (r := level.ranking) and r.testable
    }
    return critical_difference_chart(rankings) if rankings else None


def _unfinished(grid: Grid) -> list[str]:
    sentences = []
    if lacking := sum(cell.status in ("partial", "missing") for cell in grid.cells):
        sentences.append(
            f"The run is unfinished: {lacking:,} of {len(grid.cells):,} cells lack results."
        )
    if failed := sum(cell.status == "failed" for cell in grid.cells):
        sentences.append(f"Of the {len(grid.cells):,} cells, {failed:,} failed.")
    return [" ".join([*sentences, "Such a cell counts in no figure."])] if sentences else []


def _method(grid: Grid, level: Level) -> str:
    if grid.design is None:
        return "From an Experimenter file. Accuracy pools the folds of each run."
    if isinstance(grid.design, Design):
        return f"{describe_design(replace(grid.design, noise=level.noise))}."
    design = replace(grid.design, noise=level.noise)
    warm_ups = {design.warm_up_of(dataset["rows"]) for dataset in grid.datasets}
    text = describe_stream(design, max(warm_ups))
    if len(warm_ups) > 1:
        text += ". A short stream is scored after a fifth of its rows"
    if grid.repeats > 1:
        text += f". Figures are means of {grid.repeats} repeats, each with the next seed"
    return f"{text}."


def _matrix(level: Level, title: str, shown: Callable[[Cell], str], *notes: str) -> Table:
    def text(cell: Cell) -> str:
        if cell.status == "partial":
            return f"partial {cell.done}/{cell.planned}"
        return shown(cell) if cell.status == "done" else cell.status

    rows = [[d, *(text(level.cells[d, label]) for label in level.labels)] for d in level.datasets]
    return Table(title + ranks.at_noise(level.noise), ["Dataset", *level.labels], rows, notes)


def _accuracy_table(grid: Grid, level: Level) -> Table:
    def shown(cell: Cell) -> str:
        test = level.t_test(cell)
        mark = MARKS[test.outcome(level.alpha)] if test else ""
        text = f"{fixed(cell.accuracy, 2)} {mark}".strip()
        return Best(text) if level.is_best(cell) else text

    cells, notes = level.cells.values(), [_method(grid, level)]
    if any(cell.fold_accuracies for cell in cells):
        untested = [c.dataset for c in level.column(level.reference) if c.status != "done"]
        if untested != level.datasets:
            notes.append(describe_marks(level.reference, level.alpha))
        if untested:
            notes.append(
                f"Nothing is tested on {in_words(untested)}, where {level.reference} has no "
                "result. --against names another learner."
            )
    if any(cell.status in ("partial", "missing") for cell in cells):
        notes.append("A partial or missing cell lacks some or all of its tasks, and has no figure.")
    notes += failures((cell.label, cell.dataset, cell.error) for cell in cells)
    table = _matrix(level, "Accuracy, %", shown, *notes)
    return replace(table, text_columns=range(len(table.header)))  # Marks must not shift digits.


def _figure_tables(level: Level) -> Iterator[Table]:
    def shown(name: str, cell: Cell) -> str:
        if name not in cell.figures:
            return ""
        return brief(cell.figures[name]) if name == "seconds" else fixed(cell.figures[name], 3)

    for name, title in _DETAILS.items():
        if any(name in cell.figures for cell in level.cells.values()):
            yield _matrix(level, title, partial(shown, name))


def _speed_charts(level: Level) -> list[Chart]:
    """Means are taken over the same datasets for every learner."""
    datasets = level.ranking.datasets if level.ranking else level.datasets
    points = [
        (
            label,
            math.fsum(level.cells[d, label].figures["seconds"] for d in datasets),
            math.fsum(level.cells[d, label].accuracy for d in datasets) / len(datasets),
        )
        for label in level.labels
    ]
    if all(math.isnan(seconds + accuracy) for _, seconds, accuracy in points):
        return []
    place = f"{plural(len(datasets), 'dataset')}{ranks.at_noise(level.noise)}"
    return [speed_chart(f"Mean accuracy against total time, on {place}", points)]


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


def _confusion_tables(cells: Sequence[Cell]) -> list[Table]:
    return [
        confusion_table(f"{c.label} on {c.dataset}{ranks.at_noise(c.noise)}", c.confusion)
        for c in cells
        if c.confusion
    ]


def _unasked_confusions(grid: Grid) -> list[Table]:
    cells = [c for c in grid.cells if len(c.confusion or ()) <= _MOST_CLASSES and not c.is_baseline]
    if sum(len(cell.confusion or ()) ** 2 for cell in cells) <= _MOST_CONFUSION_CELLS:
        return _confusion_tables(cells)
    return [Table("Confusion matrices", [""], [], ["They are many. Add --confusion to see them."])]


def _records(level: Level, confusion: bool) -> Iterator[tuple[Cell, dict[str, Any]]]:
    ranking = level.ranking
    adjusted = ranking.holm_against(level.reference) if ranking else {}
    for cell in level.cells.values():
        test = level.t_test(cell)
        identity = {name: getattr(cell, name) for name in ("dataset", "learner", "filter", "noise")}
        standing = {
            "best": level.is_best(cell),
            "against": level.reference,
            "outcome": test and test.outcome(level.alpha),
            "p_value": test and test.p_value,
            "error": cell.error,
            "status": cell.status,
            "mean_rank": ranking and ranking.mean_ranks.get(cell.label),
            "holm_p": adjusted.get(cell.label),
            "friedman_p": ranking.friedman[1] if ranking and ranking.testable else None,
        }
        matrix = {"confusion": cell.confusion} if confusion and cell.confusion else {}
        yield cell, {**identity, **cell.figures, **standing, **matrix}
