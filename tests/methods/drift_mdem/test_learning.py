"""What DriftMDEM learns, on streams whose best accuracy is known. These need numba to be quick."""

import numpy as np
import pytest

from mdem_ref import AutoMDEM, DriftMDEM, read_dataset
from tests.kernel_paths import forced
from tests.methods.drift_mdem.streams import flipped, planes, runs, with_late_labels


@pytest.fixture(autouse=True)
def compiled():
    with forced("compiled"):
        yield


def right(X, y, taught=None, weights=None, **settings):
    model = DriftMDEM(classes=range(y.max() + 1), **settings)
    return model.test_then_train(X, y if taught is None else taught, weights) == y


def test_it_recovers_from_each_change_and_reports_it():
    X, y = planes(1, 8000, 4)
    model = DriftMDEM(classes=[0, 1])
    hits = (model.test_then_train(X, y) == y).reshape(4, 2000)
    assert hits[:, 200:].mean(axis=1).min() > 0.95
    assert [row // 100 for row in model.changes_] == [20, 40, 60]


def test_it_reports_no_change_in_a_steady_noisy_stream():
    X, y = planes(1, 30_000)
    assert DriftMDEM().fit(X, flipped(y, 0.1)).changes_ == []


def test_it_sees_through_flipped_labels():
    X, y = planes(1, 5000)
    assert right(X, y, flipped(y, 0.3))[1000:].mean() > 0.85


def test_its_probabilities_are_calibrated():
    X, y = planes(1, 10_000)
    y = (np.random.default_rng(2).random(10_000) < 1 / (1 + np.exp(-2 * X[:, 0]))).astype(int)
    given = DriftMDEM(classes=[0, 1]).test_then_train_proba(X, y)[:, 1]
    for fifth in np.split(np.argsort(given), 5):
        assert given[fifth].mean() == pytest.approx(y[fifth].mean(), abs=0.04)


def test_it_learns_a_rule_that_no_single_attribute_reveals():
    codes = np.random.default_rng(1).integers(3, size=(3000, 6))
    y = (codes[:, 1] + codes[:, 4]) % 3
    assert right(codes, y, nominal=dict.fromkeys(range(6), 3))[1000:].mean() > 0.97


def test_it_finds_the_few_attributes_that_matter_in_a_wide_row():
    X = np.random.default_rng(1).normal(size=(3000, 300))
    assert right(X, (X[:, 250] + X[:, 170] > 0).astype(int))[1000:].mean() > 0.85


def test_it_takes_up_a_class_that_appears_midway():
    X, y = planes(1, 2000)
    y[1000:][X[1000:, 2] > 0.5] = -1
    model = DriftMDEM().fit(X[:1000], y[:1000])
    assert (model.test_then_train(X[1000:], y[1000:]) == y[1000:])[300:].mean() > 0.92
    assert model.classes_.tolist() == [-1, 0, 1]


def test_heavy_rows_outvote_light_ones():
    X, y = planes(1, 3000)
    heavy = np.random.default_rng(2).random(3000) < 0.3
    assert right(X, y, np.where(heavy, y, 1 - y), np.where(heavy, 50, 1))[500:].mean() > 0.9


def test_gaps_cost_only_what_they_hide():
    X, y = planes(1, 3000)
    X[np.random.default_rng(2).random(X.shape) < 0.3] = np.nan
    hits = right(X, y)[500:]
    known = (~np.isnan(X[500:, :2])).sum(axis=1)
    assert hits[known == 2].mean() > 0.93
    assert hits[known == 1].mean() > 0.7  # 75% at best.


@pytest.mark.parametrize("rows", [slice(0, 1), slice(1000, 1001), slice(1000, None)])
def test_it_recovers_from_a_huge_value_or_a_leap_in_level(rows):
    X, y = planes(1, 6000)
    X[rows, 0] += 1e9
    assert right(X, y)[4500:].mean() > 0.95


@pytest.mark.parametrize(
    "rows", [[0], [1], [2], [0, 3], slice(30), slice(3, 60), slice(50, 200)], ids=str
)
@pytest.mark.parametrize("values", [(3.4e38, -3.4e38), (-9999, -9999), (300, -1.7e308)])
def test_early_outliers_cost_nothing_later(rows, values):
    X, y = planes(1, 900)
    X[:, 1] = X[:, 1] > 0
    y = (X[:, 0] + 2 * X[:, 1] > 1).astype(int)
    clean = right(X, y)[400:].mean()
    X[rows, :2] = values
    assert right(X, y)[400:].mean() > clean - 0.02 > 0.94


def test_a_code_for_no_reading_may_keep_coming():
    X, y = planes(1, 2000)
    coded = np.arange(2000) % 5 == 0
    X[coded, 0] = -9999
    assert right(X, y)[~coded][500:].mean() > 0.95


@pytest.mark.parametrize(("wandering", "told"), [(True, 0), (False, 100)])
def test_with_late_labels_it_keeps_up_with_a_plain_learner(wandering, told):
    """It must be told of the delay only if no attribute shows the passing of time."""
    X, y = runs(1, 10_000, wandering)
    assert right(X, y).mean() > 0.92
    late = with_late_labels(DriftMDEM(classes=[0, 1], delay=told), X, y, 100)
    plain = with_late_labels(AutoMDEM(classes=[0, 1], half_life=250, sample_size=250), X, y, 100)
    assert (late == y).mean() > (plain == y).mean() - 0.01


def test_it_stays_sound_while_attributes_and_labels_stand_still():
    X, y = planes(1, 3000)
    model = DriftMDEM(window=50).fit(X[:1000], y[:1000])
    model.partial_fit(np.zeros((200_000, 4)), np.zeros(200_000, int))
    assert (model.test_then_train(X[1000:], y[1000:]) == y[1000:])[1000:].mean() > 0.93


def test_electricity(public_data):
    frame = read_dataset(public_data / "streams" / "electricity.arff.gz").frame
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    assert (DriftMDEM(classes=["UP", "DOWN"]).test_then_train(X, y) == y).mean() > 0.94
