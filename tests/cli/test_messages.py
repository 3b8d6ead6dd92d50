"""Notes pass --strict, warnings fail it, and each caller is told of options in their own words."""

import json

import numpy as np
import pandas as pd
import pytest

from mdem_ref import MDEM, DataError, DataNote, read_dataset


@pytest.fixture
def payments():
    random, rows = np.random.default_rng(0), 700
    fraud = random.random(rows) < 0.3
    return pd.DataFrame(
        {
            "id": np.arange(rows) + 1,
            "day": np.datetime64("2024-01-01") + random.integers(0, 300, rows),
            "Amount": random.normal(50 + 20 * fraud, 10).round(2),
            "merchant": random.choice(["kiosk", "garage", "bakery"], rows),
            "online": random.random(rows) < 0.5,
            "verdict": np.where(fraud, "fraud", "fine"),
        }
    )


@pytest.fixture
def run(mdem, tmp_path, payments):
    """Runs a command on rows.csv, once model.json has been trained with --strict."""

    def call(rows, *arguments, code=0):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        done = mdem(*arguments, "--strict", "--summary", "job.json", cwd=tmp_path, code=code)
        return done, json.loads((tmp_path / "job.json").read_text())

    done, summary = call(payments, "train", "rows.csv", "-l", "mdem1", "-o", "model.json")
    assert (len(summary["notes"]), summary["warnings"]) == (2, [])
    assert "Note: rows.csv: what looks like a row id is left out" in done.stderr
    return call


@pytest.mark.parametrize(
    ("label", "rows", "code"), [("florist", 1, 0), ("florist", 200, 2), ("Kiosk", 1, 2)]
)
def test_a_few_new_labels_are_a_note_but_many_or_a_slip_a_warning(run, payments, label, rows, code):
    # With both spellings in the file, the reader would warn first.
    payments["merchant"] = payments["merchant"].replace(label.lower(), "garage")
    payments.loc[: rows - 1, "merchant"] = label
    done, _ = run(payments, "predict", "model.json", "rows.csv", code=code)
    assert f"Such labels count as missing: {rows} of 700 rows" in done.stderr
    assert "has moved" not in done.stderr


def test_an_update_gets_the_checks_of_predict(run, payments, tmp_path):
    before = (tmp_path / "model.json").read_bytes()
    in_cents = payments.assign(Amount=100 * payments["Amount"])
    done, _ = run(in_cents, "train", "rows.csv", "-o", "model.json", "--update", code=2)
    assert "'Amount' is far outside its training range" in done.stderr
    assert (tmp_path / "model.json").read_bytes() == before


def test_python_and_the_command_match_names_and_labels_alike(run, payments, tmp_path):
    later = payments.rename(columns=str.upper).iloc[:, ::-1]
    later["ONLINE"] = later["ONLINE"].map({True: "TRUE", False: "FALSE"})
    done, _ = run(later, "predict", "model.json", "rows.csv")
    model = MDEM.load(tmp_path / "model.json")
    with pytest.warns(DataNote, match="is taken as the label"):
        predicted = model.predict(read_dataset(tmp_path / "rows.csv").frame)
    assert done.stdout.split()[1:] == predicted.tolist() == model.predict(payments).tolist()


def test_a_model_that_python_saves_again_still_knows_its_class_and_dates(run, payments, tmp_path):
    first, _ = run(payments, "predict", "model.json", "rows.csv")
    MDEM.load(tmp_path / "model.json").save(tmp_path / "model.json")
    again, _ = run(payments.iloc[:, ::-1], "predict", "model.json", "rows.csv")
    assert (again.stdout, again.stderr) == (first.stdout, first.stderr)


def test_python_is_told_the_keyword_and_a_command_the_flag(mdem, tmp_path):
    (path := tmp_path / "a.csv").write_text("day,y\n02/01/2024,a\n")
    assert "--date-format dd/MM/yyyy" in mdem("info", path, code=2).stderr
    with pytest.raises(DataError, match="date_format='dd/MM/yyyy'"):
        read_dataset(path)
