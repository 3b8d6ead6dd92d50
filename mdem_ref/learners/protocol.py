"""What evaluation needs of a learner. `Learner` and `Model` are all that one has to offer."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.data.examples import Examples, Schema


class Model(Protocol):
    def predict(self, X: Floats) -> Ints:
        """A class code per row, or NO_LABEL."""


class Learner(Protocol):
    """A recipe. `fit` is called from several threads at once, so it keeps no state."""

    def fit(self, train: Examples) -> Model: ...


@runtime_checkable
class ScoringModel(Protocol):
    """A model that can rank, as the ROC area needs."""

    def scores(self, X: Floats) -> Floats:
        """(rows, classes); higher means likelier."""


class OnlineModel(Protocol):
    method: str  # How it learns, in a few words for the table.

    def test_then_train(self, rows: Examples, learn: Bools) -> Ints:
        """Predict each row from the earlier ones alone; then learn it if `learn` says so."""


@runtime_checkable
class OnlineLearner(Protocol):
    """A learner that can follow a stream without being refitted."""

    def start(self, schema: Schema, window: int) -> OnlineModel | None:
        """An empty model that stores at most `window` rows, or None to be refitted instead."""


class Provider(Protocol):
    """A family of learners, found through the `mdem_ref.learners` entry point group."""

    def names(self) -> Sequence[str]:
        """The names that it knows, offered when one is misspelt."""

    def create(self, name: str, options: Sequence[str]) -> Learner | None:
        """The learner, or None for a name that is not its own. Bad options raise DataError."""


@runtime_checkable
class DiagnosingProvider(Protocol):
    def diagnose(self) -> dict[str, str]:
        """Lines for `mdem doctor`. Raises SetupError if its learners cannot run."""
