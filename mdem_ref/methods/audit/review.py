"""Which rows to review, and what the reviewed rows say about the others.

People err near class boundaries, where the data alone cannot tell their mistakes from overlap. A
review can. Being wrong is fitted, by Bayesian logistic regression, to the figures that rank the
rows. So rows may be chosen by rank, and where none was reviewed the interval stays wide.
docs/spec/audit.md states every step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints

ASKED = 50

_SURE = 0.7  # The chance above which a review can vouch for flags that overlap could explain.
_MOST_LEVELS = 200  # The labels, and the pairs of classes, that get a term of their own.
_MOST_ROWS = 2000  # That are fitted, and that stand for the rest in the interval.
_DRAWS = 1000
_STEPS = 15


def rows_to_ask(p_wrong: Floats, doubt: Floats, count: int = ASKED) -> Ints:
    """Rows from all along the ranking: most where the verdict is open, or an error likely.

    `doubt` is the log of the learner's odds on a row's likeliest other class, against its label.
    """
    if len(p_wrong) <= count:
        return np.arange(len(p_wrong))
    chance = (p_wrong + _logistic(doubt)) / 2
    order, spread = np.argsort(-chance, kind="stable"), np.sqrt(chance * (1 - chance))
    shares = (chance / chance.sum() + 2 * spread / spread.sum())[order]
    # No row is asked twice, so what the largest shares have beyond 1 goes to the others.
    rests = np.sort(shares).cumsum()[::-1][:count]
    shares = np.minimum(shares * ((count - np.arange(count)) / rests).max(), 1)
    return order[np.searchsorted(shares.cumsum(), np.arange(count) + 0.5)]


@dataclass(frozen=True)
class Lesson:
    """What a review teaches.

    Attributes:
        p_wrong: Each row's new chance, which is 0 or 1 if it was reviewed.
        vouched: The rows as suspect as reviewed ones of which most proved wrong.
        interval: The 95% interval of the share of all the labels that are wrong.
    """

    p_wrong: Floats
    vouched: Bools
    interval: tuple[float, float]


def learn(
    p_wrong: Floats, doubt: Floats, y: Ints, suggested: Ints, reviewed: Bools, wrong: Bools
) -> Lesson:
    """Every array has an entry for each row. `wrong` marks the reviewed rows that proved so."""
    start, terms = _prior(p_wrong, doubt, y, suggested)
    known = _spread(reviewed, start)
    best, draws = _fit(start[known], terms(known), wrong[known])
    blocks = np.array_split(np.arange(len(y)), len(y) // _MOST_ROWS + 1)
    chances = _logistic(start + np.concatenate([terms(rows) @ best for rows in blocks]))
    proof = reviewed & (chances > _SURE)
    # A one-sided test, at 5%, that more than half of them were wrong.
    is_proved = 2 * wrong[proof].sum() - 1 - proof.sum() > 1.645 * np.sqrt(proof.sum())
    vouched = chances >= (chances[proof].min() if is_proved else np.inf)
    chances[reviewed] = wrong[reviewed]

    others = _spread(~reviewed, start)
    drawn = _logistic(start[others, None] + terms(others) @ draws.T) / max(len(others), 1)
    # For all that the review shows, rows less suspect than each error that it found hold none.
    shown = start[others] >= start[wrong].min(initial=np.inf)
    generator, count = np.random.default_rng(1), (~reviewed).sum()
    low = np.quantile(generator.binomial(count, drawn[shown].sum(axis=0).clip(0, 1)), 0.025)
    high = np.quantile(generator.binomial(count, drawn.sum(axis=0).clip(0, 1)), 0.975)
    return Lesson(chances, vouched, ((wrong.sum() + low) / len(y), (wrong.sum() + high) / len(y)))


def _prior(
    p_wrong: Floats, doubt: Floats, y: Ints, suggested: Ints
) -> tuple[Floats, Callable[[Ints], Floats]]:
    """Each row's log odds before the review, and some rows' terms, with standard normal weights.

    They start halfway between the audit's own, and those of errors that follow the learner's doubt.
    """
    bounded = np.clip(p_wrong, 0.0025, 0.9975)
    own, by_doubt = np.log(bounded / (1 - bounded)), (doubt - 1) / 2
    rank = np.searchsorted(np.sort(doubt), doubt) / len(y)
    bends = np.maximum(1 - np.abs(4 * rank[:, None] - np.arange(5)), 0)
    figures = np.column_stack([np.full(len(y), 1.2), 0.5 * doubt, 0.6 * (own - by_doubt), bends])
    factors = [(codes, _commonest(codes)) for codes in (y, y * (suggested.max() + 1) + suggested)]

    def terms(rows: Ints) -> Floats:
        marks = (0.8 * (codes[rows, None] == levels) for codes, levels in factors)
        return np.hstack([figures[rows], *marks])

    return (own + by_doubt) / 2, terms


def _commonest(codes: Ints) -> Ints:
    levels, sizes = np.unique(codes, return_counts=True)
    return levels[np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]]


def _fit(start: Floats, terms: Floats, wrong: Bools) -> tuple[Floats, Floats]:
    """The likeliest weights, and draws from their posterior, one a row."""

    def loss(weights: Floats) -> Any:
        log_odds = start + weights @ terms.T
        return np.logaddexp(0, log_odds).sum(-1) - log_odds @ wrong + (weights**2).sum(-1) / 2

    best = np.zeros(terms.shape[1])
    for _ in range(_STEPS):  # Newton's method, with the best of several lengths for each step.
        chances = _logistic(start + terms @ best)
        curvature = (terms.T * chances * (1 - chances)) @ terms + np.eye(len(best))
        step = np.linalg.solve(curvature, (wrong - chances) @ terms - best)
        tried = best + np.outer(0.5 ** np.arange(10), step)
        best = tried[loss(tried).argmin()]
    root, generator = np.linalg.inv(np.linalg.cholesky(curvature)), np.random.default_rng(0)
    # The normal approximation is far too wide where few rows proved wrong. Metropolis steps that
    # would keep it (preconditioned Crank-Nicolson) take each draw on to the true posterior.
    draws, misfit = np.zeros((_DRAWS, len(best))), np.full(_DRAWS, np.inf)
    for kept in 0, *[0.8] * _STEPS:
        moved = kept * draws + np.sqrt(1 - kept**2) * generator.normal(size=draws.shape)
        new_misfit = loss(best + moved @ root) - (moved**2).sum(axis=1) / 2
        taken = new_misfit < misfit + generator.exponential(size=_DRAWS)
        draws[taken], misfit[taken] = moved[taken], new_misfit[taken]
    return best, best + draws @ root


def _spread(rows: Bools, log_odds: Floats) -> Ints:
    """These rows or, if they are many, some at even steps along the ranking."""
    step = rows.sum() // _MOST_ROWS + 1
    order = np.argsort(log_odds[rows], kind="stable")
    return np.asarray(np.flatnonzero(rows)[order[step // 2 :: step]])


def _logistic(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
