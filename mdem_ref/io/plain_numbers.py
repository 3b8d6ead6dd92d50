"""A kernel that cuts lines of short decimals into columns, more quickly than pyarrow.

It takes only numbers such as -12.5, of up to 15 digits, and leaves any other block to pyarrow.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.io.blocks import Block
from mdem_ref.io.raw_columns import Column, cells_of_arrow
from mdem_ref.runtime.kernels import helper, kernel

_FEWEST_BYTES, _BYTES_PER_STEP = 2**20, 70
_LF, _CR, _MINUS, _ZERO, _MISSING = b"\n\r-0?"
_POWERS = np.array([float(10**digits) for digits in range(16)])


def plain_columns(
    rows: Block, numeric: Sequence[bool], delimiter: str, decimal: str, may_be_empty: bool
) -> list[Column] | None:
    """None if a number is not that plain, or if the job is still too short to pay for numba."""
    count, data = sum(numeric), rows.data
    if 2 * count < len(numeric) or len(data) < _FEWEST_BYTES or not data.isascii():
        return None
    import pyarrow as pa

    numbers = np.empty((count, len(rows)))
    spans = np.empty((len(numeric) - count, 2 * len(rows)), np.int32)
    signs = np.array([ord(delimiter), ord(decimal) * (decimal != delimiter), may_be_empty])
    given = np.frombuffer(data, np.uint8), rows.bounds, np.array(numeric), signs, _POWERS
    if not _cut.choose(len(data) // _BYTES_PER_STEP)(*given, numbers, spans):
        return None

    def cells(own: Any) -> Column:
        """To Arrow, what lies between one row's piece and the next is a text too."""
        both = pa.StringArray.from_buffers(len(own) - 1, pa.py_buffer(own), pa.py_buffer(data))
        return cells_of_arrow(both.take(np.arange(0, len(own), 2)))

    each_number, each_text = iter(numbers), map(cells, spans)
    return [next(each_number if is_numeric else each_text) for is_numeric in numeric]


@helper
def _number(data: Any, start: int, end: int, decimal: int, powers: Floats) -> tuple[float, int]:
    """The number that begins at `start`, or NaN if it is not that plain; and where it ends."""
    first = start + 1 if start < end and data[start] == _MINUS else start
    at, whole, point = first, 0, -1
    while at < end:
        digit: Any = np.int64(data[np.uint64(at)]) - _ZERO
        if 0 <= digit <= 9:
            whole = 10 * whole + digit
        elif digit == decimal - _ZERO and point < 0:
            point = at
        else:
            break
        at += 1
    before, after = (at - first, 0) if point < 0 else (point - first, at - point - 1)
    if not 0 < before + after < len(powers) or (before > 1 and data[first] == _ZERO):  # As in 007.
        return np.nan, start
    value = whole / powers[after]  # Both are exact, so this rounds as reading the text does.
    return -value if first > start else value, at


@kernel(plain=lambda *_: False, scalar=True)
def _cut(
    data: Any,
    bounds: Ints,
    numeric: Bools,
    signs: Ints,
    powers: Floats,
    numbers: Floats,
    spans: Any,
) -> bool:
    """Fills in the numbers, and the start and end of each other piece. Says whether it could."""
    delimiter, decimal, may_be_empty = signs[0], signs[1], signs[2]
    for row in range(len(bounds) - 1):
        at, end, filled = bounds[row], bounds[row + 1], 0
        while end > at and (data[end - 1] == _LF or data[end - 1] == _CR):
            end -= 1
        for j in range(len(numeric)):
            start = at
            if numeric[j]:
                numbers[filled, row], at = _number(data, start, end, decimal, powers)
                filled += 1
                if at == start and at < end and data[at] == _MISSING:
                    at += 1
                elif at == start and not may_be_empty:
                    return False
            else:
                while at < end and data[np.uint64(at)] != delimiter:
                    if data[np.uint64(at)] == _LF or data[np.uint64(at)] == _CR:  # Not yet masked.
                        return False
                    at += 1
                spans[j - filled, 2 * row], spans[j - filled, 2 * row + 1] = start, at
            if (at == end) != (j == len(numeric) - 1) or (at < end and data[at] != delimiter):
                return False
            at += 1
    return True
