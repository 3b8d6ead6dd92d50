"""What the models that follow a stream have in common."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from mdem_ref.core.arrays import Bools
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples

ROW_BY_ROW = "row by row"


@runtime_checkable
class CatchingUpModel(Protocol):
    """An online model whose predictions are costly, so it offers to learn without them."""

    def train(self, rows: Examples, learn: Bools) -> None: ...


def learnable(rows: Examples) -> Bools:
    return np.asarray((rows.y != NO_LABEL) & (rows.weights > 0))


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(
        parts[0].schema,
        np.concatenate([part.X for part in parts]),
        np.concatenate([part.y for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )


def latest(earlier: Examples | None, new: Examples, count: int) -> Examples:
    """The last `count` rows of the two."""
    return joined([new] if earlier is None else [earlier, new]).take(slice(-count, None))
