"""Each part against the slow, plain way to work it out."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

from mdem_ref.methods.auto_mdem import blend
from mdem_ref.methods.auto_mdem import densities as discriminant
from mdem_ref.methods.auto_mdem import densities as naive
from mdem_ref.methods.auto_mdem import kernel_ridge as kernel
from mdem_ref.methods.auto_mdem.kernel_ridge import Distance
from mdem_ref.methods.auto_mdem.moments import MISSING, VALUE
from mdem_ref.methods.auto_mdem.sample import Sample
from mdem_ref.methods.auto_mdem.training import DEGREES_OF_FREEDOM, TrainingData, as_votes, whitener
from tests.methods.auto_mdem.rows import mixed, model


def summary_of(X, y, weights=None, **options):
    return model(**options).fit(X, y, weights)._summary


@pytest.mark.parametrize("size", [0, 1, 32, 33, 131])
def test_the_whitener_inverts(size):
    root = np.random.default_rng(size).normal(size=(size, size))
    matrix = root @ root.T + np.eye(size)
    white = whitener(matrix)
    np.testing.assert_allclose(white @ white.T, np.linalg.inv(matrix), atol=1e-12)
    assert not np.tril(white, -1).any()


@pytest.mark.parametrize("half_life", [None, 60])
def test_moments_learned_in_chunks_are_those_of_the_rows_filled_with_the_final_mean(half_life):
    X, y = mixed(300)
    X[:120, 0], X[:200, 1] = np.nan, np.nan_to_num(X[:200, 1], nan=1)  # Late values, late gaps.
    X[:, 2] += np.arange(300)  # The mean and the span keep moving.
    weights = np.random.default_rng(1).uniform(0.5, 3, 300)
    learner = model(classes=range(3), half_life=half_life)
    for rows in np.array_split(np.arange(300), 11):
        learner.partial_fit(X[rows], y[rows], weights[rows])
    marginals, comoments = learner._summary.marginals, learner._summary.comoments

    weights *= 0.5 ** (np.arange(300)[::-1] / (half_life or np.inf))
    values = np.ma.masked_invalid(X[:, :3])
    scaled = (values - np.ma.average(values, 0, weights)) / np.ma.ptp(values, axis=0)
    features = np.hstack([scaled.filled(0), values.mask, X[:, [3]] == np.arange(4)])
    assert comoments.features == [(j, kind) for kind in (VALUE, MISSING) for j in range(3)] + [
        (3, label) for label in range(4)
    ]
    for label in range(3):
        own = y == label
        covariance = np.cov(features[own].T, aweights=weights[own], bias=True)
        np.testing.assert_allclose(comoments.covariance[label], covariance, atol=1e-12)
        mean = np.average(features[own], 0, weights[own])
        np.testing.assert_allclose(comoments.mean[label], mean, atol=1e-12)
        np.testing.assert_allclose(
            marginals.mean[label], np.ma.average(values[own], 0, weights[own])
        )
        squares = (scaled[own] - np.ma.average(scaled[own], 0, weights[own])) ** 2
        np.testing.assert_allclose(
            marginals.variance[label], np.ma.average(squares, 0, weights[own])
        )
        np.testing.assert_allclose(marginals.labels[3][label], weights[own] @ features[own, 6:])


@pytest.mark.parametrize("quadratic", [False, True])
def test_discriminants_are_t_densities_and_leave_a_row_out_exactly(quadratic):
    summary = summary_of(*mixed(60))
    training = TrainingData.of(summary)
    moments = discriminant.Standardised(training, summary.comoments)
    expert = discriminant.Discriminant(training, moments, quadratic=quadratic)
    values, y = moments.values(training.X), training.y
    prior, identity = moments.prior, np.eye(values.shape[1])

    def votes(kept, row):
        groups = [values[kept & (y == label)] for label in range(3)]
        scatters = [len(group) * np.cov(group.T, bias=True) for group in groups]
        pooled = (sum(scatters) + (prior + 60 * discriminant.RIDGE) * identity) / (60 + prior)
        densities = [
            stats.multivariate_t(
                group.mean(axis=0),
                (scatter + prior * pooled) / (len(group) + prior) if quadratic else pooled,
                df=DEGREES_OF_FREEDOM,
            ).logpdf(values[row])
            for group, scatter in zip(groups, scatters, strict=True)
        ]
        return as_votes(np.array([densities]), training.log_prior)[0]

    for row in range(0, 60, 7):
        learned = expert.votes(training.X[[row]])[0]
        np.testing.assert_allclose(learned, votes(np.ones(60, bool), row), atol=1e-8)
        np.testing.assert_allclose(
            expert.left_out_votes[row], votes(np.arange(60) != row, row), atol=1e-8
        )


@pytest.mark.parametrize("quadratic", [False, True])
def test_discriminants_integrate_out_numbers_that_were_never_missing(quadratic):
    summary = summary_of(*mixed(60, gaps=0))
    training = TrainingData.of(summary)
    moments = discriminant.Standardised(training, summary.comoments)
    row = np.array([[np.nan, 2, np.nan, 1]])
    known = [1, 3, 4, 5, 6]
    pooled = moments.pooled / (60 + moments.prior)
    densities = []
    for mean, scatter, rows in zip(moments.mean, moments.scatter, training.totals, strict=True):
        shape = (scatter + moments.prior * pooled) / (rows + moments.prior) if quadratic else pooled
        marginal = stats.multivariate_t(mean[known], shape[known][:, known], df=DEGREES_OF_FREEDOM)
        densities.append(marginal.logpdf(moments.values(row)[0, known]))
    found = discriminant.Discriminant(training, moments, quadratic=quadratic).votes(row)
    np.testing.assert_allclose(found, as_votes(np.array([densities]), training.log_prior))


def test_the_kernel_averages_over_the_values_of_a_number_that_was_never_missing():
    training = TrainingData.of(summary_of(*mixed(50, gaps=0)))
    expert, filled = kernel.KernelRidge(training), np.tile([1.0, 2, 500, 1], (50, 1))
    filled[:, 1] = training.X[:, 1]
    found = expert.votes(np.array([[1, np.nan, 500, 1]]))
    np.testing.assert_allclose(found[0], expert.votes(filled).mean(axis=0))


def test_naive_bayes_leaves_a_row_out_as_a_refit_does():
    training = TrainingData.of(summary_of(*mixed(80)))
    expert = naive.StudentNaiveBayes(training)
    for row in range(0, 80, 9):
        others = np.arange(80) != row
        refitted = naive.StudentNaiveBayes(
            TrainingData.of(summary_of(training.X[others], training.y[others]))
        )
        # The prior and the pooled variance are not left out.
        refitted._log_prior = expert._log_prior
        units = (expert._deviation * expert._marginals.span) / (
            refitted._deviation * refitted._marginals.span
        )
        refitted._pooled = expert._pooled * units**2
        refitted._variance = refitted._smoothed(refitted._squares, refitted._count)
        np.testing.assert_allclose(expert.left_out_votes[row], refitted.votes(training.X[[row]])[0])


def test_the_kernel_is_weighted_ridge_regression_and_leaves_one_row_of_weight_out():
    weights = np.random.default_rng(0).choice([0.5, 1, 4], 50)
    training = TrainingData.of(summary_of(*mixed(50), weights))
    expert = kernel.KernelRidge(training)
    distances = Distance(training).to_sample(training.X)
    similarities = np.exp(-kernel.FALLOFF * distances / distances.mean())
    targets = kernel.GAIN * (np.eye(3)[training.y] - 1 / 3)

    def fitted(weights):
        system = weights[:, None] * similarities + kernel.RIDGE * np.eye(50)
        return similarities @ np.linalg.solve(system, weights[:, None] * targets)

    np.testing.assert_allclose(expert.votes(training.X), fitted(training.weights), atol=1e-9)
    for row in range(50):
        fewer = np.maximum(training.weights - (np.arange(50) == row), 0)
        np.testing.assert_allclose(expert.left_out_votes[row], fitted(fewer)[row], atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_the_blend_finds_the_weights_that_scipy_finds(seed):
    random = np.random.default_rng(seed)
    y, row_weights = random.integers(0, 3, 200), random.uniform(0.5, 2, 200)
    skill = np.array([1, 0.5, 0, -1])[:, None, None]
    votes = random.normal(size=(4, 200, 3)) + skill * np.eye(3)[y]

    def loss(weights):
        logs = special.log_softmax(np.tensordot(weights, votes, 1), axis=1)[np.arange(200), y]
        return blend.PENALTY / 2 * ((weights - 0.25) ** 2).sum() - row_weights @ logs

    best = optimize.minimize(loss, np.ones(4), bounds=[(0, None)] * 4).x
    found = blend.likeliest_weights(votes, y, row_weights)
    np.testing.assert_allclose(found, best, atol=0.01)
    assert found[3] == 0


def test_classes_share_the_sample_evenly_as_far_as_they_can():
    y = np.repeat([0, 1, 2], [3000, 200, 10])
    X = np.random.default_rng(0).normal(size=(len(y), 1))
    assert np.bincount(summary_of(X, y, nominal=None).sample.y).tolist() == [45, 45, 10]


def test_the_sample_is_not_biased_by_order_or_value():
    X = np.arange(20_000.0)[:, None]
    kept = summary_of(X, np.zeros(len(X)), nominal=None, sample_size=500).sample.X[:, 0]
    assert stats.kstest(kept / len(X), "uniform").pvalue > 0.01


def test_evened_weights_let_light_rows_speak_for_those_left_out():
    sample = replace(Sample.empty(1), y=np.zeros(3, np.int64), weights=np.array([1.0, 2, 50]))
    np.testing.assert_allclose(sample.representative_weights(np.array([53.0])), [1, 2, 50])
    np.testing.assert_allclose(
        sample.representative_weights(np.array([70.0])), np.array([10, 10, 50]) * 53 / 70
    )
