"""A summary in JSON's types, and back. A change to the format needs a migration."""

from dataclasses import replace

import numpy as np

from mdem_ref.core.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.core.schema import Schema
from mdem_ref.mdem.auto.comoments import CoMoments, features_of
from mdem_ref.mdem.auto.marginals import Marginals
from mdem_ref.mdem.auto.sample import LARGEST_HASH, LargeSample, Sample, large_sample_size
from mdem_ref.mdem.auto.summary import Summary


def summary_state(summary: Summary) -> State:
    """The summary in JSON's types, without its parameters."""
    arrays = "weight", "low", "high", "count", "mean", "variance"
    marginals = {name: pack(getattr(summary.marginals, name)) for name in arrays}
    marginals["gaps"] = pack(summary.marginals.ever_missing.astype(np.int64))
    tables = {str(attribute): pack(table) for attribute, table in summary.marginals.labels.items()}
    comoments = None
    if summary.comoments is not None:
        comoments = {
            name: pack(getattr(summary.comoments, name)) for name in ("mean", "covariance")
        }
    return {
        "rows": summary.rows,
        "margins": marginals | {"labels": tables},
        "comoments": comoments,
        "sample": sample_state(summary.sample),
        "large_sample": sample_state(summary.large.drawn) if summary.large else None,
    }


def sample_state(sample: Sample) -> State:
    """The sample in JSON's types."""
    return {name: pack(array) for name, array in vars(sample).items()}


def restored_summary(state: State, schema: Schema, empty: Summary) -> Summary:
    """What `summary_state` was given, with the parameters of `empty`. Damage is a ValueError."""
    rows, marginals = state["rows"], _restored_marginals(state["margins"], schema)
    sample, comoments = restored_sample(state["sample"], schema), None
    if type(rows) is not int or rows < len(sample) or (rows and not len(sample)):
        raise ValueError("its count of rows does not fit its sample")
    if (marginals.weight[sample.y] < sample.weights / 2).any():
        raise ValueError("its sample outweighs its classes")
    if state["comoments"] is not None:
        features = features_of(marginals)
        shape = len(schema.classes), len(features)
        mean = unpack_floats(state["comoments"], "mean", shape)
        covariance = unpack_floats(state["comoments"], "covariance", (*shape, len(features)))
        comoments = CoMoments(features, mean, covariance)
    large = None
    if empty.large is not None:
        kept = restored_sample(state["large_sample"], schema)
        if len(kept) > min(rows, large_sample_size(schema.width)) or (rows and not len(kept)):
            raise ValueError("its count of rows does not fit its large sample")
        if (marginals.weight[kept.y] < kept.weights / 2).any():
            raise ValueError("its large sample outweighs its classes")
        large = LargeSample.of(kept)
    return replace(
        empty, rows=rows, marginals=marginals, comoments=comoments, sample=sample, large=large
    )


def restored_sample(state: State, schema: Schema) -> Sample:
    """What `sample_state` was given. Damage is a ValueError."""
    y = unpack_ints(state, "y", (-1,), 0, len(schema.classes) - 1)
    X = unpack_floats(state, "X", (len(y), schema.width), finite=False)
    weights = unpack_floats(state, "weights", y.shape)
    codes = X[:, list(schema.nominal)]
    if (codes < 0).any() or (codes >= list(schema.nominal.values())).any() or (weights <= 0).any():
        raise ValueError("its sample holds a number out of range")
    return Sample(X, y, weights, unpack_ints(state, "hashes", y.shape, 0, LARGEST_HASH))


def _restored_marginals(state: State, schema: Schema) -> Marginals:
    classes, numeric = len(schema.classes), schema.width - len(schema.nominal)
    return Marginals(
        unpack_floats(state, "weight", (classes,)),
        unpack_ints(state, "gaps", (schema.width,), 0, 1).astype(bool),
        {
            attribute: unpack_floats(state["labels"], str(attribute), (classes, size))
            for attribute, size in schema.nominal.items()
        },
        *(unpack_floats(state, name, (numeric,), finite=False) for name in ("low", "high")),
        *(unpack_floats(state, name, (classes, numeric)) for name in ("count", "mean", "variance")),
    )
