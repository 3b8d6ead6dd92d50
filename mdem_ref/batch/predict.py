"""Predicting a file's classes with a saved model, by the likeliest class, a threshold or costs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.columns import match_names
from mdem_ref.base.errors import DataError, messages_at_end, note, option, plural, shown, warn
from mdem_ref.base.labels import Attribute, label_text
from mdem_ref.base.schema import CLASS, Examples
from mdem_ref.base.threshold import ROUNDING, Threshold
from mdem_ref.batch.options import PredictOptions
from mdem_ref.batch.reasons import evidence, reason_columns
from mdem_ref.batch.saved import SavedModel, load_trained
from mdem_ref.batch.scoring import Scorer, Scores
from mdem_ref.checks.drift import DriftCheck
from mdem_ref.data.matching import Matching, relabel_hint
from mdem_ref.evaluation.confusion import Confusion
from mdem_ref.evaluation.costs import Costs
from mdem_ref.evaluation.design import MAX_CLASSES
from mdem_ref.evaluation.metrics import (
    COST,
    check_metrics,
    choose_metrics,
    find_metric,
)
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.formats import choose_format
from mdem_ref.io.lines import is_pipe, source_name
from mdem_ref.io.options import ReadOptions, find_column
from mdem_ref.io.writing import live_formats, open_writer
from mdem_ref.learners.protocol import Prediction
from mdem_ref.methods.mdem.estimator import MDEM
from mdem_ref.runtime.files import StrPath
from mdem_ref.runtime.kernels import last_job


@dataclass(frozen=True)
class LeastCost:
    """The class with the lowest expected cost wins, and of those that tie the likeliest."""

    costs: Floats  # (actual, predicted)

    def decide(self, probabilities: Floats) -> Ints:
        """A class code for each row of (rows, classes)."""
        expected = probabilities @ self.costs
        limit = expected.min(axis=1, keepdims=True) + ROUNDING * np.abs(self.costs).max()
        return np.asarray(np.where(expected <= limit, probabilities, -1).argmax(axis=1), np.int64)


@dataclass
class Predictions:
    """How many rows were predicted, and how well where their class was given."""

    rows: int = 0
    labelled_rows: int = 0
    hits: Confusion = field(default_factory=lambda: Confusion.empty(2))  # Right and wrong.
    unknown_rows: int = 0  # The labelled rows whose class the model does not know.
    scores: Scores | None = None  # The metrics and the confusion matrix.
    by_class: dict[str, int] = field(default_factory=dict)  # The rows that were given each.
    class_column: str = ""
    drift: dict[str, Any] = field(default_factory=dict)  # As `DriftCheck.finish` gives it.

    @property
    def accuracy(self) -> float | None:
        """In per cent, with the rows' weights. None if no row has a class that the model knows."""
        has_some = self.unknown_rows < self.labelled_rows and self.hits.weights.any()
        return self.hits.accuracy if has_some else None


@last_job()
def predict(
    model: StrPath,
    source: StrPath,
    output: StrPath,
    asked: PredictOptions,
    record: Callable[[Predictions], None] = lambda result: None,
) -> Predictions:
    """Write the class of each row, after the columns that it carries.

    `record` gets the result before the last warnings are given, since --strict stops at those.
    """
    format_name, saved = choose_format(output, asked.to, "csv"), load_trained(model)
    predictor = Predictor(saved, asked, record)
    with open_writer(output, format_name, keep_formulas=asked.keep_formulas) as write:
        for chunk in predictor.predictions(source, _reading(source, saved, asked, format_name)):
            write(chunk)  # With --strict, a warning at the end stops the output.
    return predictor.result


def _reading(
    source: StrPath, saved: SavedModel, asked: PredictOptions, format_name: str
) -> ReadOptions:
    """Options under which a pipe's rows are answered as they come, where the output allows it."""
    options = asked.reading(source, keep_text=asked.carry_all or bool(asked.carry))
    if saved.takes_sparse and not (asked.carry_all or asked.why):
        options = replace(options, keep_sparse=True, carried=tuple(asked.carry))
    if not options.keep_text:
        return replace(options, live=live_formats())
    if format_name not in ("arff", "weka-csv"):
        return replace(options, live=live_formats(format_name))

    def are_typed(names: Sequence[str]) -> bool:
        """Whether no later row can change the carried columns' declarations in ARFF."""
        carried, schema = (
            [names[j] for j in _carried(names, asked, source_name(source))],
            saved.schema,
        )
        fixed = [
            each.name
            for j, each in enumerate(schema.attributes)
            if each.kind in ("numeric", "string") and j not in schema.blank
        ]
        return len(match_names(fixed, carried)) == len(carried)

    return replace(options, live=live_formats(), live_if=are_typed)


def _carried(names: Sequence[str], asked: PredictOptions, source: str | None) -> list[int]:
    specs = names if asked.carry_all else asked.carry
    return list(dict.fromkeys(find_column(names, spec, source) for spec in specs))


@dataclass
class Predictor:
    """Turns chunks into chunks of predictions, and scores those whose class is given."""

    model: SavedModel
    asked: PredictOptions
    record: Callable[[Predictions], None] = lambda result: None
    result: Predictions = field(default_factory=Predictions)
    _unknown: tuple[str, int] | None = None  # The first class not seen in training, and its line.

    def __post_init__(self) -> None:
        if self.asked.evolve and not isinstance(self.model.predictor, MDEM):
            raise DataError(
                f"--evolve is for mdem1, mdem2, ..., and this model is {self.model.spec}."
            )
        if self.asked.evolve and (self.asked.scores or self.asked.why):
            flag = "--scores" if self.asked.scores else "--why"
            raise DataError(f"{flag} is for a frozen model. Leave out --evolve or {flag}.")
        self._classes = classes = self.model.classes
        costs = None
        if self.asked.costs is not None:
            costs = pd.DataFrame(Costs.of(self.asked.costs).matrix(classes), classes, classes)
        self._rule, positive = self._decision_rule(costs), self.asked.positive
        if positive is None and isinstance(self._rule, Threshold):
            positive = classes[self._rule.code]
        metrics = choose_metrics(self.asked.metrics, costs, positive)
        if self.asked.metrics and len(classes) <= MAX_CLASSES:
            check_metrics(metrics, classes)
        self._scorer = Scorer(classes, metrics, self.model.class_sizes)
        self._given = np.zeros(len(classes), np.int64)

    def _decision_rule(self, costs: pd.DataFrame | None) -> Threshold | LeastCost | None:
        if self.asked.threshold is None and (saved := self.model.decision):
            least = f"a probability of {saved['threshold']:.4g} up"
            note(f"{shown(saved['class'])} is predicted from {least}, for {saved['goal']}.")
            return self.model.threshold
        if self.asked.threshold is None and costs is None:
            return None
        if self.model.has_probabilities and self.asked.threshold is not None:
            return Threshold.parse(self.asked.threshold, self._classes)
        if self.model.has_probabilities:
            return LeastCost(np.asarray(costs))
        cause = f"needs probabilities, and {self.model.spec} gives none. Train with -l mdem-auto"
        if self.asked.threshold is not None:
            raise DataError(f"--threshold {cause}.")
        if COST not in map(find_metric, self.asked.metrics):
            raise DataError(
                f"deciding by --costs {cause}, or add --metric cost just to count them."
            )
        return None

    def predictions(self, source: StrPath, options: ReadOptions) -> Iterator[Dataset]:
        """Each chunk's carried columns, `predicted`, and any scores and reasons."""
        model = self.model
        matching = Matching(source, options, model.schema, learn=False, relabel=self.asked.relabel)
        held_out = [] if self.asked.evolve else model.held_out  # Those were of a frozen model.
        feed = DriftCheck(
            matching,
            model.ranges,
            model.words,
            is_pipe(source),
            next((each for each in reversed(held_out) if "outcomes" in each), None),
            lambda rows: model.answer(rows, scores=False).chances,
        )
        for chunk, rows in matching:
            made = self._answer(rows)
            feed.add(rows, *made.chances)
            yield self._predicted(chunk, rows, model.decided(made, self._rule), matching)
        with messages_at_end():
            self._finish(matching, feed.finish())
            self.record(self.result)

    def _predicted(
        self, chunk: Dataset, rows: Examples, made: Prediction, matching: Matching
    ) -> Dataset:
        carried = _carried(chunk.names, self.asked, chunk.source)
        self.result.rows += len(chunk)
        self._given += np.bincount(made.codes[made.codes >= 0], minlength=len(self._classes))
        if matching.places[CLASS] is not None:
            self._score(chunk, rows, made)
        added: list[tuple[Attribute, Any]] = [
            (Attribute("predicted", "nominal", self._classes), made.codes)
        ]
        if self.asked.scores and made.scores is not None:
            prefix = "probability" if made.is_probability else "displacement"
            headings = (Attribute(f"{prefix}_{label}") for label in self._classes)
            added += zip(headings, made.scores.T, strict=True)
        if self.asked.why:
            found = evidence(self.model, rows, made, max(self.asked.shortlist, self.asked.why))
            added += reason_columns(
                found, chunk, matching, self.asked.why, strengths=self.asked.scores
            )
        return replace(chunk, sparse=False, comment="", weights=np.ones(len(chunk))).arranged(
            [*carried, *added]
        )

    def _answer(self, rows: Examples) -> Prediction:
        model = self.model
        if self.asked.evolve and len(rows):
            labels = model.predictor.predict_evolving(model.for_predictor(rows))
            classes = pd.Index(model.schema.classes, dtype=object)
            return Prediction(classes.get_indexer(pd.Index(labels, dtype=object)))
        is_scored = self._scorer.needs_scores and bool((rows.y >= 0).any())
        wanted = self.asked.scores or self.asked.why > 0 or is_scored
        return model.answer(rows, scores=wanted)

    def _score(self, chunk: Dataset, rows: Examples, made: Prediction) -> None:
        actual, weights = rows.y, rows.weights
        self.result.labelled_rows += int(np.sum(actual >= 0))
        self.result.hits = self.result.hits.plus(
            np.minimum(actual, 0), 1 * (actual != made.codes), weights
        )
        if len(self._classes) <= MAX_CLASSES:  # The confusion matrix grows with their square.
            self._scorer.add(actual, weights, made)
        if len(unknown := np.flatnonzero(actual >= len(self._classes))):
            label = label_text(rows.schema.classes[actual[unknown[0]]])
            self._unknown = self._unknown or (label, int(chunk.lines[unknown[0]]))
            self.result.unknown_rows += len(unknown)

    def _finish(self, matching: Matching, drift: dict[str, Any]) -> None:
        if matching.is_guess:  # What was scored was some other column.
            self.result, self._unknown = Predictions(self.result.rows), None
            self._scorer = Scorer(self._classes, self._scorer.metrics)
        self.result.by_class = dict(zip(self._classes, self._given.tolist(), strict=True))
        self.result.class_column, self.result.drift = matching.names[CLASS], drift
        self.result.scores, source = self._scorer.scores(), matching.first.source
        if not self.result.rows:
            warn("there are no rows to predict.", source)
        elif self.asked.metrics and not self.result.labelled_rows:
            warn("--metric has no effect: no row has a class.", source)
        if self._unknown:
            label, line = self._unknown
            unknown, labelled = self.result.unknown_rows, self.result.labelled_rows
            effect = (
                f"Such classes count as wrong: {unknown:,} of {plural(labelled, 'labelled row')}."
                if unknown < labelled
                else "No row has a class that was, so there is no accuracy."
            )
            hint = relabel_hint(label, self.model.schema.classes)
            if not hint and unknown == labelled:
                hint = f" If they were renamed, map them with {option('relabel', 'OLD=NEW')}."
            cause = f"the class {shown(label)} was not seen in training. {effect}{hint}"
            warn(cause, source, line)
