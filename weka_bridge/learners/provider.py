"""Finds Weka's classifiers by name, for the `mdem_ref.learners` entry point."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from mdem_ref.base.errors import DataError, has_extra, require_extra
from mdem_ref.base.schema import Schema
from mdem_ref.learners.protocol import Learner, Method, Provider, is_confined
from weka_bridge.jvm import classes_in, java_class, package_jars, wekas_classes
from weka_bridge.learners.confinement import allowed_classes, check_confined
from weka_bridge.learners.instance_filter import WekaFilter
from weka_bridge.learners.learner import WekaLearner

_PAPERS_NAMES = {
    "J48": "weka.classifiers.trees.J48",
    "NB": "weka.classifiers.bayes.NaiveBayes",
    "IBk": "weka.classifiers.lazy.IBk",
    "KStar": "weka.classifiers.lazy.KStar",
    "LWL": "weka.classifiers.lazy.LWL",
    "DecisionTable": "weka.classifiers.rules.DecisionTable",
    "SMO": "weka.classifiers.functions.SMO",
    "MLP": "weka.classifiers.functions.MultilayerPerceptron",
}
_CLASSIFIER = re.compile(r"weka\.classifiers\.(?!evaluation|pmml|xml)\w+\.\w+")
_INSTANCE_FILTER = re.compile(r"weka\.filters\.(un)?supervised\.instance\.\w+")
_NESTING_OPTIONS = ("-W", "-B", "-M")  # A meta classifier's base, member and combiner.
_EVERYWHERE = ("compare", "stream", "calibrate")
_DEFAULT_FOR = {  # KStar, LWL and MLP take minutes on a stream of 45,000 rows.
    **dict.fromkeys(("J48", "NB"), (*_EVERYWHERE, "train")),
    **dict.fromkeys(("IBk", "DecisionTable"), _EVERYWHERE),
    **dict.fromkeys(("KStar", "LWL", "MLP"), ("compare",)),
    "SMO": ("compare", "stream"),
    "RandomForest": ("train",),
}
PAPERS_LEARNERS = tuple(_PAPERS_NAMES)


class WekaProvider(Provider):
    """Weka's classifiers, its instance filters, and its model files."""

    def __init__(self) -> None:
        self.methods = [
            Method(
                name, partial(self.create, name), None, default_for=_DEFAULT_FOR[name], extra="weka"
            )
            for name in dict.fromkeys([*PAPERS_LEARNERS, *_DEFAULT_FOR])
        ]

    def names(self) -> list[str]:
        return [*_PAPERS_NAMES, *(name.rpartition(".")[2] for name in _installed(_CLASSIFIER))]

    def create(self, name: str, options: Sequence[str]) -> Learner | None:
        if name in _DEFAULT_FOR:  # Without the extra there is no jar to look it up in.
            require_extra("weka", f"the learner {name}")
        if (class_name := _full_name(name)) is None:
            return None
        require_extra("weka", f"the learner {name}")
        options = _with_full_names(options)
        if is_confined():
            if class_name not in (allowed := allowed_classes()):
                return None
            check_confined([class_name, *options], allowed)
        return WekaLearner.find(class_name, options)

    def filters(self) -> list[Method]:
        names = _installed(_INSTANCE_FILTER)
        return [Method(name, partial(_filter, name), None, needs_all_rows=True) for name in names]

    def codec(self) -> Any:
        from weka_bridge.learners.model_file import WekaCodec

        return WekaCodec()

    def diagnose(self) -> dict[str, str]:
        if not has_extra("weka"):
            return {}
        setting = java_class("java.lang.System").getProperty
        heap = int(java_class("java.lang.Runtime").getRuntime().maxMemory())
        return {
            "Weka": str(java_class("weka.core.Version").VERSION),
            "Java": str(setting("java.version")),
            "Java home": str(setting("java.home")),
            "Java heap": f"{heap / 2**30:.1f} GB",
            "Weka packages": ", ".join(sorted({j.parent.name for j in package_jars()})) or "none",
        }


def _filter(class_name: str, schema: Schema, words: Sequence[str]) -> WekaFilter:
    words = _with_full_names(words)
    if is_confined():
        check_confined([class_name, *words], allowed_classes())
    return WekaFilter(class_name, words)


def _with_full_names(options: Sequence[str]) -> list[str]:
    """The options with each nested classifier's full name, so that "Bagging -W nb" works."""
    spelt = list(options)
    for place, (option, value) in enumerate(pairwise(options), 1):
        name, space, rest = value.partition(" ")
        if option in _NESTING_OPTIONS and name.isidentifier():
            spelt[place] = (_full_name(name) or name) + space + rest
    return spelt


def _full_name(name: str) -> str | None:
    wanted = name.lower()
    for short, full in _PAPERS_NAMES.items():
        if wanted == short.lower():
            return full
    ending = "." + wanted.removeprefix(".")
    matches = [full for full in _installed(_CLASSIFIER) if f".{full.lower()}".endswith(ending)]
    if len(matches) > 1:
        raise DataError(f"{name} could be {' or '.join(matches)}. Give the full name.")
    if matches:
        return matches[0]
    # A package may keep its classes anywhere, so the JVM gets a look at any dotted name.
    dotted = re.fullmatch(r"\w+(\.\w+)+", name) and not wanted.startswith("sklearn.")
    return name if dotted and (has_extra("weka") or wanted.startswith("weka.")) else None


def _installed(pattern: re.Pattern[str]) -> list[str]:
    """The full names that match, of Weka's classes and its packages'. It starts no JVM."""
    if not has_extra("weka"):
        return []
    return sorted(filter(pattern.fullmatch, wekas_classes() | classes_in(package_jars())))


provider = WekaProvider()
