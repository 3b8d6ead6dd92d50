"""Names for the array types in use, counts that grow, and the rule by which probabilities tie."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

TIE = 1e-9  # Probabilities that differ by less than this share are equal.


def grown(counts: Ints, length: int) -> Ints:
    """The counts, with a 0 for each code that has come since."""
    return np.pad(counts, (0, length - len(counts)))


def first_highest(probabilities: Floats) -> Ints:
    """The column of each row's highest. Those that differ only by rounding tie; the first wins."""
    highest = probabilities.max(axis=1, keepdims=True, initial=0)
    return np.asarray((probabilities >= highest * (1 - TIE)).argmax(axis=1), np.int64)
