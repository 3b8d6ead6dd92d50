"""The tables, chart and conclusion of a comparison."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mdem_ref.core.wording import plural
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.crossval.result import Comparison, Standing
from mdem_ref.evaluation.metrics import Purge
from mdem_ref.learners.baselines import MAJORITY
from mdem_ref.reporting.charts.speed import speed_chart
from mdem_ref.reporting.document import (
    Best,
    BestMark,
    Document,
    Table,
    brief,
    count,
    fixed,
    in_words,
)

MARKS = {"win": "+", "loss": "-", "tie": "", None: ""}
_MOST_CLASSES_UNASKED = 30


def comparison_document(
    comparison: Comparison, confusion: bool = False, per_class: bool = False
) -> Document:
    tables, conclusion, charts = [], [], []
    appendix: list[Table] = []
    for data in comparison.datasets:
        name = data.schema.name
        standings = [each for each in comparison.standings if each.result.dataset == name]
        results = [standing.result for standing in standings]
        tables.append(_main_table(data, standings, comparison))
        if purges := {result.filter: result.purge for result in results if result.purge}:
            tables.append(purge_table(name, purges, comparison.design.noise > 0))
        if per_class:
            tables.append(_per_class_table(name, standings))
        if confusion:
            tables.extend(_confusion_tables(standings))
        elif len(data.schema.classes) <= _MOST_CLASSES_UNASKED:
            appendix.extend(_confusion_tables(standings))
        conclusion.append(_conclusion(name, standings))
        points = [(result.label, result.seconds, result.accuracy) for result in results]
        charts.append(speed_chart(f"{name}: accuracy against time", points))
    names = [data.schema.name for data in comparison.datasets]
    subject = in_words(names) if len(names) < 4 else f"{len(names)} datasets"
    return Document(
        title=f"Learners compared on {subject}",
        tables=tables,
        records=[_record(standing, confusion, per_class) for standing in comparison.standings],
        conclusion=conclusion,
        charts=charts,
        appendix=appendix,
    )


def describe_design(design: Design) -> str:
    times = f"{design.repeats} × " if design.repeats > 1 else ""
    kind = "stratified" if design.stratify else "unstratified"
    parts = [f"{times}{design.folds}-fold {kind} cross-validation, seed {design.seed}"]
    if design.noise:
        parts.append(f"{100 * design.noise:g}% of training labels flipped")
    if design.preprocess:
        parts.append(f"preprocessing fitted on training rows: {', '.join(design.preprocess)}")
    return "; ".join(parts)


def describe_marks(against: str, alpha: float) -> str:
    return (
        f"Marks + and -: significantly better and worse than {against} "
        f"(corrected t-test at {alpha:g})."
    )


def _main_table(data: Examples, standings: Sequence[Standing], comparison: Comparison) -> Table:
    schema = data.schema
    sizes = (
        f"{plural(len(data), 'row')}, {plural(len(schema.attributes), 'attribute')}, "
        f"{plural(len(schema.classes), 'class', 'classes')}"
    )
    filtered = any(standing.result.purge for standing in standings)
    against = standings[0].against
    marks = describe_marks(against, comparison.alpha)
    if not any(standing.outcome for standing in standings):
        marks = f"No row could be tested against {against}."
        if any(s.result.error and s.result.label == against for s in standings):
            marks = f"No row is tested: {against} failed. Choose another with --against."
    notes = [
        f"{describe_design(comparison.design)}."
        + (" MDEM learns from its own predictions, as in its paper." * comparison.evolving),
        f"{marks} Accuracy is in per cent, and its SD is between folds. F1 is the macro "
        "average. Times are CPU seconds for one pass over the folds"
        f"{', with the filter in Train' if filtered else ''}. Gain is accuracy per second.",
        *(f"{s.result.label} failed: {s.result.error}" for s in standings if s.result.error),
    ]
    header = ["Learner", "Accuracy", "SD", "", "Kappa", "F1", "Train", "Test", "Gain"]
    rows = [_main_row(standing) for standing in standings]
    return Table(f"{schema.name}: {sizes}", header, rows, notes, text_columns=(0, 3))


def _main_row(standing: Standing) -> list[str]:
    result = standing.result
    if result.error:
        return [result.label, "failed", *[""] * 7]
    accuracy, mark = fixed(result.accuracy, 2), MARKS[standing.outcome]
    return [
        result.label,
        Best(accuracy) if standing.best else accuracy,
        fixed(result.accuracy_sd, 2),
        BestMark(f"{mark} {BestMark.WORD}".strip()) if standing.best else mark,
        fixed(result.kappa, 3),
        fixed(result.macro_f1, 3),
        brief(result.train_seconds),
        brief(result.test_seconds),
        brief(result.gain_ratio),
    ]


def purge_table(dataset: str, purges: Mapping[str, Purge], noisy: bool) -> Table:
    header = ["Filter", "Purged %", *(["Precision", "Recall", "F1"] if noisy else [])]
    rows = [
        [name, fixed(100 * p.share, 1), *(fixed(x, 3) for x in (p.precision, p.recall, p.f1))]
        for name, p in purges.items()
    ]
    notes = ["Precision, recall and F1 are at finding the flipped labels."] if noisy else []
    title = f"{dataset}: training rows that the filters purged"
    return Table(title, header, [row[: len(header)] for row in rows], notes)


def _per_class_table(dataset: str, standings: Sequence[Standing]) -> Table:
    rows = [
        [
            standing.result.label,
            label,
            *(fixed(figures[name], 3) for name in ("precision", "recall", "f1")),
            count(figures["support"]),
        ]
        for standing in standings
        if (confusion := standing.result.confusion)
        for label, figures in confusion.per_class(standing.classes).items()
    ]
    header = ["Learner", "Class", "Precision", "Recall", "F1", "Rows"]
    return Table(f"{dataset}: by class", header, rows, text_columns=(0, 1))


def confusion_table(title: str, matrix: Mapping[str, Mapping[str, float]]) -> Table:
    predicted = next(iter(matrix.values()))
    rows = [[actual, *map(count, cells.values())] for actual, cells in matrix.items()]
    return Table(f"{title}: confusion matrix", ["actual \\ predicted", *predicted], rows)


def _confusion_tables(standings: Sequence[Standing]) -> Iterator[Table]:
    for standing in standings:
        if confusion := (result := standing.result).confusion:
            title = f"{result.label} on {result.dataset}"
            yield confusion_table(title, confusion.by_label(standing.classes))


def _record(standing: Standing, with_confusion: bool, with_per_class: bool) -> dict[str, Any]:
    record = standing.fields()
    if confusion := standing.result.confusion:
        if with_per_class:
            record["per_class"] = confusion.per_class(standing.classes)
        if with_confusion:
            record["confusion"] = confusion.by_label(standing.classes)
    return record


def _conclusion(dataset: str, standings: Sequence[Standing]) -> str:
    sentences = []
    if best := [standing.result for standing in standings if standing.best]:
        names = in_words([result.label for result in best])
        sentences.append(
            f"On {dataset}, {names} {'is' if len(best) == 1 else 'are'} the most accurate, "
            f"at {best[0].accuracy:.2f}%."
        )
    for result in (standing.result for standing in standings):
        if result.label.lower() == MAJORITY and not result.error:
            sentences.append(f"Always naming the majority class scores {result.accuracy:.2f}%.")
    against = standings[0].against
    if any(standing.outcome for standing in standings):
        for outcome, word in (("win", "better"), ("loss", "worse")):
            found = [standing.result.label for standing in standings if standing.outcome == outcome]
            sentences.append(f"Significantly {word} than {against}: {in_words(found) or 'none'}.")
    if failed := [standing.result.label for standing in standings if standing.result.error]:
        sentences.append(f"There is no result for {in_words(failed)}, which failed.")
    return " ".join(sentences)
