"""A short cut to the winners at order 1, where there are many classes.

A squared score is then a multiple of |z − μ|² = |z|² − 2 z·μ + |μ|², for the scaled row z and the
class's mean μ. One product of 32-bit matrices estimates all of them. Its rounding has a known
bound, so a class that leads by more than that would also win on the exact scores.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.kernels import kernel
from mdem_ref.mdem.rules import UNSCORED, Scoring

Singles = NDArray[np.float32]

_FEWEST_CLASSES, _FEWEST_TERMS = 6, 300  # With fewer, the exact scores cost little more.
_ROUNDING = 2.0**-24
_LEAST_LEAD = 1e-15  # Covers SLACK, and numbers too small for 32 bits.
_LARGEST_LEAD = 1e20  # Far below where an estimate could overflow.


@dataclass(frozen=True)
class Estimates:
    """Estimates the candidates' squared scores."""

    centre: Floats  # z is measured from here, which keeps its digits.
    factors: Floats
    coefficients: Singles  # (candidates, columns + 2): of z, |z|² and 1.
    candidates: Ints
    reach: float  # The largest |μ|², plus the squared distance from its origin.

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, scoring: Scoring) -> Self | None:
        """A model's estimates; None if they would not pay, or if gaps made its slopes unequal."""
        terms, factors, candidates = scoring.terms, scoring.factors, scoring.candidates
        order, classes = terms.shape[2] - 3, len(candidates)
        if order > 1 or classes < _FEWEST_CLASSES or classes * len(factors) < _FEWEST_TERMS:
            return None
        _, slopes, origins, offsets = np.moveaxis(terms[candidates], 2, 0)
        if (slopes != slopes[:, :1]).any():
            return None
        centre = (origins + offsets).mean(axis=0)
        means = (origins - centre + offsets) * factors
        lengths = np.vecdot(means, means)
        plain = np.column_stack([-2 * means, np.ones(len(means)), lengths])
        coefficients = (plain * slopes[:, :1] ** 2).astype(np.float32)
        reach = float((lengths + ((offsets * factors) ** 2).sum(axis=1)).max())
        return cls(centre, factors, coefficients, candidates, reach)

    @np.errstate(all="ignore")
    def clear_winners(self, X: Floats) -> Ints:
        """Each row's winner; UNSCORED for a close call, or a missing or huge value."""
        rows, width = X.shape
        z = np.empty((rows, width + 2), np.float32)
        _scale.choose(X.size // 20)(X, self.centre, self.factors, z)
        lengths = z[:, width] = np.vecdot(z[:, :width], z[:, :width])
        z[:, -1] = 1
        # Slopes are below 1, so an estimate is off by under 2 (width + 8) roundings of
        # (|z| + |μ|)². That is twice for two classes, and the rest is room for TIE.
        lead = 10 * (width + 8) * _ROUNDING * (lengths + np.float32(self.reach)) + _LEAST_LEAD
        winners, squares = np.empty(rows, np.int64), self.coefficients @ z.T
        _pick.choose(squares.size // 50)(squares, lead, self.candidates, winners)
        return winners


def _scale_with_numpy(X: Floats, centre: Floats, factors: Floats, z: Singles) -> None:
    z[:, : X.shape[1]] = (X - centre) * factors


@kernel(plain=_scale_with_numpy, scalar=True)
def _scale(X: Floats, centre: Floats, factors: Floats, z: Singles) -> None:
    for i in range(len(X)):
        for j in range(X.shape[1]):
            z[i, j] = (X[i, j] - centre[j]) * factors[j]


def _pick_with_numpy(squares: Singles, lead: Singles, candidates: Ints, winners: Ints) -> None:
    close = squares <= squares.min(axis=0) + lead
    is_clear = (close.sum(axis=0) == 1) & (lead < _LARGEST_LEAD)
    winners[:] = np.where(is_clear, candidates[close.argmax(axis=0)], UNSCORED)


@kernel(plain=_pick_with_numpy)
def _pick(squares: Singles, lead: Singles, candidates: Ints, winners: Ints) -> None:
    """Each row's lowest candidate, if no other is within `lead` of it."""
    lowest, second = np.full(len(lead), np.float32(np.inf)), np.full(len(lead), np.float32(np.inf))
    places = np.zeros(len(lead), np.int32)
    for place in range(len(squares)):
        for i in range(len(lead)):
            square, low, other = squares[place, i], lowest[i], second[i]
            high = low if square < low else square
            places[i] = np.int32(place) if square < low else places[i]
            lowest[i], second[i] = square if square < low else low, high if high < other else other
    for i in range(len(lead)):
        is_clear = second[i] > lowest[i] + lead[i] and lead[i] < _LARGEST_LEAD
        winners[i] = candidates[places[i]] if is_clear else UNSCORED
