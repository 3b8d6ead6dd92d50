"""The tables, charts and conclusion of a run along a stream."""

from collections.abc import Sequence
from itertools import groupby

from mdem_ref.core.wording import plural
from mdem_ref.evaluation.results import is_best
from mdem_ref.evaluation.stream.design import AUTO, WARM_UP, StreamDesign
from mdem_ref.evaluation.stream.record import StreamRecord
from mdem_ref.evaluation.stream.result import StreamComparison
from mdem_ref.learners.baselines import NO_CHANGE
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.reporting.charts.speed import speed_chart
from mdem_ref.reporting.charts.stream import is_baseline, stream_chart
from mdem_ref.reporting.document import Best, Document, Table, brief, fixed, in_words
from mdem_ref.reporting.tables.comparison import confusion_table, purge_table

_MOST_CLASSES_UNASKED = 30
_MOST_WINDOWS_LISTED = 8


def stream_document(outcome: StreamComparison, confusion: bool = False) -> Document:
    name, classes, records = outcome.schema.name, outcome.schema.classes, outcome.records
    matrices = {r.label: r.confusion.by_label(classes) for r in records if r.confusion}
    details = [confusion_table(f"{label} on {name}", matrix) for label, matrix in matrices.items()]
    points = [(record.label, record.seconds, record.accuracy) for record in records]
    return Document(
        title=f"Learners on the stream {name}",
        tables=[
            _main_table(outcome),
            *_purge_tables(outcome),
            *_window_tables(outcome),
            *(details if confusion else []),
        ],
        records=[
            record.fields() | ({"confusion": matrices.get(record.label)} if confusion else {})
            for record in records
        ],
        conclusion=_conclusion(name, records),
        charts=[stream_chart(outcome), speed_chart(f"{name}: accuracy against time", points)],
        appendix=details if not confusion and len(classes) <= _MOST_CLASSES_UNASKED else [],
    )


def describe_stream(design: StreamDesign, warm_up: int) -> str:
    window = "automatic window" if design.window == AUTO else f"window {design.window:,}"
    parts = [f"Test, then train, in file order; scored from row {warm_up + 1:,}; {window}"]
    if design.noisy:
        parts += [*describe_noise(design.noise, design.attribute_noise), f"seed {design.seed}"]
    return "; ".join(parts)


def describe_noise(labels: float, attributes: float) -> list[str]:
    kinds = {"labels flipped": labels, "rows' attributes scrambled": attributes}
    return [f"{100 * share:g}% of training {kind}" for kind, share in kinds.items() if share]


def _main_table(outcome: StreamComparison) -> Table:
    schema, records = outcome.schema, outcome.records
    title = (
        f"{schema.name}: {plural(records[0].rows, 'row')}, "
        f"{plural(len(schema.attributes), 'attribute')}, {len(schema.classes):,} classes"
    )
    filtered = any(record.purge for record in records)
    notes = [
        f"{describe_stream(outcome.design, records[0].warm_up)}.",
        "Kappa-t (temporal) is above 0 for a learner that beats no-change, which repeats the last "
        f"label. Seconds are CPU time{', with the filter' if filtered else ''}. "
        "Gain is accuracy per second.",
        *(f"{record.label} failed: {record.error}" for record in records if record.error),
    ]
    header = ["Learner", "Accuracy", "Kappa", "Kappa-t", "Seconds", "Gain", "Learns"]
    rows = [_main_row(record, records) for record in records]
    return Table(title, header, rows, notes, text_columns=(0, 6))


def _main_row(record: StreamRecord, rivals: Sequence[StreamRecord]) -> list[str]:
    if record.error:
        return [record.label, "failed", *[""] * 5]
    cell = Best if is_best(record.accuracy, (rival.accuracy for rival in rivals)) else str
    return [
        record.label,
        cell(fixed(record.accuracy, 2)),
        fixed(record.kappa, 3),
        fixed(record.kappa_temporal, 3),
        brief(record.seconds),
        brief(record.gain_ratio),
        record.method,
    ]


def _purge_tables(outcome: StreamComparison) -> list[Table]:
    """An automatic window gives each learner a filter of its own."""
    design = outcome.design
    purges = {r.label if r.windows else r.filter: r.purge for r in outcome.records if r.purge}
    if not purges:
        return []
    table = purge_table(outcome.schema.name, purges, design.noisy)
    if design.attribute_noise:
        note = "Precision, recall and F1 are at finding the rows that were given noise."
        return [Table(table.title, table.header, table.rows, [note])]
    return [table]


def _window_tables(outcome: StreamComparison) -> list[Table]:
    if outcome.design.window != AUTO:
        return []
    rows = []
    for record in outcome.records:
        if changes := [f"{w:,}" for w, _ in groupby(window for _, window in record.windows)]:
            cut = ["…"] * (len(changes) > _MOST_WINDOWS_LISTED)
            chosen = " → ".join(cut + changes[-_MOST_WINDOWS_LISTED:])
            rows.append([record.label, f"{len(record.windows):,}", chosen])
    note = (
        f"The window is {WARM_UP:,} until the first calibration, after row {WARM_UP:,}. When it "
        "changes, the filter and the learner start afresh from the latest rows."
    )
    title = f"{outcome.schema.name}: automatic windows"
    return [Table(title, ["Learner", "Calibrations", "Windows chosen"], rows, [note], (0, 2))]


def _conclusion(dataset: str, records: Sequence[StreamRecord]) -> list[str]:
    scored = [record for record in records if not record.error]
    learners = [record for record in scored if not is_baseline(record)]
    sentences = []
    if best := [r for r in learners if is_best(r.accuracy, (each.accuracy for each in learners))]:
        sentences.append(
            f"On {dataset}, {in_words([record.label for record in best])} "
            f"{'is the most accurate learner' if len(best) == 1 else 'are the most accurate'}, "
            f"at {best[0].accuracy:.2f}%."
        )
    for record in filter(is_baseline, scored):
        is_no_change = record.learner.lower() == NO_CHANGE
        doing = "Repeating the last label" if is_no_change else "Always naming the majority class"
        unbeaten = learners and all(each.accuracy <= record.accuracy for each in learners)
        ending = ", which no learner beats" if unbeaten else ""
        sentences.append(f"{doing} scores {record.accuracy:.2f}%{ending}.")
    if failed := [record.label for record in records if record.error]:
        sentences.append(f"There is no result for {in_words(failed)}, which failed.")
    return [" ".join(sentences), *_filter_effects(learners)]


def _filter_effects(learners: Sequence[StreamRecord]) -> list[str]:
    plain = {record.learner: record.accuracy for record in learners if record.filter == NO_FILTER}
    changes: dict[str, list[str]] = {}
    for record in learners:
        if record.filter != NO_FILTER and record.learner in plain:
            change = record.accuracy - plain[record.learner]
            changes.setdefault(record.filter, []).append(f"{change:+z.1f} for {record.learner}")
    return [
        f"The filter {name} changes accuracy, in points, by {in_words(each)}."
        for name, each in changes.items()
    ]
