"""Rows as the experts see them: ranks among the latest values, in whole numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.saving import State, pack, unpack_ints
from mdem_ref.methods.arrivals import MISSING, Arrivals
from mdem_ref.methods.ippm.binning import Binner
from mdem_ref.runtime.kernels import kernel, kernel_input

HORIZONS = (1000, 250, 62, 15)  # IPPM's default, then a quarter of the one before.
RANKS = 32
SPAN = 2 * RANKS  # From the lowest level of a numeric attribute to the highest.
NOMINAL_LEVEL = SPAN // 2
MOST_COORDINATES = 128


@dataclass(frozen=True)
class RankedRows:
    """Encoded rows. Features and classes are numbered by their order of arrival."""

    features: Ints  # (rows, attributes), or MISSING.
    levels: NDArray[np.int8]  # (rows, horizons, attributes): a centred rank; 0 if missing.
    labels: Ints  # MISSING for none.

    @classmethod
    def of(cls, X: Floats, y: Ints, arrivals: Arrivals, binners: list[Binner]) -> Self:
        """Encode rows by the earlier ones alone. `arrivals` and each horizon's binner move on."""
        present = ~np.isnan(X)
        levels = np.empty((len(X), len(HORIZONS), X.shape[1]), np.int8)
        for place, binner in enumerate(binners):
            centred = 2 * binner.values(X, arrivals.schema) - (RANKS - 1)
            levels[:, place] = present * np.where(arrivals.nominal, NOMINAL_LEVEL, centred)
        features = arrivals.features.number(arrivals.feature_codes(X))
        return cls(features, levels, arrivals.classes.number(y[:, None])[:, 0])

    @classmethod
    def none(cls, width: int) -> Self:
        """No rows, of `width` attributes."""
        features = np.empty((0, width), np.int64)
        return cls(features, np.empty((0, len(HORIZONS), width), np.int8), np.empty(0, np.int64))

    @classmethod
    def joined(cls, *parts: "RankedRows") -> Self:
        """The rows of all the parts, in order."""
        return cls(
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.levels for part in parts]),
            np.concatenate([part.labels for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | Bools) -> Self:
        return type(self)(self.features[rows], self.levels[rows], self.labels[rows])

    def points(self, known: int, horizons: int = len(HORIZONS)) -> Floats:
        """(horizons, rows, coordinates): a 1 for the intercept, then the first `known` features.

        Features beyond MOST_COORDINATES share coordinates, which bounds the cost of wide data.
        """
        points = np.zeros((horizons, len(self), 1 + min(known, MOST_COORDINATES)))
        add = _add_levels.choose(horizons * self.features.size)
        add(kernel_input(self.features), kernel_input(self.levels), known, points)
        return points

    def to_state(self) -> State:
        return {name: pack(array) for name, array in vars(self).items()}

    @classmethod
    def from_state(cls, state: State, width: int, features: int, classes: int) -> Self:
        labels = unpack_ints(state, "labels", [-1], 0, classes - 1)
        levels = unpack_ints(state, "levels", [len(labels), len(HORIZONS), width], -RANKS, RANKS)
        numbers = unpack_ints(state, "features", [len(labels), width], MISSING, features - 1)
        return cls(numbers, levels.astype(np.int8), labels)


@kernel(scalar=True)
def _add_levels(features: Ints, levels: NDArray[np.int8], known: int, points: Floats) -> None:
    for horizon in range(len(points)):
        for i in range(len(features)):
            points[horizon, i, 0] = 1.0
            for j in range(features.shape[1]):
                feature = features[i, j]
                if 0 <= feature < known:
                    points[horizon, i, 1 + feature % MOST_COORDINATES] += levels[i, horizon, j]
