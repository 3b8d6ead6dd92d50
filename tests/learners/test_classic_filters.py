"""The classic filters against their peers; and Weka's filters, samplers and objects as filters."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import ClusterCentroids, EditedNearestNeighbours, TomekLinks
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

from mdem_ref import IPPM, AutoIPPM, DataError, compare
from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.filters import FilterSpec
from mdem_ref.learners.judges import DISCRIMINANT, NEIGHBOUR, TREE
from mdem_ref.learners.protocol import predict
from mdem_ref.sklearn import IPPMSampler

IRIS = "arff/iris.arff"
PURGE = ["purged", "noise_precision", "noise_recall"]


def blobs(width=4, classes=2, rows=240):
    y = np.arange(rows) % classes
    X = np.random.default_rng(0).normal(size=(rows, width)) + 2 * y[:, np.newaxis]
    frame = pd.DataFrame(X * np.arange(1, width + 1)).add_prefix("x")
    return frame.assign(y=np.array([*"abc"])[y])


def noisy(**shape):
    """Sorted by their labels, so that Weka deals them into folds as we do."""
    rows = LabelNoise(0.2, 1).apply(load_examples(blobs(**shape), ReadOptions()))
    return rows.take(np.argsort(rows.y, kind="stable"))


def kept(spec, rows):
    return list(FilterSpec.of(spec).start(rows.schema).keep(rows))


@pytest.mark.parametrize(("width", "k"), [(4, 3), (20, 5)])
def test_enn_is_that_of_imbalanced_learn(width, k):
    rows = noisy(width=width)
    peer = EditedNearestNeighbours(sampling_strategy="all", n_neighbors=k, kind_sel="mode")
    peer.fit_resample(minmax_scale(rows.X), rows.y)
    assert list(np.flatnonzero(kept(f"enn k={k}", rows))) == sorted(peer.sample_indices_)


@pytest.mark.parametrize("folds", [1, 5])
def test_misclassified_is_wekas_filter(folds):
    rows = noisy(classes=3)
    ours = kept(f"misclassified learner=J48 folds={folds}", rows)
    assert ours == kept(f"RemoveMisclassified -W J48 -F {folds} -I 1", rows)
    assert not all(ours)


@pytest.mark.parametrize(("vote", "least"), [("majority", 2), ("consensus", 3)])
def test_the_ensemble_counts_votes(vote, least):
    rows, folds = noisy(classes=3), PredefinedSplit(np.arange(240) % 5)
    peers = GaussianNB(), KNeighborsClassifier(), LinearDiscriminantAnalysis()
    wrong = sum(cross_val_predict(peer, rows.X, rows.y, cv=folds) != rows.y for peer in peers)
    names = ",".join(type(peer).__name__ for peer in peers)
    assert kept(f"ensemble learners={names} vote={vote}", rows) == list(wrong < least)


def test_the_filters_own_learners():
    rows = noisy(classes=3)
    train, test = rows.take(slice(0, None, 2)), rows.take(slice(1, None, 2))
    units = np.ptp(train.X, axis=0)
    peers = {NEIGHBOUR: KNeighborsClassifier(1), DISCRIMINANT: LinearDiscriminantAnalysis()}
    for own, peer in peers.items():
        expected = peer.fit(train.X / units, train.y).predict(test.X / units)
        assert list(predict(own.fit(train), test).codes) == list(expected)
    # The tree finds a box, and prunes away the lone wrong labels.
    X = np.random.default_rng(0).integers(0, 10, rows.X.shape).astype(float)
    box = replace(rows, matrix=X, y=((X[:, 0] > 3) & (X[:, 1] < 6)).astype(np.int64))
    slips = replace(box, y=np.where(np.arange(240) % 60, box.y, 2))
    assert list(predict(TREE.fit(slips), box).codes) == list(box.y)


def test_each_finds_most_flips():
    filters = ["enn", "misclassified", "ensemble", "ipf", "ipf vote=consensus"]
    table = compare(blobs(), "mdem1", filters=filters, noise=0.2, folds=2).table[1:]
    assert (table["noise_precision"] > 0.4).all()  # Twice what a random purge has.
    assert (table["noise_recall"].iloc[:4] > 0.6).all()  # A consensus spares many.
    assert table["purged"].iloc[4] < table["purged"].iloc[3]


@pytest.mark.parametrize("spec", ["enn", "misclassified", "ensemble", "ipf"])
def test_gaps_labels_and_tiny_sets(spec):
    rows = load_examples("arff/labor.arff", ReadOptions())
    rows = replace(rows, y=np.where(np.arange(len(rows)) < 3, -1, rows.y))
    assert all((keep := kept(spec, rows))[:3])
    assert 0.5 < np.mean(keep) < 1
    assert len(kept(spec, rows.take(np.unique(rows.y, return_index=True)[1]))) == 3


def test_objects_are_their_specs():
    filters = ["local window=50 bins=5", IPPM(50, bins=5), IPPMSampler(50, bins=5)]
    named = dict(zip("abcde", [*filters, "auto", AutoIPPM()], strict=True))
    found = compare(blobs(), "mdem1", filters=named, noise=0.2, folds=2).table[PURGE][1:].values
    assert found[0].tolist() == found[1].tolist() == found[2].tolist() != found[3].tolist()
    assert found[3].tolist() == found[4].tolist()


def test_a_sampler_works_as_in_a_pipeline_and_sees_no_test_row():
    seen = []

    class Spy(TomekLinks):
        def fit_resample(self, X, y):
            seen.append(set(X[:, 0]))
            return super().fit_resample(X, y)

    train, test, learner = blobs()[:160], blobs()[160:], KNeighborsClassifier(1)
    options = {"test": test, "noise": 0.2}
    ours = compare(train, learner, filters=Spy(), **options).table.iloc[1]
    piped = compare(train, make_pipeline(TomekLinks(), learner), **options).table.iloc[1]
    assert seen == [set(train["x0"])]
    assert ours["kappa"] == piped["kappa"]
    assert ours["purged"] > 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (SMOTE(), "makes rows"),
        (ClusterCentroids(), "does not just choose"),
        ("supervised.instance.Resample", "makes, repeats or changes rows"),
        ("Resample", "Give the full name"),
        ("RemoveMisclasified", "Did you mean 'RemoveMisclassified'"),
        ("RemoveMisclassified -nope", "does not accept"),
        ("ensemble vote=most", "'majority' or 'consensus'"),
        ("enn k=0", "at least 1"),
        ("none=enn", "stands for no filter"),
        (["a=enn", "a=ipf"], "two filters are named"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(DataError, match=message):
        compare(blobs(), "mdem1", filters=given, folds=2)


def test_a_job_takes_them_by_short_names_and_stays_confined(mdem, tmp_path):
    blobs().to_csv(data := tmp_path / "d.csv", index=False)
    filters = ["rm=RemoveMisclassified -W NB", "vote=ensemble"]

    def run(filters, *more, code=0):
        keys = f"datasets = 'd.csv'\nlearners = 'mdem1'\nfolds = 2\nnoise = 0.2\n{filters = }"
        (job := tmp_path / "job.toml").write_text(keys)
        return mdem("run", job, "-o", tmp_path / "out", "-j", 1, *more, code=code)

    run(filters)
    rows = pd.DataFrame(json.loads(mdem("report", tmp_path / "out", "--format", "json").stdout))
    direct = compare(data, "mdem1", filters=filters, folds=2, noise=0.2).table
    assert (
        rows[["filter", *PURGE]][1:].values.tolist()
        == direct[["filter", *PURGE]][1:].values.tolist()
    )
    assert "vote = ensemble" in mdem("report", tmp_path / "out").stdout
    assert "0 tasks to run" in run(["other=ensemble"], "--dry-run").stdout
    opener = "SerializedClassifier -model x.model"
    for spec in f'RemoveMisclassified -W "{opener}"', f'ensemble learners="NB,{opener}"':
        assert "names a file" in run([spec], code=2).stderr


@pytest.mark.parametrize("value", [0.1, 0.7, 19.99])
def test_a_constant_column_with_gaps_changes_no_verdict(value):
    rows = noisy()
    wider = load_examples(blobs(width=5), ReadOptions())
    constant = np.where(np.arange(len(rows)) % 3, value, np.nan)
    wider = replace(wider, matrix=np.column_stack([rows.X, constant]), y=rows.y)
    assert kept("enn", wider) == kept("enn", rows)
