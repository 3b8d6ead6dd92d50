"""MDEM's short cut to the winners at order 1.

A squared score is then a multiple of |z − μ|² = |z|² − 2 z·μ + |μ|², for the scaled row z and the
class's mean μ. One product of 32-bit matrices estimates all of them. Its rounding has a known
bound, so a class that leads by more than that would also win on the exact scores.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.methods.mdem.kernels import UNSCORED, Scoring
from mdem_ref.runtime.kernels import kernel

Singles = NDArray[np.float32]

_FEWEST_TERMS = 10  # With fewer, the exact scores cost no more.
_MOST_TERMS_IN_TILES = 600  # With more, a matrix product is quicker.
_TILE = 256  # Rows estimated side by side, in vector registers.
_ROUNDING = 2.0**-24
_LEAST_LEAD = 1e-15  # Covers SLACK, and numbers too small for 32 bits.
_LARGEST_LEAD = 1e20  # Far below where an estimate could overflow.


class Estimates(NamedTuple):
    """Estimates the candidates' squared scores. A winner must lead by |z|² × `rate` + `least`."""

    centre: Floats  # z is measured from here, which keeps its digits.
    factors: Floats
    coefficients: Singles  # (candidates, columns + 2): of z, |z|² and 1.
    candidates: Ints
    rate: np.float32
    least: np.float32
    in_tiles: bool

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, scoring: Scoring) -> Self | None:
        """A model's estimates; None if they would not pay, or if gaps made its slopes unequal."""
        terms, factors, candidates = scoring.terms, scoring.factors, scoring.candidates
        if terms.shape[2] - 3 > 1:
            return None
        _, slopes, origins, offsets = np.moveaxis(terms[candidates], 2, 0)
        if slopes.size < _FEWEST_TERMS or (slopes != slopes[:, :1]).any():
            return None
        centre = (origins + offsets).mean(axis=0)
        means = (origins - centre + offsets) * factors
        lengths = np.vecdot(means, means)
        plain = np.column_stack([-2 * means, np.ones(len(means)), lengths])
        coefficients = (plain * slopes[:, :1] ** 2).astype(np.float32, order="C")
        # Slopes are below 1, so an estimate is off by under 2 (width + 8) roundings of
        # (|z| + |μ|)². That is twice for two classes, and the rest is room for TIE.
        rate = 10 * (len(factors) + 8) * _ROUNDING
        # The largest |μ|², plus the squared distance from its origin.
        reach = (lengths + ((offsets * factors) ** 2).sum(axis=1)).max()
        lead = np.float32(rate), np.float32(rate * reach + _LEAST_LEAD)
        fit_32_bits = ((factors == 0) | (factors > 1e-15) & (factors < 1e15)).all()
        in_tiles = bool(means.size <= _MOST_TERMS_IN_TILES and fit_32_bits)
        return cls(centre, factors, coefficients, candidates, *lead, in_tiles)

    def clear_winners(self, X: Floats, winners: Ints) -> None:
        """Write each row's winner; UNSCORED for a close call, or a missing or huge value."""
        (_by_tiles.choose(X.size // 20) if self.in_tiles else _by_product)(X, self, winners)


@np.errstate(all="ignore")
def _by_product(X: Floats, estimates: Estimates, winners: Ints) -> None:
    centre, factors, coefficients, candidates, rate, least, _ = estimates
    rows, width = X.shape
    z = np.empty((rows, width + 2), np.float32)
    _scale.choose(X.size // 20)(X, centre, factors, z)
    lengths = z[:, width] = np.einsum("ij,ij->i", z[:, :width], z[:, :width])
    z[:, -1] = 1
    squares = coefficients @ z.T
    _pick.choose(squares.size // 50)(squares, lengths * rate + least, candidates, winners)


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
    winners[:] = np.where(is_clear, candidates.astype(np.float32) @ close, UNSCORED)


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


@kernel(plain=_by_product)
def _by_tiles(X: Floats, estimates: Estimates, winners: Ints) -> None:
    """`_by_product` in one pass over the rows, which also scales in 32 bits."""
    centre, factors, coefficients, candidates, rate, least, _ = estimates
    # A constant length shortens the loops. A power of two would crowd a few lines of the cache.
    width, tile = X.shape[1], _TILE + 16
    z, places = np.empty((width + 4, tile), np.float32), np.empty(tile, np.int32)
    lengths, squares, lowest, second = z[width], z[width + 1], z[width + 2], z[width + 3]
    for start in range(0, len(X), _TILE):
        block, chosen = X[start : start + _TILE], winners[start : start + _TILE]
        size = len(block)
        for i in range(size):
            for j in range(width):
                z[j, i] = block[i, j] - centre[j]
        for i in range(size):
            lengths[i], lowest[i], second[i] = 0, np.inf, np.inf
        for j in range(width):
            factor = np.float32(factors[j])
            for i in range(size):
                z[j, i] = scaled = z[j, i] * factor
                lengths[i] += scaled * scaled
        for place in range(len(candidates)):
            label, constant = np.int32(candidates[place]), coefficients[place, width + 1]
            for i in range(size):
                squares[i] = constant
            for j in range(width + 1):
                coefficient = coefficients[place, j]
                for i in range(size):
                    squares[i] += coefficient * z[j, i]
            for i in range(size):
                square, low, other, best = squares[i], lowest[i], second[i], places[i]
                high = low if square < low else square
                places[i] = label if square < low else best
                lowest[i] = square if square < low else low
                second[i] = high if high < other else other
        for i in range(size):
            lead, best = lengths[i] * rate + least, places[i]
            is_clear = (second[i] > lowest[i] + lead) & (lead < _LARGEST_LEAD)
            chosen[i] = best if is_clear else UNSCORED
