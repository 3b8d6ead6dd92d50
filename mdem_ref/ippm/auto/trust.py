"""Whether the model is fit to overrule a label.

Trust is the log odds that the model foretells labels better than the class shares alone do. It is
bounded, so that it turns soon after the stream does, though never on a single row.
"""

import math
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.core.kernels import kernel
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
        trusted, follow = np.empty(len(log_ratios), bool), _follow.choose(len(log_ratios))
        state = follow(log_ratios, self.level, self.earned, self.lost, trusted)
        self.level, self.earned, self.lost = state
        return trusted

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        trust = cls(float(state["level"]), state["earned"], state["lost"])
        if not (abs(trust.level) <= _FULL_TRUST and {trust.earned, trust.lost} <= {False, True}):
            raise ValueError("its trust is out of range")
        return trust


@kernel(scalar=True)
def _follow(
    log_ratios: Floats, level: float, earned: bool, lost: bool, trusted: Bools
) -> tuple[float, bool, bool]:
    for i in range(len(log_ratios)):
        trusted[i] = earned and level > 0
        level += max(log_ratios[i], -_FULL_TRUST / 2)
        if level >= _FULL_TRUST:
            level, earned = _FULL_TRUST, True
        elif not earned:
            level = max(level, 0.0)  # A beginner's mistakes are forgiven.
        elif level <= -_FULL_TRUST:
            level, lost = -_FULL_TRUST, True
    return level, earned, lost
