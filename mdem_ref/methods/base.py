"""What the classifiers offer alike, and what the filters do; and the refusal of data too large."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints, first_highest
from mdem_ref.base.columns import as_mask, as_pandas, distinct_texts, is_frame
from mdem_ref.base.errors import DataError
from mdem_ref.base.estimator import Estimator
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.base.sparse import stacked
from mdem_ref.base.threshold import Threshold

_MOST_ATTRIBUTES = 10_000

NOTHING_LEARNED = "the model has learned no row with both a class and a weight."


def check_size(method: str, width: int, classes: int, most_classes: int, most_cells: int) -> None:
    """Raise DataError for too many attributes, classes, or cells: their product."""
    if width > _MOST_ATTRIBUTES:
        raise DataError(
            f"{method} takes at most {_MOST_ATTRIBUTES:,} attributes, not {width:,}. "
            "Leave some out."
        )
    if classes > (most := min(most_classes, most_cells // width)):
        raise DataError(
            f"with {width:,} attributes {method} takes at most {most:,} classes, "
            f"not {classes:,}. Check that the right column is the class."
        )


class Classifier(Estimator):
    """The base of classifiers, which learn from whole tables and from streams."""

    _finds_infinities: ClassVar[bool] = False  # If so, encoding need not look for them.
    _implies_ranges: ClassVar[bool] = False  # If so, `_training_ranges` needs no count of its own.
    _leaves_out_ids: ClassVar[bool] = False  # If so, `fit` leaves out mostly distinct text.

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn these rows. NaN or None is missing, in y too."""
        self._learn(self._declared, batch := self._whole_batch(X, y, sample_weight))
        self._loaded = None
        self._count(self._declared, batch)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows too, after the others. They may bring new classes and labels."""
        self._require_learning_state()
        self._learn(known := self._schema, batch := self._batch(known, X, y, sample_weight))
        self._count(known, batch)
        return self

    def _batch(self, known: Schema, X: Any, y: Any, sample_weight: Any) -> Examples:
        is_checked = not self._finds_infinities
        return known.encode(X, y, sample_weight, learn=True, check_finite=is_checked)

    def _whole_batch(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        """All the rows there are. A stream's first few could not tell labels from ids."""
        known = self._declared
        if self._leaves_out_ids and not known.coded:  # `nominal` counts on the columns' places.
            known = replace(known, left_out=distinct_texts(X := as_pandas(X)))
        return self._batch(known, X, y, sample_weight)

    def _stream_batch(self, X: Any, y: Any, sample_weight: Any, learn: Any) -> Examples:
        """Rows to predict and then learn, where the mask `learn` allows."""
        self._require_learning_state()
        if not (self.classes or self._can_predict):
            raise DataError(f"to start a stream, name the classes: {self._kind}(classes=[...]).")
        batch = self._batch(self._schema, X, y, sample_weight)
        if learn is not None:
            batch = replace(batch, weights=batch.weights * as_mask(learn, "learn", len(batch.y)))
        self._count(self._schema, batch)
        return batch

    def _count(self, known: Schema, batch: Examples) -> None:
        """Add the batch to the ranges of what was learned under `known`."""
        words = batch.schema.vocabulary
        if not known.width:
            is_counted = not (self._implies_ranges or words)
            self._facts, self._ranges = {}, Ranges.empty(batch.schema.width) if is_counted else None
        self._outdate_facts()
        if self._ranges:
            X = (rows := batch if (used := learnable(batch)).all() else batch.take(used)).matrix
            if words:  # Their texts count as present.
                texts = np.zeros((X.shape[0], len(words.words)))
                X = stacked([X[:, : -len(words.attributes)], texts], axis=1)
            self._ranges = self._ranges.including(X, rows)

    def _merged_ranges(self, other: "Classifier", places: list[int]) -> Ranges | None:
        """The ranges of both, if they are known. `places` are these columns among the other's."""
        mine, theirs = self._training_ranges(), other._training_ranges()
        if not (mine and theirs and len(mine.low) == len(theirs.low)):
            return None if self._schema.width else theirs
        places = places[: len(mine.low)]  # Less any words'.
        return mine.plus(theirs, places) if max(places) < len(places) else None

    @property
    @abstractmethod
    def _can_predict(self) -> bool:
        """Whether it has learned enough to name a class."""

    @abstractmethod
    def _learn(self, known: Schema, batch: Examples) -> None:
        """Add the batch to what was learned under `known`: nothing, if that has no columns."""


class ProbabilityClassifier(Classifier):
    """A classifier that predicts the likeliest class. Of those that tie, the first wins."""

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, unless there is a `threshold_`. Nothing changes."""
        return self._decided(self.predict_proba(X))

    def test_then_train(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> NDArray[Any]:
        """Predict each row from earlier rows alone; then learn it, unless `learn` is False there.

        A model that has learned nothing yet needs `classes`, and predicts the first of them.
        """
        return self._decided(self.test_then_train_proba(X, y, sample_weight, learn))

    @property
    def threshold_(self) -> tuple[Any, float] | None:
        """The class, and the probability from which it wins, that `mdem train --decide` chose."""
        rule = Threshold.saved(self._facts.get("decision"), classes := self._schema.classes)
        return (classes[rule.code], rule.least) if rule else None

    def _decided(self, probabilities: Floats) -> NDArray[Any]:
        if rule := Threshold.saved(self._facts.get("decision"), self._schema.classes):
            return self._schema.classes.decode(rule.decide(probabilities))
        return self._likeliest(probabilities)

    def _likeliest(self, probabilities: Floats) -> NDArray[Any]:
        return self._schema.classes.decode(first_highest(probabilities))

    @abstractmethod
    def predict_proba(self, X: Any) -> Floats: ...

    @abstractmethod
    def test_then_train_proba(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> Floats: ...


class Verdicts(NamedTuple):
    """What a filter says of each row: whether to keep it, and why."""

    keep: Bools
    scores: Floats  # (rows, classes) in the order of `classes_`. The highest wins.
    suggested: NDArray[Any]  # A purged row's best class; a kept row's own label, or None.


class NoiseFilter(Estimator):
    """The base of label-noise filters. A filter judges each row by the rows before it."""

    def filter(self, X: Any, y: Any) -> Bools:
        """True for each row to keep. A row with no label is always kept."""
        return self._judge_rows(*self._read(X, y))[0]

    def filter_one(self, row: Any, label: Any) -> bool:
        """Whether to keep this row, given as a list of values, a Series or a frame of one row."""
        if isinstance(row, Mapping):
            raise DataError("give the row as a list of values or a pandas Series, not a dict.")
        if isinstance(row, np.ndarray):
            rows: Any = row[None]
        elif not is_frame(rows := as_pandas(row)):
            rows = row.to_frame().T if hasattr(row, "iloc") else [rows]
        return bool(self.filter(rows, [label])[0])

    def judge(self, X: Any, y: Any) -> Verdicts:
        """Like `filter`, with the reasons: `keep`, `scores` and `suggested`."""
        keep, scores, codes = self._judge_rows(*self._read(X, y))
        labels = self._schema.classes.array
        if (codes == NO_LABEL).any():
            labels = np.append(labels.astype(object), np.array([None]))
        return Verdicts(keep, scores, labels[codes])

    def _read(self, X: Any, y: Any) -> tuple[Floats, Ints]:
        rows = self._schema.encode(X, y, learn=True)
        X = rows.X  # This may refuse sparse rows, and so comes before any change.
        if rows.schema is not self._schema:
            self._move_to(rows.schema)
        self._ranges = None  # Only `mdem clean` keeps them for a filter.
        self._outdate_facts()
        return X, rows.y

    @abstractmethod
    def _move_to(self, schema: Schema) -> None:
        """Take up the first schema, or one with more labels or classes."""

    @abstractmethod
    def _judge_rows(self, rows: Floats, codes: Ints) -> tuple[Bools, Floats, Ints]:
        """Each row's verdict, scores and suggested class code."""
