"""The labels of the nearest stored rows, among the latest few, the latest many, and an archive.

Half of the window holds the latest rows. The other half is the archive, a sample of the whole
stream that favours rows which it would have got wrong. The distance weighs each attribute by its
relevance, which rises when it differs more from near rows of other classes than from those of the
row's own.
"""

import math
from typing import NamedTuple

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.methods.arrivals import MISSING
from mdem_ref.methods.drift_mdem.part import GOLDEN, SCRAMBLER, Array, Block, Experts
from mdem_ref.runtime.kernels import helper, kernel

_NEAREST = 8
_MOST_SCANNED = 16  # Attributes in a distance: the most relevant.
_MOST_CELLS = 2**21
_FARTHEST = 9.0  # The square of one attribute's difference, in spreads.
_OTHER_LABEL = 2.0  # The same, for two labels.
_LABEL_SCALE = 1e3  # Takes any two labels' numbers further apart than that.
_SCALE = 4.0  # From a share to a vote.
_RELEVANCE_STEP = 0.2
_RELEVANCE_HORIZON = 1000.0
_LEAST_LOG_RELEVANCE = -5.0
_ARCHIVED = 1 / 64  # The least share of rows that enter the archive.
_ARCHIVED_MISTAKES = 1 / 4


class _Memory(NamedTuple):
    values: Floats  # (attributes, slots). With the next two: the stored rows.
    labels: Ints
    weights: Floats
    log_relevance: Floats  # Of each attribute.
    scanned: Ints  # The attributes in a distance.


class RelevanceNeighbours(Experts):
    """The nearest row, and the nearest eight, in each of four sets of stored rows.

    The sets are the newest sixteenth, quarter and whole of the latest rows, and the archive.
    """

    count = 8
    slowest = (5, 7)

    def __init__(self, width: int, window: int) -> None:
        self._slots = min(window, _MOST_CELLS // width)
        super().__init__(width)

    def _declared(self) -> dict[str, Array]:
        scanned = min(self.width, _MOST_SCANNED)
        return {
            "values": Array((self.width, self._slots), finite=False),
            "labels": Array((self._slots,), limit=self.classes),
            "weights": Array((self._slots,)),
            "log_relevance": Array((self.width,)),
            "scanned": Array((scanned,), limit=self.width, start=np.arange(scanned)),
        }

    def vote(self, block: Block, votes: Floats, first: int) -> None:
        scratch = np.empty(self._slots), np.empty(_NEAREST), np.empty(_NEAREST, np.int64)
        run = _vote.choose(len(votes) * self._slots * (3 + len(self.arrays["scanned"])))
        run(block, votes, first, *scratch, _Memory(**self.arrays))


@helper
def _capped_square(difference: float, most: float) -> float:
    """The square, but at most `most`. A stored gap, which is NaN, gets that too."""
    square = difference * difference
    return square if square < most else most


@helper
def _measure(block: Block, i: int, memory: _Memory, distances: Floats) -> None:
    """The squared distance from row i to each stored row."""
    for slot in range(len(distances)):
        distances[slot] = 0.0
    for j in memory.scanned:
        nominal, spread, x = block.nominal[j], block.spreads[i, j], block.values[i, j]
        if block.features[i, j] != MISSING and (nominal or spread > 0):
            root = math.exp(memory.log_relevance[j] / 2)
            scale = _LABEL_SCALE if nominal else root / spread
            most = root * root * (_OTHER_LABEL if nominal else _FARTHEST)
            for slot in range(len(distances)):
                distances[slot] += _capped_square((memory.values[j, slot] - x) * scale, most)


@helper
def _search(distances: Floats, low: int, high: int, least: Floats, nearest: Ints) -> None:
    """Merge slots from `high` - 1 down to `low` into the sorted lists. The first met wins a tie."""
    bound = least[_NEAREST - 1]
    for step in range(high - low):
        slot = np.uint64(high - 1 - step)  # An unsigned index needs no test for a minus.
        if distances[slot] < bound:
            place = _NEAREST - 1
            while place > 0 and least[place - 1] > distances[slot]:
                least[place], nearest[place] = least[place - 1], nearest[place - 1]
                place -= 1
            least[place], nearest[place] = distances[slot], high - 1 - step
            bound = least[_NEAREST - 1]


@helper
def _add_votes(
    least: Floats, nearest: Ints, memory: _Memory, votes: Floats, i: int, expert: int
) -> None:
    if least[0] == math.inf:
        return
    votes[i, memory.labels[nearest[0]], expert] = 1.0
    total = 1.0  # Few rows prove little.
    for place in range(_NEAREST):
        if least[place] < math.inf:
            total += memory.weights[nearest[place]] * _closeness(least, place)
    for place in range(_NEAREST):
        if least[place] < math.inf:
            share = memory.weights[nearest[place]] * _closeness(least, place) / total
            votes[i, memory.labels[nearest[place]], expert + 1] += _SCALE * share


@helper
def _closeness(least: Floats, place: int) -> float:
    """1 for the nearest row, and less for one that is farther."""
    return float(2 * (least[0] + 1e-9) / (least[0] + least[place] + 2e-9))


@helper
def _learn_relevance(block: Block, i: int, nearest: Ints, memory: _Memory) -> None:
    label, same = block.labels[i], 0
    for slot in nearest:
        same += memory.labels[slot] == label
    if same in (0, _NEAREST):
        return
    for j in range(len(block.nominal)):
        nominal, spread, x = block.nominal[j], block.spreads[i, j], block.values[i, j]
        if block.features[i, j] != MISSING and (nominal or spread > 0):
            scale = _LABEL_SCALE if nominal else 1 / spread
            most = _OTHER_LABEL if nominal else _FARTHEST
            margin, total = 0.0, 1e-9
            for slot in nearest:
                square = _capped_square((memory.values[j, slot] - x) * scale, most)
                margin += square * (same / _NEAREST - (memory.labels[slot] == label))
                total += square
            memory.log_relevance[j] += _RELEVANCE_STEP * margin / total


@helper
def _review_attributes(log_relevance: Floats, scanned: Ints, candidate: int) -> None:
    """Let relevance fade towards equality, and scan `candidate` if it now deserves a place."""
    top = -math.inf
    for j in range(len(log_relevance)):
        top = max(top, log_relevance[j])
    for j in range(len(log_relevance)):
        faded = (log_relevance[j] - top) * (1 - 1 / _RELEVANCE_HORIZON)
        log_relevance[j] = max(faded, _LEAST_LOG_RELEVANCE) if faded < -1e-12 else 0.0
    weakest = 0
    for place in range(len(scanned)):
        if scanned[place] == candidate:
            return
        if log_relevance[scanned[place]] < log_relevance[scanned[weakest]]:
            weakest = place
    if log_relevance[candidate] > log_relevance[scanned[weakest]]:
        scanned[weakest] = candidate


@kernel(scalar=True)
def _vote(
    block: Block, votes: Floats, first: int, distances: Floats, least: Floats, nearest: Ints,
    memory: _Memory,
) -> None:  # fmt: skip
    archive = len(distances) // 2
    ring = len(distances) - archive  # The latest rows come first among the slots.
    for i in range(len(block.labels)):
        rows, label = block.rows_before[i], block.labels[i]
        _measure(block, i, memory, distances)
        head, searched = rows % ring, 0
        for place in range(_NEAREST):
            least[place] = math.inf
        for reach in range(3):  # Each search goes on from the last, around the ring.
            age = min(rows, max(ring >> (4 - 2 * reach), 1))
            _search(distances, max(head - age, 0), max(head - searched, 0), least, nearest)
            _search(distances, head - age + ring, min(head - searched, 0) + ring, least, nearest)
            _add_votes(least, nearest, memory, votes, i, first + 2 * reach)
            searched = age
        if label != MISSING and searched >= _NEAREST:
            _learn_relevance(block, i, nearest, memory)
        for place in range(_NEAREST):
            least[place] = math.inf
        _search(distances, ring, ring + min(rows, archive), least, nearest)
        _add_votes(least, nearest, memory, votes, i, first + 6)
        if label == MISSING:
            continue

        _review_attributes(memory.log_relevance, memory.scanned, rows % len(block.nominal))
        share, slot = archive / (rows + 1), rows
        if 0 < archive <= rows:
            mistaken = memory.labels[nearest[0]] != label
            share = max(share, _ARCHIVED_MISTAKES if mistaken else _ARCHIVED)
            slot = ((rows & 0x7FFFFFFF) * SCRAMBLER >> 8) % archive
        for archived in range(1 + (rows * GOLDEN % 1 < share)):
            place = ring + slot if archived else head
            memory.labels[place], memory.weights[place] = label, block.weights[i]
            for j in range(len(block.nominal)):
                memory.values[j, place] = block.values[i, j]
