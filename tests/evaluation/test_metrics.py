import math

import numpy as np
import pytest
from scipy import stats

from mdem_ref.evaluation.confusion import Confusion, Purge
from mdem_ref.evaluation.statistics import corrected_t_test
from tests.examples import make_examples
from weka_bridge.jvm import java_class


@pytest.mark.parametrize("seed", range(8))
def test_measures_equal_scikit_learns(seed):
    metrics = pytest.importorskip("sklearn.metrics")
    generator = np.random.default_rng(seed)
    actual, predicted = generator.integers(0, 4, 40), generator.integers(1, 5, 40)
    weights = generator.random(40)
    rows = make_examples(np.zeros(40), actual, weights, classes=tuple("abcdef"))
    ours, given = Confusion.of(rows, predicted), {"sample_weight": weights}
    assert ours.accuracy == pytest.approx(100 * metrics.accuracy_score(actual, predicted, **given))
    assert ours.kappa == pytest.approx(metrics.cohen_kappa_score(actual, predicted, **given))
    assert ours.macro_f1 == pytest.approx(
        metrics.f1_score(actual, predicted, average="macro", **given)
    )


def test_unlabelled_rows_are_not_scored_and_unclassified_ones_are_wrong():
    confusion = Confusion.of(make_examples(np.zeros(4), [0, 1, 1, -1]), np.array([0, 1, -1, 0]))
    assert confusion.accuracy == pytest.approx(200 / 3)
    assert confusion.by_label(["a", "?"]) == {
        "a": {"a": 1, "?": 0, "??": 0},
        "?": {"a": 0, "?": 1, "??": 1},
    }
    assert confusion.per_class(["a", "b"])["b"] == {
        "precision": 1,
        "recall": 0.5,
        "f1": pytest.approx(2 / 3),
        "support": 2,
    }


def test_a_filters_figures():
    purge = Purge.of(np.array([0, 0, 0, 1, 1], bool), np.array([1, 0, 0, 1, 0], bool))
    assert list(purge.fields(noisy=True).values()) == [0.6, 1 / 3, 0.5, 0.4]
    assert math.isnan(Purge(rows=5).fields(noisy=True)["noise_precision"])


def test_with_no_correction_the_t_test_is_scipys():
    differences = [1.5, -0.5, 2.0, 3.25, 0.0]
    expected = stats.ttest_1samp(differences, 0).pvalue
    assert corrected_t_test(differences, 0).p_value == pytest.approx(expected)


@pytest.mark.weka
@pytest.mark.parametrize(
    "differences", [[1.5, -0.5, 2, 3.25, 0], [-4, -5, -4.5, -6], [0, 0, 0], [2, 2, 2], [1, -1]]
)
def test_the_corrected_t_test_is_wekas(differences):
    weka = java_class("weka.experiment.PairedStatsCorrected")(0.05, 1 / 9)
    for difference in differences:
        weka.add(70.0 + difference, 70.0)
    weka.calculateDerived()
    ours = corrected_t_test(differences, 1 / 9)
    assert ours.p_value == pytest.approx(weka.differencesProbability)
    assert ours.outcome(0.05) == ("tie", "win", "loss")[weka.differencesSignificance]
