"""Plain text that fits a terminal, however many columns a table has."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from mdem_ref.reporting.document import Document, Table, visible

_USUAL_WIDTH = 80
_NARROWEST_TEXT = 20
_INDENT = "  "  # Of the further lines of a cell, so that none looks like a row of its own.


def render(document: Document) -> str:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _USUAL_WIDTH
    return "\n".join(_table(table, max(width, 40)) for table in document.tables)


def _table(table: Table, width: int) -> str:
    rows = [[visible(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = _column_widths(rows, table.text_columns, width)
    lines = _wrapped(visible(table.title), width)
    for block in _blocks(widths, width) if table.header else ():
        used = sum(widths[column] for column in block)
        gap = " " * (2 if used + 2 * (len(block) - 1) <= width else 1)
        lines.append("")
        for number, row in enumerate(rows):
            cells = [_cell(row[c], widths[c], c in table.text_columns) for c in block]
            for parts in zip_longest(*cells, fillvalue=""):
                padded = (part or " " * widths[c] for part, c in zip(parts, block, strict=True))
                lines.append(gap.join(padded).rstrip())
            if number == 0 or (table.totals and number == len(table.rows) - table.totals):
                lines.append("-" * (used + len(gap) * (len(block) - 1)))
    if table.notes:
        lines.append("")
    for note in table.notes:
        lines.extend(_wrapped(visible(note), width))
    return "\n".join(lines).lstrip("\n") + "\n"


def _column_widths(rows: list[list[str]], text_columns: Sequence[int], width: int) -> list[int]:
    """Figures stay whole. Long text and long headings wrap when the table is too wide."""
    widths = [max(map(cell_len, column)) or 1 for column in zip(*rows, strict=True)]
    floors = [
        _NARROWEST_TEXT
        if column in text_columns
        else max(_NARROWEST_TEXT, *(cell_len(row[column]) for row in rows[1:]), 0)
        for column in range(len(widths))
    ]
    while sum(widths) + len(widths) - 1 > width:
        spare, column = max((w - f, c) for c, (w, f) in enumerate(zip(widths, floors, strict=True)))
        if spare <= 0:
            break
        widths[column] = min(widths[column] - 1, width)
    return widths


def _blocks(widths: Sequence[int], width: int) -> Iterator[list[int]]:
    """Runs of columns that fit, each led by the first column."""
    gap = 1 if sum(widths) + len(widths) - 1 <= width else 2
    block = [0]
    for column in range(1, len(widths)):
        if len(block) > 1 and sum(widths[c] + gap for c in block) + widths[column] > width:
            yield block
            block = [0]
        block.append(column)
    yield block


def _cell(text: str, width: int, left: bool) -> list[str]:
    lines = [text] if cell_len(text) <= width else _wrapped(text, width, _INDENT * left)
    pads = [" " * (width - cell_len(line)) for line in lines]
    return [line + pad if left else pad + line for line, pad in zip(lines, pads, strict=True)]


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    lines = textwrap.wrap(text, width - len(indent), break_on_hyphens=False)
    parts = [part for line in lines for part in chop_cells(line, width - len(indent))]
    return parts[:1] + [indent + part for part in parts[1:]]
