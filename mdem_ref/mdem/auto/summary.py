"""All that AutoMDEM keeps of its training rows. Its size does not depend on their number."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import DataError
from mdem_ref.core.schema import Schema
from mdem_ref.mdem.auto.comoments import CoMoments, too_wide
from mdem_ref.mdem.auto.marginals import Marginals, ratio
from mdem_ref.mdem.auto.sample import LargeSample, Sample, large_sample_size

MOST_CELLS = 20_000_000
SAMPLE_SIZE = 400
ROWS_FOR_TREES = 2_000  # Trees are grown on more distinct rows than this.


def check_size(schema: Schema) -> None:
    """Refuse a schema whose marginals would not fit in memory."""
    columns = schema.width - len(schema.nominal) + sum(schema.nominal.values())
    if len(schema.classes) * columns > MOST_CELLS:
        raise DataError(
            f"{len(schema.classes):,} classes by {columns:,} columns (a nominal attribute has one "
            f"per label) are over AutoMDEM's limit of {MOST_CELLS:,}. Use fewer attributes, labels "
            "or classes."
        )


@dataclass(frozen=True)
class Summary:
    """The moments of all rows learned, and a sample of them. It never changes."""

    sample_size: int
    half_life: float | None
    rows: int
    marginals: Marginals
    comoments: CoMoments | None  # None on very wide data.
    sample: Sample
    large: LargeSample | None  # None if it is never to have trees.

    @classmethod
    def empty(cls, schema: Schema, sample_size: int | None, half_life: float | None) -> Self:
        """The summary of no rows. With neither parameter, it keeps a large sample too."""
        check_size(schema)
        sample, large = Sample.empty(schema.width), None
        no_rows = sample.X, sample.y, sample.weights
        marginals = Marginals.of(*no_rows, len(schema.classes), schema.nominal)
        comoments = CoMoments.of(*no_rows, marginals)
        if not (sample_size or half_life) and large_sample_size(schema.width) > ROWS_FOR_TREES:
            large = LargeSample.of(sample)
        return cls(sample_size or SAMPLE_SIZE, half_life, 0, marginals, comoments, sample, large)

    def learned(self, rows: Sample) -> Self:
        """With these rows too. All have a class and a positive weight."""
        if not len(rows):
            return self
        rows = replace(rows, weights=rows.weights * self._fading(np.arange(len(rows))[::-1]))
        nominal = {attribute: table.shape[1] for attribute, table in self.marginals.labels.items()}
        marginals = Marginals.of(rows.X, rows.y, rows.weights, len(self.marginals.weight), nominal)
        comoments = self.comoments and CoMoments.of(rows.X, rows.y, rows.weights, marginals)
        later = replace(self, rows=len(rows), marginals=marginals, comoments=comoments, sample=rows)
        return self._merged(later, rows)

    def merged(self, later: Self) -> Self:
        """With the rows of `later` too, as if they had come after these."""
        return self._merged(later, later.large.drawn if later.large else None)

    def _merged(self, later: Self, large_rows: Sample | None) -> Self:
        fading = float(self._fading(np.array(later.rows)))
        marginals, comoments = later.marginals, later.comoments
        if self.rows:
            marginals, comoments = self.marginals.faded(fading).merged(later.marginals), None
            if self.comoments and later.comoments and not too_wide(marginals):
                comoments = self.comoments.moved(self.marginals, marginals).merged(
                    later.comoments.moved(later.marginals, marginals),
                    ratio(later.marginals.weight, marginals.weight),
                )
        both = replace(self.sample, weights=self.sample.weights * fading).joined(later.sample)
        sample = both.take(both.weights > 0).drawn(self.sample_size)
        large = self.large.joined(large_rows) if self.large and large_rows is not None else None
        rows = self.rows + later.rows
        return type(self)(
            self.sample_size, self.half_life, rows, marginals, comoments, sample, large
        )

    def _fading(self, age: Ints) -> Floats:
        return np.exp2(-age / (self.half_life or np.inf))
