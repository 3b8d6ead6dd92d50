"""What the parts of the model have in common: standardised rows, and how they keep state.

Each part runs one kernel over a block of rows. For each row in turn it writes its output from the
earlier rows alone, and then learns the row if it has a label. Kernels add in a fixed order and use
no BLAS, so their results depend neither on the blocks nor on numba.

A number becomes a z-score: its distance from its attribute's moving mean, in moving spreads. The
spread comes from absolute deviations, since squares would overflow or vanish at extreme scales.
An outlier is cut down to some spreads. At first there is no spread to trust, so the moments are
checked against the first distinct values, and start afresh if an outlier has set them.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.methods.arrivals import MISSING, zero_padded
from mdem_ref.runtime.kernels import helper, kernel

GOLDEN = (5**0.5 - 1) / 2  # Its multiples, less their whole part, spread evenly from 0 to 1.
SCRAMBLER = 1_327_217_885  # The same share of 2**31, for hashing.
_STRONGEST_VOTE = 6.0

_HORIZONS = (10_000.0, 50.0)  # Rows: the long run, and of late.
_LARGEST = 1e300  # The difference of any two values must be a float too.
_SMALLEST = 1e-305  # And so must the inverse of a spread.
_NORMAL_SPREAD = 1.25  # A normal's standard deviation over its mean absolute deviation.
_FARTHEST = 4.0  # Of z-scores.
_OUTLIER = 10.0  # Spreads. A value beyond them moves the moments as if it lay there.
_WILD = 100.0  # Spreads. A value beyond them that keeps coming is a code, such as -9999.
_FIRST_VALUES = 32
_OUTDATED = 1000.0  # A long-run spread this many times the recent one is dropped.
_LIGHTEST, _HEAVIEST = 1e-9, 10.0  # Times the mean weight.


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


class Standardiser(Part):
    """Each attribute's moving moments, the mean weight, and counts of what has been learned."""

    def _declared(self) -> dict[str, Array]:
        moments = len(_HORIZONS), self.width
        return {
            "means": Array(moments),
            "deviations": Array(moments),
            "counts": Array((self.width,)),
            "firsts": Array((self.width, _FIRST_VALUES)),  # The first distinct values, sorted.
            "room": Array((self.width,), limit=_FIRST_VALUES + 1, start=_FIRST_VALUES),
            "wild": Array((self.width,)),  # The size of the latest wild value.
            "mean_weight": Array((1,)),
            "previous": Array((2,), limit=self.classes),
            "rows": Array((1,), limit=2**62),
            "features": Array((1,), limit=2**31),
            "classes": Array((1,), limit=self.classes + 1),
        }

    @property
    def rows(self) -> int:
        """How many rows have been learned."""
        return int(self.arrays["rows"][0])

    @property
    def classes_learned(self) -> int:
        """How many classes those rows had."""
        return int(self.arrays["classes"][0])

    def block(
        self, nominal: Bools, features: Ints, X: Floats, labels: Ints, weights: Floats
    ) -> Block:
        """The block of these rows. Those whose label is MISSING leave no trace here."""
        spreads, z_scores = np.zeros(X.shape), np.zeros((len(_HORIZONS), *X.shape))
        history = np.empty((len(X), 2), np.int64), *np.empty((3, len(X)), np.int64)
        block = Block(
            nominal, features.copy(), X.copy(), spreads, z_scores, labels, weights.copy(), *history
        )
        _standardise.choose(20 * X.size)(block, **self.arrays)
        return block


@kernel(scalar=True)
def _standardise(
    block: Block, means: Floats, deviations: Floats, counts: Floats, firsts: Floats, room: Ints,
    wild: Floats, mean_weight: Floats, previous: Ints, rows: Ints, features: Ints, classes: Ints,
) -> None:  # fmt: skip
    """Fill in a block that has only its rows as they came."""
    values, z_scores, weights = block.values, block.z_scores, block.weights
    for i in range(len(block.labels)):
        label, known = block.labels[i], features[0]
        learn = label != MISSING
        block.rows_before[i], block.classes_before[i] = rows[0], classes[0]
        block.features_before[i] = known
        block.previous[i, 0], block.previous[i, 1] = previous[0], previous[1]
        if learn:
            rows[0] += 1
            previous[0], previous[1] = label, previous[0]
            classes[0] = max(classes[0], label + 1)
            mean_weight[0] += (weights[i] - mean_weight[0]) / min(rows[0], _HORIZONS[0])
            weights[i] = min(max(weights[i] / mean_weight[0], _LIGHTEST), _HEAVIEST)
        for j in range(len(block.nominal)):
            feature = block.features[i, j]
            if learn:
                features[0] = max(features[0], feature + 1)
            if feature >= known:
                block.features[i, j] = MISSING
            if feature == MISSING or (feature >= known and not learn):
                values[i, j] = means[0, j] if counts[j] else np.nan
            elif block.nominal[j]:
                values[i, j] = feature
                z_scores[0, i, j] = z_scores[1, i, j] = 1.0 if feature < known else 0.0
            else:
                x = values[i, j] = min(max(values[i, j], -_LARGEST), _LARGEST)
                block.spreads[i, j] = _NORMAL_SPREAD * deviations[0, j]
                for h in range(len(_HORIZONS)):
                    if deviations[h, j] > 0:
                        z = (x - means[h, j]) / (_NORMAL_SPREAD * deviations[h, j])
                        z_scores[h, i, j] = min(max(z, -_FARTHEST), _FARTHEST)
                if learn:
                    _update_moments(x, j, means, deviations, counts, wild)
                    if room[j] and _joins_firsts(x, j, firsts, room):
                        _review_moments(j, means, deviations, counts, firsts, room)


@helper
def _update_moments(
    x: float, j: int, means: Floats, deviations: Floats, counts: Floats, wild: Floats
) -> None:
    recent = deviations[1, j]
    if 0 < _WILD * max(deviations[0, j], recent) < abs(x - means[1, j]):
        if abs(x) == wild[j]:
            return
        wild[j] = abs(x)
    # After a leap in level. A value that only repeats does not count.
    if recent < abs(x - means[1, j]) < 2 * recent and deviations[0, j] > _OUTDATED * recent:
        means[0, j], deviations[0, j], counts[j] = means[1, j], recent, _HORIZONS[1]
    reach = _OUTLIER * max(deviations[0, j], recent)
    counts[j] += 1
    for h in range(len(_HORIZONS)):
        offset, rate = x - means[h, j], 1 / min(counts[j], _HORIZONS[h])
        if reach > 0:
            offset = min(max(offset, -reach), reach)
        means[h, j] += rate * offset
        deviation = deviations[h, j] + rate * (abs(offset) - deviations[h, j])
        deviations[h, j] = deviation if counts[j] > 1 and deviation > _SMALLEST else 0.0


@helper
def _joins_firsts(x: float, j: int, firsts: Floats, room: Ints) -> bool:
    """Put x in its place among the attribute's first values, unless it is there."""
    place = _FIRST_VALUES - room[j]
    for earlier in range(place):
        if firsts[j, earlier] == x:
            return False
    while place > 0 and firsts[j, place - 1] > x:
        firsts[j, place] = firsts[j, place - 1]
        place -= 1
    firsts[j, place] = x
    room[j] -= 1
    return True


@helper
def _review_moments(
    j: int, means: Floats, deviations: Floats, counts: Floats, firsts: Floats, room: Ints
) -> None:
    """Start afresh from the densest half of the first values, if the spread dwarfs that half."""
    count = _FIRST_VALUES - room[j]
    gaps, low = (count - 1) // 2, 0
    for other in range(count - gaps):
        if firsts[j, other + gaps] - firsts[j, other] < firsts[j, low + gaps] - firsts[j, low]:
            low = other
    span = firsts[j, low + gaps] - firsts[j, low]
    # A few values can lie close together by chance, so it takes more to convince with few.
    if span > _SMALLEST and deviations[0, j] > span * (_OUTLIER + 2 * _WILD / gaps**2):
        counts[j] = count
        for h in range(len(_HORIZONS)):
            means[h, j], deviations[h, j] = firsts[j, low] + span / 2, span
