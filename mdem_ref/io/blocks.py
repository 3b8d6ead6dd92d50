"""Runs of whole lines, held as UTF-8, and the fast path that parses the regular ones.

These only split at the delimiter and parse plain numbers. Each distinct text, with its quotes
still on, goes to the format's own tokenizer, so no path can read a cell differently.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError
from mdem_ref.io.limits import MAX_LINE_BYTES

_LF, _CR = b"\n\r"

# Before 3.1, pandas' default parser is not correctly rounded.
_ROUNDS_RIGHT = tuple(int(part) for part in pd.__version__.split(".")[:2]) >= (3, 1)
_EXACT: dict[str, Any] = {} if _ROUNDS_RIGHT else {"float_precision": "round_trip"}
_MINUS_ZERO = re.compile(rb"-0++(?![.\d])")
_BATCH_BYTES, _BATCH_LINES = 2**18, 50


@dataclass(frozen=True, eq=False)
class Block:
    """Lines with their own endings. Line i is `data[bounds[i] : bounds[i + 1]]`."""

    data: bytes
    bounds: Ints

    @classmethod
    def of(cls, lines: Sequence[str]) -> Self:
        encoded = [line.encode(errors="surrogatepass") for line in lines]
        return cls(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> Self:
        starts = np.cumsum([0, *(len(block.data) for block in blocks)])
        bounds = [block.bounds[:-1] + start for block, start in zip(blocks, starts, strict=False)]
        return cls(b"".join(block.data for block in blocks), np.concatenate([*bounds, starts[-1:]]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def cut(self, start: int, stop: int) -> "Block":
        bounds = self.bounds[start : stop + 1]
        return Block(self.data[bounds[0] : bounds[-1]], bounds - bounds[0])

    def without(self, places: Sequence[int]) -> "Block":
        runs = pairwise([-1, *places, len(self)])
        return Block.joined([self.cut(gap + 1, stop) for gap, stop in runs]) if places else self

    def line(self, place: int) -> str:
        """One line, with its own ending."""
        return self.data[self.bounds[place] : self.bounds[place + 1]].decode(errors="surrogatepass")

    def as_written(self) -> list[str]:
        data, spans = self.data, pairwise(self.bounds.tolist())
        return [data[start:stop].decode("utf-8", "surrogatepass") for start, stop in spans]

    def lines(self) -> list[str]:
        """All the lines, with a newline in place of CR or CRLF."""
        written = self.as_written()
        return list(map(with_newline, written)) if _CR in self.data else written

    def starting_with(self, characters: str) -> list[int]:
        """The places of the lines whose first byte is that of one of these characters."""
        wanted = np.zeros(256, bool)
        wanted[[each.encode(errors="surrogatepass")[0] for each in characters]] = True
        firsts = np.frombuffer(self.data, np.uint8)[self.bounds[:-1]]
        return list(np.flatnonzero(wanted[firsts]).tolist())


NO_LINES = Block.of([])


def with_newline(line: str) -> str:
    return line.rstrip("\r\n") + "\n" if line.endswith(("\r\n", "\r")) else line


def whole_lines(pieces: Iterable[bytes]) -> Iterator[Block]:
    """A block for each piece, even an empty one, so that no block waits for a pipe's next piece."""
    rest = bytearray()
    for piece in pieces:
        # A CR at the very end may be half of a CRLF.
        end = max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
        if end or (piece and rest.endswith(b"\r")):
            view = memoryview(piece)
            yield _split(b"".join([rest, view[:end]]))
            rest = bytearray(view[end:])
        else:
            rest += piece
            if len(rest) > MAX_LINE_BYTES:
                raise DataError(f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
            yield NO_LINES
    if rest:
        yield Block(bytes(rest), np.array([0, len(rest)]))


def _split(data: bytes) -> Block:
    array = np.frombuffer(data, np.uint8)
    ends = array == _LF
    if _CR in data:
        ends[:-1] |= (array[:-1] == _CR) & ~ends[1:]
        ends[-1] = True
    return Block(data, np.concatenate([[0], np.flatnonzero(ends) + 1]))


class Cells(NamedTuple):
    """A column as its distinct texts in first-seen order, where None is missing."""

    texts: list[str | None]
    codes: Ints  # Each row's index into `texts`.

    def expand(self, values: Sequence[Any], dtype: Any) -> Any:
        """One of `values`, which match `texts`, for each row."""
        return np.array(values, dtype=dtype)[self.codes]

    def mapped(self, change: Callable[[Any], str | None]) -> "Cells":
        """The column with each text changed. Texts that become equal share a code."""
        changed = cells_of(list(map(change, self.texts)))
        return Cells(changed.texts, changed.codes.take(self.codes))

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


Column = Floats | Cells


def cells_of(texts: Sequence[str | None]) -> Cells:
    index = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return Cells(list(index), np.fromiter(map(index.__getitem__, texts), np.int64, len(texts)))


def read_regular(
    lines: Block,
    numeric: Sequence[bool],
    value_of: Callable[[str], str | None],
    *,
    delimiter: str = ",",
    decimal: str = ".",
    missing: Sequence[str] = ("?",),
) -> list[Column] | None:
    """The columns, or None if any line needs the tokenizer.

    A `numeric` column comes as numbers if it holds nothing else, and all others as Cells.
    `value_of` reads what lies between two delimiters, and raises ValueError unless it is one value.
    """
    data = lines.data
    # The parsers end a cell at NUL, or drop a leading BOM, in silence.
    if not lines or b"\0" in data or data.startswith(codecs.BOM_UTF8):
        return None
    if decimal != "." and (delimiter == decimal or b"." in data):  # Points may group thousands.
        numeric, decimal = [False] * len(numeric), "."
    asked = lines, numeric, delimiter, decimal, missing
    if (parsed := _by_pyarrow(*asked) or _by_pandas(*asked)) is None:
        return None
    try:
        return [each.mapped(value_of) if isinstance(each, Cells) else each for each in parsed]
    except ValueError:
        return None


def _by_pyarrow(
    lines: Block, numeric: Sequence[bool], delimiter: str, decimal: str, missing: Sequence[str]
) -> list[Column] | None:
    """None also if a `numeric` column holds anything else, since pandas can tell which."""
    try:
        import pyarrow as pa
        import pyarrow.csv
    except ImportError:
        return None
    names = list(map(str, range(len(numeric))))
    kinds = pa.dictionary("int32", "utf8"), pa.float64()
    # Each thread takes a batch of lines, at a cost for every column.
    batch_bytes = max(_BATCH_BYTES, _BATCH_LINES * len(lines.data) // len(lines))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(lines.data),
            pyarrow.csv.ReadOptions(
                column_names=names,
                block_size=min(batch_bytes, len(lines.data) + 1),
                use_threads=len(lines.data) > batch_bytes,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, quote_char=False, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types={name: kinds[each] for name, each in zip(names, numeric, strict=True)},
                null_values=[*missing, *(f" {marker}" for marker in missing)],
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != len(lines):
        return None
    numbers, matrix = table.select(np.flatnonzero(numeric).tolist()), np.empty((0, 0))
    if numbers.num_columns:
        (batch,) = numbers.combine_chunks().to_batches()
        matrix = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
    odd = matrix.size - np.count_nonzero(np.isfinite(matrix))
    if odd and odd != sum(column.null_count for column in numbers.columns):  # Words such as nan.
        return None

    def cells(column: Any) -> Cells:
        joined = column.combine_chunks()
        return Cells(joined.dictionary.to_pylist(), joined.indices.to_numpy())

    rows = iter(np.require(matrix, requirements="W"))
    return [next(rows) if each else cells(table.column(j)) for j, each in enumerate(numeric)]


def _by_pandas(
    lines: Block, numeric: Sequence[bool], delimiter: str, decimal: str, missing: Sequence[str]
) -> list[Column] | None:
    data = _with_newlines(lines)
    delimiters = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(delimiter))
    if delimiters != len(lines) * (len(numeric) - 1):  # pandas would pad a short row.
        return None

    def parse(as_numbers: Sequence[bool], floats: Any = None) -> list[Any]:
        markers: Any = {j: list(missing) for j, number in enumerate(as_numbers) if number}
        kinds = {j: floats if number else object for j, number in enumerate(as_numbers)}
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(data),
            sep=delimiter,
            decimal=decimal,
            header=None,
            dtype={j: kind for j, kind in kinds.items() if kind},
            na_values=markers,
            keep_default_na=False,
            na_filter=any(marker.encode() in data for marker in missing),
            quoting=csv.QUOTE_NONE,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **_EXACT,
        )
        if frame.shape != (len(lines), len(numeric)):
            raise ValueError("the rows are not of one width")
        return [values.to_numpy() for _, values in frame.items()]

    try:
        arrays = parse(numeric)
        plain = [array.dtype.kind in "if" and not np.isinf(array).any() for array in arrays]
        # Read as an integer, -0 loses its sign.
        has_zeros = any(not array.all() for array in compress(arrays, plain))
        if plain != list(numeric) or (has_zeros and _MINUS_ZERO.search(data)):
            arrays = parse(plain, np.float64)
    except (ValueError, OverflowError, IndexError):
        return None
    columns: list[Column] = []
    for array, is_plain in zip(arrays, plain, strict=True):
        if is_plain:
            columns.append(np.require(array, np.float64, "W"))
            continue
        codes, pieces = pd.factorize(array)
        if codes.min() < 0:
            return None
        columns.append(Cells(pieces.tolist(), codes))
    return columns


def split_regular(lines: Block, delimiter: str) -> Any:
    """The pieces of lines that `read_regular` has read, as an array of columns by rows."""
    text = _with_newlines(lines).decode(errors="surrogatepass")
    pieces = text.removesuffix("\n").replace("\n", delimiter).split(delimiter)
    return np.array(pieces, object).reshape(len(lines), -1).T


def _with_newlines(lines: Block) -> bytes:
    data = lines.data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
