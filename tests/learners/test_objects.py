"""A user's estimator gives in `compare` what it gives in scikit-learn's own cross-validation."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from mdem_ref import IPPM, MDEM, AutoMDEM, DataError, compare, read_dataset

pytest.importorskip("sklearn")

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from mdem_ref.sklearn import MDEMClassifier

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def assert_as_in_scikit_learn(X, y, estimator, cv=FOLDS, groups=None):
    result = compare((X, y), {"SVC": estimator}, cv=cv, groups=groups, predictions=True)
    assert result.table["error"].isna().all(), result.table["error"][1]
    expected = cross_val_predict(estimator, X, y, cv=cv, groups=groups)
    assert list(result.predictions.query("learner == 'SVC'")["predicted"]) == list(
        map(str, expected)
    )
    assert not hasattr(estimator, "classes_")


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(C=0.5, class_weight={0: 1, 1: 9, 2: 1}),
        make_pipeline(StandardScaler(), SVC()),
        GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.001, 1]}, cv=2),
        RandomForestClassifier(5, random_state=3),
        MDEMClassifier(2),
    ],
)
def test_arrays(estimator):
    assert_as_in_scikit_learn(*load_wine(return_X_y=True), estimator)


def test_a_pipelines_own_imputer_sees_the_gaps():
    X, y = load_wine(return_X_y=True)
    X[y == 1, 12] = np.nan
    filling = SimpleImputer(strategy="constant", fill_value=-5000)
    assert_as_in_scikit_learn(X, y, make_pipeline(filling, SVC()))


@pytest.mark.parametrize("kind", [object, "category"])
def test_a_pipeline_that_picks_columns_gets_the_frame_as_it_was_given(arff_folder, kind):
    frame = read_dataset(arff_folder / "labor.arff").frame
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].astype(object)
    X = X.astype(dict.fromkeys(X.select_dtypes("category"), kind))
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include=kind)),
        (SimpleImputer(), ["duration"]),
    )
    weights = {"bad": 3, "good": 1}
    assert_as_in_scikit_learn(
        X, y, make_pipeline(columns, LogisticRegression(class_weight=weights))
    )


def test_a_splitter_gets_the_groups():
    X, y = load_wine(return_X_y=True)
    assert_as_in_scikit_learn(X, y, SVC(), GroupKFold(3), np.arange(len(y)) % 7)


def test_our_own_estimators_run_as_their_specs(arff_folder):
    given = [MDEM(3, scale="none"), AutoMDEM(sample_size=20)]
    specs = ["mdem3 scale=none", "mdem-auto sample_size=20"]
    ours, typed = (
        compare(arff_folder / "iris.arff", each, folds=3).table for each in (given, specs)
    )
    pd.testing.assert_frame_equal(ours[["learner", "accuracy"]], typed[["learner", "accuracy"]])


def test_names(arff_folder):
    learners = [SVC(C=2), "a=mdem2 scale=none", "My own = mdem3", "mdem1 scale=none"]
    table = compare(arff_folder / "iris.arff", learners, folds=2).table
    assert list(table["learner"])[1:] == ["SVC(C=2)", "a", "My own", "mdem1 scale=none"]
    alone = compare(arff_folder / "iris.arff", RandomForestClassifier(3), folds=2).table
    assert list(alone["learner"]) == ["majority", "RandomForestClassifier(n_estimators=3)"]


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        (SVC, "is a class"),
        (LinearRegression(), "not a classifier"),
        (SVC(kernel="precomputed"), "pairs of rows"),
        (IPPM(), "no classifier"),
        (["a=mdem1", "a=mdem2"], "two learners are named 'a'"),
        ({"majority": "mdem1"}, "name of a baseline"),
        ({"majority": SVC()}, "name of a baseline"),
    ],
)
def test_what_cannot_be_run_is_refused(arff_folder, learners, message):
    with pytest.raises(DataError, match=message):
        compare(arff_folder / "iris.arff", learners)


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_column_that_looks_like_an_id_does_not_shift_the_others(as_frame):
    X, y = load_wine(return_X_y=True)
    X = np.column_stack([np.arange(len(X)), X])
    picking = make_pipeline(make_column_transformer(("passthrough", [1, 2])), SVC())
    assert_as_in_scikit_learn(pd.DataFrame(X).add_prefix("c") if as_frame else X, y, picking)


def test_scores_of_pairs_of_classes_are_not_taken_for_those_of_classes(arff_folder):
    learners = [
        "SVC",
        "SVC decision_function_shape=ovo",
        make_pipeline(SVC(decision_function_shape="ovo")),
    ]
    table = compare(arff_folder / "iris.arff", learners, metrics="auc", folds=2).table
    assert table["auc"].isna().tolist() == [False, False, True, True]


def test_a_series_names_its_learners_as_a_dict_does(arff_folder):
    table = compare(arff_folder / "iris.arff", pd.Series({"first": "mdem1"}), folds=2).table
    assert table["learner"][1] == "first"


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_function_gets_the_kind_of_table_that_was_given(as_frame):
    X, y = load_wine(return_X_y=True, as_frame=as_frame)
    picking = FunctionTransformer(lambda X: X[["hue", "ash"]] if as_frame else X[:, :2])
    assert_as_in_scikit_learn(X, y, make_pipeline(picking, SVC()))


def test_categories_named_by_position_keep_their_place():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X.insert(0, "band", pd.Categorical(np.char.add("b", (X["hue"] * 4).astype(int).to_numpy(str))))
    boosting = HistGradientBoostingClassifier(max_iter=3, categorical_features=[0])
    assert_as_in_scikit_learn(X, y, boosting)


@pytest.mark.parametrize("alone", [False, True])
def test_free_text_reaches_a_pipeline_in_its_place(alone):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 1200)
    words = np.where((rng.random(len(y)) < 0.8) == y, "fine", "poor")
    X = pd.DataFrame({"note": [f"{word} no{row}" for row, word in enumerate(words)]})
    if not alone:
        X["size"], X["noise"] = y + rng.normal(size=len(y)), rng.normal(size=len(y))
    steps = [(CountVectorizer(), "note"), ("passthrough", [] if alone else [1])]
    assert_as_in_scikit_learn(
        X, y, make_pipeline(make_column_transformer(*steps), LogisticRegression())
    )


def test_a_pipeline_that_picks_columns_takes_sparse_rows_as_it_does_dense_ones():
    X = np.random.default_rng(0).random((200, 600))
    X[:, 2:] *= X[:, 2:] > 0.99
    picking = make_pipeline(make_column_transformer(("passthrough", [0, 1])), SVC())
    tables = [compare((x, X[:, 0] > 0.5), picking, folds=2).table for x in (X, csr_array(X))]
    assert tables[0]["accuracy"][1] == tables[1]["accuracy"][1] > 80
