import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mdem_ref import MDEM, DataError
from mdem_ref.runtime.threads import single_threaded
from tests.kernel_paths import forced
from tests.random_rows import awkward_rows


@pytest.mark.parametrize("order", [1, 2, 5])
def test_numba_and_threads_change_no_bit(order):
    X, y, w, options = awkward_rows(order, 90_000)

    def results():
        model = MDEM(order, **options).fit(X, y, w).partial_fit(X[:3], y[:3])
        arrays = [model.displacement(X), model.predict(X), model.predict_evolving(X[:200])]
        arrays.append(model.test_then_train(X[:200], y[:200], w[:200]))
        return [array.tobytes() for array in arrays], model.to_state()

    with forced("plain"), single_threaded():
        plain = results()
    with forced("compiled"):
        assert results() == plain


def test_many_blocks_give_the_moments_that_numpy_does(monkeypatch):
    monkeypatch.setattr("mdem_ref.methods.mdem.moments._MOST_BLOCK_CELLS", 120)
    random = np.random.default_rng(0)
    X, y, row = random.exponential(size=(3000, 2)), random.integers(2, size=3000), [4.0, 0.5]

    def score(rows):
        before, after = (((r - r.mean(0)) ** 3).mean(0) for r in (rows, np.vstack([rows, row])))
        return np.linalg.norm(len(rows) * (after - before) / np.ptp(X, axis=0) ** 3)

    expected = [score(X[y == 0]), score(X[y == 1])]
    assert_allclose(MDEM(3).fit(X, y).displacement([row])[0], expected, rtol=1e-9)


def test_evolving_a_copy_leaves_the_original():
    X, y, w, options = awkward_rows(1)
    model = MDEM(2, **options).fit(X, y, w)
    state, twin = model.to_state(), copy.deepcopy(model)
    twin.predict_evolving(X)
    assert model.to_state() == state != twin.to_state()


def test_a_weight_counts_as_that_many_rows():
    X, y, _, options = awkward_rows(2)
    times = np.arange(len(X)) % 4
    weighted = MDEM(4, **options).fit(X, y, times)
    repeated = MDEM(4, **options).fit(X.repeat(times, axis=0), y.repeat(times))
    assert_allclose(weighted.displacement(X), repeated.displacement(X))


def test_an_empty_model_predicts_the_first_class():
    assert MDEM(classes=["b", "a"]).fit(np.empty((0, 1)), []).predict([[1]]) == ["b"]
    stream = MDEM(classes=["b", "a"]).test_then_train([[1], [1]], ["a", "a"])
    assert stream.tolist() == ["b", "a"]


@pytest.mark.parametrize("path", ["plain", "compiled"])
@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e200])
@pytest.mark.parametrize("column", [0, 3])
def test_a_bad_value_is_refused_and_changes_nothing(path, rows, value, column):
    X, y, _, options = awkward_rows(0)
    model = MDEM(2, **options).fit(X, y)
    state, X, y = model.to_state(), X[:rows], np.ones(rows)
    X[-1, column] = value
    message = "Rescale" if value == 1e200 else f"column {column} of X is infinite"
    with forced(path):
        for method in model.predict, model.displacement, model.predict_evolving:
            with pytest.raises(DataError, match=message):
                method(X)
        for method in model.partial_fit, model.test_then_train:
            with pytest.raises(DataError, match=message):
                method(X, y)
    assert model.to_state() == state


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MDEM(0), "order must be a whole number of at least 1"),
        (lambda: MDEM(1.5), "order must be a whole number"),
        (lambda: MDEM(21), "at most 20"),
        (lambda: MDEM(scale="Range"), "Did you mean 'range'"),
        (lambda: MDEM().fit([[1]], [None]).predict([[1]]), "no labelled row"),
        (lambda: MDEM().fit([[np.inf], [1]], [None, 1]), "infinite"),
        (lambda: MDEM(scale="none").fit([[0], [1]], [0, 1], [1e-200] * 2).predict([[1]]), "small"),
        (lambda: MDEM().test_then_train([[1]], [0]), "name the classes"),
        (lambda: MDEM(classes=[0]).test_then_train([[1]], [0], learn=[2]), "True or False"),
        (lambda: MDEM(1).merge(MDEM(2)), "same order and scale"),
        (lambda: MDEM().fit([[1]], [0]).merge(MDEM().fit([["a"]], [0])), "nominal in only one"),
        (lambda: MDEM().fit([[1]], [0]).merge(MDEM().fit([[1, 2]], [0])), "1 columns"),
        (lambda: MDEM(classes=[0]).merge(MDEM().fit([[1]], [1])), "not among the classes"),
        (lambda: MDEM(nominal={0: 20_000}).fit([[0]] * 999, range(999)), "limit of 50,000,000"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(DataError, match=message):
        call()


def test_repr_shows_what_was_chosen():
    assert repr(MDEM()) == "MDEM()"
    assert repr(MDEM(3, classes=["a"])) == "MDEM(order=3, classes=('a',))"


@pytest.mark.parametrize("learn", ["fit", "test_then_train"])
@pytest.mark.parametrize("offset", [0, 1.7e15])
def test_no_row_is_stored_and_no_digit_is_lost(learn, offset):
    X = offset + np.random.default_rng(0).integers(0, 10**6, (60, 4)) / 4
    y, model = np.arange(60) % 2, MDEM(2, classes=[0, 1])
    getattr(model, learn)(X, y)
    stored = model.to_state()["learned"]["sums"]
    assert not np.isin(X, stored).any()
    near_zero = MDEM(2).fit(X - offset, y).displacement(X - offset)
    np.testing.assert_allclose(model.displacement(X), near_zero, rtol=1e-11)
