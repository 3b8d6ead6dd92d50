"""`tune(...)` in a learner's spec."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier

from mdem_ref import DataError, compare
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.learners.registry import create_learner
from mdem_ref.learners.tuning import candidates

KNN = "KNeighborsClassifier n_neighbors=tune(1,5,15)"


def table(seed=0):
    y = np.arange(120) // 60
    X = np.random.default_rng(seed).normal(size=(120, 2)) + y[:, np.newaxis]
    return pd.DataFrame(X, columns=["u", "v"]).assign(y=np.array(["a", "b"])[y])


def test_candidates():
    assert candidates("M a=tune((1,),(2,3)) -K tune(4, 5)") == {
        "(1,), 4": "M a=(1,) -K 4",
        "(1,), 5": "M a=(1,) -K 5",
        "(2,3), 4": "M a=(2,3) -K 4",
        "(2,3), 5": "M a=(2,3) -K 5",
    }


@pytest.mark.parametrize("seed", range(4))
def test_it_chooses_as_a_grid_search_does(seed):
    rows, folds = load_examples(table(seed), ReadOptions()), PredefinedSplit(np.arange(120) % 5)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5, 15]}, cv=folds)
    best = search.fit(rows.X, rows.y).best_params_["n_neighbors"]
    assert create_learner(KNN).fit(rows).chosen == str(best)


def test_no_test_row_takes_part(monkeypatch):
    """Every row that the library meets, in order: a fold's test rows come once, and last."""
    met = []

    def spy(name):
        method = getattr(KNeighborsClassifier, name)

        def recorded(self, X, *more):
            met.append((name, set(X[:, 0])))
            return method(self, X, *more)

        monkeypatch.setattr(KNeighborsClassifier, name, recorded)

    learner, data = create_learner(KNN), table()
    spy("fit")
    spy("predict")
    compare(data, learner, folds=3, jobs=1)
    assert len(met) == 3 * (3 * 5 * 2 + 2)
    for start in range(0, len(met), 32):
        *tuning, (_, train), (last, test) = met[start : start + 32]
        assert (last, len(test), train | test) == ("predict", 40, set(data["u"]))
        assert set().union(*(rows for _, rows in tuning)) == train == set(data["u"]) - test


def test_commands_and_jobs_show_what_was_chosen(mdem, tmp_path):
    table().to_csv(data := tmp_path / "d.csv", index=False)
    spec, job = "best one=tune(majority,mdem1)", tmp_path / "job.toml"
    shown = mdem("compare", data, "-l", spec, "-l", "IBk -K tune(1,15)", "--folds", 2).stdout
    assert "best one chose mdem1 in 2 folds." in shown
    assert "IBk -K tune(1,15) chose " in shown
    job.write_text(f"datasets = 'd.csv'\nfolds = 2\nlearners = '{spec}'")
    mdem("run", job, "-o", tmp_path / "out", "-j", 1)
    rows = json.loads(mdem("report", tmp_path / "out", "--format", "json").stdout)
    assert rows[1]["tuned"] == "mdem1 in 2 folds"
    shown = mdem("report", tmp_path / "out", "--table", "tune").stdout
    assert shown.startswith("What tune chose")
    assert shown.endswith("best one  mdem1 in 2\n")
    job.write_text("datasets = 'd.csv'\nlearners = 'tune(J48,SerializedClassifier -model x)'")
    assert "names a file" in mdem("run", job, "--dry-run", code=2).stderr
    assert "cannot follow a stream" in mdem("stream", data, "-l", spec, code=2).stderr


def test_train_saves_the_combination_that_compare_finds_best(mdem, arff_folder, tmp_path):
    data, model = arff_folder / "diabetes.arff", tmp_path / "m.json"
    specs = ["mdem2 scale=none", "mdem2 scale=range", "mdem1 scale=none", "mdem1 scale=range"]
    table = compare(data, specs, freeze=True).table[1:]
    best = specs[table["accuracy"].argmax()]
    assert best != specs[0]
    done = mdem("train", data, "-o", model, "-l", "tune(mdem2,mdem1) scale=tune(none,range)")
    assert f"Chosen by accuracy: {best}." in done.stdout
    assert json.loads(mdem("info", model, "--format", "json").stdout)[0]["learner"] == best


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mdem1 scale=tune(range", "List the values"),
        ("mdem1 scale=tune()", "List the values"),
        ("mdem1 scale=tune(range,nope)", "nope"),
        ("IBk" + " -K tune(1,2,3,4,5)" * 3, "125 combinations"),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(DataError, match=message):
        compare(table(), spec)
