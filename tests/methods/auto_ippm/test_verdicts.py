"""What the filter purges, on streams where the flips are known."""

import numpy as np
import pytest

from mdem_ref import AutoIPPM
from tests.methods.auto_ippm.streams import f1, flip, overlapping, plane


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_finds_flips_and_their_rate(rate, classes):
    X, _ = plane(5000)
    true = (classes * X[:, 0]).astype(int)
    y, flipped = flip(true, rate, classes)
    auto = AutoIPPM()
    verdicts = auto.judge(X, y)
    assert f1(verdicts.keep, flipped) > 0.8
    assert auto.noise_rate_ == pytest.approx(rate, abs=0.04)
    assert (verdicts.suggested == true)[~verdicts.keep].mean() > 0.8


def test_purges_only_where_a_flip_is_likelier_than_not():
    X, true = overlapping(1500, 0.5, 2)
    y, _ = flip(true, 0.2, 2)
    auto, purged = AutoIPPM(), 0
    for row, label in zip(X, y, strict=True):
        rate = auto.noise_rate_
        verdicts = auto.judge([row], [label])
        if not verdicts.keep[0]:
            purged += 1
            right = verdicts.scores[0, label]
            assert rate * (1 - right) > (1 - rate) * right
            assert verdicts.suggested[0] != label
    assert purged > 100


def test_scores_are_probabilities_of_the_true_class():
    X, true = overlapping(8000, 0.4, 2)
    scores = AutoIPPM().judge(X, flip(true, 0.2)[0]).scores[2000:]
    exact = 1 / (1 + np.exp(-(2 * X[2000:, 0] - 2 + np.log(0.4 / 0.6))))
    assert np.abs(scores[:, 1] - exact).mean() < 0.08
    assert scores.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("share", [0.5, 0.3, 0.1, 0.02])
@pytest.mark.parametrize("distance", [0, 1.2, 3])
def test_spares_each_class_of_a_clean_stream(share, distance):
    X, y = overlapping(3000, share, distance)
    keep = AutoIPPM().filter(X, y)
    assert min(keep[y == 0].mean(), keep[y == 1].mean()) > 0.9


def test_a_class_that_nothing_reveals_is_not_taken_for_noise():
    X, y = plane(4000)
    y[::17] = 2
    auto = AutoIPPM()
    assert auto.filter(X, y)[y == 2].mean() > 0.98
    assert auto.noise_rate_ < 0.01


def test_a_tiny_class_survives_among_noise():
    X, true = plane(3000)
    y, _ = flip(true, 0.2)
    y[1500::200] = 2
    keep = AutoIPPM().filter(X, y)
    assert keep[y == 2].all()
    assert keep[y != 2].mean() < 0.9


@pytest.mark.parametrize("rows", [150, 4000])
def test_a_file_sorted_by_class_loses_nothing(rows):
    X, _ = plane(rows)
    assert AutoIPPM().filter(X, 3 * np.arange(rows) // rows).all()


@pytest.mark.parametrize("rate", [0, 0.1, 0.3])
def test_a_new_concept_is_not_purged_as_noise(rate):
    X, true = plane(6000)
    true[3000:] = 1 - true[3000:]
    y, flipped = flip(true, rate)
    keep = AutoIPPM().filter(X, y)
    assert (keep | flipped)[3000:4000].mean() > 0.9
    assert (keep != flipped)[4000:].mean() > 0.9


def test_follows_the_noise_rate_up_and_down():
    X, true = plane(9000)
    y, _ = flip(true, np.repeat([0, 0.3, 0], 3000))
    auto, rates = AutoIPPM(), []
    for part in np.split(np.arange(9000), 3):
        auto.filter(X[part], y[part])
        rates.append(auto.noise_rate_)
    assert rates == pytest.approx([0, 0.3, 0], abs=0.05)


def test_uses_recent_labels_where_they_tell():
    X, _ = plane(6000)
    true = np.cumsum(np.random.default_rng(2).random(6000) < 0.02) % 2
    y, flipped = flip(true, 0.15)
    assert f1(AutoIPPM().filter(X, y), flipped) > 0.7


def test_finds_the_horizon_that_the_stream_needs():
    level = np.cumsum(np.random.default_rng(3).normal(size=6000))
    level += np.random.default_rng(4).normal(scale=5, size=6000)
    true = (level > [np.median(level[max(row - 15, 0) : row + 1]) for row in range(6000)]) * 1
    y, flipped = flip(true, 0.2)
    assert f1(AutoIPPM().filter(level[:, None], y), flipped) > 0.8


def test_sees_classes_that_no_plane_splits():
    X, _ = plane(4000)
    y, flipped = flip(((X[:, 0] > 0.5) != (X[:, 1] > 0.5)) * 1, 0.2)
    assert f1(AutoIPPM().filter(X, y), flipped) > 0.7


def test_wide_data():
    random = np.random.default_rng(0)
    true = random.integers(2, size=800)
    X = random.normal(size=(800, 400))
    X[:, -100:] += true[:, None]
    y, flipped = flip(true, 0.2)
    assert f1(AutoIPPM().filter(X, y)[400:], flipped[400:]) > 0.6


def test_thousands_of_labels():
    X, true = plane(4000)
    X[:, 2], X[:, 3] = np.arange(4000), np.floor(3000 * X[:, 3])
    y, flipped = flip(true, 0.2)
    assert f1(AutoIPPM(nominal={2: 4000, 3: 3000}).filter(X, y), flipped) > 0.75
