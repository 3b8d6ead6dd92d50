"""From probabilities to decisions, where the likeliest class is not the one to act on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.data.names import listed, shown

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Threshold:
    """One class wins from a given probability up. Below it, the likeliest of the others does."""

    code: int
    least: float

    @classmethod
    def parse(cls, text: str, classes: Sequence[str]) -> Self:
        """From CLASS=CHANCE. A class may hold the sign too, as <=50K does."""
        label, sign, number = text.rpartition("=")
        try:
            least = float(number)
        except ValueError:
            least = math.nan
        if not sign or not 0 <= least <= 1:
            example = shown(f"{classes[-1]}=0.3")
            raise DataError(
                f"--threshold takes a class and a chance from 0 to 1, as in {example}, "
                f"not {shown(text)}."
            )
        if label not in classes and (label := label.strip()) not in classes:
            hint = did_you_mean(label, classes) or f" It has {listed(classes)}."
            raise DataError(f"--threshold: the model has no class {shown(label)}.{hint}")
        return cls(classes.index(label), least)

    def decide(self, probabilities: Floats) -> Ints:
        """A class code for each row of (rows, classes)."""
        others = probabilities.copy()
        others[:, self.code] = -1
        reached = probabilities[:, self.code] >= self.least - _ROUNDING
        return np.where(reached, self.code, others.argmax(axis=1))


@dataclass(frozen=True)
class LeastCost:
    """The class with the lowest expected cost wins, and of those that tie the likeliest."""

    costs: Floats  # (actual, predicted)

    def decide(self, probabilities: Floats) -> Ints:
        """A class code for each row of (rows, classes)."""
        expected = probabilities @ self.costs
        limit = expected.min(axis=1, keepdims=True) + _ROUNDING * np.abs(self.costs).max()
        return np.asarray(np.where(expected <= limit, probabilities, -1).argmax(axis=1), np.int64)
