import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mdem_ref import DataError, DataWarning, compare, read_dataset


@pytest.fixture
def visits():
    """Each of 40 patients has 1 to 9 visits, and one label."""
    generator = np.random.default_rng(0)
    patient = generator.permutation(np.repeat(np.arange(40), generator.integers(1, 10, 40)))
    values = generator.normal(size=(40, 3))[patient] + generator.normal(0, 0.01, (len(patient), 3))
    frame = pd.DataFrame(values, columns=list("abc")).assign(patient=[f"p{n}" for n in patient])
    return frame.assign(label=np.array(["ill", "well"])[patient % 2])


def folds_of(result):
    made = result.predictions.query("learner == 'majority' and repeat == 1")
    return made.sort_values("row")["fold"].to_numpy()


@pytest.mark.parametrize("as_values", [False, True])
def test_a_group_is_tested_in_one_fold_and_the_folds_are_balanced(visits, as_values):
    data, groups = (
        (visits.drop(columns="patient"), visits["patient"]) if as_values else (visits, "patient")
    )
    result = compare(data, "mdem1", groups=groups, folds=4, predictions=True)
    by_fold = visits.assign(fold=folds_of(result))
    assert (by_fold.groupby("patient")["fold"].nunique() == 1).all()
    assert np.ptp(pd.crosstab(by_fold["fold"], by_fold["label"]), axis=0).max() <= 2
    assert [a.name for a in result.datasets[0].schema.attributes] == list("abc")
    other = compare(data, "mdem1", groups=groups, folds=4, predictions=True, seed=2)
    assert (folds_of(other) != folds_of(result)).any()


def test_ordered_folds_are_scikit_learns_and_are_not_tested(arff_folder):
    splitter = pytest.importorskip("sklearn.model_selection").TimeSeriesSplit(4)
    path = arff_folder / "diabetes.arff"
    ours = compare(path, ["mdem1", "mdem2"], ordered=True, folds=4, predictions=True)
    theirs = compare(path, ["mdem1", "mdem2"], cv=splitter, predictions=True)
    pd.testing.assert_frame_equal(ours.predictions, theirs.predictions)
    assert ours.table["p_value"].isna().all()
    assert theirs.table["p_value"].isna().all()
    assert "not random draws" in ours.standings.paired_test.why_none


def test_one_split_is_tested_row_by_row_and_repeated_ones_by_their_figures(arff_folder):
    path, learners = arff_folder / "diabetes.arff", ["mdem1", "mdem4"]
    result = compare(path, learners, split="66%", predictions=True)
    made = result.predictions
    right = (made["actual"] == made["predicted"]).groupby(made["learner"]).apply(np.array)
    only = [int((right[a] & ~right[b]).sum()) for a, b in (learners, learners[::-1])]
    assert result.table["p_value"][2] == pytest.approx(stats.binomtest(only[0], sum(only)).pvalue)
    assert compare(path, learners, split=0.66, metrics="auc").table["p_value"].isna().all()

    repeated = compare(path, learners, split=0.66, repeats=5)
    by_repeat = repeated.folds.pivot(index="repeat", columns="learner", values="accuracy")
    gaps = by_repeat["mdem4"] - by_repeat["mdem1"]
    t = gaps.mean() / np.sqrt((1 / 5 + 261 / 507) * gaps.var())
    assert repeated.table["p_value"][2] == pytest.approx(2 * stats.t.sf(abs(t), 4))


def test_repeats_of_fixed_folds_are_not_taken_for_more_evidence(arff_folder):
    splitter = pytest.importorskip("sklearn.model_selection").StratifiedKFold(3)
    once, twice = (
        compare(arff_folder / "iris.arff", "mdem1", cv=splitter, repeats=n) for n in (1, 2)
    )
    assert (once.table["outcome"][0], twice.table["outcome"][0]) == ("loss", None)


def test_what_a_test_set_has_new_is_named(tmp_path):
    (train := tmp_path / "train.csv").write_text("x,wood,c\n" + "1,oak,a\n9,elm,b\n" * 6)
    (test := tmp_path / "test.csv").write_text("c,wood,x,more\na,oak,1,0\nb,ash,9,0\nz,elm,9,0\n")
    with pytest.warns(DataWarning) as caught:
        result = compare(train, "mdem1", test=test, predictions=True)
    said = " ".join(str(warning.message) for warning in caught)
    assert "the class 'z', so 1 row must be wrong" in said
    assert "such as 'ash', in 1 row" in said
    made = result.predictions.query("learner == 'mdem1'")
    assert made[["row", "actual", "predicted"]].to_numpy().tolist() == [
        [1, "a", "a"],
        [2, "b", "b"],
        [3, "z", "b"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,c\n1,a\n2,b\n", "no column 'wood'"),
        ("x,wood\n1,oak\n2,oak\n", "no column 'c'"),
        ("x,wood,c\n1,oak,a.\n", "'a.'"),
    ],
)
def test_a_test_set_that_does_not_fit_is_refused(tmp_path, text, message):
    (train := tmp_path / "train.csv").write_text("x,wood,c\n" + "1,oak,a\n9,elm,b\n" * 6)
    (test := tmp_path / "test.csv").write_text(text)
    with pytest.raises(DataError, match=message):
        compare(train, "mdem1", test=test)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split": 66}, "such as 0.66"),
        ({"split": 0.9999}, "no training rows or no test rows"),
        ({"split": "halfs"}, "no split 'halfs'"),
        ({"split": 0.5, "ordered": True}, "Give only one"),
        ({"split": 0.5, "folds": 5}, "folds has no use"),
        ({"groups": "label"}, "is the class"),
        ({"groups": "patint"}, "Did you mean 'patient'"),
        ({"groups": "patient", "folds": 41}, r"fewer groups \(40\)"),
        ({"groups": [1, 2]}, "one value per row"),
        ({"cv": 2.5}, "cv must be a splitter"),
    ],
)
def test_bad_splits_are_refused(visits, settings, message):
    with pytest.raises(DataError, match=message):
        compare(visits, "mdem1", **settings)


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        ("split = 0.66", ["--split", 0.66]),
        ("split = 0.7\nrepeats = 3", ["--split", 0.7, "--repeats", 3]),
        ("groups = 'age'\nfolds = 3", ["--groups", "age", "--folds", 3]),
        ("ordered = true\nfolds = 3", ["--ordered", "--folds", 3]),
        ("test = 'test.csv'", ["--test", "test.csv"]),
    ],
)
def test_a_job_gives_what_the_command_gives(mdem, arff_folder, tmp_path, keys, options):
    frame = read_dataset(arff_folder / "diabetes.arff").frame
    frame[:500].to_csv(tmp_path / "train.csv", index=False)
    frame[500:].iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "job.toml").write_text(
        f"datasets = 'train.csv'\nlearners = ['mdem1', 'two=mdem2']\n{keys}"
    )
    mdem("run", tmp_path / "job.toml", "-o", tmp_path / "out", "-j", 1)
    shown = ["--metric", "accuracy", "--metric", "auc", "--format", "json"]
    stored = mdem("report", tmp_path / "out", *shown).stdout
    direct = mdem(
        "compare", "train.csv", "-l", "mdem1", "-l", "two=mdem2", *options, *shown, cwd=tmp_path
    ).stdout
    fields = ("learner", "accuracy", "auc", "p_value")
    ours, theirs = ([[row[f] for f in fields] for row in json.loads(t)] for t in (stored, direct))
    assert ours == theirs
    assert ours[2][0] == "two"
