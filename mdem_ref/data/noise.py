"""Seeded noise for training rows."""

from collections.abc import Iterable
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
    """Flips each label, independently, to a uniformly chosen other class among those that occur.

    What happens to a row depends on the seed and its position alone, so a stream gets the same
    flips however it is cut into chunks. `classes` are the rising codes of those that occur; by
    default, in the rows that `apply` is given.
    """

    def __init__(self, share: float, seed: int, classes: Ints | None = None) -> None:
        check_noise(share)
        self._share, self._classes = share, classes
        self._generator = np.random.default_rng(seed % 2**64)

    def apply(self, rows: Examples) -> Examples:
        """The next rows, with their flips."""
        if not self._share:
            return rows
        classes = occurring_classes([rows]) if self._classes is None else self._classes
        whether, whither = self._generator.random((len(rows), 2)).T
        flipped, y = (whether < self._share) & np.isin(rows.y, classes), rows.y.copy()
        steps = 1 + (whither[flipped] * (len(classes) - 1)).astype(np.int64)
        y[flipped] = classes.take(classes.searchsorted(y[flipped]) + steps, mode="wrap")
        return replace(rows, y=y)


def occurring_classes(chunks: Iterable[Examples]) -> Ints:
    """The codes of the classes that have rows. It reads no further once all are found."""
    found = np.empty(0, np.int64)
    for chunk in chunks:
        found = np.union1d(found, chunk.y[chunk.y != NO_LABEL])
        if len(found) == len(chunk.schema.classes):
            break
    return found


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
