"""A fitted MDEM on encoded rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NoReturn, Self

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError, note, option
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.schema import Schema
from mdem_ref.base.sparse import Matrix
from mdem_ref.methods.mdem import block_kernels, kernels, sparse
from mdem_ref.methods.mdem.estimates import Estimates
from mdem_ref.methods.mdem.indicators import Indicators
from mdem_ref.methods.mdem.kernels import (
    LARGEST_POWER,
    SLACK,
    SMALLEST_CLASS,
    UNSCORED,
    Moments,
    Scoring,
)
from mdem_ref.methods.mdem.moments import BLOCK_CELLS, total, with_rows
from mdem_ref.runtime.kernels import blocks, kernel_input, with_later_work
from mdem_ref.runtime.threads import in_threads, one_thread

_NO_SCORES = np.empty((0, 0))
_SLOW_CELLS = 10_000_000  # Of sparse rows made dense. From here on, the wait needs a reason.


@dataclass(frozen=True, eq=False)
class MomentModel:
    """The moments of each class, and how rows map to their columns."""

    indicators: Indicators
    moments: Moments
    scaled: bool

    @classmethod
    def empty(cls, schema: Schema, order: int, scaled: bool) -> Self:
        indicators = Indicators(schema)
        return cls(indicators, Moments.empty(len(schema.classes), order, indicators.width), scaled)

    def moved(self, schema: Schema, places: list[int] | None = None) -> "MomentModel":
        """The same knowledge under a schema with more labels or classes."""
        old = self.indicators
        if schema is old.schema:
            return self
        model = MomentModel.empty(schema, self.moments.order, self.scaled)
        same, sibling = model.indicators.sources(old, places or list(range(schema.width)))
        classes = old.schema.classes.positions_in(schema.classes)
        sums, sizes, bounds = model.moments
        slots = np.append(classes, len(sizes))
        kept, new = np.flatnonzero(same >= 0), np.flatnonzero((same < 0) & (sibling >= 0))
        sizes[classes] = self.moments.sizes
        sums[np.ix_(slots, np.arange(sums.shape[1]), kept)] = self.moments.sums[:, :, same[kept]]
        bounds[:, kept] = self.moments.bounds[:, same[kept]]
        # A new label's column was 0 in every row where its attribute had a value.
        sums[slots[:, None], 0, new] = self.moments.sums[:, 0, sibling[new]]
        bounds[:, new[sums[-1, 0, new] > 0]] = 0.0
        return model

    def with_rows(self, X: Matrix, y: Ints, w: Floats) -> "MomentModel":
        """A model that has also learned these rows, with class codes y and weights w."""
        rows = X
        if X.shape[0] and (y.min() < 0 or w.min() == 0):
            self.indicators.schema.refuse_infinite(X)
            used = (y >= 0) & (w > 0)
            rows, y, w = X[used], y[used], w[used]
        return self._checked(with_rows(self.moments, self.indicators, rows, y, w), X)

    def plus(self, other: "MomentModel") -> "MomentModel":
        """A model of the rows of both. They must have the same schema."""
        return self._checked(total([self.moments, other.moments]), _NO_SCORES)

    def ranges(self) -> Ranges:
        """The attributes' ranges, as the moments tell them. A row counts as often as its weight."""
        (sums, sizes, bounds), starts = self.moments, self.indicators.starts
        weight, ranges = float(sizes.sum()), Ranges.empty(self.indicators.schema.width)
        rows, spanned = round(min(weight, 2**53)), np.flatnonzero(np.diff(starts))
        known = sums[:-1, 0, starts[spanned]].sum(axis=0) / (weight or 1)
        ranges.missing[:] = rows
        ranges.missing[spanned] = np.rint(rows * (1 - known).clip(0, 1))
        ranges.low[spanned], ranges.high[spanned] = bounds[:, starts[spanned]]
        return replace(ranges, rows=rows)

    def classify(self, X: Matrix, scores: Floats = _NO_SCORES) -> Ints:
        """Each row's class. `scores`, if given, gets those of the classes that can win."""
        scoring, winners = self.scoring, np.empty(X.shape[0], np.int64)
        if not len(scoring.candidates):
            self.indicators.schema.refuse_infinite(X)
            winners.fill(0)
        elif self.indicators.are_mostly_zeros(X):
            sparse.classify(self._base, X, scoring, winners, scores)
        elif self._classify_in_blocks(X, winners, scores):
            return winners
        self._check_scored(X, winners)
        return winners

    def _classify_in_blocks(self, X: Matrix, winners: Ints, scores: Floats) -> bool:
        """True if all rows are known to be scored, which spares a search for one that is not."""
        scoring, expand, columns = self.scoring, self.indicators.expand, self.indicators.width
        steps = with_later_work(len(winners) * scoring.terms.size) // 200 + 50 * columns
        run = block_kernels.classify.choose(steps)
        size = max(BLOCK_CELLS // max(columns, len(scoring.candidates)), block_kernels.TILE)
        if len(winners) <= size:
            run(expand(X), scoring, winners, scores)
        elif len(scores) or not (estimates := self._estimates):
            pieces = blocks(len(winners), size)
            in_threads(lambda at: run(expand(X[at]), scoring, winners[at], scores[at]), pieces)
        else:
            is_copied = self.indicators.schema.nominal or not estimates.in_tiles
            pieces = blocks(len(winners), size if is_copied else 3 * size)  # Copies stay in cache.
            with one_thread():
                return all(in_threads(partial(self._estimate, estimates, X, winners), pieces))
        return False

    def _estimate(self, estimates: Estimates, X: Matrix, winners: Ints, at: slice) -> bool:
        """Write these rows' winners, and say if all have one. Only close calls get exact scores."""
        block, own = self.indicators.expand(X[at]), winners[at]
        estimates.clear_winners(block, own)
        doubtful = np.flatnonzero(own == UNSCORED)
        exact, rows = np.zeros(len(doubtful), np.int64), kernel_input(block[doubtful])
        if len(doubtful):
            block_kernels.classify.choose(0)(rows, self.scoring, exact, _NO_SCORES)
        own[doubtful] = exact
        return UNSCORED not in exact

    def evolve(self, X: Matrix, scores: Floats = _NO_SCORES) -> tuple["MomentModel", Ints]:
        """The model after each row has joined the class predicted for it, and those classes."""
        if not len(self.scoring.candidates):
            self.indicators.schema.refuse_infinite(X)
        cells = X.shape[0] * self.indicators.width
        if cells >= _SLOW_CELLS and self.indicators.are_mostly_zeros(X):
            note(
                "evolving MDEM is slow on sparse rows, and on attributes with thousands of labels. "
                f"Frozen ({option('freeze', True)}), it is quick."
            )
        # At order 1 the kernel is quicker with the frozen model's answers to confirm.
        guess = self.moments.order == 1 and not len(scores)
        winners = self.classify(X) if guess else np.zeros(X.shape[0], np.int64)
        run = kernels.evolve.choose(X.shape[0] * self.scoring.terms.size)
        moments = self._row_by_row(run, X, [], winners, scores)
        self._check_scored(X, winners)
        return self._checked(moments, X), winners

    def follow(self, X: Matrix, y: Ints, w: Floats, scores: Floats) -> tuple["MomentModel", Ints]:
        """The model after each row is predicted and then learned, and those predictions."""
        self.indicators.schema.refuse_infinite(X)
        winners = np.zeros(X.shape[0], np.int64)
        run = kernels.follow.choose(2 * len(y) * self.scoring.terms.size)
        model = self._checked(self._row_by_row(run, X, [y, w], winners, scores), X)
        model._check_narrow_ranges()
        model._check_scored(X, winners)
        return model, winners

    def _row_by_row(
        self, run: Callable[..., None], X: Matrix, truth: list[Any], winners: Ints, scores: Floats
    ) -> Moments:
        """A copy of the moments, as a kernel that predicts and learns each row leaves it.

        `truth` has the arrays, such as y, that the kernel takes after X.
        """
        terms, factors = self.scoring.terms.copy(), self.scoring.factors.copy()
        scoring, moments = self.scoring._replace(terms=terms, factors=factors), self.moments.copy()
        for rows in blocks(X.shape[0], 32 * BLOCK_CELLS // (moments.sums.size or 1)):
            given = self.indicators.expand(X[rows]), *(kernel_input(each[rows]) for each in truth)
            squares = scores[rows] if len(scores) else np.empty((1, len(moments.sizes)))
            run(*given, moments, scoring, winners[rows], squares)
        np.sqrt(scores, out=scores)
        return moments

    @cached_property
    def _estimates(self) -> Estimates | None:
        return Estimates.of(self.scoring)

    @cached_property
    def _base(self) -> sparse.BaseRow:
        return sparse.BaseRow.of(self.indicators, self.moments.bounds)

    @cached_property
    def scoring(self) -> Scoring:
        sums, sizes, bounds = self.moments
        if not len(sizes):
            raise DataError("the model has seen no labelled row, so it has no class to predict.")
        self._check_narrow_ranges()
        terms = np.empty((len(sizes), self.indicators.width, self.moments.order + 3))
        can_win = sizes >= SMALLEST_CLASS if sizes.max() >= SMALLEST_CLASS else sizes > 0
        factors, slack = np.empty(self.indicators.width), SLACK if self.scaled else 0.0
        scoring = Scoring(terms, factors, np.flatnonzero(can_win), self.scaled, slack)
        kernels.prepare.choose(2 * terms.size)(sums, bounds, scoring)
        return scoring

    def _checked(self, moments: Moments, X: Matrix) -> "MomentModel":
        """A model with these new moments, unless they overflowed or show an infinite value."""
        model = replace(self, moments=moments)
        wide = model._ranges >= LARGEST_POWER ** (1 / moments.order)
        if wide.any() or not (np.isfinite(moments.sums).all() and moments.sizes.sum() < np.inf):
            self.indicators.schema.refuse_infinite(X)
            overflowed = wide if wide.any() else ~np.isfinite(moments.sums).all(axis=(0, 1))
            self._refuse_scale(int(overflowed.argmax()), "values or weights too large")
        moments.centre()
        return model

    @cached_property
    def _ranges(self) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            ranges: Floats = np.fmax(self.moments.bounds[1] - self.moments.bounds[0], 0.0)
        return ranges

    def _check_narrow_ranges(self) -> None:
        """Refuse a range whose power would underflow. Unscaled, only the widest column counts."""
        ranges, power = self._ranges, self.moments.order * (1 if self.scaled else 2)
        least = LARGEST_POWER ** (-1 / power)
        if not self.scaled and 0 < (weight := float(self.moments.sizes.max())) < 1:
            least /= weight ** (1 / self.moments.order)
        narrow = (ranges > 0) & (ranges <= least)
        if narrow.any() and (self.scaled or narrow[ranges.argmax()]):
            self._refuse_scale(int(narrow.argmax()), "values or weights too small")

    def _refuse_scale(self, column: int, fault: str) -> NoReturn:
        name = self.indicators.schema.titles[int(self.indicators.attributes[column])]
        raise DataError(
            f"{name} has {fault} for moments of order {self.moments.order} in floating point. "
            "Rescale it."
        )

    def _check_scored(self, X: Matrix, winners: Ints) -> None:
        if X.shape[0] and winners[row := winners.argmin()] == UNSCORED:
            self.indicators.schema.refuse_infinite(X)
            raise DataError(
                f"the scores of row index {row} overflow at order {self.moments.order}: its values "
                "are too large, or too far outside the training rows' range. Rescale or drop them."
            )
