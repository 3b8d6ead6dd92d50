"""A CSV file's rows as raw columns for the typer, from a file or as they arrive in a pipe.

Nothing here looks at how many rows happen to be there, so the result never depends on that.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, repeat, takewhile
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Ints
from mdem_ref.base.columns import match_names
from mdem_ref.base.errors import DataError, note, option, plural, shown, warn
from mdem_ref.io.arff.header import ARFF_KEYWORD
from mdem_ref.io.blocks import Block, with_newline
from mdem_ref.io.column_types import ColumnTyper
from mdem_ref.io.csv.body import Sieve, as_aside
from mdem_ref.io.csv.dialect import (
    DELIMITERS,
    Dialect,
    decimal_doubt,
    find_dialect,
    fraction_pattern,
    may_hold_fractions,
    named_delimiter,
    refuse_nul,
)
from mdem_ref.io.csv.headers import records_of
from mdem_ref.io.csv.tokens import SPACES, Tokenizer, text_field
from mdem_ref.io.dataset import Dataset, Original
from mdem_ref.io.fast_path import FastPath, Regular, inside_quotes
from mdem_ref.io.limits import MAX_LINE_BYTES, MAX_LINES_IN_A_CELL, rows_per_chunk
from mdem_ref.io.lines import Lines
from mdem_ref.io.numbers import decimal_mark, is_missing_marker, is_number
from mdem_ref.io.options import ReadOptions, find_class
from mdem_ref.io.raw_columns import cells_of
from mdem_ref.io.typer import RawRows, RawTable, Typer

_TELLING_BYTES = 12  # So many tell nearly every row from an empty line or the header.
_FEWEST_GOOD_ROWS = 250  # Fewer could draw another refusal, which would hide the fault.

_LINES_TO_FIND_THE_HEADER = 20
_LINES_TO_TELL_THE_DECIMAL_MARK = 300


def read_csv(
    lines: Lines, name: str, options: ReadOptions, chunk_rows: int, whole: bool = False
) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty. `lines` must be able to rewind."""
    dialect = find_dialect(lines, options)
    table, has_begun = CsvTable(lines, dialect, name, options, chunk_rows), False
    try:
        for chunk in Typer(table, options).chunks(whole):
            has_begun = True
            yield chunk
    except DataError as fault:
        good_lines = (fault.line or 0) - 1 - dialect.lines_before_rows
        if options.up_to_fault and not has_begun and good_lines >= _FEWEST_GOOD_ROWS:
            lines.last = dialect.lines_before_rows + good_lines
            table = CsvTable(lines, dialect, name, options, chunk_rows)
            with suppress(DataError):  # The first fault is the one to report.
                target = find_class(dialect.names, options, lines.source)
                chunks = Typer(table, options).chunks(whole)
                yield from takewhile(lambda c: len(c.attributes[target].labels) > 1, chunks)
        raise


class CsvTable(RawTable):
    """Cuts blocks of lines into columns: by the fast path, or else the tokenizer."""

    def __init__(
        self, lines: Lines, dialect: Dialect, name: str, options: ReadOptions, chunk_rows: int
    ) -> None:
        self.name, self.source, self.names = name, lines.source, dialect.names
        self.sample, self.decimal = dialect.sample, dialect.decimal
        self.lines, self._dialect, self.tokenizer = lines, dialect, dialect.tokenizer
        self.chunk_rows = rows_per_chunk(chunk_rows, len(self.names))
        self._fast = FastPath(self.tokenizer.syntax)
        # Spreadsheets save empty columns at the right.
        self._surplus = [False] * (min(map(len, self.sample), default=0) - len(self.names))
        self._header_recurs = self._quote_questioned = False
        self.sieve = Sieve(self.sample, len(self.names), self.source, bool(options.last_row))
        self._set_off: list[int] = []  # The last block's lines that come after an empty one.

    def blocks(self, typers: Sequence[ColumnTyper], keep_text: bool) -> Iterator[RawRows]:
        def numeric() -> list[bool]:
            return [not each.needs_text for each in typers]

        def parse(block: Block, first_line: int) -> RawRows:
            return self.rows(block, first_line, numeric(), keep_text)

        def begin(block: Block) -> None:
            if self.tokenizer.delimiter != SPACES:
                rows = block.without(self._gaps(block))
                self._fast.begin(rows, numeric() + self._surplus, self.decimal or ".")

        self.lines.rewind()
        self.lines.skip_to(self._dialect.lines_before_rows)
        yield from self.lines.parsed(self.chunk_rows, parse, begin)
        self.sieve.finish()

    def rows(self, block: Block, first_line: int, numeric: list[bool], keep_text: bool) -> RawRows:
        """A block's rows. A quoted cell that is open at its end takes further lines."""
        tokenizer, misfits = self.tokenizer, dict[int, str]()
        numbers, gaps = np.arange(first_line, first_line + len(block)), self._gaps(block)
        found = self._regular(block, gaps, numeric)
        if found is None and (spanning := self._spanning(block, first_line, numeric)):
            found, numbers, gaps = spanning
        self._set_off = [*self._set_off[-1:], *(numbers[gaps] + 1).tolist()]
        if found is None:
            numbers, fields = self._tokenize(block, first_line, set(gaps), misfits)
            raw = RawRows([cells_of(list(map(tokenizer.value, each))) for each in fields], numbers)
        else:
            fields = found.pieces(tokenizer.separator)[: len(numeric)] if keep_text else []
            raw = RawRows(found.columns, np.delete(numbers, gaps), {}, found.coded, found.marked)
        if keep_text:
            originals = map(self._original, fields, self._dialect.headings or repeat(None))
            raw = replace(raw, originals=dict(zip(self.names, originals, strict=True)))
        rows = self.sieve.sift(raw, self._set_off, misfits, self.decimal)
        for line in rows.lines[np.isin(rows.lines, list(misfits))].tolist() if misfits else ():
            raise self._misfit(line, misfits)
        return rows

    def _regular(self, block: Block, gaps: list[int], numeric: list[bool]) -> Regular | None:
        rows = self.tokenizer.separated(block.without(gaps))
        found = self._fast.read(rows, numeric + self._surplus, self.decimal or ".")
        surplus: list[Any] = found.columns[len(numeric) :] if found else []
        if not found or any(each.texts != [None] for each in surplus):
            return None
        return found._replace(columns=found.columns[: len(numeric)])

    def _spanning(
        self, block: Block, first_line: int, numeric: list[bool]
    ) -> tuple[Regular, Ints, list[int]] | None:
        """The fast path where quoted cells span lines. Also each row's line, and the gaps."""
        if self.lines.is_live or self.tokenizer.delimiter == SPACES or b'"' not in block.data:
            return None
        both = Block.joined([block, self.lines.peek(MAX_LINES_IN_A_CELL)])
        ends = np.flatnonzero(~inside_quotes(both.data, '"')[both.bounds[1:] - 1]) + 1
        starts = np.append(0, ends[: ends.searchsorted(len(block)) + 1])
        spans, whole = np.diff(starts), both.cut(0, starts[-1])
        if len(whole) < len(block) or not 1 < spans.max() <= MAX_LINES_IN_A_CELL:
            return None
        rows = Block(whole.data, whole.bounds[starts])
        is_too_long = np.diff(rows.bounds).max() > MAX_LINE_BYTES
        if is_too_long or not (found := self._regular(rows, gaps := self._gaps(rows), numeric)):
            return None
        for row in np.flatnonzero(spans > 1).tolist():
            spanned = whole.cut(starts[row], starts[row + 1]).as_written()
            self._question_quote(spanned, first_line + int(starts[row]))
        self.lines.skip_to(first_line + len(whole) - 1)
        return found, first_line + starts[:-1], gaps

    def announce(self) -> None:
        if self._header_recurs:
            note("the header comes again among the rows, and is skipped there.", self.source)
        if text := self.tokenizer.doubtful_quotes:
            cause = f"the single quotes around text such as {shown(text[1:-1])} are taken off, as"
            warn(
                f"{cause} in Weka. If they are apostrophes, use {option('quotes', 'double')}.",
                self.source,
            )
        if text := self.tokenizer.doubtful_escapes:
            cause = f"the backslashes in {shown(text[1:-1])} are read as escapes, as in Weka."
            warn(f"{cause} To keep them, use {option('quotes', 'double')}.", self.source)

    def _gaps(self, block: Block) -> list[int]:
        """The places of the lines that are empty or the header again."""
        headers, gaps = self._dialect.header_lines, []
        starts = [each.rstrip("\n").encode(errors="surrogatepass") for each in headers]
        blank = self.tokenizer.blank.encode()
        choices = (
            blank + b"".join(start[n : n + 1] for start in starts) for n in range(_TELLING_BYTES)
        )
        for place in block.starting_with(choices):
            line = block.line(place)
            if self.tokenizer.is_empty(line):
                gaps.append(place)
            elif with_newline(line) in headers:
                self._header_recurs = True
                gaps.append(place)
        return gaps

    def _original(self, fields: Any, heading: str | None) -> Original:
        if '"' in (text := "".join(fields)) or "'" in text:
            cells = cells_of(fields)
            fields = cells.expand([self.tokenizer.standard(f or "") for f in cells.texts], object)
        return Original(np.asarray(fields, object), heading)

    def _tokenize(
        self, block: Block, first_line: int, gaps: set[int], misfits: dict[int, str]
    ) -> tuple[Ints, list[Any]]:
        """Each row's line, and each column's fields.

        A line of the wrong width that may be a total or a note goes to `misfits`, with its fault.
        """
        rows, numbers, number, remaining = [], [], first_line, iter(block.as_written())
        following = chain(remaining, self.lines.as_written())  # A cell may run past the block.
        for line in remaining:
            spanned = [line]
            if number - first_line not in gaps:
                try:
                    fields, spanned = self.tokenizer.fields(line, following)
                    for later, text in enumerate(spanned, number):
                        refuse_nul(text, self.lines.source, later)
                    if len(spanned) > 1:
                        self._question_quote(spanned, number)
                except DataError:
                    raise
                except ValueError as error:
                    raise DataError(str(error), self.source, number) from None
                try:
                    rows.append(self._fitted(fields))
                except ValueError as error:
                    misfits[number] = str(error)
                    cells = as_aside(list(map(self.tokenizer.value, fields)), len(self.names))
                    if cells is None:
                        raise self._misfit(number, misfits) from None
                    rows.append([text_field(cell or "") for cell in cells])
                numbers.append(number)
            number += len(spanned)
        return np.array(numbers, np.int64), list(zip(*rows, strict=True)) or [()] * len(self.names)

    def _misfit(self, line: int, misfits: dict[int, str]) -> DataError:
        """The refusal of a line of the wrong width. Such lines in a run may be a footer."""
        end = next(number for number in range(line, -1, -1) if number not in misfits)
        way = f" If the table ends on line {end}, give {option('last_row', end)}."
        has_rows = end > self._dialect.lines_before_rows
        return DataError(misfits[line] + way * has_rows, self.source, line)

    @cached_property
    def _number_columns(self) -> list[int]:
        """The columns that hold only numbers in the first rows."""
        rows = [row for row in self._dialect.one_line_rows if len(row) >= len(self.names)]
        columns = (
            [text for row in rows if (text := row[j]) and not is_missing_marker(text)]
            for j in range(len(self.names))
        )
        return [j for j, texts in enumerate(columns) if texts and all(map(is_number, texts))]

    def _question_quote(self, spanned: list[str], line: int) -> None:
        """Refuses, or warns of, a cell whose lines look like rows between two stray quotes."""
        tokenizer, numeric = self.tokenizer, self._number_columns
        if tokenizer.quotes is not None:
            return

        def is_row(text: str) -> bool:
            pieces, width = tokenizer.pieces(text), len(self.names)
            if len(pieces) < width or any(map(tokenizer.value, pieces[width:])):
                return False
            values = (tokenizer.value(pieces[j].strip('"')) for j in numeric)
            return all(
                not value or is_number(value) or is_missing_marker(value) for value in values
            )

        filled = [text for text in spanned if not tokenizer.is_empty(text)]
        are_rows = [len(self.names) > 1 and is_row(text) for text in filled]
        all_rows, between = len(filled) > 1 and all(are_rows), are_rows[1:-1]
        if not all_rows and sum(between) < max(0.8 * len(between), 1 if numeric else 3):
            return
        is_sure = all_rows and (numeric or len(filled) > 3 or tokenizer.delimiter == "\t")
        cause = (
            f"a quote opens here and closes on line {line + len(spanned) - 1}, so lines that look "
            f"like rows {'would be' if is_sure else 'are'} read as one cell. If quotes are plain "
            f"characters in this file, use {option('quotes', 'none')}. If the cell is meant, use "
            f"{option('quotes', 'double')}."
        )
        if is_sure:
            raise DataError(cause, self.source, line)
        if not self._quote_questioned:
            self._quote_questioned = True
            warn(cause, self.source, line)

    def _fitted(self, fields: list[str]) -> list[str]:
        width = len(self.names)
        if len(fields) == width:
            return fields
        if len(fields) > width and not any(map(self.tokenizer.value, fields[width:])):
            return fields[:width]
        counts = f"the row has {plural(len(fields), 'value')} for {plural(width, 'column')}"
        if len(fields) < width:
            raise ValueError(
                f"a value is lacking: {counts}. Leave a missing value's place empty or write ?."
            )
        values = list(map(self.tokenizer.value, fields))
        if not values[width]:
            j, text = next((j, text) for j, text in enumerate(values, 1) if text and j > width)
            raise ValueError(f"{shown(text)} stands in column {j}, beside the table. Delete it.")
        raise ValueError(
            f"there are more values than columns: {counts}. Put a value that holds "
            f"{self.tokenizer.delimiter!r} in quotes, or check {option('delimiter')} and "
            f"{option('header_row')}."
        )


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
    table = CsvTable(lines, dialect, name, options, chunk_rows)
    typer = Typer(table, replace(options, nominal=()))
    numeric = [each.expected == "numeric" for each in typer.columns]

    def chunk(block: Block, first_line: int) -> Dataset:
        table.decimal = table.decimal or _decimal(table, numeric, block, first_line)
        rows = table.rows(block, first_line, numeric, options.keep_text)
        table.sieve.tell_at_once(first_line)
        return typer.at_once(rows)

    lines.last = options.last_row or lines.last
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
