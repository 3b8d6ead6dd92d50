"""Naive Bayes, from the marginals of all rows. It is cheap at any width and number of labels."""

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.mdem.auto.marginals import ratio
from mdem_ref.mdem.auto.training import DEGREES_OF_FREEDOM, LEAST_VARIANCE, TrainingData, as_votes

PRIOR_ROWS = 4.0  # The rows' worth of all classes together that each class starts from.


class StudentNaiveBayes:
    """The expert that takes the attributes to be independent within a class."""

    def __init__(self, training: TrainingData) -> None:
        marginals, classes = training.marginals, training.classes
        self._marginals, self._log_prior = marginals, training.log_prior
        self._tables = {
            attribute: marginals.labels[attribute][classes] / training.unit
            for attribute, labels in marginals.seen_labels.items()
            if len(labels) > 1
        }
        count = marginals.count[classes] / training.unit
        mean = marginals.scaled(marginals.mean[classes])
        mean[count == 0] = 0
        overall = ratio((count * (marginals.variance[classes] + mean**2)).sum(0), count.sum(0))
        self._used = np.flatnonzero(overall > LEAST_VARIANCE)
        self._deviation = np.sqrt(overall[self._used])
        self._count, self._mean = count[:, self._used], mean[:, self._used] / self._deviation
        self._squares = (count * marginals.variance[classes])[:, self._used] / overall[self._used]
        self._pooled = (self._squares.sum(axis=0) + 1) / (self._count.sum(axis=0) + 1)
        self.left_out_votes = self._left_out(training)

    def votes(self, X: Floats) -> Floats:
        """(rows, classes): floored log probabilities."""
        densities = self._of_numbers(self._values(X))
        return as_votes(densities + self._of_labels(X, np.zeros(densities.shape)), self._log_prior)

    def _left_out(self, training: TrainingData) -> Floats:
        values, y, weight = self._values(training.X), training.y, training.left_out_weight[:, None]
        count, residual = self._count[y], values - self._mean[y]
        rest = (count - weight).clip(0)
        alone = rest <= 1e-9 * count
        displacement = np.where(alone, values, residual * ratio(count, rest))
        squares = (self._squares[y] - weight * residual * displacement).clip(0) * ~alone
        densities = self._of_numbers(values)
        densities[np.arange(len(y)), y] = _independent_log_density(
            displacement, self._smoothed(squares, rest)
        )
        densities += self._of_labels(training.X, weight * training.membership)
        return as_votes(densities, self._log_prior)

    def _values(self, X: Floats) -> Floats:
        numbers = self._marginals.scaled(X[:, self._marginals.numeric])
        values: Floats = numbers[:, self._used] / self._deviation
        return values

    def _smoothed(self, squares: Floats, count: Floats) -> Floats:
        variance: Floats = (squares + PRIOR_ROWS * self._pooled) / (count + PRIOR_ROWS)
        return variance

    def _of_numbers(self, values: Floats) -> Floats:
        """The numbers' log density in each class. One log of a product is quicker than a sum."""
        missing = np.isnan(values)
        any_missing, terms = missing.any(), np.empty(values.shape, order="F")
        values, tails = np.asfortranarray(values), np.empty((len(values), len(self._mean)))
        variance = self._smoothed(self._squares, self._count)
        scales = 1 / (DEGREES_OF_FREEDOM * variance)
        with np.errstate(over="ignore"):
            for label, (mean, scale) in enumerate(zip(self._mean, scales, strict=True)):
                np.square(np.subtract(values, mean, out=terms), out=terms)
                terms *= scale
                terms += 1
                if any_missing:
                    np.fmax(terms, 1, out=terms)
                tails[:, label] = np.log(terms.prod(axis=1))
                if len(overflown := np.flatnonzero(np.isinf(tails[:, label]))):
                    tails[overflown, label] = np.log(terms[overflown]).sum(axis=1)
        spreads = ~missing @ np.log(variance).T
        densities: Floats = -(spreads + (DEGREES_OF_FREEDOM + 1) * tails) / 2
        return densities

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


def _independent_log_density(displacement: Floats, variance: Floats) -> Floats:
    """Of independent Student's t densities, but for a constant. NaN adds nothing."""
    tail = np.log1p(displacement**2 / (DEGREES_OF_FREEDOM * variance))
    result: Floats = -np.nansum(np.log(variance) + (DEGREES_OF_FREEDOM + 1) * tail, axis=1) / 2
    return result
