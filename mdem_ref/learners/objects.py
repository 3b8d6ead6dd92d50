"""A user's own objects, wrapped once so that they have all that our base classes have.

This is the only place that asks what a learner, a model or a provider offers.
"""

import inspect
from collections.abc import Sequence
from typing import Any

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.core.errors import DataError
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.predictions import checked
from mdem_ref.learners.protocol import Learner, Method, Model, Prediction, Provider, Tags
from mdem_ref.learners.timing import untimed

_LONGEST_NAME = 40


def is_learner_object(given: Any) -> bool:
    """Whether it is a learner's object (ours, scikit-learn's or River's), not a spec or a list."""
    return hasattr(given, "fit") or hasattr(given, "learn_one")


def is_scikit_object(given: Any) -> bool:
    """Whether it has scikit-learn's way of listing its parameters."""
    return hasattr(given, "get_params")


def name_of(given: Any) -> str:
    """A name for tables: its repr if that is short and telling, or else its class's name."""
    text = " ".join(repr(given).split())
    is_telling = len(text) <= _LONGEST_NAME and not text.startswith("<")
    return text if is_telling else type(given).__name__


def adapted(given: Any) -> Learner:
    """A learner for an object of River's, of scikit-learn's, or with a `fit` for our rows."""
    if isinstance(given, type):
        raise DataError(f"{given.__name__} is a class. Pass an object, such as {given.__name__}().")
    if not hasattr(given, "fit"):
        from mdem_ref.learners.river import RiverLearner

        return RiverLearner(given)
    takes_y = callable(given.fit) and len(inspect.signature(given.fit).parameters) > 1
    if takes_y or is_scikit_object(given):
        from mdem_ref.learners.scikit import UsersScikitLearner

        return UsersScikitLearner(given, name_of(given))
    return as_learner(given)


def as_learner(given: Any) -> Learner:
    """The learner itself, or a wrapper if it is of a plain class."""
    return given if isinstance(given, Learner) else _PlainLearner(given)


def as_provider(plugin: Any) -> Provider:
    """What an entry point names: a single Method, or a provider with defaults for what it lacks."""
    if isinstance(plugin, Method):
        return Provider([plugin])
    provider = Provider()
    for offer in ("methods", "names", "create", "codec", "diagnose"):
        setattr(provider, offer, getattr(plugin, offer, getattr(provider, offer)))
    return provider


class _PlainLearner(Learner):
    def __init__(self, given: Any) -> None:
        self._given = given
        self.tags = Tags(version=str(getattr(given, "version", None) or ""))

    def fit(self, train: Examples) -> Model:
        model = self._given.fit(train)
        return model if isinstance(model, Model) else _PlainModel(model)

    def start(self, schema: Schema, window: int) -> Model | None:
        model = self._given.start(schema, window) if hasattr(self._given, "start") else None
        return None if model is None else _PlainModel(model)

    def with_delay(self, delay: int) -> Learner:
        is_aware = hasattr(self._given, "with_delay")
        return as_learner(self._given.with_delay(delay)) if is_aware else self


class _PlainModel(Model):
    """Its answers may be codes alone."""

    def __init__(self, given: Any) -> None:
        self._given = given
        self.method = getattr(given, "method", self.method)

    def predict(self, X: Floats) -> Any:
        return self._given.predict(X)

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        classes = len(rows.schema.classes)
        if not asked.all() and hasattr(self._given, "test_some_then_train"):
            answer = self._given.test_some_then_train(rows, learn, asked)
            with untimed():
                return checked(answer, int(asked.sum()), classes)
        answer = self._given.test_then_train(rows, learn)
        with untimed():
            return checked(answer, len(rows), classes).where(asked)

    @property
    def changes(self) -> Sequence[int] | None:
        return getattr(self._given, "changes", None)
