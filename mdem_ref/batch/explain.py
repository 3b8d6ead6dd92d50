"""Which columns a model relies on: shuffle one at a time, and see how far the answers move.

The columns of a wide table are first shuffled in groups, to find those that are worth measuring.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError, listed, note, option, warn
from mdem_ref.base.estimator import Estimator
from mdem_ref.base.labels import Attribute, label_text
from mdem_ref.base.options import as_list, keywords_from
from mdem_ref.base.schema import CLASS, Examples, Schema, joined
from mdem_ref.batch.options import COLUMNS_PER_PLACE, ExplainOptions
from mdem_ref.batch.saved import SavedModel, load_trained
from mdem_ref.batch.scoring import Scorer, Scores
from mdem_ref.checks.feed import FeedCheck
from mdem_ref.data.matching import Matching, find_places
from mdem_ref.data.reservoir import Reservoir
from mdem_ref.data.selection import Source, as_source, checked_weights
from mdem_ref.evaluation.design import MAX_CLASSES, Progress
from mdem_ref.evaluation.metrics import ACCURACY, Metric, check_metrics, choose_metrics
from mdem_ref.evaluation.result_frames import ShownAsTable, data_frame
from mdem_ref.io.dataset import Dataset, concatenate
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_whole
from mdem_ref.learners.protocol import Prediction
from mdem_ref.learners.registry import name_of
from mdem_ref.runtime.progress import phase

_ROWS_TO_SCREEN = 500


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(ShownAsTable):
    """How much a model relies on each of its columns.

    Attributes:
        table: A row for each column, most relied on first: `rank`, `column`, `reliance`,
            `reliance_sd`, `changed`, and for each metric its change, such as `accuracy_change`.
            A column that was screened out has no figures. Neither it nor one whose reliance is
            below `cutoff` has a rank.
        model: The model's name.
        rows: How many rows the data has, less those of weight 0.
        sampled: How many of those were shuffled.
        repeats: How often each column was shuffled.
        has_probabilities: If not, `reliance` is the same as `changed`.
        scores: The metrics before any shuffle, or None if no row has a class.
        class_column: The name of the column that the model predicts; empty if it has none.
        cutoff: About the most reliance that a column which was screened out can have, by that of
            its group. None if every column was measured.
        others: The reliance on all the columns that were screened out, shuffled at once; or None.
    """

    table: pd.DataFrame
    model: str
    rows: int
    sampled: int
    repeats: int
    has_probabilities: bool
    scores: Scores | None
    class_column: str
    cutoff: float | None = None
    others: float | None = None


class _Model(NamedTuple):
    name: str
    classes: Sequence[str]
    columns: Sequence[str]
    answer: Callable[[Examples], Prediction]
    # The answers when some columns take their values from other rows: (rows, columns) of those.
    shuffled: Callable[[Examples, Ints, Ints], Prediction]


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
    every = columns = np.arange(len(model.columns))
    cutoff = others = None
    if len(every) > COLUMNS_PER_PLACE * options.shortlist:
        with phase("screening columns", " groups") as progress:
            columns, cutoff = _screened(model, sample, options.shortlist, random, progress)
    records = []
    for j in columns.tolist():
        records.append(shuffler.record(j))
        options.progress(len(records), len(columns))
    records.sort(key=lambda record: -record["reliance"])
    ranked = sum(cutoff is None or record["reliance"] > cutoff for record in records)
    if len(rest := np.setdiff1d(every, columns)):
        others = _group_reliance(model, sample, shuffler.usual, rest, random)
        note(
            f"{len(rest):,} of the {len(every):,} columns were screened out in groups, and have no "
            f"figures. {option('shortlist', len(every))} measures every column."
        )
        records += ({"column": model.columns[j]} for j in rest)
    table = data_frame(records, ["column", "reliance", "reliance_sd", "changed", *shuffler.changes])
    ranks = pd.Series(range(1, ranked + 1), dtype="Int64" if len(rest) else "int64")
    table.insert(0, "rank", ranks)
    return Explanation(
        table,
        model.name,
        seen,
        len(sample),
        repeats,
        shuffler.usual.is_probability,
        shuffler.scores,
        sample.schema.target.name,
        cutoff,
        others,
    ).made_from(data, costs)


def _screened(
    model: _Model, rows: Examples, places: int, random: np.random.Generator, progress: Progress
) -> tuple[Ints, float]:
    """At most `places` columns, and about the most reliance that any other one can have.

    Each round deals the columns that are left into groups, and keeps those that move answers most.
    """
    columns, cutoff, tried = np.arange(len(model.columns)), 0.0, 0
    while len(columns) > places:
        count = min(COLUMNS_PER_PLACE * places, len(columns))
        groups = np.array_split(random.permutation(columns), count)
        for size in sorted({min(_ROWS_TO_SCREEN, len(rows)), len(rows)}):
            some = rows.take(random.permutation(len(rows))[:size])
            usual, reliances = model.answer(some), np.empty(count)
            for number, group in enumerate(groups):
                reliances[number] = _group_reliance(model, some, usual, group, random)
                progress(tried := tried + 1, None)
            if np.count_nonzero(reliances) > places:  # If not, there is room for rarer effects.
                break
        order = np.argsort(-reliances, kind="stable")
        kept = (groups[number] for number in order[:places] if reliances[number])
        columns = np.concatenate([columns[:0], *kept])
        dropped = float(reliances[order[places]])
        cutoff = max(cutoff, dropped + math.sqrt(100 * dropped / size))  # A share's standard error.
    return np.sort(columns), cutoff


def _group_reliance(
    model: _Model, rows: Examples, usual: Prediction, columns: Ints, random: np.random.Generator
) -> float:
    """Each column is shuffled in its own way, or two whose difference counts would cancel."""
    donors = random.permuted(np.tile(np.arange(len(rows)), (len(columns), 1)), axis=1).T
    return _per_cent(_moved(usual, model.shuffled(rows, donors, columns)), rows)


def _moved(usual: Prediction, made: Prediction) -> Floats:
    """For each row, the probability that goes to other classes; or else 1 if its class changes."""
    if usual.is_probability and made.scores is not None and usual.scores is not None:
        return np.asarray(np.nansum(np.abs(made.scores - usual.scores), axis=1) / 2)
    return np.asarray(made.codes != usual.codes, np.float64)


def _per_cent(shares: Floats, rows: Examples) -> float:
    return 100 * float(np.average(shares, weights=rows.weights))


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
        self.changes = {f"{metric.key}_change": metric.key for metric in metrics}

    def record(self, column: int) -> dict[str, Any]:
        """The column's row of the table."""
        shuffles = pd.DataFrame([self._figures(column, order) for order in self.orders])
        spread = {"reliance_sd": float(shuffles["reliance"].std())}
        means = {str(name): float(values.mean()) for name, values in shuffles.items()}
        return {"column": self.model.columns[column], **means, **spread}

    def _figures(self, column: int, order: Ints) -> dict[str, float]:
        made = self.model.shuffled(self.rows, order[:, None], np.array([column]))
        figures = {
            "reliance": _per_cent(_moved(self.usual, made), self.rows),
            "changed": _per_cent(1.0 * (made.codes != self.usual.codes), self.rows),
        }
        before, after = self.scores, self._scored(made)
        for name, key in self.changes.items():
            figures[name] = after.figures[key] - before.figures[key] if before and after else np.nan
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

    def shuffled(rows: Examples, donors: Ints, columns: Ints) -> Prediction:
        return answer(rows.with_values_of(donors, columns))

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

    def answer(rows: Examples, donors: Any = None, columns: Iterable[int] = ()) -> Prediction:
        X: Any = frame.iloc[rows.X[:, 0].astype(np.int64), used]
        for place, j in enumerate(columns):
            X.isetitem(j, X.iloc[donors[:, place], j].set_axis(X.index))
        X = X.to_numpy() if learned is None else X.set_axis(learned, axis=1)
        codes = known.get_indexer(pd.Index(estimator.predict(X), dtype=object))
        scores = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None
        return Prediction(np.asarray(codes, np.int64), scores, scores is not None)

    row_numbers = np.arange(len(frame), dtype=np.float64)[:, None]
    model = _Model(name_of(estimator), classes, [names[j] for j in used], answer, answer)
    return model, [Examples(Schema(), row_numbers, actual, weights)]
