"""What a saved model knows of its training: shared with Python, and shown by `mdem info`."""

import json
import re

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
