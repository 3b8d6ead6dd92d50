"""A user's DataFrame as a Dataset."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.columns import as_column, as_matrix, warn_of_doubtful_classes
from mdem_ref.core.errors import DataError
from mdem_ref.core.frames import as_pandas
from mdem_ref.core.labels import factorize
from mdem_ref.core.sparse import Sparse, as_sparse, entry_counts, with_column
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset, build_frame
from mdem_ref.data.limits import MAX_INFERRED_LABELS
from mdem_ref.data.names import first_repeat, shown
from mdem_ref.data.survey import Survey

OF_ARRAY = "of_array"  # In the attrs of a frame that we made of a user's array.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def from_frame(frame: pd.DataFrame, name: str = "data") -> Dataset:
    """Categoricals keep their order of labels; other texts get theirs as first seen."""
    names = [str(column) for column in frame.columns]
    if (repeat := first_repeat(names)) is not None:
        raise DataError(f"two columns have the name {shown(repeat)}. Rename one.")
    if not names:
        raise DataError("the DataFrame has no columns.")
    typed = [_column(column, frame.iloc[:, j]) for j, column in enumerate(names)]
    attributes = tuple(attribute for attribute, _ in typed)
    surveys: dict[str, Survey] = {}
    dataset = Dataset(
        build_frame(attributes, [values for _, values in typed]),
        attributes,
        np.ones(len(frame)),
        name,
        name,
        np.arange(1, len(frame) + 1),
        surveys=surveys,
    )
    surveys.update(survey_columns(dataset))
    return dataset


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


def _column(name: str, values: "pd.Series[Any]") -> tuple[Attribute, Any]:
    inferred = pd.api.types.infer_dtype(values)
    if inferred in _NUMBERS:
        return Attribute(name), values.to_numpy(np.float64, na_value=np.nan)
    if inferred in ("datetime64", "datetime", "date"):
        dates = pd.to_datetime(values, utc=True).dt.tz_localize(None).dt.as_unit("ms")
        return Attribute(name, "date"), dates.reset_index(drop=True)
    if inferred in ("timedelta64", "timedelta"):
        return Attribute(name), pd.to_timedelta(values).dt.total_seconds().to_numpy()
    if inferred == "categorical":
        labels = tuple(str(label) for label in values.cat.categories)
        if first_repeat(labels) is None:
            return Attribute(name, "nominal", labels), values.cat.codes.to_numpy()
    known = values.notna().to_numpy()
    texts = np.array([str(v) if k else None for v, k in zip(values, known, strict=True)], object)
    codes, distinct = pd.factorize(texts)
    if len(distinct) > MAX_INFERRED_LABELS:
        return Attribute(name, "string"), texts
    return Attribute(name, "nominal", tuple(distinct)), codes
