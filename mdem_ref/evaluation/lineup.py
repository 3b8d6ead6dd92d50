"""What a table's rows will be: the baselines, then each learner behind each filter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mdem_ref.base.errors import DataError
from mdem_ref.base.options import as_list
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.results import LearnerResult, row_label
from mdem_ref.learners.filters import NO_FILTER, FilterSpec, verdicts
from mdem_ref.learners.registry import (
    LearnerSpec,
    default_learners,
    is_learner_object,
    is_scikit_object,
)

Learners = Any  # A spec, a Learner, a list of those, or a dict of them by name.


@dataclass(frozen=True)
class Entry:
    learner: LearnerSpec
    filter: FilterSpec = field(default_factory=FilterSpec)

    @property
    def label(self) -> str:
        return row_label(self.learner.name, self.filter.name)

    def blank_row(self, schema: Schema, noise: Noise, planned: int = 1) -> LearnerResult:
        learner = self.learner
        is_named = isinstance(learner.given, str) and learner.given != learner.name
        row = LearnerResult(schema.name, learner.name, self.filter.name, noise, planned)
        spec = learner.given if is_named else None
        if self.filter.name != self.filter.text:
            row = replace(row, filter_spec=self.filter.text)
        return replace(row, spec=spec, evolves=learner.evolves, class_column=schema.target.name)


def _named(learners: Learners) -> list[tuple[Any, Any]]:
    """Each learner or filter that was given, as a pair: its name or None, and itself."""
    if is_learner_object(learners):  # A forest can be iterated.
        return [(None, learners)]
    if hasattr(learners, "items"):  # A dict, or a Series whose index may be mere positions.
        is_dict = isinstance(learners, Mapping)
        return [(n if is_dict or isinstance(n, str) else None, x) for n, x in learners.items()]
    return [(None, each) for each in as_list(learners)]


def has_estimator(learners: Learners) -> bool:
    """Whether any learner is a scikit-learn object. An iterator is left unread: False."""
    return not isinstance(learners, Iterator) and any(
        is_scikit_object(learner) for _, learner in _named(learners)
    )


def learner_specs(learners: Learners, command: str, *, freeze: bool) -> list[LearnerSpec]:
    """The learners that a caller gave, each once; or else the command's default ones."""
    given = _named(learners) or [(None, each) for each in default_learners(command)]
    specs: dict[str, LearnerSpec] = {}
    for name, learner in given:
        spec = LearnerSpec.of(learner, name, freeze=freeze)
        if (same := specs.setdefault(spec.name, spec)).given != spec.given:
            raise DataError(
                f"two learners are named {same.name!r}. Name each, as in NAME=SPEC or a dict."
            )
    return list(specs.values())


def filter_specs(filters: Any, window: int) -> list[FilterSpec]:
    """The filters that a caller gave, each once; or else none."""
    specs: dict[str, FilterSpec] = {}
    for name, given in _named(filters) or [(None, NO_FILTER)]:
        spec = FilterSpec.of(given, name, window)
        if (same := specs.setdefault(spec.name, spec)) != spec or same.given is not spec.given:
            raise DataError(
                f"two filters are named {same.name!r}. Name each, as in NAME=SPEC or a dict."
            )
    return list(specs.values())


def check_filters(lineup: Sequence[Entry], data: Examples) -> None:
    """Refuses bad settings, and data that is too wide for a filter, before any work."""
    for spec in dict.fromkeys(entry.filter for entry in lineup):
        try:
            started = spec.start(data.schema)
            if spec.given is None and not spec.method.needs_all_rows:
                verdicts(started, data.take(slice(1)))
        except DataError as error:
            raise DataError(f"the filter {spec.name}: {error}", data.schema.name) from None
