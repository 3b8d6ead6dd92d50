"""Our classifiers as River's."""

import itertools

import numpy as np
import pytest

from mdem_ref import MDEM, AutoMDEM, DataError, DataWarning, DriftMDEM

pytest.importorskip("river")
pytest.importorskip("sklearn")  # River's checks import it.

from river import checks, datasets, evaluate, metrics, preprocessing

from mdem_ref.river import AutoMDEMClassifier, DriftMDEMClassifier, MDEMClassifier

KINDS = [MDEMClassifier, AutoMDEMClassifier, DriftMDEMClassifier]


@pytest.mark.parametrize("kind", KINDS)
def test_rivers_own_checks(kind):
    """All of them, on the first rows of their data."""
    for check in checks.yield_checks(kind()):
        if "dataset" in (arguments := getattr(check, "keywords", {})):
            rows = 100 if "memory" in check.__name__ else 12
            arguments["dataset"] = list(itertools.islice(arguments["dataset"], rows))
        check(kind())


@pytest.mark.parametrize(
    ("model", "estimator"),
    [
        (MDEMClassifier(2), lambda **columns: MDEM(2, **columns)),
        (AutoMDEMClassifier(), AutoMDEM),
        (DriftMDEMClassifier(50), lambda **columns: DriftMDEM(window=50, **columns)),
    ],
)
def test_it_predicts_as_the_estimator_does(model, estimator):
    generator = np.random.default_rng(0)
    y = np.append([0, 1], generator.integers(2, size=118))
    X = np.column_stack([y + generator.normal(size=120), generator.normal(size=120)])
    X[2:][generator.random((118, 2)) < 0.1] = np.nan
    predicted = []
    for (a, b), label in zip(X.tolist(), y.tolist(), strict=True):
        x = {"b": b, "a": a} if b == b else {"a": a}
        predicted.append(model.predict_one(x))
        model.learn_one(x, label)
    assert predicted[0] is None
    assert predicted[2:] == estimator(classes=[0, 1]).test_then_train(X, y).tolist()[2:]


@pytest.mark.parametrize("kind", KINDS)
def test_labels_and_late_features_are_learned(kind):
    model = kind()
    for row in range(60):
        colour, label = [("red", "stop"), ("green", "go"), ("amber", "wait")][row % (2 + row // 30)]
        model.learn_one({"size": row % 5} | ({"colour": colour} if row > 5 else {}), label)
    asked = [{"size": 2, "colour": colour} for colour in ("red", "green", "amber")]
    assert list(map(model.predict_one, asked)) == ["stop", "go", "wait"]
    before = model.estimator_.to_state()
    assert model.predict_one({"colour": "blue", "other": 1}) in ("stop", "go", "wait")
    with pytest.raises(DataError, match="'size' began as a number"):
        model.learn_one({"size": "big", "shape": 1}, "go")
    assert model.estimator_.to_state() == before


def test_a_feature_that_comes_too_late_is_warned_of():
    model = MDEMClassifier()
    for row in range(1000):
        model.learn_one({"a": row % 2}, row % 2)
    with pytest.warns(DataWarning, match="after 1,000 rows is left out"):
        model.learn_one({"a": 1, "b": 2}, 1)


def test_it_works_in_a_pipeline():
    model = preprocessing.StandardScaler() | DriftMDEMClassifier()
    rows = datasets.Phishing().take(200)
    assert evaluate.progressive_val_score(rows, model, metrics.Accuracy()).get() > 0.8
