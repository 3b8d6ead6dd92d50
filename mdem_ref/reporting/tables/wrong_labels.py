"""The documents of `audit` and `clean`: which labels look wrong, by class and by row."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mdem_ref.base.errors import plural
from mdem_ref.batch.audit import FIELDS, Audit
from mdem_ref.batch.clean import ClassTally, Cleaning
from mdem_ref.methods.audit.review import ASKED
from mdem_ref.reporting.document import Best, Document, Table, fixed
from mdem_ref.reporting.tables.parts import class_note

_PAIRS_SHOWN = 15
_CARRIED_SHOWN = 3

_SMALL_FILE = 10_000


def audit_document(audit: Audit, top: int, *, records: bool = True) -> Document:
    """The tables show the first `top` rows. The records, which can be left out, hold them all."""
    flagged = sum(tally.rejected for tally in audit.tallies)
    title = f"Label audit of {audit.name}"
    verdict = f"{flagged:,} of {plural(len(audit.table), 'labelled row')} flagged"
    rate = f"Estimated noise rate: {audit.noise_rate:.1%} of the labels"
    if audit.interval:
        rate += " (95% interval: {:.1%} to {:.1%}).".format(*audit.interval)
    else:
        rate += ". Overlap can raise this figure, and it misses mistakes between similar classes."
    rule = (
        f"A row is flagged if the chance that its label is wrong is above "
        f"{100 * audit.threshold:g}%, going by {audit.learner} trained on other rows"
        f"{' and by the review' if audit.interval else ''}."
    )
    if audit.spared:
        rate += (
            f" For {audit.spared:,} of the flagged rows, the data cannot tell a wrong label from "
            "overlap."
        )
    suspects = audit.unreviewed.head(top)
    notes = [*class_note(audit.class_column), rate, rule, _review(audit)]
    tables = [
        _classes(audit, f"{title}: {verdict}", notes),
        _mix_ups(audit),
        _rows(suspects, is_reviewed=len(audit.unreviewed) < len(audit.table)),
    ]
    conclusion = [f"{verdict}. {rate}"]
    if audit.similar:
        conclusion.append(
            "Under “In detail”, each suspect stands in bold above the rows most like it, "
            "with the columns that say most about the class."
        )
    return Document(
        title,
        [table for table in tables if table.rows],
        records=audit.table.to_dict("records") if records else (),  # type: ignore[arg-type]
        conclusion=conclusion,
        appendix=list(map(_beside_similar, suspects.to_dict("records"), audit.similar)),
    )


def _review(audit: Audit) -> str:
    """What the review found, and what more of it would."""
    rest, reviewed = audit.unreviewed, audit.table.dropna(subset="checked")
    if reviewed.empty:
        return (
            "To teach the audit, save its list with -o review.csv. In the rows marked 'ask', put "
            "the true label under 'checked'. Then add --reviewed review.csv."
        )
    done = f"Reviewed: {plural(len(reviewed), 'row')}, {reviewed['flagged'].sum():,} of them wrong."
    if rest.empty:
        return done
    chances = rest["p_wrong"]
    return (
        f"{done} The others hold about {plural(round(chances.sum()), 'more error')}. Reviewing the "
        f"{rest['ask'].sum()} that a new list (-o) marks 'ask' would find about "
        f"{chances[rest['ask']].sum():.0f}, and the {min(ASKED, len(rest))} most suspect about "
        f"{chances.head(ASKED).sum():.0f}."
    )


def _classes(audit: Audit, title: str, notes: list[str]) -> Table:
    wrong = audit.mix_ups.groupby("label")["estimated"].sum()
    rows = [class_row(tally, fixed(wrong.get(tally.label, 0), 1)) for tally in audit.tallies]
    return Table(title, ("Label", "Rows", "Estimated wrong", "Flagged", "Flagged %"), rows, notes)


def _mix_ups(audit: Audit) -> Table:
    pairs = audit.mix_ups[(audit.mix_ups["estimated"] >= 0.5) | (audit.mix_ups["flagged"] > 0)]
    rows = [
        (label, suggested, fixed(estimated, 1), f"{flagged:,}")
        for label, suggested, estimated, flagged in pairs.head(_PAIRS_SHOWN).to_numpy()
    ]
    more = len(pairs) - len(rows)
    notes = [f"Left out: {plural(more, 'rarer pair')}."] if more else []
    header = "Labelled", "Probably", "Estimated rows", "Flagged"
    return Table("Which classes are taken for which", header, rows, notes, text_columns=(0, 1))


def _rows(suspects: pd.DataFrame, is_reviewed: bool) -> Table:
    carried = [name for name in suspects.columns if name not in FIELDS][:_CARRIED_SHOWN]
    shown = suspects[["row", "line", "label", "suggested", "p_wrong", "flagged", *carried]].assign(
        p_wrong=[fixed(100 * chance, 1) for chance in suspects["p_wrong"]],
        flagged=["yes" if flagged else "no" for flagged in suspects["flagged"]],
    )
    header = "Row", "Line", "Label", "Suggested", "Chance wrong %", "Flagged", *carried
    notes = ["--top shows more, and --format csv or json lists every row."]
    rows, texts = shown.map(str).to_numpy().tolist(), (2, 3, *range(5, len(header)))
    title = "The most suspect rows" + " that were not reviewed" * is_reviewed
    return Table(title, header, rows, notes, text_columns=texts)


def _beside_similar(suspect: Mapping[Any, Any], values: pd.DataFrame) -> Table:
    title = (
        f"Row {suspect['row']}, line {suspect['line']}: {suspect['label']} or "
        f"{suspect['suggested']}? The chance that its label is wrong is {suspect['p_wrong']:.1%}."
    )
    first, *others = ([str(row), *cells] for row, *cells in values.itertuples())
    header = "Row", *values.columns
    return Table(title, header, [list(map(Best, first)), *others], text_columns=(1,))


def class_row(tally: ClassTally, third: str) -> tuple[str, ...]:
    """A class's cells in the tables of `clean` and `audit`, which differ in the third."""
    return tally.label, f"{tally.rows:,}", third, f"{tally.rejected:,}", fixed(100 * tally.loss, 1)


def cleaning_document(cleaning: Cleaning) -> Document:
    tallies, rejected = list(cleaning.tallies), cleaning.rejected
    title = (
        f"Filter {cleaning.spec}: {cleaning.rows - rejected:,} of "
        f"{plural(cleaning.rows, 'row')} kept, {rejected:,} rejected"
    )
    if unlabelled := cleaning.rows - sum(tally.rows for tally in tallies):
        tallies.append(ClassTally("(no class)", unlabelled, 0))
    rows = [class_row(tally, f"{tally.rows - tally.rejected:,}") for tally in tallies]
    notes = []
    if (rate := cleaning.noise_rate) is not None:
        notes.append(
            f"Estimated noise rate: {rate:.1%} of the labels, going by the latest rows. "
            "Classes that overlap raise this figure."
        )
    if cleaning.rows < _SMALL_FILE:
        notes.append(
            "A one-pass filter misses many wrong labels in a file this small. "
            "mdem audit judges each row by the whole file, and ranks them."
        )
    header = "Class", "Rows", "Kept", "Rejected", "Rejected %"
    return Document(
        title, [Table(title, header, rows, [*class_note(cleaning.class_column), *notes])]
    )
