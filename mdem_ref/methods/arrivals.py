"""Features and classes of a stream, numbered in the order in which they first arrive.

A feature is a numeric attribute or one label of a nominal one. A schema's codes shift when a label
is added, but these numbers never do. So they depend neither on a later row, nor on how the stream
was cut into calls.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.labels import Labels
from mdem_ref.base.saving import State, pack, unpack_ints
from mdem_ref.base.schema import Schema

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

    def take_over(self, old: Self, new_codes: list[Ints]) -> None:
        """Take the numbers of an order with fewer labels, given each column's new codes of them."""
        self.count = old.count
        for before, now, codes in zip(old._starts, self._starts, new_codes, strict=False):
            self.numbers[now + codes] = old.numbers[before : before + len(codes)]

    def restore(self, state: State, key: str) -> None:
        """Take up the numbers saved under `key`, checking that they run from 0 without a gap."""
        self.numbers = unpack_ints(state, key, self.numbers.shape, MISSING, len(self.numbers))
        given = np.sort(self.numbers[self.numbers != MISSING])
        self.count = len(given)
        if (given != np.arange(self.count)).any():
            raise ValueError(f"{key!r} skips or repeats a number")


class Arrivals:
    """The orders in which a schema's features and classes have arrived."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.nominal = np.array([labels is not None for labels in schema.labels])
        self.features = ArrivalOrder([1 if each is None else len(each) for each in schema.labels])
        self.classes = ArrivalOrder([len(schema.classes)])

    def moved(self, schema: Schema) -> "Arrivals":
        """The same orders, for a schema that has more labels or classes."""
        moved, old = Arrivals(schema), self.schema
        codes = [
            np.arange(1) if now is None else (before or Labels()).positions_in(now)
            for before, now in zip(old.labels, schema.labels, strict=True)
        ]
        moved.features.take_over(self.features, codes)
        moved.classes.take_over(self.classes, [old.classes.positions_in(schema.classes)])
        return moved

    def feature_codes(self, X: Floats) -> Ints:
        """What `features` numbers: a label's code, 0 for any number, and MISSING for a gap."""
        return np.where(np.isnan(X), MISSING, X * self.nominal).astype(np.int64)

    def by_class_code(self, by_arrival: Floats) -> Floats:
        """(rows, classes) in the schema's order, with 0 for a class that has not arrived."""
        numbers = self.classes.numbers
        scores, arrived = np.zeros((len(by_arrival), len(numbers))), numbers != MISSING
        scores[:, arrived] = by_arrival[:, numbers[arrived]]
        return scores

    def to_state(self) -> State:
        return {"features": pack(self.features.numbers), "classes": pack(self.classes.numbers)}

    def restore(self, state: State) -> None:
        """Take up what `to_state` gave."""
        self.features.restore(state, "features")
        self.classes.restore(state, "classes")


def zero_padded(array: NDArray[Any], *shape: int) -> NDArray[Any]:
    """The array, with zeros for the features and classes that have arrived since."""
    if array.shape == shape:
        return array
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
