"""Reading a sheet of an Excel or OpenDocument workbook, and writing one of Excel's.

Each row that is read becomes a line of CSV, so titles, headers and types are judged in one place,
and a message's line is the sheet's row.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from tempfile import TemporaryDirectory
from typing import IO, Any

import pandas as pd
import xlsxwriter
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mdem_ref.base.errors import DataError, did_you_mean, listed, option, shown, warn
from mdem_ref.base.labels import number_text
from mdem_ref.io import limits
from mdem_ref.io.blocks import Block
from mdem_ref.io.cells import TypedColumns
from mdem_ref.io.csv.reader import read_csv
from mdem_ref.io.csv.tokens import in_quotes
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.lines import Bytes, Lines
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.xlsx_checks import SheetXml

_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_EXCELS_FIRST_DAY = datetime(1900, 3, 1)  # Before it, Excel's calendar is wrong or absent.


def read_workbook(
    raw: Bytes, options: ReadOptions, chunk_rows: int, whole: bool
) -> Iterator[Dataset]:
    """The chunks of the sheet that `options` names, or else of the first that holds a table."""
    source = raw.source
    try:
        with raw.as_file() as file:
            sheet = _sheet(file, options.sheet, source)
            SheetXml(file, sheet.name, source).refuse_uncalculated(options.last_row)
    except CalamineError as error:
        cause = f"this is a zip archive, or a workbook that is damaged or locked ({error})."
        raise DataError(f"{cause} Unpack it, or save it again.", source) from None
    if sheet.height * sheet.width > limits.MAX_SHEET_CELLS:
        raise DataError(
            f"the sheet spans {sheet.height:,} rows and {sheet.width:,} columns, more than the "
            f"limit of {limits.MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the "
            "table, or save the sheet as CSV.",
            source,
        )
    filled = {
        n: row for n, row in enumerate(_rows(sheet), sheet.start[0]) if row.count("") < len(row)
    }
    rows, lines = filled.values(), ["\n"] * (sheet.end[0] + 1)
    decimal = options.decimal
    if decimal is None and any(type(cell) is float and cell % 1 for row in rows for cell in row):
        decimal = "."
    columns = [_fields(cells, decimal in (",", "comma")) for cells in zip(*rows, strict=True)]
    for number, row in zip(filled, zip(*columns, strict=True), strict=True):
        lines[number] = ",".join(row) + "\n"
    block = Block.of(lines)  # A row stays one line, even with a line break in a cell.
    del filled, rows, columns, sheet, lines
    as_csv = replace(options, delimiter=",", decimal=decimal, quotes="double")
    yield from read_csv(Lines(lambda: iter([block]), source), raw.stem, as_csv, chunk_rows, whole)


def _sheet(file: IO[bytes], wanted: str | None, source: str) -> Any:
    def loaded(name: str) -> Any:
        SheetXml(file, name, source).refuse_stray_cell()
        try:
            return workbook.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:  # In .ods.
            return workbook.get_sheet_by_name(name, load_merged_cells=False)

    workbook = CalamineWorkbook.from_filelike(file)
    names = workbook.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        known = by_number | {name.casefold(): name for name in names}
        if (name := known.get(str(wanted).casefold())) is None:
            hint = f"{did_you_mean(str(wanted), names)} The sheets are {listed(names)}."
            raise DataError(f"there is no sheet {shown(str(wanted))}.{hint}", source)
        if (sheet := loaded(name)).start is None:
            raise DataError(
                f"the sheet {shown(name)} is empty. Choose another with {option('sheet')}.", source
            )
        return sheet
    visible = [
        each.name
        for each in workbook.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    chosen = None
    for sheet in map(loaded, visible):
        if sheet.height > 1 and sheet.width > 1:
            chosen = sheet
            break
        if chosen is None and sheet.start is not None:
            chosen = sheet
    if chosen is None:
        raise DataError("the workbook has no visible sheet with cells.", source)
    if others := [name for name in visible if name != chosen.name]:
        cause = f"the sheet {shown(chosen.name)} is read, and not {listed(others)}."
        warn(f"{cause} Choose another with {option('sheet')}.", source)
    return chosen


def _rows(sheet: Any) -> list[list[Any]]:
    """A cell that is merged down belongs to each of its rows, and then to each of its columns."""
    rows: list[list[Any]] = sheet.to_python()
    try:
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return rows
    top, left = sheet.start
    for (first, column), (last, last_column) in merged:
        start, stop = column - left, min(last_column + 1 - left, sheet.width)
        if top <= first < min(last, top + sheet.height) and 0 <= start < stop:
            value = rows[first - top][start]
            for row in rows[first - top : last - top + 1]:
                if any(cell != "" for cell in row[:start] + row[stop:]):  # Not so in a title.
                    row[start:stop] = [value] * (stop - start)
    return rows


def _fields(cells: tuple[Any, ...], decimal_comma: bool) -> list[str]:
    """A column's dates all get one form, with a time if any of them has one."""
    moments = [cell for cell in cells if isinstance(cell, datetime)]
    precision = "milliseconds" if any(moment.microsecond for moment in moments) else "seconds"
    # A cell in the format h:mm that is past 24:00 comes as one of Excel's first days.
    are_spans = any(isinstance(cell, datetime | time) for cell in cells) and all(
        (cell.year, cell.month) == (1900, 1) for cell in cells if isinstance(cell, date)
    )

    def text(cell: Any) -> str:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, bool):
            return str(cell).upper()
        if isinstance(cell, date) and (moments or are_spans):
            moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
            if are_spans:
                return f"{24 * moment.day + moment.hour}{moment.time().isoformat()[2:]}"
            return moment.isoformat(" ", precision)
        if isinstance(cell, date | time):
            return cell.isoformat()
        number = number_text(cell.total_seconds() if isinstance(cell, timedelta) else cell)
        return number.replace(".", ",") if decimal_comma else number

    @lru_cache(maxsize=None, typed=True)  # Typed, since True equals 1.
    def field(cell: Any) -> str:
        return in_quotes(each) if _NEEDS_QUOTES.search(each := text(cell)) else each

    return list(map(field, cells))


class _Exact(float):
    """XlsxWriter rounds to 16 digits, and a float may need 17."""

    def __format__(self, _: str) -> str:
        return number_text(float(self))


@contextmanager
def workbook_writer(stream: IO[bytes], name: str | None) -> Iterator[Callable[[Dataset], None]]:
    """Yields a function that appends a chunk to the one sheet. Text is never a formula."""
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
        self.cells = workbook.add_worksheet("data")
        self._name, self._columns = name, TypedColumns(name)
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
