"""An estimator with the columns that it learned from, as `mdem train` and `mdem clean` save it."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, Self, TypeVar

from mdem_ref.core.errors import DataError
from mdem_ref.core.estimator import Estimator
from mdem_ref.core.files import StrPath
from mdem_ref.core.saving import State, load_state, save_state
from mdem_ref.data.matching import KnownColumns
from mdem_ref.ippm.auto.estimator import AutoIPPM
from mdem_ref.ippm.estimator import IPPM
from mdem_ref.learners.registry import create_estimator
from mdem_ref.mdem.auto.estimator import AutoMDEM
from mdem_ref.mdem.estimator import MDEM

E = TypeVar("E", bound=Estimator)
Classifier = MDEM | AutoMDEM
Filter = IPPM | AutoIPPM

# Every kind of estimator that the commands save and open.
KINDS: tuple[type[Estimator], ...] = (MDEM, AutoMDEM, IPPM, AutoIPPM)


@dataclass
class Saved(Generic[E]):
    spec: str  # The learner or filter, as typed.
    estimator: E
    columns: KnownColumns
    class_weights: dict[str, float] = field(default_factory=dict)  # What a model has learned.

    def save(self, path: StrPath) -> None:
        columns = self.columns.to_state()
        job = {"spec": self.spec, "columns": columns, "class_weights": self.class_weights}
        save_state(path, self.estimator._kind, self.estimator.to_state() | {"job": job})

    @classmethod
    def from_state(cls, kind: type[E], state: State) -> Self:
        estimator, job = kind.from_state(state), state["job"]
        weights = {str(label): float(weight) for label, weight in job["class_weights"].items()}
        return cls(str(job["spec"]), estimator, KnownColumns.from_state(job["columns"]), weights)


def load_model(path: StrPath) -> Saved[Classifier]:
    return _load(path, "predict")


def load_filter(path: StrPath) -> Saved[Filter]:
    return _load(path, "judge")


def _load(path: StrPath, method: str) -> Saved[Any]:
    able = [kind for kind in KINDS if hasattr(kind, method)]
    return load_state(path, {kind._kind: partial(Saved.from_state, kind) for kind in able})


def new_classifier(spec: str) -> Classifier:
    """An empty estimator that takes its labels and classes from the rows, so more can come."""
    estimator: Classifier | None = create_estimator(spec)
    if estimator is None:
        raise DataError(
            f"only mdem1, mdem2, ... and mdem-auto can be saved, not {spec!r}. "
            "Evaluate other learners with mdem compare, and save Weka's from Weka."
        )
    return estimator
