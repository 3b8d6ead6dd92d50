"""Predicting a file's classes with a saved model, a chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.names import find_column, shown
from mdem_ref.data.options import DataOptions
from mdem_ref.data.reading import read_chunks
from mdem_ref.data.selection import checked_weights
from mdem_ref.data.writing import choose_format, open_writer
from mdem_ref.jobs.saved import Saved, load_model


@dataclass
class Predictions:
    """How many rows were predicted, and how well where their class was given."""

    rows: int = 0
    labelled_rows: int = 0
    labelled_weight: float = 0.0
    right_weight: float = 0.0

    @property
    def accuracy(self) -> float | None:
        """In per cent, with the rows' weights."""
        return 100 * self.right_weight / self.labelled_weight if self.labelled_weight else None


def predict(
    model: StrPath,
    source: StrPath,
    output: StrPath,
    options: DataOptions,
    *,
    carry: Sequence[str] | None = (),
    scores: bool = False,
    evolve: bool = False,
    to: str | None = None,
    keep_formulas: bool = False,
) -> Predictions:
    """Write the class of each row after the columns to `carry`, which are all if it is None."""
    format_name = choose_format(output, to, "csv")
    predictor = Predictor(load_model(model), evolve, scores, carry)
    with open_writer(output, format_name, keep_formulas=keep_formulas) as write:
        for chunk in read_chunks(source, predictor.model.columns.reading(options)):
            write(predictor.predict(chunk))
    return predictor.result


@dataclass
class Predictor:
    """Turns chunks into chunks of predictions, and scores those whose class is given."""

    model: Saved
    evolve: bool = False
    scores: bool = False
    carry: Sequence[str] | None = ()  # None carries every column.
    result: Predictions = field(default_factory=Predictions)
    _warned: bool = False

    def __post_init__(self) -> None:
        if self.evolve and not hasattr(self.model.estimator, "predict_evolving"):
            raise DataError(
                f"--evolve is for mdem1, mdem2, ..., and this model is {self.model.spec}."
            )
        if self.evolve and self.scores:
            raise DataError("--scores is for a frozen model. Leave out --evolve or --scores.")
        self._classes = tuple(self.model.estimator.classes_.tolist())

    def predict(self, chunk: Dataset) -> Dataset:
        names = chunk.names
        specs = names if self.carry is None else self.carry
        carried = list(dict.fromkeys(find_column(names, spec, chunk.source) for spec in specs))
        estimator, X = self.model.estimator, self.model.columns.features(chunk, learn=False)
        classify = estimator.predict_evolving if self.evolve else estimator.predict
        labels = classify(X) if len(chunk) else np.empty(0, object)
        self.result.rows += len(chunk)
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
        self.result.labelled_rows += int(np.sum(actual >= 0))
        self.result.labelled_weight += float(weights[actual >= 0].sum())
        self.result.right_weight += float(weights[actual == predicted].sum())
        unseen = np.flatnonzero(actual >= len(self._classes))
        if len(unseen) and not self._warned:
            self._warned = True
            label = shown(self.model.columns.target.labels[actual[unseen[0]]])
            cause = f"the class {label} was not seen in training, so its rows count as wrong."
            warn(cause, chunk.source, int(chunk.lines[unseen[0]]))
