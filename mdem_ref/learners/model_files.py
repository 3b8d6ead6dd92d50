"""Models that a provider keeps in a file format of its own, as Weka does."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from mdem_ref.core.files import StrPath
from mdem_ref.data.attribute import Attribute
from mdem_ref.learners.protocol import Learner, Prediction
from mdem_ref.learners.registry import providers

if TYPE_CHECKING:
    import pandas as pd


class StoredModel(Protocol):
    """A model from a provider's file."""

    @property
    def name(self) -> str:
        """Its learner's."""

    @property
    def attributes(self) -> Sequence[Attribute]:
        """The columns that it learned from, without the class."""

    @property
    def target(self) -> Attribute:
        """The class."""

    @property
    def note(self) -> str:
        """The text that was saved with it, if any."""

    def predict(self, frame: "pd.DataFrame") -> Prediction:
        """For rows whose columns have the attributes' names. Its scores are probabilities."""


@runtime_checkable
class SavingProvider(Protocol):
    """A provider whose learners `mdem train` can save, and whose files `mdem predict` opens."""

    model_format: str  # In a few words, for messages.
    model_endings: tuple[str, ...]  # The usual one first.

    def can_save(self, learner: Learner) -> bool:
        """Whether the learner is one of its own."""

    def save_model(
        self, model: Any, path: StrPath, declared: Iterable[Attribute], note: str
    ) -> None:
        """Write what such a learner's `fit` gave. `declared` are the training file's columns."""

    def is_model_file(self, path: StrPath) -> bool:
        """Whether the file starts as one of its own does."""

    def load_model(self, path: StrPath) -> StoredModel:
        """Raises DataError if it cannot."""


def saving_providers() -> Iterator[SavingProvider]:
    """Those that are installed."""
    return (provider for provider in providers() if isinstance(provider, SavingProvider))


def saver_of(learner: Learner) -> SavingProvider | None:
    """The provider that can save this learner's models."""
    return next((each for each in saving_providers() if each.can_save(learner)), None)


def opener_of(path: StrPath) -> SavingProvider | None:
    """The provider whose format this file has, whatever its name."""
    return next((each for each in saving_providers() if each.is_model_file(path)), None)
