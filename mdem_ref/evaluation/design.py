"""What cross-validation and streams have in common, so that a job need not tell them apart."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from mdem_ref.core.errors import DataError
from mdem_ref.core.parameters import as_list, whole_number
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.data.noise import check_noise
from mdem_ref.evaluation.defaults import DEFAULT_SEED
from mdem_ref.evaluation.lineup import Entry, Learners, learner_specs
from mdem_ref.evaluation.metrics import Metric
from mdem_ref.evaluation.rows import Part, Record, Row
from mdem_ref.evaluation.statistics.paired import PairedTest
from mdem_ref.learners.filters import NO_FILTER, FilterSpec
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.learners.settings import DEFAULT_WINDOW

MAX_CLASSES = 1000  # Every part keeps a confusion matrix.
MAX_REPEATS = 1000

Progress = Callable[[int, int | None], None]  # Is told what is done, and the total if known.
Trial = Callable[[LearnerSpec, bool], Record]  # Runs a learner, and may keep its answers.


@dataclass(frozen=True, kw_only=True)
class Design(ABC):
    """How rows are split and scored. It checks data, lists its parts, runs one and makes a row."""

    command: ClassVar[str]
    baselines: ClassVar[tuple[str, ...]]
    record_type: ClassVar[type[Record]]

    repeats: int = 1
    seed: int = DEFAULT_SEED
    noise: float = 0.0

    def __post_init__(self) -> None:
        whole_number("repeats", self.repeats, 1, MAX_REPEATS)
        whole_number("seed", self.seed)
        check_noise(self.noise)

    def seed_of(self, repeat: int) -> int:
        """Repeats count from 1, as the Experimenter's runs do."""
        return int(self.seed) + repeat - 1

    @property
    def noisy(self) -> bool:
        return bool(self.noise)

    def settings(self) -> dict[str, Any]:
        """Its arguments, in JSON's types."""
        return asdict(self)

    def lineup(
        self,
        learners: Learners = None,
        filters: str | Sequence[str] | None = None,
        window: int = DEFAULT_WINDOW,
        freeze: bool = False,
    ) -> list[Entry]:
        """Each learner behind each filter, after the baselines that are not among them."""
        specs = dict.fromkeys(FilterSpec.parse(f, window) for f in as_list(filters) or [NO_FILTER])
        chosen = learner_specs(learners, self.command, freeze=freeze)
        entries = [Entry(learner, spec) for learner in chosen for spec in specs]
        asked = {entry.label.lower() for entry in entries}
        return [Entry(LearnerSpec.of(b)) for b in self.baselines if b not in asked] + entries

    def parts(self, folds: int) -> list[Part]:
        """All of them, given how many each repeat has."""
        return [Part(1 + r, 1 + fold) for r in range(self.repeats) for fold in range(folds)]

    @abstractmethod
    def check(self, data: Examples, lineup: Sequence[Entry]) -> int:
        """Refuses, before any work, what it cannot run. Returns the parts of one repeat."""

    @abstractmethod
    def trials(self, data: Examples) -> Callable[[Part, FilterSpec], Trial]:
        """A function that makes a part ready for any number of learners. Threads may share it."""

    @abstractmethod
    def row(self, blank: Row, records: Iterable[Any], metrics: Sequence[Metric]) -> Row:
        """The row with its figures, from the records of as many parts as are done."""

    @abstractmethod
    def describe(self, sizes: Sequence[int]) -> str:
        """The method in words, for beneath a table of datasets with so many rows."""

    @abstractmethod
    def paired_test(self, metric: Metric) -> PairedTest:
        """The significance test that suits it."""


def check_class_count(schema: Schema, least: int = 2) -> None:
    if not least <= len(schema.classes) <= MAX_CLASSES:
        raise DataError(
            f"the class {schema.target.name!r} has {len(schema.classes):,} labels, and the limit "
            f"is from 2 to {MAX_CLASSES:,}. Choose another column with --class.",
            schema.name,
        )


def describe_noise(labels: float, attributes: float = 0.0) -> list[str]:
    kinds = {"labels flipped": labels, "rows' attributes scrambled": attributes}
    return [f"{100 * share:g}% of training {kind}" for kind, share in kinds.items() if share]
