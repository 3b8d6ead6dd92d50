"""What AutoMDEM promises of any data."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from tests.methods.auto_mdem.rows import accuracy, as_objects, assert_alike, mixed, model

PROBE, TRUTH = mixed(300, seed=99)


def distinct(rows, seed):
    """With no two rows equal, as repeats make the sample depend a little on the chunks."""
    X, y = mixed(rows, seed)
    X[:, 2] = np.where(np.isnan(X[:, :3]).all(axis=1), np.linspace(499, 501, rows), X[:, 2])
    return X, y


def test_rows_sorted_by_class_and_label_may_come_in_chunks():
    X, y = distinct(900, 0)
    table, names = as_objects(X), np.array(["z", "m", "a"])[y]
    chunked = AutoMDEM(sample_size=100)
    for rows in np.array_split(np.lexsort((-np.nan_to_num(X[:, 3], nan=9), y)), 30):
        chunked.partial_fit(table[rows], names[rows])  # Its label column starts out blank.
    assert_alike(chunked, AutoMDEM(sample_size=100).fit(table, names), as_objects(PROBE))


def test_merging_data_with_many_repeats_stays_within_a_point():
    X, y = mixed(6000)
    X, (test, truth) = X.round(), mixed(4000, 1)
    merged = model(sample_size=512)
    for rows in np.array_split(np.arange(6000), 6):
        merged.merge(model(sample_size=512).fit(X[rows], y[rows]))
    whole = model(sample_size=512).fit(X, y)
    assert abs(accuracy(merged, test.round(), truth) - accuracy(whole, test.round(), truth)) < 0.01


def test_a_weight_counts_as_that_many_rows():
    X, y = mixed(400)
    weights = np.random.default_rng(0).integers(0, 4, 400)
    repeated = model().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_alike(model().fit(X, y, weights), repeated, PROBE)


def test_weights_that_sum_to_one_are_shares():
    X, y = distinct(400, 0)
    assert_alike(model().fit(X, y, np.full(400, 1 / 400)), model().fit(X, y), PROBE)


def test_rows_without_a_class_are_not_learned():
    X, y = mixed(200)
    labels = np.where(np.arange(200) % 3, y, np.nan)
    known = ~np.isnan(labels)
    assert model().fit(X, labels).to_state() == model().fit(X[known], labels[known]).to_state()


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9), (-3, 7)])
def test_units_do_not_matter(factor, offset):
    X, y = mixed(90, gaps=0)
    probe = np.nan_to_num(PROBE, nan=1)
    scale, shift = [factor, abs(factor), abs(factor), 1], [offset, offset, offset, 0]
    moved = model().fit(X * scale + shift, y).predict_proba(probe * scale + shift)
    tolerance = 1e-4 if factor > 0 else 0.1  # Mirrored, the bins have other edges.
    np.testing.assert_allclose(moved, model().fit(X, y).predict_proba(probe), atol=tolerance)


def test_a_row_is_predicted_alike_in_any_company_and_nothing_changes():
    fitted = model().fit(*mixed(300))
    before, size = fitted.to_state(), len(pickle.dumps(fitted))
    together = fitted.predict_proba(PROBE)
    alone = np.vstack([fitted.predict_proba([row]) for row in PROBE[-50:]])
    np.testing.assert_allclose(alone, together[-50:], atol=1e-12)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    assert (fitted.predict(PROBE) == together.argmax(axis=1)).all()
    assert fitted.to_state() == before
    assert len(pickle.dumps(fitted)) < 1.1 * size


def test_the_state_does_not_grow_with_the_rows():
    sizes = [len(pickle.dumps(model().fit(*mixed(rows)))) for rows in (1000, 100_000)]
    assert sizes[1] < 1.02 * sizes[0]


def test_probabilities_are_calibrated_when_the_sample_is_more_even_than_the_data():
    random = np.random.default_rng(0)
    y = (random.random(20_000) < 0.05).astype(int)
    X = random.normal(size=(20_000, 3)) + np.outer(y, [1.5, 0, 0])
    true = 1 / (1 + 19 * np.exp(1.5**2 / 2 - 1.5 * X[:2000, 0]))
    found = AutoMDEM().fit(X[2000:], y[2000:]).predict_proba(X[:2000])[:, 1]
    assert np.abs(found - true).mean() < 0.015
    assert found.mean() == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("no_numba", ["0", "1"])
def test_another_process_agrees_and_needs_numpy_alone(no_numba, monkeypatch, pytestconfig):
    monkeypatch.setenv("MDEM_NO_NUMBA", no_numba)
    script = """
import sys
from tests.methods.auto_mdem.rows import AutoMDEM, as_objects, mixed
X, y = mixed(900)
print(AutoMDEM().fit(as_objects(X), y).predict_proba(as_objects(X[:20])).tolist())
assert not {"pandas", "scipy", "sklearn", "numba"} & set(sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    X, y = mixed(900)
    here = AutoMDEM().fit(as_objects(X), y).predict_proba(as_objects(X[:20]))
    np.testing.assert_allclose(json.loads(printed), here, atol=1e-10)
