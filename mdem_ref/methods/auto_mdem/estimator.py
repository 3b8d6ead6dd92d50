"""AutoMDEM: a blend of classifiers that are built from a bounded summary of the rows."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.columns import as_mask
from mdem_ref.base.errors import DataError, note
from mdem_ref.base.migrations import auto_mdem_1_to_2, with_one_schema
from mdem_ref.base.options import whole_number
from mdem_ref.base.saving import State
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.base.sparse import dense, is_sparse
from mdem_ref.methods.auto_mdem.blend import LeaveOneOutBlend
from mdem_ref.methods.auto_mdem.sample import Sample, dense_hashes
from mdem_ref.methods.auto_mdem.summary import (
    ROWS_FOR_TREES,
    SAMPLE_SIZE,
    Recoding,
    Summary,
    check_size,
    learned_state,
    restored,
    with_sparse_rows,
)
from mdem_ref.methods.base import NOTHING_LEARNED, ProbabilityClassifier
from mdem_ref.runtime.kernels import blocks
from mdem_ref.runtime.threads import one_thread

_CELLS_AT_ONCE = 500_000
_LARGEST = 1e300  # The difference of any two values must be a float too.
_HEAVIEST = 1e200  # Leaves room for sums of weights times squares.


class AutoMDEM(ProbabilityClassifier):
    """A classifier with MDEM's bounded state and linear training, which needs no tuning.

    It blends regularised discriminant analysis and naive Bayes, from the moments of all rows, with
    flexible classifiers on a bounded sample: kernel ridge regression on small data, and boosted
    and randomised trees on more. It is not from the MDEM paper.

    Args:
        half_life: A row's weight halves with every so many later rows. None forgets nothing.
        sample_size: None lets the sample grow with the data to 100,000 rows, or keeps 400 if there
            is a half-life. A number keeps that many for the kernel, whose time grows with the cube
            of it, and grows no trees.
        classes, nominal: As for MDEM, whose rules for X, y and weights hold here too.

    >>> model = AutoMDEM().fit([[1.0], [1.2], [3.0], [3.1]], ["low", "low", "high", "high"])
    >>> model.predict([[1.1], [2.9]]).tolist()
    ['low', 'high']
    """

    _kind = "AutoMDEM"
    _migrations = (auto_mdem_1_to_2, with_one_schema)
    _learning_only = ("rows", "margins", "comoments", "sample", "large_sample", "waiting")
    _leaves_out_ids = True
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
        self._keep(self._schema, *self._moved_to(self._schema))

    @property
    def rows_held(self) -> int:
        """How many of the training rows its saved file holds: the kernel's, if that has weight."""
        return self._blend().rows_held if self._can_predict else 0

    @property
    def _rows_held_earlier(self) -> int:
        large = self._summary.large
        samples = self._summary.sample, self._waiting, *([large.drawn] if large else [])
        return len({row for each in samples for row in zip(each.hashes, each.y, strict=True)})

    @property
    def _lone_labels(self) -> int:
        if self._loaded:
            return int(self._loaded[0]["learned"].get("lone_labels", 0))
        tables = self._whole().marginals.labels.values()
        return sum(int(((t.sum(0) <= 1) & (np.count_nonzero(t, 0) == 1)).sum()) for t in tables)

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
        if other._schema.width:
            self._require_learning_state()
            other._require_learning_state()
            schema, places = self._schema.union(other._schema)
            summary, waiting = self._moved_to(schema)
            later = Recoding(other._schema, schema, places).summary(other._whole())
            summary = summary.learned(waiting)
            both = summary.merged(later)
            if not both.large and (summary.large or later.large) and both.rows > ROWS_FOR_TREES:
                note(f"one model has sample_size={SAMPLE_SIZE}, so the merged one grows no trees.")
            self.sample_size = self.sample_size or other.sample_size
            self._ranges = self._merged_ranges(other, places)
            self._outdate_facts()
            self._keep(schema, both)
        return self

    @one_thread()
    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`. A class with no rows has 0."""
        matrix = self._schema.encode(X).matrix
        return self._blend().probabilities(matrix)

    @one_thread()
    def test_then_train_proba(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None, *, asked: Any = None
    ) -> Floats:
        """As `test_then_train`, but return (rows, classes), in the order of `classes_` afterwards.

        Until a row has been learned, all classes are equally likely. With the mask `asked`, only
        the rows that it marks are predicted and returned.

        Blending anew after each row would be slow, so rows wait and take effect in groups. Where
        a group ends depends on how many rows were learned, and not on the calls that brought them.
        These predictions use the kernel, and never trees, which take too long to grow anew.
        """
        batch = self._stream_batch(X, y, sample_weight, learn)
        batch = replace(batch, matrix=batch.X)
        schema, X, y, remaining = batch.schema, batch.X, batch.y, _rows_to_learn(batch)
        asked = np.ones(len(y), bool) if asked is None else as_mask(asked, "asked", len(y))
        if schema is not self._schema:
            self._keep(schema, *self._moved_to(schema))
        classes, start = len(schema.classes), 0
        predicted = np.full((len(y), classes), 1 / classes)
        while start < len(y):
            room = max(self._group_size() - len(self._waiting), 1)
            group, remaining = remaining[:room], remaining[room:]
            end = group[-1] + 1 if len(group) == room else len(y)
            if self._summary.rows and len(rows := start + np.flatnonzero(asked[start:end])):
                predicted[rows] = self._blend(for_stream=True).probabilities(X[rows])
            waiting = self._waiting.joined(_sample_of(batch, group))
            if len(group) == room:
                self._keep(self._schema, self._summary.learned(waiting))
            elif len(group):
                self._waiting = waiting
                self._blends.pop(False, None)
            start = end
        return np.asarray(predicted[asked])

    def _group_size(self) -> int:
        most = min(self._summary.sample_size, (self.half_life or math.inf) / 2)
        return max(int(min(self._summary.rows / 8, most)), 1)

    @property
    def _can_predict(self) -> bool:
        return self._summary.rows > 0 or False in self._blends

    @one_thread()
    def _learn(self, known: Schema, batch: Examples) -> None:
        schema, X, y, weights = batch.schema, batch.matrix, batch.y, batch.weights
        if known.width:
            summary, waiting = self._moved_to(schema)
            summary = summary.learned(waiting)
        else:
            summary = self._empty(schema)
        chosen = _rows_to_learn(batch)
        size = max(_CELLS_AT_ONCE // schema.width, summary.sample_size)
        for block in blocks(len(chosen), size):
            # Marginals and a small sample, all that wide data gets, can be learned without zeros.
            if is_sparse(X) and not (summary.comoments or summary.large or summary.half_life):
                rest = chosen[block.start :]
                rows = X[rest]
                rows.data = rows.data.clip(-_LARGEST, _LARGEST)
                summary = with_sparse_rows(summary, schema, rows, y[rest], weights[rest], size)
                break
            summary = summary.learned(_sample_of(batch, chosen[block]))
        self._keep(schema, summary)

    def _keep(self, schema: Schema, summary: Summary, waiting: Sample | None = None) -> None:
        self._schema, self._summary = schema, summary
        self._waiting = waiting or Sample.empty(schema.width)
        # The blend for streams (True), and the one for `predict`, which has the waiting rows too.
        self._blends: dict[bool, LeaveOneOutBlend] = {}

    def _empty(self, schema: Schema) -> Summary:
        return Summary.empty(schema, self.sample_size, self.half_life)

    def _moved_to(self, schema: Schema) -> tuple[Summary, Sample]:
        if not self._schema.width:
            return self._empty(schema), Sample.empty(schema.width)
        if schema is self._schema:
            return self._summary, self._waiting
        check_size(schema)
        recoding = Recoding(self._schema, schema)
        return recoding.summary(self._summary), recoding.sample(self._waiting)

    def _whole(self) -> Summary:
        return self._summary.learned(self._waiting)

    def _blend(self, *, for_stream: bool = False) -> LeaveOneOutBlend:
        """The blend. It is built when first needed, so learning in small steps stays cheap."""
        if for_stream not in self._blends:
            summary = self._summary if for_stream else self._whole()
            if not summary.rows:
                raise DataError(NOTHING_LEARNED)
            dates = [j for j, each in enumerate(self._schema.attributes) if each.kind == "date"]
            with one_thread():
                self._blends[for_stream] = LeaveOneOutBlend(summary, dates, trees=not for_stream)
        return self._blends[for_stream]

    def __getstate__(self) -> dict[str, Any]:
        """With the predictor, less what it was built from."""
        blend, kind = self._blends.get(False), LeaveOneOutBlend
        return vars(self) | {
            "_blends": {False: kind.from_state(kind.state_of(blend))} if blend else {}
        }

    def _learned_state(self) -> State:
        predictor = LeaveOneOutBlend.state_of(self._blend()) if self._can_predict else None
        fitted = {"predictor": predictor, "lone_labels": self._lone_labels}
        return learned_state(self._summary, self._waiting) | fitted

    def _restore(self, learned: State) -> None:
        schema, empty = self._schema, self._empty(self._schema)
        # Up to release 0.2 no predictor was saved. It is then built when first needed.
        blend = learned.get("predictor") and LeaveOneOutBlend.from_state(learned["predictor"])
        if blend and blend.probabilities(np.full((1, schema.width), np.nan)).size != len(
            schema.classes
        ):
            raise ValueError("its predictor does not fit its classes")
        has_summary = not learned.keys().isdisjoint(self._learning_only)
        self._keep(schema, *(restored(learned, schema, empty) if has_summary else (empty,)))
        if blend:
            self._blends[False] = blend


def _rows_to_learn(batch: Examples) -> Ints:
    chosen = np.flatnonzero(learnable(batch))
    if batch.weights[chosen].max(initial=0) > _HEAVIEST:
        raise DataError(f"a weight is over AutoMDEM's limit of {_HEAVIEST:g}. Scale them down.")
    return chosen


def _sample_of(batch: Examples, rows: Ints) -> Sample:
    X = dense(batch.matrix[rows]).clip(-_LARGEST, _LARGEST)
    return Sample(X, batch.y[rows], batch.weights[rows], dense_hashes(X, batch.schema))


def _checked_half_life(half_life: Any) -> float | None:
    if half_life is None or half_life == math.inf:
        return None
    if isinstance(half_life, bool) or not isinstance(half_life, Real) or not float(half_life) >= 1:
        raise DataError(f"half_life must be a number of rows, at least 1, not {half_life!r}.")
    return float(half_life)
