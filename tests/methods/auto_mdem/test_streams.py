import numpy as np
import pytest

from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from tests.methods.auto_mdem.rows import accuracy, as_objects, assert_alike, mixed, model


@pytest.mark.parametrize("half_life", [None, 40])
def test_the_chunks_do_not_matter_even_as_labels_and_classes_arrive(half_life):
    X, y = mixed(500)
    X[:30, 3], y[:150] = np.nan, y[:150].clip(1)
    X[:200, 3][X[:200, 3] == 3] = 0  # The label that sorts first comes last.
    table, learn = as_objects(X), np.random.default_rng(0).random(500) < 0.8
    whole, chunked = (
        AutoMDEM(half_life=half_life, sample_size=30).fit(table[:1], y[:1]) for _ in range(2)
    )
    expected = whole.test_then_train(table, y, learn=learn)
    found = [
        chunked.test_then_train(table[rows], y[rows], learn=learn[rows])
        for rows in np.split(np.arange(500), [1, 2, 2, 17, 140, *range(190, 260), 411])
    ]
    assert np.concatenate(found).tolist() == expected.tolist()
    assert_alike(chunked, whole, table)


@pytest.mark.parametrize("row", [3, 40, 171])
def test_a_prediction_knows_neither_its_own_label_nor_later_rows(row):
    (X, y), (other_X, other_y) = mixed(200), mixed(200, 1)
    other_X[: row + 1], other_y[:row], other_y[row] = X[: row + 1], y[:row], 7
    first = model(classes=range(8)).test_then_train(X, y)
    second = model(classes=range(8)).test_then_train(other_X, other_y)
    assert first[: row + 1].tolist() == second[: row + 1].tolist()


def test_it_learns_the_chosen_rows_and_no_others():
    X, y = mixed(333, gaps=0)
    learn, weights = np.arange(333) % 4 > 0, np.linspace(1, 2, 333)
    streamed = model(classes=range(3))
    predicted = streamed.test_then_train(X, y, weights, learn=learn)
    assert (predicted[100:] == y[100:]).mean() > 0.75
    fitted = model().fit(X[learn], y[learn], weights[learn])
    assert_alike(streamed, fitted, X)
    assert_alike(model().merge(streamed), fitted, X)
    assert_alike(streamed.partial_fit(X[:1], y[:1]), fitted.partial_fit(X[:1], y[:1]), X)


def test_forgetting_follows_a_change_of_concept():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = (X[:, 0] > 0) != (np.arange(3000) >= 2000)
    learners = (AutoMDEM(half_life=life, sample_size=60, classes=[0, 1]) for life in (None, 100))
    scores = [(learner.test_then_train(X, y) == y)[2400:].mean() for learner in learners]
    assert scores[0] < 0.3
    assert scores[1] > 0.9


@pytest.mark.filterwarnings("error")
def test_a_class_fades_away_altogether_and_can_come_back():
    X, y = mixed(40_000)
    learner = model(half_life=30).fit(X[:200], y[:200])
    for rows in np.array_split(np.flatnonzero(y > 0), 50) * 2:
        learner.partial_fit(X[rows], y[rows])
    assert not learner.predict_proba(X[:100])[:, 0].any()
    assert accuracy(learner.partial_fit(X[:200], y[:200]), X[200:999], y[200:999]) > 0.7
