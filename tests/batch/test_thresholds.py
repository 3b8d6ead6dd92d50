"""`train --decide`: the threshold that it chooses, and everything that then uses it."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_score, recall_score

from mdem_ref import AutoMDEM
from mdem_ref.base.errors import DataError, DataWarning
from mdem_ref.base.schema import Schema
from mdem_ref.batch.decision import Goal, decide
from mdem_ref.batch.held_out import HeldOut
from mdem_ref.batch.saved import codec_of, load_model
from mdem_ref.learners.protocol import likeliest
from weka_bridge.learners.learner import WekaModel

QUICK = "-l", "mdem-auto sample_size=50"
COSTS = np.array([[0, 1], [6, 0.0]])


def payments(rows, seed=0):
    random = np.random.default_rng(seed)
    is_fraud = random.random(rows) < 0.1
    frame = pd.DataFrame(random.normal(is_fraud[:, None], 1, (rows, 2)), columns=["sum", "speed"])
    return frame.round(3).assign(kind=np.where(is_fraud, "fraud", "fine"))


def held_out(chances, y, weights=None):
    rows = Schema().encode(np.zeros((len(y), 1)), y, weights, learn=True)
    return HeldOut(rows, likeliest(np.column_stack([1 - chances, chances])), "")


def predicted(done):
    return pd.read_csv(io.StringIO(done.stdout))


@pytest.mark.parametrize("goal", ["recall=0.8", "precision=60%", "share=0.25", "cost"])
def test_the_choice_is_the_best_of_all_thresholds_with_weights_and_ties(goal):
    random = np.random.default_rng(1)
    chances, weights = random.random(300).round(1 + (goal != "cost")), random.random(300) + 0.1
    y = 1 * (random.random(300) < chances**2)

    def figures(least):
        flagged = 1 * (chances >= least)
        return {
            "recall": recall_score(y, flagged, sample_weight=weights),
            "precision": precision_score(y, flagged, sample_weight=weights),
            "share": np.average(flagged, weights=weights),
            "cost": np.average(COSTS[y, flagged], weights=weights),
        }

    every = pd.DataFrame(map(figures, np.unique(chances)))
    best = {
        "recall=0.8": every.share.where(every.recall >= 0.8).idxmin(),
        "precision=60%": every.recall.where(every.precision >= 0.6)[::-1].idxmax(),
        "share=0.25": (every.share - 0.25).abs().idxmin(),
        "cost": every.cost.idxmin(),
    }[goal]
    found = decide(Goal.parse(goal), held_out(chances, y, weights), "ab", 1, COSTS)
    assert figures(found.decision["threshold"]) == pytest.approx(every.loc[best].to_dict())
    assert found.table.loc[found.chosen, list(every)].tolist() == pytest.approx(every.loc[best])


def test_the_interval_is_wilsons():
    chances = np.linspace(0.01, 0.99, 60)
    found = decide(Goal("recall", 0.8), held_out(chances, np.arange(60) % 3 // 2), "ab", 1, None)
    expected = binomtest(16, 20).proportion_ci(method="wilson")
    assert found.decision["intervals"]["recall"] == pytest.approx(expected, abs=1e-4)


def test_tiny_probabilities_are_told_apart():
    held = held_out(10.0 ** -np.arange(20, 60), np.arange(40) % 2)
    found = decide(Goal("recall", 0.5), held, "ab", 1, None)
    assert found.table.loc[found.chosen, ["recall", "rows"]].tolist() == pytest.approx([0.5, 20])


def test_coarse_probabilities_draw_a_warning():
    with pytest.warns(DataWarning, match="the nearest recall is 1.00"):
        decide(Goal("recall", 0.8), held_out(np.arange(40.0) // 20, [0, 1] * 20), "ab", 1, None)


@pytest.mark.parametrize("learner", [QUICK, pytest.param(("-l", "NB"), marks=pytest.mark.weka)])
def test_the_recall_carries_over_to_new_rows(run, tmp_path, learner):
    done = run("train", payments(3000), *learner, "--decide", "recall=0.8", "-o", "m", "--strict")
    assert "chosen" in done.stdout
    assert ("Weka's own programs" in done.stderr) == ("NB" in learner)
    new = payments(6000, 1)
    answers = predicted(run("predict", "m", new, "--summary", "s.json")).predicted
    low, high = load_model(tmp_path / "m").decision["intervals"]["recall"]
    assert 0.7 < low < recall_score(new.kind, answers, pos_label="fraud") < high < 0.9
    (entry,) = json.loads((tmp_path / "s.json").read_text())["files"]
    assert entry["predicted"] == answers.value_counts().to_dict()


def test_files_pipes_reasons_and_python_decide_alike(run, tmp_path):
    rows, new = payments(400), payments(60, 1).drop(columns="kind")
    run("train", rows, *QUICK, "--decide", "share=0.4", "-o", "m", "--plot", "curve.svg")
    assert "Recall" in (tmp_path / "curve.svg").read_text()
    model = AutoMDEM.load(tmp_path / "m")
    (label, least), made = model.threshold_, predicted(run("predict", "m", new, "--scores"))
    expected = np.where(made.probability_fraud >= least, label, "fine").tolist()
    assert expected.count("fraud") > 15 > (made.probability_fraud > 0.5).sum()
    assert made.predicted.tolist() == model.predict(new).tolist() == expected
    piped = predicted(run("predict", "m", "-", "--why", "1", input=new.to_csv(index=False)))
    assert piped.predicted.tolist() == expected
    assert all(f"of {row.predicted} " in row.why_1 for row in piped.dropna().itertuples())
    model.save(tmp_path / "again")
    assert predicted(run("predict", "again", new)).predicted.tolist() == expected
    assert set(predicted(run("predict", "m", new, "--threshold", "fraud=1")).predicted) == {"fine"}
    assert "for share=0.4" in run("info", "m").stdout
    assert model.fit(rows[["sum", "speed"]], rows.kind).threshold_ is None


def test_an_update_keeps_the_threshold_questions_it_or_chooses_anew(run, tmp_path):
    run("train", payments(300), *QUICK, "--decide", "recall=0.8", "-o", "m")
    first = load_model(tmp_path / "m").decision
    update = "-o", "m", "--update", "--strict"
    assert "stays as it was" in run("train", payments(100, 1), *update).stderr
    assert "under half" in run("train", payments(900, 2), *update, code=2).stderr
    assert load_model(tmp_path / "m").decision == first
    run("train", rows := payments(900, 2), *update, "--decide", "recall=0.8")
    model = load_model(tmp_path / "m")
    assert model.decision["positives"] == (rows.kind == "fraud").sum()
    assert [each["learned"] for each in model.held_out] == [model.ranges.rows] == [1300]


def test_an_update_never_chooses_a_threshold_on_rows_that_were_learned(run, tmp_path):
    run("train", rows := payments(300), *QUICK, "--no-held-out", "-o", "m")
    before = (tmp_path / "m").read_bytes()
    update = "-o", "m", "--update", "--decide", "recall=0.8"
    longer = pd.concat([rows, payments(50, 1)])
    for again, *force in [(rows,), (rows, "--force"), (longer, "--force")]:
        assert "has not learned" in run("train", again, *update, *force, code=2).stderr
    assert (tmp_path / "m").read_bytes() == before


@pytest.mark.parametrize(
    ("rows", "words", "cause"),
    [
        (300, "--decide recall=80", "up to 1"),
        (300, "--decide cost", "Add --costs"),
        (300, "--decide recall=0.8 -l mdem1", "needs probabilities"),
        (300, "--decide recall=0.8 --positive frod", "Did you mean 'fraud'?"),
        (300, "--decide recall=0.8 --no-held-out", "Leave out --no-held-out"),
        (300, "--decide precision=1", "Ask for less"),
        (300, "--plot a.png", "--decide"),
        (50, "--decide recall=0.8", "needs 10 held-out rows of 'fraud'"),
        (15, "--decide recall=0.8", "fewer than 20 rows"),
    ],
)
def test_refusals_leave_no_model(run, tmp_path, rows, words, cause):
    assert cause in run("train", payments(rows), *QUICK, *words.split(), "-o", "m", code=2).stderr
    assert not (tmp_path / "m").exists()


def test_of_three_classes_one_must_be_named(run, tmp_path):
    rows = payments(300)
    rows.loc[::4, "kind"] = "late"
    words = *QUICK, "--decide", "recall=0.9", "-o", "m"
    assert "--positive" in run("train", rows, *words, code=2).stderr
    run("train", rows, *words, "--positive", "late")
    assert load_model(tmp_path / "m").held_out[0]["figures"]["recall"] == pytest.approx(0.9, 0.02)


@pytest.mark.parametrize("learner", [QUICK, pytest.param(("-l", "NB"), marks=pytest.mark.weka)])
def test_a_damaged_decision_is_refused_when_the_model_opens(run, tmp_path, learner):
    run("train", payments(300), *learner, "--decide", "recall=0.8", "-o", "m")
    model, bad = load_model(tmp_path / "m"), tmp_path / "bad"
    good, codec = model.decision, codec_of(tmp_path / "m")
    if learner != QUICK:  # One that was opened cannot be saved again.
        model.predictor = WekaModel(model.predictor.classifier, model.schema)
    changes = [{"class": "frod"}, {"threshold": 7}, {"threshold": "0.5"}, {"intervals": {"a": [1]}}]
    lacking = [{key: good[key] for key in good if key != name} for name in good]
    for model.decision in ["yes", *(good | change for change in changes), *lacking]:
        bad.write_bytes(codec.encode(model, "bad"))
        for command in ("info", "bad"), ("predict", "bad", "rows.csv"):
            assert "damaged" in run(*command, code=2).stderr
        if learner == QUICK:
            with pytest.raises(DataError, match="damaged"):
                AutoMDEM.load(bad)
    model.decision = good
    del model.held_out[0]["outcomes"]["auc"]
    bad.write_bytes(codec.encode(model, "bad"))
    assert "damaged" in run("predict", "bad", "rows.csv", code=2).stderr
