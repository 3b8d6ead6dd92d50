"""Writing Excel workbooks and Parquet files, a chunk at a time."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError, require_extra, warn
from mdem_ref.data.csv.tokens import field_text
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.names import shown
from mdem_ref.data.text.cells import column_cells, number_text

_CODE = re.compile(r"0\d+|[+-]?\d{16,}|\d+E\d+", re.ASCII)  # Such as 007, a long id or 7E10.
_VERSION = re.compile(r"\d+\.\d+", re.ASCII)
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_EXCELS_FIRST_DAY = datetime(1900, 3, 1)  # Before it, Excel's calendar is wrong or absent.


class _Columns:
    """Gives each column as numbers, dates or texts. Codes that a number would change are texts."""

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._are_codes: dict[str, bool] = {}  # The first rows settle this for the whole file.
        self._warned: set[str] = set()

    def values(self, chunk: Dataset, column: int) -> Any:
        attribute = chunk.attributes[column]
        if (chunk.weights != 1).any() or attribute.weight != 1:
            self._warn_once("", "this format cannot hold weights. Write ARFF to keep them.")
        if attribute.kind == "date":
            return chunk.frame.iloc[:, column].to_numpy("M8[ms]")
        survey = (chunk.surveys or {}).get(attribute.name)
        if attribute.kind == "numeric":
            return self._numbers_or_codes(chunk, column)
        if survey and not survey.is_text and not survey.spellings:  # A class of whole numbers.
            labels = np.array([*map(float, attribute.labels), np.nan])
            return labels[chunk.frame.iloc[:, column].cat.codes.to_numpy()]
        texts = chunk.frame.iloc[:, column].to_numpy(object, copy=True)
        texts[pd.isna(texts)] = None
        return texts

    def _numbers_or_codes(self, chunk: Dataset, column: int) -> Any:
        name, numbers = chunk.attributes[column].name, chunk.numbers(column)
        if chunk.surveys is None or name not in {*chunk.originals, *chunk.spelling}:
            return numbers
        if original := chunk.originals.get(name):
            texts = np.array([field_text(field).strip() for field in original.fields], object)
        else:
            texts = np.array(column_cells(chunk, column, str, ""), object)
        code = _first_code(pd.unique(texts).tolist())
        known = name in chunk.spelling and chunk.surveys[name].whole
        if self._are_codes.setdefault(name, known or code is not None):
            self._warn_once(
                name,
                f"{shown(name)} holds codes that numbers would change, so it is written as text.",
            )
            return np.where(np.isnan(numbers), None, texts)  # type: ignore[call-overload]
        if code is not None:
            self._warn_once(
                name,
                f"{shown(code)} in {shown(name)} is written as a number. --nominal keeps its text.",
            )
        return numbers

    def _warn_once(self, matter: str, cause: str) -> None:
        if matter not in self._warned:
            self._warned.add(matter)
            warn(cause, self._name)


def _first_code(texts: list[str]) -> str | None:
    """A text that is more than a number: 007, 7E10, or 3.10 where there is also 3.1."""
    if code := next(filter(_CODE.fullmatch, texts), None):
        return code
    versions = set(filter(_VERSION.fullmatch, texts))
    return next(
        (t for t in texts if t.endswith("0") and t in versions and t[:-1] in versions), None
    )


@contextmanager
def parquet_writer(stream: IO[bytes], name: str | None) -> Iterator[Callable[[Dataset], None]]:
    """Yields a function that appends a chunk. A column from a Parquet file keeps its type."""
    require_extra("fast", "Writing Parquet")
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = _Columns(name)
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


class _Exact(float):
    """XlsxWriter rounds to 16 digits, and a float may need 17."""

    def __format__(self, _: str) -> str:
        return number_text(float(self))


@contextmanager
def workbook_writer(stream: IO[bytes], name: str | None) -> Iterator[Callable[[Dataset], None]]:
    """Yields a function that appends a chunk to the one sheet. Text is never a formula."""
    require_extra("excel", "Writing a workbook")
    import xlsxwriter

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        workbook = xlsxwriter.Workbook(stream, settings)
        sheet = _Sheet(workbook, name)
        try:
            yield sheet.append
        except BaseException:
            sheet.cells.row_data_fh.close()
            raise
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


class _Sheet:
    def __init__(self, workbook: Any, name: str | None) -> None:
        self.cells, self._name, self._columns = workbook.add_worksheet("data"), name, _Columns(name)
        self._day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._rows = 0

    def append(self, chunk: Dataset) -> None:
        width = len(chunk.attributes)
        if max(self._rows, 1) + len(chunk) > _SHEET_ROWS or width > _SHEET_COLUMNS:
            cause = f"a sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns."
            raise DataError(f"{cause} Write CSV or Parquet.", self._name)
        if not self._rows:
            self.cells.freeze_panes(1, 0)
            for j, attribute in enumerate(chunk.attributes):
                self.cells.set_column(j, j, 19 if attribute.kind == "date" else 12)
            self._add_row(chunk.names)
        if len(chunk):
            columns = [self._columns.values(chunk, j).tolist() for j in range(width)]
            for row in zip(*columns, strict=True):
                self._add_row(row)

    def _add_row(self, values: Any) -> None:
        for j, value in enumerate(values):
            if isinstance(value, float) and math.isfinite(value):
                self.cells.write_number(self._rows, j, _Exact(value))
            elif isinstance(value, datetime) and value >= _EXCELS_FIRST_DAY:
                shown_as = self._day if value.time() == time() else self._moment
                self.cells.write_datetime(self._rows, j, value, shown_as)
            elif not pd.isna(value):
                text = number_text(value) if isinstance(value, float) else str(value)
                self._add_text(
                    j, text.removesuffix(" 00:00:00") if isinstance(value, datetime) else text
                )
        self._rows += 1

    def _add_text(self, column: int, text: str) -> None:
        if len(text) > _CELL_CHARACTERS:
            cause = (
                f"{shown(text)} is longer than a sheet's limit, {_CELL_CHARACTERS:,} characters."
            )
            raise DataError(f"{cause} Write CSV or Parquet.", self._name)
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML.
            self.cells.write_rich_string(self._rows, column, text[0], text[1], text[2:])
        else:
            self.cells.write_string(self._rows, column, text)
