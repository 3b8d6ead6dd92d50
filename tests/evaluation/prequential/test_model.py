import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
import pytest

from mdem_ref import DataError, read_dataset
from mdem_ref.evaluation.prequential.model import StreamModel
from mdem_ref.evaluation.prequential.run import stream

WEKAS = [pytest.param(name, marks=pytest.mark.weka) for name in ("J48", "IBk", "NB")]


@pytest.fixture(scope="module")
def frame(arff_folder):
    return read_dataset(arff_folder / "drift.arff").frame[:600]


@pytest.mark.parametrize("learner", ["mdem1", "no-change", *WEKAS])
def test_it_is_the_loop_of_stream_and_asking_changes_nothing(frame, learner):
    X, y, settings = frame.iloc[:, :-1], frame.iloc[:, -1], {"window": 100, "refit": 30}
    model = StreamModel(learner, filter="local", **settings).partial_fit(X[:120], y[:120])
    far_out, predicted, kept = X[:3].assign(load=1e6), [], []
    for start in range(120, 600, 48):
        rows = slice(start, start + 48)
        model.predict(far_out)
        first = model.predict(X[rows][:1])[0]
        predicted += model.test_then_train(X[rows], y[rows]).tolist()
        kept += model.kept_.tolist()
        assert first == predicted[start - 120]
    expected = stream(frame, learner, filters="local", **settings).table.iloc[-1]
    assert 100 * np.mean(predicted == y[120:].to_numpy()) == pytest.approx(expected["accuracy"])
    assert 1 - np.mean(kept) == pytest.approx(expected["purged"])


def test_there_is_no_prediction_before_the_first_row():
    model = StreamModel("no-change", classes=["a", "b"])
    with pytest.raises(DataError, match="no rows"):
        model.predict([[1.0]])
    assert model.test_then_train([[1.0], [2.0]], ["a", "a"]).tolist() == [None, "a"]


def test_late_labels_are_refused_and_nothing_is_lost():
    with pytest.raises(DataError, match="classes="):
        StreamModel("mdem1").partial_fit([[1.0]], ["a"])
    model = StreamModel("mdem1").partial_fit([[1.0, "p"], [9.0, "q"]], ["b", "c"])
    with pytest.raises(DataError, match="the class 'a' was not"):
        model.partial_fit([[1.0, "p"]], ["a"])
    with pytest.raises(DataError, match="column 1 of X has a label"):
        model.partial_fit([[1.0, "a"]], ["b"])
    assert model.predict([[1.0, "p"], [9.0, "q"]]).tolist() == ["b", "c"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        ("mdem2", {"filter": "local"}),
        ("mdem-auto", {"filter": "auto"}),
        ("mdem1", {"window": "auto"}),
    ],
)
def test_a_copy_goes_on_as_the_original_does(clone, learner, settings):
    X = np.random.default_rng(0).normal(size=(1300, 2))
    y = X.sum(axis=1) > 0
    model = clone(StreamModel(learner, **settings)).partial_fit(X[:900], y[:900])
    twin = clone(model)
    assert (twin.test_then_train(X[900:], y[900:]) == model.test_then_train(X[900:], y[900:])).all()
    assert (twin.kept_ == model.kept_).all()


@pytest.mark.weka
@pytest.mark.parametrize("clone", [copy.deepcopy, pickle.dumps])
@pytest.mark.parametrize("learner", ["J48", "IBk"])
def test_one_of_wekas_says_why_it_cannot_be_copied(clone, learner):
    with pytest.raises(TypeError, match="Weka's lives in Java"):
        clone(StreamModel(learner).partial_fit([[0], [1]], ["a", "b"]))


@pytest.mark.parametrize("learner", ["mdem1", "mdem-drift", "GaussianNB"])
def test_four_threads_lose_no_row(learner):
    """All feed the same rows, so any order of whole calls must give the same model."""
    if learner == "GaussianNB":
        pytest.importorskip("sklearn")
    X = np.random.default_rng(0).normal(size=(220, 2))
    y = X.sum(axis=1) + np.random.default_rng(1).normal(size=220) > 0
    shared, alone = (StreamModel(learner, filter="local", window=90, refit=70) for _ in range(2))

    def feed(model):
        answers = [model.test_then_train(X[:20], y[:20]).tolist() for _ in range(8)]
        model.predict(X[20:25])
        return answers

    with ThreadPoolExecutor(4) as pool:
        together = list(chain(*pool.map(feed, [shared] * 4)))
    in_turn = list(chain(*map(feed, [alone] * 4)))
    assert sorted(map(str, together)) == sorted(map(str, in_turn))
    assert shared.test_then_train(X, y).tolist() == alone.test_then_train(X, y).tolist()
