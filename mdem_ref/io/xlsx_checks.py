"""What calamine cannot tell of an .xlsx sheet: far stray cells, and formulas without a result."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from typing import IO

import numpy as np
from xlsxwriter.utility import xl_cell_to_rowcol

from mdem_ref.base.errors import DataError, listed

_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+\d+)"[^>/]*+>(?!</c>)')
# An empty result is a true one only in a cell of text. XlsxWriter saves 0 for every result.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+\d+)"([^>/]*+)><f(?:[^>]*/>|[^>]*+>[^<]*+</f>)(?:<v>([^<]*+)</v>)?'
)
_LARGE_AREA = 1_000_000  # calamine holds every cell of a sheet's area, however empty.


class SheetXml:
    """A sheet's XML. It is empty in any other kind of workbook."""

    def __init__(self, file: IO[bytes], name: str, source: str) -> None:
        self._source, self._path, self._is_stale = source, "", False
        try:
            self._zip = zipfile.ZipFile(file)
            book = self._zip.read("xl/workbook.xml").decode(errors="replace")
            links = self._zip.read("xl/_rels/workbook.xml.rels").decode(errors="replace")
            key = next(tag["id"] for tag in _tags("sheet", book) if tag["name"] == name)
            path = next(tag["Target"] for tag in _tags("Relationship", links) if tag["Id"] == key)
            self._path = self._zip.getinfo("xl/" + path.removeprefix("/xl/")).filename
        except (zipfile.BadZipFile, KeyError, StopIteration):
            return
        self._is_stale = 'fullCalcOnLoad="1"' in book

    def _pieces(self) -> Iterator[bytes]:
        """Each ends with a row. Damage is left for calamine to report."""
        if not self._path:
            return
        rest = b""
        with suppress(zipfile.BadZipFile, zlib.error, EOFError), self._zip.open(self._path) as xml:
            while piece := xml.read(2**20):
                rows, _, rest = (rest[-(2**24) :] + piece).rpartition(b"</row>")
                yield rows

    def refuse_stray_cell(self) -> None:
        extent = _EXTENT.search(next(self._pieces(), b""))
        if extent and np.prod(np.add(xl_cell_to_rowcol(extent[1].decode()), 1)) < _LARGE_AREA:
            return
        cells: list[bytes] = []
        for piece in self._pieces():
            if len(cells := cells + _FILLED_CELL.findall(piece)) > _LARGE_AREA / 10:
                return  # The table itself is large.
        places = np.array([xl_cell_to_rowcol(cell.decode()) for cell in cells or [b"A1"]]) + 1
        if np.prod(np.ptp(places, axis=0) + 1) > max(_LARGE_AREA, 100 * len(cells)):
            far = int((places / np.median(places, axis=0)).max(axis=1).argmax())
            cause = f"the cell {cells[far].decode()} is far from the table. Delete it."
            raise DataError(cause, self._source, int(places[far, 0]))

    def refuse_uncalculated(self, last_row: int | None) -> None:
        lacking, zeros, has_result = list[str](), list[str](), False
        for piece in self._pieces():
            for cell, attributes, result in _FORMULA.findall(piece) if b"<f" in piece else ():
                if not result and b't="str"' not in attributes:
                    lacking.append(cell.decode())
                elif result == b"0" and self._is_stale:
                    zeros.append(cell.decode())
                else:
                    has_result = True
        cells = lacking or ([] if has_result else zeros)
        if cells and (line := xl_cell_to_rowcol(cells[0])[0] + 1) <= (last_row or line):
            raise DataError(
                f"the formulas in {listed(cells, 3)} were never calculated, and have no values. "
                "Open the workbook in a spreadsheet program, recalculate it, and save it.",
                self._source,
                line,
            )


def _tags(name: str, xml: str) -> Iterator[dict[str, str]]:
    """The attributes of each such element, without their prefixes."""
    for tag in re.findall(rf'<{name}\s(?:[^>"]|"[^"]*")*', xml):
        yield {key: unescape(value) for key, value in re.findall(r'(\w+)="([^"]*)"', tag)}
