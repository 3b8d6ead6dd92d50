"""NumPy twins of the kernels whose rows are independent.

They do the same operations in the same order, so they give the same bits.
"""

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.mdem.rules import TIE, UNSCORED, Moments, Scoring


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
