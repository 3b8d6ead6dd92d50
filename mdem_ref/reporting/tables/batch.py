"""What `train -l best` and `predict` have to show besides their files."""

from dataclasses import replace

from mdem_ref.core.wording import plural
from mdem_ref.evaluation.metrics import ACCURACY
from mdem_ref.jobs.choice import Choice
from mdem_ref.jobs.predict import Predictions
from mdem_ref.reporting.document import Document
from mdem_ref.reporting.formats import render
from mdem_ref.reporting.tables.comparison import comparison_document
from mdem_ref.reporting.tables.parts import MOST_CLASSES_UNASKED, confusion_table, figure_in_words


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
