"""Whether rows are sorted by class, which misleads whatever learns from the rows before."""

from dataclasses import dataclass, field

import numpy as np

from mdem_ref.base.arrays import Ints, grown
from mdem_ref.base.labels import Labels

_ROWS_TO_TELL_AN_ORDER = 20
_RUNS_OF_A_SORTED_CLASS = 4  # As in a few sorted files, joined. With more, it may be a stream.


@dataclass
class ClassOrder:
    """Counts the rows of each class, and how often the class changes from row to row."""

    classes: Labels = field(default=Labels(declared=True))  # New ones go last.
    counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    changes: int = 0
    _last: int = -1

    def add(self, codes: Ints, classes: Labels) -> None:
        self.classes = self.classes.including(classes)
        codes, count = classes.positions_in(self.classes)[codes[codes >= 0]], len(self.classes)
        self.counts = grown(self.counts, count) + np.bincount(codes, minlength=count)
        if len(codes):
            self.changes += int(np.count_nonzero(np.diff(codes)))
            self.changes += self._last not in (-1, codes[0])
            self._last = int(codes[-1])

    @property
    def looks_sorted(self) -> bool:
        """The class changes no more than it must, or a tenth as often as in a shuffled file."""
        rows, classes = int(self.counts.sum()), np.count_nonzero(self.counts)
        if rows < _ROWS_TO_TELL_AN_ORDER or classes < 2:
            return False
        if_shuffled = rows * (1 - float(np.sum((self.counts / rows) ** 2)))
        return self.changes <= if_shuffled / (3 if self.changes < classes else 10)

    @property
    def is_sorted(self) -> bool:
        """It looks so, and has too few changes of class to be a stream in time order."""
        most = _RUNS_OF_A_SORTED_CLASS * int(np.count_nonzero(self.counts))
        return self.looks_sorted and self.changes < most
