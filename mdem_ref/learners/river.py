"""River's classifiers as learners: "river:ARFClassifier n_models=20"."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.errors import DataError, did_you_mean, require_extra, warn
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.base.specs import parse_settings
from mdem_ref.learners.protocol import Learner, Model, Prediction, Provider, Tags
from mdem_ref.runtime.timing import untimed

SEED = 1
_PREFIX = "river:"
_BEST_KNOWN = ("ARFClassifier", "SRPClassifier", "HoeffdingAdaptiveTreeClassifier")
_PACKAGES = "tree forest ensemble naive_bayes linear_model neighbors facto drift dummy"
# Steps that choose features by name or type, or that encode labels themselves.
_TAKE_LABELS = ("Encoder", "Hasher", "Select", "SelectType", "Discard", "Agg")
# Wrappers that pass a row's keywords on, and the attribute that holds what they wrap.
_PASS_WEIGHTS = {
    **dict.fromkeys(("OneVsRestClassifier", "OneVsOneClassifier"), "classifier"),
    **dict.fromkeys(("BaggingClassifier", "ADWINBaggingClassifier", "AdaBoostClassifier"), "model"),
}
_CONSTANTS = {"true": True, "false": False, "none": None}


class RiverProvider(Provider):
    def names(self) -> Sequence[str]:
        """A few of River's classifiers, since listing them all would cost its import."""
        return [_PREFIX + name for name in _BEST_KNOWN]

    def create(self, name: str, options: Sequence[str]) -> Learner | None:
        if not name.lower().startswith((_PREFIX, "river.")):
            return None
        require_extra("river", f"the learner {name}")
        wanted, known = name[len(_PREFIX) :].rpartition(".")[2], _classifiers()
        for listed, kind in known.items():
            if listed.lower() == wanted.lower():
                return RiverLearner(_created(kind, options))
        raise DataError(f"River has no classifier {wanted!r}.{did_you_mean(wanted, known)}")


provider = RiverProvider()


@cache
def _classifiers() -> dict[str, Any]:
    from river.base import Classifier

    packages = (import_module(f"river.{name}") for name in _PACKAGES.split())
    # Older Rivers list a name that they lack.
    found = {name: getattr(each, name, None) for each in packages for name in each.__all__}
    return {k: v for k, v in found.items() if isinstance(v, type) and issubclass(v, Classifier)}


def _created(kind: Any, options: Sequence[str]) -> Any:
    """A seeded classifier with these options. An ensemble without a model gets Hoeffding trees."""
    name, parameters = kind.__name__, inspect.signature(kind).parameters
    needed = [key for key, each in parameters.items() if each.default is each.empty]
    if needed not in ([], ["model"]):
        raise DataError(f"{name} wraps other models, which cannot be typed. Use it in Python.")
    spelt = {key.lower(): key for key in parameters if key != "model"}
    typed = parse_settings(name, options, dict.fromkeys(spelt, _number_or_word))
    settings = {spelt[key]: value for key, value in typed.items()}
    for key, value in settings.items():  # River would fail only midway, and name no option.
        if isinstance(value, str) and _takes_no_word(parameters[key]):
            raise DataError(f"{name} cannot use {value!r} as its {key}.")
    settings |= {key: _classifiers()["HoeffdingTreeClassifier"]() for key in needed}
    try:
        return _clone_with(kind(**settings), "seed", SEED)
    except (ValueError, TypeError, AttributeError) as error:
        raise DataError(f"{name} cannot use these options: {error}") from None


def _takes_no_word(parameter: inspect.Parameter) -> bool:
    return not isinstance(parameter.default, str) and "str" not in str(parameter.annotation)


def _number_or_word(text: str) -> Any:
    if not text:
        raise ValueError
    for read in (int, float):
        with suppress(ValueError):
            return read(text)
    return _CONSTANTS.get(text.lower(), text.lower())


def _clone_with(model: Any, key: str, value: Any) -> Any:
    """A clone in which every parameter `key` that is unset, at any depth, has this value."""

    from river.base import Estimator

    def filled(part: Any) -> Any:
        if isinstance(part, dict):
            return {k: value if k == key and v is None else filled(v) for k, v in part.items()}
        if type(part) in (tuple, list):  # River gives a wrapped model as (class, parameters).
            return type(part)(map(filled, part))
        return _clone_with(part, key, value) if isinstance(part, Estimator) else part

    return model.clone(filled(model._get_params()))


class RiverLearner(Learner):
    """A River classifier or pipeline as a learner. Each fold and each stream gets a fresh clone.

    It is given a dict for each row, without the missing values, and the index of the row's class.
    """

    def __init__(self, model: Any) -> None:
        require_extra("river", "a learner of River's")
        from river.base import Classifier
        from river.compose import Pipeline

        last = next(reversed(model.steps.values()), None) if isinstance(model, Pipeline) else model
        if isinstance(model, type) or not isinstance(last, Classifier):
            raise DataError(f"{model} is not an object of one of River's classifiers.")
        self.model, self.tags = model, Tags(version=f"River {version('river')}")

    def __repr__(self) -> str:
        return " ".join(str(self.model).split())

    def fit(self, train: Examples) -> "RiverModel":
        """A model that has learned these rows once, in their order."""
        model = RiverModel(self.model, train.schema)
        every_row = np.ones(len(train), dtype=np.bool_)
        model.test_some_then_train(train, learn=every_row, asked=~every_row)
        return model

    def start(self, schema: Schema, window: int) -> "RiverModel":
        """An empty model. What it stores is a matter for its own options."""
        return RiverModel(self.model, schema)


def _parts(model: Any) -> Iterator[Any]:
    """The model and all that it wraps."""
    from river.base import Estimator

    yield model
    for value in getattr(model, "__dict__", {}).values():
        inner = list(value.values()) if isinstance(value, dict) else value
        for part in inner if isinstance(inner, list) else [inner]:
            if isinstance(part, Estimator):
                yield from _parts(part)


def _takes_labels(model: Any) -> bool:
    """Whether a nominal value can come as text, in place of a 0/1 feature for each label."""
    from river.base import Transformer

    parts = list(_parts(model))
    names = [type(part).__name__ for part in parts]
    if any(isinstance(part, Transformer) for part in parts):
        return any(name.endswith(_TAKE_LABELS) for name in names)
    return "CategoricalNB" in names or any(hasattr(part, "nominal_attributes") for part in parts)


def _takes_weights(model: Any) -> bool:
    """Whether `w` reaches a classifier. Some take any keyword, and drop it or set their own."""
    from river.compose import Pipeline

    if isinstance(model, Pipeline):
        return _takes_weights(next(reversed(model.steps.values())))
    if inner := _PASS_WEIGHTS.get(type(model).__name__):
        return _takes_weights(getattr(model, inner))
    return "w" in inspect.signature(model.learn_one).parameters


class RiverModel(Model):
    """A clone of a River classifier, which is given one row at a time."""

    def __init__(self, prototype: Any, schema: Schema) -> None:
        with untimed():
            from river.multiclass import OneVsRestClassifier

            self._model, self._schema = prototype.clone(), schema
            self._takes_labels = _takes_labels(self._model)
            if self._takes_labels and schema.nominal:
                names = [schema.attributes[column].name for column in schema.nominal]
                self._model = _clone_with(self._model, "nominal_attributes", names)
            self._targets: Sequence[int] = range(len(schema.classes))
            if not prototype._multiclass and len(schema.classes) > 2:
                self._model = OneVsRestClassifier(self._model)
            elif not prototype._multiclass:
                self._targets = (False, True)
            self._takes_weights = _takes_weights(self._model)
        self._has_learned, self._has_probabilities = False, True

    def predict(self, X: Floats) -> Prediction:
        return self._prediction([self._answer(x) for x in self._features(X)])

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        learn, answers = learn & learnable(rows), []
        if not self._takes_weights and (rows.weights[learn] != 1).any():
            warn(f"River's {self._model} takes no weights, so it learns each row once.")
        if "positive input" in self._model._tags and (rows.X < 0).any():
            raise DataError(f"River's {self._model} is for counts, and takes no negative numbers.")
        columns = (column.tolist() for column in (rows.y, rows.weights, learn, asked))
        for x, y, weight, is_learned, is_asked in zip(
            self._features(rows.X), *columns, strict=True
        ):
            if is_asked:
                answers.append(self._answer(x))
            if is_learned:
                more = {"w": weight} if self._takes_weights else {}
                self._model.learn_one(x, self._targets[y], **more)
                self._has_learned = True
        return self._prediction(answers)

    def _features(self, X: Floats) -> Iterator[dict[str, Any]]:
        for values in X:
            x: dict[str, Any] = {}
            for attribute, value in zip(self._schema.attributes, values.tolist(), strict=True):
                if value != value:
                    continue
                if attribute.kind != "nominal":
                    x[attribute.name] = value
                elif self._takes_labels:
                    x[attribute.name] = attribute.labels[int(value)]
                else:
                    for code, label in enumerate(attribute.labels):
                        x[f"{attribute.name}={label}"] = float(code == value)
            yield x

    def _answer(self, x: dict[str, Any]) -> dict[int, float]:
        """Votes by class."""
        if not self._has_learned:
            return {}
        if self._has_probabilities:
            try:
                return dict(self._model.predict_proba_one(x))
            except NotImplementedError:
                self._has_probabilities = False
        return {} if (label := self._model.predict_one(x)) is None else {label: 1.0}

    def _prediction(self, answers: Sequence[dict[int, float]]) -> Prediction:
        """The rows' votes as a Prediction. The first class wins a tie, as in `predict_one`."""
        with untimed():
            codes = np.full(len(answers), NO_LABEL)
            scores = np.zeros((len(answers), len(self._targets)))
            for row, votes in enumerate(answers):
                if votes:
                    codes[row] = max(votes, key=votes.__getitem__)
                    scores[row, list(map(int, votes))] = list(votes.values())
            if not self._has_probabilities:
                return Prediction(codes)
            scores[~(scores.sum(axis=1) > 0)] = 1
            return Prediction(codes, scores / scores.sum(axis=1, keepdims=True), True)
