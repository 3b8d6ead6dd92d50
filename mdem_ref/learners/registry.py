"""From a learner as typed, such as "mdem2" or "IBk -K 5", to its Method and a Learner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mdem_ref.core.errors import DataError, did_you_mean, has_extra, install_hint, warn
from mdem_ref.core.estimator import Estimator
from mdem_ref.core.plugins import plugins
from mdem_ref.learners import auto_mdem, baselines, drift_mdem, mdem
from mdem_ref.learners.baselines import is_baseline
from mdem_ref.learners.protocol import Learner, Method, Provider
from mdem_ref.learners.settings import parse_settings, split_spec

_SPECS_OF_CLASSES = {"automdem": "mdem-auto", "driftmdem": "mdem-drift"}
OWN_LEARNERS = (*baselines.METHODS, *mdem.METHODS, auto_mdem.METHOD, drift_mdem.METHOD)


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
            return cls.of(_spec_of(given), name, freeze=freeze)
        if is_learner_object(given):
            from mdem_ref.learners.objects import as_learner, name_of

            learner = as_learner(given)
            return cls(str(name or name_of(given)), given, learner, Method("", type(learner)))
        if name is None:
            name, given = _short_name(given)
        method, options = find_learner(given)
        name = str(name)
        if method.options is None:
            return cls(name, given, method.create(options), method)
        settings = parse_settings(method.name, options, method.options)
        if "evolve" in method.options:
            settings["evolve"] = settings.get("evolve", True) and not freeze
        return cls(name, given, method.create(**settings), method, settings.get("evolve"))

    def __reduce__(self) -> tuple[Any, ...]:
        """A Method holds functions that do not pickle, so it is looked up again."""
        return _restored, (self.name, self.given, self.learner, self.evolves)


def is_learner_object(given: Any) -> bool:
    """Whether it is one of ours, scikit-learn's or River's, and so no spec or list of them."""
    return hasattr(given, "fit") or hasattr(given, "learn_one")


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
                find_learner(spec)
            except DataError:
                return text, text
    return name, spec


def _spec_of(estimator: Any) -> str:
    """One of our own estimators runs as the spec with its settings does."""
    method = next((m for m in OWN_LEARNERS if m.estimator is type(estimator)), None)
    if (method := method or mdem.method_named(f"mdem{getattr(estimator, 'order', '')}")) is None:
        raise DataError(f"{type(estimator).__name__} is no classifier. Name filters with filters=.")
    usual, keys = type(estimator)(), (k for k in method.options or () if hasattr(estimator, k))
    given = (
        f"{k}={getattr(estimator, k)}" for k in keys if getattr(estimator, k) != getattr(usual, k)
    )
    return " ".join([method.name, *given])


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
    if method := _named(OWN_LEARNERS, name) or mdem.method_named(name):
        return method, options
    known = [method.name for method in OWN_LEARNERS]
    known += [each for each in also if each != name.lower()]
    for plugin in plugins("learners"):
        if method := _named(_methods_of(plugin), name) or _provided(plugin, name, options):
            return method, options
        known += [plugin.name] if isinstance(plugin, Method) else plugin.names()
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
    methods = [*OWN_LEARNERS, *(m for plugin in plugins("learners") for m in _methods_of(plugin))]
    chosen = [method for method in methods if command in method.default_for]
    lacking = {m.extra for m in chosen if m.extra and not has_extra(m.extra)}
    for extra in sorted(lacking):
        hint = f"For the {extra} extra, {install_hint(extra)}."
        warn(f"{extra.capitalize()}'s learners are left out. {hint}")
    names = [method.name for method in chosen if method.extra not in lacking]
    return names or list(mdem.MDEM_LEARNERS)


def providers() -> Iterator[Provider]:
    """The families of learners that are installed."""
    return (plugin for plugin in plugins("learners") if not isinstance(plugin, Method))


def _methods_of(plugin: Method | Provider) -> Sequence[Method]:
    return [plugin] if isinstance(plugin, Method) else getattr(plugin, "methods", ())


def _named(methods: Sequence[Method], name: str) -> Method | None:
    return next((method for method in methods if method.name.lower() == name.lower()), None)


def _provided(plugin: Method | Provider, name: str, options: list[str]) -> Method | None:
    learner = None if isinstance(plugin, Method) else plugin.create(name, options)
    return None if learner is None else Method(name, lambda _: learner, options=None)
