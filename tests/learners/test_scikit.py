import inspect
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mdem_ref.base import errors
from mdem_ref.base.errors import DataError, SetupError
from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.specs import split_spec
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.scikit import provider

pytest.importorskip("sklearn")

from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import all_estimators


def learner(spec):
    return provider.create(*split_spec(spec))


@pytest.fixture(scope="module")
def iris(arff_folder):
    return load_examples(arff_folder / "iris.arff", ReadOptions())


@pytest.fixture(scope="module")
def labor(arff_folder):
    return load_examples(arff_folder / "labor.arff", ReadOptions())


@pytest.mark.parametrize(
    "name",
    [
        "RandomForestClassifier",
        "randomforestclassifier",
        "sklearn.RandomForestClassifier",
        "sklearn:RandomForestClassifier",
        "sklearn.ensemble.RandomForestClassifier",
    ],
)
def test_every_spelling_gives_the_seeded_classifier(name, iris):
    model = learner(f"{name} n_estimators=5 criterion=entropy bootstrap=true").fit(iris)
    direct = RandomForestClassifier(5, criterion="entropy", random_state=1).fit(iris.X, iris.y)
    assert (model.predict_rows(iris).scores == direct.predict_proba(iris.X)).all()


@pytest.mark.filterwarnings("ignore")
def test_every_classifier_that_stands_alone_is_found_and_fits(labor):
    quick = {"n_estimators": 3, "max_iter": 20}
    for name, kind in all_estimators("classifier"):
        parameters = inspect.signature(kind).parameters
        if any(each.default is each.empty for each in parameters.values()) or "Self" in name:
            continue
        options = [f"{key}={value}" for key, value in quick.items() if key in parameters]
        options += ["solver=eigen", "shrinkage=0.1"] * name.startswith("Quadratic")
        assert name in provider.names()
        if name.startswith("Quadratic") and "solver" not in parameters:
            continue  # Before 1.8 it cannot be regularised enough for so few rows.
        model = provider.create(name, options).fit(labor)
        assert model.predict_rows(labor).scores.shape == (57, 2), name
        assert set(model.predict_rows(labor).codes) <= {0, 1}, name


def test_labels_and_gaps_are_handled_as_a_pipeline_fitted_on_the_training_rows_does(labor):
    train, test = labor.take(slice(40)), labor.take(slice(40, None))
    nominal = labor.schema.nominal
    categories = [np.arange(float(size)) for size in nominal.values()]
    steps = make_column_transformer(
        (SimpleImputer(), [column for column in range(16) if column not in nominal]),
        (OneHotEncoder(categories=categories, handle_unknown="ignore"), list(nominal)),
    )
    direct = make_pipeline(steps, LogisticRegression(solver="liblinear", random_state=1))
    expected = direct.fit(train.X, train.y).predict_proba(test.X)
    found = learner("LogisticRegression solver=liblinear").fit(train).predict_rows(test).scores
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_classifier_that_takes_gaps_gets_them():
    schema = Schema("gaps", (Attribute("x"),), Attribute("class", "nominal", ("a", "b")), 1)
    X, y = np.array([[1], [2], [3], [np.nan]] * 5), np.array([0, 0, 0, 1] * 5)
    rows = Examples(schema, X, y, np.ones(20))
    assert (learner("DecisionTreeClassifier").fit(rows).predict_rows(rows).codes == y).all()


@pytest.mark.parametrize(
    ("spec", "direct"),
    [
        ("KNeighborsClassifier", KNeighborsClassifier()),
        ("LogisticRegression solver=newton-cg", LogisticRegression(solver="newton-cg")),
    ],
)
def test_a_weight_counts_as_that_many_rows(spec, direct, iris):
    weights = np.random.default_rng(0).integers(0, 5, 150)
    model = learner(spec).fit(replace(iris, weights=weights.astype(float)))
    direct.fit(iris.X.repeat(weights, axis=0), iris.y.repeat(weights))
    np.testing.assert_allclose(
        model.predict_rows(iris).scores, direct.predict_proba(iris.X), atol=1e-3
    )


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (("1", "2"), "DummyClassifier strategy=constant constant=1"),
        (("2", "0"), "DummyClassifier strategy=constant constant=2"),
        (("none", "some"), "DummyClassifier strategy=constant constant=none"),
        (("1", "2"), "LogisticRegression class_weight={1:1000}"),
        (("1.0", "0.0"), "LogisticRegression class_weight={0:1,1:1000}"),
        ((">50K", "low"), "LogisticRegression class_weight={'>50K':1e3}"),
        (("True", "False"), "DecisionTreeClassifier max_depth=1 class_weight={True:1000}"),
        (("b", "a"), "GaussianNB priors=[0.001,0.999]"),
        (("10", "9"), "GaussianNB priors=[0.001,0.999]"),
    ],
)
def test_typed_options_name_classes_by_their_labels(labels, options):
    """Each favours the first class, which has a quarter of the rows."""
    schema = Schema("s", (Attribute("x"),), Attribute("class", "nominal", labels), 1)
    X, y = np.arange(40.0)[:, None] % 5, np.sign(np.arange(40) % 4)
    rows = Examples(schema, X, y, np.ones(40))
    assert set(learner(options).fit(rows).predict_rows(rows).codes) == {0}


def test_a_typed_class_that_does_not_exist_is_named(iris):
    with pytest.raises(DataError, match="name '0', and the classes are 'Iris-setosa'"):
        learner("SVC class_weight={0:5}").fit(iris)


def test_classes_that_the_training_rows_lack(iris):
    two = learner("LinearSVC").fit(replace(iris, y=np.where(iris.y == 0, NO_LABEL, iris.y)))
    assert set(two.predict_rows(iris).codes) == {1, 2}
    assert (two.predict_rows(iris).scores.argmax(axis=1) == two.predict_rows(iris).codes).all()
    assert set(learner("SVC").fit(iris.take(iris.y == 2)).predict_rows(iris).codes) == {2}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sklearn.RandomForest", "Did you mean 'RandomForestClassifier'"),
        ("sklearn.linear_model.Ridge", "has no classifier"),
        ("sklearn.VotingClassifier", "wraps other estimators"),
        ("SVC kernal=rbf", "Did you mean 'kernel'"),
        ("SVC C=-1", "'C' parameter"),
        ("SVC -C 1", "key=value"),
        ("MLPClassifier hidden_layer_sizes=(5, 5)", "no spaces"),
        ("RandomForestClassifier n_jobs=-1", "one thread"),
    ],
)
def test_bad_specs_are_refused_before_any_work(spec, message):
    with pytest.raises(DataError, match=message):
        learner(spec)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(errors.EXTRAS, "sklearn", ("no_such_module",))
    with pytest.raises(SetupError, match="sklearn extra"):
        learner("SVC")
    assert provider.names() == ()


def test_other_names_cost_no_import():
    script = """
import sys
from mdem_ref.learners.scikit import provider
assert provider.create("J48", []) is provider.create("FilteredClassifier", []) is None
assert "SVC" in provider.names() and "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
