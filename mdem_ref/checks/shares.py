"""Whether a share of some rows differs from a share of others by more than chance."""

import math
from typing import NamedTuple


class Share(NamedTuple):
    """A mean of values from 0 to 1, over so many effective rows."""

    value: float
    rows: float

    def surprise(self, usual: float) -> float:
        """Minus the log of Chernoff's bound on the chance of straying so far from `usual`."""
        pairs = (self.value, usual), (1 - self.value, 1 - usual)
        return self.rows * sum(p * math.log(p / q) for p, q in pairs if p > 0 and q > 0)

    def surprise_beside(self, other: "Share") -> float:
        """How unlikely the gap between two samples is: half the statistic of the G-test."""
        pooled = (self.value * self.rows + other.value * other.rows) / (self.rows + other.rows or 1)
        return self.surprise(pooled) + other.surprise(pooled)
