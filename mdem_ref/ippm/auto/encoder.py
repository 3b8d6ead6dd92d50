"""Turns a table into `RankedRows`, looking at no later row."""

from typing import Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.arrivals import Arrivals
from mdem_ref.core.saving import State
from mdem_ref.core.schema import Schema
from mdem_ref.ippm.auto.rows import HORIZONS, NOMINAL_LEVEL, RANKS, RankedRows
from mdem_ref.ippm.binning import Binner


class RankEncoder:
    """Ranks each number among its attribute's latest values, and numbers labels and classes."""

    def __init__(self, schema: Schema) -> None:
        self._binners = [Binner(schema.width, RANKS, horizon) for horizon in HORIZONS]
        self.arrivals = Arrivals(schema)

    def encode(self, X: Floats, y: Ints) -> RankedRows:
        """The rows as the experts see them. Their numbers then join the latest values."""
        arrivals, present = self.arrivals, ~np.isnan(X)
        levels = np.empty((len(X), len(HORIZONS), X.shape[1]), np.int8)
        for place, binner in enumerate(self._binners):
            centred = 2 * binner.values(X, arrivals.schema) - (RANKS - 1)
            levels[:, place] = present * np.where(arrivals.nominal, NOMINAL_LEVEL, centred)
        features = arrivals.features.number(arrivals.feature_codes(X))
        return RankedRows(features, levels, arrivals.classes.number(y[:, None])[:, 0])

    def to_state(self) -> State:
        return self.arrivals.to_state() | {"horizons": [each.to_state() for each in self._binners]}

    @classmethod
    def from_state(cls, state: State, schema: Schema) -> Self:
        encoder = cls(schema)
        encoder.arrivals.restore(state)
        encoder._binners = [
            Binner.from_state(saved, schema.width, RANKS, horizon)
            for saved, horizon in zip(state["horizons"], HORIZONS, strict=True)
        ]
        return encoder
