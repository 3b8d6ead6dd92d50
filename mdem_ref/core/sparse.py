"""Rows that are mostly zeros, held as their other values alone. It needs no SciPy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.errors import DataError

MOST_DENSE_CELLS = 100_000_000
FEWEST_COLUMNS = 500  # Narrower rows are quicker dense,
FEWEST_CELLS = 100_000  # and so are fewer cells,
FULLEST = 0.25  # and rows with a larger share of values that are not 0.


class Heading(NamedTuple):
    """What a DataFrame would say of the columns: their names, and the nominal ones' labels."""

    names: tuple[str, ...]
    labels: Mapping[int, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Compressed sparse rows: row i has the entries from `starts[i]` up to `starts[i + 1]`.

    A row's columns rise, and no value is 0. A missing value is an entry whose value is NaN. A
    nominal column holds codes, so a row with no entry there has the first label.
    """

    starts: Ints
    columns: Ints
    values: Floats
    width: int
    heading: Heading | None = None

    @classmethod
    def of_entries(cls, rows: Ints, columns: Ints, values: Floats, shape: Sequence[int]) -> Self:
        """From entries in any order, no two of which are in one cell."""
        places, kept = rows * shape[1] + columns, np.flatnonzero(values != 0)
        if (places[1:] < places[:-1]).any():
            kept = kept[np.argsort(places[kept], kind="stable")]
        starts = np.searchsorted(rows[kept], np.arange(shape[0] + 1)).astype(np.int64)
        return cls(starts, columns[kept].astype(np.int64), values[kept], int(shape[1]))

    @classmethod
    def of(cls, X: Any) -> "SparseRows":
        """From a float array, or from any of SciPy's sparse matrices and arrays."""
        if isinstance(X, SparseRows):
            return X
        if isinstance(X, np.ndarray):
            rows, columns = np.nonzero(X)
            return cls.of_entries(rows, columns, X[rows, columns], X.shape)
        if X.ndim != 2 or X.dtype.kind not in "biuf":
            raise DataError(
                "a sparse X must be a table of real numbers, rows by attributes, but its shape "
                f"is {X.shape} and its type {X.dtype}."
            )
        X = X.tocsr().astype(np.float64, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        return cls(X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data, X.shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def size(self) -> int:
        """The number of entries, as in SciPy."""
        return len(self.values)

    @cached_property
    def rows(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        firsts = self.starts[:-1][rows]
        lengths = self.starts[1:][rows] - firsts
        starts = np.append(0, lengths.cumsum())
        entries = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
        columns, values = self.columns[entries], self.values[entries]
        return replace(self, starts=starts, columns=columns, values=values)

    def in_columns(self, columns: Sequence[int] | Ints) -> "SparseRows":
        """These distinct columns, in this order. -1 gives a column of zeros."""
        places = np.full(self.width + 1, -1)
        places[np.asarray(columns, np.int64)] = np.arange(len(columns))
        kept = np.flatnonzero((moved := places[self.columns]) >= 0)
        shape = len(self), len(columns)
        return self.of_entries(self.rows[kept], moved[kept], self.values[kept], shape)

    def plus(self, other: "SparseRows", columns: Sequence[int] | Ints) -> "SparseRows":
        """With `other` in these columns, which are empty here or lie beyond the last."""
        places = np.asarray(columns, np.int64)
        return self.of_entries(
            np.append(self.rows, other.rows),
            np.append(self.columns, places[other.columns]),
            np.append(self.values, other.values),
            (len(self), max(self.width, places.max(initial=-1) + 1)),
        )

    def transposed(self) -> "SparseRows":
        """With a row for each column."""
        return self.of_entries(self.columns, self.rows, self.values, self.shape[::-1])

    def column(self, column: int) -> Floats:
        """One column's value in every row."""
        values, own = np.zeros(len(self)), np.flatnonzero(self.columns == column)
        values[self.rows[own]] = self.values[own]
        return values

    def count(self, entries: Bools | slice = slice(None)) -> Ints:
        """How many of these entries each column has."""
        return np.bincount(self.columns[entries], minlength=self.width)


Matrix = Floats | SparseRows


def is_sparse(X: Any) -> bool:
    """Whether this is one of our sparse matrices or SciPy's."""
    return isinstance(X, SparseRows) or hasattr(X, "tocsr")


def pays(rows: int, width: int, entries: int) -> bool:
    """Whether so many rows are better kept sparse."""
    cells = rows * width
    return width >= FEWEST_COLUMNS and cells > FEWEST_CELLS and entries <= FULLEST * cells


def check_dense(X: Matrix) -> None:
    """Refuse sparse rows that would be too large if they were made dense."""
    if isinstance(X, SparseRows) and len(X) * X.width > MOST_DENSE_CELLS:
        raise DataError(
            f"this needs dense rows, and {len(X):,} sparse rows of {X.width:,} columns would have "
            f"more than {MOST_DENSE_CELLS:,} cells, the limit. Use fewer rows or columns. MDEM, "
            "mdem-auto and Weka's learners take sparse rows, with no filter and no preprocessing."
        )


def dense(X: Matrix) -> Floats:
    """The rows as an array. This is the one place where sparse rows are made dense."""
    if not isinstance(X, SparseRows):
        return X
    check_dense(X)
    array = np.zeros(X.shape)
    array[X.rows, X.columns] = X.values
    return array


def fullest_columns(X: Matrix, most: int = 200) -> tuple[Floats, Ints]:
    """An array for checks that cannot afford all of wide sparse rows, and its columns in X."""
    if not isinstance(X, SparseRows):
        return X, np.arange(X.shape[1])
    most = max(min(most, MOST_DENSE_CELLS // max(len(X), 1)), 1)
    columns = np.sort(np.argsort(-X.count(), kind="stable")[:most])
    return dense(X.in_columns(columns)), columns


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """The rows of each in turn: sparse, if any part is."""
    if len(arrays := [part for part in parts if isinstance(part, np.ndarray)]) == len(parts):
        return np.concatenate(arrays)
    sparse = [SparseRows.of(part) for part in parts]
    return SparseRows(
        np.concatenate([[0], *(np.diff(part.starts) for part in sparse)]).cumsum(),
        np.concatenate([part.columns for part in sparse]),
        np.concatenate([part.values for part in sparse]),
        sparse[0].width,
    )


def with_column(X: Matrix, position: int, values: Floats) -> Matrix:
    """X with one more column, at this position."""
    if not isinstance(X, SparseRows):
        return np.insert(X, position, values, axis=1)
    spread = X.in_columns(np.insert(np.arange(X.width), position, -1))
    return spread.plus(SparseRows.of(values[:, None]), [position])


def first_infinite(X: Matrix) -> tuple[int, int] | None:
    """The row and column of the first infinite value, if there is one."""
    if not (infinite := np.isinf(X.values if isinstance(X, SparseRows) else X)).any():
        return None
    if isinstance(X, SparseRows):
        return int(X.rows[infinite.argmax()]), int(X.columns[infinite.argmax()])
    row, column = np.argwhere(infinite)[0]
    return int(row), int(column)


def missing_counts(X: Matrix) -> Ints:
    """How many values each column lacks."""
    if isinstance(X, SparseRows):
        return X.count(np.isnan(X.values))
    return np.asarray(np.isnan(X).sum(axis=0))


def extremes(X: Matrix) -> tuple[Floats, Floats]:
    """Each column's lowest and highest value; +∞ and −∞ if it has none."""
    if not isinstance(X, SparseRows):
        return np.fmin.reduce(X, initial=np.inf), np.fmax.reduce(X, initial=-np.inf)
    has_zero, known = X.count() < len(X), ~np.isnan(X.values)
    low, high = np.where(has_zero, 0.0, np.inf), np.where(has_zero, 0.0, -np.inf)
    np.minimum.at(low, X.columns[known], X.values[known])
    np.maximum.at(high, X.columns[known], X.values[known])
    return low, high
