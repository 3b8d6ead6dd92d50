"""A Parquet file in two passes: one finds the columns' labels, the next yields the rows."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mdem_ref.core.errors import DataError
from mdem_ref.data import limits
from mdem_ref.data.attribute import Attribute, Kind
from mdem_ref.data.csv.numbers import parse_number
from mdem_ref.data.csv.tokens import text_field
from mdem_ref.data.dataset import Dataset, Original, build_frame
from mdem_ref.data.names import find_column, first_repeat, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.survey import UNNAMED_INDEX, Survey

_PANDAS_INDEX = "__index_level_0__"


def read_parquet(
    file: IO[bytes], source: str, name: str, options: ReadOptions, chunk_rows: int, whole: bool
) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty. `lines` counts the rows."""
    with _as_data_error(source):
        parquet = pq.ParquetFile(file)
        empty = _flat(parquet.schema_arrow.empty_table())
        names = empty.column_names
        if not names or len(names) > limits.MAX_ATTRIBUTES:
            cause = f"there must be columns, and no more than the limit, {limits.MAX_ATTRIBUTES:,}."
            raise DataError(cause, source)
        if (repeat := first_repeat(names)) is not None:
            raise DataError(f"two columns have the name {shown(repeat)}. Rename one.", source)
        if options.check_width:
            options.check_width(len(names))
        if whole:
            limits.check_size(parquet.metadata.num_rows * len(names), False, source)
        nominal = {names[find_column(names, spec, source)] for spec in options.nominal}
        columns = [_Column(f.name, f.type, f.name in nominal, options) for f in empty.schema]
        for table in _tables(parquet, limits.CHUNK_ROWS, len(names)):
            for column, values in zip(columns, table.columns, strict=True):
                column.add(values)
        attributes = tuple(column.settle(source) for column in columns)
        surveys = {
            a.name: c.survey
            for a, c in zip(attributes, columns, strict=True)
            if a.kind in ("numeric", "nominal")
        }
        done = 0
        has_rows = parquet.metadata.num_rows > 0
        for table in _tables(parquet, chunk_rows, len(names)) if has_rows else [empty]:
            pairs = list(zip(columns, table.columns, strict=True))
            yield Dataset(
                build_frame(attributes, [column.convert(values) for column, values in pairs]),
                attributes,
                np.ones(len(table)),
                name,
                name,
                np.arange(done + 1, done + len(table) + 1),
                source=source,
                originals={c.name: _original(values) for c, values in pairs if options.keep_text},
                surveys=surveys,
            )
            done += len(table)


@contextmanager
def _as_data_error(source: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"this Parquet file cannot be read: {error}", source) from None


def _tables(parquet: Any, wanted: int, width: int) -> Iterator[Any]:
    for index in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(index)
        fitting = limits.CHUNK_BYTES * group.num_rows // max(group.total_byte_size, 1)
        rows = limits.rows_per_chunk(min(wanted, fitting), width)
        for batch in parquet.iter_batches(rows, [index], use_threads=False):
            yield _flat(
                pa.Table.from_batches([batch]).replace_schema_metadata(
                    parquet.schema_arrow.metadata
                )
            )


def _flat(table: Any) -> Any:
    """Records become columns such as size.width, and pandas' index, stored last, comes first."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    names = table.column_names
    table = table.select(sorted(range(len(names)), key=lambda j: names[j] not in index))
    return table.rename_columns(
        [UNNAMED_INDEX if n == _PANDAS_INDEX else n for n in table.column_names]
    )


def _kind(declared: Any) -> Kind:
    is_a = pa.types
    if is_a.is_dictionary(declared):
        return "nominal"
    if is_a.is_timestamp(declared) or is_a.is_date(declared):
        return "date"
    numbers = is_a.is_integer, is_a.is_floating, is_a.is_decimal, is_a.is_duration, is_a.is_null
    if any(is_one(declared) for is_one in numbers):
        return "numeric"
    return "string" if is_a.is_nested(declared) else "nominal"


class _Column:
    """`add` sees every chunk, `settle` then gives the type, and `convert` follows it."""

    def __init__(self, name: str, declared: Any, as_labels: bool, options: ReadOptions) -> None:
        self.name, self._as_labels = name, as_labels
        self._kind: Kind = "nominal" if as_labels else _kind(declared)
        self.survey = Survey(is_text=self._kind == "nominal")
        self._labels: dict[str, int] = {}
        self._characters = 0
        self._missing = ["", *options.missing]
        codes = (parse_number(text, ".") for text in options.missing)
        self._missing_codes = [code for code in codes if code is not None]

    def add(self, values: Any) -> None:
        if self._kind == "numeric":
            self.survey.add(self.convert(values))
        elif self._kind == "nominal":
            for text in pc.unique(_texts(values)).drop_null().to_pylist():
                if text not in self._labels and text not in self._missing:
                    self._labels[text] = len(self._labels)
                    self._characters += len(text)
            most = limits.MAX_LABELS if self._as_labels else limits.MAX_INFERRED_LABELS
            if len(self._labels) > most or self._characters > limits.MAX_LABEL_CHARACTERS:
                self._kind = "string"
            else:
                codes = self.convert(values)
                self.survey.add(np.where(codes < 0, np.nan, codes))

    def settle(self, source: str) -> Attribute:
        if self._as_labels and self._kind == "string":
            cause = f"{shown(self.name)} has more labels than the limit, {limits.MAX_LABELS:,}."
            raise DataError(cause, source)
        return Attribute(
            self.name, self._kind, tuple(self._labels) if self._kind == "nominal" else ()
        )

    def convert(self, values: Any) -> Any:
        """A chunk of the column, as `build_frame` takes it."""
        if self._kind == "nominal":
            labels = pa.array(list(self._labels), pa.large_string())
            return pc.index_in(_texts(values), labels).fill_null(-1).to_numpy()
        if self._kind == "string":
            texts = _texts(values).to_pylist()
            return np.array([None if text in self._missing else text for text in texts], object)
        if self._kind == "date":
            values = values.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
        elif pa.types.is_duration(values.type):
            values = _seconds(values)
        elif pa.types.is_decimal(values.type):
            values = _texts(values)  # A direct cast is not correctly rounded.
        numbers = np.array(values.cast(pa.float64(), safe=False).to_numpy())
        if self._kind == "numeric" and self._missing_codes:
            numbers[np.isin(numbers, self._missing_codes)] = np.nan
        return numbers


def _seconds(durations: Any) -> Any:
    per_second = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[durations.type.unit]
    return pc.divide(durations.cast(pa.int64()).cast(pa.float64(), safe=False), per_second)


def _texts(values: Any) -> Any:
    """Any column as Arrow's strings: lists and maps as JSON, and bytes in hexadecimal."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_boolean(values.type):
        values = pc.if_else(values, "True", "False")  # As a DataFrame's are named.
    elif pa.types.is_duration(values.type):
        values = _seconds(values)
    elif pa.types.is_timestamp(values.type):  # Dates are read to the millisecond.
        return pc.replace_substring_regex(
            values.cast(pa.large_string()), r"(\.\d{3})0+(Z|[+-]\d{4})?$", r"\1\2"
        )
    if not isinstance(values.type, pa.BaseExtensionType):
        with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
            return values.cast(pa.large_string())
    texts = [None if value is None else _as_text(value) for value in values.to_pylist()]
    return pa.chunked_array([texts], pa.large_string())


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_as_text)
    return value.hex() if isinstance(value, bytes) else str(value)


def _original(values: Any) -> Original:
    fields = _texts(values).fill_null("").to_pylist()
    if _kind(values.type) in ("nominal", "string"):
        fields = list(map(text_field, fields))
    return Original(np.array(fields, object), arrow=pd.arrays.ArrowExtensionArray(values))
