"""A file's columns, class balance and whatever may spoil a result."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdem_ref.base.errors import listed, plural, shown
from mdem_ref.checks.leaks import leak_warnings
from mdem_ref.checks.profile import ColumnProfile, Profile
from mdem_ref.data.selection import RARE_CODES, offer_labels, offer_words
from mdem_ref.io.survey import are_codes
from mdem_ref.methods.mdem.kernels import SMALLEST_CLASS
from mdem_ref.reporting.document import Document, Table, fixed

_MOST_CLASSES_SHOWN = 50


def info_document(profile: Profile) -> Document:
    size = f"{plural(profile.rows, 'row')}, {plural(len(profile.columns), 'column')}"
    title = f"{profile.relation}: {size}"
    rows = [
        (c.attribute.name, c.attribute.kind, f"{c.missing:,}", _values(c)) for c in profile.columns
    ]
    notes = list(_notes(profile))
    header = "Column", "Type", "Missing", "Values"
    classes = _class_table(profile, notes)
    columns = Table(title, header, rows, () if classes else notes, text_columns=(0, 1, 3))
    records = [_record(column, profile) for column in profile.columns]
    return Document(title, [columns, *classes], records)


def _values(column: ColumnProfile) -> str:
    kind = column.attribute.kind
    if kind == "nominal":
        return labels_in_words(column.attribute.labels)
    if not column.finite:
        return ""
    mean = "" if kind == "date" else f", mean {column.mean:.5g}"
    return range_in_words(kind, column.lowest, column.highest) + mean


def labels_in_words(labels: tuple[str, ...]) -> str:
    first, more = ", ".join(label[:30] for label in labels[:4]), ", ..." * (len(labels) > 4)
    return f"{plural(len(labels), 'label')}: {first}{more}".removesuffix(": ")


def range_in_words(kind: str, low: float, high: float) -> str:
    return f"{_date(low)} to {_date(high)}" if kind == "date" else f"{low:.10g} to {high:.10g}"


def _date(milliseconds: float) -> str:
    return str(np.datetime_as_string(np.datetime64(int(milliseconds), "ms"), "auto"))


def _class_table(profile: Profile, notes: list[str]) -> list[Table]:
    target, counts = profile.target.attribute, profile.order.counts
    if not counts.sum():
        return []
    rows = [
        (label, f"{count:,}", fixed(100 * count / counts.sum(), 1))
        for label, count in zip(target.labels, counts.tolist(), strict=True)
    ]
    title = f"Class balance of {target.name}"
    if len(rows) > _MOST_CLASSES_SHOWN:
        title += f", the first {_MOST_CLASSES_SHOWN} of {len(rows):,}"
    return [Table(title, ("Class", "Rows", "Per cent"), rows[:_MOST_CLASSES_SHOWN], notes)]


def _notes(profile: Profile) -> Iterator[str]:
    if not profile.rows:
        yield "Warning: there are no rows."
        return
    yield from (f"Warning: {doubt}" for doubt in _class_doubts(profile))
    others = [column for column in profile.columns if column is not profile.target]
    for what, columns in {
        "a column looks like a row id": [c for c in others if c.is_row_id and not c.is_free_text],
        "a column looks like personal data": [c for c in others if c.is_personal],
        "no values": [c for c in others if c.missing == profile.rows],
        "over half missing": [c for c in others if profile.rows / 2 < c.missing < profile.rows],
        "only one value": [c for c in others if c.lowest == c.highest],
        "infinite values, which learners refuse": [c for c in others if c.infinite],
    }.items():
        if columns:
            yield f"Warning: {what}: {listed(column.attribute.name for column in columns)}."
    texts = [column for column in others if column.is_free_text]
    codes = [c.attribute.name for c in texts if are_codes(c.attribute.labels)]
    codes += [c.attribute.name for c in others if c.attribute.declared_as == "codes"]
    if codes:
        yield f"Warning: learners leave out {RARE_CODES}: {listed(codes)}. {offer_labels(codes)}"
    for what, columns in {
        "a column looks like free text": texts,
        "free text, which learners leave out": [c for c in others if c.attribute.kind == "string"],
    }.items():
        if names := [c.attribute.name for c in columns if c.attribute.name not in codes]:
            yield f"Warning: {what}: {listed(names)}. {offer_words(names)}"
    if profile.sample:
        yield from (f"Warning: {leak}" for leak in leak_warnings(profile.sample.evidence()))
    if profile.bad_weights:
        yield f"Warning: a negative or infinite weight in {plural(profile.bad_weights, 'row')}."
    if profile.weighted_rows:
        yield f"A weight other than 1 in {plural(profile.weighted_rows, 'row')}, not counted above."


def _class_doubts(profile: Profile) -> Iterator[str]:
    target, counts = profile.target.attribute, profile.order.counts
    if profile.class_doubt:
        yield profile.class_doubt
    if target.kind != "nominal":
        yield f"the class {shown(target.name)} is not nominal. Choose one that is, with --class."
        return
    if np.count_nonzero(counts) < 2:
        yield "fewer than two classes have rows."
    if profile.target.missing:
        yield f"no class in {plural(profile.target.missing, 'row')}."
    if tiny := [target.labels[c] for c in np.flatnonzero(counts < SMALLEST_CLASS)]:
        yield f"under {SMALLEST_CLASS:g} rows, too few for MDEM to predict: {listed(tiny)}."
    if profile.order.looks_sorted:
        yield "the rows look sorted by class, which misleads stream and clean."


def _record(column: ColumnProfile, profile: Profile) -> dict[str, Any]:
    attribute = column.attribute
    record: dict[str, Any] = {
        "column": attribute.name,
        "type": attribute.kind,
        "is_class": column is profile.target,
        "rows": profile.rows,
        "missing": column.missing,
    }
    if attribute.kind == "nominal":
        record["counts"] = dict(zip(attribute.labels, column.label_counts.tolist(), strict=True))
    elif column.finite:
        record |= {"min": column.lowest, "max": column.highest, "mean": column.mean}
    return record
