"""Takes apart the arrays, lists and frames that callers pass, without importing pandas.

narwhals reads them all alike. It is imported, and imports pandas, only when one is passed.
"""

import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.dates import parse_dates, parse_time, patterns_of, shared_patterns
from mdem_ref.base.errors import DataError, listed, note, require_extra, warn
from mdem_ref.base.labels import (
    FEW_LABELS,
    Attribute,
    Labels,
    are_mostly_distinct,
    factorize,
    is_doubtful_label,
    is_missing,
    label_text,
    label_value,
)
from mdem_ref.base.sparse import Matrix, as_sparse, dense, is_sparse

_PLAIN = (np.ndarray, list, tuple, range, str, type(None))

_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*")
_MOST_FRACTIONAL_CLASSES = 10
_FEW_UNSEEN = 0.05  # Of the rows.


def is_frame(X: Any) -> bool:
    """Whether this is a pandas DataFrame."""
    return isinstance(X, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def as_pandas(data: Any) -> Any:
    """Another library's frame, lazy or not, or Series as pandas'. Anything else is unchanged."""
    if isinstance(data, _PLAIN) or type(data).__module__.startswith("pandas"):
        return data
    import narwhals as nw
    from narwhals.exceptions import NarwhalsError

    try:
        wrapped = nw.from_native(_as_arrow_table(data), pass_through=True, allow_series=True)
        if isinstance(wrapped, nw.LazyFrame):
            wrapped = wrapped.collect()
    except NarwhalsError as error:
        raise DataError(f"the frame cannot be read: {error}") from None
    if isinstance(wrapped, nw.Series):
        return _converted(wrapped.to_frame()).iloc[:, 0]
    return _converted(wrapped) if isinstance(wrapped, nw.DataFrame) else data


def _as_arrow_table(data: Any) -> Any:
    """Arrow's batches, readers and arrays, and any frame that offers only Arrow's interface."""
    import narwhals as nw

    is_array = type(data).__module__.startswith("pyarrow") and hasattr(data, "type")
    if not is_array and (
        not hasattr(data, "__arrow_c_stream__")
        or nw.from_native(data, pass_through=True, allow_series=True) is not data
    ):
        return data
    require_extra("fast", f"Reading a {type(data).__name__}")
    import pyarrow

    return pyarrow.chunked_array(data) if is_array else pyarrow.table(data)


def _converted(frame: Any) -> Any:
    """Column by column, since polars' own conversion needs pyarrow."""
    import narwhals as nw

    if frame.implementation.is_pandas_like():
        return frame.to_pandas()
    columns, categories = {}, {}
    for name, dtype in frame.schema.items():
        column = frame[name]
        if dtype == nw.Enum:
            categories[name] = dtype.categories
        elif dtype == nw.Categorical and frame.implementation.is_pyarrow():
            categories[name] = (
                column.to_native().combine_chunks().dictionary.drop_null().to_pylist()
            )
        elif dtype == nw.Categorical:
            categories[name] = None  # polars shares these labels with unrelated columns.
        if dtype == nw.Decimal:
            column = column.cast(nw.Float64)
        if dtype.is_nested() or name in categories:
            columns[name] = np.fromiter(column.to_list(), object, len(column))
        else:
            columns[name] = column.to_numpy()
    converted = nw.from_dict(columns, backend="pandas").to_native()
    for name, labels in categories.items():
        column = converted[name].astype("category")
        converted[name] = column if labels is None else column.cat.set_categories(list(labels))
    return converted


class Table:
    """Rows as `Schema.encode` reads them, a column at a time and in the schema's order.

    This one holds a caller's frame or array. A chunk of a file has a subclass.
    """

    source: str | None = None
    missing_advice = "If it means missing, use None in its place."
    ready: Set[int] = frozenset()  # Columns that `matrix` has already in the schema's codes.

    def __init__(self, columns: Sequence[Any], titles: Sequence[str], rows: int) -> None:
        self._columns, self.titles, self.rows = columns, titles, rows

    def declared(self, j: int) -> Attribute:
        """A column of numbers, as numeric or as dates."""
        return Attribute("", "date" if self._columns[j].dtype.kind == "M" else "numeric")

    def spelled(self, j: int) -> Attribute | None:
        """What a column is whose texts are all dates, or all times, as in a file; or else None."""
        if not self._columns or hasattr((column := self._columns[j]).dtype, "categories"):
            return None
        first = next(filter(_is_given, column), "")
        if not patterns_of(first, None) and parse_time(first) is None:
            return None
        texts = list(filter(_is_given, self.labels(j)[0]))
        if len(patterns := shared_patterns(texts, None)) > 1:
            raise DataError(
                f"the dates in {self.titles[j]}, such as {first!r}, could be "
                f"{' or '.join(patterns)}. Convert it to datetime64, or to a Categorical."
            )
        if patterns:
            return Attribute("", "date", date_format=patterns[0])
        return None if None in map(parse_time, texts) else Attribute("")

    def holds_durations(self, j: int) -> bool:
        """Whether `numbers` gives milliseconds for durations. A file has them as plain numbers."""
        if not self._columns or (column := self._columns[j]).dtype.kind not in "mO":
            return False
        first = next((cell for cell in column if not is_missing(cell)), None)
        return column.dtype.kind == "m" or isinstance(first, timedelta | np.timedelta64)

    def numbers(self, j: int) -> Floats | None:
        """With NaN for missing; None if the column holds labels."""
        return as_numbers(self._columns[j], self.titles[j])

    def parsed(self, j: int, known: Attribute) -> Floats | None:
        """Labels that spell values, in a column that was learned as numbers or dates."""
        labels, codes = self.labels(j)
        texts = list(map(str, labels))
        given = list(filter(_is_given, texts))
        if not given or (labels.declared and not labels.are_text):
            return None
        if known.kind != "date":
            values = [v if isinstance(v, float) else parse_time(v) for v in map(label_value, given)]
        elif not (values := [*parse_dates(given, known.date_format)]):
            raise DataError(
                f"{self.titles[j]} held dates before, but its texts, such as {given[0]!r}, are not "
                "dates of one clear form. Convert it to datetime64."
            )
        if None in values:
            return None
        numbers = dict(zip(given, values, strict=True))
        return np.array([*map(numbers.get, texts), None], np.float64)[codes]

    def labels(self, j: int) -> tuple[Labels, Ints]:
        """The column's labels, and each row's code or NO_LABEL."""
        return factorize(self._columns[j])

    def texts(self, j: int) -> NDArray[np.object_]:
        """With None for missing."""
        labels, codes = self.labels(j)
        return np.array([*map(label_text, labels), None], object)[codes]

    def matrix(self, columns: Mapping[int, Floats]) -> Matrix:
        """The encoded columns side by side."""
        matrix = np.empty((self.rows, len(columns)))
        for j, values in columns.items():
            matrix[:, j] = values
        return matrix

    def meet_unseen(self, j: int, unseen: "Unseen") -> None:
        """Told of the rows whose label is unknown, and so counts as missing."""
        say = note if are_few(unseen.rows, self.rows) and not unseen.is_slip else warn
        say(f"{self.titles[j]} has labels not seen in training; they count as missing.")

    def refusal(self, cause: str, row: int) -> DataError:
        """An error that names the row's place."""
        return DataError(f"at row index {row}, {cause}")


def _is_given(cell: Any) -> bool:
    """Whether it is a text, and none that stands for a missing value."""
    return isinstance(cell, str) and bool(cell.strip(" ?")) and not is_doubtful_label(cell)


def distinct_texts(X: Any) -> frozenset[str]:
    """A frame's columns of mostly distinct text, unless it has no others. A note names them."""
    if not is_frame(X):
        return frozenset()
    found = []
    for name, (_, column) in zip(column_names(X), X.items(), strict=True):
        title = f"column {name!r}"
        if as_numbers(column, title) is not None:
            continue
        labels, codes = factorize(column)
        if (
            not (labels.declared or len(labels) <= FEW_LABELS or _are_numbers_as_text(labels))
            and are_mostly_distinct(np.bincount(codes[codes >= 0]))
            and not Table([column], [title], len(column)).spelled(0)
        ):
            found.append(name)
    if not 0 < len(found) < X.shape[1]:
        return frozenset()
    note(f"mostly distinct text is left out: {listed(found)}. To use it, make it a Categorical.")
    return frozenset(found)


@dataclass(frozen=True)
class Unseen:
    """How many rows have labels not seen in training, and the first slip, or else the first."""

    label: str
    place: int  # Of that label: a row's index in a Table, and its line in a file.
    rows: int
    is_slip: bool

    def __add__(self, later: "Unseen") -> "Unseen":
        example = later if later.is_slip and not self.is_slip else self
        return replace(example, rows=self.rows + later.rows)


def are_few(unseen: int, rows: int) -> bool:
    """Whether so many rows with new labels are to be expected, and no sign of a fault."""
    return unseen <= _FEW_UNSEEN * rows or (unseen <= 2 and 2 * unseen < rows)


def column_names(frame: Any) -> tuple[str, ...]:
    """A frame's column names as text. A repeated name is refused."""
    names = tuple(map(str, frame.columns))
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise DataError(f"X has more than one column named {repeated!r}. Rename them.")
    return names


def match_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Where each wanted name is among `names`, if at all. Case counts only to settle doubt."""
    exact = {name: j for j, name in enumerate(names)}
    places = {name: exact.pop(name) for name in wanted if name in exact}
    lacking = [name for name in wanted if name not in places]
    uses = Counter(name.strip().casefold() for name in [*lacking, *exact])
    loose = {name.strip().casefold(): j for name, j in exact.items()}
    keys = {name: name.strip().casefold() for name in lacking}
    return places | {n: loose[key] for n, key in keys.items() if key in loose and uses[key] == 2}


def as_matrix(X: Any, width: int) -> NDArray[Any]:
    """Rows as a 2-D array: of objects, unless they came as an array. `width` shapes no rows."""
    if is_sparse(X):
        return dense(as_sparse(X))
    if is_frame(getattr(X, "frame", None)):
        raise DataError("X is a Dataset. Pass its .frame, without the class column.")
    matrix = _unmasked(X) if hasattr(X, "__array__") else _as_objects(X)
    if matrix.shape == (0,):
        return matrix.reshape(0, width)
    if matrix.ndim == 1 and any(isinstance(row, list | tuple | np.ndarray) for row in matrix):
        raise DataError("the rows of X differ in length. Use NaN or None for a missing value.")
    if matrix.ndim != 2:
        raise DataError(
            f"X must be a table of rows by attributes, but its shape is {matrix.shape}. "
            "For one row pass [row], and for one attribute a table of one column."
        )
    return matrix


def _as_objects(X: Any) -> NDArray[Any]:
    try:
        return np.array(X, object)
    except ValueError:
        raise DataError("the rows of X differ in shape.") from None


def _unmasked(array: Any) -> NDArray[Any]:
    if hasattr(array, "filled") and hasattr(array, "mask"):
        gap: Any = np.nan if array.dtype.kind in "iuf" else None
        array = np.where(array.mask, gap, array.data)
    return np.asarray(array)


def as_column(values: Any, name: str, rows: int) -> Any:
    """One value per row, as a 1-D array or pandas column."""
    values = as_pandas(values)
    if is_frame(values) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if hasattr(values, "isna") and values.ndim == 1:
        column = values
    elif hasattr(values, "__array__"):
        column = _unmasked(values)
        column = column[:, 0] if column.shape[1:] == (1,) else column
    elif hasattr(values, "__iter__") and not isinstance(values, str | bytes | Mapping | Set):
        column = np.fromiter(values, object)
    else:
        raise DataError(f"{name} must hold one value per row, but it is {values!r:.60}.")
    if column.shape != (rows,):
        raise DataError(
            f"X has {rows:,} rows, but {name} has shape {column.shape}. Give one value per row."
        )
    return column


def as_numbers(column: Any, name: str) -> Floats | None:
    """A column's numbers with NaN for missing, or None if it holds labels.

    A date is milliseconds since 1970, as in Weka, and a duration milliseconds too. A time of day is
    seconds since midnight.
    """
    kind, from_pandas = column.dtype.kind, hasattr(column, "to_numpy")
    if hasattr(column.dtype, "categories") or kind in "bUST":
        return None
    if kind in "iuf":
        if isinstance(column.dtype, np.dtype):
            return np.asarray(column, np.float64)
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    if kind in "mM":
        unit = f"{kind}8[us]"
        times = column.to_numpy(unit) if from_pandas else column.astype(unit)
        return np.where(np.isnat(times), np.nan, times.astype(np.int64) / 1000)
    if kind != "O":
        raise DataError(f"{name} is of type {column.dtype}. Use real numbers or labels.")
    cells = column.tolist()
    try:
        if set(map(type, cells)) <= {float, int, type(None)}:
            return np.array(cells, np.float64)
        return _numbers_among(cells, name)
    except OverflowError:
        raise DataError(f"{name} holds a number too large for a float. Rescale it.") from None


def _numbers_among(cells: list[Any], name: str) -> Floats | None:
    for cell in cells:
        if isinstance(cell, list | dict | set | np.ndarray | complex):
            raise DataError(f"{name} holds {cell!r:.60}. Use real numbers or labels.")
        if isinstance(cell, date) and not is_missing(cell):
            raise DataError(f"{name} holds dates as objects. Convert it to datetime64.")
    kinds = {type(cell) for cell in cells if not is_missing(cell)}
    if kinds and all(issubclass(kind, timedelta | np.timedelta64) for kind in kinds):
        spans = np.array([None if is_missing(cell) else cell for cell in cells], "m8[us]")
        return as_numbers(spans, name)
    if kinds == {time}:
        seconds = [None if is_missing(c) else parse_time(f"{c:%H:%M:%S.%f}") for c in cells]
        return np.array(seconds, np.float64)
    examples = {_is_number(cell): cell for cell in cells if not is_missing(cell)}
    if len(examples) == 2:
        raise DataError(
            f"{name} mixes numbers such as {examples[True]} with labels such as "
            f"{examples[False]!r}. Use NaN or None for a missing value."
        )
    if False in examples:
        return None
    return np.array([np.nan if is_missing(cell) else cell for cell in cells], np.float64)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)


def _are_numbers_as_text(labels: Labels) -> bool:
    return 2 * sum(isinstance(v, str) and bool(_NUMBER.fullmatch(v)) for v in labels) > len(labels)


def warn_of_numbers_as_text(labels: Labels, name: str) -> None:
    """One stray "?" turns a whole column of numbers into text, and so into labels."""
    if not labels.declared and _are_numbers_as_text(labels):
        warn(
            f"{name} holds numbers as text, and each counts as a label. Convert it to numbers, "
            "or to a Categorical if labels are meant."
        )


def warn_of_doubtful_classes(classes: Labels) -> None:
    """Warn of classes that look like missing values or like measurements."""
    if classes.declared:
        return
    for gap in ("?", "", "nan"):  # NumPy turns NaN among texts into "nan".
        if gap in classes.codes:
            warn(f"{gap!r} in y counts as a class. If it means missing, use None in its place.")
    fractions = sum(isinstance(v, float) and not v.is_integer() for v in classes)
    if fractions > _MOST_FRACTIONAL_CLASSES:
        warn("y looks like measurements, but each distinct value counts as a class. Bin it first.")


def as_weights(sample_weight: Any, rows: int) -> Floats:
    """A weight per row; all 1 for None."""
    if sample_weight is None:
        return np.ones(rows) if rows < 1000 else np.broadcast_to(1.0, rows)
    column = as_column(sample_weight, "sample_weight", rows)
    weights = column.astype(float) if column.dtype == bool else as_numbers(column, "sample_weight")
    if weights is None:
        raise DataError("sample_weight must hold numbers.")
    weights = np.asarray(weights)
    if rows and not (weights.min() >= 0 and weights.max() < np.inf):
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise DataError(
            f"sample_weight[{row}] is {weights[row]}. A weight must be finite and not negative."
        )
    return weights


def as_mask(values: Any, name: str, rows: int) -> Bools:
    """True or False for each row. `name` is the argument's, for messages."""
    column = np.asarray(as_column(values, name, rows))
    if column.dtype != bool and not all(isinstance(v, bool | np.bool_) for v in column):
        raise DataError(f"{name} must hold True or False for each row.")
    return column.astype(bool, copy=False)
