"""Any Weka classifier as a Learner, in folds and on a stream."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from mdem_ref.base.arrays import Bools
from mdem_ref.base.errors import DataError, listed, warn
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.data.selection import announce_dates, announce_strings
from mdem_ref.learners.protocol import ROW_BY_ROW, Learner, Model, Prediction, Tags
from mdem_ref.learners.texts import as_declared, kinds_taken
from mdem_ref.runtime.timing import untimed
from weka_bridge.jvm import java_class, one_at_a_time
from weka_bridge.learners.instances import (
    as_prediction,
    first_line,
    plain_errors,
    predict_instances,
    to_instances,
    unlabelled_instances,
)

_NAIVE_BAYES = "weka.classifiers.bayes.NaiveBayes"
_NB_PRECISION = 0.01  # What Weka rounds to, when it has no rows to choose a precision from.
_FEWEST_STEPS = 5  # Of that precision, across the range of an attribute that can be learned from.
_FALLS_TO_JUDGE = 10  # A column that only rises, such as a clock, has no final range to judge.

_CAPABILITY = "weka.core.Capabilities$Capability"
_PLAIN: frozenset[str] = frozenset()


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


class WekaLearner(Learner):
    """Fits copies of a template, a Java classifier with its options set."""

    def __init__(self, template: Any) -> None:
        self.template = template

    @classmethod
    def find(cls, class_name: str, options: Sequence[str]) -> Self | None:
        """The classifier of that full name with its options set, or None if there is none."""
        loader = java_class("weka.core.WekaPackageClassLoaderManager")
        try:
            template = loader.objectForName(class_name)
        except java_class("java.lang.Throwable"):
            return None
        if not isinstance(template, java_class("weka.classifiers.Classifier")):
            return None
        if options:
            _set_options(template, options)
        return cls(template)

    @cached_property
    def tags(self) -> Tags:  # type: ignore[override]
        with one_at_a_time:
            able, kinds = self.template.getCapabilities(), java_class(_CAPABILITY)
            flags = {"string": kinds.STRING_ATTRIBUTES, "date": kinds.DATE_ATTRIBUTES}
            takes = frozenset(kind for kind, flag in flags.items() if able.handles(flag))
            return Tags(self._version(), takes)

    def _version(self) -> str:
        """Weka's, and that of the package that the classifier comes from, if any."""
        version = f"Weka {java_class('weka.core.Version').VERSION}"
        loader = self.template.getClass().getClassLoader()
        if isinstance(loader, java_class("weka.core.WekaPackageLibIsolatingClassLoader")):
            name = loader.getPackageName()
            package = java_class("weka.core.WekaPackageManager").getInstalledPackageInfo(name)
            version += f", {name} {package.getPackageMetaDataElement('Version')}"
        return version

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a learner of Weka's lives in Java, so it cannot be copied or pickled. "
            "Use mdem-auto or a scikit-learn learner, or make the model anew."
        )

    def new_classifier(self) -> Any:
        with one_at_a_time:
            return java_class("weka.classifiers.AbstractClassifier").makeCopy(self.template)

    def fit(self, train: Examples) -> "WekaModel":
        with plain_errors():
            with untimed():
                offered = kinds_taken(self, train.schema)
            # A FilteredClassifier takes whatever its filter does, and its classifier may not.
            choices = dict.fromkeys([offered, offered - {"string"}, offered - {"date"}, _PLAIN])
            *first, last = choices if train.schema.attributes else [offered]
            for kinds in first:
                with suppress(java_class("weka.core.UnsupportedAttributeTypeException")):
                    return self._fitted(train, kinds, offered)
            return self._fitted(train, last, offered)

    def _fitted(
        self, train: Examples, kinds: frozenset[str], offered: frozenset[str]
    ) -> "WekaModel":
        with untimed():
            rows = as_declared(train, kinds)
            classifier, instances = self.new_classifier(), to_instances(rows)
        classifier.buildClassifier(instances)
        for kind in offered - kinds:
            names = [each.name for each in train.schema.in_file if each.kind == kind]
            announce = announce_strings if kind == "string" else announce_dates
            announce(names, train.schema.source, f" for {type(classifier).__name__.split('.')[-1]}")
        return WekaModel(classifier, rows.schema, kinds)

    def start(self, schema: Schema, window: int) -> Model | None:
        with plain_errors(), untimed():
            return updating_model(self.new_classifier(), schema, window)


@dataclass(frozen=True)
class WekaModel(Model):
    """A trained Java classifier."""

    classifier: Any
    schema: Schema
    kinds: frozenset[str] = _PLAIN  # Which of strings and dates it was given as they are.

    def predict_rows(self, rows: Examples) -> Prediction:
        with plain_errors():
            with untimed():
                instances = to_instances(as_declared(rows, self.kinds))
            return predict_instances(self.classifier, instances)


def _set_options(classifier: Any, options: Sequence[str]) -> None:
    name = classifier.getClass().getSimpleName()
    if not isinstance(classifier, java_class("weka.core.OptionHandler")):
        raise DataError(f"{name} takes no options.")
    unused = java_class("java.lang.String")[:](list(options))
    try:
        classifier.setOptions(unused)
        java_class("weka.core.Utils").checkForRemainingOptions(unused)
    except java_class("java.lang.ClassNotFoundException") as error:
        raise DataError(
            f"the options of {name} name {first_line(error)!r}, which is no class of Weka's. "
            'Write a nested classifier as "Bagging -W J48 -- -M 5", and any other class in full.'
        ) from None
    except java_class("java.lang.Exception") as error:
        synopses = (str(option.synopsis()).strip() for option in classifier.listOptions())
        known = dict.fromkeys(text.split()[0] for text in synopses if text.startswith("-"))
        not_a_number = isinstance(error, java_class("java.lang.NumberFormatException"))
        cause = ("not a number. " if not_a_number else "") + first_line(error).rstrip(".")
        raise DataError(
            f"{name} does not accept {shlex.join(options)}: {cause}. "
            f"Its options are {' '.join(known)}."
        ) from None
