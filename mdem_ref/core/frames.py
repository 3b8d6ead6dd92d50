"""Frames and columns of polars, Arrow and other libraries, turned into those of pandas.

narwhals reads them all alike. It is imported, and imports pandas, only when one is passed.
"""

import sys
from typing import Any

import numpy as np

from mdem_ref.core.errors import DataError, require_extra

_PLAIN = (np.ndarray, list, tuple, range, str, type(None))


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
