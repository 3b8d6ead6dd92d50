"""`StreamModel`: the loop of `stream`, for rows that arrive while a program runs."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.columns import as_weights
from mdem_ref.core.errors import DataError
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.layout import Layout
from mdem_ref.core.locking import Synchronised
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.evaluation.stream.auto_window import AutoWindow, start_pipeline
from mdem_ref.evaluation.stream.design import Prequential
from mdem_ref.evaluation.stream.pipeline import Block, Pipeline
from mdem_ref.learners.filters import NO_FILTER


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
        self._layout = Layout.declare(classes, nominal)
        self._started: tuple[Schema, Pipeline | AutoWindow] | None = None
        self.kept_: Bools = np.empty(0, dtype=np.bool_)

    def test_then_train(self, X: Any, y: Any, sample_weight: Any = None) -> NDArray[Any]:
        """Predict each row from the earlier ones, then learn it. None where there is no model."""
        pipeline, block = self._read(X, y, sample_weight)
        prediction, self.kept_, *_ = pipeline.step(block)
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
        (schema, pipeline), values = self._started, self._layout.read(X)
        rows = Examples(schema, values, np.full(len(values), NO_LABEL), np.ones(len(values)))
        no_row = np.zeros(len(rows), dtype=np.bool_)
        return self._labels(pipeline.model.test_then_train(rows, learn=no_row).codes)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Pipeline | AutoWindow, Block]:
        layout, values, codes = self._layout.read_labelled(X, y)
        weights: Floats = as_weights(sample_weight, len(codes))
        if self._started is None:
            schema = _schema(layout)
            self._started = schema, start_pipeline(self._entry, schema, self._design.schedule)
            self._layout = layout
        else:
            _refuse_new_labels(self._layout, layout)
        schema, pipeline = self._started
        return pipeline, Block.of(Examples(schema, values, codes, weights))

    def _labels(self, codes: Ints) -> NDArray[Any]:
        labels = self._layout.classes.array
        if (codes == NO_LABEL).any():
            labels = np.array([*self._layout.classes.values, None], dtype=object)
        return np.asarray(labels[codes])


def _schema(layout: Layout) -> Schema:
    if len(layout.classes) < 2:
        raise DataError("the first rows show fewer than two classes. Name them all with classes=.")

    def nominal(name: str, labels: int) -> Attribute:
        return Attribute(name, "nominal", tuple(map(str, range(labels))))

    attributes = tuple(
        Attribute(f"x{column}") if labels is None else nominal(f"x{column}", len(labels))
        for column, labels in enumerate(layout.labels)
    )
    return Schema("stream", attributes, nominal("class", len(layout.classes)), len(attributes))


def _refuse_new_labels(first: Layout, now: Layout) -> None:
    if now.classes.values != first.classes.values:
        new = next(label for label in now.classes.values if label not in first.classes.codes)
        raise DataError(f"the class {new!r} was not in the first rows. Name all with classes=.")
    for column, (was, labels) in enumerate(zip(first.labels, now.labels, strict=True)):
        if labels != was:
            raise DataError(
                f"{first.describe(column)} has a label that was not in the first rows. "
                "Make it a Categorical with all its labels from the start."
            )
