"""The columns that a model relies on, most first."""

from typing import Any

from mdem_ref.core.wording import plural
from mdem_ref.jobs.explain import Explanation
from mdem_ref.reporting.charts.reliance import reliance_chart
from mdem_ref.reporting.document import Document, in_words
from mdem_ref.reporting.table_options import Column
from mdem_ref.reporting.tables.parts import decimals, figure_in_words, table_of

_NAMED_IN_CONCLUSION = 3


def explanation_document(explanation: Explanation) -> Document:
    """One table, its chart, and a record for each column."""
    columns = [
        Column("column", "Column"),
        Column("reliance", "Reliance", decimals(2)),
        Column("reliance_sd", "SD", decimals(2)),
    ]
    if explanation.has_probabilities:
        columns.append(Column("changed", "Changed %", decimals(2)))
    for m in explanation.scores.metrics if explanation.scores else ():
        columns.append(Column(f"{m.key}_change", f"{m.heading} change", decimals(m.digits)))
    records: Any = explanation.table.to_dict("records")
    title = f"What {explanation.model} relies on"
    strongest = [each["column"] for each in records[:_NAMED_IN_CONCLUSION] if each["reliance"] > 0]
    conclusion = "No shuffle of one column changes an answer."
    if strongest:
        then = f", then on {in_words(strongest[1:])}" if strongest[1:] else ""
        conclusion = f"{explanation.model} relies most on {strongest[0]}{then}."
    return Document(
        title,
        [table_of(title, columns, records, _notes(explanation))],
        records,
        conclusion=[conclusion, "This describes the model. It does not show what causes a class."],
        charts=[reliance_chart(explanation)],
    )


def _notes(explanation: Explanation) -> list[str]:
    rows = plural(explanation.rows, "row")
    if explanation.sampled < explanation.rows:
        rows = f"a random {explanation.sampled:,} of {rows}"
    meaning = "Reliance is the share of the rows that then get another class, in per cent."
    if explanation.has_probabilities:
        meaning = (
            "Reliance is the probability that then moves to other classes, in points for the mean "
            "row. Changed is the share of the rows that get another class."
        )
    times = plural(explanation.repeats, "time")
    notes = [f"Each column was shuffled {times} among {rows}. {meaning} SD is between shuffles."]
    if scores := explanation.scores:
        known = (m for m in scores.metrics if m.key not in scores.gaps)
        usual = (f"{m.name} {figure_in_words(scores.figures[m.key], m)}" for m in known)
        notes.append(f"With no column shuffled: {', '.join(usual)}.")
        gaps = ((m.name, scores.gaps[m.key]) for m in scores.metrics if m.key in scores.gaps)
        notes += [f"There is no {name}: {reason}." for name, reason in gaps]
    return notes
