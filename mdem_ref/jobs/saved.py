"""An estimator with the columns that it learned from, as `mdem train` and `mdem clean` save it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from mdem_ref.core.estimator import Estimator
from mdem_ref.core.files import StrPath
from mdem_ref.core.saving import State, load_state, save_state
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.matching import KnownColumns
from mdem_ref.data.options import DataOptions
from mdem_ref.data.reading import read_chunks
from mdem_ref.ippm.auto.estimator import AutoIPPM
from mdem_ref.ippm.estimator import IPPM
from mdem_ref.mdem.auto.estimator import AutoMDEM
from mdem_ref.mdem.estimator import MDEM

# Every kind of estimator that the commands save and open.
KINDS: tuple[type[Estimator], ...] = (MDEM, AutoMDEM, IPPM, AutoIPPM)


@dataclass
class Saved:
    """A model or a filter. The jobs ask what its estimator can do, never which one it is."""

    spec: str  # The learner or filter, as typed.
    estimator: Any
    columns: KnownColumns = field(default_factory=KnownColumns)  # Empty before the first rows.
    class_weights: dict[str, float] = field(default_factory=dict)  # What a model has learned.

    def is_like(self, other: Estimator | None) -> bool:
        """Whether `other` is of the same kind, with the same settings."""
        mine = self.estimator
        return other is not None and (type(other), other._settings()) == (
            type(mine),
            mine._settings(),
        )

    def save(self, path: StrPath) -> None:
        columns = self.columns.to_state()
        job = {"spec": self.spec, "columns": columns, "class_weights": self.class_weights}
        save_state(path, self.estimator._kind, self.estimator.to_state() | {"job": job})

    @classmethod
    def from_state(cls, kind: type[Estimator], state: State) -> Self:
        estimator, job = kind.from_state(state), state["job"]
        weights = {str(label): float(weight) for label, weight in job["class_weights"].items()}
        return cls(str(job["spec"]), estimator, KnownColumns.from_state(job["columns"]), weights)


def load_model(path: StrPath) -> Saved:
    return _load(path, "predict")


def load_filter(path: StrPath) -> Saved:
    return _load(path, "judge")


def _load(path: StrPath, method: str) -> Saved:
    able = [kind for kind in KINDS if hasattr(kind, method)]
    return load_state(path, {kind._kind: partial(Saved.from_state, kind) for kind in able})


def start_reading(
    source: StrPath, options: DataOptions, saved: Saved
) -> tuple[Dataset, Iterator[Dataset]]:
    """The first chunk, and the others. If `saved` is new, its columns are chosen from these."""
    is_new = not saved.columns.attributes
    chunks = read_chunks(source, options if is_new else saved.columns.reading(options))
    first = next(chunks)
    if is_new:
        saved.columns = KnownColumns.choose(first, options)
    return first, chunks
