"""Cuts a block of regular lines into columns, with pyarrow or else pandas.

These only cut at the delimiter and parse plain numbers. Every other piece goes, with its quotes
still on, to the format's own tokenizer, which must find it to be one whole value. So no path can
read a cell differently.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.shapes import joined
from mdem_ref.io.blocks import Block
from mdem_ref.io.raw_columns import Cells, Column, cells_of_arrow
from mdem_ref.runtime.threads import started

# Before 3.1, pandas' default parser is not correctly rounded.
_ROUNDS_RIGHT = tuple(int(part) for part in pd.__version__.split(".")[:2]) >= (3, 1)
_EXACT: dict[str, Any] = {} if _ROUNDS_RIGHT else {"float_precision": "round_trip"}
_MINUS_ZERO = re.compile(rb"-0++(?![.\d])")
_BATCH_BYTES, _BATCH_LINES = 2**19, 50
_BYTES_IN_CACHE = 2**17
_MOST_MARKERS = 20
_STAND_INS = "\x1f\x1e\x1d"  # For a delimiter, LF and CR inside quotes.


@dataclass(frozen=True)
class Syntax:
    """What the fast path must know of a format.

    Attributes:
        value_of: Reads what lies between two delimiters. Raises ValueError unless it is one value.
        missing: The bare pieces that are missing values.
        special: A bare piece is its own value, unless it has one of these characters or padding.
        quotes: The characters that may enclose a value, the likeliest first.
        special_in_quotes: As `special`, for the text that they enclose.
        is_marker: Whether a text that stands among numbers means missing.
        finds_padding: Whether to look for numbers such as 007.
    """

    value_of: Callable[[str], str | None]
    missing: Collection[str]
    special: str
    quotes: str
    special_in_quotes: str
    delimiter: str = ","
    is_marker: Callable[[str], bool] = lambda _: False
    finds_padding: bool = False


class Regular(NamedTuple):
    """A block's columns."""

    columns: list[Column]
    rows: Block  # One line for each row.
    restore: dict[int, str]  # The characters that are masked in `rows`, by their stand-ins.
    marked: dict[int, Cells]  # Of columns of numbers: each row's marker for missing, if any.
    padded: Sequence[int]  # The columns of numbers with a cell such as 007.

    def pieces(self, delimiter: str) -> Any:
        """What lies between the delimiters, as an array of columns by rows."""
        text = _with_newlines(self.rows).decode(errors="surrogatepass").removesuffix("\n")
        text = text.replace("\n", "\0").replace(delimiter, "\0")
        pieces = _restored(text, self.restore).split("\0")
        return np.array(pieces, object).reshape(len(self.rows), -1).T


@dataclass
class FastPath:
    """Reads one table's blocks. It remembers which way worked, which changes only its speed."""

    syntax: Syntax
    _masks: bool = False  # There are delimiters or line breaks inside quotes.
    _cleans: bool = False  # Numbers are in quotes, or among words.
    _begun: list[tuple[Any, Callable[[], Regular | None]]] = field(default_factory=list)

    def begin(self, lines: Block, numeric: Sequence[bool], decimal: str = ".") -> None:
        """Start on lines that `read` will soon be given, on another thread."""
        if _pyarrow():  # pandas changes the filters of warnings, which threads share.
            work = started(partial(self._cut, lines, numeric, decimal))
            self._begun = [*self._begun[-1:], ((lines.data, len(lines), numeric, decimal), work)]

    def read(self, lines: Block, numeric: Sequence[bool], decimal: str = ".") -> Regular | None:
        """None if any line needs the tokenizer.

        A `numeric` column comes as numbers if it holds nothing else, and all others as Cells.
        """
        asked = lines.data, len(lines), numeric, decimal
        begun = (work for given, work in self._begun if given == asked)
        found = next(begun, partial(self._cut, lines, numeric, decimal))()
        with suppress(ValueError):
            return found and self._with_values(found)
        if found and not self._masks and _quote_in(lines, self.syntax):
            self._masks, self._begun = True, []
            return self.read(lines, numeric, decimal)
        return None

    def _cut(self, lines: Block, numeric: Sequence[bool], decimal: str) -> Regular | None:
        """The columns, with pieces for texts."""
        data, syntax = lines.data, self.syntax
        # The parsers end a cell at NUL, or drop a leading BOM, in silence.
        if not lines or b"\0" in data or data.startswith(codecs.BOM_UTF8):
            return None
        for masks in [self._masks, not self._masks] if _quote_in(lines, syntax) else [False]:
            rows, restore = _masked(lines, syntax) if masks else (lines, {})
            if masks and not restore:
                continue
            marked: dict[int, Cells] = {}
            if _pyarrow():
                columns = self._by_pyarrow(rows, numeric, decimal, marked)
            else:
                columns = _by_pandas(rows, numeric, decimal, syntax)
            if columns is not None:
                self._masks |= masks
                is_wanted = syntax.finds_padding and any(numeric)
                padded = _padded_columns(rows, syntax, len(numeric)) if is_wanted else []
                return Regular(columns, rows, restore, marked, padded)
        return None

    def _with_values(self, found: Regular) -> Regular:
        columns = [
            _values(each, self.syntax, found.restore) if isinstance(each, Cells) else each
            for each in found.columns
        ]
        return found._replace(columns=columns)

    def _by_pyarrow(
        self, rows: Block, numeric: Sequence[bool], decimal: str, marked: dict[int, Cells]
    ) -> list[Column] | None:
        pa, syntax, numbers = _pyarrow(), self.syntax, dict[int, Column]()
        places = np.flatnonzero(numeric).tolist()
        table: Any = None
        if places and not self._cleans and decimal != syntax.delimiter:
            table = _arrow_table(rows, numeric, pa.float64(), decimal, syntax)
        for j in places if table is not None else ():
            numbers[j] = values = np.require((column := table.column(j)).to_numpy(), None, "W")
            if np.count_nonzero(np.isfinite(values)) + column.null_count < len(values):  # As nan.
                table = None
                break
        if table is None:
            if (table := _arrow_table(rows, numeric, pa.utf8(), ".", syntax)) is None:
                return None
            for j in places:
                pieces = table.column(j).combine_chunks()
                try:
                    numbers[j], markers = _cleaned(pieces, decimal, syntax)
                    marked |= {j: markers} if markers else {}
                except ValueError:
                    numbers[j] = cells_of_arrow(pieces)
            self._cleans = not all(isinstance(each, Cells) for each in numbers.values())
        return [
            numbers[j] if each else cells_of_arrow(table.column(j))
            for j, each in enumerate(numeric)
        ]


@cache
def _pyarrow() -> Any:
    """The module, if it is installed."""
    with suppress(ImportError):
        import_module("pyarrow.csv")
        return import_module("pyarrow")


def _arrow_table(
    rows: Block, numeric: Sequence[bool], number_type: Any, decimal: str, syntax: Syntax
) -> Any:
    """None unless each line has a piece for each column, and the numbers are of that type."""
    pa, names = _pyarrow(), list(map(str, range(len(numeric))))
    kinds = pa.utf8(), number_type
    # Each thread takes a batch of lines, at a cost for every column.
    batch_bytes = max(_BATCH_BYTES, _BATCH_LINES * len(rows.data) // len(rows))
    try:
        table = pa.csv.read_csv(
            pa.py_buffer(rows.data),
            pa.csv.ReadOptions(
                column_names=names,
                block_size=min(batch_bytes, len(rows.data) + 1),
                use_threads=len(rows.data) > batch_bytes,
            ),
            pa.csv.ParseOptions(
                delimiter=syntax.delimiter, quote_char=False, ignore_empty_lines=False
            ),
            pa.csv.ConvertOptions(
                column_types={name: kinds[each] for name, each in zip(names, numeric, strict=True)},
                null_values=[*syntax.missing, *(f" {marker}" for marker in syntax.missing)],
                decimal_point=decimal,
                check_utf8=not rows.data.isascii(),
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table if table.num_rows == len(rows) else None


def _cleaned(pieces: Any, decimal: str, syntax: Syntax) -> tuple[Floats, Cells | None]:
    """The numbers in Arrow's strings, which may be in quotes or among markers, and those markers.

    Raises ValueError if they hold anything else.
    """
    pa, pc = _pyarrow(), import_module("pyarrow.compute")
    quote, pieces = syntax.quotes[:1] or "\0", pc.ascii_trim(pieces, " \t")
    text, bounds = _buffers(pieces)
    data, sizes = np.frombuffer(text + b"\0", np.uint8), np.diff(bounds)
    ends = bounds[1:] - 1
    is_quoted = (data[bounds[:-1]] == ord(quote)) & (data[ends] == ord(quote)) & (sizes > 2)
    is_plain = (data[ends - is_quoted] - np.uint8(ord("0")) < 10) & (sizes > 0)
    numbers, markers = np.full(len(pieces), np.nan), None
    if not is_plain.all():
        markers = _markers(pieces.filter(~is_plain), ~is_plain, syntax)
        pieces = pieces.filter(is_plain)
    if is_quoted.any():
        pieces = pc.ascii_trim(pieces, quote)
    text, bounds = _buffers(pieces)
    if len(text) != (sizes - 2 * is_quoted)[is_plain].sum():
        raise ValueError
    if decimal == ",":  # A point then fails, as it should, since it may group thousands.
        comma = _STAND_INS[0] if syntax.delimiter == "," else ","
        text = text.translate(bytes.maketrans(f".{comma}".encode(), b",."))
        pieces = pa.StringArray.from_buffers(len(pieces), *map(pa.py_buffer, (bounds, text)))
    if not np.isfinite(values := pieces.cast(pa.float64()).to_numpy()).all():
        raise ValueError
    numbers[is_plain] = values
    return numbers, markers


def _buffers(strings: Any) -> tuple[bytes, Any]:
    """The bytes of a new array of Arrow's strings, and where each begins."""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(strings) + 1)
    return data[: bounds[-1]].to_pybytes(), bounds


def _markers(pieces: Any, rows: Bools, syntax: Syntax) -> Cells | None:
    """A column that has these pieces in these rows. None if all of them are plainly missing."""
    found = cells_of_arrow(pieces)
    # The tokenizer takes note of single quotes, so it must meet them in the file's order.
    if len(found.texts) > _MOST_MARKERS or any("'" in piece for piece in found.filled):
        raise ValueError
    found = found.mapped(syntax.value_of)
    if not all(text is None or syntax.is_marker(text) for text in found.texts):
        raise ValueError
    codes = np.full(len(rows), len(found.texts))
    codes[rows] = found.codes
    return None if found.texts == [None] else Cells([*found.texts, None], codes)


def _by_pandas(
    rows: Block, numeric: Sequence[bool], decimal: str, syntax: Syntax
) -> list[Column] | None:
    data, missing = _with_newlines(rows), syntax.missing
    delimiters = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(syntax.delimiter))
    if delimiters != len(rows) * (len(numeric) - 1):  # pandas would pad a short row.
        return None
    if decimal != "." and (decimal == syntax.delimiter or b"." in data):  # It may group thousands.
        numeric, decimal = [False] * len(numeric), "."

    def parse(as_numbers: Sequence[bool], floats: Any = None) -> list[Any]:
        markers: Any = {j: list(missing) for j, number in enumerate(as_numbers) if number}
        kinds = {j: floats if number else object for j, number in enumerate(as_numbers)}
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(data),
            sep=syntax.delimiter,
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
        if frame.shape != (len(rows), len(numeric)):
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


def _values(pieces: Cells, syntax: Syntax, restore: dict[int, str]) -> Cells:
    """What `syntax.value_of` makes of each piece, but all at once if they are simple and alike."""
    pieces.gap = None
    odd = {f"{quote}{text}{quote}" for text in syntax.missing for quote in ("", *syntax.quotes)}
    odd, texts, shapes = odd | {""}, pieces.filled, pieces.shapes.distinct
    usual = [shape for shape in shapes if shape not in odd or "1" in shape]
    may_be_odd = len(usual) < len(shapes) or any(map(str.isdigit, "".join(odd)))
    gaps = [texts.index(piece) for piece in odd.intersection(texts)] if may_be_odd else []
    quote = usual[0][0] if usual and usual[0][0] in syntax.quotes else ""
    bare = joined(usual)
    if quote:
        bare = f"{quote}{bare}{quote}".replace(f"{quote}\0{quote}", "\0")
        is_simple = len(bare) == len(joined(usual)) - 2 * len(usual)
    else:
        is_simple = " \0" not in bare and "\0 " not in bare
    sample, special = (
        _restored(bare, restore),
        syntax.special_in_quotes if quote else syntax.special,
    )
    if not is_simple or any(character in sample for character in quote + special):
        return pieces.mapped(lambda piece: syntax.value_of(_restored(piece, restore)))
    values: list[Any] = texts.copy() if gaps else texts
    found = pieces.shapes
    if quote or sample != bare:
        values, found = found.translated(restore, quote)
    for gap in gaps:
        values[gap] = syntax.value_of(texts[gap])
    cells = Cells(values, pieces.codes)
    if not gaps:
        cells.shapes, cells.gap = found, None
    return cells if len(gaps) < 2 else cells.mapped(lambda text: text)


def _quote_in(lines: Block, syntax: Syntax) -> str:
    return next((quote for quote in syntax.quotes if quote.encode() in lines.data), "")


def inside_quotes(data: bytes, quote: str) -> Bools:
    """For each byte, whether an odd number of quotes reach up to it."""
    return np.logical_xor.accumulate(np.frombuffer(data, np.uint8) == ord(quote))


def _masked(lines: Block, syntax: Syntax) -> tuple[Block, dict[int, str]]:
    """With stand-ins for the delimiters and line breaks that seem to be inside quotes.

    A wrong guess does no harm, as the tokenizer then finds a piece that is not one value.
    """
    data, quote = lines.data, _quote_in(lines, syntax)
    has_escapes = "\\" in syntax.special_in_quotes and b"\\" in data
    inside = inside_quotes(
        data.replace(f"\\{quote}".encode(), b"__") if has_escapes else data, quote
    )
    if inside[lines.bounds[1:] - 1].any() or any(each.encode() in data for each in _STAND_INS):
        return lines, {}
    masked = np.frombuffer(data, np.uint8).copy()
    restore = dict(zip(map(ord, _STAND_INS), f"{syntax.delimiter}\n\r", strict=True))
    for stand_in, mark in restore.items():
        masked[np.flatnonzero((masked == ord(mark)) & inside)] = stand_in
    return Block(masked.tobytes(), lines.bounds), restore


def _restored(text: str, restore: dict[int, str]) -> str:
    for stand_in, character in restore.items():
        text = text.replace(chr(stand_in), character)
    return text


def _padded_columns(rows: Block, syntax: Syntax, width: int) -> list[int]:
    """The columns with a cell such as 007, whose zeros a number drops."""
    data, mark = np.frombuffer(rows.data, np.uint8), ord(syntax.delimiter)

    found = [np.zeros(1, np.int64)]
    for start in range(0, len(data), _BYTES_IN_CACHE):  # A quick first sifting.
        part = data[start : start + _BYTES_IN_CACHE + 2]
        follows = part[:-2] <= ord(",")
        if mark > ord(","):
            follows |= part[:-2] == mark
        if (padded := (part[1:-1] == ord("0")) & (part[2:] >= ord("0")) & follows).any():
            found.append(np.flatnonzero(padded) + start + 1)
    places: Ints = np.concatenate(found)
    earlier, before, zero, after = (data.take(places + n, mode="wrap") for n in (-2, -1, 0, 1))
    parts = np.isin(np.arange(256), [mark, *b'\n\r\t "'])
    begins = parts[before] & ((before != ord(" ")) | parts[earlier])  # Not as in a date's time.
    is_padded = (begins | (places == 0)) & (zero == ord("0")) & (after - np.uint8(ord("0")) < 10)
    if not len(places := places[is_padded]):
        return []
    marks = np.flatnonzero(data == mark).searchsorted(places)
    lines = rows.bounds.searchsorted(places, "right") - 1
    return list(np.flatnonzero(np.bincount(marks - lines * (width - 1))).tolist())


def _with_newlines(lines: Block) -> bytes:
    data = lines.data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
