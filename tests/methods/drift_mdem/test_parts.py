"""Parts of DriftMDEM against slow and obvious versions."""

import numpy as np
import pytest

from mdem_ref.methods.drift_mdem import logistic
from mdem_ref.methods.drift_mdem.neighbours import RelevanceNeighbours
from mdem_ref.methods.drift_mdem.part import Standardiser


def block_of(values, labels):
    standardiser, rows = Standardiser(1), len(values)
    standardiser.grow(labels.max() + 1)
    features = np.zeros((rows, 1), np.int64)
    return standardiser.block(np.array([False]), features, values[:, None], labels, np.ones(rows))


def test_the_nearest_row_in_each_reach_as_the_ring_wraps():
    """Each row has a class of its own, so a vote names a row."""
    values = np.random.default_rng(0).random(200)
    neighbours, votes = RelevanceNeighbours(1, window=128), np.zeros((200, 200, 8))
    neighbours.grow(200)
    neighbours.vote(block_of(values, np.arange(200)), votes, 0)
    for row in range(20, 200):
        for expert, reach in (0, 4), (2, 16), (4, 64):
            earlier = range(max(row - reach, 0), row)
            nearest = sorted(earlier, key=lambda other: abs(values[other] - values[row]))
            assert votes[row, :, expert].argmax() == nearest[0]
        assert set(np.flatnonzero(votes[row, :, 5])) == set(nearest[:8])


def test_z_scores_are_near_those_of_the_true_distribution():
    values = np.random.default_rng(0).normal(7, 3, 2000)
    z_scores = block_of(values, np.zeros(2000, np.int64)).z_scores[0, :, 0]
    assert z_scores[1000:] == pytest.approx((values[1000:] - 7) / 3, abs=0.15)


def test_a_kalman_step_equals_inverting_the_precision():
    random = np.random.default_rng(0)
    stored, gain, precision = np.zeros((1, 5, 5)), np.empty(5), np.eye(5) / 2
    for x in random.normal(size=(20, 5)):
        logistic._kalman_step(stored, 0, 5, x.copy(), 0.3, 2.0, 0.0, gain)
        precision += 0.3 * np.outer(x, x)
        assert gain == pytest.approx(np.linalg.solve(precision, x))
