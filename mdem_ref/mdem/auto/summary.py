"""All that AutoMDEM keeps of its training rows. Its size does not depend on their number."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import DataError
from mdem_ref.core.layout import Layout
from mdem_ref.mdem.auto.comoments import CoMoments, too_wide
from mdem_ref.mdem.auto.margins import Margins, ratio
from mdem_ref.mdem.auto.sample import Sample

MOST_CELLS = 20_000_000


def check_size(layout: Layout) -> None:
    columns = layout.width - len(layout.nominal) + sum(layout.nominal.values())
    if len(layout.classes) * columns > MOST_CELLS:
        raise DataError(
            f"{len(layout.classes):,} classes by {columns:,} columns (a nominal attribute has one "
            f"per label) are over AutoMDEM's limit of {MOST_CELLS:,}. Use fewer attributes, labels "
            "or classes."
        )


@dataclass(frozen=True)
class Summary:
    sample_size: int
    half_life: float | None
    rows: int
    margins: Margins
    comoments: CoMoments | None  # None on very wide data.
    sample: Sample

    @classmethod
    def empty(cls, layout: Layout, sample_size: int, half_life: float | None) -> Self:
        check_size(layout)
        margins = Margins.empty(layout.width, len(layout.classes), layout.nominal)
        comoments = None if too_wide(margins) else CoMoments.empty(margins)
        return cls(sample_size, half_life, 0, margins, comoments, Sample.empty(layout.width))

    def learned(self, rows: Sample) -> Self:
        """With these rows too. All have a class and a positive weight."""
        if not len(rows):
            return self
        rows = replace(rows, weights=rows.weights * self._fading(np.arange(len(rows))[::-1]))
        nominal = {attribute: table.shape[1] for attribute, table in self.margins.labels.items()}
        margins = Margins.of(rows.X, rows.y, rows.weights, len(self.margins.weight), nominal)
        comoments = None
        if self.comoments is not None and not too_wide(margins):
            comoments = CoMoments.of(rows.X, rows.y, rows.weights, margins)
        later = replace(self, rows=len(rows), margins=margins, comoments=comoments, sample=rows)
        return self.merged(later)

    def merged(self, later: Self) -> Self:
        """With the rows of `later` too, as if they had come after these."""
        fading = float(self._fading(np.array(later.rows)))
        margins, comoments = later.margins, later.comoments
        if self.rows:
            margins, comoments = self.margins.faded(fading).merged(later.margins), None
            if self.comoments and later.comoments and not too_wide(margins):
                comoments = self.comoments.moved(self.margins, margins).merged(
                    later.comoments.moved(later.margins, margins),
                    ratio(later.margins.weight, margins.weight),
                )
        both = replace(self.sample, weights=self.sample.weights * fading).joined(later.sample)
        sample = both.take(both.weights > 0).drawn(self.sample_size)
        rows = self.rows + later.rows
        return replace(self, rows=rows, margins=margins, comoments=comoments, sample=sample)

    def _fading(self, age: Ints) -> Floats:
        return np.exp2(-age / (self.half_life or np.inf))
