"""The rows of a table: the baseline, then each learner behind each filter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.results import row_label
from mdem_ref.learners.baselines import MAJORITY
from mdem_ref.learners.filters import DEFAULT_WINDOW, NO_FILTER, FilterSpec
from mdem_ref.learners.mdem import MdemLearner
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.registry import create_learner, default_learners


def as_list(given: str | Sequence[str] | None) -> list[str]:
    """One name or number is a list of one."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


@dataclass(frozen=True)
class Entry:
    name: str  # The learner as typed.
    learner: Learner
    filter: FilterSpec

    @property
    def label(self) -> str:
        return row_label(self.name, self.filter.name)


@dataclass(frozen=True)
class Lineup:
    entries: tuple[Entry, ...]

    @classmethod
    def parse(
        cls,
        learners: str | Sequence[str] | None = None,
        filters: str | Sequence[str] | None = None,
        window: int = DEFAULT_WINDOW,
        freeze: bool = False,
    ) -> Self:
        kinds = as_list(filters) or [NO_FILTER]
        specs = dict.fromkeys(FilterSpec.parse(kind, window) for kind in kinds)
        names = dict.fromkeys(as_list(learners) or default_learners("compare"))
        made = {name: create_learner(name, freeze=freeze) for name in names}
        entries = [Entry(name, made[name], spec) for name in names for spec in specs]
        if not any(entry.label.lower() == MAJORITY for entry in entries):
            entries.insert(0, Entry(MAJORITY, create_learner(MAJORITY), FilterSpec()))
        return cls(tuple(entries))

    @property
    def filters(self) -> list[FilterSpec]:
        return list(dict.fromkeys(entry.filter for entry in self.entries))

    @property
    def evolving(self) -> bool:
        """Whether some result depends on the order of the test rows."""
        return any(isinstance(e.learner, MdemLearner) and e.learner.evolve for e in self.entries)

    def check_filters(self, data: Examples) -> None:
        """Refuses bad settings, and data that is too wide for a filter, before any work."""
        for spec in self.filters:
            try:
                spec.start(data.schema).keep(data.take(slice(1)))
            except DataError as error:
                raise DataError(f"the filter {spec.name}: {error}", data.schema.name) from None

    def reference(self, against: str | None) -> Entry:
        """The row that the others are tested against: by default the first after the baseline."""
        if against is None:
            rivals = (entry for entry in self.entries if entry.name.lower() != MAJORITY)
            return next(rivals, self.entries[0])
        by_label = [(entry.label, entry) for entry in self.entries]
        for name, entry in [*by_label, *((entry.name, entry) for entry in self.entries)]:
            if _squeezed(name) == _squeezed(against):
                return entry
        labels = [label for label, _ in by_label]
        raise DataError(
            f"cannot test against {against!r}, which is no row of the table."
            f"{did_you_mean(against, labels)} The rows are {', '.join(labels)}."
        )


def _squeezed(name: str) -> str:
    return "".join(name.lower().split())
