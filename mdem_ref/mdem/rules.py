"""What the kernels and their NumPy twins must agree on: the constants, and their arrays.

numba's cache does not notice a change here: delete __pycache__ after one.
"""

from typing import NamedTuple, Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import DataError

MOST_CELLS = 50_000_000
SMALLEST_CLASS = 3 - 1e-9  # A lighter class would capture every row. 1e-9 allows for rounding.
TIE = 1 + 1e-9  # A score of at most lowest · TIE + SLACK ties with the lowest.
SLACK = 1e-12  # Dropped with scale="none", where small units would make everything tie.
LARGEST_POWER = 1e280  # Of range^order, and of its inverse: room is left for sums and rounding.
UNSCORED = -1  # In place of a winner: a score overflowed.


class Moments(NamedTuple):
    """Each class's central sums. They never change once a model holds them, so copies share."""

    sums: Floats  # (classes + 1, order + 2, columns), as kernels.py describes.
    sizes: Floats  # The weight of each class.
    bounds: Floats  # (2, columns): the lowest and highest labelled value.

    @classmethod
    def empty(cls, classes: int, order: int, columns: int) -> Self:
        if (cells := (classes + 1) * (order + 2) * columns) > MOST_CELLS:
            raise DataError(
                f"{classes:,} classes and {columns:,} columns (a nominal attribute has one per "
                f"label) need {cells:,} moments, over MDEM's limit of {MOST_CELLS:,}. "
                "Leave out attributes with very many labels, such as row ids."
            )
        bounds = np.full((2, columns), np.inf)
        bounds[1] = -np.inf
        return cls(np.zeros((classes + 1, order + 2, columns)), np.zeros(classes), bounds)

    @property
    def order(self) -> int:
        return int(self.sums.shape[1]) - 2

    def copy(self) -> "Moments":
        return Moments(self.sums.copy(), self.sizes.copy(), self.bounds.copy())


class Scoring(NamedTuple):
    """A model's moments in the form in which they score rows.

    A value x displaces a class of n rows by Δ, and n · Δ is a polynomial in δ = x − mean.
    """

    terms: Floats  # (classes, columns, order + 3): its coefficients, the origin and the mean.
    factors: Floats  # For each column: 1 / range^order if `scaled`, or else 1.
    candidates: Ints  # The classes that can win.
    scaled: bool
    slack: float
