"""The labels of a class or of a nominal column, and their codes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError
from mdem_ref.core.saving import State

NO_LABEL = -1


@dataclass(frozen=True)
class Labels:
    """Distinct labels. The code of each is its position."""

    values: tuple[Any, ...] = ()
    declared: bool = False  # The order is the user's, and new labels go last. Otherwise sorted.
    closed: bool = False  # There can be no others.

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def array(self) -> NDArray[Any]:
        """Indexed by codes, this gives labels."""
        types = set(map(type, self.values))
        if len(types) == 1 and types <= {bool, int, float, str}:
            array = np.array(self.values)
            if tuple(array.tolist()) == self.values:
                return array
        return np.fromiter(self.values, object, len(self))

    def decode(self, codes: Ints) -> NDArray[Any]:
        """The labels of these codes, none of which is NO_LABEL. It may be the same array."""
        return codes if self._are_codes else self.array.take(codes)

    @cached_property
    def _are_codes(self) -> bool:
        return self.array.dtype == np.int64 and self.values == tuple(range(len(self)))

    def including(self, other: "Labels") -> Self:
        """These labels and the other's. The same object if that adds none."""
        new = tuple(value for value in other.values if value not in self.codes)
        if not new or self.closed:
            return self
        if self.declared or (other.declared and not self.values):
            return replace(self, values=self.values + new, declared=True)
        return replace(self, values=_sorted(self.values + new))

    def spelled_as(self, known: "Labels") -> "Labels":
        """As text, if `known` spells some so: a model of a file has "1" for pandas' 1."""
        if not (known.declared and known.are_text) or self.are_text:
            return self
        texts = tuple(_spelling(value, known) for value in self.values)
        fits = len(set(texts)) == len(texts) and not known.codes.keys().isdisjoint(texts)
        return replace(self, values=texts) if fits else self

    @cached_property
    def are_text(self) -> bool:
        return all(isinstance(value, str) for value in self.values)

    def positions_in(self, other: "Labels") -> Ints:
        """The code that each of these labels has in `other`, or NO_LABEL."""
        return np.array([other.codes.get(value, NO_LABEL) for value in self.values], np.int64)

    def to_state(self) -> State:
        for value in self.values:
            if type(value) not in (bool, int, float, str) or value in (math.inf, -math.inf):
                raise DataError(
                    f"the label {value!r} cannot be saved. Use text, numbers or True and False."
                )
        return {"values": list(self.values), "declared": self.declared, "closed": self.closed}

    @classmethod
    def from_state(cls, state: State) -> Self:
        labels = cls(tuple(state["values"]), bool(state["declared"]), bool(state["closed"]))
        if len(labels.codes) != len(labels):
            raise ValueError("a label is repeated")
        return labels


def _spelling(value: Any, known: Labels) -> str:
    text = str(value).removesuffix(".0")
    others = (text.lower(), text.upper()) if isinstance(value, bool) else (f"{text}.0",)
    return next((each for each in (text, *others) if each in known.codes), text)


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def plain(value: Any) -> Any:
    """Python's own type for a NumPy number or string."""
    return value.item() if isinstance(value, np.number | np.bool_ | np.character) else value


def factorize(column: Any) -> tuple[Labels, Ints]:
    """The labels of a 1-D array or pandas column, and each row's code or NO_LABEL."""
    if hasattr(column.dtype, "categories"):
        categorical = getattr(column, "array", column)
        values = tuple(map(plain, categorical.categories.tolist()))
        return Labels(values, declared=True), categorical.codes.astype(np.int64)
    numbers = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
    if numbers and len(column) > 32 and (found := _factorize_small_integers(np.asarray(column))):
        return found
    cells = list(column) if column.dtype.kind in "mM" else column.tolist()
    try:
        distinct = [plain(value) for value in dict.fromkeys(cells) if not is_missing(value)]
    except TypeError as error:
        raise DataError(f"a label must be a single value, such as text ({error}).") from None
    if any(isinstance(value, float) and math.isinf(value) for value in distinct):
        raise DataError("a label is infinite. Use NaN or None for a missing one.")
    labels = Labels(_sorted(distinct))
    code = labels.codes.get
    return labels, np.array([code(cell, NO_LABEL) for cell in cells], np.int64)


def _factorize_small_integers(column: NDArray[Any]) -> tuple[Labels, Ints] | None:
    """Class codes are the usual labels, and need neither sorting nor hashing."""
    low, high = np.fmin.reduce(column).item(), np.fmax.reduce(column).item()
    if not -(2**15) < low <= high < 2**15:
        return None
    kind, low, span = type(low), int(low), int(high) - int(low) + 1
    gaps = False
    if kind is float:
        missing = np.isnan(column)
        if gaps := bool(missing.any()):
            column = np.where(missing, np.float64(low + span), column)
    offsets = column.astype(np.int64, copy=False)
    if kind is float and (offsets != column).any():
        return None
    offsets = offsets - low if low else offsets
    present = np.zeros(span + 1, bool)
    present[[0, span - 1]] = True
    for rows in (offsets[:1000], offsets):
        if not present[:span].all():
            present[rows] = True
    present[span] = False
    labels = Labels(tuple(kind(low + offset) for offset in np.flatnonzero(present)))
    if len(labels) == span and not gaps:
        return labels, offsets
    return labels, np.where(present, np.cumsum(present) - 1, NO_LABEL)[offsets]


def _sorted(values: Iterable[Any]) -> tuple[Any, ...]:
    values = list(values)
    try:
        return tuple(sorted(values))
    except TypeError:
        examples = {type(value): value for value in values}
        if len(examples) == 1:
            return tuple(sorted(values, key=repr))
        mixed = " and ".join(map(repr, examples.values()))
        raise DataError(f"labels such as {mixed} are of different types. Use one.") from None
