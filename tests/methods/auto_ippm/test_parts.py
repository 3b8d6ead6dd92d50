"""Each part against a slow and obvious version, or another library's."""

import numpy as np
import pytest
from scipy import optimize

from mdem_ref.base.schema import Schema
from mdem_ref.methods.arrivals import Arrivals
from mdem_ref.methods.auto_ippm import experts
from mdem_ref.methods.auto_ippm.experts import WindowNeighbours
from mdem_ref.methods.auto_ippm.noise import NoiseAwareBlend, PredictionLog
from mdem_ref.methods.auto_ippm.ranks import HORIZONS, RANKS, RankedRows
from mdem_ref.methods.ippm.binning import Binner
from tests.kernel_paths import each_path  # noqa: F401
from tests.methods.auto_ippm.streams import flip


def encode(X, y):
    rows = Schema().encode(X, y, learn=True)
    binners = [Binner(rows.schema.width, RANKS, horizon) for horizon in HORIZONS]
    return RankedRows.of(rows.X, rows.y, Arrivals(rows.schema), binners)


@pytest.fixture
def rows():
    """With many ties and some gaps."""
    random = np.random.default_rng(0)
    X = np.where(random.random((200, 2)) < 0.1, np.nan, random.integers(4, size=(200, 2)))
    return encode(X, random.integers(3, size=200))


def test_a_level_is_a_rank_among_the_latest_values_at_each_horizon():
    values = np.random.default_rng(0).integers(20, size=1400).astype(float)
    values[::7] = np.nan
    levels = encode(values[:, None], [0] * 1400).levels[:, :, 0]
    for row, value in enumerate(values):
        earlier = values[:row][~np.isnan(values[:row])]
        latest = [earlier[-horizon:] for horizon in (1000, 250, 62, 15)]
        ranks = [32 * (each < value).sum() // (len(each) + 1) for each in latest]
        assert levels[row].tolist() == [0 if np.isnan(value) else 2 * r - 31 for r in ranks]


@pytest.mark.parametrize("window", [1, 20, 150, 700])
@pytest.mark.parametrize("width", [2, 64, 300])
def test_neighbours(window, width):
    """With many ties, some gaps, and at 300 attributes shared coordinates."""
    random = np.random.default_rng(0)
    shape = window + 20, width
    X = np.where(random.random(shape) < 0.1, np.nan, random.integers(4, size=shape))
    rows = encode(X, random.integers(3, size=len(X)))
    points = rows.points(width)
    votes = WindowNeighbours(rows[:window], width, 3).votes(points[:, window:])
    for row in range(window, len(X)):
        distances = ((points[0, :window] - points[0, row]) ** 2).sum(axis=1)
        nearest = rows.labels[sorted(range(window), key=lambda other: (distances[other], -other))]
        for vote, k in zip(votes[:, row - window], (2, 8, 32), strict=True):
            assert vote == pytest.approx(4 * np.bincount(nearest[:k], minlength=3) / (k + 4))


def test_naive_bayes(rows):
    shares = np.array([0.5, 0.3, 0.2])
    votes = experts.WindowNaiveBayes(rows[:150], shares).votes(rows[150:])[0]
    bins = np.where(rows.features < 0, np.nan, (rows.levels[:, 0] + 31) // 8)
    for row in range(150, 200):
        expected = np.zeros(3)
        for column in bins.T:
            counts = np.bincount(rows.labels[:150][column[:150] == column[row]], minlength=3)
            expected += np.log((counts + 15 * shares) / (counts.sum() + 15) / shares)
        assert votes[row - 150] == pytest.approx(expected / np.sqrt(2), abs=1e-6)


def test_least_squares(rows):
    ridge = pytest.importorskip("sklearn.linear_model").Ridge(alpha=2)
    points, targets = rows.points(2), np.eye(3)[rows.labels]
    votes = points @ experts.ridge_slopes(points.mT @ points, points.mT @ targets)
    for vote, ranks in zip(votes, points[:, :, 1:] / 64, strict=True):
        assert vote == pytest.approx(4 * ridge.fit(ranks, targets).predict(ranks), abs=1e-5)


def test_recent_labels():
    votes = experts.recent_votes(np.array([0, 0, 1, 0, 1, 1]), np.array([0, 5]), 2)
    assert not votes[:, 0].any()
    assert votes[:, 1].tolist() == [[0, 2], [1, 1], [6 / 16, 4 / 16], [6 / 64, 4 / 64]]


def test_the_blend_nears_the_likeliest_weights():
    random = np.random.default_rng(0)
    votes = random.normal(size=(12, 6000, 3))
    odds = np.exp(1.5 * votes[0] + 0.7 * votes[9] - 0.5 * votes[3])
    true = (odds.cumsum(axis=1) < random.random((6000, 1)) * odds.sum(axis=1)[:, None]).sum(axis=1)
    labels, _ = flip(true, 0.2, 3)
    blend = NoiseAwareBlend()
    for block in np.split(np.arange(6000), 60):
        blend.learn(votes[:, block], labels[block], 0.2, fading=1)

    def cost(weights):
        odds = np.exp(np.tensordot(weights, votes, 1) / 0.7)
        right = odds[np.arange(6000), labels] / odds.sum(axis=1)
        return -np.log(0.8 * right + 0.1 * (1 - right)).sum()

    best = optimize.minimize(cost, np.zeros(12), bounds=[(0, 5)] * 12).x
    assert blend.weights == pytest.approx(best, abs=0.1)
    assert blend.weights[3] == 0


def test_the_noise_rate_comes_from_the_surest_rows():
    predicted = np.arange(2000) // 10 % 2
    missed = np.where(np.arange(2000) < 1000, np.arange(2000) % 10 == 0, np.arange(2000) % 2 == 0)
    record = PredictionLog(np.linspace(1, 0.5, 2000), predicted, predicted ^ missed)
    assert record.noise_rate(2) == pytest.approx(100 / (1000 + 100))


def test_the_order_kept_while_logging_is_that_of_a_fresh_sort():
    """Confidences tie often, and the oldest predictions drop out."""
    random, log = np.random.default_rng(0), PredictionLog()
    for _ in range(30):
        first = random.integers(11, size=70) / 10
        log.add(np.column_stack([first, 1 - first]), 1 * (random.random(70) > first), limit=500)
        fresh = PredictionLog(log.confidence, log.predicted, log.labels)
        assert log.noise_rate(2) == fresh.noise_rate(2)
    assert log.noise_rate(2) > 0
