"""The rows of an ARFF file, a chunk at a time. Wide rows that are mostly zeros can stay sparse."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdem_ref.base import sparse
from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.dates import date_pattern
from mdem_ref.base.errors import DataError, did_you_mean, first_repeat, listed, plural, shown, warn
from mdem_ref.base.labels import Attribute
from mdem_ref.io import limits
from mdem_ref.io.arff.header import java_number, pop_weight, read_header, split, unquoted, value_of
from mdem_ref.io.blocks import Block
from mdem_ref.io.cells import plain_spelling
from mdem_ref.io.dataset import Dataset, Texts, build_frame
from mdem_ref.io.fast_path import FastPath, Regular, Syntax
from mdem_ref.io.lines import Lines
from mdem_ref.io.options import ReadOptions, find_column
from mdem_ref.io.raw_columns import Cells, Column, cells_of

# The columns that a row lists, and their tokens. A dense row has a range, and a sparse one a list.
_Row = tuple[Sequence[int], list[str]]
_Entries = tuple[Ints, Ints, Cells]  # Of each value that some rows list: its row, column and token.

_EPOCH = "\nepoch"  # Stands for a date that a sparse row leaves out.
_LINES_TO_TELL_SPARSE = 20
_LINES_TO_TELL_DENSITY = 500
_SPARSE_BYTES_AHEAD = 2**27
_PLAIN_ROWS = re.compile(rb"(?:\{[ !#$&(-z]*+\}(?:\r?\n|\Z))++")
_FIRST_BYTES = np.array([256**size - 1 for size in range(9)], np.uint64)


def read_arff(
    lines: Lines, name: str, chunk_rows: int, whole: bool, options: ReadOptions
) -> Iterator[Dataset]:
    """At least one chunk, of which only the first can be empty."""
    reader = _Reader(lines, name, options)
    if options.check_width:
        options.check_width(sum(each.kind != "string" for each in reader.attributes))
    if options.keep_sparse and _stays_sparse(lines, reader.attributes):
        return lines.parsed(chunk_rows, reader.sparse_chunk)
    if whole:
        _check_dense_size(lines, len(reader.attributes))
    rows = limits.rows_per_chunk(chunk_rows, len(reader.attributes))
    return lines.parsed(rows, reader.chunk, reader.begin)


def _stays_sparse(lines: Lines, attributes: Sequence[Attribute]) -> bool:
    """Whether the first rows show a file that is better kept sparse."""
    if (width := len(attributes)) < sparse.FEWEST_COLUMNS:
        return False
    first = lines.peek(_LINES_TO_TELL_DENSITY, wait=False).lines()
    rows = [text for line in first if (text := line.lstrip())[:1] not in "%"]
    entries = sum(row.count(",") + 1 if row[0] == "{" else width for row in rows)
    has_zeros = all(each.labels for each in attributes if each.kind == "nominal")
    more = _LINES_TO_TELL_DENSITY if lines.is_live else 1  # A live pipe may not have them yet.
    return has_zeros and sparse.pays(len(rows) * more, width, entries * more)


def _check_dense_size(lines: Lines, width: int) -> None:
    """Sparse rows are small as text, so they can be counted before any is made dense."""

    def sparse_rows(count: int) -> int:
        ahead = lines.peek(count, _SPARSE_BYTES_AHEAD).lines()
        return sum(line.lstrip().startswith("{") for line in ahead)

    if sparse_rows(_LINES_TO_TELL_SPARSE):
        most_rows = limits.MAX_SPARSE_CELLS_IN_MEMORY // width
        limits.check_size(sparse_rows(2 * most_rows + 1) * width, True, lines.source)


def _without_gaps(block: Block, first_line: int) -> tuple[Block, Ints]:
    """The lines that are neither blank nor comments, and their numbers."""
    unsure = block.starting_with([b" \t%\r\n"])
    gaps = [i for i in unsure if block.line(i).lstrip(" \t")[:1] in "%\r\n"]
    return block.without(gaps), np.delete(np.arange(first_line, first_line + len(block)), gaps)


def _lone_value(piece: str) -> str | None:
    """What lies between two commas. Raises ValueError unless it is one value."""
    (token,), comment = split(piece)
    if comment or token in ("{", "}"):
        raise ValueError
    return value_of(token)


_SYNTAX = Syntax(_lone_value, ["?"], quotes="'\"", escaped="'\"")


def _parser(attribute: Attribute) -> Callable[[str], float | None]:
    """Reads a value as the number that learners see, or as None if it does not fit.

    Dates are not for this, since `_dates` reads many at once.
    """
    if attribute.kind == "nominal":
        return {label: code for code, label in enumerate(attribute.labels)}.get
    return java_number if attribute.kind == "numeric" else lambda _: 0.0


def _dates(attribute: Attribute, cells: Cells) -> Floats:
    """Each text's milliseconds, or NaN."""
    return date_pattern(attribute.date_format).milliseconds(cells.shapes, as_java=True)


def _left_out_value(attribute: Attribute) -> str | None:
    """What a sparse row means by leaving a value out."""
    if attribute.kind == "nominal":
        return attribute.labels[0] if attribute.labels else None
    return {"numeric": "0", "string": "", "date": _EPOCH}[attribute.kind]


class _Reader:
    """Reads the header, and then turns each block of lines into a Dataset."""

    def __init__(self, lines: Lines, name: str, options: ReadOptions) -> None:
        self._header = read_header(lines)
        self.attributes = self._header.attributes
        self.source, self._name, self._options = lines.source, name, options
        self._numeric = [attribute.kind == "numeric" for attribute in self.attributes]
        self._left_out = list(map(_left_out_value, self.attributes))
        self._parsers = list(map(_parser, self.attributes))
        self._column = cache(self._sparse_index)
        self._sparse = self._warned_of_percent = False
        self._fast = FastPath(_SYNTAX)

    def begin(self, block: Block) -> None:
        self._fast.begin(_without_gaps(block, 0)[0], self._numeric)

    def chunk(self, block: Block, first_line: int) -> Dataset:
        block, numbers = _without_gaps(block, first_line)
        found, weights = self._fast.read(block, self._numeric), np.ones(len(block))
        if found:
            columns = found.columns
        else:
            rows, weights, numbers = self._tokenize(block, numbers)
            texts = (
                zip(*map(self._filled, rows), strict=True) if rows else [()] * len(self._numeric)
            )
            columns = list(map(cells_of, texts))
        values = [self._convert(j, column, numbers) for j, column in enumerate(columns)]
        spelling = {
            attribute.name: cells.expand(
                cells.texts if found else [None if t is _EPOCH else t for t in cells.texts], object
            )
            for attribute, cells in zip(self.attributes, columns, strict=True)
            if attribute.kind == "date" and isinstance(cells, Cells)
        }
        if self._options.keep_text:
            spelling |= self._number_spellings(found, columns, values)
        return self._dataset(build_frame(self.attributes, values), weights, numbers, spelling)

    def sparse_chunk(self, block: Block, first_line: int) -> Dataset:
        """The values that `chunk` gives, as `cells`. Only the carried columns keep their text."""
        from scipy.sparse import csr_array

        block, numbers = _without_gaps(block, first_line)
        entries, weights = self._plain_entries(block), np.ones(len(block))
        if entries is None:
            found, weights, numbers = self._tokenize(block, numbers)
            entries = _entries(found)
        rows, columns, tokens = entries
        cells, shape = tokens.mapped(value_of), (len(numbers), len(self.attributes))
        values = self._entry_values(columns, cells, numbers[rows])
        matrix = sparse.as_sparse(csr_array((values, (rows, columns)), shape))
        known, names = np.array(cells.texts, object), [each.name for each in self.attributes]

        def texts(column: int, left_out: str | None) -> Texts:
            found, own = np.full(len(numbers), left_out, object), columns == column
            found[rows[own]] = known[cells.codes[own]]
            return found

        spelling = {}
        for j in (find_column(names, spec, self.source) for spec in self._options.carried):
            if self._numeric[j]:
                spelling[names[j]] = plain_spelling(
                    texts(j, "0"), sparse.dense(matrix[:, [j]])[:, 0]
                )
            elif self.attributes[j].kind == "date":
                spelling[names[j]] = texts(j, None)
        strings = {
            a.name: texts(j, "") for j, a in enumerate(self.attributes) if a.kind == "string"
        }
        frame = pd.DataFrame(strings, pd.RangeIndex(len(numbers)), dtype=object)
        return self._dataset(frame, weights, numbers, spelling, matrix)

    def _dataset(
        self,
        frame: pd.DataFrame,
        weights: Floats,
        numbers: Ints,
        spelling: dict[str, Texts],
        cells: sparse.Sparse | None = None,
    ) -> Dataset:
        return Dataset(
            frame,
            self.attributes,
            weights,
            self._name if self._header.relation is None else self._header.relation,
            self._name,
            numbers,
            source=self.source,
            comment=self._header.comment,
            sparse=self._sparse or cells is not None,
            spelling=spelling,
            cells=cells,
        )

    def _number_spellings(
        self, found: Regular | None, columns: list[Column], values: list[Any]
    ) -> dict[str, Texts]:
        pieces = found.pieces(",") if found and any(self._numeric) else []
        return {
            self.attributes[j].name: plain_spelling(
                column.expand(column.texts, object) if isinstance(column, Cells) else pieces[j],
                values[j],
            )
            for j, column in enumerate(columns)
            if self._numeric[j]
        }

    def _tokenize(self, block: Block, numbers: Ints) -> tuple[list[_Row], Floats, Ints]:
        """The rows of any lines, with their weights and line numbers."""
        rows, weights, kept = [], [], []
        for line, number in zip(block.lines(), numbers.tolist(), strict=True):
            try:
                tokens, comment = split(line)
                if not tokens:
                    continue
                weights.append(pop_weight(tokens))
                rows.append((self._sparse_row if tokens[0] == "{" else self._dense_row)(tokens))
            except ValueError as error:
                raise DataError(str(error), self.source, number) from None
            kept.append(number)
            if comment and line.rstrip("\n").endswith(tokens[-1] + comment):
                self._check_percent(tokens[-1], number)
        return rows, np.array(weights), np.array(kept, np.int64)

    def _dense_row(self, tokens: list[str]) -> _Row:
        found, wanted = len(tokens), len(self.attributes)
        if "{" in tokens or "}" in tokens:
            raise ValueError("a brace is out of place. Put a value that holds one in quotes.")
        if tokens[0].lower() == "@relation":
            raise ValueError("a second header starts here. A file holds one dataset.")
        if found == wanted:
            return range(wanted), tokens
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

    def _sparse_row(self, tokens: list[str]) -> _Row:
        inner = tokens[1:-1]
        if tokens[-1] != "}" or len(inner) % 2 or "{" in inner or "}" in inner:
            raise ValueError("a sparse row holds pairs in braces, such as {0 1.5, 3 yes}.")
        columns = list(map(self._column, inner[::2]))
        if len(set(columns)) < len(columns):
            raise ValueError(f"the sparse index {first_repeat(map(str, columns))} comes twice.")
        self._sparse = True
        return columns, inner[1::2]

    def _sparse_index(self, token: str) -> int:
        text, last = unquoted(token), len(self.attributes) - 1
        if not (text.isdecimal() and len(text) < 10 and int(text) <= last):
            raise ValueError(f"the sparse index {shown(text)} is not between 0 and {last}.")
        return int(text)

    def _filled(self, row: _Row) -> list[str | None]:
        """A row's value in every column."""
        columns, tokens = row
        if isinstance(columns, range):
            return list(map(value_of, tokens))
        values = self._left_out.copy()
        for column, token in zip(columns, tokens, strict=True):
            values[column] = value_of(token)
        return values

    def _plain_entries(self, block: Block) -> _Entries | None:
        """The quick way, for sparse rows as programs write them: short, in order, and unquoted."""
        if not _PLAIN_ROWS.fullmatch(block.data):
            return None
        data = np.frombuffer(block.data + bytes(8), np.uint8)
        in_token = (data > ord(" ")) & (data != ord(",")) & (data < ord("{"))
        starts, ends = (np.flatnonzero(in_token[1:] != in_token[:-1]) + 1).reshape(-1, 2).T
        counts, sizes = np.diff(starts.searchsorted(block.bounds)), ends - starts
        if (counts % 2).any() or sizes.max(initial=0) > 8:
            return None
        # A token's bytes, read as one number, tell it from the others.
        words = np.ndarray(len(block.data), "<u8", data, strides=(1,))
        keys = words[starts] & _FIRST_BYTES[sizes]
        rows, indices = np.repeat(np.arange(len(block)), counts // 2), _unpacked(keys[::2])
        with suppress(ValueError):  # The tokenizer says what is wrong, and on which line.
            columns = indices.expand(list(map(self._column, indices.texts)), np.int64)
            if (np.diff(rows * len(self.attributes) + columns) > 0).all():
                return rows, columns, _unpacked(keys[1::2])
        return None

    def _check_percent(self, token: str, line: int) -> None:
        is_bare_string = self.attributes[-1].kind == "string" and token[0] not in "'\"}"
        if is_bare_string and not self._warned_of_percent:
            self._warned_of_percent = True
            cause = (
                f"the % that touches {shown(token)} starts a comment. "
                "If it is part of the value, put the value in quotes."
            )
            warn(cause, self.source, line)

    def _convert(self, j: int, column: Column, numbers: Ints) -> Any:
        """Column `j` as `build_frame` takes it."""
        if not isinstance(column, Cells):
            return column
        if (attribute := self.attributes[j]).kind == "string":
            return column.expand(column.texts, object)
        if attribute.kind == "date":
            values = _dates(attribute, column)
        else:
            values = np.array(list(map(self._parsers[j], column.filled)), np.float64)
        if column.gap is not None:
            values[column.gap] = np.nan
        for code in np.flatnonzero(np.isnan(values)).tolist():
            if (text := column.texts[code]) is _EPOCH:
                values[code] = 0
            elif text is not None and (attribute.kind == "date" or self._parsers[j](text) is None):
                line = column.first(code, numbers)[1]
                raise DataError(_misfit(attribute, text), self.source, line)
        if attribute.kind == "nominal":
            return column.recoded(np.fmax(values, -1).astype(np.int64))
        return column.expand(values, np.float64)

    def _entry_values(self, columns: Ints, cells: Cells, numbers: Ints) -> Floats:
        """Each entry as a number. A distinct text is read once for all the numeric columns."""
        texts, count = cells.texts, max(len(cells.texts), 1)
        owners = np.where(np.take(self._numeric, columns), np.argmax(self._numeric), columns)
        codes, keys = pd.factorize(owners * count + cells.codes)
        parsers = self._parsers.copy()
        for j, attribute in enumerate(self.attributes):
            if attribute.kind == "date":
                pairs = zip(texts, _dates(attribute, cells).tolist(), strict=True)
                parsers[j] = {text: date for text, date in pairs if date == date}.get
        values = [
            np.nan if (text := texts[key % count]) is None else parsers[key // count](text)
            for key in keys.tolist()
        ]
        if None in values:
            entry = np.argmax(codes == values.index(None))
            cause = _misfit(self.attributes[columns[entry]], texts[cells.codes[entry]] or "")
            raise DataError(cause, self.source, int(numbers[entry]))
        return np.array(values, np.float64)[codes]


def _entries(rows: list[_Row]) -> _Entries:
    places = np.repeat(np.arange(len(rows)), [len(columns) for columns, _ in rows])
    columns = np.fromiter(chain.from_iterable(columns for columns, _ in rows), np.int64)
    return places, columns, cells_of(list(chain.from_iterable(tokens for _, tokens in rows)))


def _unpacked(keys: NDArray[np.uint64]) -> Cells:
    """The texts of tokens whose bytes were each read as one number."""
    codes, found = pd.factorize(keys)
    return Cells(found.astype("<u8").view("S8").astype(str).tolist(), codes)


def _misfit(attribute: Attribute, text: str) -> str:
    place = f"{shown(text)} in {shown(attribute.name)}"
    if attribute.kind == "numeric":
        return f"{place} is not a number. Write ? for a missing value."
    if attribute.kind == "date":
        return f"{place} is not a date of the form {attribute.date_format}."
    hint = did_you_mean(text[:200], attribute.labels) or f" It has {listed(attribute.labels)}."
    return f"{place} is a label that the header does not declare.{hint}"
