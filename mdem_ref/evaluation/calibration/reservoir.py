"""A uniform sample of a stream of any length, in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.data.examples import Examples, joined, learnable


@dataclass(frozen=True)
class Reservoir:
    """In random order, so that any slice of it is a uniform sample too."""

    rows: Examples
    positions: Ints  # In the stream, counting the rows that can be learned.
    seen: int


def draw_reservoir(chunks: Iterable[Examples], size: int, seed: int) -> Reservoir:
    """Each labelled row draws a random key, and the lowest keys stay."""
    generator = np.random.default_rng([seed % 2**64, 2])  # Apart from the noise's.
    held: list[Examples] = []
    keys, positions, seen = np.empty(0), np.empty(0, dtype=np.int64), 0
    for chunk in chunks:
        new = chunk.take(learnable(chunk))
        keys = np.append(keys, generator.random(len(new)))
        positions = np.append(positions, np.arange(seen, seen := seen + len(new)))
        lowest = keys.argsort(kind="stable")[:size]
        held, keys, positions = [joined([*held, new]).take(lowest)], keys[lowest], positions[lowest]
    return Reservoir(held[0], positions, seen)
