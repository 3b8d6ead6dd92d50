"""`StreamModel`: the loop of `stream`, for rows that arrive while a program runs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Ints
from mdem_ref.base.errors import DataError
from mdem_ref.base.estimator import Synchronised
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Schema
from mdem_ref.evaluation.prequential.design import Prequential
from mdem_ref.evaluation.prequential.pipeline import AutoWindow, Block, Pipeline, start_pipeline
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.runtime.timing import Stopwatch


class StreamModel(Synchronised):
    """Any learner behind any filter, fed rows in any portions and usable between them.

    The classes, and the labels of nominal columns, are fixed by the first rows. Declare them with
    pandas Categoricals, or with `classes` and `nominal` as for MDEM. It can be copied and pickled,
    unless its learner is Weka's.

    Attributes:
        kept_: For each row of the latest call that learned, whether the filter kept it.

    >>> model = StreamModel("mdem1", filter="local", classes=["low", "high"])
    >>> model = model.partial_fit([[1.0], [2.0], [8.0], [9.0]], ["low", "low", "high", "high"])
    >>> model.predict([[1.5], [7.0]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        learner: Any,
        *,
        filter: str = NO_FILTER,
        window: int | Literal["auto"] = Prequential.window,
        refit: int = Prequential.refit,
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        super().__init__()
        self._design = Prequential(window=window, refit=refit)
        self._entry = self._design.lineup([learner], [filter])[-1]
        self._schema = Schema.declare(classes, nominal)
        self._started: tuple[Schema, Pipeline | AutoWindow] | None = None
        self.kept_: Bools = np.empty(0, dtype=np.bool_)

    def test_then_train(self, X: Any, y: Any, sample_weight: Any = None) -> NDArray[Any]:
        """Predict each row from the earlier ones, then learn it. None where there is no model."""
        pipeline, block = self._read(X, y, sample_weight)
        prediction, self.kept_, _ = pipeline.step(block)
        return self._labels(prediction.codes)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rows that the filter keeps."""
        pipeline, block = self._read(X, y, sample_weight)
        self.kept_ = pipeline.step(block, test=False).keep
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The classes by the model as it stands. Asking changes nothing."""
        if self._started is None:
            raise DataError("the model has seen no rows. Call partial_fit first.")
        (schema, pipeline), rows = self._started, self._schema.encode(X)
        rows = replace(rows, schema=schema, matrix=rows.X)
        no_row = np.zeros(len(rows), dtype=np.bool_)
        return self._labels(pipeline.model.test_then_train(rows, learn=no_row).codes)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Pipeline | AutoWindow, Block]:
        rows = self._schema.encode(X, y, sample_weight, learn=True)
        if self._started is None:
            if len(rows.schema.classes) < 2:
                cause = "the first rows show fewer than two classes. Name them all with classes=."
                raise DataError(cause)
            schema = rows.schema.for_learners()
            pipeline = start_pipeline(self._entry, schema, self._design, Stopwatch(), None)
            self._started = schema, pipeline
            self._schema = rows.schema
        else:
            _refuse_new_labels(self._schema, rows.schema)
        schema, pipeline = self._started
        return pipeline, Block.of(replace(rows, schema=schema, matrix=rows.X))

    def _labels(self, codes: Ints) -> NDArray[Any]:
        labels = self._schema.classes.array
        if (codes == NO_LABEL).any():
            labels = np.array([*self._schema.classes, None], dtype=object)
        return np.asarray(labels[codes])


def _refuse_new_labels(first: Schema, now: Schema) -> None:
    if now.classes != first.classes:
        new = next(label for label in now.classes if label not in first.classes.codes)
        raise DataError(f"the class {new!r} was not in the first rows. Name all with classes=.")
    for column, (was, labels) in enumerate(zip(first.labels, now.labels, strict=True)):
        if labels != was:
            raise DataError(
                f"{first.titles[column]} has a label that was not in the first rows. "
                "Make it a Categorical with all its labels from the start."
            )
