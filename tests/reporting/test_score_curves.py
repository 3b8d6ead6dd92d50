"""ROC and reliability curves, against scikit-learn's."""

import numpy as np
import pytest

from mdem_ref import compare
from mdem_ref.base.errors import has_extra
from mdem_ref.evaluation.confusion import Confusion
from mdem_ref.evaluation.results import LearnerResult, Part, Record
from mdem_ref.evaluation.tally import Answers, Tally
from mdem_ref.learners.protocol import Prediction
from mdem_ref.reporting.charts import drawn, score_curves
from mdem_ref.reporting.charts.score_curves import curve_charts
from mdem_ref.reporting.formats import render
from mdem_ref.reporting.tables.comparison import comparison_document

needs_charts = pytest.mark.skipif(not has_extra("report"), reason="needs the report extra")


def tally(classes, weighted=False, is_probability=True):
    random = np.random.default_rng(classes)
    scores = random.dirichlet([0.7] * classes, 400).round(2)  # With ties.
    actual = (scores + random.uniform(0, 0.8, scores.shape)).argmax(axis=1)
    weights = random.uniform(0.1, 3, 400) if weighted else np.ones(400)
    matrix = np.zeros((classes, classes + 1))
    np.add.at(matrix, (actual, scores.argmax(axis=1)), weights)
    prediction = Prediction(scores.argmax(axis=1), scores, is_probability)
    answers = Answers(np.arange(400), actual, weights, prediction)
    return Tally([f"$c{n}$" for n in range(classes)], Confusion(matrix), answers)


def test_roc_curves_equal_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    actual, scores, weights = (made := tally(3, weighted=True)).scored()
    curves = score_curves.roc_curves([made, made])
    assert list(curves) == [0, 1, 2]
    for code, curve in curves.items():
        given = {"y_true": actual == code, "y_score": scores[:, code], "sample_weight": weights}
        false, true, _ = metrics.roc_curve(**given)
        expected = np.interp(score_curves.FALSE_POSITIVE_RATES, false, true)
        assert curve.heights == pytest.approx(expected)
        assert curve.area == pytest.approx(metrics.roc_auc_score(**given))


@pytest.mark.parametrize(("classes", "code"), [(2, 1), (4, None)])
def test_reliability_equals_scikit_learns(classes, code):
    calibration = pytest.importorskip("sklearn.calibration")
    actual, scores, _ = (made := tally(classes)).scored()
    named = scores.argmax(axis=1) if code is None else code
    stated = scores[np.arange(len(actual)), named]
    observed, means = calibration.calibration_curve(actual == named, stated, n_bins=10)
    curve = score_curves.reliability([made], code)
    assert curve.stated == pytest.approx(means)
    assert curve.observed == pytest.approx(observed)


@needs_charts
@pytest.mark.parametrize("classes", [2, 3, 40])
def test_only_probabilities_get_a_reliability_curve(classes):
    rows = [
        LearnerResult(
            "d", name, done=1, records=[Record(tally=tally(classes, is_probability=probable))]
        )
        for name, probable in {"majority": True, "$ranks$": False, "odds": True}.items()
    ]
    (roc, reliability), notes = curve_charts([("d", rows)])
    pictures = [drawn(chart).picture("svg").decode() for chart in (roc, reliability)]
    found = [[row.label for row in rows if row.label in picture] for picture in pictures]
    assert (found, notes) == ([["$ranks$", "odds"], ["odds"]], [])
    assert "no reliability curve without probabilities: $ranks$." in roc.note


@needs_charts
def test_a_class_that_only_a_later_repeat_tests():
    whole = tally(4)
    weights = whole.confusion.weights * [[1], [1], [1], [0]]
    first = Tally(whole.classes, Confusion(weights), whole.answers.take(whole.answers.actual < 3))
    records = [Record(part=Part(n), tally=each) for n, each in enumerate([first, whole], 1)]
    (roc, _), _ = curve_charts(
        [("d", [LearnerResult("d", "a", planned=2, done=2, records=records)])]
    )
    assert "$c3$" in drawn(roc).picture("svg").decode()


@needs_charts
def test_the_page_has_the_tables_areas_or_says_why_it_has_no_curves():
    result = compare("arff/iris.arff", "mdem3", folds=3, repeats=2, metrics="auc")
    roc = comparison_document(result).charts[-1]
    assert f"area {result.table['auc'].iloc[-1]:.3f}" in drawn(roc).picture("svg").decode()
    page = render(comparison_document(compare("arff/iris.arff", "mdem3", folds=3)), "html")
    assert "There are no ROC or reliability curves" in page
