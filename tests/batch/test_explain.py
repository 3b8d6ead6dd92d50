import io
import json

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM, AutoMDEM, DataError, DataWarning, explain
from mdem_ref.base.errors import has_extra
from tests.chunks import in_chunks_of

WEKAS = [pytest.param(name, marks=pytest.mark.weka) for name in ("J48", "NB")]


@pytest.mark.parametrize("learner", ["mdem-auto", *WEKAS])
def test_planted_causes_rank_above_planted_decoys(run, planted, learner):
    run("train", planted[:250], "-l", learner, "-o", "m")
    records = json.loads(
        run("explain", "m", planted[250:].iloc[:, ::-1], "--format", "json").stdout
    )
    table = pd.DataFrame(records).set_index("column")
    assert table.index[:2].tolist() == ["pressure", "shift"]
    assert table.reliance.is_monotonic_decreasing
    assert table.loc["constant"].drop("rank").eq(0).all()
    assert table.accuracy_change.iloc[0] < min(-10, table.accuracy_change.iloc[2:].min())


def test_published_mdem_among_numeric_decoys(planted):
    X = planted[["huge", "constant", "pressure", "gappy"]]
    table = explain(MDEM().fit(X[:250], planted.result[:250]), X[250:]).table
    assert (table.column[0], table.reliance[0] > 3 * table.reliance[1]) == ("pressure", True)
    assert table.reliance.tolist() == table.changed.tolist()


def test_a_decoy_that_published_mdem_does_lean_on_is_shown(planted):
    """Its labels' 0/1 columns outweigh a scaled number. Here every value is tried in every row."""
    rows = planted[planted["shift"] == "night"]
    model, X = MDEM().fit(rows.iloc[:120, :-1], rows.result[:120]), rows.iloc[120:, :-1]
    found = explain(model, X, repeats=30).table.set_index("column").reliance
    every = X.iloc[np.tile(np.arange(len(X)), len(X))]
    for name in X:
        tried = every.assign(**{name: X[name].repeat(len(X)).to_numpy()})
        exact = 100 * np.mean(model.predict(tried) != model.predict(every))
        assert found[name] == pytest.approx(exact, abs=2)
    assert found.index[0] == "depot"


class Gate:
    """Its probability of 1 is a known function of the first column."""

    classes_, n_features_in_ = (0, 1), 2

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int)


def test_the_figures_are_those_of_the_arithmetic():
    """Two uniform numbers lie 1/3 apart in the mean, and on either side of 1/2 half the time."""
    X = np.random.default_rng(0).random((6000, 2))
    found = explain(Gate(), (X, Gate().predict(X)), rows=4000)
    first, second = found.table.to_dict("records")
    assert (first["column"], found.rows, found.sampled) == ("x1", 6000, 4000)
    assert (first["reliance"], first["changed"]) == pytest.approx((100 / 3, 50), abs=1)
    assert first["accuracy_change"] == pytest.approx(-first["changed"])
    assert (second["reliance"], second["changed"], second["accuracy_change"]) == (0, 0, 0)


def test_a_path_an_estimator_and_the_command_agree(run, planted, tmp_path, monkeypatch):
    X, y = planted.iloc[:, :-1], planted.result
    (model := MDEM(2).fit(X, y)).save(tmp_path / "m.json")
    expected = explain(model, (X, y), rows=150, metrics="auc").table
    assert expected.auc_change.notna().all()
    in_chunks_of(70, monkeypatch)
    done = run("explain", "m.json", planted, "--rows", 150, "--metric", "auc", "--format", "csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(done.stdout)), expected, check_dtype=False, check_column_type=False
    )
    unlabelled = explain(tmp_path / "m.json", X, rows=150).table
    assert unlabelled.reliance.tolist() == expected.reliance.tolist()
    assert unlabelled.accuracy_change.isna().all()
    assert explain(model, X, rows=150, seed=2).table.reliance.tolist() != expected.reliance.tolist()


def test_arrays_and_labels_that_are_numbers(planted):
    X, y = planted[["huge", "pressure"]].to_numpy(), (planted.result == "fails").to_numpy(int)
    model = AutoMDEM().fit(X[:100], y[:100])
    table = explain(model, (X, y)).table
    assert (table.column.tolist(), table.accuracy_change[0] < -20) == (["x2", "x1"], True)
    assert explain(model, X).table.reliance.tolist() == table.reliance.tolist()


def test_a_pipeline_gets_its_own_frame(planted):
    pytest.importorskip("sklearn")
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    steps = make_column_transformer((OneHotEncoder(), ["shift"]), ("passthrough", ["pressure"]))
    model = make_pipeline(steps, LogisticRegression()).fit(planted.iloc[:, :-1], planted.result)
    found = explain(model, planted.iloc[:, ::-1].set_axis([5] * 400), repeats=1)
    assert found.table.column[found.table.reliance > 0].tolist() == ["pressure", "shift"]
    accuracy = 100 * model.score(planted, planted.result)
    assert found.scores.figures == pytest.approx({"accuracy": accuracy})


def test_a_row_of_weight_0_has_no_say(run):
    header = "@attribute a real\n@attribute b real\n@attribute c {x,y}\n@data\n"
    rows = "0,0,x\n1,1,y\n" * 5
    run("train", "-", "-l", "mdem1", "-o", "m.json", input=header + rows)
    weighted = run("explain", "m.json", "-", input=header + "1,0,x,{0}\n" * 9 + rows)
    assert weighted.stdout == run("explain", "m.json", "-", input=header + rows).stdout


@pytest.mark.skipif(not has_extra("report"), reason="needs the report extra")
def test_every_format_and_the_chart_show_the_names_as_text(run, boards, tmp_path):
    rows = boards.rename(columns={"width": "<b>$w$_1"})
    run("train", rows, "-l", "mdem1", "-o", "m.json")
    for name, expected in {
        "a.txt": "<b>$w$_1",
        "a.md": "What mdem1 relies on",
        "a.tex": r"\$w\$\_1",
        "a.html": "&lt;b&gt;$w$_1",
    }.items():
        run("explain", "m.json", rows, "-o", name)
        assert expected in (tmp_path / name).read_text()
    run("explain", "m.json", rows, "--plot", "a.svg", "--summary", "job.json")
    assert '"columns": 3' in (tmp_path / "job.json").read_text()
    assert "Rows that change class" in (tmp_path / "a.svg").read_text()
    assert "replace an input" in run("explain", "m.json", rows, "-o", "m.json", code=2).stderr


def test_what_cannot_be_explained(planted):
    X, y = planted.iloc[:, :-1], planted.result
    model = MDEM().fit(X, y)
    for given, data, cause in [
        (MDEM(classes=["a"]), X, "not a fitted classifier"),
        (3, X, "path or a fitted classifier"),
        (model, X[:1], "needs two rows"),
        (model, X.drop(columns="shift"), "no column 'shift'"),
        (Gate(), planted, "2 columns with no names"),
    ]:
        with pytest.raises(DataError, match=cause):
            explain(given, data)
    with pytest.warns(DataWarning, match="there are no metrics"):
        explain(model, X, metrics="auc")
