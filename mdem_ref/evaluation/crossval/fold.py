"""One fold at a time: split, add noise, preprocess, choose words, filter, train, test.

Only `Fold.evaluate` holds a test row, and it shows a learner the values alone.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError, option
from mdem_ref.data.examples import Examples, learnable
from mdem_ref.data.noise import LabelNoise, shift_labels
from mdem_ref.data.preprocessing import preprocess
from mdem_ref.data.words import Vocabulary
from mdem_ref.evaluation.crossval.splits import Pairs, Split
from mdem_ref.evaluation.purge import Purge
from mdem_ref.evaluation.rows import Failure, Part, Record
from mdem_ref.evaluation.tally import Tally
from mdem_ref.learners.filters import NO_FILTER, FilterSpec, verdicts
from mdem_ref.learners.predictions import predict
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.learners.timing import Stopwatch


@dataclass(frozen=True, kw_only=True)
class FoldRecord(Record):
    train_rows: int = 0  # Before any is dropped.
    test_rows: int = 0
    train_seconds: float = 0.0
    test_seconds: float = 0.0
    filter_seconds: float = 0.0


@dataclass(frozen=True)
class Fold:
    """A fold that is ready for any number of learners."""

    train: Examples
    test: Examples
    test_rows: Ints
    blank: FoldRecord  # What all of its records share.

    def evaluate(self, spec: LearnerSpec, keep_answers: bool = False) -> FoldRecord:
        """A learner's failure is recorded, not raised."""
        if self.blank.failure:
            return self.blank
        training, testing = Stopwatch(), Stopwatch()
        try:
            with training.running():
                model = spec.learner.fit(self.train)
            with testing.running():
                prediction = predict(model, self.test, scores=keep_answers)
        except Exception as error:
            return replace(self.blank, failure=Failure.of(error))
        return replace(
            self.blank,
            tally=Tally.of(self.test, prediction, self.test_rows if keep_answers else None),
            train_seconds=training.seconds,
            test_seconds=testing.seconds,
            interpreted=self.blank.interpreted or training.interpreted or testing.interpreted,
        )


class FoldMaker:
    """Makes the folds of one dataset. Threads may share it."""

    def __init__(
        self, data: Examples, split: Split, seed: int, noise: float, steps: Sequence[str]
    ) -> None:
        self._data, self._split, self._seed = data, split, int(seed)
        self._noise, self._steps = noise, steps
        self._lock = threading.Lock()
        self._latest: tuple[int, Pairs, Ints] | None = None

    def fold(self, part: Part, filter_spec: FilterSpec) -> Fold:
        data, (folds, shifts) = self._data, self._repeat(part.repeat)
        train_rows, test_rows = checked_pair(folds[part.fold - 1], len(data))
        train = shift_labels(data.take(train_rows), shifts[train_rows])
        flipped = train.y != data.y[train_rows]
        prepared = preprocess(train, self._steps)
        train, filtering, purge = prepared.train, Stopwatch(), None
        words = Vocabulary.of_rows(train) if train.schema.words and learnable(train).any() else None
        train = words.applied_to(train) if words else train
        if filter_spec.kind != NO_FILTER:
            row_filter = filter_spec.start(train.schema)
            with filtering.running():
                keep = verdicts(row_filter, train)
            train, purge = train.take(keep), Purge.of(keep, flipped[prepared.kept])
        test = prepared.applied_to(data.take(test_rows))
        blank = FoldRecord(
            part=part,
            train_rows=len(train_rows),
            test_rows=len(test_rows),
            filter_seconds=filtering.seconds,
            purge=purge,
            interpreted=filtering.interpreted,
            failure=None if learnable(train).any() else _nothing_left(),
        )
        return Fold(train, words.applied_to(test) if words else test, test_rows, blank)

    def _repeat(self, repeat: int) -> tuple[Pairs, Ints]:
        with self._lock:
            if self._latest is None or self._latest[0] != repeat:
                data, seed = self._data, self._seed + repeat - 1
                shifts = LabelNoise(self._noise, seed).draw(len(data), len(data.schema.classes))
                self._latest = repeat, self._split.folds(data, seed), shifts
            return self._latest[1:]


def _nothing_left() -> Failure:
    """Many learners would answer all the same, and their guesses would pass for an accuracy."""
    suspects = f"the filter, {option('preprocess', 'outliers')} and {option('folds')}"
    return Failure(f"a fold has no labelled training row left. Check {suspects}.")


def checked_pair(pair: tuple[Any, Any], rows: int) -> tuple[Ints, Ints]:
    """Splits can come from other packages, and one that leaks would flatter every learner."""
    if not all(map(len, pair)):
        raise DataError("the split leaves a fold with no training rows or no test rows.")
    train, test = (np.arange(rows)[np.asarray(each)] for each in pair)
    tested = np.zeros(rows, bool)
    tested[test] = True
    if tested[train].any():
        raise DataError("the split tests on rows that it also trains on.")
    return train, test
