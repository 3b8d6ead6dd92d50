"""A CSV file in two passes: one settles the columns' types, the next yields the rows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.wording import plural
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.csv.columns import CsvColumn
from mdem_ref.data.csv.layout import CsvLayout, find_layout, refuse_nul
from mdem_ref.data.csv.numbers import is_missing_marker, is_number, parse_number_or_amount
from mdem_ref.data.csv.tokens import Tokenizer
from mdem_ref.data.dataset import Dataset, Original, build_frame
from mdem_ref.data.limits import CHUNK_ROWS, rows_per_chunk
from mdem_ref.data.names import find_class, find_column, listed, match_names, shown
from mdem_ref.data.options import DataOptions
from mdem_ref.data.text.cells import number_text
from mdem_ref.data.text.dates import date_pattern
from mdem_ref.data.text.fast_path import Cells, Column, cells_of, read_regular, split_regular
from mdem_ref.data.text.lines import Lines

_TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|mean|average", re.IGNORECASE)


class _Block(NamedTuple):
    columns: list[Column]
    numbers: Ints  # Each row's line.
    fields: Any = ()  # Each column's standard fields, where they are kept.


def read_csv(lines: Lines, name: str, options: DataOptions, chunk_rows: int) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty. `lines` must be able to rewind."""
    layout = find_layout(lines, options)
    columns = _settled_columns(lines, layout, options)
    attributes = tuple(column.attribute for column in columns)
    surveys = {c.name: c.survey for c in columns if c.attribute.kind in ("numeric", "nominal")}
    headings = dict(zip(layout.names, layout.headings, strict=False))
    for block, numbers, fields in _blocks(
        lines, layout, columns, chunk_rows, keep_text=options.keep_text
    ):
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
            originals={
                name: Original(texts, headings.get(name))
                for name, texts in zip(layout.names, fields, strict=False)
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
    if amounts := [c for c in columns if c.units and c.attribute.kind == "numeric"]:
        _announce_amounts(amounts, layout.decimal, lines.source)
    if text := layout.tokenizer.doubtful_quotes:
        cause = f"the single quotes around text such as {shown(text[1:-1])} are taken off, as"
        warn(f"{cause} in Weka. If they are apostrophes, use --quotes double.", lines.source)
    return columns


def _announce_amounts(columns: list[CsvColumn], decimal: str | None, source: str) -> None:
    examples = {unit: text for column in columns for unit, (text, _) in column.units.items()}
    readings = ", ".join(
        f"{shown(text)} as {number_text(parse_number_or_amount(text, decimal) or 0.0)}"
        for text in examples.values()
    )
    names = listed(column.name for column in columns)
    warn(f"amounts are read as numbers in {names}: {readings}. --nominal overrides that.", source)


def _feed(lines: Lines, layout: CsvLayout, columns: list[CsvColumn]) -> int:
    """Returns the line of the last row."""
    for block, numbers, _ in _blocks(lines, layout, columns, CHUNK_ROWS, surveying=True):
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
    *,
    surveying: bool = False,
    keep_text: bool = False,
) -> Iterator[_Block]:
    lines.rewind()
    lines.skip_to(layout.lines_before_rows)
    tokenizer, found_rows = layout.tokenizer, False
    while written := lines.take_as_written(rows_per_chunk(chunk_rows, len(columns))):
        plain, first = lines.with_newlines(written), lines.number - len(written) + 1
        filled = layout.rows_among(plain)
        has_gaps = len(filled) < len(plain)
        rows = tokenizer.separated([plain[i] for i in filled] if has_gaps else plain)
        values = read_regular(
            rows,
            [not column.needs_text for column in columns],
            tokenizer.lone_value,
            delimiter=tokenizer.separator,
            decimal=layout.decimal or ".",
            missing=tokenizer.plain_missing,
        )
        if values is None:
            block = _tokenize(written, first, lines, layout, keep_text)
        else:
            fields = split_regular(rows, tokenizer.separator) if keep_text else ()
            places = np.array(filled, np.int64) if has_gaps else np.arange(len(rows))
            block = _Block(values, places + first, fields)
            if surveying:
                _note_leading_zeros(rows, tokenizer.separator, columns)
        if len(block.numbers):
            found_rows = True
            yield block._replace(fields=[_standard(each, tokenizer) for each in block.fields])
    if not found_rows:
        nothing = [np.empty(0, object) for _ in columns if keep_text]
        yield _Block([cells_of([]) for _ in columns], np.empty(0, np.int64), nothing)


def _standard(fields: Any, tokenizer: Tokenizer) -> Any:
    text = "".join(fields)
    if '"' not in text and "'" not in text:
        return np.asarray(fields, object)
    cells = cells_of(fields)
    return cells.expand([tokenizer.standard(field or "") for field in cells.texts], object)


def _tokenize(
    written: list[str], number: int, lines: Lines, layout: CsvLayout, keep_text: bool
) -> _Block:
    rows, numbers, remaining, tokenizer = [], [], iter(written), layout.tokenizer
    following = chain(remaining, lines.as_written())  # A quoted cell may run past the block.
    filled, first = set(layout.rows_among(lines.with_newlines(written))), number
    for line in remaining:
        spanned = [line]
        if number - first in filled:
            try:
                fields, spanned = tokenizer.fields(line, following)
                for later, text in enumerate(spanned, number):
                    refuse_nul(text, lines.source, later)
                if len(spanned) > 1 and tokenizer.quotes is None:
                    _question_quote(spanned, layout, lines.source, number)
                rows.append(_fitted(fields, layout))
            except DataError:
                raise
            except ValueError as error:
                raise DataError(str(error), lines.source, number) from None
            numbers.append(number)
        number += len(spanned)
    columns = list(zip(*rows, strict=True))
    values: list[Column] = [cells_of(list(map(tokenizer.value, column))) for column in columns]
    return _Block(values, np.array(numbers, np.int64), columns if keep_text else ())


def _question_quote(spanned: list[str], layout: CsvLayout, source: str, line: int) -> None:
    """A cell over several lines that each look like a row comes from two stray quotes."""
    tokenizer, numeric = layout.tokenizer, layout.number_columns

    def is_row(text: str) -> bool:
        try:
            pieces = _fitted(tokenizer.pieces(text), layout)
        except ValueError:
            return False
        values = (tokenizer.value(pieces[j].strip('"')) for j in numeric)
        return all(not value or is_number(value) or is_missing_marker(value) for value in values)

    filled = [text for text in spanned if not tokenizer.is_empty(text)]
    are_rows = [len(layout.names) > 1 and is_row(text) for text in filled]
    all_rows, between = len(filled) > 1 and all(are_rows), are_rows[1:-1]
    if not all_rows and sum(between) < max(0.8 * len(between), 1 if numeric else 3):
        return
    is_sure = all_rows and (numeric or len(filled) > 3 or tokenizer.delimiter == "\t")
    cause = (
        f"a quote opens here and closes on line {line + len(spanned) - 1}, so lines that look like "
        f"rows {'would be' if is_sure else 'are'} read as one cell. If quotes are plain characters "
        "in this file, use --quotes none. If the cell is meant, use --quotes double."
    )
    if is_sure:
        raise ValueError(cause)
    if not layout.quote_questioned:
        layout.quote_questioned = True
        warn(cause, source, line)


def _fitted(fields: list[str], layout: CsvLayout) -> list[str]:
    width = len(layout.names)
    if len(fields) == width:
        return fields
    if len(fields) > width and not any(map(layout.tokenizer.value, fields[width:])):
        return fields[:width]
    counts = f"the row has {plural(len(fields), 'value')} for {plural(width, 'column')}"
    if len(fields) < width:
        raise ValueError(
            f"a value is lacking: {counts}. Leave a missing value's place empty or write ?, "
            "and remove any notes between or below the rows."
        )
    raise ValueError(
        f"there are more values than columns: {counts}. Put a value that holds "
        f"{layout.tokenizer.delimiter!r} in quotes, or check --delimiter and --header-row."
    )
