"""Training a model on a file and saving it, with a learner that cross-validation may choose."""

import math
import re
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.class_order import ClassOrder
from mdem_ref.base.errors import DataError, listed, note, shown, warn
from mdem_ref.base.labels import Attribute
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.saving import LEARNING_STATE, State, check_learning_state_path, saved_kind, today
from mdem_ref.base.schema import Examples, joined, learnable, text_numbers
from mdem_ref.base.sparse import stacked
from mdem_ref.base.threshold import class_code
from mdem_ref.base.words import Vocabulary
from mdem_ref.batch.decision import Goal, TradeOff, decide
from mdem_ref.batch.held_out import FEWEST_ROWS, HeldOut, TrainingSample, hold_out
from mdem_ref.batch.options import BEST, DEFAULT_LEARNER, TrainOptions
from mdem_ref.batch.saved import (
    FILTERS,
    JSON,
    Codec,
    SavedModel,
    codec_for,
    codec_of,
    codecs,
    load_model,
)
from mdem_ref.batch.scoring import Scorer
from mdem_ref.checks.outcomes import Outcomes
from mdem_ref.checks.repeats import PartChecksum
from mdem_ref.checks.update import UpdateCheck
from mdem_ref.data.matching import Matching
from mdem_ref.data.reservoir import draw_reservoir
from mdem_ref.data.selection import (
    ZERO_WEIGHTS,
    example_chunks,
    joined_examples,
)
from mdem_ref.evaluation.costs import Costs, with_costs_read
from mdem_ref.evaluation.crossval.run import Comparison, class_sizes, compare
from mdem_ref.evaluation.metrics import (
    AUC,
    AVERAGE_PRECISION,
    CLASS_METRICS,
    COST,
    USUAL_METRICS,
    Metric,
    check_metrics,
    choose_metrics,
    is_unbalanced,
    rare_class_metric,
    rarest,
)
from mdem_ref.evaluation.options import DEFAULT_FOLDS, DEFAULT_SEED
from mdem_ref.evaluation.standings import is_best
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.limits import check_size
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_whole
from mdem_ref.learners.estimators import AUTO_MDEM
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.registry import (
    create_estimator,
    create_learner,
    default_learners,
    find_learner,
)
from mdem_ref.learners.texts import as_declared, check_kinds
from mdem_ref.learners.tuning import candidates
from mdem_ref.methods.drift_mdem.estimator import DriftMDEM
from mdem_ref.methods.mdem.estimator import LIGHT_WEIGHTS, MDEM
from mdem_ref.methods.mdem.kernels import SMALLEST_CLASS
from mdem_ref.runtime.files import StrPath, is_written_in_place, locked
from mdem_ref.runtime.kernels import last_job

SAMPLE_ROWS = 5000
_ROWS_FOR_SCORES = 2000
_SECONDS_TO_HOLD_OUT = 3  # For a provider's learner, or half its training if that is more.

_NO_CLASS = "there is no row with a class to learn from."


@dataclass(frozen=True)
class Choice:
    """The winner's spec, and the comparison that it won on a sample of so many `rows`."""

    winner: str
    comparison: Comparison
    rows: int

    @property
    def sampled(self) -> int:
        """How many of the rows were compared on."""
        return len(self.comparison.datasets[0])


def choose_learner(chunks: Iterable[Examples], asked: TrainOptions) -> Choice:
    """The best by the first metric. Of those that tie, the first in the table wins."""
    reservoir = draw_reservoir(chunks, SAMPLE_ROWS, DEFAULT_SEED)
    sample = reservoir.rows.take(reservoir.positions.argsort())  # So the folds are `compare`'s.
    name = sample.schema.name
    folds = max(2, min(DEFAULT_FOLDS, len(sample)))
    per_row = sample.matrix.size // max(len(sample), 1) + 1
    if is_tuned := asked.is_tuned:
        learners = list(candidates(str(asked.learner)).values())
    else:
        learners = _saveable(reservoir.seen * per_row, name)
    names = asked.metrics or _deciding(class_sizes(sample), asked)
    metrics = choose_metrics(names, asked.costs, asked.positive)
    comparison = compare(
        sample, learners, folds=folds, metrics=metrics, freeze=is_tuned, progress=asked.progress
    )
    score = comparison.standings.score
    rivals = [row for row in comparison.rows if not row.is_baseline]
    winner = next((row for row in rivals if is_best(score(row), map(score, rivals))), None)
    if winner is None:
        cause = next((row.error for row in rivals if row.error), f"it has no {metrics[0].name}.")
        raise DataError(f"no learner could be chosen: {cause}", name)
    if any(row.is_baseline and score(row) >= score(winner) for row in comparison.rows):
        warn(f"no learner beats always naming the majority class, by {metrics[0].name}.", name)
    return Choice(winner.learner, comparison, reservoir.seen)


def _deciding(sizes: Floats, asked: TrainOptions) -> list[Metric]:
    """The metrics by which to choose a learner, if none is named. Accuracy hides a rare class."""
    if asked.costs and not asked.decide:
        return [COST]
    if not (is_named := asked.decide or asked.positive) and not is_unbalanced(sizes):
        return []
    metric = AVERAGE_PRECISION if is_named else rare_class_metric(sizes)
    return [metric, *CLASS_METRICS] if metric.of_one_class else [metric]


def _saveable(cells: int, source: str) -> list[str]:
    """A provider's learner is trained on all the rows at once, so they must fit in memory."""
    own = AUTO_MDEM.name
    try:
        check_size(cells, False, source)
    except DataError:
        note(f"only {own} is tried: the others cannot hold so many rows in memory.", source)
        return [own]
    return [own, *(name for name in default_learners("train") if codec_for(create_learner(name)))]


@dataclass(frozen=True)
class Training:
    """The model, how many rows it learned in this run and its file holds, and that file's format.

    If it learned no rows, the file was skipped, and the model is as it was.
    """

    model: SavedModel
    rows: int
    format: str = JSON.name
    choice: Choice | None = None
    rows_held: int = 0
    held_out: HeldOut | None = None
    trade_off: TradeOff | None = None


@last_job()
def train(source: StrPath, path: StrPath, asked: TrainOptions) -> Training:
    """Save a new model in `path`, or add the rows to the one that is there."""
    if asked.relabel and not asked.update:
        raise DataError("--relabel maps labels to those of a saved model, so it needs --update.")
    _check_measures(asked)
    asked = with_costs_read(asked)
    options = asked.reading(source)
    with locked(path):
        if asked.update:
            model = _to_update(path, asked)
            done = _taught(source, options, model, asked, lambda: load_model(path).predictor)
            if not done.rows:
                return Training(load_model(path), 0)
            if not asked.decide:
                _question_decision(model)
            return _saved(done, path, event="updated")
        if not asked.force and _holds_other_data(Path(path)):
            cause = (
                "this file is not a saved model. Choose another name, or replace it with --force."
            )
            raise DataError(cause, str(path))
        if not asked.is_choice:
            find_learner(spec := asked.learner or DEFAULT_LEARNER, also=[BEST])  # It suggests one.
            return _train_new(source, path, options, spec, asked)
        options = replace(options, keep_sparse=not options.words, keep_kinds=True)
        is_once = str(source) == "-" or is_written_in_place(Path(source))  # As a pipe is read.
        held = list(read_whole(source, options)) if is_once else None
        rows = [joined_examples(held, options)] if held else example_chunks(source, options)
        choice = choose_learner(rows, asked)
        return replace(
            _train_new(held or source, path, options, choice.winner, asked), choice=choice
        )


def _check_measures(asked: TrainOptions) -> None:
    """Refuses, before any work, what is wrong whatever the rows."""
    if asked.decide and Goal.parse(asked.decide).measure == COST.key and not asked.costs:
        raise DataError("--decide cost needs the cost of each kind of mistake. Add --costs.")
    if asked.decide and not asked.held_out:
        raise DataError("--decide chooses on held-out rows. Leave out --no-held-out.")
    is_measured = asked.decide or asked.is_choice or (asked.held_out and not asked.update)
    if (asked.metrics or asked.costs or asked.positive) and not is_measured:
        raise DataError("--metric, --costs and --positive measure a new model, on held-out rows.")
    choose_metrics(asked.metrics)


def _question_decision(model: SavedModel) -> None:
    """Says that an update kept the threshold, and warns if most rows came after its choice."""
    if decision := model.decision:
        again = f"To choose anew on the new rows, add --decide {decision['goal']}."
        if model.ranges and model.ranges.rows > 2 * decision["learned"]:
            warn(f"the threshold was chosen on under half of the model's rows. {again}")
        else:
            note(f"the threshold of {shown(decision['class'])} stays as it was. {again}")


def _to_update(path: StrPath, asked: TrainOptions) -> SavedModel:
    if (codec := codec_of(path)) and codec is not JSON:
        cause = f"a model in {codec.name} cannot be updated. Train it on all the rows."
        raise DataError(cause, str(path))
    saved, learner = load_model(path), asked.learner
    if learner and (asked.is_choice or not saved.is_like(create_estimator(learner))):
        cause = f"this model is {saved.spec}, not {learner}. Leave out --learner or --update."
        raise DataError(cause, str(path))
    saved.predictor._require_learning_state()
    return saved


def _holds_other_data(path: Path) -> bool:
    states = (LEARNING_STATE, "filter", *(kind._kind for kind in FILTERS))
    return (
        not is_written_in_place(path)
        and path.is_file()
        and path.stat().st_size > 0
        and (not codec_of(path) or saved_kind(path) in states)
    )


def _train_new(
    source: StrPath | list[Dataset],
    path: StrPath,
    options: ReadOptions,
    spec: str,
    asked: TrainOptions,
) -> Training:
    if (estimator := create_estimator(spec)) is not None:
        _question_ending(path, spec, JSON)
        if estimator._learning_only:
            check_learning_state_path(path)
        model = SavedModel(spec, estimator)
        return _saved(_taught(source, options, model, asked, lambda: create_estimator(spec)), path)
    if (codec := codec_for(learner := create_learner(spec))) is None:
        raise DataError(
            f"only the mdem learners and Weka's can be saved, not {spec!r}. "
            "Evaluate other learners with mdem compare."
        )
    _question_ending(path, spec, codec)
    options = replace(options, keep_sparse=True, keep_kinds=True)
    chunks = source if isinstance(source, list) else list(read_whole(source, options))
    examples, declared = joined_examples(chunks, options), chunks[0].attributes
    del chunks
    try:
        start = time.process_time()
        done = _train_at_once(examples, declared, spec, learner)
        seconds = max((time.process_time() - start) / 2, _SECONDS_TO_HOLD_OUT)
        sample = TrainingSample(thorough=bool(asked.decide)) if asked.held_out else None
        if sample:
            sample.add(examples.take(learnable(examples)))

        def fitted(rows: Examples) -> SavedModel:
            return replace(done.model, predictor=learner.fit(done.model.for_predictor(rows)))

        seconds = math.inf if asked.decide else seconds
        measured = _measured(done, asked, sample, fitted, by_weight=False, seconds=seconds)
        if asked.decide:
            note("mdem applies the threshold. Weka's own programs still name the likeliest class.")
        return _saved(measured, path, codec)
    except (RuntimeError, MemoryError) as error:
        raise DataError(
            f"{spec} cannot learn these rows: {error}", examples.schema.source
        ) from None


def _taught(
    source: StrPath | list[Dataset],
    options: ReadOptions,
    model: SavedModel,
    asked: TrainOptions,
    as_before: Callable[[], Any],
) -> Training:
    """Trains one of our estimators and measures it. `as_before` gives it without these rows."""
    if asked.decide and not model.has_probabilities:
        cause = f"--decide needs probabilities, and {model.spec} gives none."
        raise DataError(f"{cause} Train with -l mdem-auto.")
    sample, predictor = None, model.predictor
    if asked.decide or (asked.held_out and not asked.update):
        forgets = isinstance(predictor, DriftMDEM) or bool(getattr(predictor, "half_life", None))
        sample = TrainingSample(in_order=forgets, thorough=bool(asked.decide))

    def stand_in(rows: Examples) -> SavedModel:
        estimator = as_before().partial_fit(model.for_predictor(rows), None, rows.weights)
        return replace(model, predictor=estimator)

    done = train_model(source, options, model, asked.relabel, asked.force, sample)
    return _measured(done, asked, sample, stand_in) if done.rows else done


def _measured(
    done: Training,
    asked: TrainOptions,
    sample: TrainingSample | None,
    fit: Callable[[Examples], SavedModel],
    **how: Any,
) -> Training:
    """With held-out figures and any decision, which the model keeps. `how` is for `hold_out`."""
    model = done.model
    if sample is None or (done.rows < FEWEST_ROWS and not asked.decide):
        return done
    sizes = sample.counts.astype(float) if model.class_sizes is None else model.class_sizes
    positive = _positive(model, asked, sizes)
    metrics = choose_metrics(asked.metrics or [*USUAL_METRICS, AUC], asked.costs, positive)
    check_metrics(metrics, model.classes)
    try:
        held = hold_out(sample, fit, **how)
    except (DataError, RuntimeError, MemoryError) as error:
        if asked.decide:
            raise DataError(f"--decide has no held-out rows to go by: {error}") from None
        note(f"there are no held-out figures: {error}")
        return done
    learned, trade_off = model.ranges.rows if model.ranges else done.rows, None
    if asked.decide:
        costs = Costs.of(asked.costs).matrix(model.classes) if asked.costs else None
        code = class_code(positive, model.classes)
        trade_off = decide(Goal.parse(asked.decide), held, model.classes, code, costs)
        model.decision, model.held_out = trade_off.decision | {"learned": learned}, []
    scorer, rows = Scorer(model.classes, metrics, sizes), held.rows
    scorer.add(rows.y, rows.weights, model.decided(held.prediction))
    if scores := scorer.scores():
        counts = dict(zip(model.classes, np.bincount(rows.y).tolist(), strict=False))
        model.add_held_out(
            held.method,
            len(rows),
            scores.figures,
            classes=counts,
            learned=learned,
            outcomes=_outcomes(model, held),
            positive=next((each.positive for each in scores.metrics if each.of_one_class), None),
        )
    return replace(done, held_out=held, trade_off=trade_off)


def _positive(model: SavedModel, asked: TrainOptions, sizes: Floats) -> Any:
    """The class that is named, or the one that a decision is about."""
    if asked.positive is not None or not asked.decide:
        return asked.positive
    if model.decision:
        return model.decision["class"]
    if np.count_nonzero(sizes) > 2:
        raise DataError(f"--decide is for one of {listed(model.classes)}. Name it with --positive.")
    return model.classes[rarest(sizes)]


def _outcomes(model: SavedModel, held: HeldOut) -> State:
    """What `predict` will compare its own scores and hits with."""
    some = held.rows.take(slice(_ROWS_FOR_SCORES))
    own = Outcomes(model.classes).add(some, *model.answer(some, scores=False).chances)
    return Outcomes(model.classes).add(held.rows, *held.prediction.chances).to_state(own)


def _saved(
    training: Training, path: StrPath, codec: Codec = JSON, event: str = "trained"
) -> Training:
    model = training.model
    model.dates[event] = today()
    codec.save(model, path)
    return replace(training, format=codec.name, rows_held=codec.rows_held(model))


def _question_ending(path: StrPath, spec: str, written: Codec) -> None:
    """The name is never changed, since the script's next command opens it."""
    implied = next((each for each in codecs() if str(path).lower().endswith(each.endings)), written)
    if implied.name != written.name:
        warn(
            f"this name suggests {implied.name}, but {spec} is saved in "
            f"{written.name}. mdem opens it under any name; other programs may not.",
            str(path),
        )


def _train_at_once(
    examples: Examples, declared: Sequence[Attribute], spec: str, learner: Learner
) -> Training:
    """A provider's learner takes all the rows together. `declared` are the file's columns."""
    schema, used = examples.schema, examples.take(learnable(examples))
    if not len(used):
        raise DataError(_NO_CLASS, schema.source)
    model = SavedModel(spec, None)
    model.add_classes(used)
    check_kinds(schema, {spec: learner})
    _check_classes(model, schema.source)
    model.words = Vocabulary.of_rows(examples) if schema.words else None
    model.predictor = learner.fit(model.for_predictor(examples))
    used = as_declared(used, model.predictor.kinds)
    X = (
        stacked([used.matrix, text_numbers(np.asarray(used.texts))], 1)
        if schema.words
        else used.matrix
    )
    dates = {each.name: each for each in declared if each.kind == "date"}
    attributes = tuple(dates.get(each.name, each) for each in used.schema.attributes)
    model.schema = replace(used.schema, attributes=attributes, in_file=()).with_texts()
    model.ranges = Ranges.empty(X.shape[1]).including(X, replace(used, schema=model.schema))
    return Training(model, len(used))


def train_model(
    source: StrPath | list[Dataset],
    options: ReadOptions,
    model: SavedModel,
    relabel: Sequence[str] = (),
    force: bool = False,
    sample: TrainingSample | None = None,
) -> Training:
    """Add the rows to a model of one of our estimators, which may be new. Nothing is saved.

    A file can be judged only as a whole. So after a refusal, or a result of no rows, the model has
    learned what it should not, and must be dropped.
    """
    is_new = not model.schema.width
    if options.words and not is_new:
        warn("--words has no effect: the saved columns and words are used, and no others.")
    options = replace(options, keep_sparse=model.takes_sparse and not options.words)
    matching = Matching(source, options, model.schema, learn=True, relabel=relabel)
    name, parts = matching.first.source, (rows for _, rows in matching)
    if is_new and options.words:
        held = []
        for rows in parts:
            held.append(rows)
            check_size(sum(map(len, held)) * rows.schema.file_width, False, name)
        if not any(learnable(rows).any() for rows in held):
            raise DataError(_NO_CLASS, name)
        model.words, parts = Vocabulary.of_rows(joined(held)), (rows for rows in held)
    feed = None if is_new else UpdateCheck(matching, model.ranges, model.words, force)
    model.ranges = Ranges.empty(matching.schema.width) if is_new else model.ranges
    checksum, order, learned = PartChecksum(model.parts), ClassOrder(), 0
    for rows in parts:
        checksum.add(rows)
        order.add(rows.y, rows.schema.classes)
        if len(used := rows if (mask := learnable(rows)).all() else rows.take(mask)):
            _learn(model, rows, used)
            learned += len(used)
            if feed:
                feed.add(used)
            if sample:
                sample.add(used)
    if not learned:
        raise DataError(ZERO_WEIGHTS if order.counts.any() else _NO_CLASS, name)
    if sample and checksum.has_known_rows:  # The stand-in would be tested on what it had learned.
        cause = "--decide needs rows that the model has not learned, and it has learned these."
        raise DataError(f"{cause} Give just new rows, or train anew without --update.", name)
    if checksum.is_repeat and not force:
        note("these same rows were given before, and are skipped. --force counts them twice.", name)
        return Training(model, 0)
    model.parts = checksum.remembered(force, name)
    if feed:
        feed.report()
    _check_classes(model, name)
    if order.looks_sorted and isinstance(model.predictor, DriftMDEM):
        cause = (
            "the rows look sorted by class, and mdem-drift takes the last class for the present."
        )
        if not force and order.is_sorted:
            raise DataError(
                f"{cause} Use mdem-auto, or if this is their time order, --force.", name
            )
        warn(f"{cause} Unless they are in time order, use mdem-auto.", name)
    return Training(model, learned)


def _learn(model: SavedModel, rows: Examples, used: Examples) -> None:
    """`used` are those of the rows that have a class and a weight."""
    with warnings.catch_warnings():  # Only the whole file shows whether its classes are light.
        warnings.filterwarnings("ignore", re.escape(LIGHT_WEIGHTS))
        model.predictor.partial_fit(model.for_predictor(rows), None, rows.weights)
    model.schema = rows.schema
    model.ranges = model.ranges and model.ranges.including(used.matrix, used)
    model.add_classes(used)


def _check_classes(model: SavedModel, source: str | None) -> None:
    if (weights := model.class_weights) is None:
        return
    if len(weights) < 2:
        cause = f"every row has the class {listed(weights)}, and a model needs two."
        raise DataError(f"{cause} Add other rows, or check --class.", source)
    smallest = SMALLEST_CLASS if isinstance(model.predictor, MDEM) else 0
    tiny = [label for label, weight in weights.items() if weight < smallest]
    if 0 < len(tiny) < len(weights):
        warn(f"a class of under {smallest:g} rows is never predicted: {listed(tiny)}.")
    elif tiny and model.ranges and model.ranges.rows > sum(weights.values()):
        warn(LIGHT_WEIGHTS, source)
