import math

import numpy as np
import pytest
from scipy import stats

from mdem_ref import DataError
from mdem_ref.data.reservoir import draw_reservoir
from mdem_ref.evaluation.tally import Tally, roc_area
from mdem_ref.evaluation.window_size import Line, Point, SizeCurve, calibrate
from mdem_ref.learners.protocol import Prediction
from mdem_ref.reporting.tables.window_size import crossing_findings
from tests.streams import in_chunks, make_stream


def curve(score, seconds):
    sizes = range(1000, 0, -50)
    return SizeCurve("it", 9000, tuple(Point(n, score(n), seconds(n)) for n in sizes))


def test_the_crossing_and_the_eoq_window_by_hand():
    # Efficiency is 90 - 0.09 n, which meets 70 + 0.01 n at 200.
    found = curve(lambda n: 70 + 0.01 * n, lambda n: 1 + 0.009 * n).figures(None)
    expected = {"window": 200, "share": 0.2, "score": 72, "K": 10, "h": 0.01}
    assert found == pytest.approx(expected | {"eoq_window": round(math.sqrt(2 * 9000 * 10 / 0.01))})


def test_windows_that_do_not_exist_are_said_not_to():
    flat = curve(lambda n: 99.1, lambda n: 1 + 0.009 * n)
    convex = curve(lambda n: 50 + 0.01 * n, lambda n: n**2)
    assert (flat.figures(None)["window"], flat.row_cost) == (None, 0)
    assert convex.fixed_cost < 0
    assert convex.figures(None)["eoq_window"] is None
    assert crossing_findings([flat], "accuracy") == [
        "There is no crossing for it: accuracy stays above time efficiency.",
        "There is no EOQ window for it: K or h is not positive.",
    ]


def test_the_trend_is_least_squares():
    x, y = np.random.default_rng(0).random((2, 20))
    assert Line.through(x, y) == pytest.approx(np.polyfit(x, y, 1)[::-1])


def test_the_reservoir_is_uniform_whatever_the_chunks():
    data = make_stream(100, awkward=False)
    drawn = [draw_reservoir(in_chunks(data, 30), 10, seed).positions for seed in range(300)]
    assert stats.chisquare(np.bincount(np.concatenate(drawn), minlength=100)).pvalue > 0.01
    whole = draw_reservoir([data], 10, 0)
    assert np.array_equal(whole.positions, drawn[0])
    assert np.array_equal(whole.rows.X, data.X[drawn[0]])


def test_samples_are_nested_in_file_order_and_hold_no_test_row():
    data, trained, tested = make_stream(300, awkward=False), {}, set()
    data.X[:, 0] = np.arange(300)

    class Spy:
        def fit(self, train):
            trained[len(train)] = train.X[:, 0].tolist()
            return self

        def predict(self, X):
            tested.update(X[:, 0])
            return data.y[X[:, 0].astype(int)]

    outcome = calibrate(data, {"spy": Spy()}, noise=0.4)
    assert outcome.points["rows"].tolist() == list(range(200, 0, -10))
    assert outcome.points["score"].eq(100).all()  # Noise never reaches a test label.
    assert sorted([*trained[200], *tested]) == list(range(300))
    assert all(set(trained[n]) < set(trained[n + 10]) for n in range(10, 200, 10))
    assert all(rows == sorted(rows) for rows in trained.values())


def test_the_roc_area_equals_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    data = make_stream(200)
    data = data.take(data.y >= 0)
    scores = np.random.default_rng(0).integers(5, size=(len(data), 3)) + np.eye(3)[data.y]
    expected = metrics.roc_auc_score(
        np.eye(3)[data.y], scores, average="weighted", sample_weight=data.weights
    )
    tally = Tally.of(data, Prediction(scores.argmax(axis=1), scores), np.arange(len(data)))
    assert roc_area(tally) == pytest.approx(expected)


def test_a_learner_without_scores_fails_alone_on_roc():
    class CodesAlone:
        def fit(self, train):
            return self

        def predict(self, X):
            return np.zeros(len(X), int)

    table = calibrate(make_stream(), {"codes": CodesAlone()}, measure="ROC").table
    assert "no scores" in table["error"][0]


def test_absolute_sizes_shrink_until_the_floor(arff_folder):
    outcome = calibrate(arff_folder / "diabetes.arff", "mdem1", rows=300, floor=67, noise=0.2)
    *above, below = outcome.points.itertuples()
    assert [point.rows for point in above[:3]] == [300, 240, 192]
    assert below.score < 67 <= min(point.score for point in above)
    assert outcome.table["window"][0] == above[-1].rows


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"floor": 0.75}, "such as 75"), ({"measure": "kapa"}, "'kappa'"), ({}, "there are 38")],
)
def test_bad_settings_and_too_few_rows_are_named(arff_folder, settings, cause):
    with pytest.raises(DataError, match=cause):
        calibrate(arff_folder / "labor.arff", "mdem1", **settings)
