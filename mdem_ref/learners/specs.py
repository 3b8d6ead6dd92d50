"""From a learner as typed, such as "mdem2" or "IBk -K 5", to a Learner."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import entry_points

from mdem_ref.core.errors import DataError, did_you_mean, has_extra, install_hint, warn
from mdem_ref.learners.baselines import Majority
from mdem_ref.learners.mdem import MdemLearner
from mdem_ref.learners.protocol import Learner, Provider
from mdem_ref.learners.settings import parse_settings, split_spec

MAJORITY = "majority"
MDEM_LEARNERS = ("mdem1", "mdem2", "mdem3", "mdem4")
WEKA_LEARNERS = ("J48", "NB", "IBk", "KStar", "LWL", "DecisionTable", "SMO", "MLP")


def default_learners() -> tuple[str, ...]:
    if has_extra("weka"):
        return MDEM_LEARNERS + WEKA_LEARNERS
    warn(f"Weka's learners are left out. For the weka extra, {install_hint('weka')}.")
    return MDEM_LEARNERS


def create_learner(spec: str, *, freeze: bool = False) -> Learner:
    """The learner that `spec` names. With `freeze`, MDEM does not learn from its predictions."""
    name, options = split_spec(spec)
    for provider in providers():
        if (learner := provider.create(name, options)) is not None:
            if freeze and isinstance(learner, MdemLearner):
                return replace(learner, evolve=False)
            return learner
    known = [known for provider in providers() for known in provider.names()]
    suggestion = did_you_mean(name.rpartition(".")[2], reversed(known))
    more = "" if has_extra("weka") else f" (for those, {install_hint('weka')})"
    raise DataError(
        f"there is no learner {name!r}.{suggestion} "
        f"Use mdem1 to mdem4, mdem-auto, or the name of a Weka classifier{more}."
    )


def providers() -> Iterator[Provider]:
    """Our own first. The others are loaded only when they are needed."""
    yield _OwnLearners()
    entries = entry_points(group="mdem_ref.learners")
    # Weka's come next: a name that both it and scikit-learn know is Weka's.
    for entry in sorted(entries, key=lambda entry: (entry.name != "weka", entry.name)):
        try:
            provider = entry.load()
        except Exception as error:  # Another package's fault must not hide the other learners.
            warn(
                f"the learners of {entry.value} are left out, as it does not load "
                f"({type(error).__name__}: {error}). Reinstall or remove its package."
            )
        else:
            yield provider


class _OwnLearners:
    def names(self) -> Sequence[str]:
        return (MAJORITY, *MDEM_LEARNERS, "mdem-auto")

    def create(self, name: str, options: Sequence[str]) -> Learner | None:
        name = name.lower()
        if name == MAJORITY:
            parse_settings(name, options, {})
            return Majority()
        if name == "mdem-auto":
            from mdem_ref.learners.auto_mdem import AutoMdemLearner

            return AutoMdemLearner(options)
        if order := re.fullmatch(r"mdem([0-9]{1,6})", name):
            return MdemLearner.parse(int(order[1]), options)
        return None
