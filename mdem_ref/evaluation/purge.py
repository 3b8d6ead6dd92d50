"""What a filter removed, and how well that matches the noise."""

from dataclasses import astuple, dataclass
from typing import Self

from mdem_ref.core.arrays import Bools
from mdem_ref.evaluation.confusion import ratio


@dataclass(frozen=True)
class Purge:
    """Counts of the rows that a filter judged."""

    rows: int = 0
    purged: int = 0
    flipped: int = 0
    caught: int = 0  # Flipped and purged.

    @classmethod
    def of(cls, keep: Bools, flipped: Bools) -> Self:
        return cls(len(keep), int((~keep).sum()), int(flipped.sum()), int((flipped & ~keep).sum()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def fields(self, noisy: bool) -> dict[str, float]:
        """The share purged and, with noise, how well it was found; as CSV and JSON name them."""
        figures = {"purged": ratio(self.purged, self.rows)}
        if noisy:
            figures["noise_precision"] = ratio(self.caught, self.purged)
            figures["noise_recall"] = ratio(self.caught, self.flipped)
            figures["noise_f1"] = ratio(2 * self.caught, self.purged + self.flipped)
        return figures
