"""Features and classes of a stream, numbered in the order in which they first arrive.

A feature is a numeric attribute or one label of a nominal one. A layout's codes shift when a label
is added, but these numbers never do. So they depend neither on a later row, nor on how the stream
was cut into calls.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Ints
from mdem_ref.core.labels import Labels
from mdem_ref.core.layout import Layout
from mdem_ref.core.saving import State, unpack_ints

MISSING = -1
_FIRST_PLACES = 10_000  # Most codes arrive among these, so few of the rest need sorting.


class ArrivalOrder:
    """Numbers the codes of some columns in the order in which they first arrive, row by row."""

    def __init__(self, sizes: list[int]) -> None:
        self._starts = np.cumsum([0, *sizes])
        self.numbers = np.full(self._starts[-1], MISSING)  # By column, then by code.
        self.count = 0

    def number(self, codes: Ints) -> Ints:
        """The number of each code in (rows, columns). Codes that are new get the next numbers."""
        places = (codes + self._starts[:-1])[codes != MISSING]
        for part in places[:_FIRST_PLACES], places[_FIRST_PLACES:]:
            if len(new := part[self.numbers[part] == MISSING]):
                new, first = np.unique(new, return_index=True)
                self.numbers[new[np.argsort(first)]] = self.count + np.arange(len(new))
                self.count += len(new)
        return self.look_up(codes)

    def look_up(self, codes: Ints) -> Ints:
        """The number of each code in (rows, columns); MISSING for one that has not arrived."""
        present = codes != MISSING
        numbers = np.full(codes.shape, MISSING)
        numbers[present] = self.numbers[(codes + self._starts[:-1])[present]]
        return numbers

    def recoded(self, sizes: list[int], new_codes: list[Ints]) -> Self:
        """The same numbers, after each column's labels have grown and taken new codes."""
        arrivals = type(self)(sizes)
        arrivals.count = self.count
        for old, new, codes in zip(self._starts, arrivals._starts, new_codes, strict=False):
            arrivals.numbers[new + codes] = self.numbers[old : old + len(codes)]
        return arrivals

    def restore(self, state: State, key: str) -> None:
        """Take up the numbers saved under `key`, checking that they run from 0 without a gap."""
        self.numbers = unpack_ints(state, key, self.numbers.shape, MISSING, len(self.numbers))
        given = np.sort(self.numbers[self.numbers != MISSING])
        self.count = len(given)
        if (given != np.arange(self.count)).any():
            raise ValueError(f"{key!r} skips or repeats a number")


def _sizes(layout: Layout) -> list[int]:
    return [1 if labels is None else len(labels) for labels in layout.labels]


def new_orders(layout: Layout) -> tuple[ArrivalOrder, ArrivalOrder]:
    """The orders of a layout's features and of its classes, before any has arrived."""
    return ArrivalOrder(_sizes(layout)), ArrivalOrder([len(layout.classes)])


def moved_orders(
    features: ArrivalOrder, classes: ArrivalOrder, old: Layout, new: Layout
) -> tuple[ArrivalOrder, ArrivalOrder]:
    """The same two orders, for a layout that has more labels or classes."""
    new_codes = [
        np.arange(1) if now is None else (before or Labels()).positions_in(now)
        for before, now in zip(old.labels, new.labels, strict=True)
    ]
    return (
        features.recoded(_sizes(new), new_codes),
        classes.recoded([len(new.classes)], [old.classes.positions_in(new.classes)]),
    )


def zero_padded(array: NDArray[Any], *shape: int) -> NDArray[Any]:
    """The array, with zeros for the features and classes that have arrived since."""
    if array.shape == shape:
        return array
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
