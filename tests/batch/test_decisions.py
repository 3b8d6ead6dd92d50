import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mdem_ref.base.threshold import Threshold
from mdem_ref.batch.options import PredictOptions
from mdem_ref.batch.predict import LeastCost, predict
from mdem_ref.evaluation.costs import Costs
from tests.chunks import in_chunks_of

pytestmark = pytest.mark.filterwarnings("ignore::mdem_ref.DataWarning")
PREDICT = "predict", "m.json"
COSTS = "actual,holds,fails\nholds,0,1\nfails,9,0\n"


def table(done):
    return pd.read_csv(io.StringIO(done.stdout))


@pytest.fixture
def trained(run, planted, tmp_path):
    (tmp_path / "costs.csv").write_text(COSTS)
    return lambda learner: run("train", planted[:100], "-o", "m.json", "-l", learner)


@pytest.mark.parametrize("unknown", [0, 9])
def test_the_metrics_are_scikit_learns(trained, planted, tmp_path, monkeypatch, unknown):
    theirs = pytest.importorskip("sklearn.metrics")
    trained("mdem-auto")
    in_chunks_of(70, monkeypatch)
    rows = planted[100:].reset_index(drop=True)
    rows.loc[rows.index < 5, "result"], rows.loc[rows.index >= 300 - unknown, "result"] = None, "x"
    rows.to_csv(source := tmp_path / "test.csv", index=False)
    names = ["kappa", "mcc", "macro_f1", "balanced_accuracy", "auc", "log_loss"]
    output = tmp_path / "out.csv"
    done = predict(tmp_path / "m.json", source, output, PredictOptions(scores=True, metrics=names))
    made, y = pd.read_csv(output)[5:], rows.result[5:]
    labels = sorted(set(y))
    chances = made.assign(probability_x=0.0)[[f"probability_{label}" for label in labels]]
    assert done.scores.figures == pytest.approx(
        {
            "accuracy": 100 * theirs.accuracy_score(y, made.predicted),
            "kappa": theirs.cohen_kappa_score(y, made.predicted),
            "mcc": theirs.matthews_corrcoef(y, made.predicted),
            "macro_f1": theirs.f1_score(y, made.predicted, average="macro"),
            "balanced_accuracy": 100 * theirs.balanced_accuracy_score(y, made.predicted),
            "auc": theirs.roc_auc_score(pd.get_dummies(y), chances, average="weighted"),
            "log_loss": theirs.log_loss(y, chances),
        }
    )
    assert done.scores.matrix["fails"]["holds"] == sum((y == "fails") & (made.predicted == "holds"))


def test_costs_decide_as_their_threshold_does(run, trained, planted):
    trained("mdem-auto")
    rows = planted[100:]
    usual = table(run(*PREDICT, rows, "--scores"))
    expected = np.where(usual.probability_fails >= 0.1, "fails", "holds")
    assert (expected != usual.predicted).sum() > 5
    assert table(run(*PREDICT, rows, "--threshold", "fails=0.1")).predicted.eq(expected).all()
    done = run(*PREDICT, rows, "--costs", "costs.csv")
    assert table(done).predicted.eq(expected).all()
    cost = np.where(expected == rows.result, 0, np.where(expected == "fails", 1, 9)).mean()
    assert f"Cost: {cost:.3f}." in done.stderr
    assert "confusion matrix" in done.stderr
    other = run(*PREDICT, rows.assign(result=["x", "fails"] * 150), "--costs", "costs.csv")
    assert "Cost: n/a, as the costs have no row for '(not in training)'" in other.stderr


def test_rules_among_three_classes():
    chances = np.array([[0.5, 0.3, 0.2], [0.1, 0.3, 0.6], [0.2, 0.1, 0.7]])
    assert Threshold.parse("<=5=0.3", ["a", "<=5", "c"]).decide(chances).tolist() == [1, 1, 2]
    assert Threshold(2, 0.7).decide(chances).tolist() == [0, 1, 2]
    costs = np.array([[0, 1, 4], [1, 0, 1], [4, 1, 0]])
    assert LeastCost(costs).decide(chances).tolist() == [1, 2, 2]  # The second is a tie, at 0.7.


def test_published_mdem_counts_costs_and_decides_nothing_by_them(run, trained, planted):
    trained("mdem1")
    for options in ["--costs", "costs.csv"], ["--threshold", "fails=0.2"]:
        assert "needs probabilities" in run(*PREDICT, planted, *options, code=2).stderr
    metrics = "--metric", "cost", "--metric", "brier", "--metric", "auc"
    done = run(*PREDICT, planted, "--costs", "costs.csv", *metrics)
    assert done.stdout == run(*PREDICT, planted).stdout
    assert "Brier score: n/a, as no probabilities are given." in done.stderr
    moved = table(run(*PREDICT, planted, "--scores"))
    odds = (moved.displacement_holds / moved.displacement_fails).to_numpy()
    fails = (planted.result == "fails").to_numpy()
    assert f"Weighted ROC area: {np.mean(odds[fails, None] > odds[~fails]):.3f}." in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--threshold", "0.3"], "a class and a chance"),
        (["--threshold", "fails=30"], "from 0 to 1"),
        (["--threshold", "fail=0.3"], "Did you mean 'fails'"),
        (["--metric", "cost"], "Add --costs"),
        (["--costs", "costs.csv", "-o", "costs.csv"], "replace an input"),
    ],
)
def test_bad_options_are_refused_before_any_row(run, trained, planted, options, cause):
    trained("mdem-auto")
    done = run(*PREDICT, planted, *options, code=2)
    assert (cause in done.stderr, done.stdout) == (True, "")


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs process substitution")
@pytest.mark.parametrize(
    ("command", "figure"),
    [
        ("compare rows.csv -l mdem1 --noise 0 --noise 0.1 --columns cost --costs FILE", "Cost"),
        ("curve rows.csv -l mdem1 --at 0.5,1 --costs FILE", "Cost"),
        ("stream rows.csv -l mdem1 --columns cost --costs FILE", "Cost"),
        ("train rows.csv -o new.json --decide cost --costs FILE", "cost 0."),
        ("predict m.json rows.csv copy.csv -o out --costs FILE", "Cost: 0."),
        ("explain m.json rows.csv --costs FILE", "cost 0."),
        ("calibrate rows.csv -l mdem1 --floor 1 --noise matrix:FILE", "Score"),
    ],
)
def test_a_matrix_from_a_pipe_is_as_from_a_file(run, trained, planted, tmp_path, command, figure):
    trained("mdem-auto sample_size=50")
    planted.to_csv(tmp_path / "copy.csv", index=False)
    (tmp_path / "file").write_text(matrix := "actual,holds,fails\nholds,0.8,0.2\nfails,0.9,0.1\n")
    reading, writing = os.pipe()
    os.write(writing, matrix.encode())
    os.close(writing)

    def figures(name):
        done = run(*command.replace("FILE", name).split())
        return (done.stdout + done.stderr).replace(name, "FILE")

    with os.fdopen(reading):
        assert figure in (said := figures(f"/dev/fd/{reading}"))
    assert said == figures(str(tmp_path / "file"))


def test_costs_may_be_a_workbook(tmp_path):
    pytest.importorskip("python_calamine")
    pd.read_csv(io.StringIO(COSTS)).to_excel(tmp_path / "costs.xlsx", index=False)
    assert Costs.of(tmp_path / "costs.xlsx").matrix(["fails", "holds"]).tolist() == [[0, 9], [1, 0]]
