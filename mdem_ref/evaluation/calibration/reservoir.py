"""A uniform sample of the rows that can be learned."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.data.examples import Examples, joined, learnable
from mdem_ref.data.reservoir import Reservoir


@dataclass(frozen=True)
class RandomSample:
    """In random order, so that any slice of it is a uniform sample too."""

    rows: Examples
    positions: Ints  # In the stream, counting the rows that can be learned.
    seen: int


def draw_reservoir(chunks: Iterable[Examples], size: int, seed: int) -> RandomSample:
    """Up to `size` rows, in one pass over the chunks."""
    reservoir = Reservoir(size, np.random.default_rng([seed % 2**64, 2]))  # Apart from the noise's.
    held: list[Examples] = []
    for chunk in chunks:
        rows = np.flatnonzero(learnable(chunk))
        entering, kept = reservoir.offer(len(rows))
        held = [joined([*held, chunk.take(rows[entering])]).take(kept)]
    return RandomSample(held[0], reservoir.positions, reservoir.seen)
