"""MDEM's moments and rules of scoring, and its loops that go row by row.

numba's cache does not notice a change here: delete __pycache__ after one.

`sums[c, :, j]` describes column j of class c: the count, the mean, the central sums of orders
2 to p, and an origin. The mean is measured from the origin, so data such as timestamps loses no
digits. The origin starts as the first value seen, until `centre` moves it to the mean. The last c
pools all labelled rows.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError
from mdem_ref.runtime.kernels import helper, kernel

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

    def centre(self) -> None:
        """Move each origin to its mean, or the origins would spell out a row of each class.

        What rounding leaves over stays as the mean (Knuth's two-sum), so no digit is lost.
        """
        mean, origin = self.sums[:, 1], self.sums[:, -1]
        moved = origin + mean
        step = moved - origin
        mean[...] = (origin - (moved - step)) + (mean - step)
        origin[...] = moved


class Scoring(NamedTuple):
    """A model's moments in the form in which they score rows.

    A value x displaces a class of n rows by Δ, and n · Δ is a polynomial in δ = x − mean.
    """

    terms: Floats  # (classes, columns, order + 3): its coefficients, the origin and the mean.
    factors: Floats  # For each column: 1 / range^order if `scaled`, or else 1.
    candidates: Ints  # The classes that can win.
    scaled: bool
    slack: float


@kernel(scalar=True)
def prepare(sums: Floats, bounds: Floats, scoring: Scoring) -> None:
    """Fill in the scoring's terms and factors."""
    terms, factors = scoring.terms, scoring.factors
    for j in range(len(factors)):
        factors[j] = _factor(bounds, j, sums.shape[1] - 2) if scoring.scaled else 1.0
        for c in range(len(terms)):
            _refresh(sums, terms, c, j)


@kernel(scalar=True)
def evolve(X: Floats, moments: Moments, scoring: Scoring, winners: Ints, scores: Floats) -> None:
    """Predict each row, and add it to the class that won. `winners` comes in with guesses.

    `scores` has a row for each of X, or just one if the squared scores are not wanted.
    """
    sums, sizes, _ = moments
    i, last = 0, scores.shape[0] - 1
    while i < len(X):
        if last < len(X) - 1 and sums.shape[1] == 3 and _is_regular(sums, sizes):
            i = _confirm_guesses(X, i, sums, sizes, scoring, winners)
            if i == len(X):
                return
        c = winners[i] = _winner(X, i, sizes, scoring, scores, min(i, last))
        if c == UNSCORED:
            return
        sizes[c] += 1.0
        for j in range(X.shape[1]):
            if X[i, j] == X[i, j]:
                _add(sums, c, j, X[i, j], 1.0)
                _refresh(sums, scoring.terms, c, j)
        i += 1


@kernel(scalar=True)
def follow(
    X: Floats, y: Ints, w: Floats, moments: Moments, scoring: Scoring, winners: Ints, scores: Floats
) -> None:
    """Predict each row, then learn it if it has a label and a weight. `scores` is as above."""
    sums, sizes, bounds = moments
    last = scores.shape[0] - 1
    for i in range(len(X)):
        winners[i] = _winner(X, i, sizes, scoring, scores, min(i, last))
        if y[i] < 0 or w[i] == 0:
            continue
        _learn(X, i, y[i], w[i], moments)
        for j in range(X.shape[1]):
            x = X[i, j]
            if x == x:
                if scoring.scaled and (x == bounds[0, j] or x == bounds[1, j]):
                    scoring.factors[j] = _factor(bounds, j, sums.shape[1] - 2)
                for c in range(len(sizes)):
                    if c == y[i] or sums[c, 0, j] == 0:
                        _refresh(sums, scoring.terms, c, j)


@kernel(scalar=True)
def learn(X: Floats, y: Ints, w: Floats, moments: Moments) -> None:
    """Add labelled rows one by one."""
    for i in range(len(X)):
        _learn(X, i, y[i], w[i], moments)


@helper
def _learn(X: Floats, i: int, c: int, weight: float, moments: Moments) -> None:
    sums, sizes, bounds = moments
    sizes[c] += weight
    for j in range(X.shape[1]):
        x = X[i, j]
        if x == x:
            _add(sums, c, j, x, weight)
            _add(sums, len(sizes), j, x, weight)
            bounds[0, j] = min(bounds[0, j], x)
            bounds[1, j] = max(bounds[1, j], x)


@helper
def _add(sums: Floats, c: int, j: int, x: float, weight: float) -> None:
    """Pébay's update: move the sums to the new mean, then add the value's own powers."""
    order = sums.shape[1] - 2
    n, mean = sums[c, 0, j], sums[c, 1, j]
    if n == 0:
        sums[c, order + 1, j] = x
    delta = x - sums[c, order + 1, j] - mean
    shift = delta * (weight / (n + weight))
    if order > 1:
        sums[c, 1, j] = 0.0  # The central sum of order 1.
        for lowest in range(order):
            for k in range(order, lowest, -1):
                sums[c, k, j] -= shift * sums[c, k - 1, j]
        rest = delta * (n / (n + weight))
        power = weight * rest
        for k in range(2, order + 1):
            power *= rest
            sums[c, k, j] += power
    sums[c, 0, j], sums[c, 1, j] = n + weight, mean + shift


@helper
def _is_regular(sums: Floats, sizes: Floats) -> bool:
    """Whether every class can win, and has the same count in all its columns."""
    for c in range(len(sizes)):
        for j in range(sums.shape[2]):
            if sizes[c] < SMALLEST_CLASS or sums[c, 0, j] != sizes[c]:
                return False
    return True


@helper
def _confirm_guesses(
    X: Floats, start: int, sums: Floats, sizes: Floats, scoring: Scoring, guesses: Ints
) -> int:
    """`evolve` at order 1, up to the first row that has a gap or whose guess is no clear winner.

    Knowing the class beforehand lets the processor learn a row while it is still checking it.
    """
    terms, factors, slack = scoring.terms, scoring.factors, scoring.slack
    stop, width = len(X), X.shape[1]
    for i in range(start, len(X)):
        guess, own, rival = guesses[i], math.inf, math.inf
        for c in range(len(sizes)):
            slope, total = terms[c, 0, 1], 0.0
            for j in range(width):
                term = slope * (X[i, j] - sums[c, 2, j] - sums[c, 1, j]) * factors[j]
                total += term * term
            own = total if c == guess else own
            rival = min(rival, math.inf if c == guess else total)
        if guess < 0 or not own < math.inf or _is_near_tie(own, rival, slack):
            stop = i
            break
        count = sizes[guess] + 1
        share = 1 / count
        for j in range(width):
            sums[guess, 1, j] += (X[i, j] - sums[guess, 2, j] - sums[guess, 1, j]) * share
        sizes[guess], terms[guess, 0, 1] = count, count * (1 / (count + 1))
    for c in range(len(sizes)):
        for j in range(width):
            sums[c, 0, j] = sizes[c]
            _refresh(sums, terms, c, j)
    return stop


@helper
def _is_near_tie(lowest: float, second: float, slack: float) -> bool:
    """Of squared scores. It is wider than a tie, and spares most rows the square roots."""
    return second <= lowest * 1.001 + 1e4 * slack * slack


@helper
def _refresh(sums: Floats, terms: Floats, c: int, j: int) -> None:
    """With s = 1 / (n + 1) and central sums M, of which M₀ = n and M₁ = 0:

    n · Δ = n·s · ((n·s·δ)^p + Σ_{k=1..p} C(p, k) · M_{p−k} · (−s·δ)^k) − s · M_p
    """
    order = sums.shape[1] - 2
    source = c if sums[c, 0, j] > 0 else len(terms)
    n = sums[source, 0, j]
    s = 1 / (n + 1)
    terms[c, j, order + 1], terms[c, j, order + 2] = sums[source, order + 1, j], sums[source, 1, j]
    if order == 1:
        terms[c, j, 0], terms[c, j, 1] = 0.0, n * s
        return
    terms[c, j, 0] = -s * sums[source, order, j]
    binomial, power, leading = 1.0, n * s, n * s
    for k in range(1, order + 1):
        binomial = binomial * (order - k + 1) / k
        power *= -s
        leading *= n * s
        terms[c, j, k] = 0.0 if k == order - 1 else binomial * power * sums[source, order - k, j]
    terms[c, j, order] += leading


@helper
def _factor(bounds: Floats, j: int, order: int) -> float:
    span, power = bounds[1, j] - bounds[0, j], 1.0
    if not span > 0:
        return 0.0
    for _ in range(order):
        power *= span
    return 1 / power if 1 / LARGEST_POWER < power < LARGEST_POWER else math.nan


@helper
def _winner(X: Floats, i: int, sizes: Floats, scoring: Scoring, scores: Floats, row: int) -> int:
    terms, factors, slack = scoring.terms, scoring.factors, scoring.slack
    order, largest = terms.shape[2] - 3, 0.0
    for c in range(len(sizes)):
        largest = max(largest, sizes[c])
    lowest, second, winner = math.inf, math.inf, 0
    for c in range(len(sizes)):
        scores[row, c] = math.inf
        if sizes[c] >= SMALLEST_CLASS or (sizes[c] > 0 and largest < SMALLEST_CLASS):
            if order == 1:  # As a constant, it compiles to a much shorter loop.
                total = _squared_score(X, i, terms, factors, c, 1)
            else:
                total = _squared_score(X, i, terms, factors, c, order)
            if not total < math.inf:
                return UNSCORED
            scores[row, c] = total
            if total < lowest:
                lowest, second, winner = total, lowest, c
            elif total < second:
                second = total
    if _is_near_tie(lowest, second, slack):
        limit = math.sqrt(lowest) * TIE + slack
        for c in range(len(sizes) - 1, -1, -1):
            winner = c if math.sqrt(scores[row, c]) <= limit else winner
    return winner


@helper
def _squared_score(X: Floats, i: int, terms: Floats, factors: Floats, c: int, order: int) -> float:
    total = 0.0
    for j in range(X.shape[1]):
        if X[i, j] == X[i, j]:
            delta = X[i, j] - terms[c, j, order + 1] - terms[c, j, order + 2]
            term = terms[c, j, order] * delta
            if order > 1:
                for k in range(order - 1, 0, -1):
                    term = (term + terms[c, j, k]) * delta
                term += terms[c, j, 0]
            term *= factors[j]
            total += term * term
    return total
