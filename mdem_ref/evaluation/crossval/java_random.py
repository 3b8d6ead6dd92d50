"""The draws of java.util.Random, on which Weka's folds depend."""

import numpy as np

from mdem_ref.core.arrays import Ints

_MULTIPLIER, _INCREMENT, _MASK = 0x5DEECE66D, 0xB, 2**48 - 1
_BLOCK = 4096

# k steps of the generator are one multiplication and one addition, so a block needs no loop.
# Wrapping at 64 bits leaves the low 48 right.
_POWERS = np.cumprod(np.full(_BLOCK, _MULTIPLIER, dtype=np.uint64))
_OFFSETS = (np.cumsum(_POWERS) - _POWERS + np.uint64(1)) * np.uint64(_INCREMENT)


class JavaRandom:
    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) & _MASK

    def next_ints(self, bounds: Ints) -> Ints:
        """What `nextInt(bound)` returns for each bound in turn."""
        draws = np.empty(len(bounds), dtype=np.int64)
        done = 0
        while done < len(bounds):
            bound = bounds[done : done + _BLOCK]
            size = len(bound)
            states = (_POWERS[:size] * np.uint64(self._state) + _OFFSETS[:size]) & np.uint64(_MASK)
            bits = (states >> np.uint64(17)).astype(np.int64)
            power_of_two = bound & (bound - 1) == 0
            draw = np.where(power_of_two, (bound * bits) >> 31, bits % bound)
            # Java discards the rare draw that would favour small numbers, and tries again.
            discarded = np.flatnonzero(~power_of_two & (bits - draw + bound > 2**31))
            good = int(discarded[0]) if len(discarded) else size
            draws[done : done + good] = draw[:good]
            self._state = int(states[min(good, size - 1)])
            done += good
        return draws
