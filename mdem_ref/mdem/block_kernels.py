"""MDEM's loops over independent rows. kernels.py describes the arrays."""

import math

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.kernels import helper, kernel
from mdem_ref.mdem import vectorised
from mdem_ref.mdem.rules import TIE, UNSCORED

TILE = 128  # Rows scored side by side, in vector registers.


@kernel(plain=vectorised.summarise)
def summarise(X: Floats, y: Ints, w: Floats, sums: Floats, sizes: Floats, bounds: Floats) -> None:
    """Fill empty moments, all but the pooled ones, from a block of labelled rows.

    The loops that every block runs have no branch, so they use vector instructions.
    """
    rows, width = X.shape
    order, lanes = sums.shape[1] - 2, width * (1 + TILE // max(width, 1))
    gaps = _find_bounds(X.reshape(X.size), np.empty((2, lanes)), bounds)
    for i in range(rows):
        c, weight = y[i], w[i]
        if gaps or sizes[c] == 0:
            for j in range(width):
                if X[i, j] == X[i, j]:
                    if sums[c, 0, j] == 0:
                        sums[c, order + 1, j] = X[i, j]
                    sums[c, 0, j] += weight
        sizes[c] += weight
        for j in range(width):
            x, origin = X[i, j], sums[c, order + 1, j]
            sums[c, 1, j] += weight * ((x if x == x else origin) - origin)
    for c in range(len(sizes)):
        for j in range(width):
            count = sums[c, 0, j] = sums[c, 0, j] if gaps else sizes[c]
            sums[c, 1, j] /= count if count > 0 else 1.0
    if order > 1:
        _sum_powers(X, y, w, sums, np.empty(width), np.empty(width))


@helper
def _find_bounds(values: Floats, lanes: Floats, bounds: Floats) -> bool:
    """Takes several rows at a stride, to fill the registers. Returns whether a value is missing."""
    width, stride, gaps = bounds.shape[1], lanes.shape[1], 0
    for lane in range(stride):
        lanes[0, lane], lanes[1, lane] = math.inf, -math.inf
    for start in range(0, len(values), max(stride, 1)):
        part = values[start : start + stride]
        for lane in range(len(part)):
            x, low, high = part[lane], lanes[0, lane], lanes[1, lane]
            lanes[0, lane], lanes[1, lane] = x if x < low else low, x if x > high else high
            gaps += x != x
    for lane in range(stride):
        j = lane % width
        bounds[0, j] = min(bounds[0, j], lanes[0, lane])
        bounds[1, j] = max(bounds[1, j], lanes[1, lane])
    return gaps > 0


@helper
def _sum_powers(
    X: Floats, y: Ints, w: Floats, sums: Floats, deltas: Floats, powers: Floats
) -> None:
    order = sums.shape[1] - 2
    for i in range(len(X)):
        c, weight = y[i], w[i]
        for j in range(X.shape[1]):
            delta = X[i, j] - sums[c, order + 1, j] - sums[c, 1, j]
            deltas[j] = delta = delta if delta == delta else 0.0
            powers[j] = power = weight * delta * delta
            sums[c, 2, j] += power
        for k in range(3, order + 1):
            for j in range(X.shape[1]):
                powers[j] = power = powers[j] * deltas[j]
                sums[c, k, j] += power


@kernel(plain=vectorised.classify)
def classify(
    X: Floats,
    terms: Floats,
    factors: Floats,
    candidates: Ints,
    slack: float,
    winners: Ints,
    scores: Floats,
) -> None:
    """Write each row's winner and, unless `scores` is empty, the candidates' scores."""
    rows, width = X.shape
    order = terms.shape[2] - 3
    tile = min(rows, TILE)
    totals = np.empty((len(candidates), tile))
    column, term, limit = np.empty(tile), np.empty(tile), np.empty(tile)
    for start in range(0, rows, TILE):
        block, chosen = X[start : start + TILE], winners[start : start + TILE]
        size = len(block)
        totals.fill(0.0)
        for j in range(width):
            for i in range(size):
                column[i] = block[i, j]
            factor = factors[j]
            for place in range(len(candidates)):
                c = candidates[place]
                top, origin, mean = (
                    terms[c, j, order],
                    terms[c, j, order + 1],
                    terms[c, j, order + 2],
                )
                if order == 1:
                    for i in range(size):
                        scaled = top * (column[i] - origin - mean) * factor
                        totals[place, i] += scaled * scaled if column[i] == column[i] else 0.0
                    continue
                for i in range(size):
                    term[i] = top
                for k in range(order - 1, -1, -1):
                    coefficient = terms[c, j, k]
                    for i in range(size):
                        term[i] = term[i] * (column[i] - origin - mean) + coefficient
                for i in range(size):
                    scaled = term[i] * factor
                    totals[place, i] += scaled * scaled if column[i] == column[i] else 0.0
        limit.fill(math.inf)
        term.fill(0.0)
        for place in range(len(candidates)):
            for i in range(size):
                score = totals[place, i] = math.sqrt(totals[place, i])
                limit[i] = score if score < limit[i] else limit[i]
                term[i] += score
        for place in range(len(candidates) - 1, -1, -1):
            c = candidates[place]
            for i in range(size):
                chosen[i] = c if totals[place, i] <= limit[i] * TIE + slack else chosen[i]
            for i in range(size if len(scores) else 0):
                scores[start + i, c] = totals[place, i]
        for i in range(size):
            chosen[i] = chosen[i] if term[i] < math.inf else UNSCORED
