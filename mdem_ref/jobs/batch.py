"""Training a saved model and predicting with it, a chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.matching import KnownColumns
from mdem_ref.data.names import find_column, listed, shown
from mdem_ref.data.options import DataOptions
from mdem_ref.data.reading import read_chunks
from mdem_ref.data.selection import checked_weights
from mdem_ref.jobs.saved import Classifier, Saved, new_classifier
from mdem_ref.mdem.estimator import MDEM
from mdem_ref.mdem.rules import SMALLEST_CLASS


def train_model(
    source: StrPath, options: DataOptions, start: str | Saved[Classifier]
) -> tuple[Saved[Classifier], int]:
    """A new model of the learner `start`, or `start` updated; and how many rows it learned."""
    if isinstance(start, str):
        estimator, chunks = new_classifier(start), read_chunks(source, options)
        first = next(chunks)
        model = Saved(start, estimator, KnownColumns.choose(first, options))
    else:
        model, chunks = start, read_chunks(source, start.columns.reading(options))
        first = next(chunks)
    rows = sum(_learn(model, chunk) for chunk in chain([first], chunks))
    if not rows:
        raise DataError("there is no row with a class to learn from.", first.source)
    if len(model.class_weights) < 2:
        cause = f"every row has the class {listed(model.class_weights)}, and a model needs two."
        raise DataError(f"{cause} Add other rows, or check --class.", first.source)
    tiny = [label for label, weight in model.class_weights.items() if weight < SMALLEST_CLASS]
    if isinstance(model.estimator, MDEM) and 0 < len(tiny) < len(model.class_weights):
        warn(f"a class of under {SMALLEST_CLASS:g} rows is never predicted: {listed(tiny)}.")
    return model, rows


def _learn(model: Saved[Classifier], chunk: Dataset) -> int:
    X, y = model.columns.features(chunk, learn=True), model.columns.classes(chunk)
    weights, codes = checked_weights(chunk), y.cat.codes.to_numpy()
    learnable = (codes >= 0) & (weights > 0)
    if learnable.any():
        model.estimator.partial_fit(X, y, weights)
        totals = np.bincount(codes[learnable], weights[learnable])
        for code in np.flatnonzero(totals):
            label = model.columns.target.labels[code]
            model.class_weights[label] = model.class_weights.get(label, 0) + float(totals[code])
    return int(learnable.sum())


@dataclass
class Predictor:
    """Turns chunks into chunks of predictions, and scores those whose class is given."""

    model: Saved[Classifier]
    evolve: bool = False
    scores: bool = False
    carry: Sequence[str] | None = ()  # None carries every column.
    labelled_rows: int = 0
    _right: float = 0.0
    _weight: float = 0.0
    _warned: bool = False

    def __post_init__(self) -> None:
        if self.evolve and not isinstance(self.model.estimator, MDEM):
            raise DataError("--evolve is for mdem1, mdem2, ..., and this model is mdem-auto.")
        if self.evolve and self.scores:
            raise DataError("--scores is for a frozen model. Leave out --evolve or --scores.")
        self._classes = tuple(self.model.estimator.classes_.tolist())

    @property
    def accuracy(self) -> float | None:
        """In per cent, with the rows' weights."""
        return 100 * self._right / self._weight if self._weight else None

    def predict(self, chunk: Dataset) -> Dataset:
        names = chunk.names
        specs = names if self.carry is None else self.carry
        carried = list(dict.fromkeys(find_column(names, spec, chunk.source) for spec in specs))
        estimator, X = self.model.estimator, self.model.columns.features(chunk, learn=False)
        if not len(chunk):
            labels = np.empty(0, object)
        elif self.evolve and isinstance(estimator, MDEM):
            labels = estimator.predict_evolving(X)
        else:
            labels = estimator.predict(X)
        codes = pd.Index(self._classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        if self.model.columns.class_column(chunk) is not None:
            self._score(chunk, codes)
        added: list[tuple[Attribute, Any]] = [
            (Attribute("predicted", "nominal", self._classes), codes)
        ]
        if self.scores:
            added += self._score_columns(X)
        return replace(chunk, sparse=False, comment="", weights=np.ones(len(chunk))).arranged(
            [*carried, *added]
        )

    def _score_columns(self, X: pd.DataFrame) -> list[tuple[Attribute, Any]]:
        estimator = self.model.estimator
        if not hasattr(estimator, "predict_proba"):
            prefix, measure = "displacement", estimator.displacement
        else:
            prefix, measure = "probability", estimator.predict_proba
        scores = measure(X) if len(X) else np.empty((0, len(self._classes)))
        return [(Attribute(f"{prefix}_{c}"), scores[:, j]) for j, c in enumerate(self._classes)]

    def _score(self, chunk: Dataset, predicted: Any) -> None:
        actual = self.model.columns.given_classes(chunk).cat.codes.to_numpy()
        weights = checked_weights(chunk)
        self.labelled_rows += int(np.sum(actual >= 0))
        self._weight += float(weights[actual >= 0].sum())
        self._right += float(weights[actual == predicted].sum())
        unseen = np.flatnonzero(actual >= len(self._classes))
        if len(unseen) and not self._warned:
            self._warned = True
            label = shown(self.model.columns.target.labels[actual[unseen[0]]])
            cause = f"the class {label} was not seen in training, so its rows count as wrong."
            warn(cause, chunk.source, int(chunk.lines[unseen[0]]))
