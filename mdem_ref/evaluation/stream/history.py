"""Accuracy and the share purged along a stream, in memory that does not grow: the plot's points."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.core.parameters import whole_number
from mdem_ref.evaluation.confusion import ratio

CUMULATIVE = "all"
Smoothing = int | Literal["all"] | None

_MOST_BINS = 1280
_NARROWEST_BIN = 25
_MOST_STRETCHES = 80


@dataclass(frozen=True)
class Stretch:
    """A run of scored rows: one point of the plot. Rows are counted from 1."""

    end: int
    accuracy: float
    purged: float
    start: int


class History:
    """Sums over bins of scored rows. When the bins are full, neighbours merge."""

    def __init__(self) -> None:
        self._rows, self._width = 0, _NARROWEST_BIN
        self._sums = np.zeros((3, _MOST_BINS))

    def add(self, amounts: Floats) -> None:
        """(3, rows): the weight that was right, the weight scored, and 1 for a purged row."""
        while amounts.size:
            if self._rows == self._width * _MOST_BINS:
                merged = self._sums[:, ::2] + self._sums[:, 1::2]
                self._sums = np.hstack([merged, np.zeros_like(merged)])
                self._width *= 2
            fitting, amounts = np.hsplit(amounts, [self._width * _MOST_BINS - self._rows])
            places = (self._rows + np.arange(fitting.shape[1])) // self._width
            for sums, amount in zip(self._sums, fitting, strict=True):
                np.add.at(sums, places, amount)
            self._rows += len(places)

    def stretches(self, warm_up: int, smooth: Smoothing = None) -> tuple[Stretch, ...]:
        """Up to 80 that do not overlap; or, with `smooth`, one that ends with each bin."""
        if smooth not in (None, CUMULATIVE):
            whole_number(f"smooth, unless it is {CUMULATIVE},", smooth, 1)
        points = []
        for first, stop in self._side_by_side() if smooth is None else self._sliding(smooth):
            right, scored, purged = self._sums[:, first:stop].sum(axis=1).tolist()
            start, end = first * self._width, min(stop * self._width, self._rows)
            accuracy, share = ratio(100 * right, scored), ratio(purged, end - start)
            points.append(Stretch(warm_up + end, accuracy, share, warm_up + start + 1))
        return tuple(points)

    def _side_by_side(self) -> list[tuple[int, int]]:
        """Each stretch's range of bins. A last one that is under half full joins the one before."""
        bins = 1
        while self._rows > bins * self._width * _MOST_STRETCHES:
            bins *= 2
        firsts = [bins * i for i in range(max(round(self._rows / (bins * self._width)), 1))]
        return list(zip(firsts, [*firsts[1:], _MOST_BINS], strict=True))

    def _sliding(self, smooth: int | str) -> list[tuple[int, int]]:
        used = -(-self._rows // self._width)
        if isinstance(smooth, str):
            return [(0, stop) for stop in range(1, used + 1)]
        bins = max(min(round(smooth / self._width), used), 1)
        return [(stop - bins, stop) for stop in range(bins, used + 1)]
