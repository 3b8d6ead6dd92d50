"""Regularised discriminant analysis (Friedman, 1989), from the co-moments of all rows.

A row's displacement from each class's mean is measured in whitened units. The linear expert whitens
with the pooled covariance, and the quadratic one with the class's own, shrunk toward the pooled.
Leaving a row out takes a matrix of rank one from each covariance, which needs no new inverse.
"""

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.mdem.auto.comoments import CoMoments, feature_values
from mdem_ref.mdem.auto.evidence import DEGREES_OF_FREEDOM, LEAST_VARIANCE, Evidence, as_votes
from mdem_ref.mdem.auto.linalg import whitener

# Per feature, the rows' worth of a simpler covariance that each one starts from: uncorrelated
# features for the pooled covariance, and the pooled covariance for a class's.
PRIOR_ROWS = 0.1
RIDGE = 1e-6  # Keeps duplicated columns apart, however many rows there are.


class Discriminant:
    def __init__(self, evidence: Evidence, comoments: CoMoments, *, quadratic: bool) -> None:
        self._margins, self._features = evidence.margins, comoments.features
        self._log_prior = evidence.log_prior
        totals, total = evidence.totals, evidence.totals.sum()
        mean, covariance = comoments.mean[evidence.classes], comoments.covariance[evidence.classes]
        self._centre = totals @ mean / total
        spread = covariance.diagonal(axis1=1, axis2=2) + (mean - self._centre) ** 2
        variance = totals @ spread / total
        # Rounding leaves a trace of variance in a flag that is always 1.
        self._used = np.flatnonzero(variance > LEAST_VARIANCE + 1e-20 * self._centre**2)
        self._deviation = np.sqrt(variance[self._used])
        self._mean = (mean - self._centre)[:, self._used] / self._deviation
        scatter = covariance[:, self._used][:, :, self._used] * totals[:, None, None]
        scatter /= np.outer(self._deviation, self._deviation)

        prior = PRIOR_ROWS * max(len(self._used), 1)
        pooled = scatter.sum(axis=0) + (prior + RIDGE * total) * np.eye(len(self._used))
        if quadratic:
            self._own_part, self._pooled_part = 1.0, prior / (total + prior)
            self._whiteners = [whitener(each + self._pooled_part * pooled) for each in scatter]
            self._rows = totals + prior
        else:
            self._own_part, self._pooled_part = 0.0, 1.0
            self._whiteners = [whitener(pooled)] * len(totals)
            self._rows = np.full(len(totals), total + prior)
        self.left_out = self._left_out(evidence)

    def votes(self, X: Floats) -> Floats:
        values = self._standardised(X)
        densities = np.empty((len(X), len(self._mean)))
        for label, white in enumerate(self._whiteners):
            displacement = (values - self._mean[label]) @ white
            distance = np.vecdot(displacement, displacement)
            densities[:, label] = self._log_density(label, distance, self._rows[label])
        return as_votes(densities, self._log_prior)

    def _left_out(self, evidence: Evidence) -> Floats:
        y, held = evidence.y, evidence.held
        residuals = self._standardised(evidence.X) - self._mean[y]
        recoil = evidence.totals[y] / (evidence.totals[y] - held)  # Its class's mean moves away.
        densities = np.empty((len(y), len(self._mean)))
        for label, white in enumerate(self._whiteners):
            own = y == label
            if label == 0 or self._own_part:
                residual, means = residuals @ white, self._mean @ white
                length = np.vecdot(residual, residual)
            steps = means - means[label]
            along = (residual @ steps.T)[np.arange(len(y)), y]
            distance = length + 2 * along + np.vecdot(steps, steps)[y]
            stretch = np.where(own, recoil, 1)
            lost = held * recoil * (self._pooled_part + self._own_part * own)
            volume = np.maximum(1 - lost * length, 1e-12)
            distance = stretch**2 * (distance.clip(0) + lost * (length + along) ** 2 / volume)
            rows = self._rows[label] - held * self._own_part * own
            densities[:, label] = self._log_density(label, distance, rows) - np.log(volume) / 2
        return as_votes(densities, self._log_prior)

    def _log_density(self, label: int, distance: Floats, rows: Floats) -> Floats:
        width = len(self._used)
        scale = np.log(self._whiteners[label].diagonal()).sum() + width / 2 * np.log(rows)
        tail = (DEGREES_OF_FREEDOM + width) / 2 * np.log1p(distance * rows / DEGREES_OF_FREEDOM)
        result: Floats = scale - tail
        return result

    def _standardised(self, X: Floats) -> Floats:
        values = feature_values(X, self._margins, self._features) - self._centre
        # A gap in an attribute that never had one tells nothing: its flags stand at their means.
        attributes = [attribute for attribute, _ in self._features]
        values[(np.isnan(X) & ~self._margins.gaps)[:, attributes]] = 0
        result: Floats = values[:, self._used] / self._deviation
        return result
