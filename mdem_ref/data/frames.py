"""A user's DataFrame as a Dataset."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats
from mdem_ref.base.columns import as_column, as_matrix, as_pandas, warn_of_doubtful_classes
from mdem_ref.base.errors import first_repeat
from mdem_ref.base.labels import Attribute, factorize, label_text
from mdem_ref.base.sparse import Sparse, as_sparse, entry_counts, with_column
from mdem_ref.io.column_types import ColumnTyper
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.raw_columns import Cells, cells_of
from mdem_ref.io.survey import Survey
from mdem_ref.io.typer import RawRows, RawTable, Typer

OF_ARRAY = "of_array"  # In the attrs of a frame that we made of a user's array.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def from_frame(
    frame: pd.DataFrame,
    name: str = "data",
    strings: Collection[str] = (),
    options: ReadOptions | None = None,
) -> Dataset:
    """Categoricals keep their order of labels; other texts are read as a file's are.

    The columns named in `strings` are free text, however few texts they hold.
    """
    options = options or ReadOptions()
    (dataset,) = Typer(_Table(frame, name, strings, options.missing), options).chunks(whole=True)
    return dataset


class _Table(RawTable):
    def __init__(
        self, frame: pd.DataFrame, name: str, strings: Collection[str], missing: Sequence[str]
    ) -> None:
        self.name, self.source, self.names = name, None, list(map(str, frame.columns))
        self._frame, self._missing = frame, missing
        columns = zip(self.names, (values for _, values in frame.items()), strict=True)
        raw = [_raw(*each, each[0] in strings, missing) for each in columns]
        self.stored, self._numbers = [each for each, _ in raw], [numbers for _, numbers in raw]
        self.texts = {j for j, (each, numbers) in enumerate(raw) if numbers is None and not each}

    def blocks(self, typers: Sequence[ColumnTyper], keep_text: bool) -> Iterator[RawRows]:
        columns = [
            self._cells(j) if numbers is None or typer.needs_text else numbers
            for j, (typer, numbers) in enumerate(zip(typers, self._numbers, strict=True))
        ]
        yield RawRows(columns, np.arange(1, len(self._frame) + 1))

    def _cells(self, j: int) -> Cells:
        values = self._frame.iloc[:, j]
        spell = label_text if values.dtype.kind == "f" else str
        pairs = zip(values, values.notna().to_numpy(), strict=True)
        cells = cells_of([spell(value) if known else None for value, known in pairs])
        if not self._missing:
            return cells
        return cells.mapped(lambda text: None if text and text.strip() in self._missing else text)


def joined_frame(X: Any, y: Any) -> pd.DataFrame:
    """X with y as a last, nominal column. Rows are paired by position, whatever their index."""
    X = as_pandas(X)
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(as_matrix(X, 0)).rename(columns=lambda j: f"x{j + 1}")
        X.attrs[OF_ARRAY] = True
    y = as_column(y, "y", X.shape[0])
    labels, codes = factorize(y)
    warn_of_doubtful_classes(labels)
    name = str(getattr(y, "name", None) or "class")
    while name in map(str, X.columns):
        name += "_"
    joined: pd.DataFrame = X.copy(deep=False)
    joined[name] = pd.Categorical.from_codes(codes, pd.Index(labels, dtype=object))
    return joined


def from_sparse(X: Sparse, y: Any) -> Dataset:
    """As `from_frame` of `joined_frame`, but still sparse. Its frame has y as it was given."""
    frame = joined_frame(pd.DataFrame(index=pd.RangeIndex(X.shape[0])), y)
    names = [f"x{j + 1}" for j in range(X.shape[1])]
    frame = frame.rename(columns=lambda name: f"{name}_" if name in names else name)
    classes = from_frame(frame)
    return replace(
        classes,
        frame=frame,
        attributes=(*map(Attribute, names), *classes.attributes),
        surveys={},
        cells=as_sparse(with_column(X, X.shape[1], classes.numbers(0))),
    )


def to_scipy(X: Sparse) -> Any:
    """A copy as a `csr_matrix`, with the short indices that scikit-learn needs."""
    from scipy.sparse import csr_matrix

    return csr_matrix((X.data, X.indices, X.indptr), X.shape, copy=True)


def survey_columns(dataset: Dataset) -> dict[str, Survey]:
    """Of sparse rows, only the columns that are full enough to be row ids."""
    surveys = {}
    columns: Iterable[int] = range(len(dataset.attributes))
    if (cells := dataset.cells) is not None:
        columns = np.flatnonzero(entry_counts(cells) > 0.8 * len(dataset)).tolist()
    for column in columns:
        attribute = dataset.attributes[column]
        if attribute.kind in ("numeric", "nominal"):
            surveys[attribute.name] = Survey(is_text=attribute.kind == "nominal")
            surveys[attribute.name].add(dataset.numbers(column))
    return surveys


def _raw(
    name: str, values: "pd.Series[Any]", is_string: bool, missing: Sequence[str]
) -> tuple[Attribute | None, Floats | None]:
    """What a column's type declares, and its numbers unless it holds text."""
    if is_string:
        return Attribute(name, "string"), None
    if (inferred := pd.api.types.infer_dtype(values)) in _NUMBERS:
        stored = None if inferred == "integer" else Attribute(name)  # Integers may be long ids.
        return stored, values.to_numpy(np.float64, na_value=np.nan)
    if inferred in ("datetime64", "datetime", "date"):
        dates = pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy("M8[ms]")
        return Attribute(name, "date"), np.where(np.isnat(dates), np.nan, dates.view(np.int64))
    if inferred in ("timedelta64", "timedelta"):
        return Attribute(name), np.asarray(pd.to_timedelta(values).dt.total_seconds(), np.float64)
    if inferred != "categorical":
        return None, None
    labels, codes = tuple(map(str, values.cat.categories)), values.cat.codes.to_numpy()
    if labels and first_repeat([*labels, *set(missing)]) is None:
        return Attribute(name, "nominal", labels), np.where(codes < 0, np.nan, codes)
    return Attribute(name, "nominal"), None
