"""The checks that every estimator passes. A new estimator is one line of ESTIMATORS."""

import copy
import doctest
import inspect
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mdem_ref import IPPM, MDEM, AutoIPPM, AutoMDEM, DataError, DriftMDEM
from tests.random_rows import awkward_rows, cuts, worded_rows

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")

# How to make each, and how far rounding may move a score when the same rows come in other calls.
ESTIMATORS = [
    (partial(MDEM, 1), 1e-9),
    (partial(MDEM, 3), 1e-9),
    (partial(AutoMDEM, sample_size=40), 1e-6),
    (partial(AutoMDEM, sample_size=40, half_life=80), 1e-6),
    (partial(DriftMDEM, window=40), 0),
    (partial(IPPM, 50, bins=3, horizon=30), 0),
    (partial(IPPM, 50, memory="global", admit="kept", horizon=30), 0),
    (partial(AutoIPPM, 50), 0),
]
TOLERANCES = dict(ESTIMATORS)

ROWS = 240
X, y = worded_rows(0, ROWS)  # New labels and classes come late.
FRAME = pd.DataFrame(X, columns=["word", "number", "gaps"])
CLASSES = ["n", "c", "m"]


def each(method="save"):
    """Runs a check for every estimator that has this method."""
    able = [make for make, _ in ESTIMATORS if hasattr(make.func, method)]
    return pytest.mark.parametrize("make", able, ids=lambda make: repr(make()))


def learner(estimator):
    return estimator.judge if hasattr(estimator, "judge") else estimator.partial_fit


def taught(estimator, *parts):
    for rows in parts or [slice(None)]:
        learner(estimator)(X[rows], y[rows])
    return estimator


def scores(estimator, rows=X):
    """All that it has learned shows in these. The estimator does not change."""
    if hasattr(estimator, "judge"):
        return copy.deepcopy(estimator).judge(rows, y).scores
    return (getattr(estimator, "predict_proba", None) or estimator.displacement)(rows)


def assert_alike(make, found, expected):
    assert_array_equal(found.classes_, expected.classes_)
    assert_allclose(scores(found), scores(expected), *[TOLERANCES[make]] * 2)


@each()
@pytest.mark.parametrize("seed", range(2))
def test_chunks_change_nothing(make, seed):
    assert_alike(make, taught(make(), *cuts(seed, ROWS)), taught(make()))


@each("filter_one")
def test_rows_one_by_one_get_the_same_verdicts(make):
    singly = make()
    assert list(map(singly.filter_one, X, y)) == make().filter(X, y).tolist()


@each("test_then_train")
def test_a_stream_may_be_cut_anywhere(make):
    whole, pieces = make(classes=CLASSES), make(classes=CLASSES)
    found = [pieces.test_then_train(X[rows], y[rows]) for rows in cuts(0, ROWS)]
    assert_array_equal(np.concatenate(found), whole.test_then_train(X, y))
    assert_alike(make, pieces, whole)


@each("merge")
@pytest.mark.parametrize(("count", "order"), [(ROWS, 1), (40, -1)], ids=["many", "reordered"])
def test_merging_equals_learning_all_the_rows(make, count, order):
    """Which rows a full sample keeps depends on the order of the columns, so few are reordered."""
    merged = make()
    for rows in cuts(0, count):
        other = make().fit(FRAME[rows].iloc[:, :: order if rows.start else 1], y[rows])
        state = other.to_state()
        merged.merge(other)
        assert other.to_state() == state
    assert_alike(make, merged, taught(make(), slice(count)))


@each("fit")
def test_fit_forgets(make):
    assert make().fit([["a"]], ["old"]).fit(X, y).to_state() == make().fit(X, y).to_state()


@each()
def test_columns_are_matched_by_name(make):
    learner(estimator := make())(FRAME, y)
    assert_array_equal(scores(estimator, FRAME.iloc[:, ::-1]), scores(estimator))


def through_a_file(estimator, folder):
    estimator.save(path := folder / "état.json")
    json.loads(path.read_text(), parse_constant=pytest.fail)
    return type(estimator).load(path)


COPIERS = {
    "file": through_a_file,
    "state": lambda estimator, _: type(estimator).from_state(estimator.to_state()),
    "pickle": lambda estimator, _: pickle.loads(pickle.dumps(estimator)),
    "copy": lambda estimator, _: copy.copy(estimator),
    "deepcopy": lambda estimator, _: copy.deepcopy(estimator),
}


@each()
@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("rows", [0, 1, 107])
def test_a_copy_goes_on_exactly_and_apart(make, copier, rows, tmp_path):
    original = taught(make(), slice(rows)) if rows else make(classes=CLASSES)
    state, twin = original.to_state(), COPIERS[copier](original, tmp_path)
    assert (repr(twin), twin.to_state()) == (repr(original), state)
    taught(twin, slice(rows, None))
    assert original.to_state() == state
    assert taught(original, slice(rows, None)).to_state() == twin.to_state() != state
    assert_alike(make, twin, original)


def in_threads(*tasks):
    """Python switches threads as often as it can, so that a race shows."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(len(tasks)) as pool:
            for future in [pool.submit(task) for task in tasks]:
                future.result()
    finally:
        sys.setswitchinterval(usual)


@each()
def test_threads_lose_no_row(make):
    """Every call brings the same rows, so the order of the calls cannot matter."""
    shared, parts = taught(make()), [slice(200, 204)] * 10

    def read():
        for _ in range(3):
            scores(shared)
            make.func.from_state(pickle.loads(pickle.dumps(shared)).to_state())

    in_threads(*[lambda: taught(shared, *parts)] * 4, read)
    assert shared.to_state() == taught(taught(make()), *parts * 4).to_state()


@each("merge")
def test_threads_may_merge_two_models_into_each_other(make):
    a, b = taught(make(), slice(9)), taught(make(), slice(9, 20))
    in_threads(lambda: [a.merge(b) for _ in range(9)], lambda: [b.merge(a) for _ in range(9)])
    assert_array_equal(a.classes_, b.classes_)


@each("predict")
def test_predicting_changes_nothing(make):
    model = taught(make())
    state, together = model.to_state(), scores(model)
    alone = np.vstack([scores(model, [row]) for row in X[-20:]])
    assert_allclose(alone, together[-20:], atol=1e-12)
    assert_array_equal(model.predict(X), model.predict(X))
    assert model.to_state() == state


@each()
def test_the_callers_arrays_are_not_changed(make):
    *given, _, options = awkward_rows(1)
    before = copy.deepcopy(given)
    learner(make(**options))(*given)
    for array, was in zip(given, before, strict=True):
        assert_array_equal(array, was)


@each()
def test_memory_does_not_grow_with_the_rows(make):
    estimator = taught(make(), *[slice(None)] * 4)
    size = len(pickle.dumps(estimator))
    assert len(pickle.dumps(taught(estimator, *[slice(None)] * 8))) < 1.2 * size


@each()
@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        ([["new", 1, "z"], ["t", np.inf, "z"]], ["new", "m"], "column 1 of X is infinite"),
        ([["new", 1]], ["new"], "2 columns"),
        ([["new", 1, "z"]], ["new", "m"], "one value per row"),
        ([["new", "text", "z"]], ["new"], "held numbers before"),
        ([["new", 1, "z"]], [5], "different types"),
    ],
)
def test_a_refused_call_changes_nothing(make, rows, labels, cause):
    estimator = taught(make())
    state = estimator.to_state()
    for method in learner(estimator), getattr(estimator, "test_then_train", None):
        if method:
            with pytest.raises(DataError, match=cause):
                method(rows, labels)
    assert estimator.to_state() == state


@each("fit")
@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_refused_weight_changes_nothing(make, weight):
    model = taught(make())
    state = model.to_state()
    for method in model.fit, model.partial_fit, model.test_then_train:
        with pytest.raises(DataError, match="weight"):
            method([["new", 1, "z"]] * 2, ["new", "m"], [1, weight])
    assert model.to_state() == state


@each("predict")
def test_an_unfitted_model_refuses_to_predict(make):
    with pytest.raises(DataError, match="not been fitted"):
        make().predict(X)


@each()
def test_a_file_of_another_kind_is_refused(make, tmp_path):
    (IPPM if make.func is MDEM else MDEM)().save(tmp_path / "other.json")
    with pytest.raises(DataError, match=f"not {make.func.__name__}"):
        make.func.load(tmp_path / "other.json")


@each()
def test_it_is_documented_with_an_example_that_runs(make):
    failed, tried = doctest.testmod(inspect.getmodule(make.func))
    assert tried > failed == 0
    for name, member in inspect.getmembers(make.func):
        assert name.startswith("_") or inspect.getdoc(member), name
