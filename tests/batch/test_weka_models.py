import io

import numpy as np
import pandas as pd
import pytest

from mdem_ref import read_dataset
from mdem_ref.base.errors import EXTRAS
from tests.weka_bridge.test_model_file import WORDS, run_weka, write_messages
from weka_bridge.jvm import java_class

pytestmark = pytest.mark.weka


def table(done):
    return pd.read_csv(io.StringIO(done.stdout))


def test_wekas_model_scores_a_reversed_csv_file_as_weka_scores_the_original(run, tmp_path):
    data, path = write_messages(tmp_path / "a.arff"), tmp_path / "a.model"
    expected = run_weka(
        *("weka.classifiers.meta.FilteredClassifier", "-t", data, "-T", data, "-c", 1, "-d", path),
        *("-F", WORDS, "-W", "weka.classifiers.functions.Logistic"),
    )
    rows = read_dataset(data).frame.iloc[::-1, ::-1]
    rows = rows.assign(at=rows["at"].dt.strftime("%Y-%m-%d %H:%M")).rename(columns=str.upper)
    done = run("predict", path, rows, "--scores", "--why", 1)
    found = table(done)[::-1]
    probabilities = found[["probability_late", "probability_early"]].to_numpy()
    assert probabilities == pytest.approx(expected, abs=1e-9)
    assert found.predicted.tolist() == np.array(["late", "early"])[expected.argmax(1)].tolist()
    assert "Warning" not in done.stderr
    assert found.why_1.str.match("at is 2021-07-01 ").any()
    assert found.why_1.str.match("t is (good morning|café time): ").any()


def test_weka_loads_ours_and_gives_the_same_predictions(run, tmp_path):
    data, path = write_messages(tmp_path / "a.arff", text=False), tmp_path / "a.model"
    said = run("train", data, "--class", "c", "-l", "RandomForest -I 7", "-o", path).stderr
    assert "in Weka's model format" in said
    expected = run_weka("weka.classifiers.trees.RandomForest", "-l", path, "-T", data, "-c", 1)
    found = table(run("predict", path, data, "--scores")).iloc[:, 1:].to_numpy()
    assert found == pytest.approx(expected, abs=1e-9)
    assert len(java_class("weka.core.SerializationHelper").readAll(str(path))) == 2


def test_a_broken_feed_draws_the_same_warnings_from_any_model(run, boards):
    broken = boards.assign(wood=boards.wood.str.title(), length=boards.length * 100, width=None)
    said = []
    for learner in "mdem1", "NB":
        run("train", boards.assign(note=None), "--class", "grade", "-l", learner, "-o", "m")
        lines = run("predict", "m", broken.assign(note="new")).stderr.splitlines()
        said.append([line for line in lines if line.startswith("Warning")])
    assert said[0][:3] == said[1][:3]
    assert all("clearly worse" in each[3] for each in said)
    assert len(said[0]) == 4
    mapped = "--relabel", "Oak=oak", "--relabel", "Elm=elm", "--scores"
    titled = run("predict", "m", boards.assign(wood=broken.wood), *mapped)
    assert titled.stdout == run("predict", "m", boards, "--scores").stdout


def test_a_file_with_no_header_may_leave_out_the_class(run, boards):
    run("train", boards.iloc[:, ::-1], "--no-header", "--class", 1, "-l", "J48", "-o", "m.model")
    done = run("predict", "m.model", boards.iloc[:, 2::-1], "--no-header")
    assert np.mean(table(done).predicted == boards.grade) > 0.98


def test_what_is_refused_leaves_the_saved_model_alone(run, boards, tmp_path):
    run("train", boards, "-l", "J48", "-o", "m.model")
    run("train", boards, "-l", "NB", "-o", "m.model")  # A model is replaced without --force.
    before = (tmp_path / "m.model").read_bytes()
    for rows, options, cause in [
        (boards, ["--update"], "cannot be updated"),
        (boards, ["-l", "LinearRegression"], "LinearRegression cannot learn these rows"),
        (boards.assign(grade="keep"), ["-l", "J48"], "needs two"),
        (boards, ["-l", "GaussianNB"], "can be saved"),
    ]:
        assert cause in run("train", rows, "-o", "m.model", *options, code=2).stderr
    assert (tmp_path / "m.model").read_bytes() == before
    assert "--evolve is for" in run("predict", "m.model", boards, "--evolve", code=2).stderr
    (tmp_path / "m.model").write_bytes(before[:-40])
    assert "cut short" in run("predict", "m.model", boards, code=2).stderr


def test_a_missing_extra_is_named(run, boards, monkeypatch):
    run("train", boards, "-l", "NB", "-o", "m.model")
    monkeypatch.setitem(EXTRAS, "weka", ("absent",))
    assert "needs the weka extra" in run("predict", "m.model", boards, code=2).stderr
    refusal = run("train", boards, "-l", "RandomForest", "-o", "m.model", code=2)
    assert "needs the weka extra" in refusal.stderr
