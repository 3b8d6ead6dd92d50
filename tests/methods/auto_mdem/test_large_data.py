"""AutoMDEM on more than 2,000 rows, where it grows trees."""

import json
import os
import pickle
import subprocess
import sys
import threading
from collections import Counter

import numpy as np
import pytest

from mdem_ref.base.errors import DataError, DataWarning
from mdem_ref.methods.auto_mdem import blend, booster, columns, sample
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from mdem_ref.methods.auto_mdem.forest import random_trees
from mdem_ref.methods.auto_mdem.packed import PackedTrees
from mdem_ref.methods.auto_mdem.training import TrainingData
from mdem_ref.runtime.threads import single_threaded
from tests.kernel_paths import forced
from tests.methods.auto_mdem.rows import NOMINAL, accuracy, as_objects, assert_alike, mixed

PROBE, _ = mixed(200, seed=99)


@pytest.fixture
def few_trees(monkeypatch):
    monkeypatch.setattr(blend, "FOREST_TREES", 28)
    monkeypatch.setattr(booster, "MOST_ROUNDS", 15)


def chessboard(rows, seed):
    X = np.random.default_rng(seed).random((rows, 2))
    return X, (X * 8).astype(int).sum(axis=1) % 2


def hashed(key, number):
    bits = (key + (number + 1) * 0x61C88647) % 2**32
    for _ in range(2):
        bits = (bits ^ bits // 2**16) * 0x45D9F3B % 2**32
    return bits ^ bits // 2**16


def tree_as_documented(X, nominal, y, key, tries):
    """By node: its rows, and its column, value and left child unless it is a leaf."""
    order = sorted(range(len(nominal)), key=lambda column: hashed(hashed(key, -1), column))
    nodes, splits = [list(range(len(y)))], {}
    for node, rows in enumerate(nodes):
        node_key, candidates = hashed(key, node), []
        for turn in range(len(order) if len(set(y[rows])) > 1 else 0):
            column, bits = order[(node_key + turn) % len(order)], hashed(node_key, turn)
            values = X[rows, column]
            low, high = values.min(), values.max()
            cut = (
                values[bits % len(rows)] if nominal[column] else low + (high - low) * bits // 2**32
            )
            right = values == cut if nominal[column] else values > cut
            sides = [np.array(rows)[side].tolist() for side in (~right, right)]
            if all(sides) and len(candidates) < tries:
                purity = sum(sum(n * n for n in Counter(y[s]).values()) / len(s) for s in sides)
                candidates.append((purity, column, cut, sides))
        if candidates:
            _, column, cut, sides = max(candidates, key=lambda candidate: candidate[0])
            splits[node] = column, cut, len(nodes)
            nodes.extend(sides)
    return nodes, splits


@pytest.mark.parametrize("steps", [-(10**12), 10**12], ids=["numpy", "numba"])
@pytest.mark.parametrize(("number", "width", "tries"), [(0, 2, 1), (5, 4, 2)])
def test_a_random_tree_and_its_votes_are_as_documented(number, width, tries, steps, monkeypatch):
    monkeypatch.setattr("mdem_ref.runtime.kernels._steps", steps)
    fitted = AutoMDEM().fit(*mixed(300, gaps=0), np.linspace(1, 3, 300))
    training, random = TrainingData.of(fitted._summary), np.random.default_rng(0)
    X, y, nominal = random.integers(0, 6, (300, width)), training.y, np.arange(width) == 1
    key = hashed(4, number)
    nodes, splits = tree_as_documented(X, nominal, y, key, tries)
    weights = np.floor(training.weights * 1024 / training.weights.mean() + 1.4999).astype(int)

    def named_class(row, node=0):
        while node in splits:
            column, cut, left = splits[node]
            right = row[column] == cut if nominal[column] else row[column] > cut
            if row[column] == 255 and not nominal[column]:
                right = hashed(hashed(key, -3), node) % len(nodes[node]) >= len(nodes[left])
            node = left + right
        tickets = y[nodes[node]].repeat(weights[nodes[node]])
        return tickets[hashed(hashed(key, -3), node) % len(tickets)]

    bins, nobody = X.T.astype(np.uint8, order="C"), np.full(300, -1)
    trees = random_trees(training, bins, nominal, nobody, range(number, number + 1))
    probe = random.choice(np.array([0, 1, 2, 3, 4, 5, 9, 255], np.uint8), (200, width))
    sums = PackedTrees(trees * 3).sums(probe.T, 3, slice(1, None))
    assert len(trees[0].column) == len(nodes)
    assert (sums == 2 * np.eye(3)[[named_class(row) for row in probe]]).all()


def shops(rows, seed, classes):
    """Noisy classes that rest on a code of 300 labels, and on how two numbers compare."""
    random = np.random.default_rng(seed)
    shop, (first, second) = random.integers(0, 300, rows), random.normal(size=(2, rows))
    score = 2 * np.sin(shop) + 2 * (first * second > 0) - 1
    y = np.digitize(score + random.logistic(size=rows), [0, 2][: classes - 1])
    return np.column_stack([shop, first, second]), y, 1 / (1 + np.exp(-score))


@pytest.mark.parametrize("classes", [2, 3])
def test_numpy_and_numba_boost_the_same_trees(classes, few_trees, monkeypatch):
    X, y, _ = shops(2100, 0, classes)
    X[:, 0] %= 40
    states = []
    for steps in -(10**12), 10**12:
        monkeypatch.setattr("mdem_ref.runtime.kernels._steps", steps)
        fitted = AutoMDEM(nominal={0: 300}).fit(X, y, 1 + np.arange(2100) % 3)
        states.append(fitted.to_state()["learned"]["predictor"]["booster"])
    assert states[0] == states[1] is not None


def test_any_number_of_threads_gives_the_same_bits_with_or_without_numba(few_trees, monkeypatch):
    for module in "booster", "forest", "summary":
        monkeypatch.setattr(f"mdem_ref.methods.auto_mdem.{module}.CELLS_FOR_THREADS", 0)
    monkeypatch.setattr(blend, "_MOST_STEPS", 1)
    monkeypatch.setattr(blend, "FOREST_GAIN", -1)  # These three keep every expert.
    monkeypatch.setattr(blend, "GAIN_PER_NODE", -1)
    monkeypatch.setattr(blend, "PENALTY", 1e6)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda one: started.append(start(one)))
    (X, y, _), probe = shops(2400, 0, 3), shops(3500, 1, 3)[0]
    X[::50, 1] = probe[::40, 2] = np.nan

    def outcome(path, cores):
        monkeypatch.setattr("mdem_ref.runtime.threads.usable_cores", lambda: cores)
        started.clear()
        with forced(path):
            fitted = AutoMDEM(nominal={0: 300}).fit(X, y, 1 + np.arange(len(y)) % 3)
            assert len(fitted._blend().experts) == 5
            return fitted.to_state(), fitted.predict_proba(probe).tobytes()

    with single_threaded():
        first = outcome("compiled", 3)
    assert not started
    for path, cores in ("compiled", 1), ("compiled", 2), ("compiled", 3), ("plain", 2):
        assert outcome(path, cores) == first
        assert bool(started) == (cores > 1)


@pytest.mark.parametrize("path", ["plain", "compiled"])
def test_a_values_bin_is_the_number_of_edges_below_it(path):
    values = np.append(np.arange(-2, 520) / 2, [np.nan, np.inf, -np.inf])
    with forced(path):
        for size in 0, 1, 2, 3, 127, 128, 129, 254, 255:
            edges, bins = np.arange(float(size)), np.empty(len(values), np.uint8)
            columns._find_bins.choose(0)(edges, values, bins)
            assert (bins == np.where(np.isnan(values), 255, (edges < values[:, None]).sum(1))).all()


def test_a_code_and_an_interaction_give_chances_near_the_true_ones():
    (X, y, _), (probe, _, true) = shops(12_000, 0, 2), shops(2000, 1, 2)
    found = AutoMDEM(nominal={0: 300}).fit(X, y).predict_proba(probe)[:, 1]
    assert np.abs(found - true).mean() < 0.08  # Knowing only one of the two misses by over 0.15.


def test_a_table_that_is_given_several_times_counts_once(few_trees):
    X, y, _ = shops(2100, 0, 2)
    once, often = (AutoMDEM(nominal={0: 300}).fit(X.repeat(n, 0), y.repeat(n)) for n in (1, 7))
    assert_alike(once, often, X[:100])


@pytest.mark.parametrize("labels", [20, 1500])
def test_a_code_that_tells_nothing_is_not_trusted(labels):
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(0, labels, 5000), random.normal(size=5000)])
    fitted = AutoMDEM(nominal={0: labels}).fit(X[:4000], random.integers(0, 2, 4000))
    assert np.abs(fitted.predict_proba(X[4000:]) - 0.5).mean() < 0.03


def test_trees_learn_what_a_sample_of_400_cannot():
    train, test = chessboard(6000, 0), chessboard(2000, 1)
    assert accuracy(AutoMDEM(sample_size=400).fit(*train), *test) < 0.85
    assert accuracy(AutoMDEM().fit(*train), *test) > 0.95


@pytest.mark.parametrize(("rows", "half_life"), [(2000, None), (3000, 5000)])
def test_small_tables_and_models_that_forget_keep_to_a_sample_of_400(rows, half_life):
    default, fixed = (
        AutoMDEM(half_life=half_life, sample_size=size).fit(*mixed(rows)) for size in (None, 400)
    )
    assert (default.predict_proba(PROBE) == fixed.predict_proba(PROBE)).all()


def test_a_stream_predicts_without_trees_and_leaves_a_model_that_has_them(few_trees):
    X, y = mixed(2600, gaps=0)
    default, fixed = (AutoMDEM(sample_size=size).fit(X[:2100], y[:2100]) for size in (None, 400))
    default.predict(PROBE)
    rest = X[2100:], y[2100:]
    assert (default.test_then_train(*rest) == fixed.test_then_train(*rest)).all()
    assert_alike(default, AutoMDEM().fit(X, y), PROBE)


@pytest.mark.parametrize("most_rows", [2500, 100_000])
def test_chunks_merges_and_copies_equal_one_fit(most_rows, few_trees, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", most_rows)
    X, y = mixed(10_000)
    X[:, 2] = np.where(np.isnan(X[:, :3]).all(axis=1), np.linspace(499, 501, len(y)), X[:, 2])
    table, names, probe = as_objects(X), np.array(["z", "m", "a"])[y], as_objects(PROBE)
    chunked, merged, whole = AutoMDEM(), AutoMDEM(), AutoMDEM().fit(table, names)
    for rows in np.array_split(np.lexsort((np.nan_to_num(X[:, 3]), y)), 7):
        chunked.partial_fit(table[rows], names[rows])
        merged.merge(AutoMDEM().fit(table[rows], names[rows]))
    saved = AutoMDEM.from_state(json.loads(json.dumps(chunked.to_state())))
    for other in chunked, merged, saved, pickle.loads(pickle.dumps(chunked)):
        assert_alike(other, whole, probe)
    assert "booster" in whole._blend().experts


@pytest.mark.parametrize(("width", "most"), [(2, 100_000), (1000, 3000), (1500, 0)])
def test_the_large_sample_is_bounded_by_rows_and_by_values(width, most):
    X = np.random.default_rng(0).random((most + 900, width))
    large = AutoMDEM().fit(X, X[:, 0] > 0.5)._summary.large
    assert (len(large.drawn) if large else 0) == most


def test_probabilities_are_calibrated_when_one_class_is_thinned(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 3000)
    random = np.random.default_rng(0)
    X = random.random((40_000, 2))
    true = np.where((X * 2).astype(int).sum(axis=1) % 2, 0.1, 0.01)
    found = AutoMDEM().fit(X, random.random(len(X)) < true).predict_proba(X[:2000] + 1e-3)[:, 1]
    assert found.mean() == pytest.approx(0.055, abs=0.01)
    assert np.abs(found - true[:2000]).mean() < 0.025


def test_trees_are_not_trusted_on_random_labels_however_heavy_the_rows(few_trees):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(3500, 4)), random.integers(0, 2, 3000)
    found = AutoMDEM().fit(X[:3000], y, np.full(3000, 5)).predict_proba(X[3000:])
    assert np.abs(found - 0.5).mean() < 0.04


def test_light_rows_have_little_say():
    (X, y), test = chessboard(9000, 0), chessboard(1000, 1)
    wrong = np.arange(9000) % 2 == 0
    fitted = AutoMDEM().fit(X, y ^ wrong, np.where(wrong, 0.001, 1))
    assert accuracy(fitted, *test) > 0.93


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_awkward_large_tables(few_trees):
    X, y = mixed(2500)
    X[[5, 6], [0, 1]], y[7] = (1.7e308, -1.7e308), 3
    wider = np.column_stack([X, np.ones(2500), np.full(2500, np.nan)])
    assert accuracy(AutoMDEM(nominal=NOMINAL).fit(wider, y), wider, y) > 0.75
    assert (AutoMDEM().fit(X, np.zeros(2500)).predict_proba(PROBE) == 1).all()
    one_heavy = AutoMDEM().fit(X, y, np.where(np.arange(2500), 1e-9, 1))
    np.testing.assert_allclose(one_heavy.predict_proba(PROBE).sum(axis=1), 1)


def test_merging_with_a_sample_of_400_gives_a_sample_of_400_and_says_so():
    X, y = mixed(3000, gaps=0)
    for sizes in (None, 400), (400, None):
        first, second = (AutoMDEM(sample_size=size) for size in sizes)
        with pytest.warns(DataWarning, match="grows no trees"):
            first.fit(X[:900], y[:900]).merge(second.fit(X[900:], y[900:]))
        loaded = AutoMDEM.from_state(first.to_state())
        assert_alike(loaded, AutoMDEM(sample_size=400).fit(X, y), PROBE)
    with pytest.raises(DataError, match="sample_size is None in one model and 100"):
        AutoMDEM().merge(AutoMDEM(sample_size=100))


@pytest.mark.parametrize("field", ["y", "weights"])
def test_a_damaged_large_sample_is_refused(field):
    state = AutoMDEM().fit(*mixed(30)).to_state()
    state["learned"]["large_sample"][field][0] = 1000
    with pytest.raises(DataError, match="damaged"):
        AutoMDEM.from_state(state)


def test_without_numba_the_answers_are_the_same_and_one_warning_names_the_extra(pytestconfig):
    script = """
import warnings
from mdem_ref.methods.auto_mdem import blend
from tests.methods.auto_mdem.rows import NOMINAL, AutoMDEM, mixed
warnings.simplefilter("always")
blend._SLOW_CELLS = 1
print(AutoMDEM(nominal=NOMINAL).fit(*mixed(2200)).predict_proba(mixed(200, 99)[0]).tolist())
"""
    plain = subprocess.run(
        [sys.executable, "-c", script],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"MDEM_NO_NUMBA": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    here = AutoMDEM(nominal=NOMINAL).fit(*mixed(2200)).predict_proba(PROBE)
    np.testing.assert_allclose(json.loads(plain.stdout), here, atol=1e-12)
    assert plain.stderr.count("fast extra") == 1
