"""Plain text. rich fits it to a terminal, and a pipe gets each row and note whole."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import rich.table
from rich.box import Box
from rich.cells import cell_len, chop_cells
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.text import Text

from mdem_ref.reporting.document import Document, Table, column_blocks, visible

_NARROWEST_TERMINAL, _NARROWEST_COLUMN = 40, 20
_RULES = Box("    \n    \n -- \n    \n -- \n    \n    \n    \n")  # Under the header, over totals.


def render(document: Document) -> str:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    return "\n".join(_table(table, max(width, _NARROWEST_TERMINAL)) for table in document.tables)


def _table(table: Table, width: int) -> str:
    rows = [[visible(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(cell_len, column)) or 1 for column in zip(*rows, strict=True)]
    if sum(widths) + len(widths) - 1 <= width:
        grids = ["\n".join(_whole_lines(table, rows, widths, width))] if table.header else []
    else:
        blocks = column_blocks([min(each, _NARROWEST_COLUMN) for each in widths], width, gap=2)
        grids = [_fitted(table, rows, columns, width) for columns in blocks]
    notes = "\n".join(_wrapped(visible(note), width) for note in table.notes)
    return "\n\n".join(filter(None, [_wrapped(visible(table.title), width), *grids, notes])) + "\n"


def _whole_lines(
    table: Table, rows: list[list[str]], widths: Sequence[int], width: int
) -> Iterator[str]:
    """Of a table that fits as it is. rich would take seconds over the rows of a long one."""
    gap = "  " if sum(widths) + 2 * (len(widths) - 1) <= width else " "
    for number, row in enumerate(rows):
        cells = []
        for column, cell in enumerate(row):
            padding = " " * (widths[column] - cell_len(cell))
            cells.append(cell + padding if column in table.text_columns else padding + cell)
        yield gap.join(cells).rstrip()
        if number == 0 or (table.totals and number == len(table.rows) - table.totals):
            yield "-" * cell_len(gap.join(cells))


def _fitted(table: Table, rows: list[list[str]], columns: Sequence[int], width: int) -> str:
    """These columns, with their longest cells wrapped. rich reads no markup in a Text."""
    grid = rich.table.Table(box=_RULES, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    kinds = {c: _Indented if c in table.text_columns else Text for c in columns}
    header, *body = ([kind(row[c]) for c, kind in kinds.items()] for row in rows)
    for heading, kind in zip(header, kinds.values(), strict=True):
        grid.add_column(heading, justify="right" if kind is Text else "left", overflow="fold")
    for number, cells in enumerate(body, 1):
        grid.add_row(*cells, end_section=number == len(body) - table.totals)
    console = Console(
        width=width, height=1, color_system=None, force_jupyter=False, legacy_windows=False
    )
    with console.capture() as captured:
        console.print(grid)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


class _Indented(Text):
    """A cell whose further lines are indented, so that none looks like a row of its own."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterable[Segment]:
        return console.render(Text(_wrapped(self.plain, options.max_width, indent="  ")), options)


def _wrapped(text: str, width: int, indent: str = "") -> str:
    if cell_len(text) <= width:
        return text
    lines = textwrap.wrap(text, width - len(indent), break_on_hyphens=False)
    return f"\n{indent}".join(
        part for line in lines for part in chop_cells(line, width - len(indent))
    )
