"""Sparse rows give the answers of the same rows dense, and of the exact reference."""

import numpy as np
import pytest
from scipy import sparse

from mdem_ref import IPPM, MDEM, AutoMDEM, DataError, reference
from mdem_ref.base import sparse as ours
from mdem_ref.methods.auto_mdem import kernel_ridge as distance


def awkward(seed, rows=40, width=9):
    """Gaps, weights, labels, a column far from 0, a constant one and rows that repeat."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 6, (rows, width)) * (rng.random((rows, width)) < 0.3) / 4
    X[:, 0] = rng.integers(0, 4, rows) * (rng.random(rows) < 0.5)
    X[:, 1] = 1.7e12 + rng.integers(0, 50, rows) if seed % 2 else 0
    X[:, 2] = seed % 3
    y = rng.integers(0, 3, rows).astype(float)
    if seed % 4 == 0:
        X[y == 1] = X[y.argmax()]
    if seed % 3:
        X[rng.random(X.shape) < 0.1] = np.nan
    if seed % 5 == 0:
        X[y == 2, 3] = np.nan
    y[rng.random(rows) < 0.1] = np.nan
    return X, y, rng.choice([0, 0.1, 1, 2.5], rows) if seed % 2 else np.ones(rows)


@pytest.mark.parametrize("seed", range(24))
def test_sparse_rows_give_the_references_answers(seed):
    X, y, w = awkward(seed)
    order, scale = (1, 1, 1, 2, 1, 3, 4)[seed % 7], "none" if seed % 8 == 3 else "range"
    settings = {"scale": scale, "classes": [0, 1, 2], "nominal": {0: 4}}
    exact = reference.MDEM(order, **settings).fit(X[:30].tolist(), y[:30].tolist(), w[:30].tolist())
    model = MDEM(order, **settings)
    for part in slice(0, 17), slice(17, 30):
        model.partial_fit(sparse.csr_array(X[part]), y[part], w[part])
    test, listed = sparse.csr_array(X[30:]), X[30:].tolist()
    np.testing.assert_allclose(model.displacement(test), exact.displacement(listed), 1e-9, 1e-13)
    assert model.predict(test).tolist() == exact.predict(listed)
    evolving = model.scored(test, evolve=True)[1]
    np.testing.assert_allclose(evolving, model.scored(X[30:], evolve=True)[1], 1e-9, 1e-13)
    assert model.predict_evolving(test).tolist() == exact.predict_evolving(listed)
    np.testing.assert_allclose(model.displacement(test), exact.displacement(listed), 1e-9, 1e-13)


def test_a_row_at_its_class_mean_loses_no_digits():
    rng = np.random.default_rng(0)
    X = np.vstack([np.tile(rng.random(50), (5, 1)), np.zeros((5, 50))])
    model = MDEM().fit(sparse.csr_array(X), [0] * 5 + [1] * 5)
    for evolve in False, True:
        assert model.scored(sparse.csr_array(X[:1]), evolve=evolve)[1][0, 0] < 1e-14


@pytest.mark.parametrize("order", [1, 2])
def test_very_many_labels_give_the_answers_of_their_indicator_columns(order):
    rng = np.random.default_rng(1)
    codes = rng.choice(rng.integers(0, 2500, 25), 90)
    X, y = np.column_stack([codes, rng.normal(size=90)]), codes % 3
    flags = np.column_stack([codes[:, None] == np.unique(codes), X[:, 1]])
    X[::7, 0] = flags[::7, :-1] = np.nan
    model = MDEM(order, nominal={0: 2500}).fit(X[:80], y[:80])
    plain = MDEM(order).fit(flags[:80], y[:80])
    for evolve in False, True:
        made = model.scored(X[80:], evolve=evolve)[1]
        np.testing.assert_allclose(made, plain.scored(flags[80:], evolve=evolve)[1], 1e-9)


@pytest.mark.parametrize(
    "kind", ["csr_matrix", "csc_array", "coo_array", "lil_matrix", "dok_array"]
)
def test_any_format_is_read(kind):
    X, y, _ = awkward(6)
    expected = MDEM().fit(1.0 * (X > 0), y).displacement(X)
    model = MDEM().fit(getattr(sparse, kind)(X > 0), y)
    np.testing.assert_allclose(model.displacement(getattr(sparse, kind)(X)), expected)


def test_repeated_entries_add_up_and_the_callers_matrix_stays():
    X = sparse.csr_array(([1.0, 0.0, 2.0, 5.0], [2, 0, 2, 1], [0, 3, 4]), (2, 3))
    assert ours.dense(ours.as_sparse(X)).tolist() == [[0, 0, 3], [0, 5, 0]]
    assert X.data.tolist() == [1, 0, 2, 5]


def test_bad_values_are_refused_by_their_place():
    X = sparse.csr_array([[0, 1.0], [0, np.inf]])
    with pytest.raises(DataError, match="at row index 1, column 1 of X is infinite"):
        MDEM().fit(X, [0, 1])
    with pytest.raises(DataError, match=r"column 1 of X holds 2\.5, but nominal"):
        MDEM(nominal={1: 3}).fit(sparse.csr_array([[0, 2.5]]), [0])
    with pytest.raises(DataError, match="real numbers"):
        MDEM().fit(sparse.csr_array([[1j]]), [0])


def test_mdem_takes_what_could_not_be_dense_and_a_filter_refuses_it():
    y = np.arange(30_000) % 2
    X = sparse.csr_array((np.ones(len(y)), y * 3999, np.arange(len(y) + 1)), (len(y), 4000))
    assert (MDEM(1).fit(X, y).predict(X) == y).all()
    with pytest.raises(DataError, match="30,000 sparse rows of 4,000 columns would have more"):
        IPPM().filter(X, y)


def test_a_stream_and_a_filter_answer_as_on_dense_rows():
    X, y, _ = awkward(7)
    for make in MDEM, AutoMDEM:
        made = (make(classes=[0, 1, 2]).test_then_train(x, y) for x in (X, sparse.csr_array(X)))
        np.testing.assert_array_equal(*made)
    np.testing.assert_array_equal(IPPM().filter(X, y), IPPM().filter(sparse.csr_array(X), y))


@pytest.mark.parametrize("seed", range(3))
def test_mdem_auto_learns_wide_sparse_rows_as_it_does_dense_ones(seed):
    X, y, w = awkward(seed, rows=700, width=1510)
    X[:, 12:] = np.nan_to_num(X[:, 12:]) * (np.arange(1498) % 9 == 0)
    X[400:500] = X[:100]
    models = [AutoMDEM(sample_size=60, nominal={0: 4}) for _ in range(2)]
    for model, make in zip(models, (np.asarray, sparse.csr_array), strict=True):
        model.fit(make(X[:100]), y[:100], w[:100]).partial_fit(make(X[100:]), y[100:], w[100:])
    np.testing.assert_array_equal(*(model._summary.sample.X for model in models))
    expected = models[0].predict_proba(X[:20])
    tolerance = 1e-3 if seed % 2 else 1e-8  # Its means of timestamps keep fewer digits.
    np.testing.assert_allclose(
        models[1].predict_proba(sparse.csr_array(X[:20])), expected, tolerance
    )


@pytest.mark.parametrize("seed", range(3))
def test_passing_over_rare_columns_changes_no_answer_of_mdem_auto(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 4, (160, 700)) * (rng.random((160, 700)) < 0.2 * rng.random(700) ** 2)
    y, w = rng.integers(0, 2 + seed, 160), rng.choice([1, 1 + seed], 160)
    kept, candidates = [], distance._candidates
    monkeypatch.setattr(distance, "_candidates", lambda t: kept.append(candidates(t)) or kept[0])
    quick = AutoMDEM().fit(X, y, w)._blend().experts["kernel"].votes(X.astype(float))
    assert len(kept[0]) < 350
    monkeypatch.setattr(distance, "_candidates", lambda training: np.arange(700))
    plain = AutoMDEM().fit(X, y, w)._blend().experts["kernel"].votes(X.astype(float))
    np.testing.assert_array_equal(quick, plain)
