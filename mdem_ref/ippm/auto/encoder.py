"""Turns a table into `Rows`, looking at no later row."""

from typing import Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.labels import Labels
from mdem_ref.core.layout import Layout
from mdem_ref.core.saving import State, pack, unpack_ints
from mdem_ref.ippm.auto.rows import HORIZONS, MISSING, NOMINAL_LEVEL, RANKS, Rows
from mdem_ref.ippm.binning import Binner


class ArrivalOrder:
    """Numbers the codes of some columns in the order in which they first arrive, row by row."""

    def __init__(self, sizes: list[int]) -> None:
        self._starts = np.cumsum([0, *sizes])
        self.numbers = np.full(self._starts[-1], MISSING)  # By column, then by code.
        self.count = 0

    def number(self, codes: Ints) -> Ints:
        """The number of each code in (rows, columns). Codes that are new get the next numbers."""
        present = codes != MISSING
        places = (codes + self._starts[:-1])[present]
        if len(new := places[self.numbers[places] == MISSING]):
            new, first = np.unique(new, return_index=True)
            self.numbers[new[np.argsort(first)]] = self.count + np.arange(len(new))
            self.count += len(new)
        numbers = np.full(codes.shape, MISSING)
        numbers[present] = self.numbers[places]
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


class Encoder:
    """Ranks each number among its attribute's latest values, and numbers labels and classes."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._binners = [Binner(layout.width, RANKS, horizon) for horizon in HORIZONS]
        self.features = ArrivalOrder(_sizes(layout))
        self.classes = ArrivalOrder([len(layout.classes)])

    def move_to(self, layout: Layout) -> None:
        """Take up a layout that has more labels or classes."""
        old, self._layout = self._layout, layout
        new_codes = [
            np.arange(1) if now is None else (before or Labels()).positions_in(now)
            for before, now in zip(old.labels, layout.labels, strict=True)
        ]
        self.features = self.features.recoded(_sizes(layout), new_codes)
        self.classes = self.classes.recoded(
            [len(layout.classes)], [old.classes.positions_in(layout.classes)]
        )

    def encode(self, X: Floats, y: Ints) -> Rows:
        """The rows as the experts see them. Their numbers then join the latest values."""
        nominal = np.array([labels is not None for labels in self._layout.labels])
        present = ~np.isnan(X)
        levels = np.empty((len(X), len(HORIZONS), len(nominal)), np.int8)
        for place, binner in enumerate(self._binners):
            centred = 2 * binner.values(X, self._layout) - (RANKS - 1)
            levels[:, place] = present * np.where(nominal, NOMINAL_LEVEL, centred)
        codes = np.where(present, X * nominal, MISSING).astype(np.int64)
        return Rows(self.features.number(codes), levels, self.classes.number(y[:, None])[:, 0])

    def to_state(self) -> State:
        return {
            "features": pack(self.features.numbers),
            "classes": pack(self.classes.numbers),
            "horizons": [binner.to_state() for binner in self._binners],
        }

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Self:
        encoder = cls(layout)
        encoder.features.restore(state, "features")
        encoder.classes.restore(state, "classes")
        encoder._binners = [
            Binner.from_state(saved, layout.width, RANKS, horizon)
            for saved, horizon in zip(state["horizons"], HORIZONS, strict=True)
        ]
        return encoder
