import copy
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mdem_ref import MDEM, reference
from tests.kernel_paths import each_path  # noqa: F401
from tests.random_rows import awkward_rows, cuts, worded_rows

ORDERS = [1, 2, 3, 4, 7]
SETTINGS = pytest.mark.parametrize(
    ("seed", "order", "scale", "offset"),
    [
        (seed, ORDERS[seed % 5], "none" if seed % 3 == 0 else "range", 1e9 * (seed % 4 > 1))
        for seed in range(20)
    ],
)


def case(seed, order, scale, offset, rows):
    X, y, w, options = awkward_rows(seed, rows)
    X[:, [0, 1, 3, 4]] += offset
    ours, exact = (kind(order, scale=scale, **options) for kind in (MDEM, reference.MDEM))
    return X, y, w, ours, exact


def assert_same(ours, exact, X):
    assert_allclose(ours.displacement(X), exact.displacement(X), rtol=1e-10, atol=1e-13)
    assert ours.predict(X).tolist() == exact.predict(X)


@SETTINGS
def test_batch_pieces_rows_and_merging_all_equal_the_reference(seed, order, scale, offset):
    X, y, w, empty, exact = case(seed, order, scale, offset, 30)
    batch, pieces, singly, merged = (copy.deepcopy(empty) for _ in range(4))
    batch.fit(X, y, w)
    for rows in cuts(seed, len(X)):
        pieces.partial_fit(X[rows], y[rows], w[rows])
        merged.merge(copy.deepcopy(empty).fit(X[rows], y[rows], w[rows]))
    for i in range(len(X)):
        singly.partial_fit(X[[i]], y[[i]], w[[i]])
    scores, winners = exact.fit(X, y, w).displacement(X), exact.predict(X)
    for model in batch, pieces, singly, merged:
        assert_allclose(model.displacement(X), scores, rtol=1e-10, atol=1e-13)
        assert model.predict(X).tolist() == winners


@SETTINGS
def test_evolving_equals_the_reference(seed, order, scale, offset):
    X, y, w, ours, exact = case(seed, order, scale, offset, 22)
    train, test = slice(4 + seed % 9), X[12:]
    for model in ours, exact:
        model.fit(X[train], y[train], w[train])
    assert ours.predict_evolving(test).tolist() == exact.predict_evolving(test)
    assert_same(ours, exact, X[:5])


def test_evolving_means_get_past_wrong_guesses_ties_and_a_gap():
    wrong_guesses = 0
    for seed in range(8):
        random = np.random.default_rng(seed)
        X, y = random.integers(4, size=(50, 2)) + 1e9 * (seed > 5), np.arange(12) % 3
        X[40, 0] = np.nan
        ours, exact = MDEM().fit(X[:12], y), reference.MDEM().fit(X[:12], y)
        frozen, evolved = ours.predict(X[12:]), ours.predict_evolving(X[12:])
        assert evolved.tolist() == exact.predict_evolving(X[12:])
        assert_same(ours, exact, X[:5])
        wrong_guesses += (frozen != evolved).sum()
    assert wrong_guesses


@SETTINGS
def test_test_then_train_equals_the_reference(seed, order, scale, offset):
    X, y, w, ours, exact = case(seed, order, scale, offset, 20)
    learn = np.arange(len(X)) % 5 != 1
    pieces = [ours.test_then_train(X[r], y[r], w[r], learn[r]) for r in cuts(seed, len(X))]
    assert np.concatenate(pieces).tolist() == exact.test_then_train(X, y, w, learn)
    assert_same(ours, exact, X[:5])


@pytest.mark.parametrize("seed", range(4))
def test_labels_and_classes_may_turn_up_late(seed):
    X, y = worded_rows(seed)
    order = 1 + seed
    singly, merged = MDEM(order), MDEM(order)
    for row, label in zip(X, y, strict=True):
        singly.partial_fit([row], [label])
    for rows in cuts(seed, len(X)):
        if X[rows]:
            merged.merge(MDEM(order).fit(X[rows], y[rows]))
    for model in singly, merged, MDEM(order).fit(X, y):
        assert model.classes_.tolist() == ["c", "m", "n"]
        assert_same(model, reference.MDEM(order).fit(X, y), X[::4])


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("offset", [0, 1e9, 1e15])
def test_an_exact_tie_goes_to_the_first_class(order, offset):
    X = offset + np.array([[0], [1], [3], [10], [9], [7]])
    for classes in "ab", "ba":
        model = MDEM(order, classes=list(classes)).fit(X, list("aaabbb"))
        assert model.predict([[offset + 5]])[0] == classes[0]
        assert model.predict_evolving([[offset + 5]])[0] == classes[0]


@pytest.mark.parametrize(
    ("means", "x", "winner"),
    [
        ((-1, 1), 4e-10, "a"),
        ((-1, 1), 6e-10, "b"),
        ((0, 2e-12), 2e-12, "a"),
        ((0, 3e-12), 3e-12, "b"),
    ],
)
def test_the_edges_of_a_tie(means, x, winner):
    X, y = [[means[0]], [means[1]], [-1], [1]], list("abcd")
    for kind, method in product([MDEM, reference.MDEM], ["predict", "predict_evolving"]):
        assert getattr(kind().fit(X, y, [3, 3, 1, 1]), method)([[x]])[0] == winner


@pytest.mark.parametrize("order", [3, 5, 7, 19])
def test_a_single_row_scores_exactly_0_at_odd_orders(order):
    model = MDEM(order, scale="none").fit([[0.1], [0.7]], ["a", "b"])
    assert model.displacement([[0.7]]).tolist() == [[0, 0]]


@pytest.mark.parametrize("scale", ["range", "none"])
@pytest.mark.parametrize("order", [1, 2, 4, 20])
def test_extreme_units_give_the_right_answer_or_a_refusal(order, scale):
    X, y, _, _ = awkward_rows(0)
    X = X[:, :2]
    expected = reference.MDEM(order, scale=scale).fit(X, y).predict(X)
    refusals = {}
    for exponent in -1000, -660, -250, -130, -60, -20, 0, 20, 60, 130, 250, 660, 1020:
        rescaled = X * 2.0**exponent
        try:
            predicted = MDEM(order, scale=scale).fit(rescaled, y).predict(rescaled)
        except ValueError as error:
            refusals[exponent] = str(error)
        else:
            assert_array_equal(predicted, expected)
    assert all("Rescale" in message for message in refusals.values())
    assert all(abs(exponent) * order > 400 for exponent in refusals)
