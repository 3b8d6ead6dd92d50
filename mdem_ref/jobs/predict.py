"""Predicting a file's classes with a saved model, a chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath
from mdem_ref.core.wording import plural
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.matching import Unseen
from mdem_ref.data.names import find_column, shown
from mdem_ref.data.options import DataOptions
from mdem_ref.data.selection import checked_weights
from mdem_ref.data.writing import choose_format, open_writer
from mdem_ref.jobs.feed import FeedCheck
from mdem_ref.jobs.saved import Saved, as_numbers, load_model, start_reading


@dataclass
class Predictions:
    """How many rows were predicted, and how well where their class was given."""

    rows: int = 0
    labelled_rows: int = 0
    labelled_weight: float = 0.0
    right_weight: float = 0.0
    unknown_rows: int = 0  # The labelled rows whose class the model does not know.

    @property
    def accuracy(self) -> float | None:
        """In per cent, with the rows' weights. None if no row has a class that the model knows."""
        if self.unknown_rows == self.labelled_rows or not self.labelled_weight:
            return None
        return 100 * self.right_weight / self.labelled_weight


def predict(
    model: StrPath,
    source: StrPath,
    output: StrPath,
    options: DataOptions,
    *,
    carry: Sequence[str] | None = (),
    scores: bool = False,
    evolve: bool = False,
    relabel: Sequence[str] = (),
    to: str | None = None,
    keep_formulas: bool = False,
) -> Predictions:
    """Write the class of each row after the columns to `carry`, which are all if it is None."""
    format_name = choose_format(output, to, "csv")
    options = replace(options, keep_text=carry is None or len(carry) > 0)
    saved = load_model(model)
    if not saved.columns.attributes:
        raise DataError("this model has learned nothing. Train it first.", str(model))
    saved.columns.relabel(relabel)
    predictor = Predictor(saved, evolve, scores, carry)
    with open_writer(output, format_name, keep_formulas=keep_formulas) as write:
        first, chunks = start_reading(source, options, saved)
        for chunk in chain([first], chunks):
            write(predictor.predict(chunk))
    return predictor.finish(first.source)


@dataclass
class Predictor:
    """Turns chunks into chunks of predictions, and scores those whose class is given."""

    model: Saved
    evolve: bool = False
    scores: bool = False
    carry: Sequence[str] | None = ()  # None carries every column.
    result: Predictions = field(default_factory=Predictions)
    _unknown: Unseen | None = None

    def __post_init__(self) -> None:
        if self.evolve and not hasattr(self.model.estimator, "predict_evolving"):
            raise DataError(
                f"--evolve is for mdem1, mdem2, ..., and this model is {self.model.spec}."
            )
        if self.evolve and self.scores:
            raise DataError("--scores is for a frozen model. Leave out --evolve or --scores.")
        self._classes = self.model.classes
        self._feed = FeedCheck(self.model.columns, self.model.ranges)

    def predict(self, chunk: Dataset) -> Dataset:
        """The carried columns, `predicted` and any scores, for each row of the chunk."""
        names = chunk.names
        specs = names if self.carry is None else self.carry
        carried = list(dict.fromkeys(find_column(names, spec, chunk.source) for spec in specs))
        estimator, X = self.model.estimator, self.model.columns.features(chunk, learn=False)
        self._feed.add(as_numbers(X))
        X = self.model.typed(X)
        classify = estimator.predict_evolving if self.evolve else estimator.predict
        labels = classify(X) if len(chunk) else np.empty(0, object)
        self.result.rows += len(chunk)
        codes = self.model.class_indices(labels)
        if self.model.columns.class_column is not None:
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
        if len(unknown := np.flatnonzero(actual >= len(self._classes))):
            label = self.model.columns.target.labels[actual[unknown[0]]]
            self._unknown = self._unknown or Unseen(label, int(chunk.lines[unknown[0]]))
            self.result.unknown_rows += len(unknown)

    def finish(self, source: str | None) -> Predictions:
        """Warn of what was doubtful in all the chunks, and give the counts."""
        self._feed.report(source)
        if first := self._unknown:
            unknown, labelled = self.result.unknown_rows, self.result.labelled_rows
            effect = (
                f"Such classes count as wrong: {unknown:,} of {plural(labelled, 'labelled row')}."
                if unknown < labelled
                else "No row has a class that was, so there is no accuracy."
            )
            hint = first.hint(Attribute("", "nominal", self._classes))
            cause = f"the class {shown(first.label)} was not seen in training. {effect}{hint}"
            warn(cause, source, first.line)
        return self.result
