"""Any Weka classifier as a Learner, in folds and on a stream."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.errors import DataError
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.data.selection import announce_dates, announce_strings
from mdem_ref.learners.protocol import ROW_BY_ROW, Learner, Model, Prediction, Tags
from mdem_ref.learners.texts import as_declared, kinds_taken
from mdem_ref.runtime.timing import untimed
from weka_bridge.jvm import classes_in, java_class, one_at_a_time, weka_home
from weka_bridge.learners.instances import (
    as_prediction,
    first_line,
    plain_errors,
    predict_instances,
    to_instances,
    unlabelled_instances,
)
from weka_bridge.plugin import MDEM_CLASS

_MULTI_CLASS = "meta.MultiClassClassifierUpdateable"
_CAPABILITY = "weka.core.Capabilities$Capability"
_PLAIN: frozenset[str] = frozenset()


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
            set_options(template, options)
        return cls(template)

    @cached_property
    def tags(self) -> Tags:  # type: ignore[override]
        with one_at_a_time:
            able, kinds = self.template.getCapabilities(), java_class(_CAPABILITY)
            flags = {"string": kinds.STRING_ATTRIBUTES, "date": kinds.DATE_ATTRIBUTES}
            takes = frozenset(kind for kind, flag in flags.items() if able.handles(flag))
            return Tags(version_of(self.template), takes)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a learner of Weka's lives in Java, so it cannot be copied or pickled. "
            "Use mdem-auto or a scikit-learn learner, or make the model anew."
        )

    def new_classifier(self) -> Any:
        with one_at_a_time:
            return java_class("weka.classifiers.AbstractClassifier").makeCopy(self.template)

    def in_time_order(self) -> Learner:
        if str(self.template.getClass().getName()) != MDEM_CLASS:
            return self
        (classifier := self.new_classifier()).setKeepOrder(True)
        return WekaLearner(classifier)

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
            found = [each for each in train.schema.in_file if each.kind == kind]
            announce = announce_strings if kind == "string" else announce_dates
            announce(found, train.schema.source, f" for {type(classifier).__name__.split('.')[-1]}")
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


def version_of(scheme: Any) -> str:
    """Weka's, and those of the packages that the scheme and its parts come from."""
    version = f"Weka {java_class('weka.core.Version').VERSION}"
    named = {str(scheme.getClass().getName())}
    if isinstance(scheme, java_class("weka.core.OptionHandler")):
        named.update(re.findall(r"[\w.]+", " ".join(map(str, scheme.getOptions()))))
    manager = java_class("weka.core.WekaPackageManager")
    for folder in sorted(weka_home().glob("packages/*/")):
        if named & classes_in(folder.glob("*.jar")):
            package = manager.getInstalledPackageInfo(folder.name)
            version += f", {folder.name} {package.getPackageMetaDataElement('Version')}"
    return version


def set_options(classifier: Any, options: Sequence[str]) -> None:
    """Of a classifier or a filter. Refuses any that it does not take."""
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
