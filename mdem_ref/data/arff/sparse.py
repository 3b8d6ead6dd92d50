"""The rows of a wide ARFF file that are mostly zeros, read without making them dense."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdem_ref.core import sparse
from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.sparse import as_sparse, dense
from mdem_ref.data.arff.header import Header
from mdem_ref.data.arff.tokens import java_number, pop_weight, split, unquoted, value_of
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset, Texts
from mdem_ref.data.names import find_column
from mdem_ref.data.text.blocks import Block
from mdem_ref.data.text.cells import plain_spelling
from mdem_ref.data.text.dates import date_pattern
from mdem_ref.data.text.fast_path import Cells, cells_of
from mdem_ref.data.text.lines import Lines

_LINES_TO_TELL = 500
_PLAIN_ROWS = re.compile(rb"(?:\{[ !#$&(-z]*+\}(?:\r?\n|\Z))++")
_FIRST_BYTES = np.array([256**size - 1 for size in range(9)], np.uint64)


class _Tokens(NamedTuple):
    lengths: Ints  # Each row's number of entries.
    indices: Cells  # Of every entry, like the next.
    values: Cells
    weights: Floats
    lines: Ints


def stays_sparse(lines: Lines, attributes: Sequence[Attribute]) -> bool:
    """Whether the first rows show a file that is better kept sparse."""
    if (width := len(attributes)) < sparse.FEWEST_COLUMNS:
        return False
    first = lines.peek_block(_LINES_TO_TELL, wait=False).lines()
    rows = [text for line in first if (text := line.lstrip())[:1] not in "%"]
    entries = sum(row.count(",") + 1 if row[0] == "{" else width for row in rows)
    has_zeros = all(each.labels for each in attributes if each.kind == "nominal")
    more = _LINES_TO_TELL if lines.is_live else 1  # A live pipe's later rows are not waited for.
    return has_zeros and sparse.pays(len(rows) * more, width, entries * more)


class SparseReader:
    """Gives the values of the dense reader, which it leaves to say what is wrong with a line.

    Args:
        read_dense: That reader, for some lines and the number of the first.
        spelled: The columns, as the user named them, whose cells keep their spelling.
    """

    def __init__(
        self,
        lines: Lines,
        header: Header,
        name: str,
        read_dense: Callable[[Block, int], object],
        spelled: Sequence[str],
    ) -> None:
        self._lines, self._header, self._name, self._read_dense = lines, header, name, read_dense
        self._attributes = attributes = header.attributes
        names = [each.name for each in attributes]
        self._spelled = [find_column(names, spec, lines.source) for spec in spelled]
        self._is_number = np.array([each.kind == "numeric" for each in attributes])
        self._strings = [j for j, each in enumerate(attributes) if each.kind == "string"]
        self._codes: dict[int, dict[str, int]] = {}
        self._met_percent = False

    def chunks(self, rows: int) -> Iterator[Dataset]:
        """Those that have any rows."""
        return filter(len, self._lines.parsed(rows, self._chunk))

    def _chunk(self, block: Block, first_line: int) -> Dataset:
        from scipy.sparse import csr_array

        found = _plain_tokens(block, first_line) or self._tokens(block, first_line)
        lengths, indices, tokens, weights, numbers = found
        rows, width = np.repeat(np.arange(len(lengths)), lengths), len(self._attributes)
        columns = indices.expand([_index(str(text), width) for text in indices.texts], np.int64)
        cells = Cells([value_of(str(token)) for token in tokens.texts], tokens.codes)
        values, wrong = self._values(columns.clip(0), cells)
        places = rows * width + columns
        order = np.argsort(places, kind="stable")
        wrong[order[1:]] |= np.diff(places[order]) == 0
        if (wrong := wrong | (columns < 0)).any():
            number = int(numbers[rows[wrong.argmax()]])
            self._refuse(block.line(number - first_line), number)
        matrix = as_sparse(csr_array((values, (rows, columns)), (len(numbers), width)))
        known = np.array(cells.texts, object)

        def texts(column: int, left_out: str | None) -> Texts:
            found, own = np.full(len(numbers), left_out, object), columns == column
            found[rows[own]] = known[cells.codes[own]]
            return found

        spelling = {}
        for j in self._spelled:
            if (attribute := self._attributes[j]).kind == "numeric":
                column = dense(matrix[:, [j]])[:, 0]
                spelling[attribute.name] = plain_spelling(texts(j, "0"), column)
            elif attribute.kind == "date":
                spelling[attribute.name] = texts(j, None)
        strings = {
            self._attributes[j].name: pd.Series(texts(j, ""), dtype=object) for j in self._strings
        }
        return Dataset(
            pd.DataFrame(strings, index=pd.RangeIndex(len(numbers))),
            self._attributes,
            weights,
            self._name if self._header.relation is None else self._header.relation,
            self._name,
            numbers,
            source=self._lines.source,
            comment=self._header.comment,
            sparse=True,
            spelling=spelling,
            cells=matrix,
        )

    def _tokens(self, block: Block, first_line: int) -> _Tokens:
        pairs, lengths, weights, numbers = list[str](), [], [], []
        for number, line in enumerate(block.lines(), first_line):
            try:
                row, weight = self._pairs(line, number)
            except ValueError:
                self._refuse(line, number)
            if row is not None:
                pairs += row
                lengths.append(len(row) // 2)
                weights.append(weight)
                numbers.append(number)
        return _Tokens(
            np.array(lengths, np.int64),
            cells_of(pairs[::2]),
            cells_of(pairs[1::2]),
            np.array(weights, np.float64),
            np.array(numbers, np.int64),
        )

    def _pairs(self, line: str, number: int) -> tuple[list[str] | None, float]:
        """A row's indices and values in turn, and its weight. None for a line with no row."""
        tokens, comment = split(line)
        if not tokens:
            return None, 0.0
        weight, is_sparse = pop_weight(tokens), tokens[0] == "{"
        inner = tokens[1:-1] if is_sparse else tokens
        if "{" in inner or "}" in inner or (is_sparse and (tokens[-1] != "}" or len(inner) % 2)):
            raise ValueError
        if is_sparse:
            return inner, weight
        if len(tokens) != len(self._attributes):
            raise ValueError
        if comment and not self._met_percent and tokens[-1] + comment in line:
            self._met_percent = True
            self._read_dense(Block.of([line]), number)  # For its warning.
        return [text for j, token in enumerate(tokens) for text in (str(j), token)], weight

    def _values(self, columns: Ints, cells: Cells) -> tuple[Floats, Bools]:
        """Each entry as a number, and whether it is wrong. A distinct text is read once."""
        texts, count = cells.texts, max(len(cells.texts), 1)
        # All numeric columns read a text alike, so they share the place of the column -1.
        owners = np.where(self._is_number[columns], -1, columns)
        codes, distinct = pd.factorize(owners * count + cells.codes)
        found = [self._value(key // count, texts[key % count]) for key in distinct.tolist()]
        wrong = np.array([value is None for value in found], bool)
        return np.array(found, np.float64)[codes], wrong[codes]

    def _value(self, column: int, text: str | None) -> float | None:
        if text is None:
            return np.nan
        if column < 0:
            return java_number(text)
        if (attribute := self._attributes[column]).kind == "date":
            return date_pattern(attribute.date_format).milliseconds(text)
        if column not in self._codes:
            self._codes[column] = {label: code for code, label in enumerate(attribute.labels)}
        return self._codes[column].get(text) if attribute.labels else 0.0

    def _refuse(self, line: str, number: int) -> NoReturn:
        self._read_dense(Block.of([line]), number)
        raise AssertionError(f"the two readers of ARFF disagree on line {number}")


def _plain_tokens(block: Block, first_line: int) -> _Tokens | None:
    """The quick way, for rows as programs write them: short values, and no quote or weight."""
    if not _PLAIN_ROWS.fullmatch(block.data.rstrip()):
        return None
    data = np.frombuffer(block.data + bytes(8), np.uint8)
    in_token = (data > ord(" ")) & (data != ord(",")) & (data < ord("{"))
    starts, ends = (np.flatnonzero(in_token[1:] != in_token[:-1]) + 1).reshape(-1, 2).T
    counts, sizes = np.diff(starts.searchsorted(block.bounds)), ends - starts
    is_row = data[block.bounds[:-1]] == ord("{")  # Blank lines may follow the last.
    if (counts % 2).any() or sizes.max(initial=0) > 8:
        return None
    # A token's bytes, read as one number, tell it from the others.
    words = np.ndarray(len(block.data), "<u8", data, strides=(1,))
    keys = words[starts] & _FIRST_BYTES[sizes]

    def distinct(keys: NDArray[np.uint64]) -> Cells:
        codes, found = pd.factorize(keys)
        return Cells(found.astype("<u8").view("S8").astype(str).tolist(), codes)

    numbers = first_line + np.flatnonzero(is_row)
    pairs = distinct(keys[::2]), distinct(keys[1::2])
    return _Tokens(counts[is_row] // 2, *pairs, np.ones(len(numbers)), numbers)


def _index(token: str, width: int) -> int:
    text = unquoted(token)
    return int(text) if text.isdecimal() and len(text) < 10 and int(text) < width else -1
