"""Auditing a file's labels, and writing it without the wrong ones or with them corrected."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Ints
from mdem_ref.base.errors import DataError, listed, option, warn
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.options import keywords_from
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.words import Vocabulary
from mdem_ref.batch.clean import ClassTally, check_losses, tell_of_overlap
from mdem_ref.batch.options import AuditOptions
from mdem_ref.data.selection import (
    joined_examples,
    whole_chunks,
)
from mdem_ref.io.cells import column_cells
from mdem_ref.io.dataset import Dataset, concatenate
from mdem_ref.io.formats import choose_format
from mdem_ref.io.limits import CHUNK_ROWS
from mdem_ref.io.writing import open_writer
from mdem_ref.learners.audit import Findings, LabelAudit, SimilarRows
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.methods.audit import LEARNER
from mdem_ref.runtime.files import private_as

SIMILAR_ROWS = 5
_COLUMNS_SHOWN = 20
_OTHER_COLUMNS_SHOWN = 3  # Of those that no learner uses, such as a name or an id.


@dataclass(frozen=True, eq=False)
class Audit:
    """What the audit found.

    Attributes:
        table: A row for each labelled row, most suspect first: `row` (from 1), `line`, `label`,
            `suggested` (the likeliest other class), `p_wrong` and `flagged`.
        mix_ups: A row for each pair of classes, commonest first: how many rows with this `label`
            are `estimated` to be of the class `suggested`, and how many are `flagged` as such.
        keep: For each row of the data, in its order, whether it stays as it is. A flagged row
            does where wrong labels cannot be told from overlap, unless the audit is forced.
        name: The data's.
        learner: The name of the learner that judged the rows.
        threshold: The `p_wrong` above which a row is flagged.
        tallies: Each class's rows, and how many of them are flagged.
        class_column: The name of the column that holds the labels.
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
    similar: tuple[pd.DataFrame, ...] = ()

    @property
    def noise_rate(self) -> float:
        """The estimated share of the labels that are wrong."""
        return float(self.table["p_wrong"].mean())

    @property
    def spared(self) -> int:
        """How many flagged rows stay, since overlap could explain them."""
        return int(self.table["flagged"].sum() - (~self.keep).sum())

    def __repr__(self) -> str:
        flagged = f"{self.table['flagged'].sum():,} of {len(self.table):,} rows flagged"
        top = self.table.head(10).to_string(index=False)
        return f"{self.name}: {flagged}, estimated noise rate {self.noise_rate:.1%}\n{top}"


@keywords_from(AuditOptions)
def audit(data: Any, learner: Any = LEARNER, **keywords: Any) -> Audit:
    """Rank the rows by the chance that their label is wrong.

    `data` is a file, a Dataset, a frame or `(X, y)`, and `learner` a spec or an estimator that
    gives probabilities.

    >>> list(audit("arff/iris.arff").table.columns)
    ['row', 'line', 'label', 'suggested', 'p_wrong', 'flagged']
    """
    options = AuditOptions(learner=learner, **keywords)
    spec, outputs = LearnerSpec.of(learner), [*filter(None, [options.cleaned, options.relabelled])]
    reading = options.reading(data, keep_text=bool(outputs or options.similar))
    dataset = concatenate(list(whole_chunks(data, reading)))
    usual = "arff" if dataset.surveys is None else "csv"
    formats = {path: choose_format(path, options.to, usual) for path in outputs}
    rows = joined_examples([dataset], reading)
    if rows.schema.words:  # Which words are common does not depend on any label.
        rows = Vocabulary.of_rows(rows).applied_to(rows)
    found = _judge(LabelAudit(spec.learner, options.threshold), rows, dataset.source)
    result = _result(rows, found, dataset.lines, spec.name, options)
    if outputs and not options.force:
        _check_writing(result, found, options.max_loss, dataset.source)
    with private_as([data] if isinstance(data, str | PathLike) else []), ExitStack() as stack:
        for path, name in formats.items():
            write = stack.enter_context(
                open_writer(path, name, keep_formulas=options.keep_formulas)
            )
            if path == options.cleaned:
                copy = dataset.take(result.keep)
            else:
                copy = _relabelled(dataset, rows, found.suggested, ~result.keep)
            for start in range(0, max(len(copy), 1), CHUNK_ROWS):
                write(copy.take(slice(start, start + CHUNK_ROWS)))
    suspects = result.table["row"].to_numpy()[: options.similar] - 1
    return replace(result, similar=_similar(dataset, rows, suspects))


def judge_arrays(
    X: Any, y: Any, learner: Any, threshold: float, nominal: Mapping[int, int] | None
) -> Findings:
    """The findings on every column of X, which is read as the estimators read it."""
    method = LabelAudit(LearnerSpec.of(learner).learner, threshold)
    rows = Schema.declare(None, nominal).encode(X, y, learn=True)
    return method.judge(replace(rows, schema=rows.schema.for_learners(), matrix=rows.X))


def _judge(method: LabelAudit, rows: Examples, source: str | None) -> Findings:
    if not len(rows):
        raise DataError("there are no rows to audit.", source)
    check_class = f"Check {option('class_column')}"
    sizes = np.bincount(rows.y[rows.y != NO_LABEL], minlength=len(rows.schema.classes))
    if np.count_nonzero(sizes) < 2:
        raise DataError(f"the audit needs rows of two classes or more. {check_class}.", source)
    found = method.judge(rows)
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


def _check_writing(result: Audit, found: Findings, max_loss: float, source: str | None) -> None:
    check_losses(result.tallies, max_loss, source, f"raise {option('threshold')}, ")
    if found.flagged.any() and not found.recognised.any():
        raise DataError(
            "nothing was written: the learner does no better than guessing, so the flags mean "
            f"nothing. To act on them anyway, add {option('force')}.",
            source,
        )
    tell_of_overlap(result.spared, int((~result.keep).sum()), "the audit's list", source)


def _result(
    rows: Examples, found: Findings, lines: Ints, learner: str, options: AuditOptions
) -> Audit:
    classes = np.array(rows.schema.classes, object)
    order = np.argsort(-found.p_wrong, kind="stable")
    order = order[rows.y[order] != NO_LABEL]
    y, suggested, flagged = rows.y[order], found.suggested[order], found.flagged[order]
    table = {
        "row": order + 1,
        "line": lines[order],
        "label": classes[y],
        "suggested": classes[suggested],
        "p_wrong": found.p_wrong[order],
        "flagged": flagged,
    }
    counted = np.zeros(found.expected.shape, np.int64)
    np.add.at(counted, (suggested[flagged], y[flagged]), 1)
    true, given = np.nonzero(found.expected)
    mix_ups = pd.DataFrame(
        {
            "label": classes[given],
            "suggested": classes[true],
            "estimated": found.expected[true, given],
            "flagged": counted[true, given],
        }
    ).sort_values("estimated", ascending=False, kind="stable", ignore_index=True)
    sizes = np.bincount(y, minlength=len(classes)).tolist()
    every = map(ClassTally, classes, sizes, counted.sum(axis=0).tolist())
    tallies = tuple(tally for tally in every if tally.rows)
    name, keep = rows.schema.name, ~(found.flagged & (found.separable | options.force))
    return Audit(
        pd.DataFrame(table),
        mix_ups,
        keep,
        name,
        learner,
        options.threshold,
        tallies,
        rows.schema.target.name,
    )


def _relabelled(dataset: Dataset, rows: Examples, suggested: Ints, wrong: Bools) -> Dataset:
    """A wrong row's class cell is copied from a row of its new class, so it is spelt alike."""
    y, target = rows.y, dataset.names.index(rows.schema.target.name)
    codes, firsts = np.unique(y, return_index=True)
    donors = np.arange(len(y))
    donors[wrong] = firsts[np.searchsorted(codes, suggested[wrong])]
    column, frame = dataset.arranged([target]).take(donors), dataset.frame.copy(deep=False)
    frame[dataset.names[target]] = column.frame.iloc[:, 0]
    spelling = {**dataset.spelling, **column.spelling}
    originals = {**dataset.originals, **column.originals}
    return replace(dataset, frame=frame, spelling=spelling, originals=originals)


def _similar(dataset: Dataset, rows: Examples, suspects: Ints) -> tuple[pd.DataFrame, ...]:
    """The class comes first, then columns that may name a row, then the most telling ones."""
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
