"""Copies of a row stay in one fold, and ARFF shows the Explorer's figure beside the honest one."""

import json

import numpy as np
import pandas as pd
import pytest

from mdem_ref import calibrate, compare, curve
from mdem_ref.checks.copies import copy_groups
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataNote")


class Memory:
    """Knows the rows that it has seen, and else names the first class."""

    def __init__(self, known=None):
        self.known = known

    def fit(self, train):
        return Memory(dict(zip(map(bytes, train.X), train.y, strict=True)))

    def predict(self, X):
        return np.array([self.known.get(bytes(row), 0) for row in X])


def noise(rows=100):
    values = np.random.default_rng(4).random((rows, 3)).round(3)
    return pd.DataFrame(values, columns=[*"uvw"]).assign(kind=["a", "b"] * (rows // 2))


def thrice(frame):
    return pd.concat([frame] * 3, ignore_index=True)


def groups_of(frame, **options):
    return copy_groups(load_examples(frame, ReadOptions(**options)))


@pytest.fixture
def arff(mdem, tmp_path):
    def saved(frame, name="rows"):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
        mdem("convert", f"{name}.csv", f"{name}.arff", cwd=tmp_path)
        return tmp_path / f"{name}.arff"

    return saved


@pytest.mark.filterwarnings("error::mdem_ref.DataWarning", "ignore::mdem_ref.DataNote")
@pytest.mark.parametrize(
    "split", [{}, {"stratify": False, "repeats": 2}, {"split": 0.6}, {"folds": 300}]
)
def test_no_row_is_tested_on_its_copy(split):
    made = compare(thrice(noise()), {"memory": Memory()}, predictions=True, **split).predictions
    assert set(made["predicted"][made["learner"] == "memory"]) == {"a"}


def test_curves_and_windows_are_not_flattered(arff):
    rows = thrice(noise(200))
    for source in rows, arff(rows):
        assert set(curve(source, Memory(), at=[0.5, 1]).table["accuracy"][2:]) == {50}
    assert calibrate(rows, Memory(), floor=1).points["score"].nunique() == 1


def test_the_best_learner_is_chosen_honestly(mdem, arff, tmp_path, monkeypatch):
    monkeypatch.setattr("mdem_ref.batch.train._saveable", lambda *_: ["mdem-auto"])
    table = mdem("train", arff(thrice(noise())), "-l", "best", "-o", tmp_path / "m.json").stdout
    (row,) = (line for line in table.splitlines() if line.startswith("mdem-auto "))
    assert float(row.split()[1]) < 65


def test_arff_has_both_figures_and_the_honest_one_decides(arff):
    rows = thrice(noise()).assign(u=lambda each: each["u"] + 0.5 * (each["kind"] == "a"))
    learners = {"memory": Memory(), "mdem1": "mdem1"}
    both, plain = compare(arff(rows), learners).table, compare(rows, learners).table
    assert both["accuracy"][1] > 95
    assert list(both["honest_accuracy"]) == list(plain["accuracy"])
    assert list(both["best"]) == [False, False, True]
    assert both[["outcome", "p_value"]].equals(plain[["outcome", "p_value"]])
    assert "honest_accuracy" not in compare(arff(noise()), "mdem1").table


def test_an_id_in_arff_is_left_out_of_the_honest_figure_and_of_a_model(mdem, arff, tmp_path):
    rows = noise().sort_values("kind")
    rows.insert(1, "id", range(1, 101))
    path = arff(rows)
    for split in {}, {"test": path}:
        both, kept, without = (
            compare(path, "mdem1", **split, **more).table
            for more in ({}, {"keep_ids": True}, {"ignore": "id"})
        )
        assert both["accuracy"][1] == kept["accuracy"][1] > 85
        assert both["honest_accuracy"][1] == without["accuracy"][1] < 70
    assert "Honest" in mdem("compare", path, "-l", "mdem1", "--columns", "kappa").stdout
    assert "3 attributes" in mdem("train", path, "-l", "mdem1", "-o", tmp_path / "m.json").stderr


def test_a_users_estimator_keeps_its_positions_and_learns_no_id():
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.tree import DecisionTreeClassifier

    rows = noise().sort_values("kind")
    rows.insert(0, "id", range(1, 101))
    tree = make_pipeline(make_column_transformer(("passthrough", [0, 3])), DecisionTreeClassifier())
    assert compare(rows, tree, keep_ids=True).table["accuracy"][1] > 95
    assert compare(rows, tree).table["accuracy"][1] < 70


def test_a_run_gives_the_figures_of_compare(mdem, arff, tmp_path):
    rows = thrice(noise())
    arff(rows.assign(id=range(300))[["id", *rows]], "one")  # The id hides the copies.
    rows.to_csv(tmp_path / "two.csv", index=False)
    job = 'datasets = ["one.arff", "two.csv"]\nlearners = ["mdem2"]\nfolds = 3\n'
    (tmp_path / "job.toml").write_text(job)
    for _ in range(2):
        assert (
            "has changed" not in mdem("run", "job.toml", "-o", "out", "-j", 1, cwd=tmp_path).stderr
        )
    ran = pd.DataFrame(json.loads(mdem("report", "out", "--format", "json", cwd=tmp_path).stdout))
    table = compare([tmp_path / "one.arff", tmp_path / "two.csv"], "mdem2", folds=3).table
    fields = ["accuracy", "honest_accuracy", "p_value", "class_column"]
    pd.testing.assert_frame_equal(
        ran[fields], table[fields], check_dtype=False, check_column_type=False
    )
    assert table["honest_accuracy"][1] == table["accuracy"][3]
    text = mdem("report", "out", cwd=tmp_path).stdout
    assert f"(honest {table['accuracy'][3]:.2f})" in text
    assert "The class is 'kind'." in text


@pytest.mark.parametrize(("columns", "labels"), [(1, 3), (3, 3), (5, 4), (9, 2), (2, 40)])
def test_rows_that_are_equal_by_nature_are_no_copies(columns, labels):
    values = np.random.default_rng(1).integers(0, labels, (1500, columns + 1))
    values[:, -1] %= 2
    rows = pd.DataFrame(np.char.add("v", values.astype(str)))
    assert rows.duplicated().mean() > 0.15
    assert groups_of(rows) is None


def test_a_table_of_few_values_that_was_appended_to_itself():
    rows = pd.DataFrame(np.random.default_rng(1).choice([*"abc"], (400, 6)))
    twice = pd.concat([rows, rows], ignore_index=True)
    sets = twice.groupby(groups_of(twice))
    assert set(sets.size()) == {2}
    assert (sets.nunique() == 1).all(axis=None)


def test_the_copies_of_a_rare_class():
    rows = noise(4000).assign(kind=np.where(np.arange(4000) < 20, "rare", "usual"))
    groups = groups_of(pd.concat([rows, rows[:20]]))
    assert list(groups[-20:]) == list(groups[:20])


def test_a_common_pattern_among_copies_is_in_every_fold():
    usual = pd.DataFrame({"u": 0.0, "v": 0.0, "w": [0.0] * 200 + [0.001], "kind": "a"})
    groups = groups_of(pd.concat([thrice(noise()), usual]))
    assert (len(set(groups[:300])), len(set(groups[300:]))) == (100, 201)


def test_copies_of_a_text():
    rows = noise()[["kind"]].assign(review=[f"this is review {n}" for n in range(100)])
    options = {"words": ["review"], "class_column": "kind"}
    assert groups_of(rows, **options) is None
    assert list(groups_of(pd.concat([rows, rows[:30]]), **options)) == [*range(100), *range(30)]
