"""A summary in JSON's types, and back. A change to the format needs a migration."""

import numpy as np

from mdem_ref.core.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.core.schema import Schema
from mdem_ref.mdem.auto.comoments import CoMoments, features_of
from mdem_ref.mdem.auto.marginals import Marginals
from mdem_ref.mdem.auto.sample import LARGEST_HASH, LargeSample, Sample, large_sample_size
from mdem_ref.mdem.auto.summary import Summary


def learned_state(summary: Summary, waiting: Sample) -> State:
    """The summary, without its parameters, and a stream's waiting rows, in JSON's types."""
    marginals, comoments = summary.marginals, summary.comoments
    margins = _packed(marginals, ["weight", "low", "high", "count", "mean", "variance"])
    margins["gaps"] = pack(marginals.ever_missing.astype(np.int64))
    margins["labels"] = {str(column): pack(table) for column, table in marginals.labels.items()}
    return {
        "rows": summary.rows,
        "margins": margins,
        "comoments": _packed(comoments, ["mean", "covariance"]) if comoments else None,
        "sample": _packed(summary.sample),
        "large_sample": _packed(summary.large.drawn) if summary.large else None,
        "waiting": _packed(waiting),
    }


def _packed(record: object, names: list[str] | None = None) -> State:
    """The arrays with these names, or all of them."""
    return {name: pack(getattr(record, name)) for name in names or vars(record)}


def restored(state: State, schema: Schema, empty: Summary) -> tuple[Summary, Sample]:
    """What `learned_state` was given, with the parameters of `empty`. Damage is a ValueError."""
    rows, marginals = state["rows"], _restored_marginals(state["margins"], schema)

    def drawn(name: str, most: float) -> Sample:
        sample = _restored_sample(state[name.replace(" ", "_")], schema)
        if type(rows) is not int or len(sample) > min(rows, most) or (rows and not len(sample)):
            raise ValueError(f"its count of rows does not fit its {name}")
        if (marginals.weight[sample.y] < sample.weights / 2).any():
            raise ValueError(f"its {name} outweighs its classes")
        return sample

    sample, comoments = drawn("sample", np.inf), None
    if state["comoments"] is not None:
        features = features_of(marginals)
        shape = len(schema.classes), len(features)
        mean = unpack_floats(state["comoments"], "mean", shape)
        covariance = unpack_floats(state["comoments"], "covariance", (*shape, len(features)))
        comoments = CoMoments(features, mean, covariance)
    large = empty.large and LargeSample.of(drawn("large sample", large_sample_size(schema.width)))
    summary = Summary(empty.sample_size, empty.half_life, rows, marginals, comoments, sample, large)
    return summary, _restored_sample(state["waiting"], schema)


def _restored_sample(state: State, schema: Schema) -> Sample:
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
