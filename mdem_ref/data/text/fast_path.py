"""The fast path of both readers: rows of equal width go to pandas' C parser.

pandas only splits at the delimiter and parses plain numbers. Each distinct text, with its quotes
still on, goes to the format's own tokenizer, so the two paths cannot read a cell differently.
"""

import codecs
import csv
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.data.text.blocks import Block

# Before 3.1, pandas' default parser is not correctly rounded.
_ROUNDS_RIGHT = tuple(int(part) for part in pd.__version__.split(".")[:2]) >= (3, 1)
_EXACT: dict[str, Any] = {} if _ROUNDS_RIGHT else {"float_precision": "round_trip"}


class Cells(NamedTuple):
    """A column as its distinct texts in first-seen order, where None is missing."""

    texts: list[str | None]
    codes: Ints  # Each row's index into `texts`.

    def expand(self, values: Sequence[Any], dtype: Any) -> Any:
        """One of `values`, which match `texts`, for each row."""
        return np.array(values, dtype=dtype)[self.codes]

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


Column = Floats | Cells


def cells_of(texts: Sequence[str | None]) -> Cells:
    index = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return Cells(list(index), np.fromiter(map(index.__getitem__, texts), np.int64, len(texts)))


def read_regular(
    lines: Block,
    numeric: Sequence[bool],
    tokenize: Callable[[str], list[str | None] | None],
    *,
    delimiter: str = ",",
    decimal: str = ".",
    missing: Sequence[str] = ("?",),
) -> list[Column] | None:
    """The columns, or None if any line needs the tokenizer.

    A `numeric` column comes as numbers if it holds nothing else, and all others as Cells.
    """
    data = _with_newlines(lines)
    delimiters = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(delimiter))
    # pandas pads short rows, ends a cell at NUL and drops a leading BOM, all in silence.
    if not lines or delimiters != len(lines) * (len(numeric) - 1):
        return None
    if b"\0" in data or data.startswith(codecs.BOM_UTF8):
        return None

    if decimal != "." and (delimiter == decimal or b"." in data):  # Points may group thousands.
        numeric, decimal = [False] * len(numeric), "."

    def parse(as_numbers: Sequence[bool]) -> pd.DataFrame:
        markers: Any = {j: list(missing) for j, number in enumerate(as_numbers) if number}
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(data),
            sep=delimiter,
            decimal=decimal,
            header=None,
            dtype={j: object for j, number in enumerate(as_numbers) if not number},
            na_values=markers,
            keep_default_na=False,
            na_filter=any(marker.encode() in data for marker in missing),
            quoting=csv.QUOTE_NONE,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **_EXACT,
        )
        return frame

    try:
        frame = parse(numeric)
        if frame.shape != (len(lines), len(numeric)):
            return None
        arrays = [values.to_numpy() for _, values in frame.items()]
        plain = [array.dtype.kind in "if" and not np.isinf(array).any() for array in arrays]
        if plain != list(numeric):
            arrays = [values.to_numpy() for _, values in parse(plain).items()]
    except (ValueError, OverflowError, IndexError):
        return None
    columns: list[Column] = []
    for array, is_plain in zip(arrays, plain, strict=True):
        column = array.astype(np.float64, copy=False) if is_plain else _cells(array, tokenize)
        if column is None:
            return None
        columns.append(column)
    return columns


def split_regular(lines: Block, delimiter: str) -> Any:
    """The pieces of lines that `read_regular` has read, as an array of columns by rows."""
    text = _with_newlines(lines).decode(errors="surrogatepass")
    pieces = text.removesuffix("\n").replace("\n", delimiter).split(delimiter)
    return np.array(pieces, object).reshape(len(lines), -1).T


def _with_newlines(lines: Block) -> bytes:
    data = lines.data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _cells(raw: Any, tokenize: Callable[[str], list[str | None] | None]) -> Cells | None:
    codes, pieces = pd.factorize(raw)
    texts = []
    for piece in pieces:
        tokens = tokenize(piece)
        if tokens is None or len(tokens) != 1:
            return None
        texts += tokens
    merged = cells_of(texts)
    return None if codes.min() < 0 else Cells(merged.texts, merged.codes[codes])
