"""Texts grouped by their shape, so that dates and numbers can be read as whole arrays.

A text's shape is the text with 1 for each digit, so 8:05 PM has the shape 1:11 PM. A column has
few shapes. Each is judged once, in Python, and its texts' digits are then read together.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Ints

Digits = NDArray[np.uint8]  # (digits of a shape, its texts)

_AS_ONES = bytes.maketrans(b"0123456789", b"1" * 10)
_PROSE = 70  # Characters. No date is so long, and no number but one of digits alone.


class Shapes:
    """Some texts' shapes.

    Attributes:
        distinct: The shapes, in first-seen order.
        codes: Each text's index into those.
        are_whole: If not, the texts are long, and the shapes are of their beginnings.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        text = joined(texts)
        self.are_whole = len(text) <= _PROSE * len(texts) + 1
        if not self.are_whole:  # Copies of prose would take much memory, and tell nothing.
            text = joined(texts := list(map(_shortened, texts)))
        data = text[1:].encode(errors="surrogatepass")
        if np.count_nonzero(np.frombuffer(data, np.uint8)) != len(data) - len(texts):
            without_nul = [each.replace("\0", "\1") for each in texts]
            data = joined(without_nul)[1:].encode(errors="surrogatepass")
        self._data, shapes = data, data.translate(_AS_ONES)
        first = shapes[: shapes.find(0) + 1]
        if texts and len(shapes) == len(first) * len(texts) and shapes == first * len(texts):
            self.distinct = [first[:-1].decode(errors="surrogatepass")]
            self.codes: Ints = np.zeros(len(texts), np.int64)
        else:
            found = shapes.decode(errors="surrogatepass").split("\0")[:-1]
            self.distinct = list(dict.fromkeys(found))
            index = dict(zip(self.distinct, range(len(found)), strict=False))
            self.codes = np.fromiter(map(index.__getitem__, found), np.int64, len(found))

    def __len__(self) -> int:
        return len(self.codes)

    def translated(self, table: dict[int, str], dropped: str) -> tuple[list[str], "Shapes"]:
        """The texts with some ASCII signs replaced or dropped, and the shapes of those."""
        other, replacing = (
            copy(self),
            bytes.maketrans(bytes(table), "".join(table.values()).encode()),
        )
        other._data = self._data.translate(replacing, dropped.encode())
        other.distinct = [each.translate(table).replace(dropped, "") for each in self.distinct]
        vars(other).pop("_starts", None)
        return other._data.decode(errors="surrogatepass").split("\0")[:-1], other

    def among(self, codes: Iterable[int]) -> Bools:
        """Which texts have one of these shapes."""
        is_one = np.zeros(len(self.distinct), bool)
        is_one[list(codes)] = True
        return is_one[self.codes]

    def places(self, code: int) -> Ints:
        """The indices of the texts that have this shape."""
        if len(self.distinct) == 1:
            return np.arange(len(self))
        order, bounds = self._groups
        return order[bounds[code] : bounds[code + 1]]

    def firsts(self) -> list[int]:
        """The index of the first text of each shape."""
        if len(self.distinct) in (1, len(self)):
            return list(range(len(self.distinct)))
        order, bounds = self._groups
        return list(order[bounds[:-1]].tolist())

    def digits(self, code: int) -> Digits:
        """Of the texts at `places(code)`."""
        data = np.frombuffer(self._data, np.uint8)
        shape = np.frombuffer(self.distinct[code].encode(errors="surrogatepass"), np.uint8)
        if len(self.distinct) == 1:
            texts = data.reshape(len(self), -1)
        else:
            texts = sliding_window_view(data, len(shape))[self._starts[self.places(code)]]
        return texts.T[np.flatnonzero(shape == ord("1"))] - np.uint8(ord("0"))

    @cached_property
    def _groups(self) -> tuple[Ints, Ints]:
        small = self.codes.astype(np.min_scalar_type(len(self.distinct)))  # These sort by radix.
        return small.argsort(kind="stable"), np.append(0, np.bincount(self.codes).cumsum())

    @cached_property
    def _starts(self) -> Ints:
        return np.append(0, np.flatnonzero(np.frombuffer(self._data, np.uint8) == 0) + 1)


def _shortened(text: str) -> str:
    """The digits that end a cut text let it pass for a number only if it has too many to sum."""
    return text if len(bare := text.strip()) <= _PROSE else bare[:_PROSE] + "1" * 20


def joined(texts: Sequence[str]) -> str:
    """One text to search them all in, with a NUL on either side of each."""
    return "\0" + "\0".join(texts) + "\0" if texts else "\0"


def whole_numbers(digits: Digits) -> Ints:
    """What each text's digits spell. There may be up to 18."""
    numbers = np.zeros(digits.shape[1], np.min_scalar_type(10 ** len(digits)))
    for row in digits:
        numbers *= 10
        numbers += row
    return numbers.astype(np.int64)
