"""Turns a table into `Rows`, looking at no later row."""

from typing import Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.arrivals import MISSING, moved_orders, new_orders
from mdem_ref.core.layout import Layout
from mdem_ref.core.saving import State, pack
from mdem_ref.ippm.auto.rows import HORIZONS, NOMINAL_LEVEL, RANKS, Rows
from mdem_ref.ippm.binning import Binner


class Encoder:
    """Ranks each number among its attribute's latest values, and numbers labels and classes."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._binners = [Binner(layout.width, RANKS, horizon) for horizon in HORIZONS]
        self.features, self.classes = new_orders(layout)

    def move_to(self, layout: Layout) -> None:
        """Take up a layout that has more labels or classes."""
        old, self._layout = self._layout, layout
        self.features, self.classes = moved_orders(self.features, self.classes, old, layout)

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
