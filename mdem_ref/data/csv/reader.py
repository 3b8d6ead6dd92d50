"""A CSV file as raw columns for the typer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from mdem_ref.core.errors import DataError, note, option, warn
from mdem_ref.core.wording import shown
from mdem_ref.data.column_types import ColumnTyper
from mdem_ref.data.csv.layout import CsvLayout, find_layout
from mdem_ref.data.csv.rows import no_rows, read_rows
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.limits import rows_per_chunk
from mdem_ref.data.names import find_class
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.text.blocks import Block
from mdem_ref.data.text.lines import Lines
from mdem_ref.data.typer import RawRows, RawTable, Typer

_FEWEST_GOOD_ROWS = 250  # Fewer could draw another refusal, which would hide the fault.


def read_csv(
    lines: Lines, name: str, options: ReadOptions, chunk_rows: int, whole: bool = False
) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty. `lines` must be able to rewind."""
    layout = find_layout(lines, options)
    if options.check_width:
        options.check_width(len(layout.names))
    table, has_begun = CsvTable(lines, layout, name, chunk_rows), False
    try:
        for chunk in Typer(table, options).chunks(whole):
            has_begun = True
            yield chunk
    except DataError as fault:
        good_lines = (fault.line or 0) - 1 - layout.lines_before_rows
        if options.up_to_fault and not has_begun and good_lines >= _FEWEST_GOOD_ROWS:
            lines.last = layout.lines_before_rows + good_lines
            with suppress(DataError):  # The first fault is the one to report.
                target = find_class(layout.names, options, lines.source)
                chunks = Typer(table, options).chunks(whole)
                yield from takewhile(lambda c: len(c.attributes[target].labels) > 1, chunks)
        raise


class CsvTable(RawTable):
    def __init__(self, lines: Lines, layout: CsvLayout, name: str, chunk_rows: int) -> None:
        self.name, self.source, self.names = name, lines.source, layout.names
        self.sample, self.decimal = layout.sample, layout.decimal
        self.lines, self.layout = lines, layout
        self.chunk_rows = rows_per_chunk(chunk_rows, len(self.names))

    def blocks(self, typers: Sequence[ColumnTyper], keep_text: bool) -> Iterator[RawRows]:
        def parse(block: Block, first_line: int) -> RawRows:
            numeric = [not each.needs_text for each in typers]
            return read_rows(block, first_line, self.lines, self.layout, numeric, keep_text)

        self.lines.rewind()
        self.lines.skip_to(self.layout.lines_before_rows)
        filled = (raw for raw in self.lines.parsed(self.chunk_rows, parse) if len(raw.lines))
        yield next(filled, None) or no_rows(self.layout, keep_text)
        yield from filled

    def announce(self) -> None:
        if self.layout.header_recurs:
            note("the header comes again among the rows, and is skipped there.", self.source)
        if text := self.layout.tokenizer.doubtful_quotes:
            cause = f"the single quotes around text such as {shown(text[1:-1])} are taken off, as"
            warn(
                f"{cause} in Weka. If they are apostrophes, use {option('quotes', 'double')}.",
                self.source,
            )
        if text := self.layout.tokenizer.doubtful_escapes:
            cause = f"the backslashes in {shown(text[1:-1])} are read as escapes, as in Weka."
            warn(f"{cause} To keep them, use {option('quotes', 'double')}.", self.source)
