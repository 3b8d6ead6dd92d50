"""A block of a CSV file's lines as columns of cells: by the fast path, or else the tokenizer."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.wording import plural
from mdem_ref.data.csv.layout import CsvLayout, refuse_nul
from mdem_ref.data.csv.numbers import is_missing_marker, is_number
from mdem_ref.data.csv.tokens import Tokenizer
from mdem_ref.data.text.blocks import Block
from mdem_ref.data.text.fast_path import Column, cells_of, read_regular, split_regular
from mdem_ref.data.text.lines import Lines


class Rows(NamedTuple):
    """The rows of a block, a column at a time."""

    columns: list[Column]
    numbers: Ints  # Each row's line.
    fields: Any = ()  # Each column's standard fields, where they are kept.
    regular: Block | None = None  # The lines, if the fast path read them.


def no_rows(width: int, keep_text: bool) -> Rows:
    fields = [np.empty(0, object)] * width if keep_text else ()
    return Rows([cells_of([])] * width, np.empty(0, np.int64), fields)


def read_rows(
    block: Block,
    first_line: int,
    lines: Lines,
    layout: CsvLayout,
    numeric: Sequence[bool],
    keep_text: bool,
) -> Rows:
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
        rows = _tokenize(block, first_line, set(gaps), lines, layout, keep_text)
    else:
        numbers = np.arange(first_line, first_line + len(block))
        fields = split_regular(regular, tokenizer.separator) if keep_text else ()
        rows = Rows(columns, np.delete(numbers, gaps) if gaps else numbers, fields, regular)
    return rows._replace(fields=[_standard(each, tokenizer) for each in rows.fields])


def _standard(fields: Any, tokenizer: Tokenizer) -> Any:
    text = "".join(fields)
    if '"' not in text and "'" not in text:
        return np.asarray(fields, object)
    cells = cells_of(fields)
    return cells.expand([tokenizer.standard(field or "") for field in cells.texts], object)


def _tokenize(
    block: Block, number: int, gaps: set[int], lines: Lines, layout: CsvLayout, keep_text: bool
) -> Rows:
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
    columns = list(zip(*rows, strict=True))
    values: list[Column] = [cells_of(list(map(tokenizer.value, column))) for column in columns]
    return Rows(values, np.array(numbers, np.int64), columns if keep_text else ())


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
