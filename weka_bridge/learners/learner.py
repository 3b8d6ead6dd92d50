"""Any Weka classifier as a Learner, in folds and on a stream."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, Self

from mdem_ref.base.errors import DataError
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.data.selection import announce_dates, announce_strings
from mdem_ref.learners.protocol import Learner, Model, Prediction, Tags
from mdem_ref.learners.texts import as_declared, kinds_taken
from mdem_ref.runtime.timing import untimed
from weka_bridge.jvm import classes_in, java_class, one_at_a_time, weka_home
from weka_bridge.learners.instances import (
    first_line,
    plain_errors,
    predict_instances,
    to_instances,
)
from weka_bridge.learners.online import updating_model
from weka_bridge.plugin import MDEM_CLASS

_CAPABILITY = "weka.core.Capabilities$Capability"
_PLAIN: frozenset[str] = frozenset()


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
    """Sets the options of a classifier or a filter. Refuses any that it does not take."""
    if not options:
        return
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
