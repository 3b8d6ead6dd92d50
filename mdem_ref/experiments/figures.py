"""Records as the plain values that the store keeps, and back."""

from dataclasses import asdict
from typing import Any

import numpy as np

from mdem_ref.evaluation.crossval.fold import FoldRecord
from mdem_ref.evaluation.metrics import Confusion, Purge
from mdem_ref.evaluation.stream.record import StreamRecord
from mdem_ref.experiments.store import Outcome

_KEPT = {
    FoldRecord: ("train_rows", "test_rows", "train_seconds", "test_seconds", "filter_seconds"),
    StreamRecord: ("rows", "warm_up", "method", "no_change_accuracy", "seconds", "windows"),
}


def outcome_of(record: FoldRecord | StreamRecord) -> Outcome:
    if record.confusion is None:
        return Outcome(error=record.error)
    return Outcome(
        {name: getattr(record, name) for name in _KEPT[type(record)]}
        | {
            "confusion": record.confusion.weights.tolist(),
            "purge": record.purge and asdict(record.purge),
        }
    )


def record_fields(outcome: Outcome) -> dict[str, Any]:
    """The arguments that rebuild a record, besides those that say whose it is."""
    if (figures := outcome.figures) is None:
        return {"error": outcome.error}
    return figures | {
        "confusion": Confusion(np.array(figures["confusion"], dtype=np.float64)),
        "purge": figures["purge"] and Purge(**figures["purge"]),
    }
