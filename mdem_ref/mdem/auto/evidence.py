"""A summary as the experts need it, and the conventions that they share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.mdem.auto.margins import Margins
from mdem_ref.mdem.auto.summary import Summary

DEGREES_OF_FREEDOM = 10  # Of the t densities. Their tails keep an outlier from settling a verdict.
LEAST_VARIANCE = 1e-200  # In squared spans. Less than this is a constant.
DOUBT = 1e-3  # Added to each probability, so that no one expert can rule a class out.
FORGOTTEN = 1e-12  # Of the heaviest row's weight.


@dataclass(frozen=True)
class Evidence:
    """About the classes that have rows, numbered afresh, with weights counted in rows."""

    margins: Margins
    classes: Ints  # Their places in `margins`.
    unit: float  # The weight of one row in `margins`.
    totals: Floats  # The weight of each class.
    X: Floats  # The sample.
    y: Ints
    weights: Floats  # What each row of the sample stands for.
    held: Floats  # What leaving it out takes from its class: one row, and at most half the class.
    share_out: Floats  # The share of its weight that leaving it out takes from the sample.

    @classmethod
    def of(cls, summary: Summary) -> Self:
        margins, heaviest = summary.margins, summary.sample.weights.max()
        sample = summary.sample.take(summary.sample.weights > FORGOTTEN * heaviest)
        classes, y = np.unique(sample.y, return_inverse=True)
        unit = min(float(heaviest), 1)  # Weights that sum to 1 are shares, and not tiny counts.
        totals, weights = margins.weight[classes] / unit, sample.evened(margins.weight) / unit
        held = np.minimum(sample.weights / unit, np.minimum(totals[y] / 2, 1))
        # Its other copies would stay, but in a thinned class only if there were enough of them.
        thinning = totals / np.bincount(y, weights)
        share_out = np.minimum(thinning[y] * unit / sample.weights, 1)
        return cls(margins, classes, unit, totals, sample.X, y, weights, held, share_out)

    @property
    def membership(self) -> Bools:
        membership: Bools = self.y[:, None] == np.arange(len(self.classes))
        return membership

    @property
    def log_prior(self) -> Floats:
        """Of the classes in the sample, which is more even than the data."""
        weight = np.bincount(self.y, self.weights)
        logs: Floats = np.log(weight / weight.sum())
        return logs


def log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=1, keepdims=True)
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result


def as_votes(log_densities: Floats, log_prior: Floats) -> Floats:
    return np.log(np.exp(log_softmax(log_densities + log_prior)) + DOUBT)
