"""A CSV file in two passes: one settles the columns' types, the next yields the rows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, takewhile

import numpy as np

from mdem_ref.core.errors import DataError, warn
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.csv.columns import CsvColumn
from mdem_ref.data.csv.layout import CsvLayout, find_layout
from mdem_ref.data.csv.numbers import are_codes, parse_number_or_amount
from mdem_ref.data.csv.parsed import ParsedRows
from mdem_ref.data.csv.rows import Rows, no_rows, read_rows
from mdem_ref.data.dataset import Dataset, build_frame
from mdem_ref.data.limits import rows_per_chunk
from mdem_ref.data.names import find_class, find_column, listed, match_names, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.text.blocks import Block
from mdem_ref.data.text.cells import number_text
from mdem_ref.data.text.dates import date_pattern
from mdem_ref.data.text.fast_path import Cells
from mdem_ref.data.text.lines import Lines

_TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|mean|average", re.IGNORECASE)
_BYTES_IN_CACHE = 2**17
_FEWEST_GOOD_ROWS = 250  # Fewer could draw another refusal, which would hide the fault.


def read_csv(
    lines: Lines, name: str, options: ReadOptions, chunk_rows: int, whole: bool = False
) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty. `lines` must be able to rewind.

    `whole` says that the caller will hold every chunk, so that the first pass may do so too.
    """
    layout = find_layout(lines, options)
    if options.check_width:
        options.check_width(len(layout.names))
    chunks = partial(_chunks, lines, layout, name, options, chunk_rows, whole)
    has_begun = False
    try:
        for chunk in chunks():
            has_begun = True
            yield chunk
    except DataError as fault:
        good_lines = (fault.line or 0) - 1 - layout.lines_before_rows
        if options.up_to_fault and not has_begun and good_lines >= _FEWEST_GOOD_ROWS:
            lines.last = layout.lines_before_rows + good_lines
            with suppress(DataError):  # The first fault is the one to report.
                target = find_class(layout.names, options, lines.source)
                yield from takewhile(lambda c: len(c.attributes[target].labels) > 1, chunks())
        raise


def _chunks(
    lines: Lines, layout: CsvLayout, name: str, options: ReadOptions, chunk_rows: int, whole: bool
) -> Iterator[Dataset]:
    parsed = ParsedRows(in_memory=whole, wanted=not options.keep_text)
    try:
        columns = _settled_columns(lines, layout, options, chunk_rows, parsed)
        attributes = tuple(column.attribute for column in columns)
        surveys = {c.name: c.survey for c in columns if c.attribute.kind in ("numeric", "nominal")}
        again = _all_rows(lines, layout, columns, chunk_rows, options.keep_text)
        for block, numbers, fields, _ in parsed if parsed.are_whole else again:
            pairs = list(zip(columns, block, strict=True))
            yield Dataset(
                build_frame(attributes, [column.convert(values) for column, values in pairs]),
                attributes,
                np.ones(len(numbers)),
                name,
                name,
                numbers,
                source=lines.source,
                spelling={
                    column.name: column.spelling(values)
                    for column, values in pairs
                    if column.keeps_spelling and isinstance(values, Cells)
                },
                originals=layout.originals(fields),
                surveys=surveys,
            )
    finally:
        parsed.clear()


def _settled_columns(
    lines: Lines, layout: CsvLayout, options: ReadOptions, chunk_rows: int, parsed: ParsedRows
) -> list[CsvColumn]:
    columns = new_columns(lines.source, layout, options)
    last_line = _feed(lines, layout, columns, chunk_rows, parsed)
    # A column whose first word or 007 came late was read as numbers until then. Redo it.
    if late := [j for j, each in enumerate(columns) if each.needs_text and not each.has_all_texts]:
        columns = new_columns(lines.source, layout, options)
        for j in late:
            columns[j].read_as_text = True
        parsed.clear()
        _feed(lines, layout, columns, chunk_rows, parsed)
    if layout.header_recurs:
        warn("the header comes again among the rows, and is skipped there.", lines.source)
    if _ends_in_a_footer(columns):
        cause = "the last line looks like totals or a note, but is read as a row."
        warn(f"{cause} If it is none, remove it.", lines.source, last_line)
    for column in columns:
        column.settle()
    if len(columns) > 1 and all(column.name in column.attribute.labels for column in columns):
        warn("the header seems to come again among the rows, and is read as one.", lines.source)
    announce_readings(columns, layout, lines.source)
    return columns


def announce_readings(columns: list[CsvColumn], layout: CsvLayout, source: str) -> None:
    """Warns of the cells that were not taken at face value."""
    if marked := [c for c in columns if c.markers and c.attribute.kind in ("numeric", "date")]:
        markers = dict.fromkeys(chain.from_iterable(column.markers for column in marked))
        names = listed(column.name for column in marked)
        warn(f"{listed(markers)} is read as missing in {names}.", source)
    if amounts := [c for c in columns if c.units and c.attribute.kind == "numeric"]:
        _announce_amounts(amounts, layout.decimal, source)
    if text := layout.tokenizer.doubtful_quotes:
        cause = f"the single quotes around text such as {shown(text[1:-1])} are taken off, as"
        warn(f"{cause} in Weka. If they are apostrophes, use --quotes double.", source)
    if text := layout.tokenizer.doubtful_escapes:
        cause = f"the backslashes in {shown(text[1:-1])} are read as escapes, as in Weka."
        warn(f"{cause} To keep them, use --quotes double.", source)


def _announce_amounts(columns: list[CsvColumn], decimal: str | None, source: str) -> None:
    examples = {unit: text for column in columns for unit, (text, _) in column.units.items()}
    readings = ", ".join(
        f"{shown(text)} as {number_text(parse_number_or_amount(text, decimal) or 0.0)}"
        for text in examples.values()
    )
    names = listed(column.name for column in columns)
    warn(f"amounts are read as numbers in {names}: {readings}. --nominal overrides that.", source)


def _feed(
    lines: Lines, layout: CsvLayout, columns: list[CsvColumn], chunk_rows: int, parsed: ParsedRows
) -> int:
    """Returns the line of the last row."""
    for rows in _all_rows(lines, layout, columns, chunk_rows, False):
        if rows.regular:
            _note_leading_zeros(rows.regular, layout.tokenizer.separator, columns)
        for column, values in zip(columns, rows.columns, strict=True):
            column.add(values, rows.numbers)
        parsed.add(rows)
    return int(rows.numbers.max(initial=0))


def _ends_in_a_footer(columns: list[CsvColumn]) -> bool:
    words = [column.closing_word for column in columns if column.closing_word]
    sums = [column.ends_in_its_sum for column in columns]
    is_note = len(columns) > 2 and columns[0].closing_word is not None
    return (
        any(_TOTAL.fullmatch(word.rstrip(": ")) for word in words)
        or sums.count(True) > sums.count(False)
        or (is_note and all(column.ends_empty for column in columns[1:]))
    )


def _note_leading_zeros(rows: Block, delimiter: str, columns: list[CsvColumn]) -> None:
    """The fast path gives 007 as a number, with no sign that it was spelled so."""
    data, mark = np.frombuffer(b"\n" + rows.data, np.uint8), ord(delimiter)
    found = []
    for start in range(0, len(data), _BYTES_IN_CACHE):
        part = data[start : start + _BYTES_IN_CACHE + 2]
        before, zero, after = part[:-2], part[1:-1], part[2:]
        padded = (zero == ord("0")) & (after - np.uint8(ord("0")) < 10)
        padded &= (before == mark) | (before <= ord(" "))
        found.append(np.flatnonzero(padded) + start)
    if len(places := np.concatenate(found)):
        starts = data == mark
        starts[rows.bounds[:-1]] = True
        cells = np.flatnonzero(starts).searchsorted(places, "right") - 1
        for j in np.unique(cells % len(columns)):
            columns[j].keeps_spelling |= not columns[j].needs_text


def new_columns(source: str, layout: CsvLayout, options: ReadOptions) -> list[CsvColumn]:
    try:
        date_pattern(options.date_format)
    except ValueError as error:
        raise DataError(f"the date format cannot be used: {error}.") from None
    columns = [CsvColumn(name, source, layout.decimal, options) for name in layout.names]
    for row in layout.sample:
        for column, text in zip(columns, row, strict=False):
            column.note_spelling(text)
    for column, text in zip(columns, layout.sample[0] if layout.sample else (), strict=False):
        column.note_first(text)
    if options.known:
        places = match_names([attribute.name for attribute in options.known], layout.names)
        known = {places[each.name]: each for each in options.known if each.name in places}
        for j, column in enumerate(columns):
            _follow(column, known.get(j))
    else:
        columns[find_class(layout.names, options, source)].is_class = True
    for spec in options.ignore:
        columns[find_column(layout.names, spec, source)].is_unused = True
    for spec in options.nominal:
        columns[find_column(layout.names, spec, source)].expected = "nominal"
    return columns


def _follow(column: CsvColumn, known: Attribute | None) -> None:
    if known is None:
        column.is_unused = True
    elif known.kind == "date":
        column.date_format = column.date_format or known.date_format
        column.was_date = column.read_as_text = True
    elif known.kind == "numeric" or not are_codes(known.labels):
        column.expected = known.kind


def _all_rows(
    lines: Lines, layout: CsvLayout, columns: list[CsvColumn], chunk_rows: int, keep_text: bool
) -> Iterator[Rows]:
    def parse(block: Block, first_line: int) -> Rows:
        numeric = [not column.needs_text for column in columns]
        return read_rows(block, first_line, lines, layout, numeric, keep_text)

    lines.rewind()
    lines.skip_to(layout.lines_before_rows)
    found_rows = False
    for rows in lines.parsed(rows_per_chunk(chunk_rows, len(columns)), parse):
        if len(rows.numbers):
            found_rows = True
            yield rows
    if not found_rows:
        yield no_rows(len(columns), keep_text)
