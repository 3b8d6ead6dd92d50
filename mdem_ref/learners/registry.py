"""From a spec such as "IBk -K 5", or a user's own object, to a Learner with all the defaults.

This is the only place that asks what a learner, a model or a provider offers.
"""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.errors import DataError, did_you_mean, has_extra, install_hint, note
from mdem_ref.base.estimator import Estimator
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.specs import TUNE, parse_settings, split_spec
from mdem_ref.learners import baselines
from mdem_ref.learners import estimators as mdem
from mdem_ref.learners.baselines import is_baseline
from mdem_ref.learners.protocol import Learner, Method, Model, Prediction, Provider, Tags, checked
from mdem_ref.learners.tuning import TunedLearner, candidates
from mdem_ref.runtime.extras import plugin_version, plugins
from mdem_ref.runtime.timing import untimed

_LONGEST_NAME = 40

_SPECS_OF_CLASSES = {"automdem": "mdem-auto", "driftmdem": "mdem-drift"}
OWN_LEARNERS = (*baselines.METHODS, *mdem.METHODS)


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
        self.tags = Tags(version=plugin_version(given))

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
    """Wraps a user's model of a plain class, whose answers may be codes alone."""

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


@dataclass(frozen=True)
class LearnerSpec:
    """A learner, with what the registry knows of it."""

    name: str  # For tables.
    given: Any  # The spec as typed, or the object.
    learner: Learner
    method: Method
    evolves: bool | None = None  # Whether it learns from its own predictions; None if it cannot.

    def __post_init__(self) -> None:
        if is_baseline(self.name) and self.name.lower() != self.method.name:
            raise DataError(f"{self.name!r} is the name of a baseline. Choose another.")

    @classmethod
    def of(cls, given: Any, name: str | None = None, *, freeze: bool = False) -> "LearnerSpec":
        """From a spec, "NAME=SPEC" or an object. With `freeze`, none evolves."""
        if isinstance(given, Estimator):
            return cls.of(mdem.spec_of(given), name, freeze=freeze)
        if is_learner_object(given):
            learner = adapted(given)
            return cls(str(name or name_of(given)), given, learner, Method("", type(learner)))
        if name is None:
            name, given = _short_name(given)
        name = str(name)
        if isinstance(given, str) and TUNE in given:
            return cls._tuned(given, name, freeze)
        method, options = find_learner(given)
        if method.options is None:
            return cls(name, given, as_learner(method.create(options)), method)
        settings = parse_settings(method.name, options, method.options)
        if "evolve" in method.options:
            settings["evolve"] = settings.get("evolve", True) and not freeze
        learner = as_learner(method.create(**settings))
        return cls(name, given, learner, method, settings.get("evolve"))

    @classmethod
    def _tuned(cls, given: str, name: str, freeze: bool) -> "LearnerSpec":
        specs = {key: cls.of(spec, name, freeze=freeze) for key, spec in candidates(given).items()}
        learner = TunedLearner({key: spec.learner for key, spec in specs.items()})
        needs_order = any(spec.method.needs_order for spec in specs.values())
        method = Method("tune(...)", TunedLearner, needs_order=needs_order, needs_all_rows=True)
        evolves = max((s.evolves for s in specs.values() if s.evolves is not None), default=None)
        return cls(name, given, learner, method, evolves)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles it without its Method, which holds lambdas and is looked up again."""
        return _restored, (self.name, self.given, self.learner, self.evolves)


def _short_name(text: str) -> tuple[str, str]:
    """The two halves of "NAME=SPEC". A spec with no name is its own."""
    first_word = split_spec(text)[0]
    name, _, spec = (part.strip() for part in text.partition("="))
    if not (name and spec):
        return text, text
    if "=" not in first_word and not text.removeprefix(first_word).lstrip().startswith("="):
        try:
            find_learner(first_word)
            return text, text  # The sign is an option's.
        except DataError:
            try:
                find_learner(next(iter(candidates(spec).values())))
            except DataError:
                return text, text
    return name, spec


def _restored(name: str, given: Any, learner: Learner, evolves: bool | None) -> LearnerSpec:
    return replace(LearnerSpec.of(given, name), learner=learner, evolves=evolves)


def create_learner(spec: str, *, freeze: bool = False) -> Learner:
    """The learner that `spec` names."""
    return LearnerSpec.of(spec, freeze=freeze).learner


def create_estimator(spec: str) -> Any:
    """An empty estimator that can be saved, or None if the learner has no such thing."""
    method, options = find_learner(spec)
    if method.estimator is None:
        return None
    return method.estimator(**parse_settings(method.name, options, method.options or {}))


def find_learner(spec: str, also: Sequence[str] = ()) -> tuple[Method, list[str]]:
    """The Method that `spec` names, and the words after the name.

    `also` are names that the caller takes besides learners, to suggest for a misspelt one.
    """
    name, options = split_spec(spec)
    if TUNE in spec:
        raise DataError("tune(...) cannot be used here. Choose the values with mdem compare.")
    if method := _named(OWN_LEARNERS, name) or mdem.method_named(name):
        return method, options
    known = [method.name for method in OWN_LEARNERS]
    known += [each for each in also if each != name.lower()]
    for provider in providers():
        if method := _named(provider.methods, name) or _provided(provider, name, options):
            return method, options
        known += provider.names()
    short = name.rpartition(".")[2]
    nearest = _SPECS_OF_CLASSES.get(short.lower())
    suggestion = f" Did you mean {nearest!r}?" if nearest else did_you_mean(short, reversed(known))
    more = "" if has_extra("weka") else f" (for those, {install_hint('weka')})"
    raise DataError(
        f"there is no learner {name!r}.{suggestion} "
        f"Use mdem1 to mdem4, mdem-auto, mdem-drift, or the name of a Weka classifier{more}."
    )


def default_learners(command: str) -> list[str]:
    """The learners that `command` runs when none is named, less those whose extra is missing."""
    methods = [*OWN_LEARNERS, *(method for each in providers() for method in each.methods)]
    chosen = [method for method in methods if command in method.default_for]
    lacking = {m.extra for m in chosen if m.extra and not has_extra(m.extra)}
    for extra in sorted(lacking):
        hint = f"For the {extra} extra, {install_hint(extra)}."
        note(f"{extra.capitalize()}'s learners are left out. {hint}")
    names = [method.name for method in chosen if method.extra not in lacking]
    return names or list(mdem.MDEM_LEARNERS)


def providers() -> Iterator[Provider]:
    """The families of learners that are installed."""
    return map(as_provider, plugins("learners"))


def provided_filters() -> list[Method]:
    """The filters of the families that list any in `filters()`, each by its full name."""
    return [each for plugin in plugins("learners") for each in getattr(plugin, "filters", list)()]


def _named(methods: Sequence[Method], name: str) -> Method | None:
    return next((method for method in methods if method.name.lower() == name.lower()), None)


def _provided(provider: Provider, name: str, options: list[str]) -> Method | None:
    learner = provider.create(name, options)
    return None if learner is None else Method(name, lambda _: learner, options=None)
