"""Naive Bayes, from the margins of all rows. It is cheap at any width and any number of labels."""

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.mdem.auto.evidence import DEGREES_OF_FREEDOM, LEAST_VARIANCE, Evidence, as_votes
from mdem_ref.mdem.auto.margins import ratio

PRIOR_ROWS = 4.0  # The rows' worth of all classes together that each class starts from.


class NaiveBayes:
    def __init__(self, evidence: Evidence) -> None:
        margins, classes = evidence.margins, evidence.classes
        self._margins, self._log_prior = margins, evidence.log_prior
        self._tables = {
            attribute: margins.labels[attribute][classes] / evidence.unit
            for attribute, labels in margins.seen_labels.items()
            if len(labels) > 1
        }
        count, mean = margins.count[classes] / evidence.unit, margins.scaled(margins.mean[classes])
        mean[count == 0] = 0
        overall = ratio((count * (margins.variance[classes] + mean**2)).sum(0), count.sum(0))
        self._used = np.flatnonzero(overall > LEAST_VARIANCE)
        self._deviation = np.sqrt(overall[self._used])
        self._count, self._mean = count[:, self._used], mean[:, self._used] / self._deviation
        self._squares = (count * margins.variance[classes])[:, self._used] / overall[self._used]
        self._pooled = (self._squares.sum(axis=0) + 1) / (self._count.sum(axis=0) + 1)
        self.left_out = self._votes(evidence.X, evidence.held[:, None] * evidence.membership)

    def votes(self, X: Floats) -> Floats:
        return self._votes(X, np.zeros((len(X), len(self._count))))

    def _votes(self, X: Floats, held: Floats) -> Floats:
        """`held` is the weight of each row to leave out of each class."""
        return as_votes(self._of_numbers(X, held) + self._of_labels(X, held), self._log_prior)

    def _of_numbers(self, X: Floats, held: Floats) -> Floats:
        values = self._margins.scaled(X[:, self._margins.numeric])[:, self._used] / self._deviation
        densities = np.empty(held.shape)
        for label, (count, mean, squares) in enumerate(
            zip(self._count, self._mean, self._squares, strict=True)
        ):
            densities[:, label] = self._log_density(values - mean, count, squares)
            own = np.flatnonzero(held[:, label])
            residual, rest = values[own] - mean, (count - held[own, label, None]).clip(0)
            alone = rest <= 1e-9 * count
            displacement = np.where(alone, values[own], residual * ratio(count, rest))
            fewer = squares - held[own, label, None] * residual * displacement
            densities[own, label] = self._log_density(displacement, rest, fewer.clip(0) * ~alone)
        return densities

    def _log_density(self, displacement: Floats, count: Floats, squares: Floats) -> Floats:
        variance = (squares + PRIOR_ROWS * self._pooled) / (count + PRIOR_ROWS)
        tail = np.log1p(displacement**2 / (DEGREES_OF_FREEDOM * variance))
        result: Floats = -np.nansum(np.log(variance) + (DEGREES_OF_FREEDOM + 1) * tail, axis=1) / 2
        return result

    def _of_labels(self, X: Floats, held: Floats) -> Floats:
        densities, everyone = np.zeros(held.shape), np.ones(held.shape[1])
        for attribute, table in self._tables.items():
            known = ~np.isnan(X[:, attribute])
            counts = table.T[np.where(known, X[:, attribute], 0).astype(np.int64)] - held
            totals = table.sum(axis=1) - held
            common = ratio(counts @ everyone, totals @ everyone) * known
            chances = (counts + PRIOR_ROWS * common[:, None]) / (totals + PRIOR_ROWS)
            # A missing label favours no class, and nor does one that no other row has had.
            densities += np.log(chances.clip(1e-300)) * (common > 1e-12)[:, None]
        return densities
