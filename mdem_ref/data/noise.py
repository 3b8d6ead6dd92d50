"""Seeded noise for training rows."""

from dataclasses import replace

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError
from mdem_ref.data.examples import NO_CLASS, Examples


def check_noise(share: float) -> None:
    if not 0 <= share < 1:
        raise DataError(f"noise is a share from 0 to below 1, such as 0.3 for 30%, not {share}.")


class LabelNoise:
    """Flips each label, independently, to a uniformly chosen other class.

    What happens to a row depends on the seed and its position alone. So the flips can be drawn
    without seeing any row, and a stream gets the same ones however it is cut into chunks.
    """

    def __init__(self, share: float, seed: int) -> None:
        check_noise(share)
        self._share = share
        self._generator = np.random.default_rng(seed % 2**64)

    def draw(self, rows: int, classes: int) -> Ints:
        """For each of the next rows, how many classes on its label moves: 0 if it stays."""
        whether, whither = self._generator.random((rows, 2)).T
        return np.where(whether < self._share, 1 + (whither * (classes - 1)).astype(np.int64), 0)

    def apply(self, rows: Examples) -> Examples:
        return shift_labels(rows, self.draw(len(rows), len(rows.schema.classes)))


def shift_labels(rows: Examples, shifts: Ints) -> Examples:
    shifted = (rows.y + shifts) % len(rows.schema.classes)
    return replace(rows, y=np.where(rows.y == NO_CLASS, NO_CLASS, shifted))
