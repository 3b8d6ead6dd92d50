"""CSV from a pipe, in one pass and as its rows arrive. A saved model gives the columns' types.

Nothing here looks at how many rows happen to be there, so the result never depends on that.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from mdem_ref.core.errors import DataError, note
from mdem_ref.data.arff.header import ARFF_KEYWORD
from mdem_ref.data.csv.delimiters import DELIMITERS, named_delimiter
from mdem_ref.data.csv.headers import records_of
from mdem_ref.data.csv.layout import (
    Dialect,
    decimal_doubt,
    find_dialect,
    fraction_pattern,
    may_hold_fractions,
)
from mdem_ref.data.csv.numbers import decimal_mark
from mdem_ref.data.csv.reader import CsvTable
from mdem_ref.data.csv.tokens import SPACES, Tokenizer
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.limits import MAX_LINES_IN_A_CELL
from mdem_ref.data.names import find_class, match_names
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.text.blocks import Block
from mdem_ref.data.text.lines import Lines
from mdem_ref.data.typer import Typer

_LINES_TO_FIND_THE_HEADER = 20
_LINES_TO_TELL_THE_DECIMAL_MARK = 300


def live_dialect(lines: Lines, options: ReadOptions) -> Dialect | None:
    """The dialect that the header and first row show. None if no line names the known columns."""
    if not options.known or (found := _with_header(lines, options)) is None:
        return None
    options = found
    top = max(options.header_row or 0, (options.first_row or 1) - 1)
    delimiter = named_delimiter(options.delimiter or ",")
    tokenizer, rows = Tokenizer(delimiter, options.quotes), list[str]()
    for line in islice(lines.ahead(), top, top + MAX_LINES_IN_A_CELL):
        rows.append(line)
        if options.delimiter is None or records_of(rows, 0, tokenizer):
            break
    head = lines.peek(top + len(rows))
    dialect = find_dialect(
        Lines(lambda: iter([head]), lines.source), replace(options, decimal=options.decimal or ".")
    )
    if options.live_if and not options.live_if(dialect.names):
        return None
    return dialect if options.decimal else replace(dialect, decimal=None)


def _with_header(lines: Lines, options: ReadOptions) -> ReadOptions | None:
    """The options, with the header's line and the delimiter that parts the known names in it."""
    names = [attribute.name for attribute in options.known]
    marks = DELIMITERS + SPACES if options.delimiter is None else named_delimiter(options.delimiter)
    has_text = False
    top = islice(lines.ahead(), options.header_row or _LINES_TO_FIND_THE_HEADER)
    for number, line in enumerate(top, 1):
        if ARFF_KEYWORD.match(line):
            return None
        if options.header_row == 0:
            return options if line.strip()[:1] not in "#%" else None
        for mark in marks if number >= (options.header_row or 0) else ():
            records = records_of([line], 0, Tokenizer(mark, options.quotes))
            cells = [cell or "" for record in records for cell in record.cells]
            is_comment = line.startswith("%") and not any(name.startswith("%") for name in names)
            # The class may be left out.
            if not is_comment and len(match_names(names, cells)) >= max(len(names) - 1, 1):
                if has_text and not options.header_row:
                    note("taken as the header; the text above it is skipped.", lines.source, number)
                return replace(options, header_row=number, delimiter=mark)
        has_text |= bool(line.strip()) and not line.lower().startswith(("sep=", '"sep='))
    return None


def read_live_csv(
    lines: Lines, dialect: Dialect, name: str, options: ReadOptions, chunk_rows: int
) -> Iterator[Dataset]:
    """At least one chunk. Each has the rows that had arrived, and lists only their labels."""
    names, (*attributes, target) = dialect.names, options.known
    found = match_names([each.name for each in attributes], names).values()
    if not target.name and (others := [name for j, name in enumerate(names) if j not in found]):
        is_named = options.class_column != ReadOptions.class_column  # Python saves no such name.
        guess = names[find_class(names, options, lines.source)] if is_named else others[-1]
        if guess in others:
            options = replace(options, known=(*attributes, replace(target, name=guess)))
    table = CsvTable(lines, dialect, name, chunk_rows)
    typer = Typer(table, replace(options, nominal=()))
    numeric = [each.expected == "numeric" for each in typer.columns]

    def chunk(block: Block, first_line: int) -> Dataset:
        table.decimal = table.decimal or _decimal(table, numeric, block, first_line)
        return typer.at_once(table.rows(block, first_line, numeric, options.keep_text))

    lines.skip_to(dialect.lines_before_rows)
    return lines.parsed(table.chunk_rows, chunk)


def _decimal(table: CsvTable, numeric: list[bool], block: Block, first_line: int) -> str | None:
    """The mark of the first number that shows one. One like 1,234 must wait for another."""
    tokenizer, source = table.tokenizer, table.source
    if not may_hold_fractions(block, tokenizer.delimiter):
        return None
    fraction, doubt = fraction_pattern(tokenizer.delimiter), None
    end = first_line + len(block) - 1
    for number, line in enumerate(chain(block.lines(), table.lines.ahead()), first_line):
        for record in records_of([line], 0, tokenizer) if fraction.search(line) else ():
            cells = zip(record.cells, numeric, strict=False)
            needed, doubtful = decimal_mark(text for text, wanted in cells if wanted and text)
            if needed:
                return needed
            if doubtful and not doubt:
                if (cause := decimal_doubt(doubtful, tokenizer.delimiter)) is None:
                    return "."
                note(f"{cause} Without it, this row waits for a clearer one.", source, number)
                doubt, end = DataError(cause, source, number), number
                end += _LINES_TO_TELL_THE_DECIMAL_MARK
        if number == end:
            break
    if doubt:
        raise doubt
    return None
