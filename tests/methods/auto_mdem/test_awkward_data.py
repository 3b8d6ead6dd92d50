import numpy as np
import pytest

from mdem_ref.base.errors import DataError, DataWarning
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from tests.methods.auto_mdem.rows import accuracy, as_objects, assert_alike, mixed, model

pytestmark = pytest.mark.filterwarnings("error")


def with_columns(X, *columns):
    return np.column_stack([X, *(np.broadcast_to(column, len(X)) for column in columns)])


def held_out_accuracy(X, y, **options):
    half = len(y) // 2
    return accuracy(AutoMDEM(**options).fit(X[:half], y[:half]), X[half:], y[half:])


def test_constant_and_empty_columns_change_nothing():
    (X, y), (probe, _) = mixed(90), mixed(100, 1)
    wider = model().fit(with_columns(X, 0.1, np.nan, 1e18), y)
    found = wider.predict_proba(with_columns(probe, 5, 5, np.nan))
    np.testing.assert_allclose(found, model().fit(X, y).predict_proba(probe), atol=1e-9)


def test_duplicated_columns_and_wild_values_cost_little():
    X, y = mixed(2000)
    plain = held_out_accuracy(X, y)
    assert plain > 0.78
    assert held_out_accuracy(with_columns(X, X[:, 0], X[:, 0], 2 * X[:, 1]), y) > plain - 0.02
    X[[5, 6, 1500, 1501], [0, 1, 0, 2]] = 1e12, -1.7e308, 1.7e308, -1e300
    assert held_out_accuracy(X, y) > plain - 0.03


def test_with_nothing_to_go_on_it_gives_the_shares_of_the_classes():
    for value in 1.0, np.nan:
        fitted = AutoMDEM().fit(np.full((100, 2), value), [0] * 20 + [1] * 80)
        np.testing.assert_allclose(fitted.predict_proba([[1, 1]]), [[0.2, 0.8]], atol=0.02)
    assert AutoMDEM().fit([[1], [1]], ["b", "a"]).predict([[1]]).tolist() == ["a"]


def test_one_row_or_one_class_is_enough():
    assert AutoMDEM().fit([[1, 2]], ["a"]).predict_proba([[5, 5]]).tolist() == [[1]]
    fitted = AutoMDEM(classes=["a", "b", "c"]).fit([[0], [9]], ["c", "a"])
    assert fitted.predict([[1], [8]]).tolist() == ["c", "a"]
    assert not fitted.predict_proba([[1], [8]])[:, 1].any()
    assert fitted.predict_proba(np.zeros((0, 1))).shape == (0, 3)


def test_tiny_classes_capture_no_rows_but_their_own():
    (X, y), (probe, _) = mixed(600), mixed(500, 1)
    tiny = [[1, 1, 500, 0], [30, 1, 500, 1], [31, 2, 501, 1], [29, 1, 499, 1]]
    fitted = model().fit(np.vstack([X, tiny]), [*y, 3, 4, 4, 4])
    assert (fitted.predict(probe) > 2).mean() < 0.01
    assert fitted.predict([[30.5, 1.5, 500, 1]]).tolist() == [4]


def test_classes_with_several_modes():
    X = np.random.default_rng(0).random((2000, 2))
    assert held_out_accuracy(X, (X * 3).astype(int).sum(axis=1) % 2) > 0.9


def test_a_few_rows_repeated_many_times():
    X = np.random.default_rng(0).integers(0, 2, (400, 3))
    assert held_out_accuracy(X, X.sum(axis=1) % 2, nominal=dict.fromkeys(range(3), 2)) == 1


def test_one_row_that_is_half_of_the_data_is_in_the_sample():
    random = np.random.default_rng(0)
    X, blank = random.normal(size=(8000, 5)), random.random(8000) < 0.5
    X[blank] = 0
    y = np.where(blank, random.random(8000) < 0.02, X[:, 0] > 1.5)
    assert AutoMDEM().fit(X, y).predict_proba([[0] * 5])[0, 1] < 0.1


def test_scattered_repeats_do_not_make_an_expert_look_better_than_it_is():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(3000, 6)), random.integers(0, 4, 3000)
    rows = np.concatenate([np.arange(3000), np.arange(400)])
    for sample_size, memoriser in (400, "kernel"), (None, "forest"):
        fitted = AutoMDEM(sample_size=sample_size).fit(X[rows], y[rows])
        blend = fitted._blend()
        assert dict(zip(blend.experts, blend.weights, strict=True)).get(memoriser, 0) < 0.3
        assert np.abs(fitted.predict_proba(X[:400] + 1) - 0.25).mean() < 0.04


def test_thousands_of_labels_are_learned_from_all_rows():
    X = np.random.default_rng(0).integers(0, 3000, (40_000, 2))
    assert held_out_accuracy(X, X[:, 0] % 2, nominal={0: 3000, 1: 3000}) > 0.98


def test_an_attribute_may_outgrow_its_features_between_chunks():
    X, y = mixed(600)
    X = with_columns(np.nan_to_num(X), np.arange(600) // 4)
    chunked = model(nominal={3: 4, 4: 150})
    for rows in np.array_split(np.arange(600), 6):
        chunked.partial_fit(X[rows], y[rows])
    assert_alike(chunked, model(nominal={3: 4, 4: 150}).fit(X, y), X)


def test_very_wide_data_keeps_no_comoments():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 300)
    X = random.normal(size=(300, 1500)) + 0.2 * y[:, None]
    fitted = AutoMDEM().fit(X[:100], y[:100]).partial_fit(X[100:150], y[100:150])
    assert fitted.to_state()["learned"]["comoments"] is None
    assert accuracy(fitted, X[150:], y[150:]) > 0.95


def test_more_classes_than_the_sample_has_room_for():
    random = np.random.default_rng(0)
    y = random.integers(0, 40, 2000)
    X = random.normal(size=(40, 8))[y] + 0.3 * random.normal(size=(2000, 8))
    assert held_out_accuracy(X, y, sample_size=20) > 0.95


def test_a_stream_learns_nothing_from_a_call_whose_last_weight_is_too_heavy():
    (X, y), fitted = mixed(60, 1), model().fit(*mixed(50))
    before = fitted.to_state()
    with pytest.raises(DataError, match="over AutoMDEM's limit"):
        fitted.test_then_train(X, [*y[:-1], 7], [1] * 59 + [1e201])
    assert fitted.to_state() == before


def test_gaps_and_labels_that_training_never_showed():
    (X, y), (probe, truth) = mixed(600, gaps=0), mixed(500, 1, gaps=0)
    fitted, table = AutoMDEM().fit(as_objects(X), y), as_objects(probe)
    table[:, 3] = None
    without = fitted.predict(table)
    assert (without == truth).mean() > 0.75
    table[:, 3] = "new"
    with pytest.warns(DataWarning, match="not seen in training"):
        assert (fitted.predict(table) == without).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AutoMDEM(half_life=0), "half_life must be"),
        (lambda: AutoMDEM(half_life=np.nan), "half_life must be"),
        (lambda: AutoMDEM(half_life="9"), "half_life must be"),
        (lambda: AutoMDEM(sample_size=1), "sample_size must be"),
        (lambda: AutoMDEM(sample_size=10**6), "sample_size can be at most"),
        (lambda: AutoMDEM().predict([[1]]), "not been fitted"),
        (lambda: AutoMDEM().test_then_train([[1]], [0]), "name the classes"),
        (lambda: AutoMDEM().partial_fit([[1]], [0], [0]).predict([[1]]), "learned no row"),
        (lambda: AutoMDEM().merge(AutoMDEM(half_life=9)), "half_life is None in one"),
        (lambda: AutoMDEM().merge("model"), "not str"),
    ],
)
def test_bad_calls_name_their_cause(call, message):
    with pytest.raises(DataError, match=message):
        call()


def test_a_refused_call_leaves_the_model_as_it_was():
    fitted = model().fit(*mixed(50))
    before = fitted.to_state()
    for method in fitted.fit, fitted.partial_fit, fitted.test_then_train:
        with pytest.raises(DataError, match="sample_weight"):
            method([[1, 1, 1, 1]], [7], [-1])
    assert fitted.to_state() == before
