"""Predicting a file's classes with a saved model, a chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath
from mdem_ref.core.kernels import last_job
from mdem_ref.core.wording import plural
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.matching import Unseen
from mdem_ref.data.names import find_column, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.selection import checked_weights
from mdem_ref.data.text.lines import is_pipe, source_name
from mdem_ref.data.writing import choose_format, live_formats, open_writer
from mdem_ref.evaluation.costs import Costs
from mdem_ref.evaluation.design import MAX_CLASSES
from mdem_ref.evaluation.metrics import (
    COST,
    check_metrics,
    choose_metrics,
    find_metric,
    need_scores,
)
from mdem_ref.jobs.decisions import LeastCost, Threshold
from mdem_ref.jobs.feed import FeedCheck, FeedWatch
from mdem_ref.jobs.reasons import reason_columns
from mdem_ref.jobs.saved import Features, Saved, as_numbers, load_trained, start_reading
from mdem_ref.jobs.scoring import Scorer, Scores
from mdem_ref.learners.protocol import Prediction


@dataclass
class Predictions:
    """How many rows were predicted, and how well where their class was given."""

    rows: int = 0
    labelled_rows: int = 0
    labelled_weight: float = 0.0
    right_weight: float = 0.0
    unknown_rows: int = 0  # The labelled rows whose class the model does not know.
    scores: Scores | None = None  # The metrics and the confusion matrix.

    @property
    def accuracy(self) -> float | None:
        """In per cent, with the rows' weights. None if no row has a class that the model knows."""
        if self.unknown_rows == self.labelled_rows or not self.labelled_weight:
            return None
        return 100 * self.right_weight / self.labelled_weight


@last_job()
def predict(
    model: StrPath,
    source: StrPath,
    output: StrPath,
    options: ReadOptions,
    *,
    carry: Sequence[str] | None = (),
    scores: bool = False,
    evolve: bool = False,
    relabel: Sequence[str] = (),
    to: str | None = None,
    keep_formulas: bool = False,
    metrics: Sequence[str] = (),
    costs: Any = None,
    threshold: str | None = None,
    why: int = 0,
) -> Predictions:
    """Write the class of each row after the columns to `carry`, which are all if it is None."""
    format_name = choose_format(output, to, "csv")
    options = replace(options, keep_text=carry is None or len(carry) > 0)
    saved = load_trained(model)
    if saved.takes_sparse and carry is not None and not why:
        options = replace(options, keep_sparse=True, carried=tuple(carry))
    saved.columns.relabel(relabel)
    predictor = Predictor(saved, evolve, scores, carry, metrics, costs, threshold, why)
    with open_writer(output, format_name, keep_formulas=keep_formulas) as write:
        reading = _live(options, format_name, saved, carry, source_name(source))
        first, chunks = start_reading(source, reading, saved)
        if is_pipe(source):
            predictor.watch = FeedWatch(saved.columns, saved.ranges, first.source)
        for chunk in chain([first], chunks):
            write(predictor.predict(chunk))
        return predictor.finish(first.source)  # With --strict, its warnings stop the output.


def _live(
    options: ReadOptions, format_name: str, saved: Saved, carry: Sequence[str] | None, source: str
) -> ReadOptions:
    """Options under which a pipe's rows are answered as they come, where the output allows it."""
    if not options.keep_text:
        return replace(options, live=live_formats())
    if format_name not in ("arff", "weka-csv"):
        return replace(options, live=live_formats(format_name))

    def are_typed(names: Sequence[str]) -> bool:
        carried = _carried(names, carry, source)
        return saved.columns.have_fixed_types([names[j] for j in carried])

    return replace(options, live=live_formats(), live_if=are_typed)


def _carried(names: Sequence[str], carry: Sequence[str] | None, source: str | None) -> list[int]:
    specs = names if carry is None else carry
    return list(dict.fromkeys(find_column(names, spec, source) for spec in specs))


@dataclass
class Predictor:
    """Turns chunks into chunks of predictions, and scores those whose class is given."""

    model: Saved
    evolve: bool = False
    scores: bool = False
    carry: Sequence[str] | None = ()  # None carries every column.
    metrics: Sequence[str] = ()
    costs: Any = None  # What `Costs.of` takes. They decide too, unless there is a threshold.
    threshold: str | None = None  # CLASS=CHANCE.
    why: int = 0  # The reasons to give for each row.
    result: Predictions = field(default_factory=Predictions)
    watch: FeedWatch | None = None
    _unknown: Unseen | None = None

    def __post_init__(self) -> None:
        if self.evolve and not hasattr(self.model.estimator, "predict_evolving"):
            raise DataError(
                f"--evolve is for mdem1, mdem2, ..., and this model is {self.model.spec}."
            )
        if self.evolve and (self.scores or self.why):
            option = "--scores" if self.scores else "--why"
            raise DataError(f"{option} is for a frozen model. Leave out --evolve or {option}.")
        self._classes = classes = self.model.classes
        self._feed = FeedCheck(self.model.columns, self.model.ranges)
        costs = None
        if self.costs is not None:
            costs = pd.DataFrame(Costs.of(self.costs).matrix(classes), classes, classes)
        self._scorer = Scorer(classes, choose_metrics(self.metrics, costs))
        if self.metrics and len(classes) <= MAX_CLASSES:
            check_metrics(self._scorer.metrics, classes)
        self._rule = self._decision_rule(costs)

    def _decision_rule(self, costs: pd.DataFrame | None) -> Threshold | LeastCost | None:
        if self.threshold is None and costs is None:
            return None
        if self.model.has_probabilities and self.threshold is not None:
            return Threshold.parse(self.threshold, self._classes)
        if self.model.has_probabilities:
            return LeastCost(np.asarray(costs))
        cause = f"needs probabilities, and {self.model.spec} gives none. Train with -l mdem-auto"
        if self.threshold is not None:
            raise DataError(f"--threshold {cause}.")
        if COST not in map(find_metric, self.metrics):
            raise DataError(
                f"deciding by --costs {cause}, or add --metric cost just to count them."
            )
        return None

    def predict(self, chunk: Dataset) -> Dataset:
        """The carried columns, `predicted` and any scores and reasons, for each row."""
        carried = _carried(chunk.names, self.carry, chunk.source)
        X = self.model.features(chunk, learn=False)
        numbers, unknown_texts = as_numbers(X), self.model.unknown_texts(X)
        self._feed.add(numbers, unknown_texts)
        if self.watch:
            self.watch.add(numbers, unknown_texts)
        made = self._answer(X)
        self.result.rows += len(chunk)
        if self.model.columns.class_column is not None:
            self._score(chunk, made)
        added: list[tuple[Attribute, Any]] = [
            (Attribute("predicted", "nominal", self._classes), made.codes)
        ]
        if self.scores and made.scores is not None:
            prefix = "probability" if made.is_probability else "displacement"
            headings = (Attribute(f"{prefix}_{label}") for label in self._classes)
            added += zip(headings, made.scores.T, strict=True)
        if self.why and isinstance(X, pd.DataFrame):
            added += reason_columns(self.model, chunk, X, made, self.why, strengths=self.scores)
        return replace(chunk, sparse=False, comment="", weights=np.ones(len(chunk))).arranged(
            [*carried, *added]
        )

    def _answer(self, X: Features) -> Prediction:
        model = self.model
        if self.evolve and X.shape[0]:
            return Prediction(model.class_indices(model.estimator.predict_evolving(model.typed(X))))
        wanted = self.scores or self.why > 0 or need_scores(self._scorer.metrics)
        made = model.answer(X, scores=wanted)
        if self._rule is None or made.scores is None:
            return made
        decided = self._rule.decide(np.nan_to_num(made.scores))
        return replace(made, codes=np.where(made.codes < 0, made.codes, decided))

    def _score(self, chunk: Dataset, made: Prediction) -> None:
        actual = self.model.columns.given_classes(chunk).cat.codes.to_numpy(np.int64)
        weights, labelled = checked_weights(chunk), actual >= 0
        self.result.labelled_rows += int(labelled.sum())
        self.result.labelled_weight += float(weights[labelled].sum())
        self.result.right_weight += float(weights[labelled & (actual == made.codes)].sum())
        if len(self._classes) <= MAX_CLASSES:  # The confusion matrix grows with their square.
            self._scorer.add(actual, weights, made)
        if len(unknown := np.flatnonzero(actual >= len(self._classes))):
            label = self.model.columns.target.labels[actual[unknown[0]]]
            self._unknown = self._unknown or Unseen(label, int(chunk.lines[unknown[0]]))
            self.result.unknown_rows += len(unknown)

    def finish(self, source: str | None) -> Predictions:
        """Warn of what was doubtful in all the chunks, and give the counts."""
        self._feed.report(source)
        self.result.scores = self._scorer.scores()
        if not self.result.rows:
            warn("there are no rows to predict.", source)
        elif self.metrics and not self.result.labelled_rows:
            warn("--metric has no effect: no row has a class.", source)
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
