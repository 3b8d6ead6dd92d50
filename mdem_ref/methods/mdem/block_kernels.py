"""MDEM's loops over independent rows, each for numba and for NumPy, to the same bits.

They do the same operations in the same order, so they give the same bits.
"""

import math

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.methods.mdem.kernels import TIE, UNSCORED, Moments, Scoring
from mdem_ref.runtime.kernels import helper, kernel

TILE = 128  # Rows scored side by side, in vector registers.
_BAND = 128  # Columns of those rows that are fetched together.


@np.errstate(over="ignore", invalid="ignore")
def summarise_with_numpy(X: Floats, y: Ints, w: Floats, moments: Moments) -> None:
    sums, sizes, bounds = moments
    classes, order = len(sizes), sums.shape[1] - 2
    sizes[:] = np.bincount(y, w, classes)
    columns = np.ascontiguousarray(X.T)
    bounds[0] = np.fmin.reduce(columns, axis=1, initial=np.inf)
    bounds[1] = np.fmax.reduce(columns, axis=1, initial=-np.inf)
    missing, first_rows = np.isnan(columns), _first_rows(y, classes)
    weighted = bool((w != 1).any())
    for j, x in enumerate(columns):
        labels, weights, counts, firsts = y, w, sizes, first_rows
        if missing[j].any():
            known = ~missing[j]
            x, labels, weights = x[known], y[known], w[known]
            counts = np.bincount(labels, weights, classes).astype(float)
            firsts = _first_rows(labels, classes)
        if not len(x):
            continue
        seen = counts > 0
        origins = np.where(seen, x[firsts], 0.0)
        delta = x - origins.take(labels)
        totals = np.bincount(labels, weights * delta if weighted else delta, classes)
        means = totals / np.where(seen, counts, 1.0)
        sums[:classes, 0, j], sums[:classes, 1, j], sums[:classes, -1, j] = counts, means, origins
        if order > 1:
            delta -= means.take(labels)
            power = weights * delta
            for k in range(2, order + 1):
                power *= delta
                sums[:classes, k, j] = np.bincount(labels, power, classes)


def _first_rows(y: Ints, classes: int) -> Ints:
    rows = np.full(classes, len(y) - 1)
    np.minimum.at(rows, y, np.arange(len(y)))
    return rows


@np.errstate(over="ignore", invalid="ignore")
def classify_with_numpy(X: Floats, scoring: Scoring, winners: Ints, scores: Floats) -> None:
    terms, factors, candidates = scoring.terms, scoring.factors, scoring.candidates
    order = terms.shape[2] - 3
    gaps = bool(np.isnan(X).any())
    totals = np.zeros((len(candidates), len(X)))
    x, delta = np.empty(len(X)), np.empty_like(totals)
    term = delta if order == 1 else np.empty_like(totals)
    by_column = terms[candidates].transpose(1, 2, 0)[..., None]
    for j, (*coefficients, origin, mean) in enumerate(by_column):
        x[:] = X[:, j]
        np.subtract(x, origin, out=delta)
        delta -= mean
        np.multiply(delta, coefficients[order], out=term)
        if order > 1:
            for k in range(order - 1, 0, -1):
                term += coefficients[k]
                term *= delta
            term += coefficients[0]
        term *= factors[j]
        term *= term
        if gaps:
            term[:, np.isnan(x)] = 0.0
        totals += term
    decide(totals, scoring, winners, scores)


def decide(totals: Floats, scoring: Scoring, winners: Ints, scores: Floats) -> None:
    """Write the winners and any scores, given squared scores of (candidates, rows)."""
    np.sqrt(totals, out=totals)
    candidates, limit = scoring.candidates, totals.min(axis=0) * TIE + scoring.slack
    first, undecided = np.zeros(len(limit), np.int32), np.ones(len(limit), bool)
    for total in totals[:-1]:  # Counts the classes before the first that ties; argmax is slower.
        undecided &= total > limit
        first += undecided
    winners[:] = candidates.take(first)
    winners[~(totals.max(axis=0) < np.inf)] = UNSCORED
    if len(scores):
        scores[:, candidates] = totals.T


@kernel(plain=summarise_with_numpy)
def summarise(X: Floats, y: Ints, w: Floats, moments: Moments) -> None:
    """Fill empty moments, all but the pooled ones, from a block of labelled rows.

    The loop over every cell has no branch, so it uses vector instructions.
    """
    sums, sizes, bounds = moments
    rows, width = X.shape
    order = sums.shape[1] - 2
    _find_origins(X, y, sums, np.full(len(sizes), width))
    last = np.uint64(order + 1)  # Unsigned indices need no test for counting from the end.
    for i in range(rows):
        own, weight = np.uint64(y[i]), w[i]
        sizes[own] += weight
        for j in range(width):
            x, low, high = X[i, j], bounds[0, j], bounds[1, j]
            sums[own, 1, j] += weight * (x - sums[own, last, j])
            bounds[0, j], bounds[1, j] = x if x < low else low, x if x > high else high
    gaps = np.isnan(sums[:, 1]).any()
    if gaps:
        _sum_known_values(X, y, w, sums)
    for c in range(len(sizes)):
        for j in range(width):
            count = sums[c, 0, j] = sums[c, 0, j] if gaps else sizes[c]
            sums[c, 1, j] /= count if count > 0 else 1.0
    if order > 1:
        _sum_powers(X, y, w, sums, np.empty(width), np.empty(width))


@helper
def _find_origins(X: Floats, y: Ints, sums: Floats, lacking: Ints) -> None:
    """Each class's first value in each column, marked by a count of 1."""
    unfinished = len(lacking)
    for i in range(len(X)):
        c = y[i]
        if lacking[c] > 0:
            for j in range(X.shape[1]):
                if sums[c, 0, j] == 0 and X[i, j] == X[i, j]:
                    sums[c, 0, j], sums[c, -1, j] = 1.0, X[i, j]
                    lacking[c] -= 1
            unfinished -= lacking[c] == 0
            if not unfinished:
                return


@helper
def _sum_known_values(X: Floats, y: Ints, w: Floats, sums: Floats) -> None:
    for c in range(len(sums)):
        for j in range(X.shape[1]):
            sums[c, 0, j] = sums[c, 1, j] = 0.0
    for i in range(len(X)):
        c, weight = y[i], w[i]
        for j in range(X.shape[1]):
            x, origin = X[i, j], sums[c, -1, j]
            sums[c, 0, j] += weight if x == x else 0.0
            sums[c, 1, j] += weight * ((x if x == x else origin) - origin)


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


@kernel(plain=classify_with_numpy)
def classify(X: Floats, scoring: Scoring, winners: Ints, scores: Floats) -> None:
    """Write each row's winner and, unless `scores` is empty, the candidates' scores."""
    terms, factors, candidates, _, slack = scoring
    rows, width = X.shape
    order = terms.shape[2] - 3
    tile = min(rows, TILE)
    # A little over a power of two, or the columns would compete for the same lines of the cache.
    columns = np.empty((min(width, _BAND), TILE + 8))
    totals = np.empty((len(candidates), tile))
    term, limit = np.empty(tile), np.empty(tile)
    for start in range(0, rows, TILE):
        block, chosen = X[start : start + TILE], winners[start : start + TILE]
        size = len(block)
        totals.fill(0.0)
        for j in range(width):
            at, factor = j % _BAND, factors[j]
            if at == 0:
                _transpose(block, j, columns)
            for place in range(len(candidates)):
                c = candidates[place]
                top = terms[c, j, order]
                origin, mean = terms[c, j, order + 1], terms[c, j, order + 2]
                if order == 1:
                    for i in range(size):
                        x = columns[at, i]
                        scaled = top * (x - origin - mean) * factor
                        totals[place, i] += scaled * scaled if x == x else 0.0
                    continue
                for i in range(size):
                    term[i] = top
                for k in range(order - 1, -1, -1):
                    coefficient = terms[c, j, k]
                    for i in range(size):
                        term[i] = term[i] * (columns[at, i] - origin - mean) + coefficient
                for i in range(size):
                    scaled = term[i] * factor
                    totals[place, i] += scaled * scaled if columns[at, i] == columns[at, i] else 0.0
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


@helper
def _transpose(block: Floats, first: int, columns: Floats) -> None:
    """Copy a band of columns from `first` on, row by row, which is three times as fast."""
    for i in range(len(block)):
        row = block[i, first : first + len(columns)]
        for j in range(len(row)):
            columns[j, i] = row[j]
