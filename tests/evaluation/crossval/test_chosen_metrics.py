import json

import numpy as np
import pandas as pd
import pytest

from mdem_ref import DataError, DataWarning, compare
from mdem_ref.evaluation.costs import Costs
from mdem_ref.evaluation.metrics import find_metric
from mdem_ref.evaluation.tally import Tally
from mdem_ref.learners.protocol import Prediction
from tests.examples import make_examples


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_scikit_learns(classes, seed):
    theirs = pytest.importorskip("sklearn.metrics")
    generator = np.random.default_rng(seed)
    actual, weights = generator.integers(0, classes, 80), generator.random(80)
    counts = (
        generator.integers(0, 4, (80, classes))
        + np.eye(classes)[generator.integers(0, classes, 80)]
    )
    shares = counts / counts.sum(axis=1, keepdims=True)  # With ties, zeros and ones.
    rows = make_examples(np.zeros(80), actual, weights, classes=tuple("abcd"[:classes]))
    tally = Tally.of(rows, Prediction(shares.argmax(axis=1), shares, True), np.arange(80))
    given, flags = {"sample_weight": weights}, np.eye(classes)[actual]
    brier = [theirs.brier_score_loss(flags[:, c], shares[:, c], **given) for c in range(classes)]
    expected = {
        "balanced_accuracy": 100
        * theirs.balanced_accuracy_score(actual, shares.argmax(axis=1), **given),
        "mcc": theirs.matthews_corrcoef(actual, shares.argmax(axis=1), **given),
        "auc": theirs.roc_auc_score(flags, shares, average="weighted", **given),
        "prc": theirs.average_precision_score(flags, shares, average="weighted", **given),
        "log_loss": theirs.log_loss(actual, shares, **given),
        "brier": brier[1] if classes == 2 else sum(brier),
    }
    assert {key: find_metric(key).value(tally) for key in expected} == pytest.approx(expected)


def test_a_loss_decides_the_other_way_and_mdem_has_none(mdem, arff_folder, tmp_path):
    command = ["compare", arff_folder / "iris.arff", "-l", "mdem1", "-l", "mdem-auto"]
    command += ["--metric", "log_loss", "--metric", "auc"]
    majority, plain, auto = json.loads(mdem(*command, "--format", "json").stdout)
    assert majority["log_loss"] == pytest.approx(np.log(3))
    assert (majority["outcome"], majority["against"], auto["best"]) == ("loss", "mdem-auto", True)
    assert (plain["log_loss"], plain["best"], plain["auc"] > 0.9) == (None, False, True)
    shown = mdem(*command, "--predictions", tmp_path / "p.csv").stdout
    assert "no log loss for mdem1: no probabilities are given" in " ".join(shown.split())
    made = pd.read_csv(tmp_path / "p.csv").query("learner == 'mdem-auto'")
    given = [row[f"probability_{row['actual']}"] for _, row in made.iterrows()]
    assert -np.log(given).mean() == pytest.approx(auto["log_loss"])


@pytest.mark.parametrize(
    "text",
    [
        ",no,yes\nno,0,1.5\nyes,5,0\n",
        "actual;yes;no\r\nyes;0;5\r\nno;1,5;0\r\n",
        "\ufeffactual\tno\tyes\nyes\t5\t0\nno\t0\t1.5",
    ],
)
def test_costs_are_matched_by_label(tmp_path, text):
    (path := tmp_path / "costs.csv").write_bytes(text.encode())
    assert Costs.of(path).matrix(["no", "yes"]).tolist() == [[0, 1.5], [5, 0]]


def test_a_cost_file_is_decoded_as_a_data_file_is(tmp_path):
    (path := tmp_path / "m.cost").write_text("0 1\r\n5 0\r\n", encoding="utf-16")
    assert Costs.of(path).values == ((0, 1), (5, 0))


def test_labels_may_be_numbers(tmp_path):
    (path := tmp_path / "costs.csv").write_text(",1,0\n1,0,5\n0,2,0\n")
    for given in (path, {1: {0: 5, 1: 0}, 0: {0: 0, 1: 2}}):
        assert Costs.of(given).matrix(["0", "1"]).tolist() == [[0, 2], [5, 0]]


@pytest.mark.parametrize(
    "text", ["% Rows\tColumns\n2\t2\n% Matrix\n0.0\t1.0\t\n5.0\t0.0\t\n", "0,1\n5,0", "[0 1; 5 0]"]
)
def test_costs_with_no_labels_say_which_order_they_took(tmp_path, text):
    (path := tmp_path / "m.cost").write_text(text)
    with pytest.warns(DataWarning, match="order is 'no', 'yes'"):
        assert Costs.of(path).matrix(["no", "yes"]).tolist() == [[0, 1], [5, 0]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metrics": "cost"}, "Add costs="),
        ({"metrics": "log loss"}, "Did you mean 'log_loss'"),
        ({"costs": [[0, 1], [1, 0]]}, "for 2 classes, and there are 3"),
        ({"costs": [[0, 1, 1], [1, 0]]}, "square table"),
        ({"costs": {"setosa": {"setosa": 0}}}, "no row for 'Iris-setosa'"),
        ({"costs": "none.csv"}, "none.csv: there is no such file"),
    ],
)
def test_bad_metrics_are_refused(arff_folder, settings, message):
    with pytest.raises(DataError, match=message):
        compare(arff_folder / "iris.arff", "mdem1", **settings)
