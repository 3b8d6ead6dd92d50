"""Reading and writing Parquet, a chunk at a time. A table may be a folder of parts."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError, listed, warn
from mdem_ref.base.labels import Attribute
from mdem_ref.io import limits
from mdem_ref.io.cells import TypedColumns
from mdem_ref.io.column_types import ColumnTyper
from mdem_ref.io.csv.tokens import text_field
from mdem_ref.io.dataset import Dataset, Original
from mdem_ref.io.lines import Bytes
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.raw_columns import Cells, Column, cells_of_arrow
from mdem_ref.io.survey import UNNAMED_INDEX
from mdem_ref.io.typer import RawRows, RawTable, Typer, by_column
from mdem_ref.runtime.files import StrPath
from mdem_ref.runtime.kernels import blocks

_PANDAS_INDEX = "__index_level_0__"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _Part:
    """A file, and the columns that folders such as year=2024 give its rows."""

    file: IO[bytes] | Path
    source: str
    partition: Mapping[str, str] = field(default_factory=dict)

    @contextmanager
    def opened(self, **settings: Any) -> Iterator[Any]:
        # In nanoseconds, Spark's timestamps would overflow outside the years 1677 to 2262.
        settings |= {"coerce_int96_timestamp_unit": "us", "page_checksum_verification": True}
        with _as_data_error(self.source), pq.ParquetFile(self.file, **settings) as parquet:
            yield parquet


def read_parquet(
    raw: Bytes, options: ReadOptions, chunk_rows: int, whole: bool
) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty. `lines` counts the rows."""
    with raw.as_file() as file:
        yield from _read(
            [_Part(file, raw.source)], raw.source, raw.stem, options, chunk_rows, whole
        )


def read_parts(
    source: StrPath, files: Sequence[Path], options: ReadOptions, chunk_rows: int, whole: bool
) -> Iterator[Dataset]:
    """The same for the files of a folder."""
    folder, parts, keyless = Path(source).expanduser(), [], set[str]()
    if (folder / "_delta_log").is_dir():
        cause = "this is a Delta Lake table, whose files may hold deleted rows."
        raise DataError(f"{cause} Export it as plain Parquet.", str(source))
    for file in files:
        names = file.parent.relative_to(folder).parts
        pairs = (name.split("=", 1) for name in names if "=" in name)
        keyless.update(name for name in names if "=" not in name)
        partition = {unquote(k): unquote(v).replace(_NULL_PARTITION, "") for k, v in pairs}
        parts.append(_Part(file, str(file), partition))
    if len(keyless) > 1:  # As a column, they could give the class away or be mere batches.
        cause = f"the subfolders' names, {listed(sorted(keyless))}, are not read."
        warn(f"{cause} To make a column of them, rename each like KEY={min(keyless)}.", str(source))
    return _read(parts, str(source), folder.resolve().stem, options, chunk_rows, whole)


def _read(
    parts: list[_Part], source: str, name: str, options: ReadOptions, chunk_rows: int, whole: bool
) -> Iterator[Dataset]:
    with _as_data_error(source):
        table = _Table(parts, options, chunk_rows, whole)
        table.name, table.source = name, source
        typer = Typer(table, options)
        if whole:
            limits.check_size(table.rows * len(table.names), False, source)
        yield from typer.chunks(whole)


class _Table(RawTable):
    def __init__(
        self, parts: list[_Part], options: ReadOptions, chunk_rows: int, whole: bool
    ) -> None:
        self._is_held = whole
        self._parts, self._missing, self._chunk_rows = parts, {"", *options.missing}, chunk_rows
        self._schema, self.rows = _common_schema(parts)
        pandas = (self._schema.pandas_metadata or {}).get("columns", ())
        types = {each.get("field_name"): each["pandas_type"] for each in pandas}
        self._keys = [key for key in parts[0].partition if key not in self._schema.names]
        # Partition columns come first, so that the class stays last, unless pandas knows better.
        self._order = [*self._keys, *self._schema.names]
        if self._keys and set(types) == set(self._order):
            self._order = list(types)
        self._empty = self._whole(pa.Table.from_batches([], self._schema), parts[0])
        self.names = self._empty.column_names
        self.stored = [
            None if each.name in self._keys else _declared(each, types.get(each.name))
            for each in self._empty.schema
        ]
        self.texts = {
            j
            for j, each in enumerate(self._empty.schema)
            if not (self.stored[j] or each.name in self._keys or _holds_numbers(each.type))
        }

    def blocks(self, typers: Sequence[ColumnTyper], keep_text: bool) -> Iterator[RawRows]:
        done = 0
        for table in self._tables(keep_text) if self.rows else [self._empty]:
            pairs = list(zip(typers, table.columns, strict=True))
            yield RawRows(
                by_column(self._column, len(table), typers, table.columns),
                np.arange(done + 1, (done := done + len(table)) + 1),
                {t.name: _original(each, t.name in self._keys) for t, each in pairs if keep_text},
            )

    def _tables(self, keep_text: bool) -> Iterator[Any]:
        for part in self._parts:
            with part.opened() as parquet:
                metadata = parquet.metadata
                groups = list(_row_sizes(part, metadata))
            for index, size in groups:
                rows = min(self._chunk_rows, limits.CHUNK_BYTES // size)
                rows = limits.rows_per_chunk(rows, len(self.names))
                if self._is_held and not keep_text:  # Each chunk has its labels to look up.
                    rows = max(rows, limits.MAX_HELD_BYTES // size)
                coded = [] if keep_text else _coded_texts(metadata.row_group(index), self._schema)
                with part.opened(metadata=metadata, read_dictionary=coded) as parquet:
                    for batch in parquet.iter_batches(rows, [index]):
                        yield self._whole(pa.Table.from_batches([batch]), part, coded)

    def _whole(self, table: Any, part: _Part, coded: Sequence[str] = ()) -> Any:
        """A part's rows with all the table's columns, in its order and types but for the coded."""
        schema = self._schema
        for name in coded:
            schema = schema.set(schema.get_field_index(name), table.schema.field(name))
        if table.schema != schema:
            table = table.select(schema.names).cast(schema)
        for key in self._keys:
            table = table.append_column(key, pa.repeat(part.partition[key], len(table)))
        table = table.select(self._order) if self._keys else table
        return _flat(table.replace_schema_metadata(self._schema.metadata))

    def _column(self, typer: ColumnTyper, values: Any) -> Column:
        if not (typer.needs_text or typer.name in self._keys):
            return _numbers(values)
        is_coded = pa.types.is_dictionary(values.type) and len(values)
        cells = _decoded(values.combine_chunks()) if is_coded else cells_of_arrow(_texts(values))
        if not self._missing.isdisjoint(map(str.strip, cells.filled)):
            return cells.mapped(
                lambda text: None if (text or "").strip() in self._missing else text
            )
        return cells


def _decoded(coded: Any) -> Cells:
    """A dictionary array's texts that are in use, in first-seen order."""
    gap, rows = len(coded.dictionary), len(coded)
    codes = coded.indices.cast(pa.int64()).fill_null(gap).to_numpy()
    firsts = np.full(gap + 1, rows)
    for part in blocks(rows, limits.CHUNK_ROWS):
        np.minimum.at(firsts, codes[part], np.arange(part.start, part.stop))
        if firsts[: gap + (coded.null_count > 0)].max(initial=0) < rows:  # All have been seen.
            break
    used = firsts.argsort(kind="stable")[: np.count_nonzero(firsts < rows)]
    texts = _texts(pa.chunked_array([coded.dictionary.take(pa.array(used, mask=used == gap))]))
    labels, new_codes = cells_of_arrow(texts), np.arange(gap + 1)
    new_codes[used] = labels.codes
    return Cells(labels.texts, codes if (used == labels.codes).all() else new_codes.take(codes))


@contextmanager
def _as_data_error(source: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise DataError(f"this Parquet file cannot be read: {error}", source) from None


def _common_schema(parts: list[_Part]) -> tuple[Any, int]:
    """The types that hold every part's values, and the rows. A footer's own count may be wrong."""
    schemas, rows = [], 0
    for part in parts:
        with part.opened() as parquet:
            metadata, schema = parquet.metadata, parquet.schema_arrow
        rows += sum(metadata.row_group(j).num_rows for j in range(metadata.num_row_groups))
        schemas.append(schema)
        odd = {*schema.names} ^ {*schemas[0].names} | {*part.partition} ^ {*parts[0].partition}
        if odd:
            cause = f"this part and {parts[0].source} differ in the columns {listed(sorted(odd))}."
            raise DataError(f"{cause} Give each table a folder of its own.", part.source)
    if len(parts) == 1:
        return schemas[0], rows
    return pa.unify_schemas(schemas, promote_options="permissive"), rows


def _row_sizes(part: _Part, metadata: Any) -> Iterator[tuple[int, int]]:
    """Each row group that has rows, and about how many bytes one of them takes once decoded.

    A dictionary stores a long text once for all its rows, so the stored size can be far less.
    """
    for index in range(metadata.num_row_groups):
        if not (group := metadata.row_group(index)).num_rows:
            continue
        columns = [group.column(j) for j in range(group.num_columns)]
        size = (group.total_byte_size + 8 * sum(c.num_values for c in columns)) // group.num_rows
        if texts := [each for each in columns if each.physical_type == "BYTE_ARRAY"]:
            coded = [each.path_in_schema for each in texts if each.has_dictionary_page]
            with part.opened(metadata=metadata, read_dictionary=coded) as parquet:
                paths = [each.path_in_schema for each in texts]
                for first in islice(parquet.iter_batches(1, [index], paths, use_threads=False), 1):
                    size += sum(map(_longest, first.columns))
        yield index, max(size, 1)


def _coded_texts(group: Any, schema: Any) -> list[str]:
    """The text columns that a row group stores as codes. Any text takes 4 bytes or more."""
    plain = {each.name for each in schema if each.type in (pa.string(), pa.large_string())}
    return [
        each.path_in_schema
        for each in map(group.column, range(group.num_columns))
        if each.path_in_schema in plain
        and each.physical_type == "BYTE_ARRAY"
        and each.total_uncompressed_size < 4 * each.num_values
    ]


def _longest(row: Any) -> int:
    """The bytes of one row's value, were each of its texts the longest of its dictionary."""
    if isinstance(row, pa.ExtensionArray):
        return _longest(row.storage)
    if isinstance(row, pa.DictionaryArray):
        return int(pc.max(pc.binary_length(row.dictionary)).as_py() or 0)
    if isinstance(row, pa.StructArray):
        return sum(map(_longest, row.flatten()))
    if pa.types.is_nested(row.type):
        return _longest(row.values) * max(len(row.values), 1)
    return int(row.nbytes)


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


def _declared(column: Any, pandas_type: str | None) -> Attribute | None:
    """None for integers, which may be long ids, and for text, which may hold dates or times."""
    is_a, kind = pa.types, getattr(column.type, "storage_type", column.type)
    if is_a.is_dictionary(kind) or pandas_type == "categorical":
        return Attribute(column.name, "nominal")
    if _holds_dates(column.type):
        return Attribute(column.name, "date")
    if is_a.is_nested(kind):
        return Attribute(column.name, "string")
    is_whole = is_a.is_integer(kind) or (is_a.is_decimal(kind) and kind.scale == 0)
    return Attribute(column.name) if _holds_numbers(column.type) and not is_whole else None


def _holds_dates(kind: Any) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def _holds_numbers(kind: Any) -> bool:
    is_a = pa.types
    numbers = is_a.is_integer, is_a.is_floating, is_a.is_decimal, is_a.is_duration, is_a.is_null
    return any(is_one(kind) for is_one in numbers)


def _numbers(values: Any) -> Floats:
    """A date is milliseconds since 1970, and a duration seconds."""
    if _holds_dates(values.type):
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
    """Any column as Arrow's strings: lists and maps as JSON, and bytes as UTF-8 or else in hex."""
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
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
    return value.hex() if isinstance(value, bytes) else str(value)


def _original(values: Any, is_partition: bool) -> Original:
    """A folder's name has no type of its own to keep."""
    coded = pc.dictionary_encode(_texts(values).fill_null("").combine_chunks())
    fields = coded.dictionary.to_pylist()
    if not (_holds_numbers(values.type) or _holds_dates(values.type)):
        fields = list(map(text_field, fields))
    arrow = None if is_partition else pd.arrays.ArrowExtensionArray(values)
    return Original(np.array(fields, object)[coded.indices.to_numpy()], arrow=arrow)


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
