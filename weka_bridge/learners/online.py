"""Weka's classifiers that can learn a stream row by row."""

from dataclasses import replace
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.learners.protocol import ROW_BY_ROW, Model, Prediction
from mdem_ref.runtime.timing import untimed
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import (
    as_prediction,
    plain_errors,
    to_instances,
    unlabelled_instances,
)

_MULTI_CLASS = "meta.MultiClassClassifierUpdateable"


def updating_model(classifier: Any, schema: Schema, window: int) -> Model | None:
    """An empty model that learns row by row, or None for a classifier that has to be refitted."""
    if _needs_all_rows(classifier):
        return None
    empty = unlabelled_instances(schema, np.empty((0, schema.width)))
    if _is(classifier, "bayes.NaiveBayes"):
        classifier = java_class("weka.classifiers.bayes.NaiveBayesUpdateable")()
    if not _is(classifier, "UpdateableClassifier"):
        return None
    if str(classifier.getClass().getName()).startswith("weka.classifiers.lazy."):
        return _LazyModel(classifier, empty, window)
    classifier.buildClassifier(empty)
    return (
        _RescaledModel(classifier, schema) if _rounds(classifier) else _UpdateableModel(classifier)
    )


def _is(classifier: Any, kind: str) -> bool:
    return isinstance(classifier, java_class(f"weka.classifiers.{kind}"))


def _needs_all_rows(classifier: Any) -> bool:
    """Whether it could be updated, but does part of its work only on a whole training set."""
    if _is(classifier, "bayes.NaiveBayes"):  # A kernel estimator stores all its values.
        return bool(
            classifier.getUseSupervisedDiscretization() or classifier.getUseKernelEstimator()
        )
    if _is(classifier, "lazy.IBk"):
        return bool(classifier.getCrossValidate())
    if _is(classifier, "functions.SGD"):  # Started with no rows, it scales no number.
        return not classifier.getDontNormalize()
    return _is(classifier, _MULTI_CLASS) and _needs_all_rows(classifier.getClassifier())


def _rounds(classifier: Any) -> bool:
    """Whether it is or holds a naive Bayes, which rounds to 0.01 when it starts with no rows."""
    if _is(classifier, _MULTI_CLASS):
        return _rounds(classifier.getClassifier())
    return _is(classifier, "bayes.NaiveBayes") or _is(classifier, "trees.HoeffdingTree")


class _UpdateableModel(Model):
    """A classifier that Weka updates with each row."""

    def __init__(self, classifier: Any) -> None:
        self._classifier, self._has_learned = classifier, False

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        distributions = np.zeros((len(rows), len(rows.schema.classes)))
        learn = learn & learnable(rows)
        with plain_errors():
            with untimed():
                questions = iter(list(unlabelled_instances(rows.schema, rows.X[asked])))
                answers = iter(list(to_instances(rows.take(learn))))
            for place in range(len(rows)):
                if asked[place]:
                    question = next(questions)
                    if self._has_learned:
                        distributions[place] = self._distribution(question)
                if learn[place]:
                    self._learn(next(answers))
                    self._has_learned = True
        return as_prediction(distributions[asked])

    def _distribution(self, row: Any) -> Any:
        return self._classifier.distributionForInstance(row)

    def _learn(self, row: Any) -> None:
        self._classifier.updateClassifier(row)


class _RescaledModel(_UpdateableModel):
    """A classifier that rounds numbers, given them in such a way that units do not matter.

    It gets each number's distance from the attribute's first learned value, in units of the step
    to the second distinct one. Until there is a second, it gets 0.
    """

    def __init__(self, classifier: Any, schema: Schema) -> None:
        super().__init__(classifier)
        is_nominal = np.array([each.kind == "nominal" for each in schema.attributes], bool)
        self._origins = np.where(is_nominal, 0.0, np.nan)
        self._units = np.where(is_nominal, 1.0, np.nan)

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        with untimed():
            rows = replace(rows, matrix=self._rescaled(rows.X, learn & learnable(rows)))
        return super().test_some_then_train(rows, learn, asked)

    def _rescaled(self, X: Floats, learn: Bools) -> Floats:
        has_unit = np.tile(~np.isnan(self._units), (len(X), 1))
        for j in np.flatnonzero(np.isnan(self._units)):
            learned = np.flatnonzero(learn & ~np.isnan(X[:, j]))
            if len(learned) and np.isnan(self._origins[j]):
                self._origins[j] = X[learned[0], j]
            others = learned[~np.isclose(X[learned, j], self._origins[j], rtol=1e-14, atol=0)]
            if len(others):
                self._units[j] = abs(X[others[0], j] - self._origins[j])
                has_unit[others[0] :, j] = True
        return np.where(has_unit, (X - self._origins) / self._units, 0 * X)


class _LazyModel(_UpdateableModel):
    """A lazy learner that is rebuilt on its window for each prediction, which is only a copy.

    KStar and LWL cannot drop a row, and IBk and LWL widen their ranges with each row that they
    predict. This way none of them grows, and a prediction leaves no trace.
    """

    method = f"{ROW_BY_ROW}, window"

    def __init__(self, classifier: Any, empty: Any, window: int) -> None:
        super().__init__(classifier)
        self._rows, self._window = empty, window

    def _distribution(self, row: Any) -> Any:
        self._classifier.buildClassifier(self._rows)
        return self._classifier.distributionForInstance(row)

    def _learn(self, row: Any) -> None:
        self._rows.add(row)
        if self._rows.numInstances() > self._window:
            self._rows.delete(0)
