"""One fold at a time: split, add noise, preprocess, filter, train, test.

Only `Fold.evaluate` holds a test row, and it shows a learner the values alone.
"""

import threading
from dataclasses import dataclass, field, replace

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples
from mdem_ref.data.noise import LabelNoise, check_noise, shift_labels
from mdem_ref.data.preprocessing import parse_steps, preprocess
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.crossval.weka_folds import Folds
from mdem_ref.evaluation.metrics import Confusion, Purge
from mdem_ref.learners.filters import NO_FILTER, FilterSpec
from mdem_ref.learners.online import learnable
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.timing import Stopwatch

MAX_CLASSES = 1000  # Every fold keeps a confusion matrix.
# Many learners would answer all the same, and their guesses would pass for an accuracy.
_NOTHING_LEFT = (
    "a fold has no labelled training row left. Check the filter, --preprocess outliers and --folds."
)


@dataclass(frozen=True)
class FoldRecord:
    """One learner behind one filter on one fold. It has a confusion matrix or an error."""

    dataset: str
    learner: str
    filter: str
    noise: float
    repeat: int  # From 1.
    fold: int  # From 1.
    train_rows: int  # Before any is dropped.
    test_rows: int
    confusion: Confusion | None = None
    train_seconds: float = 0.0
    test_seconds: float = 0.0
    filter_seconds: float = 0.0
    purge: Purge | None = None
    error: str | None = None
    predictions: "Predictions | None" = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Predictions:
    rows: Ints  # Positions in the dataset.
    actual: Ints
    predicted: Ints


@dataclass(frozen=True)
class Fold:
    """A fold that is ready for any number of learners."""

    train: Examples
    test: Examples
    test_rows: Ints
    blank: FoldRecord  # What all of its records share.

    def evaluate(self, name: str, learner: Learner, keep_predictions: bool = False) -> FoldRecord:
        """A learner's failure is recorded, not raised."""
        if self.blank.error:
            return replace(self.blank, learner=name)
        training, testing = Stopwatch(), Stopwatch()
        try:
            with training.running():
                model = learner.fit(self.train)
            with testing.running():
                predicted = model.predict(self.test.X)
            predicted = checked_predictions(predicted, self.test)
        except Exception as error:
            return replace(self.blank, learner=name, error=describe_failure(error))
        predictions = Predictions(self.test_rows, self.test.y, predicted)
        return replace(
            self.blank,
            learner=name,
            confusion=Confusion.of(self.test, predicted),
            train_seconds=training.seconds,
            test_seconds=testing.seconds,
            predictions=predictions if keep_predictions else None,
        )


def checked_predictions(predicted: object, rows: Examples) -> Ints:
    """Learners can come from other packages, and a stray code would land in the wrong cell."""
    codes = np.asarray(getattr(predicted, "codes", predicted))
    valid = np.arange(NO_LABEL, len(rows.schema.classes))
    if codes.shape != (len(rows),) or not np.isin(codes, valid).all():
        raise ValueError("it did not predict one class code per row")
    return codes.astype(np.int64, copy=False)


def describe_failure(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__


class CrossValidation:
    """The folds of one dataset. Threads may share it."""

    def __init__(self, data: Examples, design: Design) -> None:
        check_noise(design.noise)
        parse_steps(design.preprocess, data.schema)
        _check_data(data, design.folds)
        self.data, self.design = data, design
        self._lock = threading.Lock()
        self._latest: tuple[int, Folds, Ints] | None = None

    def fold(self, repeat: int, fold: int, filter_spec: FilterSpec) -> Fold:
        """`repeat` and `fold` count from 1."""
        folds, shifts = self._repeat(repeat)
        train_rows, test_rows = folds.split(fold - 1)
        train = shift_labels(self.data.take(train_rows), shifts[train_rows])
        flipped = train.y != self.data.y[train_rows]
        prepared = preprocess(train, self.design.preprocess)
        train, filtering, purge = prepared.train, Stopwatch(), None
        if filter_spec.kind != NO_FILTER:
            with filtering.running():
                keep = filter_spec.start(train.schema).keep(train)
            train, purge = train.take(keep), Purge.of(keep, flipped[prepared.kept])
        test = self.data.take(test_rows)
        blank = FoldRecord(
            dataset=self.data.schema.name,
            learner="",
            filter=filter_spec.name,
            noise=self.design.noise,
            repeat=repeat,
            fold=fold,
            train_rows=len(train_rows),
            test_rows=len(test_rows),
            filter_seconds=filtering.seconds,
            purge=purge,
            error=None if learnable(train).any() else _NOTHING_LEFT,
        )
        return Fold(train, replace(test, X=prepared.transform(test.X)), test_rows, blank)

    def _repeat(self, repeat: int) -> tuple[Folds, Ints]:
        with self._lock:
            if self._latest is None or self._latest[0] != repeat:
                design, data = self.design, self.data
                seed = design.seed_of(repeat)
                folds = Folds(data.y, design.folds, seed, design.stratify)
                shifts = LabelNoise(design.noise, seed).draw(len(data), len(data.schema.classes))
                self._latest = repeat, folds, shifts
            return self._latest[1:]


def _check_data(data: Examples, folds: int) -> None:
    name, target = data.schema.name, data.schema.target
    if not len(data):
        raise DataError("there are no rows to learn from.", name)
    if len(target.labels) > MAX_CLASSES:
        raise DataError(
            f"the class {target.name!r} has {len(target.labels):,} labels, and the limit is "
            f"{MAX_CLASSES:,}. Choose another column with --class.",
            name,
        )
    present = np.unique(data.y[(data.y != NO_LABEL) & (data.weights > 0)])
    if len(present) < 2:
        found = f"only one class, {target.labels[present[0]]!r}" if len(present) else "no labels"
        raise DataError(
            f"the column {target.name!r} has {found}, and a comparison needs two classes. "
            "Choose another column with --class.",
            name,
        )
    if len(data) < folds:
        raise DataError(
            f"there are fewer rows ({len(data)}) than folds ({folds}). "
            f"Use --folds {len(data)} or fewer.",
            name,
        )
