"""Regularised discriminant analysis (Friedman, 1989), from the co-moments of all rows.

A row's displacement from each class's mean is measured in whitened units. The linear expert whitens
with the pooled covariance, and the quadratic one with the class's own, shrunk toward the pooled.
Leaving a row out takes a matrix of rank one from each covariance, which needs no new inverse.
"""

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.mdem.auto.comoments import CoMoments, feature_values
from mdem_ref.mdem.auto.linalg import whitener
from mdem_ref.mdem.auto.training import DEGREES_OF_FREEDOM, LEAST_VARIANCE, TrainingData, as_votes

# Per feature, the rows' worth of a simpler covariance that each one starts from: uncorrelated
# features for the pooled covariance, and the pooled covariance for a class's.
PRIOR_ROWS = 0.1
RIDGE = 1e-6  # Keeps duplicated columns apart, however many rows there are.


class Standardised:
    """The co-moments of the features that vary, each scaled to a variance of 1."""

    def __init__(self, training: TrainingData, comoments: CoMoments) -> None:
        self._marginals, self._features = training.marginals, comoments.features
        totals, total = training.totals, training.totals.sum()
        mean, covariance = comoments.mean[training.classes], comoments.covariance[training.classes]
        self._centre = totals @ mean / total
        spread = covariance.diagonal(axis1=1, axis2=2) + (mean - self._centre) ** 2
        variance = totals @ spread / total
        # Rounding leaves a trace of variance in a flag that is always 1.
        used = self._used = np.flatnonzero(variance > LEAST_VARIANCE + 1e-20 * self._centre**2)
        self._deviation = np.sqrt(variance[used])

        self.mean = (mean - self._centre)[:, used] / self._deviation
        self.scatter = covariance.take(used, axis=1).take(used, axis=2)
        self.scatter /= np.outer(self._deviation, self._deviation)
        self.scatter *= totals[:, None, None]
        self.prior = PRIOR_ROWS * max(len(used), 1)
        self.pooled = self.scatter.sum(axis=0) + (self.prior + RIDGE * total) * np.eye(len(used))
        self.residuals = self.values(training.X) - self.mean[training.y]

    def values(self, X: Floats) -> Floats:
        """(rows, features that vary), in standard deviations from the mean."""
        values = feature_values(X, self._marginals, self._features) - self._centre
        # A gap in an attribute that never had one tells nothing: its flags stand at their means.
        attributes = [attribute for attribute, _ in self._features]
        values[(np.isnan(X) & ~self._marginals.ever_missing)[:, attributes]] = 0
        result: Floats = values[:, self._used] / self._deviation
        return result


class Discriminant:
    """A class's scatter matrix is `_own_part` of its own plus `_pooled_part` of the pooled one."""

    def __init__(self, training: TrainingData, moments: Standardised, *, quadratic: bool) -> None:
        self._moments, self._log_prior = moments, training.log_prior
        all_rows = training.totals.sum() + moments.prior
        if quadratic:
            self._own_part, self._pooled_part = 1.0, moments.prior / all_rows
            shared = self._pooled_part * moments.pooled
            self._whiteners = [whitener(own + shared) for own in moments.scatter]
            self._rows = training.totals + moments.prior
        else:
            self._own_part, self._pooled_part = 0.0, 1.0
            self._whiteners = [whitener(moments.pooled)] * len(moments.mean)
            self._rows = np.full(len(moments.mean), all_rows)
        self.left_out_votes = self._left_out(training)

    def votes(self, X: Floats) -> Floats:
        """(rows, classes): floored log probabilities."""
        values = self._moments.values(X)
        distances = np.empty((len(X), len(self._whiteners)))
        for label, white in enumerate(self._whiteners):
            displacement = (values - self._moments.mean[label]) @ white
            distances[:, label] = np.vecdot(displacement, displacement)
        return as_votes(self._log_densities(distances, self._rows), self._log_prior)

    def _left_out(self, training: TrainingData) -> Floats:
        """In each class's units: a row is its own class's mean, a step away, plus a residual."""
        y, own, left_out_weight = training.y, training.membership, training.left_out_weight[:, None]
        residual_squared, product, step_squared = np.empty((3, *own.shape))
        for label, white in enumerate(self._whiteners):
            if label == 0 or self._own_part:
                residuals, means = self._moments.residuals @ white, self._moments.mean @ white
                lengths = np.vecdot(residuals, residuals)
            steps = means - means[label]
            residual_squared[:, label] = lengths
            product[:, label] = np.vecdot(residuals, steps[y])
            step_squared[:, label] = np.vecdot(steps, steps)[y]
        # Without the row, its class's mean moves away from it.
        stretch = 1 / (1 - left_out_weight / training.totals[y, None])
        lost = left_out_weight * stretch * (self._pooled_part + self._own_part * own)
        volume = np.maximum(1 - lost * residual_squared, 1e-12)
        distances = (residual_squared + 2 * product + step_squared).clip(0)
        distances += lost * (residual_squared + product) ** 2 / volume
        distances *= np.where(own, stretch**2, 1)
        densities = self._log_densities(
            distances, self._rows - left_out_weight * self._own_part * own
        )
        return as_votes(densities - np.log(volume) / 2, self._log_prior)

    def _log_densities(self, distances: Floats, rows: Floats) -> Floats:
        width = len(self._moments.pooled)
        log_determinants = [np.log(white.diagonal()).sum() for white in self._whiteners]
        tails = (DEGREES_OF_FREEDOM + width) * np.log1p(distances * rows / DEGREES_OF_FREEDOM)
        result: Floats = (width * np.log(rows) - tails) / 2 + log_determinants
        return result
