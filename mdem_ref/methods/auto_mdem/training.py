"""A summary as the experts need it, and the conventions and algebra that they share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.auto_mdem.moments import Marginals
from mdem_ref.methods.auto_mdem.summary import Summary

DEGREES_OF_FREEDOM = 10  # Of the t densities. Their tails keep an outlier from settling a verdict.
LEAST_VARIANCE = 1e-200  # In squared spans. Less than this is a constant.
PROBABILITY_FLOOR = 1e-3  # Added to each probability, so that no one expert can rule a class out.
NEGLIGIBLE_WEIGHT = 1e-12  # Of the heaviest row's weight.
GROUPS = 4  # Of the judged rows, by their hashes. Each tree leaves out one of them.


@dataclass(frozen=True)
class TrainingData:
    """About the classes that have rows, numbered afresh, with weights counted in rows."""

    marginals: Marginals
    classes: Ints  # Their places in `marginals`.
    unit: float  # The weight of one row in `marginals`.
    totals: Floats  # The weight of each class.
    X: Floats  # The sample.
    y: Ints
    hashes: Ints
    own_weights: Floats
    weights: Floats  # What each row of the sample stands for.
    left_out_weight: Floats  # What leaving it out takes from its class: a row, or at most half.
    left_out_share: Floats  # The share of its weight that leaving it out takes from the sample.

    @classmethod
    def of(cls, summary: Summary, *, large: bool = False) -> Self:
        """What the experts learn from a summary that has rows, with either of its samples."""
        marginals = summary.marginals
        sample = summary.large.drawn if large and summary.large else summary.sample
        heaviest = sample.weights.max()
        sample = sample.take(sample.weights > NEGLIGIBLE_WEIGHT * heaviest)
        classes, y = np.unique(sample.y, return_inverse=True)
        unit = min(float(heaviest), 1)  # Weights that sum to 1 are shares, and not tiny counts.
        if large:  # Trees leave out all copies of a row, so a table given twice must count once.
            unit = max(unit, float(sample.weights.min()))
        totals = marginals.weight[classes] / unit
        weights = sample.representative_weights(marginals.weight) / unit
        one_row = np.minimum(sample.weights / unit, np.minimum(totals[y] / 2, 1))
        # Its other copies would stay, but in a thinned class only if there were enough of them.
        thinning = totals / np.bincount(y, weights)
        share = np.minimum(thinning[y] * unit / sample.weights, 1)
        by_row = sample.X, y, sample.hashes, sample.weights / unit, weights, one_row, share
        return cls(marginals, classes, unit, totals, *by_row)

    def take(self, rows: Bools) -> Self:
        """These rows of the sample, which include some of every class."""
        by_row = "X", "y", "hashes", "own_weights", "weights", "left_out_weight", "left_out_share"
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    def in_true_shares(self, rows: Bools) -> Self:
        """These rows, of every class, reweighted to give each class its share of all the data."""
        part = self.take(rows)
        scale = part.thinning * (part.weights.sum() / part.totals.sum())
        return replace(part, weights=part.weights * scale[part.y])

    @property
    def thinning(self) -> Floats:
        """Each class's whole weight over its weight in the sample."""
        return self.totals / np.bincount(self.y, self.weights)

    @property
    def can_be_left_out(self) -> Bools:
        """By row of the sample. The lone row of a class cannot."""
        usable: Bools = self.totals[self.y] > 2 * self.left_out_weight
        return usable

    @property
    def membership(self) -> Bools:
        """(rows of the sample, classes): True at each row's own class."""
        membership: Bools = self.y[:, None] == np.arange(len(self.classes))
        return membership

    @property
    def log_prior(self) -> Floats:
        """The log share of each class in the sample, which is more even than the data."""
        weight = np.bincount(self.y, self.weights)
        logs: Floats = np.log(weight / weight.sum())
        return logs


def log_softmax(scores: Floats) -> Floats:
    """Scores of shape (rows, classes) as log probabilities."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result


def as_votes(log_densities: Floats, log_prior: Floats) -> Floats:
    """Bayes' rule, as log probabilities that are raised by PROBABILITY_FLOOR."""
    return np.log(np.exp(log_softmax(log_densities + log_prior)) + PROBABILITY_FLOOR)


def whitener(matrix: Floats) -> Floats:
    """The upper triangular W for which W @ W.T is the inverse of a positive definite matrix.

    Working by halves turns most of it into matrix products, several times quicker than `inv`.
    """
    white = np.zeros(matrix.shape)
    _fill(white, matrix)
    return white


def _fill(white: Floats, matrix: Floats) -> None:
    if len(matrix) <= 32:
        white[:] = np.linalg.inv(np.linalg.cholesky(matrix).T)
        return
    top, bottom = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    _fill(white[top, top], matrix[top, top])
    link = white[top, top].T @ matrix[top, bottom]
    _fill(white[bottom, bottom], matrix[bottom, bottom] - link.T @ link)
    white[top, bottom] = white[top, top] @ -link @ white[bottom, bottom]
