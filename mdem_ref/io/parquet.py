"""Reading and writing Parquet, a chunk at a time."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError
from mdem_ref.base.labels import Attribute, Kind
from mdem_ref.io import limits
from mdem_ref.io.blocks import Cells
from mdem_ref.io.cells import TypedColumns
from mdem_ref.io.column_types import ColumnTyper
from mdem_ref.io.csv.tokens import text_field
from mdem_ref.io.dataset import Dataset, Original
from mdem_ref.io.lines import Bytes
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.survey import UNNAMED_INDEX
from mdem_ref.io.typer import RawRows, RawTable, Typer

_PANDAS_INDEX = "__index_level_0__"


def read_parquet(
    raw: Bytes, options: ReadOptions, chunk_rows: int, whole: bool
) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty. `lines` counts the rows."""
    with raw.as_file() as file, _as_data_error(raw.source):
        table = _Table(parquet := pq.ParquetFile(file), raw, options, chunk_rows)
        typer = Typer(table, options)
        if whole:
            limits.check_size(parquet.metadata.num_rows * len(table.names), False, raw.source)
        yield from typer.chunks(whole)


class _Table(RawTable):
    def __init__(self, parquet: Any, raw: Bytes, options: ReadOptions, chunk_rows: int) -> None:
        self._parquet, self._empty = parquet, _flat(parquet.schema_arrow.empty_table())
        self._missing, self._chunk_rows = ("", *options.missing), chunk_rows
        self.name, self.source, self.names = raw.stem, raw.source, self._empty.column_names
        self.stored = [Attribute(each.name, _kind(each.type)) for each in self._empty.schema]

    def blocks(self, typers: Sequence[ColumnTyper], keep_text: bool) -> Iterator[RawRows]:
        done, tables = 0, _tables(self._parquet, self._chunk_rows, len(self.names))
        for table in tables if self._parquet.metadata.num_rows else [self._empty]:
            pairs = list(zip(typers, table.columns, strict=True))
            yield RawRows(
                [
                    self._cells(each) if typer.needs_text else _numbers(each)
                    for typer, each in pairs
                ],
                np.arange(done + 1, (done := done + len(table)) + 1),
                {typer.name: _original(each) for typer, each in pairs if keep_text},
            )

    def _cells(self, values: Any) -> Cells:
        coded = pc.dictionary_encode(_texts(values).combine_chunks(), null_encoding="encode")
        texts = [None if text in self._missing else text for text in coded.dictionary.to_pylist()]
        return Cells(texts, coded.indices.to_numpy())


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
            table = pa.Table.from_batches([batch])
            yield _flat(table.replace_schema_metadata(parquet.schema_arrow.metadata))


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


def _numbers(values: Any) -> Floats:
    """A date is milliseconds since 1970, and a duration seconds."""
    if _kind(values.type) == "date":
        values = values.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
    elif pa.types.is_duration(values.type):
        values = _seconds(values)
    elif pa.types.is_decimal(values.type):
        values = _texts(values)  # A direct cast is not correctly rounded.
    return np.array(values.cast(pa.float64(), safe=False).to_numpy())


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


@contextmanager
def parquet_writer(stream: IO[bytes], name: str | None) -> Iterator[Callable[[Dataset], None]]:
    """Yields a function that appends a chunk. A column from a Parquet file keeps its type."""
    columns = TypedColumns(name)
    writer: Any = None
    waiting: Dataset | None = None

    def array(chunk: Dataset, column: int) -> Any:
        original = chunk.originals.get(chunk.attributes[column].name)
        if original is not None and original.arrow is not None:
            return pa.array(original.arrow)
        values = columns.values(chunk, column)
        survey = (chunk.surveys or {}).get(chunk.attributes[column].name)
        kind = pa.string() if values.dtype == object else None
        if values.dtype == np.float64 and survey and survey.whole and survey.codes:
            kind = pa.int64()
        return pa.array(values, kind, from_pandas=True)

    def append(chunk: Dataset) -> None:
        nonlocal writer
        table = pa.table([array(chunk, j) for j in range(len(chunk.attributes))], chunk.names)
        writer = writer or pq.ParquetWriter(stream, table.schema)
        writer.write_table(table)

    def write(chunk: Dataset) -> None:
        nonlocal waiting
        waiting = None if len(chunk) else chunk  # No rows cannot settle the types.
        if len(chunk):
            append(chunk)

    try:
        yield write
        if writer is None and waiting is not None:
            append(waiting)
    finally:
        if writer is not None:
            writer.close()
