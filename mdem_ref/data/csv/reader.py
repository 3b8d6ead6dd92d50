"""A CSV file in two passes: one settles the columns' types, the next yields the rows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.wording import plural
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.csv.columns import CsvColumn
from mdem_ref.data.csv.layout import CsvLayout, find_layout
from mdem_ref.data.csv.tokens import Row
from mdem_ref.data.dataset import Dataset, build_frame
from mdem_ref.data.limits import CHUNK_ROWS, rows_per_chunk
from mdem_ref.data.names import find_class, find_column, listed, match_names
from mdem_ref.data.options import DataOptions
from mdem_ref.data.text.dates import date_pattern
from mdem_ref.data.text.fast_path import Cells, Column, cells_of, read_regular
from mdem_ref.data.text.lines import Lines

_TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|mean|average", re.IGNORECASE)


def read_csv(lines: Lines, name: str, options: DataOptions, chunk_rows: int) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty. `lines` must be able to rewind."""
    layout = find_layout(lines, options)
    columns = _settled_columns(lines, layout, options)
    attributes = tuple(column.attribute for column in columns)
    surveys = {c.name: c.survey for c in columns if c.attribute.kind in ("numeric", "nominal")}
    for block, numbers in _blocks(lines, layout, columns, chunk_rows):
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
            surveys=surveys,
        )


def _settled_columns(lines: Lines, layout: CsvLayout, options: DataOptions) -> list[CsvColumn]:
    columns = _new_columns(lines.source, layout, options)
    last_line = _feed(lines, layout, columns)
    # A column whose first word or 007 came late was read as numbers until then. Redo it.
    if late := [j for j, each in enumerate(columns) if each.needs_text and not each.has_all_texts]:
        columns = _new_columns(lines.source, layout, options)
        for j in late:
            columns[j].read_as_text = True
        _feed(lines, layout, columns)
    if layout.header_recurs:
        warn("the header comes again among the rows, and is skipped there.", lines.source)
    if _ends_in_a_footer(columns):
        cause = "the last line looks like totals or a note, but is read as a row."
        warn(f"{cause} If it is none, remove it.", lines.source, last_line)
    for column in columns:
        column.settle()
    if len(columns) > 1 and all(column.name in column.attribute.labels for column in columns):
        warn("the header seems to come again among the rows, and is read as one.", lines.source)
    if marked := [c for c in columns if c.markers and c.attribute.kind in ("numeric", "date")]:
        markers = dict.fromkeys(chain.from_iterable(column.markers for column in marked))
        names = listed(column.name for column in marked)
        warn(f"{listed(markers)} is read as missing in {names}.", lines.source)
    return columns


def _feed(lines: Lines, layout: CsvLayout, columns: list[CsvColumn]) -> int:
    """Returns the line of the last row."""
    for block, numbers in _blocks(lines, layout, columns, CHUNK_ROWS, surveying=True):
        for column, values in zip(columns, block, strict=True):
            column.add(values, numbers)
    return int(numbers.max(initial=0))


def _ends_in_a_footer(columns: list[CsvColumn]) -> bool:
    words = [column.closing_word for column in columns if column.closing_word]
    sums = [column.ends_in_its_sum for column in columns]
    is_note = len(columns) > 2 and columns[0].closing_word is not None
    return (
        any(_TOTAL.fullmatch(word.rstrip(": ")) for word in words)
        or sums.count(True) > sums.count(False)
        or (is_note and all(column.ends_empty for column in columns[1:]))
    )


def _note_leading_zeros(rows: list[str], delimiter: str, columns: list[CsvColumn]) -> None:
    """The fast path gives 007 as a number, with no sign that it was spelled so."""
    text = f"\n{''.join(rows)}".replace("\n", delimiter).encode(errors="surrogatepass")
    data, mark = np.frombuffer(text, np.uint8), ord(delimiter)
    before, zero, after = data[:-2], data[1:-1], data[2:]
    padded = (zero == ord("0")) & (after >= ord("0")) & (after <= ord("9"))
    padded &= (before == mark) | (before == ord(" "))
    if padded.any():
        cells = np.flatnonzero(data == mark).searchsorted(np.flatnonzero(padded), "right") - 1
        for j in np.unique(cells % len(columns)):
            columns[j].keeps_spelling |= not columns[j].needs_text


def _new_columns(source: str, layout: CsvLayout, options: DataOptions) -> list[CsvColumn]:
    try:
        date_pattern(options.date_format)
    except ValueError as error:
        raise DataError(f"the date format cannot be used: {error}.") from None
    columns = [CsvColumn(name, source, layout.decimal, options) for name in layout.names]
    for row in layout.sample:
        for column, text in zip(columns, row, strict=False):
            column.note_spelling(text)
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
    elif known.kind == "numeric" or not _are_codes(known.labels):
        column.expected = known.kind


def _are_codes(labels: Sequence[str]) -> bool:
    """Such labels are matched as numbers, so that 1.0 is 1 and NA is missing."""
    with suppress(ValueError):
        return all(str(int(label)) == label for label in labels)
    return False


def _blocks(
    lines: Lines,
    layout: CsvLayout,
    columns: list[CsvColumn],
    chunk_rows: int,
    surveying: bool = False,
) -> Iterator[tuple[list[Column], Ints]]:
    lines.rewind()
    lines.take(layout.lines_before_rows)
    tokenizer, found_rows = layout.tokenizer, False
    while block := lines.take(rows_per_chunk(chunk_rows, len(columns))):
        first = lines.number - len(block) + 1
        filled = layout.rows_among(block)
        rows, numbers = [block[i] for i in filled], np.array(filled, np.int64) + first
        values = read_regular(
            rows,
            [not column.needs_text for column in columns],
            tokenizer.lone_value,
            delimiter=tokenizer.delimiter,
            decimal=layout.decimal or ".",
            missing=tokenizer.plain_missing,
        )
        if values is None:
            values, numbers = _tokenize(block, first, lines, layout)
        elif surveying:
            _note_leading_zeros(rows, tokenizer.delimiter, columns)
        if len(numbers):
            found_rows = True
            yield values, numbers
    if not found_rows:
        yield [cells_of([]) for _ in columns], np.empty(0, np.int64)


def _tokenize(
    block: list[str], number: int, lines: Lines, layout: CsvLayout
) -> tuple[list[Column], Ints]:
    rows, numbers, remaining = [], [], iter(block)
    following = chain(remaining, lines)  # A quoted cell may run past the end of the block.
    for line in remaining:
        span = 1
        if layout.rows_among([line]):
            try:
                row, span = layout.tokenizer.row(line, following)
                rows.append(_fitted(row, layout))
            except DataError:
                raise
            except ValueError as error:
                raise DataError(str(error), lines.source, number) from None
            numbers.append(number)
        number += span
    return [cells_of(texts) for texts in zip(*rows, strict=True)], np.array(numbers, np.int64)


def _fitted(row: Row, layout: CsvLayout) -> Row:
    width = len(layout.names)
    if len(row) >= width and not any(row[width:]):
        return row[:width]
    counts = f"the row has {plural(len(row), 'value')} for {plural(width, 'column')}"
    if len(row) < width:
        raise ValueError(
            f"a value is lacking: {counts}. Leave a missing value's place empty, "
            "and remove any notes between or below the rows."
        )
    raise ValueError(
        f"there are more values than columns: {counts}. Put a value that holds "
        f"{layout.tokenizer.delimiter!r} in quotes, or check --delimiter and --header-row."
    )
