"""From a learner as typed, such as "mdem2" or "IBk -K 5", to its Method and a Learner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mdem_ref.core.errors import DataError, did_you_mean, has_extra, install_hint, note
from mdem_ref.core.estimator import Estimator
from mdem_ref.core.plugins import plugins
from mdem_ref.learners import baselines, mdem
from mdem_ref.learners.baselines import is_baseline
from mdem_ref.learners.objects import adapted, as_learner, as_provider, is_learner_object, name_of
from mdem_ref.learners.protocol import Learner, Method, Provider
from mdem_ref.learners.settings import parse_settings, split_spec

_SPECS_OF_CLASSES = {"automdem": "mdem-auto", "driftmdem": "mdem-drift"}
OWN_LEARNERS = (*baselines.METHODS, *mdem.METHODS)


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
        method, options = find_learner(given)
        name = str(name)
        if method.options is None:
            return cls(name, given, as_learner(method.create(options)), method)
        settings = parse_settings(method.name, options, method.options)
        if "evolve" in method.options:
            settings["evolve"] = settings.get("evolve", True) and not freeze
        learner = as_learner(method.create(**settings))
        return cls(name, given, learner, method, settings.get("evolve"))

    def __reduce__(self) -> tuple[Any, ...]:
        """A Method holds functions that do not pickle, so it is looked up again."""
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
                find_learner(spec)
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


def _named(methods: Sequence[Method], name: str) -> Method | None:
    return next((method for method in methods if method.name.lower() == name.lower()), None)


def _provided(provider: Provider, name: str, options: list[str]) -> Method | None:
    learner = provider.create(name, options)
    return None if learner is None else Method(name, lambda _: learner, options=None)
