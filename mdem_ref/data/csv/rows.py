"""A block of a CSV file's lines as columns of cells: by the fast path, or else the tokenizer."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError, option, warn
from mdem_ref.core.wording import plural
from mdem_ref.data.csv.layout import CsvLayout, refuse_nul
from mdem_ref.data.csv.numbers import is_missing_marker, is_number
from mdem_ref.data.csv.tokens import Tokenizer
from mdem_ref.data.text.blocks import Block
from mdem_ref.data.text.fast_path import cells_of, read_regular, split_regular
from mdem_ref.data.text.lines import Lines
from mdem_ref.data.typer import RawRows

_BYTES_IN_CACHE = 2**17


def no_rows(layout: CsvLayout, keep_text: bool) -> RawRows:
    fields = [np.empty(0, object)] * len(layout.names) if keep_text else ()
    return RawRows(
        [cells_of([])] * len(layout.names), np.empty(0, np.int64), layout.originals(fields)
    )


def read_rows(
    block: Block,
    first_line: int,
    lines: Lines,
    layout: CsvLayout,
    numeric: Sequence[bool],
    keep_text: bool,
) -> RawRows:
    """A quoted cell that is open at the block's end takes more of `lines`."""
    tokenizer, gaps = layout.tokenizer, layout.gaps_in(block)
    regular = tokenizer.separated(block.without(gaps))
    columns = read_regular(
        regular,
        numeric,
        tokenizer.lone_value,
        delimiter=tokenizer.separator,
        decimal=layout.decimal or ".",
        missing=tokenizer.plain_missing,
    )
    if columns is None:
        numbers, fields = _tokenize(block, first_line, set(gaps), lines, layout)
        if not fields:
            return no_rows(layout, keep_text)
        columns, padded = [cells_of(list(map(tokenizer.value, each))) for each in fields], []
    else:
        numbers = np.delete(np.arange(first_line, first_line + len(block)), gaps)
        fields = split_regular(regular, tokenizer.separator) if keep_text else []
        padded = _padded_columns(regular, tokenizer.separator, len(numeric)) if any(numeric) else []
    standard = [_standard(each, tokenizer) for each in fields] if keep_text else []
    return RawRows(columns, numbers, layout.originals(standard), padded)


def _padded_columns(rows: Block, delimiter: str, width: int) -> list[int]:
    """The fast path gives 007 as a number, with no sign that it was spelled so."""
    data, mark = np.frombuffer(b"\n" + rows.data, np.uint8), ord(delimiter)
    found = []
    for start in range(0, len(data), _BYTES_IN_CACHE):
        part = data[start : start + _BYTES_IN_CACHE + 2]
        before, zero, after = part[:-2], part[1:-1], part[2:]
        padded = (zero == ord("0")) & (after - np.uint8(ord("0")) < 10)
        padded &= (before == mark) | (before <= ord(" "))
        found.append(np.flatnonzero(padded) + start)
    if not len(places := np.concatenate(found)):
        return []
    starts = data == mark
    starts[rows.bounds[:-1]] = True
    cells = np.flatnonzero(starts).searchsorted(places, "right") - 1
    return list(np.unique(cells % width).tolist())


def _standard(fields: Any, tokenizer: Tokenizer) -> Any:
    text = "".join(fields)
    if '"' not in text and "'" not in text:
        return np.asarray(fields, object)
    cells = cells_of(fields)
    return cells.expand([tokenizer.standard(field or "") for field in cells.texts], object)


def _tokenize(
    block: Block, number: int, gaps: set[int], lines: Lines, layout: CsvLayout
) -> tuple[Ints, list[Any]]:
    """Each row's line, and each column's fields."""
    rows, numbers, remaining, tokenizer = [], [], iter(block.as_written()), layout.tokenizer
    following = chain(remaining, lines.as_written())  # A quoted cell may run past the block.
    first = number
    for line in remaining:
        spanned = [line]
        if number - first not in gaps:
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
    return np.array(numbers, np.int64), list(zip(*rows, strict=True))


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
        f"a quote opens here and closes on line {line + len(spanned) - 1}, so lines that look "
        f"like rows {'would be' if is_sure else 'are'} read as one cell. If quotes are plain "
        f"characters in this file, use {option('quotes', 'none')}. If the cell is meant, use "
        f"{option('quotes', 'double')}."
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
        f"{layout.tokenizer.delimiter!r} in quotes, or check {option('delimiter')} and "
        f"{option('header_row')}."
    )
