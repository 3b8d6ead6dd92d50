"""What is kept of one learner behind one filter on a stream, in memory that does not grow."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.evaluation.confusion import Confusion, ratio
from mdem_ref.evaluation.purge import Purge
from mdem_ref.evaluation.rows import Record
from mdem_ref.evaluation.stream.history import History, Smoothing, Stretch
from mdem_ref.evaluation.tally import Answers, Tally
from mdem_ref.learners.protocol import Prediction

MOST_SCORES = 2_000_000  # Rows × classes. Past it, a random half of the rows is let go, and so on.


@dataclass(frozen=True, kw_only=True)
class PassRecord(Record):
    rows: int | None = None
    warm_up: int | None = None
    method: str = ""
    no_change_accuracy: float = math.nan
    seconds: float = math.nan  # Filtering, training and testing, with the warm-up.
    along: History | None = field(default=None, metadata={"stored": False})
    changes: Sequence[int] | None = None  # Rows, from 1; None if the learner reports no changes.
    sampled_share: float = 1.0  # Of the scored rows, whose answers are in the tally.
    windows: tuple[tuple[int, int], ...] = ()  # With an automatic window: (row, window chosen).
    # On the rows that the filter kept, against their noisy labels. It flatters any filter, and is
    # shown only beside the paper's figures.
    kept_rows_accuracy: float = field(default=math.nan, metadata={"stored": False})

    def points(self, smooth: Smoothing = None) -> tuple[Stretch, ...]:
        """The plot's line. A failed or stored record has none."""
        return self.along.stretches(self.warm_up or 0, smooth) if self.along else ()

    @property
    def kappa_temporal(self) -> float:
        """The share of no-change's errors that this avoids."""
        accuracy = self.tally.confusion.accuracy if self.tally else math.nan
        return ratio(accuracy - self.no_change_accuracy, 100 - self.no_change_accuracy)


class StreamScore:
    """What the scored rows of one entry add up to so far."""

    def __init__(self, schema: Schema, keep_answers: bool) -> None:
        self._classes, self._keep_answers = schema.classes, keep_answers
        self._answers: tuple[Answers, ...] = ()
        self.share = 1.0  # Of the rows whose answers are kept.
        self.confusion = self.on_kept_rows = Confusion.empty(len(self._classes))
        self.purge = Purge()
        self.history = History()

    def copy(self) -> Self:
        """A copy with a history of its own. Nothing else changes in place."""
        twin = copy.copy(self)
        twin.history = copy.deepcopy(self.history)
        return twin

    @property
    def tally(self) -> Tally:
        answers = Answers.joined(self._answers) if self._answers else None
        return Tally(self._classes, self.confusion, answers)

    def add(
        self, truth: Examples, given: Ints, noisy: Bools, prediction: Prediction, keep: Bools
    ) -> None:
        """Scores the next rows. `given` are their labels with the noise."""
        predicted = prediction.codes
        if self._keep_answers and len(truth):
            positions = self.purge.rows + np.arange(len(truth))
            self._keep(Answers(positions, truth.y, truth.weights, prediction))
        weights = truth.weights * (truth.y != NO_LABEL)
        self.confusion = self.confusion.plus(truth.y, predicted, weights)
        self.on_kept_rows = self.on_kept_rows.plus(given, predicted, weights * keep)
        self.history.add(np.array([weights * (predicted == truth.y), weights, ~keep]))
        self.purge += Purge.of(keep, noisy)

    def _keep(self, new: Answers) -> None:
        self._answers += (new.take(_lots(new.rows) < self.share),)
        while sum(len(each.rows) for each in self._answers) * len(self._classes) > MOST_SCORES:
            self.share, whole = self.share / 2, Answers.joined(self._answers)
            self._answers = (whole.take(_lots(whole.rows) < self.share),)


def _lots(positions: Ints) -> Floats:
    """A number from 0 to 1 for each row, by a hash, so that no cycle in a stream shows in it."""
    mixed = positions.astype(np.uint64) + np.uint64(1)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53)
