"""A user's DataFrame as a Dataset."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.columns import as_column, as_matrix, as_pandas, warn_of_doubtful_classes
from mdem_ref.base.errors import first_repeat
from mdem_ref.base.labels import Attribute, factorize
from mdem_ref.base.sparse import Sparse, as_sparse, entry_counts, with_column
from mdem_ref.io.blocks import Column, cells_of
from mdem_ref.io.column_types import ColumnTyper
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.survey import Survey
from mdem_ref.io.typer import RawRows, RawTable, Typer

OF_ARRAY = "of_array"  # In the attrs of a frame that we made of a user's array.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def from_frame(frame: pd.DataFrame, name: str = "data", strings: Collection[str] = ()) -> Dataset:
    """Categoricals keep their order of labels; other texts get theirs as first seen.

    The columns named in `strings` are free text, however few texts they hold.
    """
    (dataset,) = Typer(_Table(frame, name, strings), ReadOptions()).chunks(whole=True)
    return dataset


class _Table(RawTable):
    def __init__(self, frame: pd.DataFrame, name: str, strings: Collection[str]) -> None:
        self.name, self.source, self.names = name, None, list(map(str, frame.columns))
        columns = (frame.iloc[:, j] for j in range(frame.shape[1]))
        raw = [_raw(*each, each[0] in strings) for each in zip(self.names, columns, strict=True)]
        self.stored = [attribute for attribute, _ in raw]
        self._rows = RawRows([values for _, values in raw], np.arange(1, len(frame) + 1))

    def blocks(self, typers: Sequence[ColumnTyper], keep_text: bool) -> Iterator[RawRows]:
        yield self._rows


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
        surveys=None,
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


def _raw(name: str, values: "pd.Series[Any]", is_string: bool) -> tuple[Attribute, Column]:
    inferred = "string" if is_string else pd.api.types.infer_dtype(values)
    if inferred in _NUMBERS:
        return Attribute(name), values.to_numpy(np.float64, na_value=np.nan)
    if inferred in ("datetime64", "datetime", "date"):
        dates = pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy("M8[ms]")
        return Attribute(name, "date"), np.where(np.isnat(dates), np.nan, dates.view(np.int64))
    if inferred in ("timedelta64", "timedelta"):
        return Attribute(name), np.asarray(pd.to_timedelta(values).dt.total_seconds(), np.float64)
    if inferred == "categorical":
        labels, codes = tuple(map(str, values.cat.categories)), values.cat.codes.to_numpy()
        if labels and first_repeat(labels) is None:
            return Attribute(name, "nominal", labels), np.where(codes < 0, np.nan, codes)
    texts = [str(v) if k else None for v, k in zip(values, values.notna().to_numpy(), strict=True)]
    return Attribute(name, "string" if is_string else "nominal"), cells_of(texts)
