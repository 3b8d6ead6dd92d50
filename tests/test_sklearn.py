import inspect

import numpy as np
import pytest

from mdem_ref import read_dataset

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from mdem_ref.sklearn import AutoIPPMSampler, AutoMDEMClassifier, IPPMSampler, MDEMClassifier

CLASSIFIERS = [MDEMClassifier(), MDEMClassifier(3), AutoMDEMClassifier()]
SAMPLERS = [IPPMSampler(200), AutoIPPMSampler(200)]


@pytest.fixture(scope="module")
def labor(arff_folder):
    frame = read_dataset(arff_folder / "labor.arff").frame
    return frame.iloc[:, :-1], frame.iloc[:, -1]


@parametrize_with_checks(CLASSIFIERS + SAMPLERS)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("adapter", CLASSIFIERS + SAMPLERS, ids=repr)
def test_the_parameters_and_defaults_are_those_of_the_estimator(adapter):
    wrapped = inspect.signature(adapter._wraps).parameters
    defaults = {name: each.default for name, each in wrapped.items() if name != "classes"}
    assert type(adapter)().get_params() == defaults


@pytest.mark.parametrize("adapter", CLASSIFIERS, ids=repr)
def test_a_frame_with_labels_and_gaps_gives_the_estimators_answers(adapter, labor):
    X, y = labor
    expected = adapter._wraps(**adapter.get_params()).fit(X, np.asarray(y)).predict(X)
    assert (clone(adapter).fit(X, y).predict(X) == expected).all()
    chunked = clone(adapter).partial_fit(X[:1], y[:1]).partial_fit(X[1:], y[1:])
    assert (chunked.predict(X) == expected).all()


@pytest.mark.parametrize(
    ("adapter", "grid"),
    [
        (MDEMClassifier(), {"mdemclassifier__order": [2, 1]}),
        (AutoMDEMClassifier(), {"automdemclassifier__half_life": [1, None]}),
    ],
)
def test_a_grid_search_over_a_pipeline(adapter, grid):
    X, y = make_blobs(300, centers=[[0, 0], [2, 2]], random_state=0)
    pipeline = make_pipeline(StandardScaler(), adapter)
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=3, error_score="raise").fit(X, y)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.95


@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
def test_a_sampler_keeps_what_a_fresh_filter_keeps(sampler, arff_folder):
    frame = read_dataset(arff_folder / "vote.arff").frame
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].copy()
    y.iloc[::5] = y.iloc[0]
    keep = sampler._wraps(200).filter(X, np.asarray(y))
    assert not keep.all()
    for _ in range(2):
        kept_X, kept_y = sampler.fit_resample(X, y)
        assert kept_X.equals(X[keep])
        assert kept_y.equals(y[keep])
    assert sampler.sample_indices_.tolist() == np.flatnonzero(keep).tolist()


@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
def test_a_sampler_helps_in_the_pipeline_of_imbalanced_learn(sampler):
    pipeline = pytest.importorskip("imblearn.pipeline")
    X, y = make_blobs(1200, centers=[[0, 0], [5, 5]], random_state=0)
    noisy = np.where(np.random.default_rng(0).random(1200) < 0.2, 1 - y, y)
    nearest = KNeighborsClassifier(1)
    filtered = cross_val_score(pipeline.make_pipeline(sampler, nearest), X, noisy, cv=3).mean()
    # Test rows are never dropped, so a fifth of them stay out of reach.
    assert cross_val_score(nearest, X, noisy, cv=3).mean() + 0.05 < filtered < 0.83
