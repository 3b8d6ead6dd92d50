"""The held-out figures of `train`: honest, cheap, and no loss to the model."""

import json
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from mdem_ref.base.schema import Schema
from mdem_ref.batch.held_out import TrainingSample, hold_out
from mdem_ref.batch.saved import load_model
from mdem_ref.learners.protocol import Prediction


def numbered(y):
    """Rows whose one column is their position."""
    return Schema().encode(np.arange(len(y))[:, None], y, learn=True)


def sample_of(rows, **kind):
    sample = TrainingSample(**kind)
    for start in range(0, len(rows), 50_000):
        sample.add(rows.take(slice(start, start + 50_000)))
    return sample


@pytest.mark.parametrize("by_weight", [True, False])
def test_a_long_sorted_file_gives_a_bounded_split_with_true_shares(by_weight):
    sample = sample_of(numbered(np.repeat([0, 1, 2], [299_000, 990, 10])))
    ((train, test),) = sample.splits(by_weight=by_weight)
    assert len(train) < 30_000
    assert len(test) < 10_010
    assert not np.intersect1d(train.X, test.X).size
    assert np.bincount(test.y)[1] > 240
    assert set(train.y) == set(test.y) == {0, 1, 2}
    for rows in train, test:
        assert np.average(rows.y == 1, weights=rows.weights) == pytest.approx(0.0033, rel=0.05)


def test_each_row_of_a_small_file_is_tested_once():
    splits = list(sample_of(numbered(np.arange(103) % 3)).splits(by_weight=True))
    assert sorted(np.concatenate([test.X[:, 0] for _, test in splits])) == list(range(103))
    assert all(sorted([*a.X[:, 0], *b.X[:, 0]]) == list(range(103)) for a, b in splits)


@pytest.mark.parametrize("rows", [300, 60_000])
def test_in_time_order_only_earlier_rows_are_learned(rows):
    splits = list(sample_of(numbered(np.arange(rows) % 2), in_order=True).splits(by_weight=True))
    assert splits[0][1].X.max() == rows - 1
    assert all(train.X[-1, 0] + 1 == test.X.min() for train, test in splits)


def test_a_slow_learner_answers_only_some_rows(monkeypatch):
    asked = []

    def answer(rows):
        assert (rows.y < 0).all()
        asked.append(len(rows))
        return Prediction(np.zeros(len(rows), int))

    monkeypatch.setattr(time, "process_time", lambda: sum(asked) / 100)
    sample = sample_of(numbered(np.arange(30_000) % 2))
    held = hold_out(sample, lambda rows: SimpleNamespace(answer=answer), seconds=3)
    assert 300 <= len(held.rows) == sum(asked) < 700
    assert held.rows.y.mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.weka
def test_copies_do_not_flatter_a_learner_that_remembers(run, tmp_path):
    generator = np.random.default_rng(0)
    rows = pd.DataFrame(generator.random((200, 3)), columns=list("abc"))
    rows["kind"] = generator.choice(["x", "y"], 200)
    run("train", pd.concat([rows, rows, rows[:90]]), "-l", "IBk", "-o", "m")
    assert load_model(tmp_path / "m").held_out[0]["figures"]["accuracy"] < 62


@pytest.mark.parametrize("spec", ["mdem2", "mdem-auto", "mdem-drift"])
def test_the_model_is_the_same_without_them(run, boards, tmp_path, spec):
    said = run("train", boards, "-l", spec, "-o", "with").stderr
    assert "Held out" not in run("train", boards, "-l", spec, "--no-held-out", "-o", "no").stderr
    assert len({run("predict", name, boards, "--scores").stdout for name in ("with", "no")}) == 1
    (kept,) = load_model(tmp_path / "with").held_out
    assert f"Held out: accuracy {kept['figures']['accuracy']:.2f}%" in said
    assert sum(kept["classes"].values()) == kept["rows"] == (100 if "drift" in spec else 200)
    assert kept["figures"]["accuracy"] > 80  # The classes lie six deviations apart.


def test_a_pipe_gives_a_files_figures_and_an_update_dates_them(run, boards, tmp_path):
    run("train", boards[:150], "-l", "mdem2", "-o", "m")
    run("train", "-", "-l", "mdem2", "-o", "piped", input=boards[:150].to_csv(index=False))
    run("train", boards[150:], "-o", "m", "--update")
    (record,) = json.loads(run("info", "m", "--format", "json").stdout)
    assert record["held_out"] == load_model(tmp_path / "piped").held_out != []
    assert "50 rows came later" in run("info", "m").stdout


def test_a_tiny_file_has_none(run, boards):
    run("train", boards[:19], "-l", "mdem1", "-o", "m")
    assert "no figures" in run("info", "m").stdout
