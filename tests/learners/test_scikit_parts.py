"""Weights, groups and threads inside a user's pipelines, searches and ensembles."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from mdem_ref import DataWarning
from mdem_ref.base.labels import Attribute
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.learners.registry import adapted

pytest.importorskip("sklearn")

from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

RANDOM = np.random.default_rng(0)
X, Y, WEIGHTS = (
    RANDOM.normal(size=(120, 2)),
    RANDOM.integers(2, size=120),
    RANDOM.integers(2, 9, 120),
)
SCHEMA = Schema("s", (Attribute("a"), Attribute("b")), Attribute("y", "nominal", ("n", "p")), 2)
WEIGHTED = Examples(SCHEMA, X, Y, 1.0 * WEIGHTS)
PLAIN = replace(WEIGHTED, weights=np.ones(120))

SEARCH = GridSearchCV(LogisticRegression(), {"C": [0.001, 1]}, cv=3)
SCALED = make_pipeline(StandardScaler(), LogisticRegression())
NEAREST = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=3)
MEMBERS = [("bayes", GaussianNB()), ("tree", DecisionTreeClassifier(max_depth=2, random_state=0))]


def fitted(estimator, rows):
    return adapted(estimator).fit(rows).estimator


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("estimator", "prefixes"),
    [
        (SEARCH, [""]),
        (SCALED, ["standardscaler__", "logisticregression__"]),
        (make_pipeline("passthrough", SEARCH), ["gridsearchcv__"]),
        (
            GridSearchCV(SCALED, {"logisticregression": [GaussianNB()]}, cv=2),
            ["standardscaler__", "logisticregression__"],
        ),
        (StackingClassifier(MEMBERS, cv=2), [""]),
        (VotingClassifier(MEMBERS, voting="soft"), [""]),
    ],
)
def test_weights_are_passed_on(estimator, prefixes, routing):
    direct = clone(estimator).fit(X, Y, **{f"{each}sample_weight": WEIGHTS for each in prefixes})
    with config_context(enable_metadata_routing=routing):
        found = adapted(estimator).fit(WEIGHTED).predict_rows(WEIGHTED).scores
    np.testing.assert_allclose(found, direct.predict_proba(X))


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_the_copies_of_a_repeated_row_stay_in_one_inner_fold(in_pipeline):
    shuffling = clone(NEAREST).set_params(cv=KFold(3, shuffle=True, random_state=0))
    model = fitted(make_pipeline("passthrough", shuffling) if in_pipeline else shuffling, WEIGHTED)
    search = model[-1] if in_pipeline else model
    assert search.best_estimator_.n_samples_fit_ == WEIGHTS.sum()
    assert search.best_score_ < 0.65  # The labels are random. Leaked copies would score near 1.


def test_rows_are_not_repeated_across_folds_that_are_out_of_reach():
    stack = StackingClassifier([("nearest", NEAREST)], cv=2)
    with pytest.warns(DataWarning, match="StackingClassifier takes no weights"):
        assert fitted(stack, WEIGHTED).estimators_[0].best_estimator_.n_samples_fit_ == 120


def test_groups_reach_a_search_inside_a_pipeline():
    groups, search = np.arange(120) % 7, clone(SEARCH).set_params(cv=GroupKFold(3))
    pipeline = make_pipeline(StandardScaler(), search)
    found = fitted(pipeline, replace(PLAIN, groups=groups))[-1].cv_results_
    direct = clone(pipeline).fit(X, Y, gridsearchcv__groups=groups)[-1].cv_results_
    assert found["split0_test_score"].tolist() == direct["split0_test_score"].tolist()
    assert isinstance(search.cv, GroupKFold)


def test_all_work_is_done_on_the_thread_that_is_timed():
    threads = []

    class Watched(GaussianNB):
        def fit(self, X, y):
            threads.append(threading.get_ident())
            return super().fit(X, y)

    bag = BaggingClassifier(Watched(), n_estimators=2, n_jobs=2)
    fitted(GridSearchCV(bag, {"n_jobs": [2]}, cv=2, n_jobs=2), PLAIN)
    assert threads == [threading.get_ident()] * 6


def test_gaps_are_filled_if_any_member_needs_that():
    gapped = replace(PLAIN, matrix=np.where(X > 1, np.nan, X))
    with pytest.warns(DataWarning, match="gets their mean"):
        assert fitted(VotingClassifier(MEMBERS), gapped).estimators_[0].class_count_.sum() == 120
