"""Turns a table into `Rows`, looking at no later row."""

from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.layout import Layout
from mdem_ref.core.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.ippm.auto.rows import HORIZONS, MISSING, NOMINAL_LEVEL, RANKS, Rows


class Arrivals:
    """Numbers the codes of some columns in the order in which they first arrive, row by row."""

    def __init__(self, sizes: list[int]) -> None:
        self._starts = np.cumsum([0, *sizes])
        self.numbers = np.full(self._starts[-1], MISSING)  # By column, then by code.
        self.count = 0

    def number(self, codes: Ints) -> Ints:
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
        self.numbers = unpack_ints(state, key, self.numbers.shape, MISSING, len(self.numbers))
        given = np.sort(self.numbers[self.numbers != MISSING])
        self.count = len(given)
        if (given != np.arange(self.count)).any():
            raise ValueError(f"{key!r} skips or repeats a number")


def _sizes(layout: Layout) -> list[int]:
    return [1 if labels is None else len(labels) for labels in layout.labels]


class Encoder:
    def __init__(self, window: int, layout: Layout) -> None:
        self._layout = layout
        self._horizons = [max(window // 4**step, 1) for step in range(HORIZONS)]
        self._earlier: list[Floats] = [np.empty(0)] * layout.width
        self.features = Arrivals(_sizes(layout))
        self.classes = Arrivals([len(layout.classes)])

    def follow(self, layout: Layout) -> None:
        """Take up a layout that has more labels or classes."""
        old, self._layout = self._layout, layout
        if layout is old:
            return
        new_codes = [
            np.arange(int(after is None))
            if before is None or after is None
            else before.positions_in(after)
            for before, after in zip(old.labels, layout.labels, strict=True)
        ]
        self.features = self.features.recoded(_sizes(layout), new_codes)
        self.classes = self.classes.recoded(
            [len(layout.classes)], [old.classes.positions_in(layout.classes)]
        )

    def encode(self, X: Floats, y: Ints) -> Rows:
        nominal = np.array([labels is not None for labels in self._layout.labels])
        missing = np.isnan(X)
        codes = np.where(missing, MISSING, np.where(nominal, X, 0)).astype(np.int64)
        levels = np.full((len(X), HORIZONS, len(nominal)), NOMINAL_LEVEL, np.int8)
        for j in np.flatnonzero(~nominal):
            levels[~missing[:, j], :, j] = 2 * self._ranks(j, X[~missing[:, j], j]) - (RANKS - 1)
        levels *= ~missing[:, None]
        return Rows(self.features.number(codes), levels, self.classes.number(y[:, None])[:, 0])

    def _ranks(self, column: int, values: Floats) -> Ints:
        known = len(self._earlier[column])
        series = np.append(self._earlier[column], values)
        self._earlier[column] = series[-self._horizons[0] :]
        ranks = np.empty((len(values), HORIZONS), np.int64)
        for place, horizon in enumerate(self._horizons):
            padded = np.append(np.full(horizon, np.inf), series)
            earlier = sliding_window_view(padded, horizon)[known : len(series)]
            below = (earlier < values[:, None]).sum(axis=1)
            ranks[:, place] = (
                RANKS * below // (np.minimum(np.arange(known, len(series)), horizon) + 1)
            )
        return ranks

    def to_state(self) -> State:
        return {
            "features": pack(self.features.numbers),
            "classes": pack(self.classes.numbers),
            "earlier": [pack(values) for values in self._earlier],
        }

    @classmethod
    def from_state(cls, state: State, window: int, layout: Layout) -> Self:
        encoder = cls(window, layout)
        encoder.features.restore(state, "features")
        encoder.classes.restore(state, "classes")
        encoder._earlier = [
            unpack_floats({"earlier": v}, "earlier", [-1]) for v in state["earlier"]
        ]
        return encoder
