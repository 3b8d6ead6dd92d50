"""Training a model on a file, a chunk at a time, and saving it."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.names import listed
from mdem_ref.data.options import DataOptions
from mdem_ref.data.selection import checked_weights
from mdem_ref.jobs import DEFAULT_LEARNER
from mdem_ref.jobs.saved import Saved, load_model, start_reading
from mdem_ref.learners.registry import create_estimator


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
) -> Training:
    """Save a new model in `path`, or with `update` add the rows to the one that is there."""
    saved = load_model(path) if update else None
    if saved and learner and not saved.is_like(create_estimator(learner)):
        cause = f"this model is {saved.spec}, not {learner}. Leave out --learner or --update."
        raise DataError(cause, str(path))
    training = train_model(source, options, saved or learner or DEFAULT_LEARNER)
    training.model.save(path)
    return training


def train_model(source: StrPath, options: DataOptions, start: str | Saved) -> Training:
    """A new model of the learner `start`, or `start` updated. Nothing is saved."""
    model = start if isinstance(start, Saved) else Saved(start, create_estimator(start))
    if model.estimator is None:
        raise DataError(
            f"only mdem1, mdem2, ... and the other mdem learners can be saved, not {start!r}. "
            "Evaluate other learners with mdem compare, and save Weka's from Weka."
        )
    first, chunks = start_reading(source, options, model)
    rows = sum(_learn(model, chunk) for chunk in chain([first], chunks))
    if not rows:
        raise DataError("there is no row with a class to learn from.", first.source)
    if len(model.class_weights) < 2:
        cause = f"every row has the class {listed(model.class_weights)}, and a model needs two."
        raise DataError(f"{cause} Add other rows, or check --class.", first.source)
    smallest = getattr(model.estimator, "_smallest_class", 0)
    tiny = [label for label, weight in model.class_weights.items() if weight < smallest]
    if 0 < len(tiny) < len(model.class_weights):
        warn(f"a class of under {smallest:g} rows is never predicted: {listed(tiny)}.")
    return Training(model, rows)


def _learn(model: Saved, chunk: Dataset) -> int:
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
