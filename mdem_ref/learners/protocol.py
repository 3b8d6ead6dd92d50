"""What a learner, its model and a filter offer, and the predictions that models give.

A class of your own needs no base class: the registry wraps it, and fills in these defaults.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints, first_highest
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.runtime.timing import untimed

ROW_BY_ROW = "row by row"
_confined = False  # Of the process, so that its threads are held to it too.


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

    @property
    def chances(self) -> tuple[Ints, Floats | None]:
        """The codes, and the scores if they are probabilities."""
        return self.codes, self.scores if self.is_probability else None

    def take(self, rows: Ints | Bools | slice) -> Self:
        """The answers for these rows alone."""
        scores = None if self.scores is None else self.scores[rows]
        return type(self)(self.codes[rows], scores, self.is_probability)

    def where(self, asked: Bools) -> Self:
        """The answers that a mask marks. If it marks all, nothing is copied."""
        return self if asked.all() else self.take(asked)


@dataclass(frozen=True)
class Tags:
    """What a learner declares about itself.

    Attributes:
        version: Of the code behind it. `mdem run` redoes its results when this changes.
        takes: Which of the kinds "string" and "date" it is given as the file has them.
    """

    version: str = ""
    takes: frozenset[str] = frozenset()


class Model:
    """What a learner makes. One from `fit` predicts rows; one from `start` follows a stream.

    Attributes:
        method: How it follows a stream, in a few words for the table.
        refusal: Why another model is standing in for it on a stream, if one is.
    """

    method: str = ROW_BY_ROW
    refusal: Exception | None = None

    def predict(self, X: Floats) -> Prediction | Ints:
        """The answers, or their codes, for an array of rows. Only `predict_rows` calls it."""
        raise NotImplementedError

    def predict_rows(self, rows: Examples) -> Prediction:
        """The answers for these rows. A model that needs more than an array overrides it."""
        with untimed():
            X = rows.X
        answer = self.predict(X)
        return answer if isinstance(answer, Prediction) else Prediction(answer)

    def test_some_then_train(self, rows: Examples, learn: Bools, asked: Bools) -> Prediction:
        """Predict each row that `asked` marks from the earlier ones; learn those of `learn`."""
        raise NotImplementedError

    def test_then_train(self, rows: Examples, learn: Bools) -> Prediction:
        """As `test_some_then_train`, with every row asked."""
        return self.test_some_then_train(rows, learn, np.ones(len(rows), dtype=np.bool_))

    @property
    def changes(self) -> Sequence[int] | None:
        """The learned rows, from 1, that revealed a change of concept. None if it cannot tell."""
        return None


class Learner:
    """A recipe for models. Several threads use it at once, so it keeps no state."""

    tags = Tags()

    def fit(self, train: Examples) -> Model:
        """A new model of these rows, whose arrays it must not change."""
        raise NotImplementedError

    def start(self, schema: Schema, window: int) -> Model | None:
        """An empty model for a stream that stores at most `window` rows, or None to be refitted."""
        return None

    def with_delay(self, delay: int) -> "Learner":
        """The learner for a stream whose labels come `delay` rows late."""
        return self

    def in_time_order(self) -> "Learner":
        """The learner for test rows whose order it must keep."""
        return self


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


class Provider:
    """A family of learners, found through the `mdem_ref.learners` entry point group.

    `methods` are those of its learners that have more to declare than a name.
    """

    def __init__(self, methods: Sequence[Method] = ()) -> None:
        self.methods = methods

    def names(self) -> Sequence[str]:
        """The names that it knows, offered when one is misspelt."""
        return [method.name for method in self.methods]

    def create(self, name: str, options: Sequence[str]) -> Learner | None:
        """The learner, or None for a name that is not its own. Bad options raise DataError."""
        return None

    def codec(self) -> Any:
        """The `Codec` in whose format `mdem train` saves its learners' models, if it has one."""
        return None

    def diagnose(self) -> dict[str, str]:
        """Findings for `mdem doctor`, by name. Raises SetupError if its learners cannot run."""
        return {}


@contextmanager
def confined() -> Iterator[None]:
    """Within this block, specs come from a job file, which someone else may have written."""
    global _confined
    before, _confined = _confined, True
    try:
        yield
    finally:
        _confined = before


def is_confined() -> bool:
    """Whether a provider must refuse options that open or write a file, or name code to run."""
    return _confined


def predict(model: Model, rows: Examples, *, scores: bool = True) -> Prediction:
    """The model's answers for rows whose classes it never sees. Without `scores`, codes alone."""
    count = len(rows)
    with untimed():
        hidden = replace(rows, y=np.full(count, NO_LABEL), weights=np.ones(count), groups=None)
    answer = model.predict_rows(hidden)
    with untimed():
        return checked(answer if scores else answer.codes, count, len(rows.schema.classes))


def checked(answer: Prediction | Ints, rows: int, classes: int) -> Prediction:
    """The answer as a Prediction. A wrong shape or code, as from a plug-in, is a ValueError."""
    given = answer if isinstance(answer, Prediction) else Prediction(answer)
    codes = np.asarray(given.codes)
    if codes.shape != (rows,) or not np.isin(codes, np.arange(NO_LABEL, classes)).all():
        raise ValueError("it did not predict one class code per row")
    scores = None if given.scores is None else np.asarray(given.scores, np.float64)
    if scores is not None and scores.shape != (rows, classes):
        raise ValueError("it did not give a score for each row and class")
    return Prediction(codes.astype(np.int64, copy=False), scores, given.is_probability)


def likeliest(probabilities: Floats) -> Prediction:
    """The likeliest classes. Those that differ only by rounding tie, and the first wins."""
    return Prediction(first_highest(probabilities), probabilities, is_probability=True)


def unanswered(rows: int, classes: int) -> Prediction:
    """What a model that has learned nothing says: no class, and all equally likely."""
    return Prediction(np.full(rows, NO_LABEL), np.full((rows, classes), 1 / classes), True)


def concatenate(parts: Sequence[Prediction]) -> Prediction:
    """One after another. It has scores, or probabilities, only if every part has them."""
    codes = np.concatenate([part.codes for part in parts])
    scores = [part.scores for part in parts if part.scores is not None]
    if len(scores) < len(parts):
        return Prediction(codes)
    return Prediction(codes, np.concatenate(scores), all(part.is_probability for part in parts))
