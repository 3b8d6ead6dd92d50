"""Installs the examples of docs/extending.md as a package of their own, and uses them."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest

from mdem_ref import DataError, DataWarning, compare, read_dataset, stream
from mdem_ref.io.formats import FORMATS, Format
from mdem_ref.io.raw_columns import cells_of
from mdem_ref.io.typer import RawRows, RawTable, Typer

ROOT = Path(__file__).parents[1]
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.S)
COMMAND = next(code for _, code in BLOCKS if code.startswith("mdem compare"))
VOTE = ROOT / "arff/vote.arff"


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    for code in (code for language, code in BLOCKS if language == "python"):
        (tmp_path / code.split()[1]).write_text(code, encoding="utf-8")
    groups = tomllib.loads(dict(BLOCKS)["toml"])["project"]["entry-points"]
    (package := tmp_path / "examples-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: examples\nVersion: 1\n")
    lines = [
        f"[{group}]\n{name} = {home}\n" for group in groups for name, home in groups[group].items()
    ]
    (package / "entry_points.txt").write_text("".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    return package


def test_the_learner_works_beside_a_broken_one(installed, arff_folder):
    path = installed / "entry_points.txt"
    path.write_text(path.read_text().replace("nearest =", "broken = uninstalled:it\nnearest ="))
    with pytest.warns(DataWarning, match="uninstalled:it are left out"):
        table = compare(arff_folder / "iris.arff", "nearest", folds=150).table
    assert table["accuracy"][1] == pytest.approx(96)


@pytest.mark.parametrize("delay", [0, 10])
def test_the_stream_learner_follows_its_rule(arff_folder, delay):
    frame = read_dataset(arff_folder / "diabetes.arff").frame
    X, y = frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1].to_numpy()
    right = []
    for row in range(700, 768):
        seen = frame[: row - delay].groupby(frame.columns[-1], observed=True)
        means = {c: g.iloc[:, :-1].ewm(alpha=0.1, adjust=False).mean().iloc[-1] for c, g in seen}
        right.append(min(means, key=lambda c: ((means[c] - X[row]) ** 2).sum()) == y[row])
    found = stream(frame, "fading rate=0.1", delay=delay, warm_up=700).table.iloc[-1]
    assert found["accuracy"] == pytest.approx(100 * np.mean(right))
    assert found["method"] == "fading means"


def test_the_stream_learner_works_in_folds_too():
    assert compare(VOTE, "fading", folds=2).table["accuracy"][1] > 85


def test_the_filter_purges_what_it_says_in_folds_and_on_a_stream():
    gaps = read_dataset(VOTE).frame.isna().sum(axis=1)
    for table in (
        compare(VOTE, "mdem1", filters="complete gaps=1").table,
        stream(VOTE, "mdem1", filters="complete gaps=1", warm_up=0).table,
    ):
        assert table["purged"].iloc[-1] == pytest.approx((gaps > 1).mean())


def test_the_metric_decides_the_best():
    result = compare(VOTE, ["mdem1", "mdem4", "nearest"], metrics="worst_recall")
    lowest = result.per_class.groupby("learner", sort=False)["recall"].min()
    assert list(result.table["worst_recall"]) == pytest.approx(list(lowest))
    assert list(result.table["best"]) == list(lowest == lowest.max())


def test_the_split_decides_the_folds():
    made = compare(VOTE, "mdem1", split="halves", seed=4, predictions=True).predictions
    tested = made.query("learner == 'mdem1' and fold == 2")["row"] - 1
    assert set(tested) == set(np.random.default_rng(4).permutation(435)[:218])


def test_a_split_that_leaks_is_refused():
    class Leaky:
        name = "leaky"

        def folds(self, data, seed):
            return [(np.arange(300), np.arange(299, 435))]

    with pytest.raises(DataError, match="tests on rows that it also trains on"):
        compare(VOTE, "mdem1", split=Leaky())


def test_the_command_and_a_job_agree(mdem, tmp_path):
    command = shlex.split(COMMAND)[1:]
    direct = json.loads(mdem(*command, "--format", "json", cwd=ROOT).stdout)
    (tmp_path / "job.toml").write_text(
        f"datasets = '{VOTE}'\nlearners = 'nearest'\nfilters = 'complete gaps=1'\nsplit = 'halves'"
    )
    mdem("run", tmp_path / "job.toml", "-o", tmp_path / "out", "--jobs", 1)
    done = mdem("report", tmp_path / "out", "--metric", "worst_recall", "--format", "json")
    for field in ("worst_recall", "p_value", "best"):
        assert [row[field] for row in json.loads(done.stdout)] == [row[field] for row in direct]
    assert direct[1]["worst_recall"] > 0.8


def read_pipes(raw, options, chunk_rows, whole):
    class Table(RawTable):
        name, source = raw.stem, raw.source
        names, *rows = (line.split("¦") for line in b"".join(raw.pieces()).decode().splitlines())

        def blocks(self, typers, keep_text):
            columns = [cells_of(each) for each in zip(*self.rows, strict=True)]
            yield RawRows(columns, np.arange(len(self.rows)) + 2)

    return Typer(Table(), options).chunks(whole)


def test_a_file_format_is_a_reader_and_one_entry(mdem, tmp_path, monkeypatch):
    entry = Format("Pipes", "", f"{__name__}:read_pipes", endings=(".pipes",))
    monkeypatch.setitem(FORMATS, "pipes", entry)
    (path := tmp_path / "a.pipes").write_text("size¦cut¦wood\n1.5¦2024-01-02¦oak\nNA¦-¦elm\n")
    header = mdem("convert", path, "-", "--to", "arff").stdout.splitlines()[2:5]
    assert header == [
        "@attribute size numeric",
        "@attribute cut date yyyy-MM-dd",
        "@attribute wood {oak,elm}",
    ]
