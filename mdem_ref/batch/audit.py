"""Auditing a file's labels, and writing it without the wrong ones or with them corrected."""

import html
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Ints
from mdem_ref.base.errors import DataError, listed, note, option, warn
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.options import keywords_from
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.words import Vocabulary
from mdem_ref.batch.clean import ClassTally, check_losses, tell_of_overlap
from mdem_ref.batch.options import AuditOptions
from mdem_ref.batch.outputs import check_files
from mdem_ref.batch.relabel import relabelled
from mdem_ref.batch.review import checked_labels, fingerprints
from mdem_ref.data.selection import joined_examples, whole_chunks
from mdem_ref.evaluation.result_frames import ShownAsTable, files_among
from mdem_ref.io.cells import column_cells
from mdem_ref.io.dataset import Dataset, concatenate
from mdem_ref.io.formats import choose_format
from mdem_ref.io.limits import CHUNK_ROWS
from mdem_ref.io.options import find_column
from mdem_ref.io.writing import open_writer
from mdem_ref.learners.audit import FEWEST_ANSWERS, Findings, LabelAudit, SimilarRows
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.methods.audit import LEARNER
from mdem_ref.methods.audit.review import rows_to_ask
from mdem_ref.runtime.files import private_as

FIELDS = "row", "line", "label", "suggested", "p_wrong", "flagged", "ask", "checked", "fingerprint"
SIMILAR_ROWS = 5
_COLUMNS_SHOWN = 20
_OTHER_COLUMNS_SHOWN = 3  # Of those that no learner uses, such as a name or an id.


@dataclass(frozen=True, eq=False)
class Audit(ShownAsTable):
    """What the audit found.

    Attributes:
        table: A row for each labelled row, most suspect first: `row` (from 1), `line`, `label`,
            `suggested` (the likeliest other class), `p_wrong`, `flagged`, `ask` (whether to review
            it next), `checked` (for its true label), any carried columns, and `fingerprint`.
        mix_ups: A row for each pair of classes, commonest first: how many rows with this `label`
            are `estimated` to be of the class `suggested`, and how many are `flagged` as such.
        keep: For each row of the data, in its order, whether it stays as it is. A flagged row
            does where wrong labels cannot be told from overlap, unless the audit is forced.
        name: The data's.
        learner: The name of the learner that judged the rows.
        threshold: The `p_wrong` above which a row is flagged.
        tallies: Each class's rows, and how many of them are flagged.
        class_column: The name of the column that holds the labels.
        interval: The 95% interval of `noise_rate`, if a review has given one.
        similar: For a page: the values of each top suspect and of rows like it, by `row`.
    """

    table: pd.DataFrame
    mix_ups: pd.DataFrame
    keep: Bools
    name: str
    learner: str
    threshold: float
    tallies: tuple[ClassTally, ...]
    class_column: str
    interval: tuple[float, float] | None = None
    similar: tuple[pd.DataFrame, ...] = ()

    @property
    def noise_rate(self) -> float:
        """The estimated share of the labels that are wrong."""
        return float(self.table["p_wrong"].mean())

    @property
    def unreviewed(self) -> pd.DataFrame:
        """The rows of `table` that have no checked label."""
        return self.table[self.table["checked"].isna()]

    @property
    def spared(self) -> int:
        """How many flagged rows stay, since overlap could explain them."""
        return int(self.table["flagged"].sum() - (~self.keep).sum())

    def __repr__(self) -> str:
        flagged = f"{self.table['flagged'].sum():,} of {len(self.table):,} rows flagged"
        top = self.table.head(10).drop(columns="fingerprint").to_string(index=False)
        return f"{self.name}: {flagged}, estimated noise rate {self.noise_rate:.1%}\n{top}"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


@keywords_from(AuditOptions)
def audit(data: Any, learner: Any = LEARNER, **keywords: Any) -> Audit:
    """Rank the rows by the chance that their label is wrong.

    `data` is a file, a Dataset, a frame or `(X, y)`, and `learner` a spec or an estimator that
    gives probabilities. Fill in `checked` in the result's table, and give that back as `reviewed`.

    >>> list(audit("arff/iris.arff").table.columns)
    ['row', 'line', 'label', 'suggested', 'p_wrong', 'flagged', 'ask', 'checked', 'fingerprint']
    """
    options = AuditOptions(learner=learner, **keywords)
    spec, outputs = LearnerSpec.of(learner), [*filter(None, [options.cleaned, options.relabelled])]
    inputs = files_among(data, *options.reviews)
    check_files(inputs, [Path(each) for each in outputs if each != "-"])
    shows_text = outputs or options.similar or options.carry or options.carry_all
    reading = options.reading(data, keep_text=bool(shows_text))
    dataset = concatenate(list(whole_chunks(data, reading)))
    usual = "arff" if dataset.surveys is None else "csv"
    formats = {path: choose_format(path, options.to, usual) for path in outputs}
    rows = joined_examples([dataset], reading)
    if rows.schema.words:  # Which words are common does not depend on any label.
        rows = Vocabulary.of_rows(rows).applied_to(rows)
    codes = fingerprints(dataset, rows.schema.target.name)
    checked = checked_labels(options.reviews, rows, codes)
    from_data = _carried(data, dataset, options) | {"fingerprint": codes}
    found = _judge(LabelAudit(spec.learner, options.threshold), rows, checked, dataset.source)
    if options.reviews and not found.interval:
        (note if (checked != NO_LABEL).any() else warn)(
            f"the review says nothing of the other rows. For that it needs {FEWEST_ANSWERS} "
            "answers under 'checked', with right labels repeated as well as wrong ones corrected."
        )
    table = _table(rows, found, checked, dataset.lines, from_data)
    result = _result(table, rows, found, spec.name, options)
    corrected = found.flagged & (checked != NO_LABEL)
    if outputs and not options.force:
        _check_writing(result, rows, found, checked, options.max_loss)
    with private_as(inputs), ExitStack() as stack:
        for path, name in formats.items():
            write = stack.enter_context(
                open_writer(path, name, keep_formulas=options.keep_formulas)
            )
            if path == options.cleaned:
                copy = relabelled(dataset, rows, checked, corrected).take(result.keep | corrected)
            else:
                copy = relabelled(dataset, rows, found.suggested, ~result.keep)
            for start in range(0, max(len(copy), 1), CHUNK_ROWS):
                write(copy.take(slice(start, start + CHUNK_ROWS)))
    suspects = result.unreviewed["row"].to_numpy()[: options.similar] - 1
    return replace(result, similar=_similar(dataset, rows, suspects)).made_from(*inputs)


def judge_arrays(
    X: Any, y: Any, learner: Any, threshold: float, nominal: Mapping[int, int] | None
) -> Findings:
    """The findings on every column of X, which is read as the estimators read it."""
    method = LabelAudit(LearnerSpec.of(learner).learner, threshold)
    rows = Schema.declare(None, nominal).encode(X, y, learn=True)
    return method.judge(replace(rows, schema=rows.schema.for_learners(), matrix=rows.X))


def _judge(method: LabelAudit, rows: Examples, checked: Ints, source: str | None) -> Findings:
    if not len(rows):
        raise DataError("there are no rows to audit.", source)
    check_class = f"Check {option('class_column')}"
    sizes = np.bincount(rows.y[rows.y != NO_LABEL], minlength=len(rows.schema.classes))
    if np.count_nonzero(sizes) < 2:
        raise DataError(f"the audit needs rows of two classes or more. {check_class}.", source)
    found = method.judge(rows)
    if (checked != NO_LABEL).any():
        found = method.revise(found, rows.y, checked)
    if found.interval:  # The review has shown what the learner's verdicts are worth.
        return found
    if not found.recognised.any():
        warn(
            "the learner does no better than guessing here, so the audit cannot tell wrong labels "
            f"from right ones. Do not act on its figures. {check_class}, or try another learner.",
            source,
        )
    elif unknown := [rows.schema.classes[k] for k in np.flatnonzero(~found.recognised * sizes)]:
        cause = f"the learner cannot recognise {listed(unknown)}: too few rows, or no pattern."
        warn(f"{cause} Check the verdicts on those rows yourself.", source)
    return found


def _check_writing(
    result: Audit, rows: Examples, found: Findings, checked: Ints, max_loss: float
) -> None:
    """Refuses to write if too much is lost. What a review has settled counts as no loss."""
    source, unread = rows.schema.source, ~result.keep & (checked == NO_LABEL)
    lost = unread if (checked != NO_LABEL).any() else found.flagged
    check_losses(_tallies(rows, lost), max_loss, source, f"raise {option('threshold')}, ")
    if lost.any() and not (found.recognised.any() or found.interval):
        raise DataError(
            "nothing was written: the learner does no better than guessing, so the flags mean "
            f"nothing. To act on them anyway, add {option('force')}.",
            source,
        )
    tell_of_overlap(result.spared, int((~result.keep).sum()), option("reviewed"), source)


def _carried(data: Any, dataset: Dataset, options: AuditOptions) -> dict[str, Any]:
    """The carried columns, as the file or frame has them. A name that is taken gets underscores."""
    specs = dataset.names if options.carry_all else options.carry
    columns: dict[str, Any] = {}
    for j in dict.fromkeys(find_column(dataset.names, spec, dataset.source) for spec in specs):
        name = dataset.names[j]
        while name in (*FIELDS, "file", *columns):
            name += "_"
        if isinstance(data, pd.DataFrame):
            columns[name] = data.iloc[:, j].array
        else:
            columns[name] = np.array(column_cells(dataset, j, str, ""), object)
    return columns


def _table(
    rows: Examples, found: Findings, checked: Ints, lines: Ints, from_data: Mapping[str, Any]
) -> pd.DataFrame:
    classes = np.array([*rows.schema.classes, None], object)  # NO_LABEL takes the last.
    unread = np.flatnonzero((rows.y != NO_LABEL) & (checked == NO_LABEL))
    ask = np.zeros(len(rows), np.bool_)
    ask[unread[rows_to_ask(found.p_wrong[unread], found.doubt[unread])]] = True
    table = {
        "row": np.arange(1, len(rows) + 1),
        "line": lines,
        "label": classes[rows.y],
        "suggested": classes[found.suggested],
        "p_wrong": found.p_wrong,
        "flagged": found.flagged,
        "ask": ask,
        "checked": pd.Series(classes[checked], dtype=object),
        **from_data,
    }
    labelled: pd.DataFrame = pd.DataFrame(table)[rows.y != NO_LABEL]
    return labelled.sort_values("p_wrong", ascending=False, kind="stable", ignore_index=True)


def _tallies(rows: Examples, counted: Bools) -> tuple[ClassTally, ...]:
    classes = rows.schema.classes
    sizes, counts = (
        np.bincount(rows.y[these], minlength=len(classes)).tolist()
        for these in (rows.y != NO_LABEL, counted)
    )
    return tuple(tally for tally in map(ClassTally, classes, sizes, counts) if tally.rows)


def _result(
    table: pd.DataFrame, rows: Examples, found: Findings, learner: str, options: AuditOptions
) -> Audit:
    classes, flagged = np.array(rows.schema.classes, object), found.flagged
    counted = np.zeros(found.expected.shape, np.int64)
    np.add.at(counted, (found.suggested[flagged], rows.y[flagged]), 1)
    true, given = np.nonzero(found.expected)
    mix_ups = pd.DataFrame(
        {
            "label": classes[given],
            "suggested": classes[true],
            "estimated": found.expected[true, given],
            "flagged": counted[true, given],
        }
    ).sort_values("estimated", ascending=False, kind="stable", ignore_index=True)
    return Audit(
        table=table,
        mix_ups=mix_ups,
        keep=~(flagged & (found.separable | options.force)),
        name=rows.schema.name,
        class_column=rows.schema.target.name,
        learner=learner,
        threshold=options.threshold,
        tallies=_tallies(rows, flagged),
        interval=found.interval,
    )


def _similar(dataset: Dataset, rows: Examples, suspects: Ints) -> tuple[pd.DataFrame, ...]:
    """Each suspect above rows like it: the class, columns that may name a row, and telling ones."""
    if not len(suspects):
        return ()
    similar = SimilarRows(rows)
    others = {name: column for column, name in enumerate(dataset.names)}
    target = others.pop(rows.schema.target.name)
    ranked = (rows.schema.attributes[j].name for j in np.argsort(-similar.relevance, kind="stable"))
    telling = [others.pop(name) for name in ranked if name in others]  # A word is no column.
    columns = [target, *[*others.values()][:_OTHER_COLUMNS_SHOWN], *telling[:_COLUMNS_SHOWN]]
    tables = []
    for suspect in suspects:
        places = np.r_[suspect, similar.nearest(suspect, SIMILAR_ROWS)]
        shown = dataset.take(places)
        cells = {dataset.names[j]: column_cells(shown, j, str, "?") for j in columns}
        tables.append(pd.DataFrame(cells, index=places + 1))
    return tuple(tables)
