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

    @property
    def share(self) -> float:
        return ratio(self.purged, self.rows)

    @property
    def precision(self) -> float:
        return ratio(self.caught, self.purged)

    @property
    def recall(self) -> float:
        return ratio(self.caught, self.flipped)

    @property
    def f1(self) -> float:
        return ratio(2 * self.caught, self.purged + self.flipped)

    def fields(self, noisy: bool) -> dict[str, float]:
        """The figures under their names in CSV and JSON."""
        if not noisy:
            return {"purged": self.share}
        return {
            "purged": self.share,
            "noise_precision": self.precision,
            "noise_recall": self.recall,
            "noise_f1": self.f1,
        }
