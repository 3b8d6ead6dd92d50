import numpy as np
import pytest

from mdem_ref import audit, read_dataset

pytest.importorskip("sklearn")

from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from mdem_ref.sklearn import AuditSampler


@parametrize_with_checks([AuditSampler()])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_it_keeps_the_rows_that_the_audit_keeps_with_their_index(arff_folder):
    frame = read_dataset(arff_folder / "vote.arff").frame
    frame.iloc[::8, -1] = "democrat"
    sampler, result = AuditSampler(), audit(frame)
    X, y = sampler.fit_resample(frame.iloc[:, :-1], frame.iloc[:, -1])
    assert len(X) < len(frame)
    assert X.index.tolist() == y.index.tolist() == np.flatnonzero(result.keep).tolist()
    assert sampler.p_wrong_[result.table["row"] - 1].tolist() == result.table["p_wrong"].tolist()


def test_in_a_pipeline_it_mends_what_wrong_labels_cost():
    pipeline = pytest.importorskip("imblearn.pipeline")
    generator = np.random.default_rng(0)
    y = generator.integers(0, 2, 600)
    X, noisy = generator.normal(3 * y[:, None], 1, (600, 3)), y ^ (generator.random(600) < 0.2)
    plain = KNeighborsClassifier(1).fit(X[:400], noisy[:400])
    audited = pipeline.make_pipeline(AuditSampler(), KNeighborsClassifier(1))
    assert plain.score(X[400:], y[400:]) < 0.88
    assert audited.fit(X[:400], noisy[:400]).score(X[400:], y[400:]) > 0.95


def test_an_estimator_can_be_the_learner(arff_folder):
    frame = read_dataset(arff_folder / "iris.arff").frame
    frame.iloc[:50:10, -1] = "Iris-virginica"
    sampler = AuditSampler(KNeighborsClassifier(9)).fit(frame.iloc[:, :-1], frame.iloc[:, -1])
    table = audit(frame, "KNeighborsClassifier n_neighbors=9").table
    assert sampler.p_wrong_[table["row"] - 1].tolist() == table["p_wrong"].tolist()
    assert sorted(np.argsort(sampler.p_wrong_[:50])[-5:]) == [0, 10, 20, 30, 40]
