"""Which columns a model relies on: shuffle one at a time, and see how far the answers move."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Ints
from mdem_ref.base.errors import DataError, listed, option, warn
from mdem_ref.base.estimator import Estimator
from mdem_ref.base.labels import Attribute, label_text
from mdem_ref.base.options import as_list, keywords_from
from mdem_ref.base.schema import CLASS, Examples, Schema, joined
from mdem_ref.batch.options import ExplainOptions
from mdem_ref.batch.saved import SavedModel, load_trained
from mdem_ref.batch.scoring import Scorer, Scores
from mdem_ref.checks.feed import FeedCheck
from mdem_ref.data.matching import Matching, find_places
from mdem_ref.data.reservoir import Reservoir
from mdem_ref.data.selection import Source, as_source, checked_weights
from mdem_ref.evaluation.design import MAX_CLASSES
from mdem_ref.evaluation.metrics import ACCURACY, Metric, check_metrics, choose_metrics
from mdem_ref.evaluation.standings import ShownAsTable, data_frame
from mdem_ref.io.dataset import Dataset, concatenate
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_whole
from mdem_ref.learners.protocol import Prediction
from mdem_ref.learners.registry import name_of


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(ShownAsTable):
    """How much a model relies on each of its columns.

    Attributes:
        table: A row for each column, most relied on first: `rank`, `column`, `reliance`,
            `reliance_sd`, `changed`, and for each metric its change, such as `accuracy_change`.
        model: The model's name.
        rows: How many rows the data has, less those of weight 0.
        sampled: How many of those were shuffled.
        repeats: How often each column was shuffled.
        has_probabilities: If not, `reliance` is the same as `changed`.
        scores: The metrics before any shuffle, or None if no row has a class.
        class_column: The name of the column that the model predicts; empty if it has none.
    """

    table: pd.DataFrame
    model: str
    rows: int
    sampled: int
    repeats: int
    has_probabilities: bool
    scores: Scores | None
    class_column: str


class _Model(NamedTuple):
    name: str
    classes: Sequence[str]
    columns: Sequence[str]
    answer: Callable[[Examples], Prediction]
    # The answers when one column takes its values from the rows in another order.
    shuffled: Callable[[Examples, Ints, int], Prediction]


@keywords_from(ExplainOptions)
def explain(model: Any, data: Any, **keywords: Any) -> Explanation:
    """Rank a model's columns by how much it relies on them for these rows.

    `model` is a saved model's path, or a fitted estimator of ours or scikit-learn's. `data` is a
    file, a Dataset, a frame, an array or `(X, y)`, and needs no class.

    >>> from mdem_ref import MDEM
    >>> X, y = pd.DataFrame({"same": 5, "size": [1, 2, 3, 7, 8, 9]}), ["low"] * 3 + ["high"] * 3
    >>> explain(MDEM().fit(X, y), X).table["column"].tolist()
    ['size', 'same']
    """
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = pd.DataFrame(data).rename(columns=lambda j: f"x{j + 1}")
    options, source = ExplainOptions(**keywords), as_source(data)
    if options.words:
        raise DataError(f"a model knows which texts it learned from. Leave out {option('words')}.")
    metrics, costs, repeats = options.metrics, options.costs, options.repeats
    random = np.random.default_rng(options.seed % 2**64)
    chosen = choose_metrics(as_list(metrics) or ACCURACY, costs, options.positive)
    model, parts = _opened(model, source, options.reading(source), options.relabel)
    sample, seen = _sampled(parts, options.rows, random)
    if seen < 2:
        name = str(source) if isinstance(source, str | PathLike) else None
        raise DataError("columns are explained by shuffling them, which needs two rows.", name)
    shuffler = _Shuffler(
        model, sample, chosen, [random.permutation(len(sample)) for _ in range(repeats)]
    )
    if shuffler.scores is None and (metrics or costs is not None):
        warn("there are no metrics, since no row has a class that the model knows.")
    records = []
    for j in range(width := len(model.columns)):
        records.append(shuffler.record(j))
        options.progress(j + 1, width)
    records.sort(key=lambda record: -record["reliance"])
    table = data_frame([{"rank": rank} | record for rank, record in enumerate(records, 1)])
    is_probability = shuffler.usual.is_probability
    return Explanation(
        table,
        model.name,
        seen,
        len(sample),
        repeats,
        is_probability,
        shuffler.scores,
        sample.schema.target.name,
    ).made_from(data, costs)


class _Shuffler:
    """Every column gets the same shuffles, so chance favours none of them."""

    def __init__(
        self, model: _Model, rows: Examples, metrics: Sequence[Metric], orders: Sequence[Ints]
    ) -> None:
        self.model, self.rows, self.metrics, self.orders = model, rows, metrics, orders
        self.has_classes = len(model.classes) <= MAX_CLASSES and bool((rows.y >= 0).any())
        if self.has_classes:
            check_metrics(metrics, model.classes)
        self.usual = model.answer(rows)
        self.scores = self._scored(self.usual)

    def record(self, column: int) -> dict[str, Any]:
        """The column's row of the table."""
        shuffles = pd.DataFrame([self._figures(column, order) for order in self.orders])
        record: dict[str, Any] = {"column": self.model.columns[column]}
        for name, values in shuffles.items():
            record[str(name)] = float(values.mean())
            if name == "reliance":
                record["reliance_sd"] = float(values.std())
        return record

    def _figures(self, column: int, order: Ints) -> dict[str, float]:
        usual, weights = self.usual, self.rows.weights
        made = self.model.shuffled(self.rows, order, column)
        changed = moved = 1.0 * (made.codes != usual.codes)
        if usual.is_probability and made.scores is not None and usual.scores is not None:
            moved = np.nansum(np.abs(made.scores - usual.scores), axis=1) / 2
        figures = {
            "reliance": 100 * float(np.average(moved, weights=weights)),
            "changed": 100 * float(np.average(changed, weights=weights)),
        }
        before, after = self.scores, self._scored(made)
        for key in (metric.key for metric in self.metrics):
            change = after.figures[key] - before.figures[key] if before and after else math.nan
            figures[f"{key}_change"] = change
        return figures

    def _scored(self, made: Prediction) -> Scores | None:
        scorer = Scorer(self.model.classes, self.metrics)
        if self.has_classes:
            scorer.add(self.rows.y, self.rows.weights, made)
        return scorer.scores()


def _sampled(
    parts: Iterable[Examples], size: int, random: np.random.Generator
) -> tuple[Examples, int]:
    """A random sample of the rows that have a weight, in their order; and how many there were."""
    held, reservoir = list[Examples](), Reservoir(size, random)
    for part in (each.take(each.weights > 0) for each in parts):
        entering, kept = reservoir.offer(part.y)
        held = [joined([*held, part.take(entering)]).take(kept)]
    return held[0].take(reservoir.positions.argsort()), reservoir.seen


def _opened(
    given: Any, source: Source, options: ReadOptions, relabel: Sequence[str]
) -> tuple[_Model, Iterable[Examples]]:
    if isinstance(given, str | PathLike):
        saved = load_trained(given)
    elif not hasattr(given, "predict"):
        raise DataError(
            "model must be a saved model's path or a fitted classifier, "
            f"not of type {type(given).__name__}."
        )
    elif not len(getattr(given, "classes_", ())) or (
        isinstance(given, Estimator) and not given._schema.width
    ):
        raise DataError(f"{name_of(given)} is not a fitted classifier: it knows no classes.")
    elif isinstance(given, Estimator):
        saved = SavedModel.of_estimator(given)
    elif relabel:
        raise DataError(
            f"{option('relabel')} is for the models of mdem-ref. Change the rows instead."
        )
    else:
        return _users_estimator(given, source, options)
    matching = Matching(source, options, saved.schema, learn=False, relabel=relabel)

    def answer(rows: Examples) -> Prediction:
        return saved.decided(saved.answer(rows))

    def shuffled(rows: Examples, order: Ints, column: int) -> Prediction:
        return answer(rows.with_values_of(order, column))

    model = _Model(saved.spec, saved.classes, matching.names[:CLASS], answer, shuffled)
    return model, _checked(saved, matching)


def _checked(saved: SavedModel, matching: Matching) -> Iterator[Examples]:
    """The rows as `predict` reads them, with its warnings."""
    feed = FeedCheck(matching, saved.ranges, saved.words, is_pipe=False)
    for chunk, rows in matching:
        feed.add(rows)
        if len(unknown := np.unique(rows.y[rows.y >= len(saved.classes)])):
            labels = listed(label_text(rows.schema.classes[code]) for code in unknown)
            warn(f"classes not seen in training count as wrong: {labels}.", chunk.source)
        yield rows
    feed.report()


def _users_estimator(
    estimator: Any, source: Source, options: ReadOptions
) -> tuple[_Model, list[Examples]]:
    """One of scikit-learn's gets the user's own frame, whose types its steps may rely on."""
    if not isinstance(source, pd.DataFrame | Dataset):
        source = concatenate(list(read_whole(source, options)))
    frame = source.frame if isinstance(source, Dataset) else source
    weights = checked_weights(source) if isinstance(source, Dataset) else np.ones(len(frame))
    names, learned = list(map(str, frame.columns)), getattr(estimator, "feature_names_in_", None)
    width = getattr(estimator, "n_features_in_", len(names) - len(options.ignore) - 1)
    attributes = map(Attribute, [""] * width if learned is None else learned)
    schema = Schema(attributes=tuple(attributes), named=learned is not None)
    *used, target = cast(list[int], find_places(schema, names, options, None))
    known = pd.Index(estimator.classes_, dtype=object)
    classes, actual = [label_text(label) for label in known], np.full(len(frame), -1)
    if target is not None:
        codes, found = pd.factorize(frame.iloc[:, target])
        places = {label: code for code, label in enumerate(classes)}
        actual = np.array([*(places.get(label_text(f), len(classes)) for f in found), -1])[codes]

    def answer(rows: Examples, order: Ints | None = None, column: int = 0) -> Prediction:
        X: Any = frame.iloc[rows.X[:, 0].astype(np.int64), used]
        if order is not None:
            X.isetitem(column, X.iloc[order, column].set_axis(X.index))
        X = X.to_numpy() if learned is None else X.set_axis(learned, axis=1)
        codes = known.get_indexer(pd.Index(estimator.predict(X), dtype=object))
        scores = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None
        return Prediction(np.asarray(codes, np.int64), scores, scores is not None)

    row_numbers = np.arange(len(frame), dtype=np.float64)[:, None]
    model = _Model(name_of(estimator), classes, [names[j] for j in used], answer, answer)
    return model, [Examples(Schema(), row_numbers, actual, weights)]
