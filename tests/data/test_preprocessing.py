import numpy as np
import pytest

from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.preprocessing import preprocess
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from tests.drift import drift_arff
from tests.examples import make_examples
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import to_instances

PIMA_ZEROS = "zeros=plas,pres,skin,insu,mass"


@pytest.fixture
def pima(arff_folder):
    return load_examples(arff_folder / "diabetes.arff", ReadOptions())


def through_weka(filter_name, *batches):
    """Weka fits a filter on its first batch, and applies it to the rest."""
    weka_filter = java_class(f"weka.filters.unsupervised.attribute.{filter_name}")()
    weka_filter.setInputFormat(to_instances(batches[0]))
    use = java_class("weka.filters.Filter").useFilter
    return [
        np.array([row.toDoubleArray() for row in use(to_instances(batch), weka_filter)])
        for batch in batches
    ]


def test_pima_is_left_with_the_papers_719_rows(pima):
    train = preprocess(pima, ["outliers", PIMA_ZEROS, "impute", "scale"]).train
    assert np.bincount(train.y).tolist() == [477, 242]
    assert (train.X.min(axis=0).tolist(), train.X.max(axis=0).tolist()) == ([0] * 8, [1] * 8)
    assert len(preprocess(pima, [PIMA_ZEROS, "impute", "outliers"]).train) == 699


def test_zeros_become_missing_in_the_named_columns_alone(pima):
    missing = np.isnan(preprocess(pima, [PIMA_ZEROS]).train.X).sum(axis=0)
    assert missing.tolist() == [0, 5, 35, 227, 374, 11, 0, 0]


@pytest.mark.weka
@pytest.mark.parametrize("step", [("impute", "ReplaceMissingValues"), ("scale", "Normalize")])
@pytest.mark.parametrize("name", ["labor", "awkward"])
def test_fitted_steps_equal_wekas_filters(arff_folder, name, step):
    if name == "labor":
        data = load_examples(arff_folder / "labor.arff", ReadOptions())
    else:  # Weights, and columns that are constant or missing in all training rows.
        X = [[1, 5, np.nan], [np.nan, 9, 3], [4, 5, np.nan], [9, np.nan, np.nan]]
        data = make_examples(X, [0, 1, 1, 0], weights=[3, 1, 0.5, 1])
    train, test = data.take(slice(0, None, 2)), data.take(slice(1, None, 2))
    ours, theirs = preprocess(train, [step[0]]), through_weka(step[1], train, test)
    np.testing.assert_allclose(ours.train.X, theirs[0][:, :-1], atol=1e-12)
    np.testing.assert_allclose(ours.transform(test.X), theirs[1][:, :-1], atol=1e-12)


@pytest.mark.weka
@pytest.mark.parametrize("rows", range(40, 48))
def test_outliers_are_those_of_wekas_interquartile_filter(rows):
    data = make_examples(np.random.default_rng(rows).standard_cauchy((rows, 4)), [0] * rows)
    flagged = through_weka("InterquartileRange", data)[0][:, -2:].any(axis=1)
    assert flagged.any()
    assert preprocess(data, ["outliers"]).kept.tolist() == (~flagged).tolist()


def test_a_missing_value_is_no_outlier_and_moves_no_quartile():
    values = [1, 2, 3, 4, 5, 6, 7, 99, *[np.nan] * 8]
    kept = preprocess(make_examples(values, [0] * 16), ["outliers"]).kept
    assert np.flatnonzero(~kept).tolist() == [7]


def test_flips_go_evenly_to_the_other_classes_and_spare_unlabelled_rows():
    rows = make_examples(np.zeros(20_100), [1] * 20_000 + [-1] * 100, classes=tuple("abcd"))
    noisy = LabelNoise(0.3, 1, np.arange(4)).apply(rows).y
    assert np.bincount(noisy[:20_000]) / 20_000 == pytest.approx([0.1, 0.7, 0.1, 0.1], abs=0.01)
    assert set(noisy[20_000:]) == {-1}


def test_the_drifting_example_is_what_its_seed_gives(arff_folder):
    assert (arff_folder / "drift.arff").read_text() == drift_arff()
