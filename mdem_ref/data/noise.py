"""Seeded noise for training rows."""

from dataclasses import replace

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.errors import DataError
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples

_DONOR_ROWS = 1000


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
    return replace(rows, y=np.where(rows.y == NO_LABEL, NO_LABEL, shifted))


class AttributeNoise:
    """Scrambles each row with a given chance, and leaves its label.

    Every value of a scrambled row is taken from the same attribute of a recent row, drawn anew for
    each. So the values look like the stream's own, and no later row is needed to know their range.
    """

    def __init__(self, share: float, seed: int) -> None:
        check_noise(share)
        self._share = share
        self._generator = np.random.default_rng([seed % 2**64, 1])  # Apart from the labels'.
        self._recent: Floats | None = None

    def apply(self, rows: Examples) -> tuple[Examples, Bools]:
        """The next rows with their noise, and which of them were scrambled."""
        if not self._share:
            return rows, np.zeros(len(rows), dtype=np.bool_)
        known = rows.X if self._recent is None else np.concatenate([self._recent, rows.X])
        self._recent = known[-_DONOR_ROWS:].copy()
        places = np.arange(len(known) - len(rows), len(known))
        draws = self._generator.random((len(rows), 1 + known.shape[1]))
        scrambled = (draws[:, 0] < self._share) & (places > 0)
        chosen = places[scrambled, np.newaxis]
        back = 1 + (draws[scrambled, 1:] * np.minimum(chosen, _DONOR_ROWS)).astype(np.int64)
        X = rows.X.copy()
        X[scrambled] = np.take_along_axis(known, chosen - back, axis=0)
        return replace(rows, matrix=X), scrambled
