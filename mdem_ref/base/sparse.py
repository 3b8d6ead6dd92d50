"""Operations on a matrix that is either a NumPy array or SciPy's `csr_array`.

Sparse rows are kept canonical: a row's columns rise, and no stored value is 0. A missing value is
a stored NaN. A nominal column holds codes, so a row with no entry there has the first label. SciPy
is imported only when a sparse matrix is made.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from typing_extensions import TypeIs

    Sparse = csr_array[np.float64, tuple[int, int]]
else:
    Sparse = Any

Matrix = Floats | Sparse

MOST_DENSE_CELLS = 100_000_000
FEWEST_COLUMNS = 500  # Narrower rows are quicker dense,
FEWEST_CELLS = 100_000  # and so are fewer cells,
FULLEST = 0.25  # and rows with a larger share of values that are not 0.


def is_sparse(X: object) -> "TypeIs[Sparse]":
    """Whether this is one of SciPy's sparse matrices or arrays."""
    return type(X) is not np.ndarray and hasattr(type(X), "tocsr")


def as_sparse(X: Any) -> Sparse:
    """A float array, or a sparse matrix of any format, as canonical rows. X is not changed."""
    from scipy.sparse import csr_array

    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise DataError(
            "a sparse X must be a table of real numbers, rows by attributes, but its shape "
            f"is {X.shape} and its type {X.dtype}."
        )
    rows: Sparse = csr_array(X, dtype=np.float64)
    if not (rows.has_canonical_format and rows.data.all()):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


def pays(rows: int, width: int, entries: int) -> bool:
    """Whether so many rows are better kept sparse."""
    cells = rows * width
    return width >= FEWEST_COLUMNS and cells > FEWEST_CELLS and entries <= FULLEST * cells


def check_dense(X: Matrix) -> None:
    """Refuse sparse rows that would be too large if they were made dense."""
    rows, width = X.shape
    if is_sparse(X) and rows * width > MOST_DENSE_CELLS:
        raise DataError(
            f"this needs dense rows, and {rows:,} sparse rows of {width:,} columns would have "
            f"more than {MOST_DENSE_CELLS:,} cells, the limit. Use fewer rows or columns. MDEM, "
            "mdem-auto and Weka's learners take sparse rows, with no filter and no preprocessing."
        )


def dense(X: Matrix) -> Floats:
    """The rows as an array. This is the one place where sparse rows are made dense."""
    if isinstance(X, np.ndarray):
        return X
    check_dense(X)
    return X.toarray()


def entries(X: Matrix) -> tuple[Ints, Ints, Floats]:
    """The row, column and value of each cell that is not 0, row by row."""
    if is_sparse(X):
        rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
        return rows, X.indices.astype(np.int64), X.data
    rows, columns = np.nonzero(X)
    return rows, columns, X[rows, columns]


def entry_counts(X: Sparse) -> Ints:
    """How many entries each column has."""
    return np.bincount(X.indices, minlength=X.shape[1])


def in_columns(X: Matrix, columns: Sequence[int] | Ints) -> Matrix:
    """These columns, in this order."""
    chosen = X[:, np.asarray(columns, np.int64)]
    return as_sparse(chosen) if is_sparse(chosen) else chosen


def fullest_columns(X: Matrix, most: int = 200) -> tuple[Floats, Ints]:
    """An array for checks that cannot afford all of wide sparse rows, and its columns in X."""
    if not is_sparse(X):
        return X, np.arange(X.shape[1])
    most = max(min(most, MOST_DENSE_CELLS // max(X.shape[0], 1)), 1)
    columns = np.sort(np.argsort(-entry_counts(X), kind="stable")[:most])
    return dense(X[:, columns]), columns


def stacked(parts: Sequence[Matrix], axis: int = 0) -> Matrix:
    """The rows of each part in turn, or with `axis=1` the columns: sparse, if any part is."""
    if not any(map(is_sparse, parts)):
        return np.concatenate(list(map(dense, parts)), axis)
    from scipy.sparse import hstack, vstack

    join: Any = hstack if axis else vstack
    return as_sparse(join(list(map(as_sparse, parts)), format="csr"))


def with_column(X: Matrix, position: int, values: Floats) -> Matrix:
    """X with one more column, at this position."""
    if not is_sparse(X):
        return np.insert(X, position, values, axis=1)
    return stacked([X[:, :position], values[:, None], X[:, position:]], axis=1)


def first_infinite(X: Matrix) -> tuple[int, int] | None:
    """The row and column of the first infinite value, if there is one."""
    if not np.isinf(X.data if is_sparse(X) else X).any():
        return None
    rows, columns, values = entries(X)
    first = np.isinf(values).argmax()
    return int(rows[first]), int(columns[first])


def missing_counts(X: Matrix) -> Ints:
    """How many values each column lacks."""
    if is_sparse(X):
        return np.bincount(X.indices[np.isnan(X.data)], minlength=X.shape[1])
    return _down(np.add, gaps, 0) if (gaps := np.isnan(X)).any() else np.zeros(X.shape[1], np.int64)


def _down(combine: np.ufunc, X: Any, initial: float) -> Any:
    """Each column reduced. NumPy is slow on short rows, so 64 are first laid side by side."""
    if (whole := len(X) // 64 * 64) and X.flags.c_contiguous and X.size:
        folded = combine.reduce(X[:whole].reshape(whole // 64, -1), initial=initial)
        X = np.vstack([folded.reshape(64, -1), X[whole:]])
    return combine.reduce(X, initial=initial)


def extremes(X: Matrix) -> tuple[Floats, Floats]:
    """Each column's lowest and highest value; +∞ and −∞ if it has none."""
    if not is_sparse(X):
        return _down(np.fmin, X, np.inf), _down(np.fmax, X, -np.inf)
    has_zero, known = entry_counts(X) < X.shape[0], ~np.isnan(X.data)
    low, high = np.where(has_zero, 0.0, np.inf), np.where(has_zero, 0.0, -np.inf)
    np.minimum.at(low, X.indices[known], X.data[known])
    np.maximum.at(high, X.indices[known], X.data[known])
    return low, high
