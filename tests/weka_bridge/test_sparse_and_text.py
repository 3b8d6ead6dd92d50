"""Sparse rows, strings and dates reach Weka as its own reader gives them."""

import numpy as np
import pytest

from mdem_ref import DataError, DataWarning, compare
from mdem_ref.base import sparse
from tests.real_weka import weka_cross_validate, weka_read
from tests.sparse_files import write_counts, write_mixed, write_reviews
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


WORD_VECTOR = ["-F", "weka.filters.unsupervised.attribute.StringToWordVector"]
FILTERED = ["meta.FilteredClassifier", *WORD_VECTOR, "-W", "weka.classifiers.bayes.NaiveBayes"]


def test_learners_that_take_strings_get_them_and_the_others_do_not(tmp_path):
    path = write_reviews(tmp_path / "r.arff")
    learners = [" ".join(FILTERED), "bayes.NaiveBayesMultinomialText", "J48", FILTERED[0]]
    with pytest.warns(DataWarning) as caught:
        rows, data = compare(path, learners, folds=3).rows, weka_read(path)
    assert_equal_to_weka(rows[1], FILTERED[0], FILTERED[1:], data)
    assert_equal_to_weka(rows[2], learners[1], [], data)
    assert rows[1]["accuracy"] > 90
    data.deleteAttributeAt(0)
    assert_equal_to_weka(rows[3], "trees.J48", [], data)
    assert_equal_to_weka(rows[4], FILTERED[0], [], data)  # Its default J48 takes no strings.
    said = " ".join(str(each.message) for each in caught)
    assert "left out for J48: 'text'" in said
    assert "left out for FilteredClassifier: 'text'" in said


def test_text_alone_is_refused_only_for_learners_that_cannot_use_it(tmp_path):
    path, options = write_reviews(tmp_path / "r.arff"), {"ignore": ["stars", "shop"], "folds": 3}
    assert compare(path, [" ".join(FILTERED)], **options).rows[1]["accuracy"] > 90
    with pytest.raises(DataError, match=r"no numeric, nominal or date column for J48 .*words="):
        compare(path, [" ".join(FILTERED), "J48"], **options)


def test_the_title_counts_the_text_that_a_learner_takes(mdem, tmp_path):
    path = write_reviews(tmp_path / "r.arff")
    for learner, count in ("bayes.NaiveBayesMultinomialText", 3), ("mdem1", 2):
        assert f"{count} attributes" in mdem("compare", path, "-l", learner, "--folds", 2).stdout


def test_saved_models_learn_from_strings_and_from_words(mdem, tmp_path):
    train, test = write_reviews(tmp_path / "r.arff"), write_reviews(tmp_path / "t.arff", 1)
    make = java_class("weka.classifiers.AbstractClassifier").forName
    weka = make(f"weka.classifiers.{FILTERED[0]}", java_class("java.lang.String")[:](FILTERED[1:]))
    weka.buildClassifier(weka_read(train))
    expected = [("good", "bad")[int(weka.classifyInstance(row))] for row in weka_read(test)]
    mdem("train", train, "-l", " ".join(FILTERED), "-o", model := tmp_path / "text.model")
    assert mdem("predict", model, test).stdout.split()[1:] == expected
    mdem("train", train, "-l", "SMO", "--words", "text", "-o", model)
    accuracy = compare(train, ["SMO"], words="text", test=test).rows[1]["accuracy"]
    assert accuracy > 90
    assert f"Accuracy: {accuracy:.2f}%" in mdem("predict", model, test).stderr
