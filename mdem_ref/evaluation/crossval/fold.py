"""One fold at a time: add noise, preprocess, choose words, filter, train, test.

Only `Fold.evaluate` holds a test row, and it shows a learner the values alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Ints
from mdem_ref.base.errors import DataError, option
from mdem_ref.base.schema import Examples, learnable
from mdem_ref.base.words import Vocabulary
from mdem_ref.data.preprocessing import preprocess
from mdem_ref.evaluation.confusion import Purge
from mdem_ref.evaluation.crossval.row_order import order_by_values
from mdem_ref.evaluation.results import Failure, Part, Record
from mdem_ref.evaluation.tally import Tally
from mdem_ref.learners.filters import NO_FILTER, FilterSpec, verdicts
from mdem_ref.learners.protocol import predict
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.learners.tuning import TunedModel
from mdem_ref.runtime.timing import Stopwatch


@dataclass(frozen=True, kw_only=True)
class FoldRecord(Record):
    train_rows: int = 0  # Before any is dropped.
    test_rows: int = 0
    train_seconds: float = 0.0
    test_seconds: float = 0.0
    filter_seconds: float = 0.0
    tuned: str | None = None  # The values that tune(...) chose.


@dataclass(frozen=True)
class Fold:
    """A fold that is ready for any number of learners."""

    train: Examples
    test: Examples
    test_rows: Ints
    blank: FoldRecord  # What all of its records share.
    keeps_order: bool = False  # Whether its rows are in time order.

    @cached_property
    def _reordered(self) -> tuple[Examples, Ints]:
        """The test rows as a learner that evolves meets them, and where each has gone."""
        order = order_by_values(self.test)
        return self.test.take(order), order.argsort()

    def evaluate(self, spec: LearnerSpec, keep_answers: bool = False) -> FoldRecord:
        """Trains and tests a learner on this fold. Its failure is recorded, not raised."""
        if self.blank.failure:
            return self.blank
        training, testing = Stopwatch(), Stopwatch()
        try:
            reorders = spec.evolves and not self.keeps_order
            test, places = self._reordered if reorders else (self.test, slice(None))
            learner = spec.learner.in_time_order() if self.keeps_order else spec.learner
            with training.running():
                model = learner.fit(self.train)
            with testing.running():
                prediction = predict(model, test, scores=keep_answers)
        except Exception as error:
            return replace(self.blank, failure=Failure.of(error))
        rows = self.test_rows if keep_answers else None
        return replace(
            self.blank,
            tally=Tally.of(self.test, prediction.take(places), rows),
            train_seconds=training.seconds,
            test_seconds=testing.seconds,
            tuned=model.chosen if isinstance(model, TunedModel) else None,
            interpreted=self.blank.interpreted or training.interpreted or testing.interpreted,
        )


def make_fold(
    data: Examples,
    part: Part,
    pair: tuple[Ints, Ints],
    labels: Ints,
    steps: Sequence[str],
    filter_spec: FilterSpec,
) -> Fold:
    """The fold of these training and test rows. `labels` are every row's, with any noise."""
    train_rows, test_rows = pair
    train = replace(data.take(train_rows), y=labels[train_rows])
    flipped = train.y != data.y[train_rows]
    prepared = preprocess(train, steps)
    train, filtering, purge = prepared.train, Stopwatch(), None
    words = Vocabulary.of_rows(train) if train.schema.words and learnable(train).any() else None
    train = words.applied_to(train) if words else train
    if filter_spec.kind != NO_FILTER:
        row_filter = filter_spec.start(train.schema)
        with filtering.running():
            try:
                keep = verdicts(row_filter, train)
            except Exception as error:
                cause = f"the filter {filter_spec.name}: {Failure.of(error).cause}"
                if isinstance(error, DataError):
                    raise DataError(cause, data.schema.name) from None
                failed = FoldRecord(part=part, failure=Failure.of(error)._replace(cause=cause))
                return Fold(train, train, test_rows, failed)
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


def _nothing_left() -> Failure:
    """The failure of a fold with nothing to learn from, where many learners would only guess."""
    suspects = f"the filter, {option('preprocess', 'outliers')} and {option('folds')}"
    return Failure(f"a fold has no labelled training row left. Check {suspects}.")


def checked_pair(pair: tuple[Any, Any], rows: int) -> tuple[Ints, Ints]:
    """A fold's training and test rows as positions. Refuses an empty side, or an overlap."""
    if not all(map(len, pair)):
        raise DataError("the split leaves a fold with no training rows or no test rows.")
    train, test = (np.arange(rows)[np.asarray(each)] for each in pair)
    tested = np.zeros(rows, bool)
    tested[test] = True
    if tested[train].any():
        raise DataError("the split tests on rows that it also trains on.")
    return train, test
