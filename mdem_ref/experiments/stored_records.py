"""Records as the plain values that the store keeps, and back."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from mdem_ref.evaluation.confusion import Confusion
from mdem_ref.evaluation.design import Design
from mdem_ref.evaluation.purge import Purge
from mdem_ref.evaluation.rows import Failure, Part, Record
from mdem_ref.evaluation.tally import Tally
from mdem_ref.experiments.store import Slot, Stored

_SHARED = {field.name for field in fields(Record)}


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
    return Stored(figures)


def to_record(stored: Stored, design: Design, part: Part, classes: Sequence[str]) -> Record:
    if stored.figures is None:
        return design.record_type(part=part, failure=Failure(str(stored.error)))
    figures = dict(stored.figures)
    tally = Tally(classes, Confusion(np.array(figures.pop("confusion"), dtype=np.float64)))
    purge = figures.pop("purge")
    return design.record_type(part=part, tally=tally, purge=purge and Purge(**purge), **figures)
