"""Whether the model is fit to overrule a label.

Trust is the log odds that the model foretells labels better than the class shares alone do. It is
bounded, so that it turns soon after the stream does, though never on a single row.
"""

import math
from dataclasses import asdict, dataclass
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
        """Take in each row's log likelihood ratio. Was the model trusted before that row?"""
        trusted = []
        for log_ratio in np.maximum(log_ratios, -_FULL_TRUST / 2).tolist():
            trusted.append(self.earned and self.level > 0)
            self.level += log_ratio
            if self.level >= _FULL_TRUST:
                self.level, self.earned = _FULL_TRUST, True
            elif not self.earned:
                self.level = max(self.level, 0.0)  # A beginner's mistakes are forgiven.
            elif self.level <= -_FULL_TRUST:
                self.level, self.lost = -_FULL_TRUST, True
        return np.array(trusted, bool)

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        trust = cls(float(state["level"]), state["earned"], state["lost"])
        if not (abs(trust.level) <= _FULL_TRUST and {trust.earned, trust.lost} <= {False, True}):
            raise ValueError("its trust is out of range")
        return trust
