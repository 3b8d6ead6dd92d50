"""Weka's updateable and lazy classifiers on a stream, a row at a time."""

from typing import Any

import numpy as np

from mdem_ref.core.arrays import Bools
from mdem_ref.core.errors import warn
from mdem_ref.data.examples import Examples, Schema, learnable
from mdem_ref.data.names import listed
from mdem_ref.learners.protocol import ROW_BY_ROW, Model, Prediction
from mdem_ref.learners.timing import untimed
from weka_bridge.jvm import java_class
from weka_bridge.learners.answers import as_prediction, plain_errors
from weka_bridge.learners.instances import to_instances, unlabelled_instances

_NAIVE_BAYES = "weka.classifiers.bayes.NaiveBayes"
_NB_PRECISION = 0.01  # What Weka rounds to, when it has no rows to choose a precision from.
_FEWEST_STEPS = 5  # Of that precision, across the range of an attribute that can be learned from.
_FALLS_TO_JUDGE = 10  # A column that only rises, such as a clock, has no final range to judge.


def updating_model(classifier: Any, schema: Schema, window: int) -> Model | None:
    """An empty model that learns row by row, or None for a classifier that has to be refitted."""
    empty = unlabelled_instances(schema, np.empty((0, schema.width)))
    if is_bayes := isinstance(classifier, java_class(_NAIVE_BAYES)):
        # Discretising needs all the rows at once, and a kernel estimator stores its values.
        if classifier.getUseSupervisedDiscretization() or classifier.getUseKernelEstimator():
            return None
        classifier = java_class(f"{_NAIVE_BAYES}Updateable")()
    if not isinstance(classifier, java_class("weka.classifiers.UpdateableClassifier")):
        return None
    if str(classifier.getClass().getName()).startswith("weka.classifiers.lazy."):
        return _LazyModel(classifier, empty, window)
    classifier.buildClassifier(empty)
    return _RoundingWatchedModel(classifier, schema) if is_bayes else _UpdateableModel(classifier)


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


class _RoundingWatchedModel(_UpdateableModel):
    """Weka's naive Bayes, with a warning of attributes whose differences its rounding hides."""

    def __init__(self, classifier: Any, schema: Schema) -> None:
        super().__init__(classifier)
        self._numeric = np.array([each.kind == "numeric" for each in schema.attributes], bool)
        self._lowest = self._highest = self._latest = np.full(len(self._numeric), np.nan)
        self._falls, self._warned = np.zeros(len(self._numeric), np.int64), False

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        if not self._warned:
            self._check_ranges(rows)
        return super().test_some_then_train(rows, learn, asked)

    def _check_ranges(self, rows: Examples) -> None:
        with untimed():
            values = np.vstack([self._latest, rows.X])
            self._latest = values[-1]
            self._falls += (values[1:] < values[:-1]).sum(axis=0)
            self._lowest = np.fmin(self._lowest, np.fmin.reduce(values))
            self._highest = np.fmax(self._highest, np.fmax.reduce(values))
            judged = self._numeric & (self._falls >= _FALLS_TO_JUDGE)
            steps = (self._highest - self._lowest) / _NB_PRECISION
            # One coarse attribute among fine ones is worth a warning only if it is lost whole.
            fewest = 1 if (steps[judged] >= _FEWEST_STEPS).any() else _FEWEST_STEPS
            narrow = np.flatnonzero(judged & (steps < fewest))
        if len(narrow):
            self._warned = True
            names = listed([rows.schema.attributes[column].name for column in narrow])
            warn(
                f"on a stream, NB rounds numbers to {_NB_PRECISION}, which hides most of the "
                f"differences so far in {names}. Multiply such columns by a power of ten, or use "
                '"NB -K", which is refitted and chooses its own precision.',
                rows.schema.name,
            )


class _LazyModel(_UpdateableModel):
    """Given its window anew for each prediction, which for a lazy learner is only a copy.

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
