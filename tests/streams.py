"""Small streams, and plain loops to check the real one against."""

from dataclasses import replace

import numpy as np

from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.runtime.kernels import blocks


def make_stream(rows=400, seed=0, classes=3, awkward=True):
    """A drifting stream. An awkward one has weights, missing values and unlabelled rows."""
    generator = np.random.default_rng(seed)
    y = generator.integers(classes, size=rows)
    drift = np.linspace(0, 2, rows)
    X = np.column_stack(
        [
            y + drift + generator.normal(0, 0.6, rows),
            generator.normal(0, 1, rows),
            (y + (generator.random(rows) < 0.3)) % 2,
        ]
    ).round(3)
    weights = np.ones(rows)
    if awkward:
        X[generator.random(X.shape) < 0.03] = np.nan
        y[generator.random(rows) < 0.05] = NO_LABEL
        weights = generator.choice([0, 0.1, 0.7, 1, 1, 1, 2.3], rows)
    attributes = (Attribute("a"), Attribute("b"), Attribute("c", "nominal", ("p", "q")))
    target = Attribute("class", "nominal", tuple("uvwxyz"[:classes]))
    return Examples(Schema("made", attributes, target, 3), X, y, weights)


def in_chunks(rows, size):
    return [rows.take(span) for span in blocks(len(rows), size)]


def untimed(records):
    """Records as text, since NaN equals nothing; with the figures in full."""
    return [
        (
            repr((replace(record, seconds=0, along=None), record.points())),
            record.tally and record.tally.confusion.weights.tolist(),
        )
        for record in records
    ]
