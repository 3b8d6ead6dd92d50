"""Cells, notes and small tables that several commands make from their rows of results."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from mdem_ref.base.errors import install_hint, plural, shown
from mdem_ref.base.schema import Schema
from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.results import LearnerResult, tuned_values
from mdem_ref.evaluation.standings import Standings
from mdem_ref.reporting.document import (
    Best,
    BestMark,
    Table,
    brief,
    count,
    fixed,
    grouped,
    in_words,
)
from mdem_ref.reporting.table_options import Column

MARKS = {"win": "+", "loss": "-", "tie": "", None: ""}
LEARNER = Column("learner", "Learner")
GAIN = Column("gain_ratio", "Gain", brief, "Gain is accuracy per second.")
HONEST_NOTE = (
    "The honest figure keeps copies of a row in one fold and leaves out row ids, as the Explorer "
    "does not. It decides the best, the marks and the ranks."
)
PURGED = "training rows that the filters purged"
MOST_CLASSES_UNASKED = 30  # More would make a confusion matrix too wide for the page.

_PUBLISHED_MDEM = re.compile(r"(mdem\d+|(weka\.classifiers\.misc\.)?mdem)(\s|$)", re.IGNORECASE)


def decimals(digits: int, missing: str = "n/a") -> Callable[[float], str]:
    return partial(fixed, decimals=digits, missing=missing)


def table_of(
    title: str, columns: Sequence[Column], rows: Iterable[Mapping[str, Any]], notes: Iterable[str]
) -> Table:
    """A table of these columns. Each row gives its values by name, and may lack some."""
    cells = [tuple(column.cell(row.get(column.name, "")) for column in columns) for row in rows]
    text_columns = [place for place, column in enumerate(columns) if not column.show]
    header = [column.heading for column in columns]
    return Table(title, header, cells, list(filter(None, notes)), text_columns)


def results_table(
    title: str,
    standings: Standings,
    rows: Sequence[LearnerResult],
    columns: Sequence[Column],
    method: str,
) -> Table:
    """The main table of `compare` and `stream`: a row for each learner on one dataset."""
    metric = standings.metric

    def values(row: LearnerResult) -> dict[str, Any]:
        if row.error:
            return {LEARNER.name: row.label, columns[0].name: "failed"}
        mark = MARKS[standings.outcome(row)]
        found = {**row.fields(), LEARNER.name: row.label, "sd": row.spread(metric), "marks": mark}
        if standings.is_best(row):
            deciding = f"honest_{metric.key}" if row.honest else metric.key
            found[deciding] = Best(fixed(row.judged[metric.key], metric.digits))
            found["marks"] = BestMark(f"{mark} {BestMark.WORD}".strip())
        return found

    notes = [
        f"{method}.",
        *learner_notes(standings, rows),
        " ".join(column_notes(sorted(columns, key=lambda column: column.name != "marks"))),
        *gap_notes(rows, standings.metrics),
        *_sample_notes(rows, standings.metrics),
        *(f"{row.label} failed: {row.error}" for row in rows if row.error),
    ]
    return table_of(title, [LEARNER, *columns], map(values, rows), notes)


def column_notes(columns: Iterable[Column]) -> list[str]:
    return list(dict.fromkeys(column.note for column in columns if column.note))


def at_noise(noise: Noise) -> str:
    return f" with {noise}" if noise else ""


def sizes_title(schema: Schema, rows: int, test_rows: int | None = None) -> str:
    size = (
        plural(rows, "row")
        if test_rows is None
        else f"{rows:,} training and {test_rows:,} test rows"
    )
    attributes = plural(len(schema.attributes) + len(schema.text_names), "attribute")
    classes = plural(len(schema.classes), "class", "classes")
    return f"{schema.name}: {size}, {attributes}, {classes} of {shown(schema.target.name)}"


def figure_in_words(value: float, metric: Metric) -> str:
    return fixed(value, metric.digits) + "%" * metric.per_cent


def metric_columns(metrics: Iterable[Metric]) -> list[Column]:
    return [Column(m.key, m.heading, decimals(m.digits), m.note) for m in metrics]


def matrix_cell(standings: Standings, row: LearnerResult, metric: Metric, sd: bool = False) -> str:
    """A figure with its SD if asked, and with its mark and bold type if the metric decides."""
    text, spread = fixed(row[metric.key], metric.digits), row.spread(metric)
    if sd and not math.isnan(spread):
        text += f" ± {fixed(spread, metric.digits)}"
    if row.honest:
        text += f" (honest {fixed(row.honest[metric.key], metric.digits)})"
    if metric != standings.metric:
        return text
    text = f"{text} {MARKS[standings.outcome(row)]}".strip()
    return Best(text) if standings.is_best(row) else text


def best_sentence(dataset: str, best: Sequence[LearnerResult], metric: Metric) -> str:
    names, one = in_words([row.label for row in best]), len(best) == 1
    claim = f"{'has' if one else 'have'} the best {metric.name}"
    if metric.key == "accuracy":
        claim = f"{'is' if one else 'are'} the most accurate"
    figure = figure_in_words(best[0].judged[metric.key], metric)
    return f"On {dataset}, {names} {claim}, at {'an honest ' * bool(best[0].honest)}{figure}."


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


def _sample_notes(rows: Sequence[LearnerResult], metrics: Sequence[Metric]) -> list[str]:
    if not (shares := [row["sampled_share"] for row in rows if "sampled_share" in row.figures]):
        return []
    names = in_words([metric.name for metric in metrics if metric.needs != "confusion"])
    return [
        f"The stream is long, so the figures for {names} come from a random sample of about 1 in "
        f"{1 / shares[0]:,.0f} scored rows, the same for every learner."
    ]


def failure_sentences(rows: Iterable[LearnerResult]) -> list[str]:
    failed = [row.label for row in rows if row.error]
    return [f"There is no result for {in_words(failed)}, which failed."] if failed else []


def purge_tables(
    title: str,
    rows: Iterable[LearnerResult],
    noisy: bool,
    name_of: Callable[[LearnerResult], str] = attrgetter("filter"),
) -> list[Table]:
    """One table with a row for each filter, or none if there is no filter."""
    header = ["Filter", "Purged %", *(["Precision", "Recall", "F1"] if noisy else [])]
    cells = []
    for name, purge in {name_of(row): row.purge for row in rows if row.purge}.items():
        share, *finding = purge.fields(noisy).values()
        cells.append([name, fixed(100 * share, 1), *(fixed(each, 3) for each in finding)])
    notes = ["Precision, recall and F1 are at finding the rows that were given noise."] * noisy
    return [Table(title, header, cells, notes)] if cells else []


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


def learner_notes(
    standings: Standings, rows: Sequence[LearnerResult], *, tuning: bool = True
) -> list[str]:
    honest = [HONEST_NOTE] * any(row.honest for row in rows)
    chosen = [f"{label} chose {values}." for label, values in tuned(rows).items() if tuning]
    how = [*chosen, *_evolving_notes(standings, rows), *_interpreted_notes(rows)]
    positives = ((row.figures.get("positive"), row.dataset) for row in rows)
    return [*_by_dataset("positive class", positives), *honest, *_legend(rows), *how]


def tuned(rows: Sequence[LearnerResult]) -> dict[str, str]:
    """What tune(...) chose, by label."""
    labels = dict.fromkeys(row.label for row in rows if "tuned" in row.figures)
    return {label: tuned_values(row for row in rows if row.label == label) for label in labels}


def class_note(name: str) -> list[str]:
    """A sentence that names the class; none for a model from Python, whose class has no name."""
    return [f"The class is {shown(name)}."] if name else []


def class_notes(rows: Iterable[LearnerResult]) -> list[str]:
    """Which column is predicted, for a table whose title does not say."""
    return _by_dataset("class", ((row.class_column or None, row.dataset) for row in rows))


def _by_dataset(what: str, found: Iterable[tuple[str | None, str]]) -> list[str]:
    """A sentence that names it, with the datasets where they differ; or none."""
    places = grouped((shown(name), dataset) for name, dataset in found if name is not None)
    each = (name + f" in {in_words(at)}" * (len(places) > 1) for name, at in places.items())
    return [f"The {what} is {'; '.join(each)}."] if places else []


def _interpreted_notes(rows: Sequence[LearnerResult]) -> list[str]:
    slowed = {row.label: None for row in rows if any(each.interpreted for each in row.records)}
    note = (
        f"{in_words(list(slowed))} ran interpreted, which takes longer than the algorithm needs. "
        f"For compiled times, {install_hint('fast')}."
    )
    return [note] if slowed else []


def _legend(rows: Sequence[LearnerResult]) -> list[str]:
    named = {
        "Learners": {row.learner: row.spec for row in rows if row.spec and row.spec != row.learner},
        "Filters": {row.filter: row.filter_spec for row in rows if row.filter_spec},
    }
    return [
        f"{kind}: {'; '.join(f'{name} = {spec}' for name, spec in specs.items())}."
        for kind, specs in named.items()
        if specs
    ]


def _evolving_notes(standings: Standings, rows: Sequence[LearnerResult]) -> list[str]:
    """Whether MDEM learned from the test rows, which can move its figures by several points."""
    mdem = (r for r in rows if r.evolves is not None or _PUBLISHED_MDEM.match(r.spec or r.learner))
    groups = grouped((row.evolves, row.learner) for row in mdem)
    if groups and standings.design and standings.design.command == "stream":
        return ["MDEM learned from the rows' labels, and not from its own predictions."]
    # "MDEM" alone would seem to take in mdem-auto, which never learns from test rows.
    relatives = (row for row in rows if not any(row.learner in names for names in groups.values()))
    by_name = len(groups) > 1 or any("mdem" in (r.spec or r.learner).lower() for r in relatives)
    sentences = []
    for evolves, names in groups.items():
        subject = in_words(names) if by_name else "MDEM"
        its, was = ("their", "were") if by_name and len(names) > 1 else ("its", "was")
        if evolves is None:
            sentences.append(f"It is not recorded whether {subject} learned from the test rows.")
        elif evolves:
            sentences.append(f"{subject} learned from the test rows, by {its} own predictions.")
        else:
            sentences.append(f"{subject} {was} frozen, and did not learn from the test rows.")
    return [" ".join(sentences)] if sentences else []
