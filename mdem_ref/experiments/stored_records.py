"""Records as the plain values that the store keeps, and back."""

import io
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from mdem_ref.evaluation.confusion import Confusion
from mdem_ref.evaluation.design import Design
from mdem_ref.evaluation.purge import Purge
from mdem_ref.evaluation.rows import Failure, Part, Record
from mdem_ref.evaluation.tally import Answers, Tally
from mdem_ref.experiments.store import Slot, Stored, checksum
from mdem_ref.learners.protocol import Prediction

_COLUMNS = ("rows", "actual", "weights")
_SHARED = {"part", "tally", "purge", "failure"}  # Fields that are kept in other ways.


def slot_of(design: Design, part: Part) -> Slot:
    """A result is kept under its seed, so that a job that starts from another seed finds it."""
    return design.seed_of(part.repeat), part.fold


def to_stored(record: Record) -> Stored:
    if record.tally is None:
        return Stored(error=record.error)
    figures: dict[str, Any] = {
        field.name: getattr(record, field.name)
        for field in fields(record)
        if field.name not in _SHARED and field.metadata.get("stored", True)
    }
    figures["confusion"] = record.tally.confusion.weights.tolist()
    figures["purge"] = record.purge and asdict(record.purge)
    if (answers := record.tally.answers) is None:
        return Stored(figures)
    made, archive = answers.prediction, io.BytesIO()
    arrays: dict[str, Any] = {name: getattr(answers, name) for name in _COLUMNS}
    if made.scores is not None:
        arrays["probabilities" if made.is_probability else "scores"] = made.scores
    np.savez_compressed(archive, codes=made.codes, **arrays)
    return Stored(figures | {"answers": checksum(archive.getvalue())}, answers=archive.getvalue())


def _answers(archive: bytes) -> Answers:
    with np.load(io.BytesIO(archive)) as arrays:
        is_probability = "probabilities" in arrays
        scores = arrays.get("probabilities" if is_probability else "scores")
        made = Prediction(arrays["codes"], scores, is_probability)
        return Answers(**{name: arrays[name] for name in _COLUMNS}, prediction=made)


def to_record(stored: Stored, design: Design, part: Part, classes: Sequence[str]) -> Record:
    if stored.figures is None:
        return design.record_type(part=part, failure=Failure(str(stored.error)))
    figures = dict(stored.figures)
    figures.pop("answers", None)
    confusion = Confusion(np.array(figures.pop("confusion"), dtype=np.float64))
    tally = Tally(classes, confusion, _answers(stored.answers) if stored.answers else None)
    purge = figures.pop("purge")
    return design.record_type(part=part, tally=tally, purge=purge and Purge(**purge), **figures)
