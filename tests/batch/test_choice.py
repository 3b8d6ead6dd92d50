import json
import re

import numpy as np
import pandas as pd
import pytest

from mdem_ref import AutoMDEM, compare
from mdem_ref.base.errors import EXTRAS
from mdem_ref.batch.options import TrainOptions
from mdem_ref.batch.train import train
from weka_bridge.learners.model_file import WekaCodec

BEST = "-l", "best"


@pytest.fixture
def without_weka(monkeypatch):
    monkeypatch.setitem(EXTRAS, "weka", ("absent",))


@pytest.mark.weka
def test_the_winner_is_that_of_compare(arff_folder, tmp_path):
    metric = "log_loss"
    source, path = arff_folder / "labor.arff", tmp_path / "chosen"
    done = train(source, path, TrainOptions(learner="best", metrics=metric))
    expected = compare(source, ["mdem-auto", "J48", "NB", "RandomForest"], metrics=metric).table
    assert done.choice.comparison.table[metric].tolist() == expected[metric].tolist()
    assert done.model.spec == expected.learner[expected.best].iloc[0]
    assert WekaCodec().recognises(path) == (done.model.spec != "mdem-auto")


@pytest.mark.weka
def test_the_winner_is_saved_under_the_very_name_given(run, tmp_path):
    """A tree finds one cut exactly, where smooth methods blur it."""
    x = np.r_[np.arange(30), 29.5 + np.arange(30) / 1000]
    rows = pd.DataFrame({"x": x, "class": np.where(np.arange(60) // 6 % 2, "a", "b")})
    done = run("train", rows, *BEST, "-o", "m.json")
    winner = re.search(r"Chosen by accuracy: (\S+)\.", done.stdout)[1]
    assert winner in ("J48", "RandomForest")
    assert f"suggests JSON, but {winner} is saved in Weka's model format" in done.stderr
    assert {path.name for path in tmp_path.iterdir()} - {".m.json.lock"} == {"m.json", "rows.csv"}
    assert "Accuracy" in run("predict", "m.json", rows).stderr


@pytest.mark.usefixtures("without_weka")
@pytest.mark.parametrize("piped", [False, True])
def test_a_sample_chooses_and_all_rows_train(run, boards, tmp_path, monkeypatch, piped):
    monkeypatch.setattr("mdem_ref.batch.train.SAMPLE_ROWS", 40)
    rows = boards.sort_values("grade")  # The first rows alone would have one class.
    data, text = ("-", rows.to_csv(index=False)) if piped else (rows, None)
    done = run("train", data, *BEST, "-o", "m.model", input=text)
    assert "a random 40 of the 200 rows" in " ".join(done.stdout.split())
    assert "Weka's learners are left out" in done.stderr
    assert "suggests Weka's model format, but mdem-auto is saved in JSON" in done.stderr
    run("train", rows, "-l", "mdem-auto", "-o", "named.json")
    chosen, named = (AutoMDEM.load(tmp_path / name) for name in ("m.model", "named.json"))
    assert chosen.to_state() == named.to_state()


def test_strict_writes_nothing_under_a_misleading_name(run, boards, tmp_path):
    assert (
        "suggests Weka's"
        in run("train", boards, "-l", "mdem1", "-o", "m.model", "--strict", code=2).stderr
    )
    assert not (tmp_path / "m.model").exists()


def test_the_default_is_mdem_auto(run, boards, tmp_path):
    run("train", boards, "-o", "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["state"]["job"]["spec"] == "mdem-auto"
    assert "not best" in run("train", boards, "-o", "m.json", *BEST, "--update", code=2).stderr
    said = run("train", boards, "-o", "m.json", "--update", "--metric", "auc", code=2).stderr
    assert "measure a new model" in said


@pytest.mark.usefixtures("without_weka")
def test_a_winner_that_is_no_better_than_the_majority_draws_a_warning(run):
    rows = pd.DataFrame({"x": [1.5, 2.5] * 20, "class": ["rare"] * 4 + ["usual"] * 36})
    assert "no learner beats" in run("train", rows, *BEST, "-o", "m.json").stderr


def test_a_misspelt_best_is_suggested_where_it_is_taken(run, boards):
    assert "Did you mean 'best'?" in run("train", boards, "-l", "bets", "-o", "m", code=2).stderr
    assert "'best'" not in run("compare", boards, "-l", "bets", code=2).stderr
