"""What a file holds, gathered chunk by chunk: each column's values and the order of the classes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats, Ints, grown
from mdem_ref.base.class_order import ClassOrder
from mdem_ref.base.labels import Attribute, Labels
from mdem_ref.base.sparse import fullest_columns
from mdem_ref.checks.leaks import LeakSample
from mdem_ref.data.frames import survey_columns
from mdem_ref.data.selection import doubt_about_class, with_coded_class
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.options import ReadOptions, find_class, find_column


@dataclass
class ColumnProfile:
    attribute: Attribute
    is_row_id: bool = False
    is_free_text: bool = False  # Though it is nominal.
    is_personal: bool = False
    missing: int = 0
    infinite: int = 0
    finite: int = 0
    lowest: float = np.inf
    highest: float = -np.inf
    mean: float = 0.0
    label_counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def add(self, values: Floats, zeros: int = 0) -> None:
        """`zeros` are further values, which sparse rows left out."""
        if not (finite := np.isfinite(values)).all():
            self.missing += int(np.isnan(values).sum())
            self.infinite += int(np.isinf(values).sum())
            values = values[finite]
        if labels := len(self.attribute.labels):
            counts = np.bincount(values.astype(np.int64), minlength=labels)
            self.label_counts = grown(self.label_counts, labels) + counts
            self.label_counts[0] += zeros
        if zeros:
            self.lowest, self.highest = min(self.lowest, 0.0), max(self.highest, 0.0)
        earlier, self.finite = self.finite, self.finite + len(values) + zeros
        self.mean *= earlier / max(self.finite, 1)
        if len(values):
            self.mean += float(np.sum(values / self.finite))
            self.lowest = min(self.lowest, float(values.min()))
            self.highest = max(self.highest, float(values.max()))


@dataclass
class Profile:
    relation: str
    columns: list[ColumnProfile]
    target: ColumnProfile
    rows: int = 0
    weighted_rows: int = 0  # Those whose weight is not 1.
    bad_weights: int = 0
    order: ClassOrder = field(default_factory=ClassOrder)
    sample: LeakSample | None = None  # Only if there is a class, and a column to learn it from.
    class_doubt: str | None = None


def profile_of(chunks: Iterable[Dataset], options: ReadOptions) -> Profile:
    profile = None
    for read in chunks:
        target = find_class(read.names, options, read.source)
        ignored = {find_column(read.names, spec, read.source) for spec in options.ignore}
        used = [j for j in range(len(read.attributes)) if j not in ignored]
        chunk = with_coded_class(read, target)
        if profile is None:
            surveys = chunk.surveys or survey_columns(chunk)
            columns = [
                ColumnProfile(a, s.is_row_id(a.name), s.is_free_text(a.labels), s.is_personal(a))
                if (s := surveys.get(a.name))
                else ColumnProfile(a)
                for a in (chunk.attributes[j] for j in used)
            ]
            profile = Profile(chunk.relation, columns, columns[used.index(target)])
            profile.class_doubt = doubt_about_class(chunk, options)
            checked = [
                j
                for j, column in zip(used, columns, strict=True)
                if j != target and (options.keep_ids or not column.is_row_id)
            ]
            if chunk.cells is not None:
                full = set(fullest_columns(chunk.cells)[1].tolist())
                checked = [j for j in checked if j in full or chunk.attributes[j].kind == "string"]
            if checked and profile.target.attribute.labels:
                profile.sample = LeakSample([chunk.attributes[j] for j in checked])
        numbers, by_column = {}, None if chunk.cells is None else chunk.cells.tocsc()
        for j, column in zip(used, profile.columns, strict=True):
            if column.attribute.kind == "string":
                numbers[j] = _text_numbers(chunk.column(j))
                column.missing += int(np.isnan(numbers[j]).sum())
            elif by_column is not None:
                values = by_column.data[by_column.indptr[j] : by_column.indptr[j + 1]]
                column.add(values, len(chunk) - len(values))
            else:
                numbers[j] = chunk.numbers(j)
                column.add(numbers[j])
        if classes := Labels.of(profile.target.attribute.labels):
            codes = np.asarray(chunk.column(target).cat.codes, np.int64)
            profile.order.add(codes, classes)
            if profile.sample:
                numbers |= {j: chunk.numbers(j) for j in checked if j not in numbers}
                profile.sample.add(np.array([numbers[j] for j in checked]).T, codes)
        profile.rows += len(chunk)
        profile.weighted_rows += int(np.count_nonzero(chunk.weights != 1))
        profile.bad_weights += int(np.sum(~np.isfinite(chunk.weights) | (chunk.weights < 0)))
    assert profile is not None
    return profile


def _text_numbers(texts: "pd.Series[str]") -> Floats:
    """A whole number for each text, the same in every chunk; NaN if it is missing."""
    hashes = np.fromiter(map(hash, texts.to_numpy()), np.int64, len(texts))
    return np.where(texts.isna(), np.nan, hashes >> 11)
