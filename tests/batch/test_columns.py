"""Finding a saved estimator's columns in a file, whether a command or Python saved it."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mdem_ref import IPPM, MDEM, AutoIPPM, AutoMDEM, DataError, explain
from mdem_ref.base.saving import save_state

PREDICT = "predict", "m.json"


def table(done):
    return pd.read_csv(io.StringIO(done.stdout))


@pytest.fixture
def typed(boards):
    """With labels of the types that only Python has, and a date."""
    X = boards.drop(columns="grade").assign(
        dry=boards.width > 47,
        knots=pd.Categorical(boards.length // 4).rename_categories(int),
        cut=pd.Timestamp("2020-01-01") + pd.to_timedelta(boards.length.round(), "D"),
    )
    return X, (boards.grade == "scrap") * 5 + 2


@pytest.mark.parametrize(("kind", "spec"), [(MDEM, "mdem1"), (AutoMDEM, "mdem-auto")])
def test_python_opens_what_train_saved(run, typed, tmp_path, kind, spec):
    X, y = typed
    run("train", X.assign(y=y), "-o", "m.json", "-l", spec, "--nominal", "knots")
    model, shown = kind.load(tmp_path / "m.json"), table(run(*PREDICT, X, "--scores"))
    scores = getattr(model, "predict_proba", None) or model.displacement
    assert_allclose(scores(X.iloc[:, ::-1]), shown.iloc[:, 1:], atol=1e-9)
    assert sorted(model.partial_fit(X, y).classes_) == ["2", "7"]


@pytest.mark.parametrize("named", [True, False])
def test_the_commands_open_what_python_saved(run, typed, tmp_path, named):
    X, y = typed
    if not named:
        X = X.assign(wood=X.wood == "oak", cut=X.cut.dt.day, knots=X.knots.cat.codes).astype(float)
    given = X if named else X.to_numpy()
    model = MDEM(2, nominal=None if named else {1: 2}).fit(given, y)
    model.save(tmp_path / "m.json")
    rows = X.iloc[:, ::-1] if named else X
    for done in run(*PREDICT, rows, "--scores"), run(*PREDICT, rows.assign(y=y), "--scores"):
        assert table(done).predicted.tolist() == model.predict(given).tolist()
        assert_allclose(table(done).iloc[:, 1:], model.displacement(given))
    accuracy = 100 * np.mean(model.predict(given) == y)
    assert done.stderr.startswith(f"Accuracy: {accuracy:.2f}% on 200 labelled rows.\n")
    later = y.mask(y.index < 50, 1)
    run("train", rows.assign(y=later), "-o", "m.json", "--update", "-l", "mdem2")
    updated = MDEM.load(tmp_path / "m.json")
    assert updated.classes_.tolist() == [1, 2, 7]
    assert_allclose(
        updated.displacement(given), model.partial_fit(given, later).displacement(given)
    )
    wrong = run("train", rows.assign(y="w"), "-o", "m.json", "--update", "--class", "y", code=2)
    assert "does not go with the saved ones" in wrong.stderr


@pytest.mark.parametrize("kind", [IPPM, AutoIPPM])
def test_a_filter_goes_from_python_to_clean_and_back(run, boards, tmp_path, kind):
    boards = pd.concat([boards] * 5, ignore_index=True)
    X, y = boards.iloc[:, :-1], (boards.grade == "keep") ^ (boards.index % 7 == 0)
    y = (y + 4).mask(boards.index % 100 > 95, 3).mask(boards.index < 300, y + 4)
    whole = kind(300)
    whole.filter(X[:300], y[:300])
    whole.save(tmp_path / "s.json")
    verdicts = whole.judge(X[300:], y[300:])
    call = "-o", "kept.csv", "--state", "s.json", "--rejected", "-", "--force"
    out, rejected = ~verdicts.keep, table(run("clean", X.assign(y=y)[300:], *call))
    assert len(rejected) > 10
    assert rejected.suggested.tolist() == verdicts.suggested[out].tolist()
    assert_allclose(rejected.label_score, verdicts.scores[out, y[300:][out] - 3])
    assert_allclose(kind.load(tmp_path / "s.json").judge(X, y).scores, whole.judge(X, y).scores)


def test_columns_without_names_are_never_guessed(run, boards, tmp_path):
    X = boards[["length", "width"]]
    MDEM().fit(X.to_numpy(), boards.grade).save(tmp_path / "m.json")
    expected, keyed = run(*PREDICT, X).stdout, X.reset_index()
    assert "--ignore" in run(*PREDICT, keyed, code=2).stderr
    assert run(*PREDICT, keyed, "--ignore", "index").stdout == expected
    assert run(*PREDICT, boards[["grade", *X]], "--class", "first").stdout == expected
    assert "2 columns with no names" in run(*PREDICT, boards, code=2).stderr


@pytest.mark.parametrize("place", range(4))
def test_a_file_with_no_header_may_leave_out_the_class(run, boards, place):
    names = ["length", "wood", "width"]
    names.insert(place, "grade")
    run("train", boards[names], "-l", "mdem1", "-o", "m.json", "--no-header", "--class", place + 1)
    full = run(*PREDICT, boards[names], "--no-header", "--scores")
    assert full.stderr.startswith("Accuracy")
    short = run(*PREDICT, boards.iloc[:, :3], "--no-header", "--scores")
    assert (short.stdout, short.stderr) == (full.stdout, "")


def test_it_is_refused_where_another_column_may_be_the_one_left_out(run, boards):
    rows = boards[["grade", "length", "width", "wood"]]
    run(
        "train",
        rows,
        "-l",
        "mdem1",
        "-o",
        "m.json",
        "--no-header",
        "--class",
        "first",
        "--ignore",
        "last",
    )
    assert "either the class" in run(*PREDICT, rows.iloc[:, 1:], "--no-header", code=2).stderr


@pytest.mark.parametrize("spec", ["mdem2", "mdem-auto"])
def test_a_column_that_was_empty_is_ignored_until_it_is_learned(run, boards, spec):
    run("train", boards.assign(wood=None), "-o", "m.json", "-l", spec)
    expected = run(*PREDICT, boards.assign(wood=None), "--scores")
    for rows in boards, boards.drop(columns="wood"):
        done = run(*PREDICT, rows, "--scores")
        assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)
    run("train", boards, "-o", "m.json", "--update")
    assert "'ash' in 'wood' was not seen" in run(*PREDICT, boards.assign(wood="ash")).stderr


@pytest.mark.parametrize("spec", ["auto", "local", "global"])
def test_cleaning_in_parts_equals_cleaning_whole_though_labels_come_late(run, boards, spec):
    rows = pd.concat([boards] * 4, ignore_index=True)
    rows.loc[::9, "grade"] = "keep"
    rows.loc[500::5, ["wood", "grade"]] = "ash", "burn"
    call = "-o", "-", "--filter", spec, "--force"
    parts = [
        table(run("clean", part, *call, "--state", "s.json")) for part in (rows[:400], rows[400:])
    ]
    whole = table(run("clean", rows, *call))
    assert len(whole) < len(rows)
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), whole)


WAITS = pd.DataFrame({"wait": pd.to_timedelta([1, 2, 3, 7, 8, 9], "s")}), list("aaabbb")


def test_a_duration_is_seconds_in_python_as_in_a_file(run, tmp_path):
    X, y = WAITS
    seconds, model = pd.DataFrame({"wait": [1, 2, 3, 7, 8, 9]}), MDEM().fit(X, y)
    model.save(tmp_path / "m.json")
    assert table(run(*PREDICT, seconds)).predicted.tolist() == y
    assert explain(model, (X, y)).scores.figures["accuracy"] == 100
    run("train", seconds.assign(y=y), "-l", "mdem1", "-o", "m.json")
    assert MDEM.load(tmp_path / "m.json").predict(X).tolist() == y


def test_a_model_that_python_saved_earlier_keeps_its_milliseconds(tmp_path):
    X, y = WAITS
    classes = {"values": ["a", "b"], "declared": False, "closed": False}
    sums = [3.0, 1000.0, 1000.0, 3.0, 1000.0, 7000.0, 6.0, 4000.0, 1000.0]
    state = {  # As release 0.2.0 saved it.
        "parameters": {"order": 1, "scale": "range"},
        "layout": {
            "classes": classes,
            "names": ["wait"],
            "labels": [None],
            "coded": [],
            "blank": [],
        },
        "learned": {"sums": sums, "sizes": [3.0, 3.0], "bounds": [1000.0, 9000.0]},
    }
    save_state(path := tmp_path / "m.json", "MDEM", state)
    assert_allclose(MDEM.load(path).displacement(X)[0], [0.09375, 0.65625])
    MDEM.load(path).partial_fit(X, y).save(path)
    assert MDEM.load(path).predict(X).tolist() == y
    with pytest.raises(DataError, match="durations in seconds, and the other"):
        MDEM().fit(X, y).merge(MDEM.load(path))
