"""Cells, notes and small tables that several commands make from their rows of results."""

import math
from collections.abc import Iterable, Mapping, Sequence

from mdem_ref.core.wording import plural
from mdem_ref.data.examples import Schema
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.purge import Purge
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.evaluation.standings import Standings
from mdem_ref.reporting.document import Best, Table, count, fixed, grouped, in_words
from mdem_ref.reporting.table_options import Column

MARKS = {"win": "+", "loss": "-", "tie": "", None: ""}
LEARNER = Column("learner", "Learner", is_text=True)
GAIN = Column("gain_ratio", "Gain", "Gain is accuracy per second.")
MOST_CLASSES_UNASKED = 30  # More would make a confusion matrix too wide for the page.


def table_of(
    title: str, columns: Sequence[Column], rows: Iterable[Mapping[str, str]], notes: Iterable[str]
) -> Table:
    """A table of these columns. Each row gives its cells by name, and may lack some."""
    cells = [tuple(row.get(column.name, "") for column in columns) for row in rows]
    text_columns = [place for place, column in enumerate(columns) if column.is_text]
    header = [column.heading for column in columns]
    return Table(title, header, cells, list(filter(None, notes)), text_columns)


def learner_table(
    title: str,
    columns: Sequence[Column],
    learners: Mapping[str, Mapping[str, str] | None],
    notes: Iterable[str],
) -> Table:
    """A row for each learner, with its cells by name, or None if it failed."""
    failed = {columns[0].name: "failed"}
    rows = ({LEARNER.name: name, **(cells or failed)} for name, cells in learners.items())
    return table_of(title, [LEARNER, *columns], rows, notes)


def column_notes(columns: Iterable[Column]) -> list[str]:
    return list(dict.fromkeys(column.note for column in columns if column.note))


def at_noise(noise: float) -> str:
    return f" with {100 * noise:.10g}% noise" if noise else ""


def sizes_title(schema: Schema, rows: int, test_rows: int | None = None) -> str:
    size = (
        plural(rows, "row")
        if test_rows is None
        else f"{rows:,} training and {test_rows:,} test rows"
    )
    attributes = plural(len(schema.attributes) + len(schema.text_names), "attribute")
    classes = plural(len(schema.classes), "class", "classes")
    return f"{schema.name}: {size}, {attributes}, {classes}"


def figure_in_words(value: float, metric: Metric) -> str:
    return fixed(value, metric.digits) + "%" * metric.per_cent


def metric_columns(metrics: Iterable[Metric]) -> list[Column]:
    return [Column(metric.key, metric.heading, metric.note) for metric in metrics]


def metric_cells(standings: Standings, row: LearnerResult) -> dict[str, str]:
    """The row's figures by key. That of the deciding metric is bold if it is the best."""
    cells = {metric.key: fixed(row[metric.key], metric.digits) for metric in standings.metrics}
    if standings.is_best(row):
        cells[standings.metric.key] = Best(cells[standings.metric.key])
    return cells


def matrix_cell(standings: Standings, row: LearnerResult, metric: Metric, sd: bool = False) -> str:
    """A figure with its SD if asked, and with its mark and bold type if the metric decides."""
    text, spread = fixed(row[metric.key], metric.digits), row.spread(metric)
    if sd and not math.isnan(spread):
        text += f" ± {fixed(spread, metric.digits)}"
    if metric != standings.metric:
        return text
    text = f"{text} {MARKS[standings.outcome(row)]}".strip()
    return Best(text) if standings.is_best(row) else text


def best_sentence(dataset: str, best: Sequence[LearnerResult], metric: Metric) -> str:
    names, one = in_words([row.label for row in best]), len(best) == 1
    claim = f"{'has' if one else 'have'} the best {metric.name}"
    if metric.key == "accuracy":
        claim = f"{'is' if one else 'are'} the most accurate"
    return f"On {dataset}, {names} {claim}, at {figure_in_words(best[0][metric.key], metric)}."


def marks_note(standings: Standings) -> str:
    by = "" if standings.metric.key == "accuracy" else f" in {standings.metric.name}"
    return (
        f"Marks + and -: significantly better and worse{by} than {standings.reference} "
        f"({standings.paired_test.name} at {standings.alpha:g})."
    )


def gap_notes(rows: Iterable[LearnerResult], metrics: Sequence[Metric]) -> list[str]:
    """Why a figure is n/a."""
    lacking = grouped(
        ((metric.name, reason), row.label)
        for row in rows
        for metric in metrics
        if (reason := row.gaps.get(metric.key))
    )
    return [f"There is no {name} for {in_words(at)}: {why}." for (name, why), at in lacking.items()]


def failure_notes(rows: Iterable[LearnerResult]) -> list[str]:
    return [f"{row.label} failed: {row.error}" for row in rows if row.error]


def failure_sentences(rows: Iterable[LearnerResult]) -> list[str]:
    failed = [row.label for row in rows if row.error]
    return [f"There is no result for {in_words(failed)}, which failed."] if failed else []


def purge_table(dataset: str, purges: Mapping[str, Purge], noisy: bool) -> Table:
    header = ["Filter", "Purged %", *(["Precision", "Recall", "F1"] if noisy else [])]
    rows = [
        [name, fixed(100 * p.share, 1), *(fixed(x, 3) for x in (p.precision, p.recall, p.f1))]
        for name, p in purges.items()
    ]
    notes = ["Precision, recall and F1 are at finding the rows that were given noise."] * noisy
    title = f"{dataset}: training rows that the filters purged"
    return Table(title, header, [row[: len(header)] for row in rows], notes)


def confusion_table(title: str, matrix: Mapping[str, Mapping[str, float]]) -> Table:
    predicted = next(iter(matrix.values()))
    rows = [[actual, *map(count, cells.values())] for actual, cells in matrix.items()]
    return Table(f"{title}: confusion matrix", ["actual \\ predicted", *predicted], rows)


def confusion_tables(rows: Iterable[LearnerResult], *, with_noise: bool = False) -> list[Table]:
    return [
        confusion_table(f"{r.label} on {r.dataset}{at_noise(r.noise) * with_noise}", r.matrix)
        for r in rows
        if r.confusion
    ]
