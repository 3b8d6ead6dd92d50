"""Cuts a block of regular lines into columns, with a kernel, pyarrow or else pandas.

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
from itertools import compress, starmap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.io.blocks import Block
from mdem_ref.io.numbers import parse_number
from mdem_ref.io.plain_numbers import plain_columns
from mdem_ref.io.raw_columns import Cells, Column, cells_of_arrow
from mdem_ref.runtime.threads import started

# Before 3.1, pandas' default parser is not correctly rounded.
_ROUNDS_RIGHT = tuple(int(part) for part in pd.__version__.split(".")[:2]) >= (3, 1)
_EXACT: dict[str, Any] = {} if _ROUNDS_RIGHT else {"float_precision": "round_trip"}
_MINUS_ZERO = re.compile(rb"-0++(?![.\d])")
_DIALLED = re.compile(rb"\+\d{8,}+(?![.eE])")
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
        quotes: The characters that may enclose a value, the likeliest first.
        escaped: Those of them that a backslash can escape.
        is_marker: Whether a text that stands among numbers means missing.
        finds_codes: Whether to look for numbers such as 007.
    """

    value_of: Callable[[str], str | None]
    missing: Collection[str]
    quotes: str
    escaped: str
    delimiter: str = ","
    is_marker: Callable[[str], bool] = lambda _: False
    finds_codes: bool = False


class _Way(NamedTuple):
    """What to try first on a block, since the one before needed it."""

    masks: bool = False  # There are delimiters or line breaks inside quotes.
    cleans: bool = False  # Numbers are in quotes, or among markers.


class Regular(NamedTuple):
    """A block's columns."""

    columns: list[Column]
    rows: Block  # One line for each row.
    restore: dict[int, str]  # The characters that are masked in `rows`, by their stand-ins.
    marked: dict[int, Cells]  # Of columns of numbers: each row's marker for missing, if any.
    coded: Sequence[int]  # The columns of numbers with a cell such as 007.
    way: _Way

    def pieces(self, delimiter: str) -> Any:
        """What lies between the delimiters, as an array of columns by rows."""
        text = _with_newlines(self.rows).decode(errors="surrogatepass").removesuffix("\n")
        text = text.replace("\n", "\0").replace(delimiter, "\0")
        pieces = _restored(text, self.restore).split("\0")
        return np.array(pieces, object).reshape(len(self.rows), -1).T


@dataclass
class FastPath:
    """Reads one table's blocks."""

    syntax: Syntax
    _way: _Way = field(default_factory=_Way)
    _begun: list[tuple[Any, Callable[[], Regular | None]]] = field(default_factory=list)

    def begin(self, lines: Block, numeric: Sequence[bool], decimal: str = ".") -> None:
        """Start on lines that `read` will soon be given, on another thread."""
        if _pyarrow():  # pandas changes the filters of warnings, which threads share.
            work = started(partial(_cut, lines, numeric, decimal, self.syntax, self._way))
            self._begun = [*self._begun[-1:], ((lines.data, len(lines), numeric, decimal), work)]

    def read(self, lines: Block, numeric: Sequence[bool], decimal: str = ".") -> Regular | None:
        """None if any line needs the tokenizer.

        A `numeric` column comes as numbers if it holds nothing else, and all others as Cells.
        """
        asked, syntax = (lines.data, len(lines), numeric, decimal), self.syntax
        work: Callable[[], Regular | None] = partial(
            _cut, lines, numeric, decimal, syntax, self._way
        )
        if self._begun and self._begun[0][0] == asked:
            work = self._begun.pop(0)[1]
        if not (found := work()):
            return None
        try:
            columns = [
                _values(each, syntax, found.restore) if isinstance(each, Cells) else each
                for each in found.columns
            ]
        except ValueError:
            return None
        self._way = found.way
        return found._replace(columns=columns)


def _cut(
    lines: Block, numeric: Sequence[bool], decimal: str, syntax: Syntax, way: _Way
) -> Regular | None:
    """The columns, with pieces for texts. It changes nothing, so any thread may call it."""
    # The parsers end a cell at NUL, or drop a leading BOM, in silence.
    if not lines or b"\0" in lines.data or lines.data.startswith(codecs.BOM_UTF8):
        return None
    for masks in [way.masks, not way.masks] if _quote_in(lines, syntax) else [False]:
        rows, restore = _masked(lines, syntax) if masks else (lines, {})
        if masks and not restore:
            continue
        if found := _by_any_route(rows, numeric, decimal, syntax, way.cleans):
            # However a route came by the number, a code such as -999 must not count in any sum.
            for code in {parse_number(text, decimal) for text in syntax.missing} - {None}:
                for values in _numbers_of(found.columns).values():
                    values[values == code] = np.nan
            return found._replace(restore=restore, way=found.way._replace(masks=masks))
    return None


def _by_any_route(
    rows: Block, numeric: Sequence[bool], decimal: str, syntax: Syntax, cleans: bool
) -> Regular | None:
    """By the quickest that takes these rows. `cleans` says that the last block needed cleaning."""
    asked, marked = (rows, numeric, decimal, syntax), dict[int, Cells]()
    if not _pyarrow():
        columns = _by_pandas(*asked)
    elif columns := plain_columns(rows, numeric, syntax.delimiter, decimal, "" in syntax.missing):
        return Regular(columns, rows, {}, {}, [], _Way())  # The kernel takes no codes.
    elif cleans or (not (columns := _by_pyarrow(*asked)) and any(numeric)):
        columns, cleans = _by_pyarrow_cleaning(*asked, marked), True
    if columns is None:
        return None
    numbers = _numbers_of(columns)
    finds_codes = syntax.finds_codes and numbers
    coded = _coded_columns(rows, syntax, len(numeric), numbers) if finds_codes else []
    return Regular(columns, rows, {}, marked, coded, _Way(cleans=cleans and bool(numbers)))


def _numbers_of(columns: Sequence[Column]) -> dict[int, Floats]:
    return {j: each for j, each in enumerate(columns) if not isinstance(each, Cells)}


def _by_pyarrow(
    rows: Block, numeric: Sequence[bool], decimal: str, syntax: Syntax
) -> list[Column] | None:
    """None also if a `numeric` column holds anything but bare numbers."""
    if decimal == syntax.delimiter and any(numeric):
        return None
    table = _arrow_table(rows, numeric, "float64", decimal if any(numeric) else ".", syntax)
    columns: list[Column] = []
    for is_numeric, column in zip(numeric, table.columns, strict=True) if table else ():
        if not is_numeric:
            columns.append(cells_of_arrow(column))
            continue
        columns.append(values := np.require(column.to_numpy(), None, "W"))
        if np.count_nonzero(np.isfinite(values)) + column.null_count < len(values):  # Such as nan.
            return None
    return columns or None


def _by_pyarrow_cleaning(
    rows: Block, numeric: Sequence[bool], decimal: str, syntax: Syntax, marked: dict[int, Cells]
) -> list[Column] | None:
    """Takes numbers out of quotes too. The markers among them go to `marked`."""

    def column(j: int, pieces: Any) -> Column:
        if numeric[j]:
            with suppress(ValueError):
                numbers, markers = _cleaned(pieces.combine_chunks(), decimal, syntax)
                marked.update({j: markers} if markers else {})
                return numbers
        return cells_of_arrow(pieces)

    table = _arrow_table(rows, numeric, "utf8", ".", syntax)
    return list(starmap(column, enumerate(table.columns))) if table else None


@cache
def _pyarrow() -> Any:
    """The module, if it is installed."""
    with suppress(ImportError):
        import_module("pyarrow.csv")
        return import_module("pyarrow")


def _arrow_table(
    rows: Block, numeric: Sequence[bool], number_type: str, decimal: str, syntax: Syntax
) -> Any:
    """None unless each line has a piece for each column, and the numbers are of that type."""
    pa, names = _pyarrow(), list(map(str, range(len(numeric))))
    kinds = pa.utf8(), pa.type_for_alias(number_type)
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
    """What `syntax.value_of` makes of each piece.

    It is asked about one piece of each shape. If it only takes quotes off those, or finds them
    missing, it would do the same to the others.
    """

    def one_by_one() -> Cells:
        return pieces.mapped(lambda piece: syntax.value_of(_restored(piece, restore)))

    shapes, codes = pieces.shapes, [text for text in syntax.missing if re.search(r"\d", text)]
    if not shapes.are_whole:
        return one_by_one()
    firsts = shapes.firsts()
    masked = [pieces.filled[i] for i in firsts]
    examples = [_restored(each, restore) for each in masked]
    values = list(map(syntax.value_of, examples))
    quote = next((each[0] for each in examples if each.startswith(tuple(syntax.quotes))), "")
    for shape, example, value in zip(shapes.distinct, examples, values, strict=True):
        if value != example.replace(quote, "") and (value is not None or "1" in shape):
            return one_by_one()
    texts: list[Any] = pieces.filled.copy()
    if quote or examples != masked:
        texts, shapes = shapes.translated(restore, quote)
    if any(code in texts for code in codes):  # Such as -999, whose shape tells nothing.
        return one_by_one()
    for place in compress(firsts, (value is None for value in values)):
        texts[place] = None
    cells = Cells(texts, pieces.codes, None if None in values else shapes)
    are_distinct = len(set(shapes.distinct)) == len(values) and values.count(None) < 2
    return cells if are_distinct else cells.mapped(lambda text: text)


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
    has_escapes = quote in syntax.escaped and b"\\" in data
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


def _coded_columns(
    rows: Block, syntax: Syntax, width: int, numbers: dict[int, Floats]
) -> list[int]:
    """The columns with a cell that is more than its number: 007, a phone number or a long id."""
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
    dialled = _DIALLED.finditer(rows.data) if b"+" in rows.data else ()
    places = np.append(places[is_padded], np.array([each.start() for each in dialled], np.int64))
    long = {j for j, values in numbers.items() if 1e15 <= np.fmax.reduce(values) < 2**53}
    marks = np.flatnonzero(data == mark).searchsorted(places) if len(places) else 0
    lines = rows.bounds.searchsorted(places, "right") - 1
    return sorted(long | numbers.keys() & np.unique(marks - lines * (width - 1)).tolist())


def _with_newlines(lines: Block) -> bytes:
    data = lines.data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
