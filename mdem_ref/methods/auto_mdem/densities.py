"""The experts that give each class a t density: naive Bayes, and discriminant analysis.

A row's displacement from each class's mean is measured in whitened units. The linear expert whitens
with the pooled covariance, and the quadratic one with the class's own, shrunk toward the pooled.
Leaving a row out takes a matrix of rank one from each covariance, which needs no new inverse.
"""

from functools import cached_property

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.auto_mdem.fitted import Fitted
from mdem_ref.methods.auto_mdem.moments import CoMoments, Scales, feature_values, ratio
from mdem_ref.methods.auto_mdem.training import (
    DEGREES_OF_FREEDOM,
    LEAST_VARIANCE,
    TrainingData,
    as_votes,
    whitener,
)
from mdem_ref.runtime.kernels import blocks

PRIOR_ROWS = 4.0  # The rows' worth of all classes together that each class starts from.

# Per feature, the rows' worth of a simpler covariance that each one starts from: uncorrelated
# features for the pooled covariance, and the pooled covariance for a class's.
PRIOR_ROWS_PER_FEATURE = 0.1
RIDGE = 1e-6  # Keeps duplicated columns apart, however many rows there are.
_BAND = 12  # Whitened features that are worked out together.


class StudentNaiveBayes(Fitted):
    """The expert that takes the attributes to be independent within a class."""

    _marginals: Scales
    _log_prior: Floats
    _tables: dict[int, Floats]  # By nominal attribute: the weight by (class, label).
    _used: Ints  # The numbers that vary.
    _deviation: Floats
    _mean: Floats  # (classes, numbers that vary)
    _variance: Floats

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
        self._variance = self._smoothed(self._squares, self._count)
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
        scales = 1 / (DEGREES_OF_FREEDOM * self._variance)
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
        spreads = ~missing @ np.log(self._variance).T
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


class Standardised(Fitted):
    """The co-moments of the features that vary, each scaled to a variance of 1."""

    _marginals: Scales
    _features: Ints  # (features, 2), as in the co-moments.
    _centre: Floats
    _used: Ints
    _deviation: Floats

    def __init__(self, training: TrainingData, comoments: CoMoments) -> None:
        self._marginals = training.marginals
        self._features = np.array(comoments.features, np.int64).reshape(-1, 2)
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
        self.prior = PRIOR_ROWS_PER_FEATURE * max(len(used), 1)
        self.pooled = self.scatter.sum(axis=0) + (self.prior + RIDGE * total) * np.eye(len(used))
        self.residuals = self.values(training.X) - self.mean[training.y]

    def values(self, X: Floats) -> Floats:
        """(rows, features that vary), in standard deviations from the mean."""
        values = feature_values(X, self._marginals, self._features) - self._centre
        # A label that was never missing tells nothing by being so: its flags stand at their means.
        if (gaps := np.isnan(X) & ~self._marginals.ever_missing).any():
            values[gaps[:, self._features[:, 0]]] = 0
        result: Floats = values.take(self._used, axis=1) / self._deviation
        return result

    def unknown(self, X: Floats) -> Bools:
        """(rows, features that vary): True for a missing number that has no flag to say so."""
        gaps: Bools = self._marginals.unexpected_gaps(X).take(self._features[self._used, 0], axis=1)
        return gaps


class Discriminant(Fitted):
    """The linear or quadratic expert. A class's scatter mixes its own with the pooled one."""

    _moments: Standardised
    _log_prior: Floats
    _own_part: float  # Of a class's scatter: 0 in the linear expert.
    _rows: Floats  # By class: the weight behind its scatter.
    _whiteners: Floats
    _log_determinants: Floats
    _whitened_means: Floats

    def __init__(self, training: TrainingData, moments: Standardised, *, quadratic: bool) -> None:
        self._moments, self._log_prior = moments, training.log_prior
        all_rows = training.totals.sum() + moments.prior
        if quadratic:
            self._own_part, self._pooled_part = 1.0, moments.prior / all_rows
            shared = self._pooled_part * moments.pooled
            self._whiteners = np.stack([whitener(own + shared) for own in moments.scatter])
            self._rows = training.totals + moments.prior
        else:
            self._own_part, self._pooled_part = 0.0, 1.0
            self._whiteners = whitener(moments.pooled)[None]
            self._rows = np.full(len(moments.mean), all_rows)
        self._log_determinants = np.log(self._whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1)
        self._whitened_means = (moments.mean[:, None] @ self._whiteners)[:, 0]
        self.left_out_votes = self._left_out(training)

    def votes(self, X: Floats) -> Floats:
        """(rows, classes): floored log probabilities."""
        values, unknown = self._moments.values(X), self._moments.unknown(X)
        densities = np.empty((len(X), len(self._rows)))
        for rows in _with_equal_patterns(unknown):
            densities[rows] = self._marginal_densities(values[rows], unknown[rows[0]])
        return as_votes(densities, self._log_prior)

    def _marginal_densities(self, values: Floats, unknown: Bools) -> Floats:
        """Log densities of the known features alone.

        Leaving features out is to ignore the whitened directions in which they move a row.
        """
        if not unknown.any():
            densities = _joint_log_densities(self._distances(values), self._rows, len(unknown))
            densities += self._log_determinants
            return densities
        directions, triangles = np.linalg.qr(self._whiteners[:, unknown].mT)
        sides = np.abs(triangles.diagonal(axis1=1, axis2=2))
        distances = np.empty((len(values), len(self._rows)))
        for label, mean in enumerate(self._whitened_means):
            own = label if self._own_part else 0
            if label == own:
                whitened = values @ self._whiteners[own]
            displacement = whitened - mean
            displacement -= displacement @ directions[own] @ directions[own].T
            distances[:, label] = np.vecdot(displacement, displacement)
        densities = _joint_log_densities(distances, self._rows, int((~unknown).sum()))
        result: Floats = densities + self._log_determinants - np.log(sides).sum(axis=1)
        return result

    def _distances(self, values: Floats) -> Floats:
        """(rows, classes): the squared length of the whitened displacement from each mean."""
        means = self._whitened_means
        if not self._own_part:
            whitened = values @ self._whiteners[0]
            squares = np.vecdot(whitened, whitened)[:, None] + np.vecdot(means, means)
            result: Floats = (squares - 2 * whitened @ means.T).clip(0)
            return result
        inputs = np.vstack([np.ones(len(values)), values.T])
        distances = np.zeros((len(means), len(values)))
        for band in self._bands:
            part = (band @ inputs[: band.shape[1]]).reshape(len(means), -1, len(values))
            distances += np.einsum("cfr,cfr->cr", part, part)
        return distances.T

    @cached_property
    def _bands(self) -> list[Floats]:
        """The whiteners of all classes, after a column that subtracts the mean, in bands.

        They are triangular, so each band needs only the features up to its own end.
        """
        affine = np.concatenate([-self._whitened_means[:, :, None], self._whiteners.mT], axis=2)
        bands = (affine[:, band, : band.stop + 1] for band in blocks(affine.shape[1], _BAND))
        return [band.reshape(-1, band.shape[2]) for band in bands]

    def _left_out(self, training: TrainingData) -> Floats:
        """Leave-one-out votes. A displacement is the step between two means plus a residual."""
        y, own, left_out_weight = training.y, training.membership, training.left_out_weight[:, None]
        residual_squared, product, step_squared = np.empty((3, *own.shape))
        for label in range(len(self._rows)):
            if label < len(self._whiteners):
                white = self._whiteners[label]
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
        rows = self._rows - left_out_weight * self._own_part * own
        densities = _joint_log_densities(distances, rows, len(self._moments.pooled))
        return as_votes(densities + self._log_determinants - np.log(volume) / 2, self._log_prior)


def _joint_log_densities(distances: Floats, rows: Floats, width: int) -> Floats:
    """Of Student's t, but for the determinant. `distances` are by the scatter of `rows` rows."""
    tails = (DEGREES_OF_FREEDOM + width) * np.log1p(distances * rows / DEGREES_OF_FREEDOM)
    result: Floats = (width * np.log(rows) - tails) / 2
    return result


def _with_equal_patterns(flags: Bools) -> list[Ints]:
    """The row numbers, in groups whose flags are the same."""
    if not flags.any():
        return [np.arange(len(flags))] if len(flags) else []
    groups: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(flags):
        groups.setdefault(pattern.tobytes(), []).append(row)
    return [np.array(rows) for rows in groups.values()]
