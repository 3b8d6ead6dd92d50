"""What the models that follow a stream have in common."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from mdem_ref.core.arrays import Bools
from mdem_ref.data.examples import Examples
from mdem_ref.learners.protocol import Learner, Prediction

ROW_BY_ROW = "row by row"


@runtime_checkable
class CatchingUpModel(Protocol):
    """An online model whose predictions are costly, so it offers to learn without them."""

    def train(self, rows: Examples, learn: Bools) -> None: ...


@runtime_checkable
class SelectiveModel(Protocol):
    """An online model whose predictions are costly, so it offers to make only those asked for."""

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        """As `test_then_train`, with an answer for each row that `asked` marks, and no others."""


@runtime_checkable
class ChangeReportingModel(Protocol):
    """An online model that tells when the concept has changed."""

    @property
    def changes(self) -> Sequence[int]:
        """Each row that revealed a change as it was learned, counting the learned rows from 1."""


@runtime_checkable
class DelayAwareLearner(Protocol):
    """A learner that does better for knowing how late the labels come."""

    def with_delay(self, delay: int) -> Learner:
        """The learner for labels that come `delay` rows late."""
