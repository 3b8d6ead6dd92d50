"""Any Weka classifier as a Learner."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, Self

from mdem_ref.core.errors import DataError
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.data.selection import announce_dates, announce_strings
from mdem_ref.learners.protocol import Learner, Model, Prediction, Tags
from mdem_ref.learners.texts import as_declared, kinds_taken
from mdem_ref.learners.timing import untimed
from weka_bridge.jvm import java_class, one_at_a_time
from weka_bridge.learners.answers import first_line, plain_errors, predict_instances
from weka_bridge.learners.instances import to_instances
from weka_bridge.learners.online import updating_model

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
