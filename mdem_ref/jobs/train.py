"""Training a model on a file, a chunk at a time if its learner can, and saving it."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath, is_written_in_place, locked
from mdem_ref.core.kernels import last_job
from mdem_ref.core.saving import is_saved_file
from mdem_ref.core.sparse import with_column
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.examples import learnable
from mdem_ref.data.matching import KnownColumns
from mdem_ref.data.names import listed
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.profile import ClassOrder
from mdem_ref.data.reading import read_whole, within_memory
from mdem_ref.data.selection import (
    ZERO_WEIGHTS,
    checked_weights,
    example_chunks,
    joined_examples,
)
from mdem_ref.data.text.cells import cell_texts
from mdem_ref.data.words import Vocabulary
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.metrics import USUAL_METRICS, Metric
from mdem_ref.jobs import BEST, DEFAULT_LEARNER
from mdem_ref.jobs.choice import Choice, choose_learner
from mdem_ref.jobs.feed import NewWords, Ranges
from mdem_ref.jobs.saved import PartChecksum, Provided, Saved, as_numbers, load_model, start_reading
from mdem_ref.learners.model_files import opener_of, saver_of, saving_providers
from mdem_ref.learners.registry import create_estimator, create_learner, find_learner
from mdem_ref.learners.texts import as_declared, check_kinds
from mdem_ref.mdem.drift.estimator import DriftMDEM
from mdem_ref.mdem.estimator import LIGHT_WEIGHTS

JSON = "JSON"
_NO_CLASS = "there is no row with a class to learn from."


@dataclass(frozen=True)
class Training:
    """The model, how many rows it learned in this run, its file's format, and how it was chosen."""

    model: Saved
    rows: int
    format: str = JSON
    choice: Choice | None = None


@last_job()
def train(
    source: StrPath,
    path: StrPath,
    options: ReadOptions,
    *,
    learner: str | None = None,
    update: bool = False,
    relabel: Sequence[str] = (),
    force: bool = False,
    metrics: Sequence[Metric] = USUAL_METRICS,
    progress: Progress = lambda done, total: None,
) -> Training:
    """Save a new model in `path`, or with `update` add the rows to the one that is there.

    The learner "best" is chosen by the first of `metrics`. Only with `force` does it replace a
    file that holds anything but a saved model or filter.
    """
    if relabel and not update:
        raise DataError("--relabel maps labels to those of a saved model, so it needs --update.")
    with locked(path):
        if update:
            saved = _to_update(path, learner)
            saved.columns.relabel(relabel)
            training = train_model(source, options, saved)
            saved.save(path)
            return training
        if not force and _holds_other_data(Path(path)):
            cause = (
                "this file is not a saved model. Choose another name, or replace it with --force."
            )
            raise DataError(cause, str(path))
        if not is_choice(learner):
            find_learner(spec := learner or DEFAULT_LEARNER, also=[BEST])  # For its suggestion.
            return _train_new(source, path, options, spec)
        options = replace(options, keep_sparse=not options.words, keep_kinds=True)
        # A pipe cannot be read twice.
        is_pipe = str(source) == "-" or is_written_in_place(Path(source))
        held = list(read_whole(source, options)) if is_pipe else None
        rows = [joined_examples(held, options)] if held else example_chunks(source, options)
        choice = choose_learner(rows, metrics, progress)
        return replace(_train_new(held or source, path, options, choice.winner), choice=choice)


def is_choice(learner: str | None) -> bool:
    """Whether this asks for the best learner, and names none."""
    return (learner or "").strip().lower() == BEST


def _to_update(path: StrPath, learner: str | None) -> Saved:
    if provider := None if is_saved_file(path) else opener_of(path):
        cause = f"a model in {provider.model_format} cannot be updated. Train it on all the rows."
        raise DataError(cause, str(path))
    saved = load_model(path)
    if learner and (is_choice(learner) or not saved.is_like(create_estimator(learner))):
        cause = f"this model is {saved.spec}, not {learner}. Leave out --learner or --update."
        raise DataError(cause, str(path))
    return saved


def _holds_other_data(path: Path) -> bool:
    return (
        not is_written_in_place(path)
        and path.is_file()
        and path.stat().st_size > 0
        and not (is_saved_file(path) or opener_of(path))
    )


def _train_new(
    source: StrPath | list[Dataset], path: StrPath, options: ReadOptions, spec: str
) -> Training:
    if create_estimator(spec) is None:
        return _train_provided(source, path, options, spec)
    _question_ending(path, spec, JSON)
    training = train_model(source, options, spec)
    training.model.save(path)
    return training


def _question_ending(path: StrPath, spec: str, written: str) -> None:
    """The name is never changed, since the script's next command opens it."""
    name = str(path).lower()
    if name.endswith(".json"):
        implied: str | None = JSON
    else:
        suited = (each for each in saving_providers() if name.endswith(each.model_endings))
        implied = next((each.model_format for each in suited), None)
    if implied not in (None, written):
        warn(
            f"this name suggests {implied}, but {spec} is saved in "
            f"{written}. mdem opens it under any name; other programs may not.",
            str(path),
        )


def _train_provided(
    source: StrPath | list[Dataset], path: StrPath, options: ReadOptions, spec: str
) -> Training:
    """Such a learner takes all the rows at once."""
    if (provider := saver_of(learner := create_learner(spec))) is None:
        raise _cannot_be_saved(spec)
    _question_ending(path, spec, provider.model_format)
    options = replace(options, keep_sparse=True, keep_kinds=True)
    chunks = source if isinstance(source, list) else list(read_whole(source, options))
    examples, declared, name = (
        joined_examples(chunks, options),
        chunks[0].attributes,
        chunks[0].source,
    )
    del chunks
    schema, used = examples.schema, examples.take(learnable(examples))
    if not len(used):
        raise DataError(_NO_CLASS, name)
    totals = zip(schema.classes, np.bincount(used.y, used.weights).tolist(), strict=False)
    class_weights = {label: weight for label, weight in totals if weight}
    model = Provided(spec, None, class_weights=class_weights)
    check_kinds(schema, {spec: learner})
    _check_classes(model, name)
    if schema.words:
        model.words = Vocabulary.of_rows(examples)
        examples = model.words.applied_to(examples)
    try:
        fitted = learner.fit(examples)
        used = as_declared(used, getattr(fitted, "kinds", ()))
        attributes, X = list(used.schema.attributes), used.matrix
        for text in schema.words:
            attributes.append(Attribute(text, "string"))
            lacking = pd.isna(np.asarray(used.texts)[:, schema.words.index(text)])
            X = with_column(X, X.shape[1], np.where(lacking, np.nan, 0.0))
        model.columns = KnownColumns(attributes, schema.target, len(declared))
        model.ranges = Ranges.empty(len(attributes)).including(X)
        provider.save_model(fitted, path, declared, model.note)
    except (RuntimeError, MemoryError) as error:
        raise DataError(f"{spec} cannot learn these rows: {error}", name) from None
    return Training(model, len(used), provider.model_format)


def _cannot_be_saved(spec: str) -> DataError:
    return DataError(
        f"only the mdem learners and Weka's can be saved, not {spec!r}. "
        "Evaluate other learners with mdem compare."
    )


def train_model(
    source: StrPath | list[Dataset], options: ReadOptions, start: str | Saved
) -> Training:
    """A new model of the mdem learner `start`, or `start` updated. Nothing is saved."""
    model = start if isinstance(start, Saved) else Saved(start, create_estimator(start))
    if model.estimator is None:
        raise _cannot_be_saved(model.spec)
    options = replace(options, keep_sparse=model.takes_sparse and not options.words)
    is_new = not model.columns.attributes
    if options.words and not is_new:
        warn("--words has no effect: the saved columns and words are used, and no others.")
    first, chunks = start_reading(source, options, model)
    if options.words and is_new:
        held = list(within_memory(chain([first], chunks)))
        model.words, chunks = _vocabulary(model.columns, held), iter(held[1:])
    if not model.estimator._layout.width:
        model.ranges = Ranges.empty(len(model.columns.attributes))
    checksum, order, labelled, rows = PartChecksum(), ClassOrder(), 0, 0
    new_words = NewWords(None if is_new else model.words)
    for chunk in chain([first], chunks):
        has_class, learned = _learn(model, chunk, checksum, order, new_words)
        labelled, rows = labelled + has_class, rows + learned
    if not rows:
        raise DataError(ZERO_WEIGHTS if labelled else _NO_CLASS, first.source)
    if not model.columns.from_python:
        _check_classes(model, first.source)
    if order.looks_sorted and isinstance(model.estimator, DriftMDEM):
        cause = (
            "the rows look sorted by class, and mdem-drift takes the last class for the present."
        )
        warn(f"{cause} Unless they are in time order, use mdem-auto.", first.source)
    new_words.report(first.source)
    model.add_part(checksum, first.source)
    return Training(model, rows)


def _vocabulary(columns: KnownColumns, chunks: list[Dataset]) -> Vocabulary:
    """Of the rows that can be learned."""
    places = [j for j, each in enumerate(columns.attributes) if each.kind == "string"]
    masks = [columns.classes(chunk).notna().to_numpy() & (chunk.weights > 0) for chunk in chunks]
    if not (learnable := np.concatenate(masks)).any():
        raise DataError(_NO_CLASS, chunks[0].source)
    texts = (
        np.concatenate([cell_texts(chunk, columns.column_of(j)) for chunk in chunks])[learnable]
        for j in places
    )
    return Vocabulary.fit([columns.attributes[j].name for j in places], texts)


def _learn(
    model: Saved, chunk: Dataset, checksum: PartChecksum, order: ClassOrder, new_words: NewWords
) -> tuple[int, int]:
    """Returns how many rows have a class, and how many of those have a weight too."""
    X, y = model.features(chunk, learn=True), model.columns.classes(chunk)
    numbers, weights, codes = as_numbers(X), checked_weights(chunk), y.cat.codes.to_numpy()
    checksum.add(numbers, codes, weights)
    order.add(codes.astype(np.int64), len(model.columns.target.labels))
    learnable = (codes >= 0) & (weights > 0)
    if model.words and isinstance(X, pd.DataFrame):
        checksum.add_texts(X[list(model.words.words)])
        new_words.add(X[learnable])
    if learnable.any():
        with warnings.catch_warnings():  # Only the whole file shows whether its classes are light.
            warnings.filterwarnings("ignore", re.escape(LIGHT_WEIGHTS))
            model.estimator.partial_fit(model.typed(X), model.typed_classes(y), weights)
        if model.ranges:
            model.ranges = model.ranges.including(
                numbers if learnable.all() else numbers[learnable]
            )
        totals = np.bincount(codes[learnable], weights[learnable])
        for code in np.flatnonzero(totals):
            label = model.columns.target.labels[code]
            model.class_weights[label] = model.class_weights.get(label, 0) + float(totals[code])
    return int(np.sum(codes >= 0)), int(learnable.sum())


def _check_classes(model: Saved, source: str | None) -> None:
    weights = model.class_weights
    if len(weights) < 2:
        cause = f"every row has the class {listed(weights)}, and a model needs two."
        raise DataError(f"{cause} Add other rows, or check --class.", source)
    smallest = getattr(model.estimator, "_smallest_class", 0)
    tiny = [label for label, weight in weights.items() if weight < smallest]
    if 0 < len(tiny) < len(weights):
        warn(f"a class of under {smallest:g} rows is never predicted: {listed(tiny)}.")
    elif tiny and model.ranges and model.ranges.rows > sum(weights.values()):
        warn(LIGHT_WEIGHTS, source)
