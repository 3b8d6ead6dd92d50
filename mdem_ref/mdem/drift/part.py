"""What the parts of the model have in common: the rows that they take, and how they keep state.

Each part runs one kernel over a block of rows. For each row in turn it writes its output from the
earlier rows alone, and then learns the row if it has a label. Kernels add in a fixed order and use
no BLAS, so their results depend neither on the blocks nor on numba.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.arrivals import zero_padded
from mdem_ref.core.kernels import kernel
from mdem_ref.core.saving import State, pack, unpack_floats, unpack_ints

GOLDEN = (5**0.5 - 1) / 2  # Its multiples, less their whole part, spread evenly from 0 to 1.
SCRAMBLER = 1_327_217_885  # The same share of 2**31, for hashing.
_STRONGEST_VOTE = 6.0


class Block(NamedTuple):
    """Encoded rows. Features and classes go by their order of arrival in the learned rows."""

    nominal: Bools  # (attributes,)
    features: Ints  # (rows, attributes); MISSING for a gap, or a feature not learned before.
    values: Floats  # The same shape: a number, or a label's feature. A gap has the mean, or NaN.
    spreads: Floats  # The same shape: the numeric attributes' long-run spreads.
    z_scores: Floats  # (2, rows, attributes): in the long run and of late. A label 1, a gap 0.
    labels: Ints  # MISSING for a row that is not to be learned.
    weights: Floats  # Relative to the mean weight.
    previous: Ints  # (rows, 2): the labels last learned, the newest first.
    rows_before: Ints  # How many rows, features and classes had been learned before each row.
    features_before: Ints
    classes_before: Ints


class Array(NamedTuple):
    """How a part declares one of its arrays."""

    shape: tuple[int, ...]
    limit: int | None = None  # If given, it holds whole numbers below this; otherwise floats.
    start: Any = 0
    finite: bool = True


class Part(ABC):
    """A part whose state is some arrays, which grow with the classes."""

    def __init__(self, width: int) -> None:
        self.width, self.classes = width, 0
        self.arrays: dict[str, NDArray[Any]] = {
            name: np.full(array.shape, array.start, np.float64 if array.limit is None else np.int64)
            for name, array in self._declared().items()
        }

    @abstractmethod
    def _declared(self) -> dict[str, Array]:
        """The arrays, by the names under which they are saved and the kernel takes them."""

    def grow(self, classes: int) -> None:
        """Make room for this many classes."""
        self.classes = classes
        for name, array in self._declared().items():
            self.arrays[name] = zero_padded(self.arrays[name], *array.shape)

    def to_state(self) -> State:
        """The arrays, in JSON's types."""
        return {name: pack(array) for name, array in self.arrays.items()}

    def restore(self, state: State, classes: int) -> None:
        """Take up what `to_state` gave. Raises ValueError for a wrong shape or index."""
        self.classes = classes
        for name, (shape, limit, _, finite) in self._declared().items():
            if limit is None:
                self.arrays[name] = unpack_floats(state, name, shape, finite=finite)
            else:
                self.arrays[name] = unpack_ints(state, name, shape, 0, max(limit - 1, 0))


class Experts(Part):
    """A family of predictors. A vote is a number for each class, on the scale of log odds."""

    count: ClassVar[int]  # Of its experts.
    slowest: ClassVar[tuple[int, ...]] = ()  # The experts whose mistakes betray a change.

    @abstractmethod
    def vote(self, block: Block, votes: Floats, first: int) -> None:
        """Fill zeroed `votes` of (rows, classes, all experts), from expert number `first` on."""

    def _level_off(self, block: Block, votes: Floats, first: int) -> None:
        """Bound how far a class's vote falls below the best, as no expert is that sure."""
        run = _level_off.choose(2 * len(votes) * self.classes * self.count)
        run(votes, first, first + self.count, block.classes_before)


@kernel(scalar=True)
def _level_off(votes: Floats, first: int, end: int, classes_before: Ints) -> None:
    for i in range(len(votes)):
        for expert in range(first, end):
            best = -math.inf
            for c in range(classes_before[i]):
                best = max(best, votes[i, c, expert])
            for c in range(classes_before[i]):
                shortfall = best - votes[i, c, expert]
                votes[i, c, expert] = -_STRONGEST_VOTE * shortfall / (_STRONGEST_VOTE + shortfall)
