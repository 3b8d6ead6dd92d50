"""What a learner or a filter of your own has to offer. `Learner` and `Model` are enough."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.data.examples import Examples, Schema


@dataclass(frozen=True)
class Prediction:
    """A model's answers for some rows, with the scores that they came from.

    Attributes:
        codes: A class index for each row, or -1 for no answer.
        scores: (rows, classes), where higher means likelier; or None if the model cannot rank.
        is_probability: Whether the scores are the classes' probabilities.
    """

    codes: Ints
    scores: Floats | None = None
    is_probability: bool = False

    def take(self, rows: Ints | Bools | slice) -> Self:
        """The answers for these rows alone."""
        scores = None if self.scores is None else self.scores[rows]
        return type(self)(self.codes[rows], scores, self.is_probability)


class Model(Protocol):
    """What a learner makes of its training rows."""

    def predict(self, X: Floats) -> Prediction | Ints:
        """For rows by attributes: a Prediction, or just its codes."""


class Learner(Protocol):
    """A recipe. `fit` is called from several threads at once, so it keeps no state."""

    def fit(self, train: Examples) -> Model:
        """A new model of these rows, whose arrays it must not change."""


@runtime_checkable
class ScoringModel(Protocol):
    """A model whose `predict` gives codes alone, but which can rank too."""

    def scores(self, X: Floats) -> Floats:
        """(rows, classes); higher means likelier."""


class RowsModel(Protocol):
    """A model that can use more than an array, such as sparse rows."""

    def predict_rows(self, rows: Examples) -> Prediction | Ints:
        """As `predict`, for rows whose classes, weights and groups are hidden."""


class OnlineModel(Protocol):
    """A model that follows a stream."""

    method: str  # How it learns, in a few words for the table.

    def test_then_train(self, rows: Examples, learn: Bools) -> Prediction | Ints:
        """Predict each row from the earlier ones alone; then learn it if `learn` says so."""


@runtime_checkable
class OnlineLearner(Protocol):
    """A learner that can follow a stream without being refitted."""

    def start(self, schema: Schema, window: int) -> OnlineModel | None:
        """An empty model that stores at most `window` rows, or None to be refitted instead."""


class Filter(Protocol):
    """Decides which training rows a learner sees. Each fold and each stream gets a fresh one."""

    def keep(self, rows: Examples) -> Bools:
        """Whether to keep each row. On a stream it is called again with each next block."""


@dataclass(frozen=True)
class Method:
    """A learner or a filter as the registry knows it.

    Attributes:
        name: What users type. Case is ignored.
        create: Makes the Learner from its options, or the Filter from a Schema and its options.
        options: For each option typed as key=value, the function that reads the value. A filter
            with a `window` option gets the job's window unless one is typed. A learner with an
            `evolve` option learns from its own predictions, unless that is false or the job freezes
            it. None passes the typed words on as they are, in one list.
        estimator: Makes, from the same options, the estimator that `train` or `clean` saves.
        default_for: The commands that run this learner when none is named.
        extra: The extra that it needs, without which it is left out of those defaults.
        needs_order: It is for rows in time order, so shuffled folds draw a warning.
        needs_all_rows: It cannot work on a stream.
    """

    name: str
    create: Callable[..., Any]
    options: Mapping[str, Callable[[str], Any]] | None = field(default_factory=dict)
    estimator: Callable[..., Any] | None = None
    default_for: tuple[str, ...] = ()
    extra: str | None = None
    needs_order: bool = False
    needs_all_rows: bool = False


class Provider(Protocol):
    """A family of learners, found through the `mdem_ref.learners` entry point group.

    It may also list, as `methods`, those of its learners that have more to declare than a name.
    """

    def names(self) -> Sequence[str]:
        """The names that it knows, offered when one is misspelt."""

    def create(self, name: str, options: Sequence[str]) -> Learner | None:
        """The learner, or None for a name that is not its own. Bad options raise DataError."""


@runtime_checkable
class DiagnosingProvider(Protocol):
    """A provider that has something to tell `mdem doctor`."""

    def diagnose(self) -> dict[str, str]:
        """Findings by their names. Raises SetupError if its learners cannot run."""
