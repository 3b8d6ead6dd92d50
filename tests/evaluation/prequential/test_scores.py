"""Metrics from probabilities, and the plot's points."""

import numpy as np
import pandas as pd
import pytest

from mdem_ref import AutoMDEM, DataError, DriftMDEM, read_dataset, stream
from mdem_ref.base.errors import has_extra
from mdem_ref.evaluation.prequential import loop as scoring
from mdem_ref.reporting.charts.streams import stream_chart
from mdem_ref.reporting.tables.streams import stream_document

SCORED = ["log_loss", "auc", "brier"]


@pytest.fixture(scope="module")
def frame(arff_folder):
    return read_dataset(arff_folder / "drift.arff").frame


@pytest.mark.parametrize(
    ("learner", "model"),
    [
        ("mdem-auto", AutoMDEM(half_life=50, sample_size=50, classes=[0, 1])),
        ("mdem-drift", DriftMDEM(window=200, classes=[0, 1])),
    ],
)
def test_the_metrics_are_scikit_learns_on_a_plain_loop(arff_folder, learner, model):
    metrics = pytest.importorskip("sklearn.metrics")
    frame = read_dataset(arff_folder / "diabetes.arff").frame[:250]
    X, y = frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1].cat.codes.to_numpy()
    chances = []
    for row in range(250):
        chances.append(model.test_then_train_proba(X[[row]], [None])[0, 1])
        model.test_then_train(X[[row]], y[[row]])
    y, chances = y[50:], np.array(chances[50:])
    found = stream(frame, learner, window=200, metrics=SCORED).table.iloc[-1]
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y, chances))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(y, chances))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(y, chances))
    assert found["accuracy"] == pytest.approx(100 * np.mean((chances > 0.5) == y))


def test_the_table_says_when_scores_are_of_a_sample(frame, monkeypatch):
    def run():
        outcome = stream(frame, "mdem1", metrics=["accuracy", "auc"])
        return outcome.table.iloc[-1], " ".join(stream_document(outcome).tables[0].notes)

    whole, notes = run()
    assert "sample" not in notes
    monkeypatch.setattr(scoring, "MOST_SCORES", 3000)
    sampled, notes = run()
    assert "come from a random sample of about 1 in 4 scored rows" in notes
    assert (sampled["sampled_share"], sampled["accuracy"]) == (0.25, whole["accuracy"])
    assert 0 < abs(sampled["auc"] - whole["auc"]) < 0.04


@pytest.mark.parametrize(
    ("rows", "smooth", "count", "covered"),
    [(2100, None, 42, 50), (2100, 210, 77, 200), (2100, "all", 84, 25), (40_010, 1, 801, 50)],
)
def test_each_point_is_the_accuracy_over_its_rows(rows, smooth, count, covered):
    y = np.random.default_rng(0).choice(["a", "b"], rows + 100)
    outcome = stream(pd.DataFrame({"x": 1.0, "y": y}), "no-change", warm_up=100)
    points = outcome.points(smooth).query("learner == 'no-change'")
    right = np.append(False, y[1:] == y[:-1])
    spans = list(zip(points["start"], points["end"], strict=True))
    assert (len(spans), spans[0], spans[-1][1]) == (count, (101, 100 + covered), rows + 100)
    assert list(points["accuracy"]) == pytest.approx(
        [100 * right[a - 1 : b].mean() for a, b in spans]
    )
    with pytest.raises(DataError, match="smooth, unless it is all"):
        outcome.points(0)


@pytest.mark.skipif(not has_extra("report"), reason="needs the report extra")
def test_one_axis_has_every_learners_points_and_the_changes(frame):
    from matplotlib.figure import Figure

    outcome, figure = stream(frame[1500:2500], ["mdem1", "mdem-drift"]), Figure()
    stream_chart(outcome, 100).draw(figure)
    (axes,) = figure.axes
    *lines, marks = axes.lines
    drawn = np.concatenate([line.get_xydata() for line in lines])
    assert drawn.tolist() == outcome.points(100)[["end", "accuracy"]].to_numpy().tolist()
    assert list(marks.get_xdata()) == outcome.changes["row"].tolist() != []
