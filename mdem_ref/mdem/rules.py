"""What the kernels and their NumPy twins must agree on: the constants, and how rows are scored.

numba's cache does not notice a change here: delete __pycache__ after one.
"""

from typing import NamedTuple

from mdem_ref.core.arrays import Floats, Ints

SMALLEST_CLASS = 3 - 1e-9  # A lighter class would capture every row. 1e-9 allows for rounding.
TIE = 1 + 1e-9  # A score of at most lowest · TIE + SLACK ties with the lowest.
SLACK = 1e-12  # Dropped with scale="none", where small units would make everything tie.
LARGEST_POWER = 1e280  # Of range^order, and of its inverse: room is left for sums and rounding.
UNSCORED = -1  # In place of a winner: a score overflowed.


class Scoring(NamedTuple):
    """A model's moments in the form in which they score rows.

    A value x displaces a class of n rows by Δ, and n · Δ is a polynomial in δ = x − mean.
    """

    terms: Floats  # (classes, columns, order + 3): its coefficients, the origin and the mean.
    factors: Floats  # For each column: 1 / range^order if `scaled`, or else 1.
    candidates: Ints  # The classes that can win.
    scaled: bool
    slack: float
