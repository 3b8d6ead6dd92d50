"""What must not affect DriftMDEM's answers. tests/test_estimators.py has the common checks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mdem_ref import DataError, DriftMDEM
from tests.kernel_paths import forced
from tests.methods.drift_mdem.streams import planes
from tests.random_rows import cuts, worded_rows

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

CLASSES = ["n", "c", "m"]


def awkward(rows, attributes):
    """Ties, gaps, a nominal, a huge value, weights, a late class, and rows not to be learned."""
    random = np.random.default_rng(attributes)
    X, y = planes(0, rows, 2, attributes)
    X = X.round(1)
    X[:, -1] = random.integers(3, size=rows)
    X[random.random(X.shape) < 0.05] = np.nan
    X[70, 0], y[rows // 2 :: 7] = -1.7e308, 2
    model = DriftMDEM(window=90, classes=range(3), nominal={attributes - 1: 3})
    return model, X, y, random.exponential(size=rows), random.random(rows) < 0.9


@pytest.mark.parametrize(("rows", "attributes"), [(400, 6), (100, 70)])
def test_numba_changes_no_bit(rows, attributes):
    results = []
    for path in "plain", "compiled":
        with forced(path):
            model, *stream = awkward(rows, attributes)
            results.append((model.test_then_train_proba(*stream).tolist(), model.to_state()))
    assert results[0] == results[1]


def test_a_prediction_is_that_of_a_model_of_the_earlier_rows():
    model, X, y, weights, _ = awkward(120, 6)
    together = model.test_then_train_proba(X, y, weights)
    assert together[0].tolist() == [1 / 3] * 3
    assert_allclose(together.sum(axis=1), 1)
    model.fit(X[:1], y[:1], weights[:1])
    for row in range(1, 120):
        assert_array_equal(model.predict_proba(X[[row]])[0], together[row])
        model.partial_fit(X[[row]], y[[row]], weights[[row]])


@pytest.mark.parametrize("reason", ["learn", "label", "weight"])
def test_rows_that_are_not_learned_might_as_well_be_absent(reason):
    X, y = map(np.array, worded_rows(0, 200), (object, object))
    kept = np.random.default_rng(0).random(200) < 0.6
    model, alone = DriftMDEM(classes=CLASSES), DriftMDEM(classes=CLASSES)
    found = model.test_then_train_proba(
        X,
        np.where(kept, y, None) if reason == "label" else y,
        1.0 * kept if reason == "weight" else None,
        kept if reason == "learn" else None,
    )
    assert_array_equal(found[kept], alone.test_then_train_proba(X[kept], y[kept]))


def test_a_call_that_learns_nothing_leaves_no_trace():
    X, y = worded_rows(0, 100)
    for model in DriftMDEM().fit(X, y), DriftMDEM(classes=[*CLASSES, "new"]):
        state = model.to_state()
        found = model.test_then_train_proba(
            [["new", 9, "z"]] * 2, [None, "new"], learn=[True, False]
        )
        assert model.to_state() == state
        assert found.shape == (2, len(model.classes_))


def test_a_stream_cut_anywhere_has_the_same_probabilities_and_changes():
    X, y = planes(0, 600, 2)
    whole, pieces = DriftMDEM(classes=[0, 1]), DriftMDEM(classes=[0, 1])
    found = [pieces.test_then_train_proba(X[rows], y[rows]) for rows in cuts(0, 600)]
    assert_array_equal(np.vstack(found), whole.test_then_train_proba(X, y))
    assert pieces.changes_ == whole.changes_ == DriftMDEM.from_state(whole.to_state()).changes_
    assert whole.changes_


@pytest.mark.parametrize(
    ("scale", "offset", "weight"), [(1e290, 0, 1e-300), (1e-290, 0, 1e300), (1, 1e9, 1)]
)
def test_units_do_not_matter(scale, offset, weight):
    X, y = planes(0, 500)
    expected = DriftMDEM(classes=[0, 1]).test_then_train(X, y)
    found = DriftMDEM(classes=[0, 1]).test_then_train(X * scale + offset, y, np.full(500, weight))
    assert (found == expected).mean() > 0.99


def test_the_names_of_labels_do_not_matter():
    X, y = planes(0, 200)
    codes = (X > 0).astype(int)
    coded = DriftMDEM(nominal=dict.fromkeys(range(4), 2)).fit(codes, y)
    words = np.array(["z", "a"])[codes]
    assert_array_equal(DriftMDEM().fit(words, y).predict_proba(words), coded.predict_proba(codes))


@pytest.mark.parametrize("window", [1, 2, 3])
def test_the_smallest_windows_work(window):
    X, y = planes(0, 200)
    assert (DriftMDEM(window=window, classes=[0, 1]).test_then_train(X, y) == y).mean() > 0.85


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("neighbours", "labels", [2] * 10),
        ("neighbours", "scanned", [0, 1, 2, 4]),
        ("standardiser", "previous", [0, -1]),
        ("standardiser", "rows", [-1]),
        ("snapshot_standardiser", "classes", [3]),
        ("detector", "mistaken", [2] * 5),
        ("near", "weights", [1.0]),
    ],
)
def test_a_state_that_would_lead_a_kernel_astray_is_refused(part, key, value):
    state = DriftMDEM(window=10).fit(*planes(0, 20)).to_state()
    state["learned"][part][key] = value
    with pytest.raises(DataError, match=f"damaged: '{key}'"):
        DriftMDEM.from_state(state)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: DriftMDEM(window=0), "window must be"),
        (lambda: DriftMDEM(delay=-1), "delay must be"),
        (lambda: DriftMDEM().test_then_train([[1]], [0]), "name the classes"),
        (lambda: DriftMDEM().fit(np.ones((40, 1)), np.arange(40) // 20), "sorted by class"),
        (lambda: DriftMDEM().fit([[1]], [None]).predict([[1]]), "learned no row"),
        (lambda: DriftMDEM().fit(np.ones((1, 10_001)), [0]), "at most 10,000 attributes"),
        (lambda: DriftMDEM().fit(np.ones((501, 1)), range(501)), "at most 500 classes"),
        (lambda: DriftMDEM().fit(np.ones((41, 5000)), range(41)), "at most 40 classes"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(DataError, match=cause):
        call()
