"""What a saved model knows of its training: shared with Python, and shown by `mdem info`."""

import gzip
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM, AutoMDEM, DriftMDEM
from mdem_ref.base.saving import today
from tests.stored import STORED

KINDS = {"mdem1": MDEM, "mdem-auto": AutoMDEM, "mdem-drift": DriftMDEM}


def job(path):
    return json.loads(path.read_text())["state"]["job"]


def info(run, path):
    (record,) = json.loads(run("info", path, "--format", "json").stdout)
    return record


@pytest.mark.parametrize("spec", KINDS)
@pytest.mark.parametrize("way", ["fit", "partial_fit", "test_then_train", "merge"])
def test_a_model_from_python_warns_as_a_commands_does(run, boards, tmp_path, spec, way):
    boards.loc[::9, "width"] = None
    X, y, kind = boards.drop(columns="grade"), boards.grade, KINDS[spec]
    model = kind().fit(X[:20], y[:20])
    if way == "merge" and hasattr(model, way):
        model.merge(kind().fit(X[20:].iloc[:, ::-1], y[20:]))
    elif way == "fit":
        model.fit(X, y)
    else:
        getattr(model, way, model.partial_fit)(X[20:], y[20:])
    model.save(tmp_path / "python.json")
    run("train", boards, "-l", "mdem1", "-o", "command.json")
    broken = X.assign(length=X.length * 1000, width=None)
    said = run("predict", "python.json", broken).stderr
    assert said == run("predict", "command.json", broken).stderr
    assert said.count("Warning") == 2


@pytest.mark.parametrize("spec", KINDS)
def test_python_uses_and_keeps_the_words_and_facts_of_a_command(run, boards, tmp_path, spec):
    remarks = boards.grade.map({"keep": "Fine, straight", "scrap": "bent and split"})
    rows = boards.assign(wood=remarks.mask(boards.index % 7 == 0))
    run("train", rows[:150], "--words", "wood", "-l", spec, "-o", "m.json")
    model, X = KINDS[spec].load(tmp_path / "m.json"), rows[150:].drop(columns="grade")
    expected = run("predict", "m.json", X, "--scores")
    answers = [line.split(",")[0] for line in expected.stdout.splitlines()[1:]]
    assert model.predict(X).tolist() == answers
    assert type(model).from_state(model.to_state()).predict(X).tolist() == answers

    model.save(tmp_path / "again.json")
    assert job(tmp_path / "again.json") == job(tmp_path / "m.json")
    assert run("predict", "again.json", X, "--scores").stdout == expected.stdout

    model.partial_fit(X, rows.grade[150:]).save(tmp_path / "again.json")
    run("train", rows[150:], "-o", "m.json", "--update")
    scores = [run("predict", name, X, "--scores").stdout for name in ("again.json", "m.json")]
    assert scores[0] == scores[1]
    assert info(run, "again.json")["columns"] == info(run, "m.json")["columns"]


def test_info_describes_a_model(run, boards):
    days = pd.date_range("2024-03-01", periods=200).strftime("%Y-%m-%d")
    rows = boards.assign(day=days)[["day", *boards]]
    run("train", rows[:150], "-l", "mdem2", "-o", "m")
    run("train", rows[150:], "-o", "m", "--update")
    record = info(run, "m")
    assert record["classes"] == boards.grade.value_counts().to_dict()
    assert record["columns"]["day"] == {"type": "date", "values": "2024-03-01 to 2024-09-16"}
    expected = {"learner": "mdem2", "class": "grade", "rows": 200, "rows_held": 0, "state": None}
    assert record.items() >= (expected | {"trained": today(), "updated": today()}).items()
    assert "none of your rows" in run("info", "m").stdout


@pytest.mark.weka
def test_info_has_the_metric_by_which_the_best_was_chosen(run, boards):
    said = run("train", boards[:60], "-l", "best", "--metric", "auc", "-o", "m").stderr
    record = info(run, "m")
    (held_out,) = record["held_out"]
    figure = f"{held_out['figures']['auc']:.3f}"
    assert f"Held out: weighted ROC area {figure}" in said
    assert re.search(f"Held out .* {figure}, .*on 60 rows", run("info", "m").stdout)


@pytest.mark.weka
@pytest.mark.parametrize(("spec", "held"), [("IBk", 200), ("IBk -W 30", 30), ("J48", 0)])
def test_the_rows_in_one_of_wekas_models_are_counted(run, boards, spec, held):
    said = run("train", boards, "-l", spec, "-o", "m.model").stderr
    assert (f"holds {held} of your rows" in said) == (held > 0)
    assert info(run, "m.model")["rows_held"] == held


@pytest.mark.parametrize("spec", ["auto", "local"])
def test_info_describes_a_filters_state(run, boards, spec):
    run("clean", boards, "-o", "kept.csv", "--state", "s.json", "--filter", spec, "--force")
    record = info(run, "s.json")
    assert (record["filter"], record["rows"], record["rows_held"]) == (spec, 200, 200)


def test_info_opens_the_files_of_every_release(run):
    paths = [path for path in STORED.glob("*/*.json") if '"mdem-ref"' in path.read_text()[:64]]
    assert run("info", *paths).stdout.count("Rows learned") == len(paths) > 20


@pytest.mark.parametrize("name", ["0.1.0/train-mdem-auto.json", "0.2.0/mdem-auto-trees.json.gz"])
def test_info_counts_the_samples_in_an_earlier_mdem_auto(run, tmp_path, name):
    content = (STORED / name).read_bytes()
    (tmp_path / "m").write_bytes(content := gzip.decompress(content) if ".gz" in name else content)
    state = json.loads(content)["state"]
    learned = state.get("estimator", {}).get("state", state)["learned"]
    samples = filter(None, map(learned.get, ["sample", "large_sample", "waiting"]))
    rows = {
        (*row, label)
        for each in samples
        if each["y"]
        for row, label in zip(np.reshape(each["X"], (len(each["y"]), -1)), each["y"], strict=True)
    }
    assert info(run, "m")["rows_held"] == len(rows)
    assert "refitted whenever it opens" in run("info", "m").stdout


def test_info_counts_the_first_rows_in_an_earlier_mdem(run, tmp_path):
    record = info(run, old := STORED / "0.2.0/save-MDEM.json")
    assert (record["rows_held"], record["earlier_release"]) == (len(record["classes"]), True)
    assert "MDEM.load(FILE).save(FILE)" in run("info", old).stdout
    MDEM.load(old).save(tmp_path / "m")
    assert info(run, "m").items() >= {"rows_held": 0, "earlier_release": False}.items()


@pytest.mark.parametrize("spec", ["mdem2", "mdem-auto"])
def test_labels_that_give_away_a_rows_class_are_counted(run, boards, spec):
    boards.loc[:8, "wood"] = [*"abcdefg", "teak", "teak"]
    said = run("train", boards, "-l", spec, "-o", "m", "--no-held-out").stderr
    assert "no other has: 7 values" in said
    assert info(run, "m")["lone_labels"] == 7
    assert "none of your rows" not in run("info", "m").stdout


def test_info_tells_a_model_from_its_state_and_from_anothers(run, boards, tmp_path):
    for name, rows in ("m.json", boards[:50]), ("other.json", boards[:40]):
        AutoMDEM().fit(rows.drop(columns="grade"), rows.grade).save(tmp_path / name)
    assert "which is there" in run("info", "m.json").stdout
    assert "Name the model itself: m.json." in run("info", "m.json.state", code=2).stderr
    shutil.copy(tmp_path / "other.json.state", tmp_path / "m.json.state")
    assert "another version of m.json" in run("info", "m.json").stdout
    (tmp_path / "m.json.state").unlink()
    assert "which is missing" in run("info", "m.json").stdout


def test_a_gzipped_model_is_to_be_unpacked(run, boards):
    model = STORED / "0.2.0/mdem-drift.json.gz"
    assert "Unpack it" in run("info", model, code=2).stderr
    assert "Unpack it" in run("predict", model, boards, code=2).stderr


def test_info_parses_a_model_once_and_wraps_its_sentences(run, boards, monkeypatch):
    run("train", boards.assign(wood=boards.wood * 20), "-l", "mdem1", "-o", "m")
    parsed, usual = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text: parsed.append(text) or usual(text))
    shown = run("info", "m").stdout
    assert (len(parsed), "Held out" in shown) == (1, True)
    assert max(map(len, shown.splitlines())) <= 100
