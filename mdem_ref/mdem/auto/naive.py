"""Naive Bayes, from the marginals of all rows. It is cheap at any width and number of labels."""

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.mdem.auto.marginals import ratio
from mdem_ref.mdem.auto.training import DEGREES_OF_FREEDOM, LEAST_VARIANCE, TrainingData, as_votes

PRIOR_ROWS = 4.0  # The rows' worth of all classes together that each class starts from.


class NaiveBayes:
    """The expert that takes the attributes to be independent within a class."""

    def __init__(self, training: TrainingData) -> None:
        marginals, classes = training.marginals, training.classes
        self._marginals, self._log_prior = marginals, training.log_prior
        self._tables = {
            attribute: marginals.labels[attribute][classes] / training.unit
            for attribute, labels in marginals.seen_labels.items()
            if len(labels) > 1
        }
        count, mean = (
            marginals.count[classes] / training.unit,
            marginals.scaled(marginals.mean[classes]),
        )
        mean[count == 0] = 0
        overall = ratio((count * (marginals.variance[classes] + mean**2)).sum(0), count.sum(0))
        self._used = np.flatnonzero(overall > LEAST_VARIANCE)
        self._deviation = np.sqrt(overall[self._used])
        self._count, self._mean = count[:, self._used], mean[:, self._used] / self._deviation
        self._squares = (count * marginals.variance[classes])[:, self._used] / overall[self._used]
        self._pooled = (self._squares.sum(axis=0) + 1) / (self._count.sum(axis=0) + 1)
        self.left_out_votes = self._votes(
            training.X, training.left_out_weight[:, None] * training.membership
        )

    def votes(self, X: Floats) -> Floats:
        """(rows, classes): floored log probabilities."""
        return self._votes(X, np.zeros((len(X), len(self._count))))

    def _votes(self, X: Floats, left_out_weight: Floats) -> Floats:
        """`left_out_weight` is the weight of each row to leave out of each class."""
        return as_votes(
            self._of_numbers(X, left_out_weight) + self._of_labels(X, left_out_weight),
            self._log_prior,
        )

    def _of_numbers(self, X: Floats, left_out_weight: Floats) -> Floats:
        values = (
            self._marginals.scaled(X[:, self._marginals.numeric])[:, self._used] / self._deviation
        )
        densities = np.empty(left_out_weight.shape)
        for label, (count, mean, squares) in enumerate(
            zip(self._count, self._mean, self._squares, strict=True)
        ):
            densities[:, label] = self._log_density(values - mean, count, squares)
            own = np.flatnonzero(left_out_weight[:, label])
            residual, rest = values[own] - mean, (count - left_out_weight[own, label, None]).clip(0)
            alone = rest <= 1e-9 * count
            displacement = np.where(alone, values[own], residual * ratio(count, rest))
            fewer = squares - left_out_weight[own, label, None] * residual * displacement
            densities[own, label] = self._log_density(displacement, rest, fewer.clip(0) * ~alone)
        return densities

    def _log_density(self, displacement: Floats, count: Floats, squares: Floats) -> Floats:
        variance = (squares + PRIOR_ROWS * self._pooled) / (count + PRIOR_ROWS)
        tail = np.log1p(displacement**2 / (DEGREES_OF_FREEDOM * variance))
        result: Floats = -np.nansum(np.log(variance) + (DEGREES_OF_FREEDOM + 1) * tail, axis=1) / 2
        return result

    def _of_labels(self, X: Floats, left_out_weight: Floats) -> Floats:
        densities, everyone = np.zeros(left_out_weight.shape), np.ones(left_out_weight.shape[1])
        for attribute, table in self._tables.items():
            known = ~np.isnan(X[:, attribute])
            counts = table.T[np.where(known, X[:, attribute], 0).astype(np.int64)] - left_out_weight
            totals = table.sum(axis=1) - left_out_weight
            common = ratio(counts @ everyone, totals @ everyone) * known
            chances = (counts + PRIOR_ROWS * common[:, None]) / (totals + PRIOR_ROWS)
            # A missing label favours no class, and nor does one that no other row has had.
            densities += np.log(chances.clip(1e-300)) * (common > 1e-12)[:, None]
        return densities
