"""Whether the model predicts well enough to overrule a label.

Trust is the log odds that the model foretells labels better than the class shares alone do. It is
bounded, so that it turns soon after the stream does, though never on a single row.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.core.saving import State

_FULL_TRUST = math.log(1000)


@dataclass
class Trust:
    """The bounded log odds that the model beats the class shares, and what they have reached."""

    level: float = 0.0
    earned: bool = False  # It has been full.
    lost: bool = False  # It has since fallen as far the other way: the stream has changed.

    def update(self, log_ratios: Floats) -> Bools:
        """Add each row's log likelihood ratio. Returns whether it was trusted before each."""
        trusted, level = [], self.level
        for log_ratio in np.maximum(log_ratios, -_FULL_TRUST / 2).tolist():
            trusted.append(self.earned and level > 0)
            level += log_ratio
            if level >= _FULL_TRUST:
                level, self.earned = _FULL_TRUST, True
            elif not self.earned:
                level = max(level, 0.0)  # Until then, mistakes do not count against it.
            elif level <= -_FULL_TRUST:
                level, self.lost = -_FULL_TRUST, True
        self.level = level
        return np.array(trusted, bool)

    @classmethod
    def from_state(cls, state: State) -> Self:
        trust = cls(float(state["level"]), state["earned"], state["lost"])
        if not (abs(trust.level) <= _FULL_TRUST and {trust.earned, trust.lost} <= {False, True}):
            raise ValueError("its trust is out of range")
        return trust
