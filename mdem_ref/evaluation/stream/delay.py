"""Labels that arrive late: row i is learned once row i + delay has been predicted."""

from collections import deque

import numpy as np

from mdem_ref.core.arrays import Bools
from mdem_ref.data.examples import Examples, joined


class Backlog:
    """The latest `delay` rows, whose labels have yet to arrive, with the filter's verdicts."""

    def __init__(self, delay: int) -> None:
        self.delay, self._rows = delay, 0
        self._parts: deque[tuple[Examples, Bools]] = deque()  # Views, which all learners share.

    def exchange(self, rows: Examples, keep: Bools) -> tuple[Examples, Bools]:
        """Takes the next rows, and gives those whose labels arrive while they are predicted."""
        if not (self.delay and len(rows)):
            return rows, keep
        self._parts.append((rows, keep))
        self._rows += len(rows)
        arrived = [(rows.take(slice(0)), keep[:0])]
        while (due := self._rows - self.delay) > 0:
            oldest, verdicts = self._parts.popleft()
            if due < len(oldest):
                self._parts.appendleft((oldest.take(slice(due, None)), verdicts[due:]))
            arrived.append((oldest.take(slice(due)), verdicts[:due]))
            self._rows -= min(due, len(oldest))
        return joined([part for part, _ in arrived]), np.concatenate([kept for _, kept in arrived])
