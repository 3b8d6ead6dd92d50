"""The rows of an ARFF file, a chunk at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import DataError, did_you_mean, warn
from mdem_ref.core.wording import plural
from mdem_ref.data import limits
from mdem_ref.data.arff.header import read_header
from mdem_ref.data.arff.sparse import SparseReader, stays_sparse
from mdem_ref.data.arff.tokens import java_number, pop_weight, split, unquoted, value_of
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset, Texts, build_frame
from mdem_ref.data.names import listed, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.text.blocks import NO_LINES, Block
from mdem_ref.data.text.cells import plain_spelling
from mdem_ref.data.text.dates import date_pattern
from mdem_ref.data.text.fast_path import Cells, Column, cells_of, read_regular, split_regular
from mdem_ref.data.text.lines import Lines

Row = list[str | None]

_EPOCH = "\nepoch"  # Stands for a date that a sparse row leaves out.
_LINES_TO_TELL_SPARSE = 20
_SPARSE_BYTES_AHEAD = 2**27


def read_arff(
    lines: Lines, name: str, chunk_rows: int, whole: bool, options: ReadOptions
) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty."""
    reader = _Reader(lines, name, options.keep_text)
    if options.check_width:
        options.check_width(sum(each.kind != "string" for each in reader.attributes))
    if options.keep_sparse and stays_sparse(lines, reader.attributes):
        sparse = SparseReader(lines, reader.header, name, reader.chunk, options.carried)
        yield from sparse.chunks(chunk_rows)
        return
    if whole:
        _check_dense_size(lines, len(reader.attributes))
    size = limits.rows_per_chunk(chunk_rows, len(reader.attributes))
    filled = filter(len, lines.parsed(size, reader.chunk))
    yield next(filled, None) or reader.chunk(NO_LINES, 0)
    yield from filled


def _check_dense_size(lines: Lines, width: int) -> None:
    """Sparse rows are small as text, so they can be counted before any is made dense."""

    def sparse_rows(count: int) -> int:
        return sum(line.lstrip().startswith("{") for line in lines.peek(count, _SPARSE_BYTES_AHEAD))

    if sparse_rows(_LINES_TO_TELL_SPARSE):
        most_rows = limits.MAX_SPARSE_CELLS_IN_MEMORY // width
        limits.check_size(sparse_rows(2 * most_rows + 1) * width, True, lines.source)


def _lone_value(piece: str) -> Row | None:
    try:
        tokens, comment = split(piece)
    except ValueError:
        return None
    return None if comment or "{" in tokens or "}" in tokens else list(map(value_of, tokens))


def _left_out_value(attribute: Attribute) -> str | None:
    """What a sparse row means by leaving a value out."""
    if attribute.kind == "nominal":
        return attribute.labels[0] if attribute.labels else None
    return {"numeric": "0", "string": "", "date": _EPOCH}[attribute.kind]


class _Reader:
    def __init__(self, lines: Lines, name: str, keep_text: bool) -> None:
        self._keep_text = keep_text
        self.header = read_header(lines)
        self.attributes = self.header.attributes
        self.source, self.name = lines.source, name
        self._numeric = [attribute.kind == "numeric" for attribute in self.attributes]
        self._left_out = [_left_out_value(attribute) for attribute in self.attributes]
        self._codes: dict[str, dict[str | None, int]] = {
            attribute.name: {None: -1} | {label: i for i, label in enumerate(attribute.labels)}
            for attribute in self.attributes
            if attribute.kind == "nominal"
        }
        self._sparse = self._warned_of_percent = False

    def chunk(self, block: Block, first_line: int) -> Dataset:
        numbers = np.arange(first_line, first_line + len(block))
        unsure = block.starting_with(" \t%\r\n")
        if gaps := [i for i in unsure if block.line(i).lstrip(" \t")[:1] in "%\r\n"]:
            block, numbers = block.without(gaps), np.delete(numbers, gaps)
        columns, weights = read_regular(block, self._numeric, _lone_value), np.ones(len(block))
        if columns is None:
            columns, weights, numbers = self._tokenize(block.lines(), numbers)
        pairs = list(zip(self.attributes, columns, strict=True))
        values = [self._convert(*pair, numbers) for pair in pairs]
        spelling = {
            attribute.name: cells.expand([None if t is _EPOCH else t for t in cells.texts], object)
            for attribute, cells in pairs
            if attribute.kind == "date" and isinstance(cells, Cells)
        }
        if self._keep_text:
            spelling |= self._number_spellings(block, columns, values)
        return Dataset(
            build_frame(self.attributes, values),
            self.attributes,
            weights,
            self.name if self.header.relation is None else self.header.relation,
            self.name,
            numbers,
            source=self.source,
            comment=self.header.comment,
            sparse=self._sparse,
            spelling=spelling,
        )

    def _number_spellings(
        self, block: Block, columns: list[Column], values: list[Any]
    ) -> dict[str, Texts]:
        is_regular = not all(isinstance(column, Cells) for column in columns)
        pieces = split_regular(block, ",") if is_regular else []
        return {
            self.attributes[j].name: plain_spelling(
                column.expand(column.texts, object) if isinstance(column, Cells) else pieces[j],
                values[j],
            )
            for j, column in enumerate(columns)
            if self._numeric[j]
        }

    def _tokenize(self, block: list[str], numbers: Ints) -> tuple[list[Column], Floats, Ints]:
        rows, weights, kept = [], [], []
        for line, number in zip(block, numbers.tolist(), strict=True):
            try:
                tokens, comment = split(line)
                if not tokens:
                    continue
                weights.append(pop_weight(tokens))
                rows.append(self._sparse_row(tokens) if tokens[0] == "{" else self._row(tokens))
            except ValueError as error:
                raise DataError(str(error), self.source, number) from None
            kept.append(number)
            if comment and line.rstrip("\n").endswith(tokens[-1] + comment):
                self._check_percent(tokens[-1], number)
        columns = zip(*rows, strict=True) if rows else [()] * len(self.attributes)
        return [cells_of(texts) for texts in columns], np.array(weights), np.array(kept, np.int64)

    def _row(self, tokens: list[str]) -> Row:
        found, wanted = len(tokens), len(self.attributes)
        if "{" in tokens or "}" in tokens:
            raise ValueError("a brace is out of place. Put a value that holds one in quotes.")
        if tokens[0].lower() == "@relation":
            raise ValueError("a second header starts here. A file holds one dataset.")
        if found == wanted:
            return list(map(value_of, tokens))
        counts = f"{plural(found, 'value')} for {plural(wanted, 'attribute')}"
        if found > wanted:
            raise ValueError(
                f"the row has more values than attributes: {counts}. Put a value with "
                "spaces or commas in quotes, and write decimals with a point."
            )
        raise ValueError(
            f"a value is lacking: the row has {counts}. Part values with commas, "
            "and write ? for a missing one."
        )

    def _sparse_row(self, tokens: list[str]) -> Row:
        inner = tokens[1:-1]
        if tokens[-1] != "}" or len(inner) % 2 or "{" in inner or "}" in inner:
            raise ValueError("a sparse row holds pairs in braces, such as {0 1.5, 3 yes}.")
        row, seen = self._left_out.copy(), set()
        for position, token in zip(map(unquoted, inner[::2]), inner[1::2], strict=True):
            index = int(position) if position.isdecimal() and len(position) < 10 else len(row)
            if index >= len(row):
                raise ValueError(
                    f"the sparse index {shown(position)} is not between 0 and {len(row) - 1}."
                )
            if index in seen:
                raise ValueError(f"the sparse index {index} comes twice.")
            seen.add(index)
            row[index] = value_of(token)
        self._sparse = True
        return row

    def _check_percent(self, token: str, line: int) -> None:
        is_bare_string = self.attributes[-1].kind == "string" and token[0] not in "'\"}"
        if is_bare_string and not self._warned_of_percent:
            self._warned_of_percent = True
            cause = (
                f"the % that touches {shown(token)} starts a comment. "
                "If it is part of the value, put the value in quotes."
            )
            warn(cause, self.source, line)

    def _convert(self, attribute: Attribute, column: Column, numbers: Ints) -> Any:
        if not isinstance(column, Cells):
            return column
        texts = column.texts
        values: list[Any]
        if attribute.kind == "string":
            return column.expand(texts, object)
        if attribute.kind == "nominal":
            values = [self._codes[attribute.name].get(text) for text in texts]
        else:
            is_date = attribute.kind == "date"
            parse = date_pattern(attribute.date_format).milliseconds if is_date else java_number
            values = [
                np.nan if text is None else 0.0 if text is _EPOCH else parse(text) for text in texts
            ]
        if None in values:
            code = values.index(None)
            line = int(numbers[column.first_row(code)])
            raise DataError(_misfit(attribute, texts[code] or ""), self.source, line)
        return column.expand(values, np.int64 if attribute.kind == "nominal" else np.float64)


def _misfit(attribute: Attribute, text: str) -> str:
    place = f"{shown(text)} in {shown(attribute.name)}"
    if attribute.kind == "numeric":
        return f"{place} is not a number. Write ? for a missing value."
    if attribute.kind == "date":
        return f"{place} is not a date of the form {attribute.date_format}."
    hint = did_you_mean(text[:200], attribute.labels) or f" It has {listed(attribute.labels)}."
    return f"{place} is a label that the header does not declare.{hint}"
