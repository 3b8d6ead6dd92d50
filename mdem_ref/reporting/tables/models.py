"""What `explain`, `train` and `predict` show of a model: its reliance, choice and scores."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mdem_ref.base.errors import plural
from mdem_ref.batch.explain import Explanation
from mdem_ref.batch.predict import Predictions
from mdem_ref.batch.train import Choice
from mdem_ref.evaluation.metrics import ACCURACY
from mdem_ref.reporting.charts import COLOURS
from mdem_ref.reporting.document import Chart, Document, in_words, shortened
from mdem_ref.reporting.formats import render
from mdem_ref.reporting.table_options import Column
from mdem_ref.reporting.tables.comparison import comparison_document
from mdem_ref.reporting.tables.parts import (
    MOST_CLASSES_UNASKED,
    class_note,
    confusion_table,
    decimals,
    figure_in_words,
    table_of,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 25

_NAMED_IN_CONCLUSION = 3


def reliance_chart(explanation: Explanation) -> Chart:
    """The strongest at the top, with one standard deviation between the shuffles either way."""
    shown = explanation.table.dropna(subset="reliance").head(_MOST_BARS)
    effect = (
        "Probability moved, in points"
        if explanation.has_probabilities
        else "Rows that change class, %"
    )

    def draw(figure: "Figure") -> None:
        axes, places = figure.subplots(), range(len(shown))
        spread = shown["reliance_sd"].fillna(0)
        axes.barh(places, shown["reliance"], 0.7, xerr=spread, color=COLOURS[0], ecolor="#333333")
        if cutoff := explanation.cutoff:
            axes.axvspan(0, cutoff, color="white", alpha=0.6, zorder=3)
            label = "What a screened-out column may reach"
            axes.axvline(cutoff, color="#333333", linestyle="--", zorder=4, label=label)
            axes.legend(loc="lower right")
        axes.set_yticks(places, [shortened(name) for name in shown["column"]])
        axes.set_ylim(len(shown) - 0.4, -0.6)
        axes.set_xlim(0, max(1, 1.05 * (shown["reliance"] + spread).max()))
        axes.grid(axis="y", visible=False)
        axes.set_xlabel(f"{effect}, when the column is shuffled")

    title, columns = f"What {shortened(explanation.model, 60)} relies on", len(explanation.table)
    if len(shown) < columns:
        which = "strongest" if explanation.cutoff is None else "shortlisted"
        title += f": {len(shown)} {which} of {columns:,} columns"
    return Chart(title, draw, (8.0, 1.4 + 0.28 * len(shown)))


def explanation_document(explanation: Explanation) -> Document:
    """One table, its chart, and a record for each column."""
    columns = [
        Column("column", "Column"),
        Column("reliance", "Reliance", decimals(2)),
        Column("reliance_sd", "SD", decimals(2)),
    ]
    if explanation.cutoff is not None:
        columns.append(Column("rank", "Rank", lambda rank: str(rank or "")))
    if explanation.has_probabilities:
        columns.append(Column("changed", "Changed %", decimals(2)))
    for m in explanation.scores.metrics if explanation.scores else ():
        columns.append(Column(f"{m.key}_change", f"{m.heading} change", decimals(m.digits)))
    records: Any = explanation.table.to_dict("records")
    title = f"What {explanation.model} relies on"
    measured = [each for each in records if not math.isnan(each["reliance"])]
    first = measured[:_NAMED_IN_CONCLUSION]
    strongest = [each["column"] for each in first if each["rank"] and each["reliance"] > 0]
    conclusion = "No shuffle of one column changes an answer."
    if explanation.cutoff:
        conclusion = "No column stands out from the others."
    if strongest:
        then = f", then on {in_words(strongest[1:])}" if strongest[1:] else ""
        conclusion = f"{explanation.model} relies most on {strongest[0]}{then}."
    return Document(
        title,
        [table_of(title, columns, measured, _notes(explanation))],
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
            "Reliance is how far a row's probabilities then move on average, in percentage points. "
            "Changed is the share of the rows that get another class."
        )
    times = plural(explanation.repeats, "time")
    notes = [f"Each column was shuffled {times} among {rows}. {meaning} SD is between shuffles."]
    if (cutoff := explanation.cutoff) is not None:
        others = int(explanation.table["reliance"].isna().sum())
        notes.append(
            f"Any one of the {others:,} columns that were screened out may have a reliance of up "
            f"to about {cutoff:.2f}, so a column below that has no rank. Shuffled all at once, "
            f"they have {explanation.others:.2f}."
        )
    notes += class_note(explanation.class_column)
    if scores := explanation.scores:
        known = (m for m in scores.metrics if m.key not in scores.gaps)
        usual = (f"{m.name} {figure_in_words(scores.figures[m.key], m)}" for m in known)
        notes.append(f"With no column shuffled: {', '.join(usual)}.")
        gaps = ((m.name, scores.gaps[m.key]) for m in scores.metrics if m.key in scores.gaps)
        notes += [f"There is no {name}: {reason}." for name, reason in gaps]
    return notes


def choice_document(choice: Choice) -> Document:
    """The table of `compare`, with what was chosen from it."""
    document = comparison_document(choice.comparison)
    said = f"Chosen by {choice.comparison.standings.metric.name}: {choice.winner}."
    if choice.sampled < choice.rows:
        said += f" The table is of a random {choice.sampled:,} of the {choice.rows:,} rows."
    table = document.tables[0]
    return replace(document, tables=[replace(table, notes=[*table.notes, said])])


def scores_text(done: Predictions) -> str:
    """The accuracy, the other metrics and the confusion matrix; or nothing, without labels."""
    if done.accuracy is None:
        return ""
    lines = [f"Accuracy: {done.accuracy:.2f}% on {plural(done.labelled_rows, 'labelled row')}."]
    if scores := done.scores:
        for metric in (each for each in scores.metrics if each.key != ACCURACY.key):
            figure = figure_in_words(scores.figures[metric.key], metric)
            if gap := scores.gaps.get(metric.key):
                figure = f"n/a, as {gap}"
            lines.append(f"{metric.title.removesuffix(', %')}: {figure}.")
        if len(scores.matrix) <= MOST_CLASSES_UNASKED:
            table = confusion_table("Labelled rows", scores.matrix)
            lines += ["", render(Document("", [table]), "table").rstrip()]
    return "\n".join(lines)
