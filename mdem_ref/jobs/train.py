"""Training a model on a file, a chunk at a time, and saving it."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath, is_written_in_place, locked
from mdem_ref.core.saving import is_saved_file
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.names import listed
from mdem_ref.data.options import DataOptions
from mdem_ref.data.selection import ZERO_WEIGHTS, checked_weights
from mdem_ref.jobs import DEFAULT_LEARNER
from mdem_ref.jobs.feed import Ranges
from mdem_ref.jobs.saved import PartChecksum, Saved, as_numbers, load_model, start_reading
from mdem_ref.learners.registry import create_estimator
from mdem_ref.mdem.estimator import LIGHT_WEIGHTS


@dataclass(frozen=True)
class Training:
    """The model, and how many rows it learned in this run."""

    model: Saved
    rows: int


def train(
    source: StrPath,
    path: StrPath,
    options: DataOptions,
    *,
    learner: str | None = None,
    update: bool = False,
    relabel: Sequence[str] = (),
    force: bool = False,
) -> Training:
    """Save a new model in `path`, or with `update` add the rows to the one that is there.

    Only with `force` does it replace a file that holds anything but a saved model or filter.
    """
    if relabel and not update:
        raise DataError("--relabel maps labels to those of a saved model, so it needs --update.")
    with locked(path):
        if not (update or force) and _holds_other_data(Path(path)):
            cause = (
                "this file is not a saved model. Choose another name, or replace it with --force."
            )
            raise DataError(cause, str(path))
        if saved := load_model(path) if update else None:
            if learner and not saved.is_like(create_estimator(learner)):
                cause = (
                    f"this model is {saved.spec}, not {learner}. Leave out --learner or --update."
                )
                raise DataError(cause, str(path))
            saved.columns.relabel(relabel)
        training = train_model(source, options, saved or learner or DEFAULT_LEARNER)
        training.model.save(path)
    return training


def _holds_other_data(path: Path) -> bool:
    return (
        not is_written_in_place(path)
        and path.is_file()
        and path.stat().st_size > 0
        and not is_saved_file(path)
    )


def train_model(source: StrPath, options: DataOptions, start: str | Saved) -> Training:
    """A new model of the learner `start`, or `start` updated. Nothing is saved."""
    model = start if isinstance(start, Saved) else Saved(start, create_estimator(start))
    if model.estimator is None:
        raise DataError(
            f"only mdem1, mdem2, ... and the other mdem learners can be saved, not {start!r}. "
            "Evaluate other learners with mdem compare, and save Weka's from Weka."
        )
    first, chunks = start_reading(source, options, model)
    if not model.estimator._layout.width:
        model.ranges = Ranges.empty(len(model.columns.attributes))
    checksum, labelled, rows = PartChecksum(), 0, 0
    for chunk in chain([first], chunks):
        has_class, learned = _learn(model, chunk, checksum)
        labelled, rows = labelled + has_class, rows + learned
    if not rows:
        cause = ZERO_WEIGHTS if labelled else "there is no row with a class to learn from."
        raise DataError(cause, first.source)
    if not model.columns.from_python:
        _check_classes(model, first.source)
    model.add_part(checksum, first.source)
    return Training(model, rows)


def _learn(model: Saved, chunk: Dataset, checksum: PartChecksum) -> tuple[int, int]:
    """Returns how many rows have a class, and how many of those have a weight too."""
    X, y = model.columns.features(chunk, learn=True), model.columns.classes(chunk)
    numbers, weights, codes = as_numbers(X), checked_weights(chunk), y.cat.codes.to_numpy()
    checksum.add(numbers, codes, weights)
    learnable = (codes >= 0) & (weights > 0)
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
