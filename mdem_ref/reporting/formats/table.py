"""Plain text. It is fitted to a terminal, and a pipe gets each note and row of figures whole."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from mdem_ref.reporting.document import Document, Table, column_blocks, visible

_NARROWEST_TERMINAL, _NARROWEST_COLUMN = 40, 20
_PROSE_IN_A_PIPE = 100


def render(document: Document) -> str:
    return "\n".join(_table(table, _width(table)) for table in document.tables)


def _width(table: Table) -> int:
    if sys.stdout.isatty():
        return max(shutil.get_terminal_size().columns, _NARROWEST_TERMINAL)
    return _PROSE_IN_A_PIPE if table.is_prose else sys.maxsize


def _table(table: Table, width: int) -> str:
    rows = [[visible(cell) for cell in row] for row in [table.header, *table.rows]]
    sizes = [max(map(cell_len, column)) or 1 for column in zip(*rows, strict=True)]
    blocks = [list(range(len(sizes)))]
    if sum(sizes) + len(sizes) - 1 > width:
        blocks = column_blocks([min(size, _NARROWEST_COLUMN) for size in sizes], width, gap=2)
    grids = ["\n".join(_lines(table, rows, {c: sizes[c] for c in b}, width)) for b in blocks if b]
    notes = "\n".join(_wrapped(visible(note), width) for note in table.notes)
    return "\n\n".join(filter(None, [_wrapped(visible(table.title), width), *grids, notes])) + "\n"


def _lines(table: Table, rows: list[list[str]], sizes: dict[int, int], width: int) -> Iterator[str]:
    """The columns in `sizes`, the widest wrapped to fit. rich's Table is slow on many rows."""
    gaps, spare = len(sizes) - 1, width - sum(sizes.values())
    gap = " " if gaps <= spare < 2 * gaps else "  "
    for _ in range(len(gap) * gaps - spare):
        sizes[max(sizes, key=sizes.__getitem__)] -= 1

    def padded(text: str, column: int) -> str:
        padding = " " * (sizes[column] - cell_len(text))
        return text + padding if column in table.text_columns else padding + text

    for number, row in enumerate(rows):
        # A cell's further lines are indented, so that none looks like a row of its own.
        cells = (_wrapped(row[c], size, indent="  ").split("\n") for c, size in sizes.items())
        for line in zip_longest(*cells, fillvalue=""):
            yield gap.join(map(padded, line, sizes)).rstrip()
        if number == 0 or (table.totals and number == len(table.rows) - table.totals):
            yield "-" * (sum(sizes.values()) + len(gap) * gaps)


def _wrapped(text: str, width: int, indent: str = "") -> str:
    if cell_len(text) <= width:
        return text
    lines = textwrap.wrap(text, width - len(indent), break_on_hyphens=False)
    return f"\n{indent}".join(
        part for line in lines for part in chop_cells(line, width - len(indent))
    )
