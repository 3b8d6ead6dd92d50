"""The kinds of label noise: their flips, and their way through commands, jobs and Python."""

import json

import numpy as np
import pandas as pd
import pytest

import mdem_ref
from mdem_ref import DataError
from mdem_ref.data.noise import LabelNoise, Noise
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from tests.experiments.helpers import write_job

MATRIX = "true,c,a,b\nb,0.5,0,0.5\na,0,1,0\nc,0.7,0.1,0.2\n"


def table(rows=300):
    generator = np.random.default_rng(0)
    y = np.arange(rows) % 3
    colours = np.array(["red", "green", "blue"])[(y + (generator.random(rows) < 0.3)) % 3]
    x, z = (y + generator.normal(size=(2, rows))).round(4)
    return pd.DataFrame({"x": x, "z": 50 * z, "colour": colours, "y": np.array([*"abc"])[y]})


def examples(frame):
    return load_examples(frame, ReadOptions())


def shares(rows, noise):
    return pd.crosstab(rows.y, LabelNoise(noise, 1).apply(rows).y, normalize="index").to_numpy()


@pytest.fixture
def folder(tmp_path):
    table().to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "m.csv").write_text(MATRIX)
    return tmp_path


def test_pair_noise_goes_to_the_next_class_that_occurs():
    frame = table(9000)
    frame["y"] = pd.Categorical(frame["y"], ["a", "unused", "b", "c"])
    expected = [[0.8, 0.2, 0], [0, 0.8, 0.2], [0.2, 0, 0.8]]
    assert shares(examples(frame), "pair:0.2") == pytest.approx(np.array(expected), abs=0.02)


def test_a_matrix_is_matched_by_label_and_spares_absent_classes(folder):
    frame, noise = table(9000), f"matrix:{folder / 'm.csv'}"
    expected = [[1, 0, 0], [0, 0.5, 0.5], [0.1, 0.2, 0.7]]
    assert shares(examples(frame), noise) == pytest.approx(np.array(expected), abs=0.025)
    found = shares(examples(frame[frame["y"] != "b"]), noise)
    assert found == pytest.approx(np.array([[1, 0], [0.1, 0.9]]), abs=0.02)


def test_boundary_noise_follows_its_definition():
    frame = table()
    rows, X = examples(frame), pd.get_dummies(frame.drop(columns="y")).to_numpy(float)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    squares = np.column_stack([((X - X[rows.y == c].mean(axis=0)) ** 2).sum(1) for c in range(3)])
    others = np.where(np.eye(3, dtype=bool)[rows.y], np.inf, squares)
    margins = squares[np.arange(300), rows.y] - others.min(axis=1)
    chances = 0.4 * (margins.argsort().argsort() + 0.5) / 300
    flips = np.random.default_rng(7).random((300, 2))[:, 0] < chances
    expected = np.where(flips, others.argmin(axis=1), rows.y)
    assert list(LabelNoise("boundary:0.2", 7).apply(rows).y) == list(expected)


@pytest.mark.parametrize("noise", ["0.2", "pair:0.2", "boundary:0.2", "matrix:m.csv"])
def test_convert_writes_the_flips_that_every_learner_meets(mdem, folder, monkeypatch, noise):
    monkeypatch.chdir(folder)
    mdem("convert", "d.csv", "out.csv", "--noise", noise, "--seed", 4, "--flips", "flips.csv")
    before, after, flips = (
        pd.read_csv(name, float_precision="round_trip")
        for name in ("d.csv", "out.csv", "flips.csv")
    )
    changed = before["y"] != after["y"]
    assert after.drop(columns="y").equals(before.drop(columns="y"))
    assert changed.sum() > 30
    assert flips.to_dict("list") == {
        "row": list(before.index[changed] + 1),
        "true": list(before["y"][changed]),
        "label": list(after["y"][changed]),
    }
    met = set()

    class Spy:
        def fit(self, train):
            met.update(zip(train.X[:, 1], np.array(train.schema.classes)[train.y], strict=True))
            return self

        def predict(self, X):
            return np.zeros(len(X), int)

    spies = {"one": Spy(), "two": Spy()}
    mdem_ref.compare("d.csv", spies, noise=noise, seed=4, folds=2, filters=["none", "local"])
    assert met == set(zip(after["z"], after["y"], strict=True))


def test_compare_takes_several_levels(mdem, folder):
    common = ("compare", folder / "d.csv", "-l", "mdem1", "--folds", 2)
    levels = ("--noise", 0, "--noise", 0.3, "--noise", "pair:0.6")
    rows = json.loads(mdem(*common, *levels, "--format", "json").stdout)[1::2]
    kinds = [(row["noise_kind"], row["noise"]) for row in rows]
    assert kinds == [("none", 0), ("uniform", 0.3), ("pair", 0.6)]
    alone = mdem_ref.compare(folder / "d.csv", "mdem1", folds=2, noise="pair:0.6").table
    assert rows[2]["kappa"] == alone["kappa"][1] != rows[0]["kappa"]
    shown = mdem(*common, *levels, "--experimenter", folder / "e.arff").stdout
    for text in shown, mdem("report", folder / "e.arff").stdout:
        assert "with 30% noise" in text
        assert "with 60% pair noise" in text


def test_a_function_gets_the_users_labels():
    frame = table().assign(y=lambda f: np.where(f["y"] == "a", 5, 7))

    def swap(X, y, generator):
        return 12 - y

    result = mdem_ref.compare(frame, "mdem1", folds=2, noise=[0, swap], freeze=True)
    clean, swapped = result.table["accuracy"][1::2]
    assert clean + swapped == pytest.approx(100)
    assert list(result.folds["noise_kind"].unique()) == ["none", "function:swap"]
    with pytest.raises(DataError, match="one of the labels in y"):
        mdem_ref.compare(frame, "mdem1", noise=lambda X, y, generator: y + 1)


def test_a_job_keeps_the_kinds_apart_and_knows_a_matrix_by_its_content(mdem, folder):
    (job := folder / "job.toml").write_text(
        "datasets = 'd.csv'\nlearners = 'mdem1'\nfolds = 2\n"
        "noise = [0.2, 'pair:0.2', 'matrix:m.csv']"
    )
    run = ("run", job, "-o", folder / "out")
    mdem(*run, "-j", 1)
    rows = json.loads(mdem("report", folder / "out", "--format", "json").stdout)[1::2]
    assert [row["noise_kind"] for row in rows] == ["uniform", "pair", "matrix:m.csv"]
    levels = [0.2, "pair:0.2", f"matrix:{folder / 'm.csv'}"]
    direct = mdem_ref.compare(folder / "d.csv", "mdem1", folds=2, noise=levels).table
    assert [row["accuracy"] for row in rows] == list(direct["accuracy"][1::2])
    assert "0 tasks to run" in mdem(*run, "--dry-run").stdout
    (folder / "m.csv").write_text(MATRIX.replace("0.1,0.2", "0.2,0.1"))
    assert "4 tasks to run" in mdem(*run, "--dry-run").stdout
    (folder / "m.csv").write_text("true,a,b\na,1,0\nb,0.5,0.5\n")
    assert "no row for 'c'" in mdem(*run, "--dry-run", code=2).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare d.csv --noise pairs:0.2", "Did you mean 'pair'"),
        ("compare d.csv --noise boundary:0.6", "at most 0.5"),
        ("compare d.csv --noise matrix:counts.csv", "add up to 1"),
        ("compare d.csv --noise matrix:m.csv -o m.csv", "m.csv"),
        ("stream d.csv --noise 0.1 --noise 0.2", "takes one level here"),
        ("stream d.csv --noise boundary:0.2", "needs all the rows"),
        ("curve d.csv --over noise --at 0.1,pair:0.2 -l mdem1", "one kind of noise"),
        ("convert d.csv out.csv --flips f.csv", "Add --noise"),
    ],
)
def test_refusals(mdem, folder, command, message):
    (folder / "counts.csv").write_text("true,a,b\na,9,1\nb,2,8\n")
    assert message in mdem(*command.split(), cwd=folder, code=2).stderr
    assert (folder / "m.csv").read_text() == MATRIX


def test_inputs_named_from_the_home_folder_are_spared(mdem, folder, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    command = "compare", folder / "d.csv", "-l", "mdem1", "--noise", "matrix:~/m.csv"
    assert "replace an input" in mdem(*command, "-o", folder / "m.csv", code=2).stderr
    result = mdem_ref.compare("~/d.csv", "mdem1", folds=2, noise="matrix:~/m.csv")
    for name in ("d.csv", "m.csv"):
        with pytest.raises(DataError, match="replace an input"):
            result.save(folder / name)


def test_a_report_spares_every_file_that_its_job_reads(mdem, folder):
    (folder / "test.csv").write_bytes((folder / "d.csv").read_bytes())
    keys = {"learners": ["mdem1"], "noise": "matrix:m.csv", "test": "test.csv"}
    result = mdem_ref.run(write_job(folder, ["d.csv"], **keys), folder / "out", jobs=1)
    for path in (folder / name for name in ("d.csv", "m.csv", "test.csv")):
        assert "replace an input" in mdem("report", folder / "out", "-o", path, code=2).stderr
        with pytest.raises(DataError, match="replace an input"):
            result.save(path)
    assert (folder / "m.csv").read_text() == MATRIX
    (folder / "m.csv").unlink()
    assert "mdem1" in mdem("report", folder / "out", "--strict").stdout


def test_a_share_may_be_given_in_per_cent(mdem, folder):
    assert Noise.levels(["20%", "pair:1.1 %"]) == [Noise("uniform", 0.2), Noise("pair", 0.011)]
    words = "stream", folder / "d.csv", "-l", "mdem1", "--format", "json", "--noise", "20%"
    row = json.loads(mdem(*words, "--attribute-noise", "7%").stdout)[-1]
    assert (row["noise"], row["attribute_noise"]) == (0.2, 0.07)
    for bad in ("100%", "%", "20"):
        assert "below 1" in mdem(*words, "--attribute-noise", bad, code=2).stderr
