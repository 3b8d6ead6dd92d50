"""A sheet of an Excel or OpenDocument workbook, read by the rules for CSV.

Each row becomes one line, so titles, headers and types are judged in one place, and a message's
line is the sheet's row.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import IO, Any

from mdem_ref.core.errors import DataError, did_you_mean, require_extra, warn
from mdem_ref.data import limits
from mdem_ref.data.csv.reader import read_csv
from mdem_ref.data.csv.tokens import in_quotes
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.names import listed, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.text.blocks import Block
from mdem_ref.data.text.cells import number_text
from mdem_ref.data.text.lines import Lines

_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def read_workbook(
    file: IO[bytes], source: str, name: str, options: ReadOptions, chunk_rows: int
) -> Iterator[Dataset]:
    """The chunks of the sheet that `options` names, or else of the first that holds a table."""
    require_extra("excel", f"{source} is a workbook or a zip archive. Reading a workbook")
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        sheet = _sheet(CalamineWorkbook.from_filelike(file), options.sheet, source)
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
    rows = _rows(sheet)
    decimal = options.decimal
    if decimal is None and any(type(cell) is float and cell % 1 for row in rows for cell in row):
        decimal = "."
    columns = [_fields(cells, decimal in (",", "comma")) for cells in zip(*rows, strict=True)]
    lines = ["\n"] * sheet.start[0] + [",".join(row) + "\n" for row in zip(*columns, strict=True)]
    block = Block.of(lines)  # A row stays one line, even with a line break in a cell.
    del rows, columns, sheet, lines
    as_csv = replace(options, delimiter=",", decimal=decimal, quotes="double")
    yield from read_csv(Lines(lambda: iter([block]), source), name, as_csv, chunk_rows)


def _sheet(workbook: Any, wanted: str | None, source: str) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = workbook.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        known = by_number | {name.casefold(): name for name in names}
        if (name := known.get(str(wanted).casefold())) is None:
            hint = f"{did_you_mean(str(wanted), names)} The sheets are {listed(names)}."
            raise DataError(f"there is no sheet {shown(str(wanted))}.{hint}", source)
        if (sheet := _loaded(workbook, name)).start is None:
            raise DataError(
                f"the sheet {shown(name)} is empty. Choose another with --sheet.", source
            )
        return sheet
    visible = [
        each.name
        for each in workbook.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    chosen = None
    for sheet in (_loaded(workbook, name) for name in visible):
        if sheet.height > 1 and sheet.width > 1:
            chosen = sheet
            break
        if chosen is None and sheet.start is not None:
            chosen = sheet
    if chosen is None:
        raise DataError("the workbook has no visible sheet with cells.", source)
    if others := [name for name in visible if name != chosen.name]:
        cause = f"the sheet {shown(chosen.name)} is read, and not {listed(others)}."
        warn(f"{cause} Choose another with --sheet.", source)
    return chosen


def _loaded(workbook: Any, name: str) -> Any:
    """The sheet with its merged cells, which calamine can load from every format but .ods."""
    from python_calamine import MergedCellsNotSupported

    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _rows(sheet: Any) -> list[list[Any]]:
    """A cell that is merged down over several rows belongs to each of them."""
    from python_calamine import MergedCellsNotSupported

    rows: list[list[Any]] = sheet.to_python()
    try:
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return rows
    top, left = sheet.start
    for (first, column), (last, last_column) in merged:
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                if any(cell != "" for cell in row):
                    row[column - left] = rows[first - top][column - left]
    return rows


def _fields(cells: tuple[Any, ...], decimal_comma: bool) -> list[str]:
    """A column's dates all get one form, with a time if any of them has one."""
    moments = [cell for cell in cells if isinstance(cell, datetime)]
    precision = "milliseconds" if any(moment.microsecond for moment in moments) else "seconds"

    def text(cell: Any) -> str:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, bool):
            return str(cell).upper()
        if isinstance(cell, date) and moments:
            moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
            return moment.isoformat(" ", precision)
        if isinstance(cell, date | time):
            return cell.isoformat()
        number = number_text(cell.total_seconds() if isinstance(cell, timedelta) else cell)
        return number.replace(".", ",") if decimal_comma else number

    return [in_quotes(each) if _NEEDS_QUOTES.search(each) else each for each in map(text, cells)]
