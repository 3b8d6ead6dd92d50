"""Sparse rows, strings and dates reach Weka as its own reader gives them."""

import numpy as np
import pytest

from mdem_ref import compare
from mdem_ref.core import sparse
from tests.real_weka import weka_cross_validate, weka_read
from tests.sparse_files import write_counts, write_mixed
from weka_bridge.jvm import java_class

pytestmark = pytest.mark.weka


def assert_equal_to_weka(row, name, options, data):
    weka = weka_cross_validate(f"weka.classifiers.{name}", options, data, folds=3)
    assert row.error is None
    assert row.confusion.weights[:, :-1] == pytest.approx(np.array(weka.confusionMatrix()))


def test_sparse_rows_stay_sparse_and_equal_wekas_evaluation(tmp_path, monkeypatch):
    monkeypatch.setattr(sparse, "MOST_DENSE_CELLS", 1000)
    path = write_mixed(tmp_path / "mixed.arff")
    names = ["bayes.NaiveBayes", "lazy.IBk"]
    rows = compare(path, names, class_column="class", folds=3).rows
    for row, name in zip(rows[1:], names, strict=True):
        assert_equal_to_weka(row, name, [], weka_read(path, 1))


def test_a_saved_model_predicts_sparse_rows_as_weka_does(mdem, tmp_path, monkeypatch):
    monkeypatch.setattr(sparse, "MOST_DENSE_CELLS", 1000)
    path, model = write_counts(tmp_path / "counts.arff", 210, 600, 5, 3), tmp_path / "nb.model"
    mdem("train", path, "-l", "bayes.NaiveBayesMultinomial", "-o", model)
    data, weka = weka_read(path), java_class("weka.classifiers.bayes.NaiveBayesMultinomial")()
    weka.buildClassifier(data)
    expected = [f"c{int(weka.classifyInstance(row))}" for row in data]
    assert mdem("predict", model, path).stdout.split()[1:] == expected
