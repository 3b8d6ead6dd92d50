"""A model's answers for rows that it has not learned, at a small share of the cost of training.

The model itself learns every row. So a stand-in, the same learner on part of a bounded sample,
answers the other rows of that sample.
"""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mdem_ref.base.arrays import Floats, grown
from mdem_ref.base.errors import DataError, DataWarning
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples, Schema, joined, latest
from mdem_ref.batch.saved import SavedModel
from mdem_ref.checks.copies import copy_groups, occurrences
from mdem_ref.data.reservoir import Reservoir
from mdem_ref.evaluation.design import MAX_CLASSES
from mdem_ref.evaluation.options import DEFAULT_SEED
from mdem_ref.learners.protocol import Prediction, concatenate
from mdem_ref.runtime.progress import phase

FOLDS = 5
FEWEST_ROWS = 20
_SAMPLE_ROWS, _SAMPLE_CELLS = 40_000, 2_000_000
_THOROUGH = 5  # A thorough sample is so many times as large.
_SMALL_FILE = 1000  # Rows. Each is tested, since one split would say little.
_FEWEST_LEARNED, _MOST_TESTED = 2000, 10_000  # In one split of a longer file.
_ENOUGH_OF_A_CLASS = 1000  # Tested rows, which give its recall within 3 points.
_FIRST_BLOCK = 50


class TrainingSample:
    """A bounded sample of the rows that are learned, with up to thousands of each rare class.

    Args:
        in_order: The learner takes the last rows for the present, so those are kept.
        thorough: A decision will rest on it, which is worth several times the training.
    """

    def __init__(self, *, in_order: bool = False, thorough: bool = False) -> None:
        self.in_order, self.thorough = in_order, thorough
        self.rows: Examples | None = None

    def add(self, rows: Examples) -> None:
        """Offer rows that have a class and a weight."""
        if self.rows is None or not _keeps_codes(self.rows.schema, rows.schema):
            fitting = _SAMPLE_CELLS * len(rows) // max(rows.matrix.size, 1)
            self._size = int(np.clip(fitting, _SMALL_FILE, _SAMPLE_ROWS))
            self._size *= _THOROUGH if self.thorough else 1
            generator = np.random.default_rng(DEFAULT_SEED)
            self._reservoir = Reservoir(self._size, generator, FOLDS * _ENOUGH_OF_A_CLASS)
            self.rows, self.counts = rows.take(slice(0)), np.zeros(0, np.int64)
        counts = np.bincount(rows.y, minlength=len(rows.schema.classes))
        self.counts = counts + grown(self.counts, len(counts))
        if self.in_order:
            held = latest(self.rows, rows, self._size)
        else:
            entering, kept = self._reservoir.offer(rows.y)
            held = joined([self.rows, rows.take(entering)]).take(kept)
        self.rows = replace(held, schema=rows.schema)

    def splits(self, *, by_weight: bool) -> Iterator[tuple[Examples, Examples]]:
        """Rows to learn, in the file's order, and rows to test. Classes have their true shares.

        Of a rare class the sample has more than its share. Tested rows make up for that by their
        weights, and so do learned rows if `by_weight`; otherwise the surplus is not learned.
        """
        if (rows := self.rows) is None or len(rows) < FEWEST_ROWS:
            raise DataError(f"there are fewer than {FEWEST_ROWS} rows.")
        if len(self.counts) > MAX_CLASSES:
            raise DataError(f"there are over {MAX_CLASSES:,} classes.")
        if self.in_order:  # Each tenth of the later half follows the rows that are learned.
            places, step = 1 - (np.arange(len(rows)) + 0.5) / len(rows), 0.5 / FOLDS
            stands_for, order = np.ones(len(rows)), np.arange(len(rows))
        else:
            places, step = _places(rows), 1 / FOLDS
            stands_for = (self.counts / np.bincount(rows.y, None, len(self.counts)).clip(1))[rows.y]
            order = self._reservoir.positions.argsort()
        tests, learned = [(k * step, (k + 1) * step) for k in range(FOLDS)], 1.0
        if not self.thorough and (seen := self.counts.sum()) > _SMALL_FILE:
            learned = min(max(seen / 3, _FEWEST_LEARNED) / len(rows), 2 / 3)
            tests = [(0, step if self.in_order else min(1 - learned, _MOST_TESTED / len(rows)))]
        share = stands_for / stands_for.max()
        weighted = replace(rows, weights=rows.weights * share)
        is_due = by_weight | (occurrences(rows.y) < share * np.bincount(rows.y)[rows.y])
        for start, end in tests:
            is_learned = (places >= end) & (places < end + learned)
            is_learned |= (places < start) & (not self.in_order)
            tested = np.flatnonzero((places >= start) & (places < end))
            np.random.default_rng(DEFAULT_SEED).shuffle(tested)  # So that any first rows will do.
            if is_learned.any() and len(tested):
                train = (weighted if by_weight else rows).take(order[(is_learned & is_due)[order]])
                yield train, weighted.take(tested)


def _keeps_codes(old: Schema, new: Schema) -> bool:
    """New labels follow the old, except in a model that Python began, which sorts them."""
    pairs = zip((*old.labels, old.classes), (*new.labels, new.classes), strict=True)
    return old is new or all(not a or a == (b or ())[: len(a)] for a, b in pairs)


def _places(rows: Examples) -> Floats:
    """Spreads each class's rows, which are in random order, from 0 to 1. Copies share a place."""
    groups = copy_groups(rows)
    firsts, groups = np.unique(
        np.arange(len(rows)) if groups is None else groups, return_index=True, return_inverse=True
    )[1:]
    y, generator = rows.y[firsts], np.random.default_rng(DEFAULT_SEED)
    order = generator.permutation(len(y))  # A row with many copies would tend to come first.
    ranks = occurrences(y[order])[order.argsort()] + generator.random(y.max() + 1)[y]
    return np.asarray(ranks / np.bincount(y)[y])[groups]


@dataclass(frozen=True)
class HeldOut:
    """Rows that a stand-in had not learned, and its answers as `SavedModel.answer` gives them.

    The rows' weights give each class its share of the whole file. `method` is in words.
    """

    rows: Examples
    prediction: Prediction
    method: str


@phase("testing on held-out rows")
def hold_out(
    sample: TrainingSample,
    fit: Callable[[Examples], SavedModel],
    *,
    by_weight: bool = True,
    seconds: float = math.inf,
) -> HeldOut:
    """The answers of the stand-ins that `fit` makes. Raises DataError if there can be none.

    After so many CPU `seconds`, the rows that have been answered must do.
    """
    deadline = time.process_time() + seconds
    tested, answers, sizes = list[Examples](), list[Prediction](), list[int]()
    with warnings.catch_warnings():  # The model itself has given those that apply.
        warnings.simplefilter("ignore", DataWarning)
        for train, test in sample.splits(by_weight=by_weight):
            stand_in, done = fit(train), 0
            sizes.append(len(train))
            while done < len(test) and (not answers or time.process_time() < deadline):
                end = len(test) if math.isinf(seconds) else 2 * done + _FIRST_BLOCK
                tested.append(block := test.take(slice(done, end)))
                answers.append(stand_in.answer(replace(block, y=np.full(len(block), NO_LABEL))))
                done = end
            found = np.bincount(
                np.concatenate([each.y for each in tested]), None, len(sample.counts)
            )
            if found[sample.counts > 0].min() >= _ENOUGH_OF_A_CLASS:
                break
            if time.process_time() >= deadline:
                break
    if not answers:
        raise DataError("the rows are all copies of a few.")
    models = "a model that" if len(sizes) == 1 else f"{len(sizes)} models that each"
    others = "earlier" if sample.in_order else "other"
    method = f"{models} learned {round(np.mean(sizes)):,} {others} rows"
    return HeldOut(joined(tested), concatenate(answers), method)
