"""Getting a checked Prediction from any model, and putting predictions together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mdem_ref.core.arrays import Floats, Ints, first_highest
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples
from mdem_ref.learners.protocol import Model, Prediction
from mdem_ref.learners.timing import untimed


def predict(model: Model, rows: Examples, *, scores: bool = True) -> Prediction:
    """The model's answers for rows whose classes it never sees. Without `scores`, codes alone."""
    count = len(rows)
    with untimed():
        hidden = replace(rows, y=np.full(count, NO_LABEL), weights=np.ones(count), groups=None)
    answer = model.predict_rows(hidden)
    with untimed():
        return checked(answer if scores else answer.codes, count, len(rows.schema.classes))


def checked(answer: Prediction | Ints, rows: int, classes: int) -> Prediction:
    """The answer as a Prediction. A wrong shape or code, as from a plug-in, is a ValueError."""
    given = answer if isinstance(answer, Prediction) else Prediction(answer)
    codes = np.asarray(given.codes)
    if codes.shape != (rows,) or not np.isin(codes, np.arange(NO_LABEL, classes)).all():
        raise ValueError("it did not predict one class code per row")
    scores = None if given.scores is None else np.asarray(given.scores, np.float64)
    if scores is not None and scores.shape != (rows, classes):
        raise ValueError("it did not give a score for each row and class")
    return Prediction(codes.astype(np.int64, copy=False), scores, given.is_probability)


def likeliest(probabilities: Floats) -> Prediction:
    """The likeliest classes. Those that differ only by rounding tie, and the first wins."""
    return Prediction(first_highest(probabilities), probabilities, is_probability=True)


def unanswered(rows: int, classes: int) -> Prediction:
    """What a model that has learned nothing says: no class, and all equally likely."""
    return Prediction(np.full(rows, NO_LABEL), np.full((rows, classes), 1 / classes), True)


def concatenate(parts: Sequence[Prediction]) -> Prediction:
    """One after another. It has scores, or probabilities, only if every part has them."""
    codes = np.concatenate([part.codes for part in parts])
    scores = [part.scores for part in parts if part.scores is not None]
    if len(scores) < len(parts):
        return Prediction(codes)
    return Prediction(codes, np.concatenate(scores), all(part.is_probability for part in parts))
