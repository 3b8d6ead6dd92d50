"""AutoMDEM as users call it."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.columns import as_mask, as_weights
from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.estimator import Estimator
from mdem_ref.core.kernels import blocks
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.layout import Layout
from mdem_ref.core.parameters import whole_number
from mdem_ref.core.saving import State
from mdem_ref.core.sparse import Matrix, dense, is_sparse
from mdem_ref.core.threads import one_thread
from mdem_ref.mdem.auto import sparse
from mdem_ref.mdem.auto.blend import Blend
from mdem_ref.mdem.auto.recoding import Recoding
from mdem_ref.mdem.auto.sample import Sample
from mdem_ref.mdem.auto.state import (
    restored_sample,
    restored_summary,
    sample_state,
    summary_state,
    with_no_large_sample,
)
from mdem_ref.mdem.auto.summary import ROWS_FOR_TREES, SAMPLE_SIZE, Summary, check_size

_STREAM = -1
_ROUNDING = 1e-9  # Classes that differ by less tie, and the first wins.
_CELLS_AT_ONCE = 500_000
_LARGEST = 1e300  # The difference of any two values must be a float too.
_HEAVIEST = 1e200  # Leaves room for sums of weights times squares.


class AutoMDEM(Estimator):
    """A classifier with MDEM's bounded state and linear training, which needs no tuning.

    It blends regularised discriminant analysis and naive Bayes, from the moments of all rows, with
    a flexible classifier on a bounded sample: kernel ridge regression on up to 2,000 distinct rows
    of data, and randomised trees on more. It is not from the MDEM paper.

    Args:
        half_life: A row's weight halves with every so many later rows. None forgets nothing.
        sample_size: None lets the sample grow with the data to 30,000 rows, or keeps 400 if there
            is a half-life. A number keeps that many for the kernel, whose time grows with the cube
            of it, and grows no trees.
        classes, nominal: As for MDEM, whose rules for X, y and weights hold here too.

    >>> model = AutoMDEM().fit([[1.0], [1.2], [3.0], [3.1]], ["low", "low", "high", "high"])
    >>> model.predict([[1.1], [2.9]]).tolist()
    ['low', 'high']
    """

    _kind = "AutoMDEM"
    _migrations = (with_no_large_sample,)
    _summary: Summary
    _waiting: Sample  # Rows of a stream that have yet to enter the summary.

    def __init__(
        self,
        *,
        half_life: float | None = None,
        sample_size: int | None = None,
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        super().__init__(classes, nominal)
        self.half_life = _checked_half_life(half_life)
        if sample_size is not None:
            sample_size = whole_number("sample_size", sample_size, 2, 8192)
        self.sample_size = sample_size
        self._keep(self._layout, *self._moved_to(self._layout))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows alone. X is (rows, attributes); NaN or None is missing, in y too."""
        layout, matrix, codes = self._declared.read_labelled_matrix(X, y)
        weights = as_weights(sample_weight, len(codes))
        return self._learn(layout, self._empty(layout), matrix, codes, weights)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows too. They may bring new classes and labels."""
        layout, matrix, codes = self._layout.read_labelled_matrix(X, y)
        weights = as_weights(sample_weight, len(codes))
        summary, waiting = self._moved_to(layout)
        return self._learn(layout, summary.learned(waiting), matrix, codes, weights)

    def merge(self, other: "AutoMDEM") -> Self:
        """Take in what `other` has learned, as if its rows had come after this model's.

        If one model has `sample_size=400` and the other None, the result has 400.
        """
        if not isinstance(other, AutoMDEM):
            raise DataError(f"an AutoMDEM can merge only another, not {type(other).__name__}.")
        for name in "half_life", "sample_size":
            if getattr(self._summary, name) != getattr(other._summary, name):
                mine, theirs = getattr(self, name), getattr(other, name)
                raise DataError(f"{name} is {mine} in one model and {theirs} in the other.")
        if other._layout.width:
            layout, places = self._layout.union(other._layout)
            summary, waiting = self._moved_to(layout)
            later = Recoding(other._layout, layout, places).summary(other._whole())
            summary = summary.learned(waiting)
            both = summary.merged(later)
            if not both.large and (summary.large or later.large) and both.rows > ROWS_FOR_TREES:
                warn(f"one model has sample_size={SAMPLE_SIZE}, so the merged one grows no trees.")
            self.sample_size = self.sample_size or other.sample_size
            self._keep(layout, both)
        return self

    @one_thread()
    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row. The model does not change."""
        matrix = self._layout.read_matrix(X)
        return self._layout.classes.decode(self._blend().predict(matrix))

    @one_thread()
    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`. A class with no rows has 0."""
        matrix = self._layout.read_matrix(X)
        return self._blend().probabilities(matrix)

    def test_then_train(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> NDArray[Any]:
        """Predict each row from earlier rows alone; then learn it, unless `learn` is False there.

        Blending anew after each row would be slow, so rows wait and take effect in batches. Where
        a batch ends depends on how many rows were learned, and not on the calls that brought them.
        A model that has learned nothing yet needs `classes`, and predicts the first of them.
        These predictions use the kernel, and never trees, which take too long to grow anew.
        """
        probabilities = self.test_then_train_proba(X, y, sample_weight, learn)
        is_best = probabilities >= probabilities.max(axis=1, keepdims=True) * (1 - _ROUNDING)
        return self._layout.classes.decode(is_best.argmax(axis=1))

    def test_then_train_proba(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None, *, asked: Any = None
    ) -> Floats:
        """As `test_then_train`, but return (rows, classes), in the order of `classes_` afterwards.

        Until a row has been learned, all classes are equally likely. With the mask `asked`, only
        the rows that it marks are predicted and returned.
        """
        if not (self._summary.rows or self.classes):
            raise DataError("to start a stream, name the classes: AutoMDEM(classes=[...]).")
        layout, matrix, codes = self._layout.read_labelled(X, y)
        weights = as_weights(sample_weight, len(codes))
        chosen = _learnable(codes, weights)
        if learn is not None:
            chosen &= as_mask(learn, "learn", len(codes))
        _check_weights(weights[chosen])
        asked = np.ones(len(codes), bool) if asked is None else as_mask(asked, "asked", len(codes))
        if layout is not self._layout:
            self._keep(layout, *self._moved_to(layout))
        return self._follow(matrix, codes, weights, chosen, asked)

    @one_thread()
    def _follow(self, X: Floats, y: Ints, weights: Floats, chosen: Bools, asked: Bools) -> Floats:
        classes = len(self._layout.classes)
        predicted = np.full((len(y), classes), 1 / classes)
        remaining, start = np.flatnonzero(chosen), 0
        while start < len(y):
            room = max(self._batch_size() - len(self._waiting), 1)
            batch, remaining = remaining[:room], remaining[room:]
            end = batch[-1] + 1 if len(batch) == room else len(y)
            if self._summary.rows and len(rows := start + np.flatnonzero(asked[start:end])):
                predicted[rows] = self._blend(for_stream=True).probabilities(X[rows])
            waiting = self._waiting.joined(_rows(X, y, weights, batch, self._layout))
            if len(batch) == room:
                self._keep(self._layout, self._summary.learned(waiting))
            else:
                self._waiting = waiting
            start = end
        return predicted[asked]

    def _batch_size(self) -> int:
        most = min(self._summary.sample_size, (self.half_life or math.inf) / 2)
        return max(int(min(self._summary.rows / 8, most)), 1)

    @one_thread()
    def _learn(self, layout: Layout, summary: Summary, X: Matrix, y: Ints, weights: Floats) -> Self:
        chosen = np.flatnonzero(_learnable(y, weights))
        _check_weights(weights[chosen])
        size = max(_CELLS_AT_ONCE // layout.width, summary.sample_size)
        for block in blocks(len(chosen), size):
            if is_sparse(X) and sparse.skips_zeros(summary):
                rest = chosen[block.start :]
                rows = X[rest]
                rows.data = rows.data.clip(-_LARGEST, _LARGEST)
                summary = sparse.learned(summary, layout, rows, y[rest], weights[rest], size)
                break
            summary = summary.learned(_rows(X, y, weights, chosen[block], layout))
        self._keep(layout, summary)
        return self

    def _keep(self, layout: Layout, summary: Summary, waiting: Sample | None = None) -> None:
        self._layout, self._summary = layout, summary
        self._waiting = waiting or Sample.empty(layout.width)
        self._blends: dict[
            int, Blend
        ] = {}  # By the waiting rows that each has learned, or _STREAM.

    def _empty(self, layout: Layout) -> Summary:
        return Summary.empty(layout, self.sample_size, self.half_life)

    def _moved_to(self, layout: Layout) -> tuple[Summary, Sample]:
        if not self._layout.width:
            return self._empty(layout), Sample.empty(layout.width)
        if layout is self._layout:
            return self._summary, self._waiting
        check_size(layout)
        recoding = Recoding(self._layout, layout)
        return recoding.summary(self._summary), recoding.sample(self._waiting)

    def _whole(self) -> Summary:
        return self._summary.learned(self._waiting)

    def _blend(self, *, for_stream: bool = False) -> Blend:
        """Built when first needed, so that learning in many small steps stays cheap."""
        key = _STREAM if for_stream else len(self._waiting)
        if (blend := self._blends.get(key)) is None:
            summary = self._summary if for_stream else self._whole()
            if not summary.rows:
                raise DataError("the model has learned no row with both a class and a weight.")
            blend = Blend(summary, trees=not for_stream)
            others = {k: each for k, each in self._blends.items() if k == _STREAM}
            self._blends = others | {key: blend}
        return blend

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_blends": {}}

    def _learned_state(self) -> State:
        return summary_state(self._summary) | {"waiting": sample_state(self._waiting)}

    def _restore(self, learned: State) -> None:
        summary = restored_summary(learned, self._layout, self._empty(self._layout))
        self._keep(self._layout, summary, restored_sample(learned["waiting"], self._layout))


def _learnable(y: Ints, weights: Floats) -> Bools:
    learnable: Bools = (y != NO_LABEL) & (weights > 0)
    return learnable


def _check_weights(weights: Floats) -> None:
    if weights.max(initial=0) > _HEAVIEST:
        raise DataError(f"a weight is over AutoMDEM's limit of {_HEAVIEST:g}. Scale them down.")


def _rows(X: Matrix, y: Ints, weights: Floats, chosen: Ints, layout: Layout) -> Sample:
    return Sample.of(dense(X[chosen]).clip(-_LARGEST, _LARGEST), y[chosen], weights[chosen], layout)


def _checked_half_life(half_life: Any) -> float | None:
    if half_life is None or half_life == math.inf:
        return None
    if isinstance(half_life, bool) or not isinstance(half_life, Real) or not float(half_life) >= 1:
        raise DataError(f"half_life must be a number of rows, at least 1, not {half_life!r}.")
    return float(half_life)
